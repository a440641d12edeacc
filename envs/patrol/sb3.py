"""The Stable-Baselines3 face: one role learns, and pilots sail the other boats."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from darkwake.envs.patrol.pilots import Crews, Pilot
from darkwake.envs.patrol.settings import ACTIONS, ROLES
from darkwake.envs.patrol.world import PatrolWorld, Step
from darkwake.envs.sb3 import SharedVecEnv
from darkwake.files import InputError


class PatrolVecEnv(SharedVecEnv):
    """Each boat of `role` in each world is one env, so they all share a policy. Other arguments are `PatrolWorld`'s.

    `pilots` gives other roles a function from observations to actions, or several, which split the worlds between
    them. Roles that it leaves out are scripted. An ended episode starts again in the same step.
    """

    def __init__(
        self,
        role: str = "patrol",
        worlds: int = 32,
        pilots: Mapping[str, Pilot | Sequence[Pilot]] | None = None,
        **arguments: Any,
    ) -> None:
        if role not in ROLES:
            raise InputError(f"There is no role {role!r}. Give one of {', '.join(ROLES)}.")
        self.role, self.world = role, PatrolWorld(worlds=worlds, **arguments)
        self.crews, self._own = Crews(self.world, pilots), self.world.roles[role]
        self._count, self._width = self._own.stop - self._own.start, len(self.world.observations[role])
        if not self._count:
            raise InputError(f"The world has no {role} to learn. Give it at least one.")
        self.last_step: Step | None = None
        """Of all agents, with the reward terms."""
        spaces = (gym.spaces.Box(-1, 1, (width,), np.float32) for width in (self._width, len(ACTIONS)))
        super().__init__(worlds * self._count, *spaces)

    def _seen(self) -> np.ndarray:
        return self._observations[:, self._own, : self._width].copy().reshape(self.num_envs, -1)

    def reset(self) -> np.ndarray:
        """The first episodes are of all lengths, so that a batch never holds only one part of the game."""
        random = self.seeded()
        self._observations = self.world.reset(random)
        self.world.fleets.tallies["skipped"] = (
            np.arange(self.world.worlds) * self.world.settings.steps // self.world.worlds
        )
        return self._seen()

    def step_wait(self) -> VecEnvStepReturn:
        actions = self.crews.actions(self._observations, but=self.role)
        actions[:, self._own] = np.reshape(self._actions, (self.world.worlds, self._count, -1))
        self.last_step = step = self.world.step(actions)
        self._observations, dones = step.observations, np.repeat(step.truncated, self._count)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if step.truncated.any():
            last = self._seen()
            for k in np.flatnonzero(dones):
                infos[k] = {"terminal_observation": last[k], "TimeLimit.truncated": True}
            self.world.restart(self._observations)
        return self._seen(), step.rewards[:, self._own].flatten(), dones, infos
