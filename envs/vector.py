"""The native Gymnasium vector environment, which `gym.make_vec` gives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from darkwake.envs.observers import Observer
from darkwake.envs.single import spaces_of
from darkwake.envs.threads import default_threads
from darkwake.envs.world import ChartSource, Settings, World, settings_for


class BoatVectorEnv(VectorEnv):
    """Many worlds of one boat. An ended episode starts again on the next step, whose action is ignored.

    From 1,024 envs up it steps on every core, or on `threads` of them, with the same results.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012
    task: str

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        chart: ChartSource = None,
        settings: Settings | None = None,
        traffic: np.ndarray | None = None,
        observers: Sequence[Observer] = (),
        observer_weights: Mapping[str, float] | None = None,
        threads: int | None = None,
        **values: Any,
    ) -> None:
        settings = settings_for(self.task, settings, values)
        steps, threads = max_episode_steps or 0, threads or default_threads()
        self.world = World(chart, settings, num_envs, 1, steps, traffic, observers, observer_weights, threads)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = spaces_of(self.world)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        # Gymnasium pairs each key of `info` with a mask of the envs that have it: here, all of them.
        everyone = np.ones(num_envs, bool)
        everyone.flags.writeable = False
        self._masks = {f"_{term}": everyone for term in self.world.term_names}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        return self.world.reset(self.np_random), {}

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        step = self.world.step(actions)
        info = dict(zip(self.world.term_names, step.terms, strict=True), **self._masks)
        return step.observations, step.rewards, step.terminated, step.truncated, info


class RogueFisherVectorEnv(BoatVectorEnv):
    task = "rogue"


class FishingTripVectorEnv(BoatVectorEnv):
    task = "trip"
