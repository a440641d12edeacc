"""A SAC model's weights and Adam states as flat arrays, which torch goes on reading, and their update."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3 import SAC
from torch import nn

from darkwake.agents import sac_update
from darkwake.agents.sac_update import Batch, Workshop
from darkwake.envs.threads import Pacer, default_threads

_PART_SAMPLES = 128
"""A part's values fit the processor's cache. The split doesn't depend on the machine, so nor does the result."""


def _shared(tensors: Sequence[torch.Tensor]) -> np.ndarray:
    """Move tensors into one flat array."""
    flat = np.concatenate([tensor.detach().numpy().ravel() for tensor in tensors])
    for tensor, part in zip(tensors, np.split(flat, np.cumsum([each.numel() for each in tensors])), strict=False):
        tensor.data = torch.from_numpy(part.reshape(tensor.shape))
    return flat


def _layout(layers: Sequence[Sequence[Any]]) -> tuple[list[torch.Tensor], np.ndarray]:
    """A network's parameters in order, and the table of its layers. A layer may be several modules, end to end."""
    parameters: list[torch.Tensor] = []
    table = []
    for layer in layers:
        weights, biases = ([getattr(module, name) for module in layer] for name in ("weight", "bias"))
        table.append([sum(map(torch.numel, parameters)), sum(map(len, biases)), weights[0].shape[1]])
        parameters += weights + biases
    return parameters, np.array(table, np.int64)


def _critics_layout(networks: Sequence[nn.Module]) -> tuple[list[torch.Tensor], np.ndarray]:
    layouts = [_layout([[module] for module in list(network.children())[::2]]) for network in networks]
    return [parameter for parameters, _ in layouts for parameter in parameters], layouts[0][1]


class _Adam:
    """Takes the steps of a torch `Adam`, whose settings and state stay the true ones."""

    def __init__(self, optimiser: torch.optim.Optimizer, parameters: Sequence[torch.Tensor]) -> None:
        states = [optimiser.state[parameter] for parameter in parameters]
        for state, parameter in zip(states, parameters, strict=True):
            if not state:
                state.update(step=torch.zeros(()), exp_avg=0 * parameter.data, exp_avg_sq=0 * parameter.data)
        self.values, self._group = _shared(parameters), optimiser.param_groups[0]
        self._steps = _shared([state["step"] for state in states])
        self._moments = _shared([state[name] for name in ("exp_avg", "exp_avg_sq") for state in states]).reshape(2, -1)

    def step(self, gradients: np.ndarray) -> None:
        (first, second), steps = self._group["betas"], float(self._steps[0]) + 1
        self._steps[:] = steps
        settings = first, second, 1 - first**steps, 1 - second**steps, self._group["lr"], self._group["eps"]
        gradients = gradients.reshape(len(gradients), -1)
        sac_update.adam_step(self.values, gradients, self._moments, np.array(settings, np.float32))


class Learner:
    def __init__(self, model: SAC) -> None:
        actor = model.actor
        hidden = [[module] for module in list(actor.latent_pi)[::2]]
        parameters, self._actor_layers = _layout([*hidden, [actor.mu, actor.log_std]])
        self._actor = _Adam(actor.optimizer, parameters)
        parameters, self._critic_layers = _critics_layout(model.critic.q_networks)
        self._critics, self._count = _Adam(model.critic.optimizer, parameters), len(model.critic.q_networks)
        self._targets = _shared(_critics_layout(model.critic_target.q_networks)[0])
        self._entropy = None
        if model.ent_coef_optimizer is None or model.log_ent_coef is None:
            self._log_weight = model.ent_coef_tensor.log().numpy().reshape(1)
        else:
            self._entropy = _Adam(model.ent_coef_optimizer, [model.log_ent_coef])
            self._log_weight = self._entropy.values
        layers = self._actor_layers, self._critic_layers
        self._values_shape = max(map(len, layers)) + 1, max(table[:, 1:].max() for table in layers)
        self._acting = np.zeros((*self._values_shape, 0), np.float32)
        self._shops: dict[int, Workshop] = {}
        self._pacer = Pacer(sac_update.work_alone, sac_update.work_together) if default_threads() > 1 else None

    def act(self, observations: np.ndarray, noise: np.ndarray) -> np.ndarray:
        if self._acting.shape[-1] != len(noise):
            self._acting = np.zeros((*self._values_shape, len(noise)), np.float32)
        return sac_update.draw(self._actor.values, self._actor_layers, self._acting, observations, noise)[0]

    def _shop(self, samples: int) -> Workshop:
        if samples not in self._shops:
            parts = next(count for count in range(max(samples // _PART_SAMPLES, 1), 0, -1) if samples % count == 0)
            critics, targets = (flat.reshape(self._count, -1) for flat in (self._critics.values, self._targets))
            shapes = self._actor.values.shape, critics.shape, (self._count + 2, *self._values_shape, samples // parts)
            actor_gradients, critic_gradients, room = (np.zeros((parts, *shape), np.float32) for shape in shapes)
            self._shops[samples] = Workshop(
                self._actor.values,
                self._actor_layers,
                critics,
                targets,
                self._critic_layers,
                actor_gradients,
                critic_gradients,
                room,
                np.zeros((parts, 3)),
            )
        return self._shops[samples]

    def update(self, batch: Batch, target_entropy: float, tau: float) -> dict[str, float]:
        """One step of the critics, the actor, the entropy weight and the targets. Gives the losses."""
        samples, weight = len(batch.rewards), math.exp(self._log_weight[0])
        shop = self._shop(samples)
        work = self._pacer if self._pacer and len(shop.room) > 1 else sac_update.work_alone
        work(shop, batch, weight, sac_update.CRITICS)
        self._critics.step(shop.critic_gradients)
        work(shop, batch, weight, sac_update.ACTOR)
        self._actor.step(shop.actor_gradients)
        self._targets += tau * (self._critics.values - self._targets)

        critic_loss, value, log_density = (shop.sums.sum(axis=0) / samples).tolist()
        losses = {"ent_coef": weight, "actor_loss": weight * log_density - value, "critic_loss": critic_loss}
        if self._entropy is not None:
            losses["ent_coef_loss"] = -math.log(weight) * (log_density + target_entropy)
            self._entropy.step(np.array([[-log_density - target_entropy]], np.float32))
        return losses
