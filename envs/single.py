"""The Gymnasium environments: one boat in one world."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium as gym
import numpy as np

from darkwake.envs.observers import Observer
from darkwake.envs.world import ChartSource, Settings, World, settings_for
from darkwake.files import InputError

if TYPE_CHECKING:
    from darkwake.envs.drawing_screen import EnvScreen


def spaces_of(world: World) -> tuple[gym.spaces.Box, gym.spaces.Box]:
    """One boat's observation space and action space."""
    return (
        gym.spaces.Box(-1, 1, (len(world.observation_names),), np.float32),
        gym.spaces.Box(-1, 1, (3,), np.float32),
    )


class BoatEnv(gym.Env[np.ndarray, np.ndarray]):
    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 15}  # noqa: RUF012
    task: ClassVar[str]

    def __init__(
        self,
        chart: ChartSource = None,
        settings: Settings | None = None,
        traffic: np.ndarray | None = None,
        render_mode: str | None = None,
        observers: Sequence[Observer] = (),
        observer_weights: Mapping[str, float] | None = None,
        **values: Any,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"There is no render_mode {render_mode!r}. Give 'human' or 'rgb_array'.")
        settings = settings_for(self.task, settings, values)
        self.world = World(chart, settings, traffic=traffic, observers=observers, observer_weights=observer_weights)
        self.observation_space, self.action_space = spaces_of(self.world)
        self.render_mode = render_mode
        self._screen: EnvScreen | None = None
        self._terms = [0.0] * len(self.world.weights)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        observation, self._terms = self.world.reset(self.np_random)[0], [0.0] * len(self._terms)
        if self._screen is not None:
            self._screen.clear()
        if self.render_mode == "human":
            self.render()
        return observation, {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action, np.float32)
        if action.shape != (3,):
            raise ValueError(f"An action must have shape (3,): speed, helm and AIS. Got {action.shape}.")
        step = self.world.step(action[None])
        self._terms = step.terms[:, 0].tolist()
        info = dict(zip(self.world.term_names, self._terms, strict=True))
        if self.render_mode == "human":
            self.render()
        return step.observations[0], step.rewards.item(), step.terminated.item(), False, info

    def render(self) -> Any:
        """The chart, the boat with its wake, and the last step's reward terms. The wake joins the steps drawn."""
        if self.render_mode is None:
            gym.logger.warn("render() draws nothing without a mode. Pass render_mode='rgb_array' to gym.make.")
            return None
        if self._screen is None:
            os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
            from darkwake.envs.drawing_screen import EnvScreen

            self._screen = EnvScreen(self.world)
        terms = np.array(self._terms[: len(self.world.weights)])
        if self.render_mode == "rgb_array":
            return self._screen.pixels(terms)
        self._screen.show(terms, self.metadata["render_fps"])
        return None

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
        self._screen = None


class RogueFisherEnv(BoatEnv):
    """The demonstrator's illegal fisher: `darkwake/RogueFisher-v0`.

    ## Actions
    Three values from -1 to 1: speed (0 to `max_speed_kn`), course (-180 to 180 degrees) and AIS (on above 0).

    ## Observations
    Latitude and longitude across the chart, the map's value (-1 outside the zone, the ground's richness from 0 to 1
    inside) and AIS (-1 off, 1 on), each with noise.

    ## Rewards
    A weighted sum of `heading`, `speed`, `guidance`, `ais`, `hovering`, `fishing` and `avoidance`. `info` has each
    term before its weight.

    ## Start
    Anywhere at sea.

    ## End
    Truncated after 200 one-hour steps.

    ## Arguments
    `chart` (a `Chart` or its file; Senegal by default), `traffic`, `render_mode`, `observers`,
    `observer_weights`, and the fields of `RogueSettings`.
    """

    task = "rogue"


class FishingTripEnv(BoatEnv):
    """A whole trip of a lawful or a rogue boat: `darkwake/FishingTrip-v0`.

    ## Actions
    Three values from -1 to 1: throttle (stop, the gear's speed at 0, top speed), helm (port to starboard) and AIS
    (on above 0).

    ## Observations
    The 28 values of `darkwake.envs.trip.OBSERVATIONS`: bearings from the bow and distances to two grounds, home and
    forbidden waters, and the boat's traits and state.

    ## Rewards
    A weighted sum of `catch`, `progress`, `fuel`, `turning`, `silence`, `exposure` and `trespass`. `info` has each
    term before its weight.

    ## Start
    In a port or at the chart's edge, with a boat, a role and grounds drawn afresh.

    ## End
    Terminated when the boat is home, for which it is bound once its hold is full or its fuel low. Truncated after
    2,000 twenty-minute steps.

    ## Arguments
    `chart` (a `Chart` or its file; Senegal by default), `render_mode`, `observers`, `observer_weights`, and
    the fields of `TripSettings`.
    """

    task = "trip"
