"""Stable-Baselines3's SAC with the same update in Numba: small networks spend most of torch's time on overhead."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import SAC
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.sac.policies import SACPolicy
from threadpoolctl import threadpool_limits
from torch import nn

from darkwake.agents.learner import Learner
from darkwake.agents.sac_update import Batch

_BATCHES_AT_ONCE = 32


class LeanSAC(SAC):
    """Takes SAC's arguments, and saves a zip that `SAC.load` opens.

    Its own update serves an `MlpPolicy` of ReLU layers with plain Adam on the CPU. Any other model learns by
    Stable-Baselines3's own code.
    """

    _learner: Learner | None = None

    def _is_plain(self) -> bool:
        policy = self.policy
        return (
            self.device.type == "cpu"
            and not self.use_sde
            and type(policy) is SACPolicy
            and policy.features_extractor_class is FlattenExtractor
            and isinstance(self.observation_space, Box)
            and len(self.observation_space.shape or ()) == len(self.action_space.shape or ()) == 1
            and policy.activation_fn is nn.ReLU
            and policy.optimizer_class is torch.optim.Adam
            and set(policy.optimizer_kwargs) <= {"betas", "eps", "fused", "foreach"}
        )

    def _setup_learn(self, *arguments: Any, **named: Any) -> Any:
        self._learner = Learner(self) if self._is_plain() else None  # afresh, as a load replaces Adam's tensors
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
        noise = torch.randn(n_envs, self.action_space.shape[0]).numpy()
        actions = self._learner.act(np.ascontiguousarray(self._last_obs, np.float32), noise)
        return self.policy.unscale_action(actions), actions

    def _store_transition(
        self, replay_buffer: ReplayBuffer, buffer_action: Any, new_obs: Any, reward: Any, dones: Any, infos: Any
    ) -> None:
        normaliser = self._vec_normalize_env
        if self._learner is None or normaliser is None or normaliser.norm_obs:
            return super()._store_transition(replay_buffer, buffer_action, new_obs, reward, dones, infos)
        later = new_obs.copy()  # only rewards are normalised, so there is nothing to undo for each ended episode
        for k in np.flatnonzero(dones):
            later[k] = infos[k].get("terminal_observation", later[k])
        earlier, self._last_obs, self._last_original_obs = np.asarray(self._last_obs), new_obs, new_obs
        replay_buffer.add(earlier, later, buffer_action, normaliser.get_original_reward(), dones, infos)

    def _transitions(self, buffer: ReplayBuffer, count: int, size: int) -> list[np.ndarray]:
        """The first five fields of `count` batches, each as (count, size, values)."""
        normaliser, discount = self._vec_normalize_env, np.array(self.gamma, np.float32)
        if type(buffer) is ReplayBuffer and not buffer.optimize_memory_usage:  # as `sample`, in a third of the time
            draw = np.random.randint  # the stream that Stable-Baselines3 seeds
            rows = np.concatenate(
                [draw(buffer.size(), size=size) * buffer.n_envs + draw(buffer.n_envs, size=size) for _ in range(count)]
            )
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
            drawn = [buffer.sample(size, env=normaliser) for _ in range(count)]
            seen, done, then, ended, reward, *discounts = (
                torch.cat(field).numpy() for field in zip(*drawn, strict=True) if field[0] is not None
            )
            discount = discounts[0] if discounts else discount
        fields = seen, done, then, reward, discount * (1 - ended)
        return [np.ascontiguousarray(field, np.float32).reshape(count, size, -1) for field in fields]

    def learn(self, *arguments: Any, **named: Any) -> Any:
        with threadpool_limits(1 if self._is_plain() else None, "blas"):  # the update has threads of its own
            return super().learn(*arguments, **named)

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        if self._learner is None and self._is_plain():
            self._learner = Learner(self)
        if self._learner is None:
            return super().train(gradient_steps, batch_size)
        assert self.replay_buffer is not None
        optimisers = self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer
        self._update_learning_rate([optimiser for optimiser in optimisers if optimiser is not None])
        losses: list[dict[str, float]] = []
        for first in range(0, gradient_steps, _BATCHES_AT_ONCE):
            fields = self._transitions(self.replay_buffer, min(gradient_steps - first, _BATCHES_AT_ONCE), batch_size)
            noises = torch.randn(len(fields[1]), 2, *fields[1].shape[1:]).numpy()
            for batch in zip(*fields, noises[:, 0], noises[:, 1], strict=True):
                tau = 0.0 if len(losses) % self.target_update_interval else self.tau
                losses.append(self._learner.update(Batch(*batch), float(self.target_entropy), tau))
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        for name in losses[0] if losses else ():
            self.logger.record(f"train/{name}", sum(each[name] for each in losses) / gradient_steps)
