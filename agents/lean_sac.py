"""Stable-Baselines3's SAC, with the same update worked out in NumPy: small networks spend torch's time on overhead."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.sac.policies import SACPolicy
from torch import nn

from darkwake.agents.networks import Adam, Networks
from darkwake.agents.policy import LOG_STD_RANGE

_SQUASH_FLOOR = 1e-6
"""What Stable-Baselines3 adds to the slope of tanh, before its logarithm."""
_HALF_LOG_TAU = 0.5 * math.log(math.tau)


class _Draw(NamedTuple):
    """Actions sampled from the actor, as (actions, samples), with what their gradient needs."""

    actions: np.ndarray
    log_density: np.ndarray
    spread: np.ndarray
    """The standard deviation times the noise."""
    tanh_slope: np.ndarray
    unclipped: np.ndarray


class _Batch(NamedTuple):
    """Transitions, each part as (values, samples)."""

    observations: np.ndarray
    actions: np.ndarray
    next_observations: np.ndarray
    rewards: np.ndarray
    discounts: np.ndarray
    """0 where the episode was terminated."""


def _noise(actions: int, samples: int) -> np.ndarray:
    """The draws that torch's own update would make, so that a seed means the same in both."""
    return torch.randn(samples, actions).numpy().T.copy()


class _Learner:
    """A model's networks and optimisers, sharing their memory with torch."""

    def __init__(self, model: SAC) -> None:
        actor, count = model.actor, len(model.critic.q_networks)
        self.actor = Networks([*([layer] for layer in list(actor.latent_pi)[::2]), [actor.mu, actor.log_std]], 1)
        self.critics, self.targets = (
            Networks(list(zip(*(network.children() for network in critic.q_networks), strict=True))[::2], count)
            for critic in (model.critic, model.critic_target)
        )
        self.actor_adam = Adam(actor.optimizer, self.actor.parameters)
        self.critic_adam = Adam(model.critic.optimizer, self.critics.parameters)
        self.entropy_adam = None
        if model.ent_coef_optimizer is None or model.log_ent_coef is None:
            self.log_entropy_weight = model.ent_coef_tensor.log().numpy().reshape(1)
        else:
            self.log_entropy_weight = model.log_ent_coef.detach().numpy()
            self.entropy_adam = Adam(model.ent_coef_optimizer, [model.log_ent_coef])

    def draw(self, observations: np.ndarray, noise: np.ndarray) -> _Draw:
        output = self.actor.forward(observations)[0]
        mean, free_log_std = output[: len(output) // 2], output[len(output) // 2 :]
        log_std = free_log_std.clip(*LOG_STD_RANGE)
        spread = np.exp(log_std) * noise
        actions = np.tanh(mean + spread)
        tanh_slope = 1 - actions * actions
        log_density = -(0.5 * noise * noise + log_std + _HALF_LOG_TAU + np.log(tanh_slope + _SQUASH_FLOOR)).sum(axis=0)
        return _Draw(actions, log_density, spread, tanh_slope, log_std == free_log_std)

    def update(self, batch: _Batch, target_entropy: float) -> dict[str, float]:
        """One step of the critics, the actor and the entropy weight. Gives their losses."""
        seen, done, then, reward, discount = batch
        samples, weight = seen.shape[1], math.exp(self.log_entropy_weight[0])

        noise, later_noise = _noise(*done.shape), _noise(*done.shape)

        later = self.draw(then, later_noise)
        later_value = self.targets.forward(np.concatenate([then, later.actions])).min(axis=0)
        aim = reward + discount * (later_value - weight * later.log_density)
        error = self.critics.forward(np.concatenate([seen, done])) - aim
        self.critics.backward(error / samples)
        self.critic_adam.step(self.critics.flat, self.critics.gradient)

        now = self.draw(seen, noise)
        values = self.critics.forward(np.concatenate([seen, now.actions]))
        value = values.min(axis=0)
        lowest = (values == value).astype(np.float32)
        value_slope = self.critics.input_slope(lowest / lowest.sum(axis=0), len(seen))
        mean_slope = (2 * weight * now.actions / (now.tanh_slope + _SQUASH_FLOOR) - value_slope) * now.tanh_slope
        log_std_slope = (mean_slope * now.spread - weight) * now.unclipped
        self.actor.backward(np.concatenate([mean_slope, log_std_slope])[None] / samples)
        self.actor_adam.step(self.actor.flat, self.actor.gradient)

        entropy = -float(now.log_density.sum()) / samples
        losses = {
            "ent_coef": weight,
            "actor_loss": -weight * entropy - float(value.sum()) / samples,
            "critic_loss": 0.5 * float(np.vdot(error, error)) / samples,
        }
        if self.entropy_adam is not None:
            losses["ent_coef_loss"] = math.log(weight) * (entropy - target_entropy)
            self.entropy_adam.step(self.log_entropy_weight, np.array([entropy - target_entropy], np.float32))
        return losses


class LeanSAC(SAC):
    """Takes SAC's arguments, and saves a zip that `SAC.load` opens.

    The NumPy update serves an `MlpPolicy` of ReLU layers with plain Adam on the CPU. Any other model learns by
    Stable-Baselines3's own code.
    """

    _learner: _Learner | None = None

    def _is_plain(self) -> bool:
        policy = self.policy
        return (
            self.device.type == "cpu"
            and not self.use_sde
            and type(policy) is SACPolicy
            and policy.features_extractor_class is FlattenExtractor
            and len(self.observation_space.shape or ()) == len(self.action_space.shape or ()) == 1
            and policy.activation_fn is nn.ReLU
            and policy.optimizer_class is torch.optim.Adam
            and set(policy.optimizer_kwargs) <= {"betas", "eps", "fused", "foreach"}
        )

    def _setup_learn(self, *arguments: Any, **named: Any) -> Any:
        self._learner = _Learner(self) if self._is_plain() else None  # afresh, as a load replaces Adam's tensors
        return super()._setup_learn(*arguments, **named)

    def set_parameters(self, *arguments: Any, **named: Any) -> None:
        super().set_parameters(*arguments, **named)
        self._learner = None

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_learner"]

    def collect_rollouts(self, *arguments: Any, **named: Any) -> Any:
        if self._learner is None:
            return super().collect_rollouts(*arguments, **named)
        # These networks have no training mode, and setting it on each layer takes longer than stepping the envs.
        self.policy.__dict__["set_training_mode"] = lambda mode: None
        try:
            return super().collect_rollouts(*arguments, **named)
        finally:
            del self.policy.__dict__["set_training_mode"]

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        told = [k for k, info in enumerate(infos) if info]
        super()._update_info_buffer([infos[k] for k in told], None if dones is None else dones[told])

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        if self._learner is None or action_noise is not None or self.num_timesteps < learning_starts:
            return super()._sample_action(learning_starts, action_noise, n_envs)
        assert self.action_space.shape is not None
        seen, noise = np.asarray(self._last_obs, np.float32).T, _noise(self.action_space.shape[0], n_envs)
        actions = self._learner.draw(seen, noise).actions.T.copy()
        return self.policy.unscale_action(actions), actions

    def _batch(self, buffer: ReplayBuffer, size: int) -> _Batch:
        normaliser, discount = self._vec_normalize_env, np.float32(self.gamma)
        if type(buffer) is ReplayBuffer and not buffer.optimize_memory_usage:  # as `sample`, in a third of the time
            rows = np.random.randint(buffer.size(), size=size) * buffer.n_envs  # noqa: NPY002 (SB3 seeds this stream)
            rows += np.random.randint(buffer.n_envs, size=size)  # noqa: NPY002
            stores = buffer.observations, buffer.actions, buffer.next_observations, buffer.dones, buffer.timeouts
            seen, done, then, ended, cut, reward = (
                store.reshape(buffer.buffer_size * buffer.n_envs, -1).take(rows, axis=0)
                for store in (*stores, buffer.rewards)
            )
            ended = ended * (1 - cut)
            if normaliser is not None:
                seen, then = (np.asarray(normaliser.normalize_obs(each)) for each in (seen, then))
                reward = normaliser.normalize_reward(reward)
        else:
            drawn = buffer.sample(size, env=normaliser)
            seen, done, then, ended, reward = (part.numpy() for part in drawn[:5] if part is not None)
            discount = discount if drawn.discounts is None else drawn.discounts.numpy()
        parts = seen, done, then, reward, discount * (1 - ended)
        return _Batch(*(part.T.astype(np.float32, order="C") for part in parts))

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        if self._learner is None and self._is_plain():
            self._learner = _Learner(self)
        if self._learner is None:
            return super().train(gradient_steps, batch_size)
        assert self.replay_buffer is not None
        optimisers = self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer
        self._update_learning_rate([optimiser for optimiser in optimisers if optimiser is not None])
        critics, targets, losses = self._learner.critics.flat, self._learner.targets.flat, []
        for step in range(gradient_steps):
            losses.append(self._learner.update(self._batch(self.replay_buffer, batch_size), float(self.target_entropy)))
            if step % self.target_update_interval == 0:
                targets += self.tau * (critics - targets)
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        for name in losses[0] if losses else ():
            self.logger.record(f"train/{name}", sum(each[name] for each in losses) / gradient_steps)
