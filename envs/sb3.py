"""The Stable-Baselines3 vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from darkwake.envs.observers import Observer
from darkwake.envs.records import copied
from darkwake.envs.single import spaces_of
from darkwake.envs.world import TASKS, ChartSource, Settings, World, settings_for


class SharedVecEnv(VecEnv):
    """What Stable-Baselines3 asks of envs that share one world model."""

    def __init__(self, num_envs: int, observation_space: gym.Space, action_space: gym.Space) -> None:
        self.render_mode = None
        self._random = np.random.default_rng()
        super().__init__(num_envs, observation_space, action_space)

    def seeded(self) -> np.random.Generator:
        """The stream for a reset: a fresh one if `seed` has been called since the last."""
        if self._seeds[0] is not None:
            self._random = np.random.default_rng(self._seeds[0])
        self._reset_seeds()
        return self._random

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError("These envs share one world model, whose settings are fixed. Make another.")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("These envs share one world model, and have no methods of their own. Use `world`.")

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class BoatVecEnv(SharedVecEnv):
    """Many worlds of one boat, for the task `rogue` or `trip`. An ended episode starts again in the same step."""

    def __init__(
        self,
        task: str = "rogue",
        num_envs: int = 64,
        chart: ChartSource = None,
        settings: Settings | None = None,
        traffic: np.ndarray | None = None,
        max_episode_steps: int | None = None,
        observers: Sequence[Observer] = (),
        observer_weights: Mapping[str, float] | None = None,
        term_infos: bool = True,
        **values: Any,
    ) -> None:
        steps = max_episode_steps or TASKS[task].episode_steps
        settings, self.term_infos = settings_for(task, settings, values), term_infos
        self.world = World(chart, settings, num_envs, 1, steps, traffic, observers, observer_weights)
        self.terms = np.zeros((len(self.world.term_names), num_envs), np.float32)
        """The last step's reward terms. With `term_infos` off, which is faster, they are only here."""
        self.boats_at_step_end = self.world.boats.copy()
        """The boats after the last step, before those that ended were started again."""
        super().__init__(num_envs, *spaces_of(self.world))

    def reset(self) -> np.ndarray:
        return self.world.reset(self.seeded())

    def step_wait(self) -> VecEnvStepReturn:
        step, names = self.world.step(self._actions), self.world.term_names
        infos: list[dict[str, Any]] = (
            [dict(zip(names, terms, strict=True)) for terms in step.terms.T.tolist()]
            if self.term_infos
            else [{} for _ in range(self.num_envs)]
        )
        dones = step.terminated | step.truncated
        self.terms, self.boats_at_step_end = step.terms, copied(self.world.boats)
        if dones.any():
            for k in np.flatnonzero(dones):
                infos[k]["terminal_observation"] = step.observations[k].copy()
                infos[k]["TimeLimit.truncated"] = bool(step.truncated[k])
            self.world.restart(step.observations)
        return step.observations, step.rewards, dones, infos
