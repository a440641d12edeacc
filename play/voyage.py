"""One episode in continuous time, steered by hand or by an agent.

An environment decides once a step, which lasts 20 minutes or an hour. So the step under way is provisional: each new
order tries it again, with the run that the step's orders add up to. The boat on the screen makes for where that
ends, and the step is taken when it gets there. Keys act at once, and the episode is still the environment's own.
"""

import math
from dataclasses import dataclass

import numpy as np

from darkwake.agents.policy import Policy
from darkwake.envs import RogueSettings, World, rogue
from darkwake.envs.drawing import FIX
from darkwake.envs.records import kernel
from darkwake.envs.sea import Sea, free_share
from darkwake.maps.geodesy import bearing_deg, distance_nm, wrap_deg

REPORT_S = 300.0
"""The time between two fixes of the log, and so between two AIS reports."""
_INSTANT_S = 1e-6
_LEEWAY = 1.08
"""How far over its top speed the boat may seem to go, to reach the end of a step."""
_SWITCH = 2


@dataclass(frozen=True)
class Orders:
    speed_kn: float
    course_deg: float
    ais_on: bool

    @property
    def velocity_kn(self) -> np.ndarray:
        """East and north."""
        course = math.radians(self.course_deg)
        return self.speed_kn * np.array([math.sin(course), math.cos(course)])


def action_for(world: World, orders: Orders) -> np.ndarray:
    """The action that comes nearest to the orders."""
    settings = world.settings
    if isinstance(settings, RogueSettings):
        speed_kn, course_deg, ais_on = map(np.array, (orders.speed_kn, orders.course_deg, orders.ais_on))
        return rogue.action_of(speed_kn, course_deg, ais_on, settings.max_speed_kn)
    gear_kn, top_kn = world.trips[0]["gear_kn"], world.trips[0]["top_kn"]
    throttle = (orders.speed_kn - gear_kn) / (top_kn - gear_kn if orders.speed_kn > gear_kn else gear_kn)
    helm = wrap_deg(orders.course_deg - world.boats[0]["course_deg"]) / (settings.turn_deg_per_h * settings.step_h)
    shares = np.clip([throttle, helm, 1 if orders.ais_on else -1], -1, 1)
    return (np.sign(shares) * np.sqrt(np.abs(shares))).astype(np.float32)


@kernel
def _clear(sea: Sea, lon: float, lat: float, to_lon: float, to_lat: float) -> bool:
    return free_share(sea, lon, lat, to_lon, to_lat) == 1


class Voyage:
    """Starts as `env.reset(seed=seed)` does, with the boat stopped and AIS on."""

    def __init__(self, world: World, seed: int) -> None:
        self.world, self.seed, self._observations = world, seed, world.reset(seed)
        boat, settings = world.boats[0], world.settings
        self.top_kn = float(settings.max_speed_kn if isinstance(settings, RogueSettings) else world.trips[0]["top_kn"])
        self.orders = Orders(0.0, float(boat["course_deg"]), True)
        self.agent: Policy | None = None
        """Whoever is set here has the helm from the next step."""
        self.terms, self.totals = np.zeros((2, len(world.weights)))
        """The reward terms of the last step and of all, before their weights."""
        self.time_s, self.over = 0.0, False
        self._step_s, self._steps, self._reports = world.step_h * 3600, 0, 0
        self._log = np.zeros(math.ceil(world.task.episode_steps * self._step_s / REPORT_S) + 3, FIX)
        self._here, self._run_nm = np.array([boat["lon"], boat["lat"]]), np.zeros(2)
        _clear(world.sea, *self._here, *self._here)  # loaded now, and not at the first turn of the helm
        self._plan()

    @property
    def wake(self) -> np.ndarray:
        """Every fix so far, and then the boat now."""
        self._log[self._reports] = self.time_s, *self._here, *self._made_good, self.orders.ais_on
        return self._log[: self._reports + 1]

    @property
    def heard(self) -> np.ndarray:
        """The fixes that AIS sent."""
        fixes = self._log[: self._reports]
        return fixes[fixes["ais_on"]]

    @property
    def blocked(self) -> bool:
        """Whether the boat is ordered ahead and can't go."""
        return self.orders.speed_kn >= 1 and self._made_good[0] < 1e-3

    def order(self, orders: Orders) -> None:
        """Take the helm, and give orders that hold from now."""
        self.agent = None
        if not self.over:
            self.orders = Orders(min(max(orders.speed_kn, 0.0), self.top_kn), orders.course_deg % 360, orders.ais_on)
            self._plan()

    @property
    def _left_s(self) -> float:
        return (self._steps + 1) * self._step_s - self.time_s

    def _ordered_action(self) -> np.ndarray:
        orders = self.orders
        east, north = (self._run_nm + orders.velocity_kn * self._left_s / 3600) / self.world.step_h
        speed_kn = math.hypot(east, north)
        course_deg = math.degrees(math.atan2(east, north)) if speed_kn > 1e-6 else orders.course_deg
        return action_for(self.world, Orders(speed_kn, course_deg, orders.ais_on))[None]

    def _tried(self, action: np.ndarray) -> np.void:
        """The boat as an action would leave it. The world is put back, and the boat's luck with it."""
        world, boats, trips = self.world, self.world.boats.copy(), self.world.trips.copy()
        world.step(action)
        end = world.boats[0].copy()
        world.boats[:], world.trips[:] = boats, trips
        return end

    def _plan(self) -> None:
        """Choose the action of the step under way."""
        action = self._ordered_action() if self.agent is None else self.agent.act(self._observations)
        end = self._tried(action)
        run = *self._here, end["lon"], end["lat"]
        away_nm = distance_nm(*run)
        speed_kn, under_way = away_nm / self._left_s * 3600, self.time_s > self._steps * self._step_s
        # By the shore a small order can move the end out of reach, or behind land. It then waits for the next step.
        if under_way and (speed_kn > _LEEWAY * self.top_kn or not _clear(self.world.sea, *run)):
            self._action[:, _SWITCH] = action[:, _SWITCH]
            return
        if self.agent is not None:
            self.orders = Orders(float(end["speed_kn"]), float(end["course_deg"]), bool(end["ais_on"]))
        self._action: np.ndarray = action
        self._end = np.array(run[2:])
        self._made_good = speed_kn, bearing_deg(*run) if away_nm > 1e-4 else self.orders.course_deg

    def advance(self, seconds: float) -> None:
        if self.agent is not None and self.time_s == 0:
            self._plan()
        while seconds > 0 and not self.over:
            part_s = min(seconds, self._left_s, max(self._reports * REPORT_S - self.time_s, 0.0))
            self._move(part_s)
            seconds -= part_s
            if self.time_s >= self._reports * REPORT_S - _INSTANT_S:
                self._reports = len(self.wake)
            if self._left_s <= _INSTANT_S:
                self._take_step()

    def _move(self, seconds: float) -> None:
        self._here += (self._end - self._here) * seconds / self._left_s
        if self._made_good[0] > self.orders.speed_kn / 2:  # pushing at the shore is no part of the run
            self._run_nm += self.orders.velocity_kn * seconds / 3600
        self.time_s += seconds

    def _take_step(self) -> None:
        step = self.world.step(self._action)
        self._observations, self.terms = step.observations, step.terms[:, 0].astype(float)
        self.totals += self.terms
        self._steps += 1
        self._here, self._run_nm, self.time_s = self._end.copy(), np.zeros(2), self._steps * self._step_s
        self.over = bool(step.terminated[0]) or self._steps == self.world.task.episode_steps
        if not self.over:
            self._plan()
