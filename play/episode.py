"""One episode in continuous time, steered by hand or by an agent.

An environment decides once a step, which lasts up to an hour. So the step under way is provisional: each new
order tries it again, with the run that the step's orders add up to. The boat on the screen makes for where that
ends, and the step is taken when it gets there. Keys act at once, and the episode is still the environment's own.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from darkwake.envs.drawing_marks import FIX
from darkwake.envs.patrol.patches import in_sight
from darkwake.envs.sea import Sea
from darkwake.maps.geodesy import bearing_deg, distance_nm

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
    """The switch. In a patrol it is the order to board."""

    @property
    def velocity_kn(self) -> np.ndarray:
        """East and north."""
        course = math.radians(self.course_deg)
        return self.speed_kn * np.array([math.sin(course), math.cos(course)])


class Agent(Protocol):
    def act(self, observations: np.ndarray) -> np.ndarray: ...


def throttle_for(speed_kn: float, work_kn: float, top_kn: float) -> float:
    """The inverse of `trip.speed_of`."""
    return signed_root((speed_kn - work_kn) / (top_kn - work_kn if speed_kn > work_kn else work_kn))


def signed_root(share: float) -> float:
    """The throttle and the helm are finest around 0: they act by their squares."""
    return math.copysign(math.sqrt(min(abs(share), 1.0)), share)


class Episode(ABC):
    """The boat starts stopped. A subclass resets its world, sets `_observations` and `top_kn`, and then calls this."""

    _observations: np.ndarray
    top_kn: float

    def __init__(self, sea: Sea, seed: int, step_h: float, steps: int, terms: int, *, switch: bool = True) -> None:
        self.seed, self._sea, self._last_step, boat = seed, sea, steps, self.boat
        self.orders = Orders(0.0, float(boat["course_deg"]), switch)
        self.agent: Agent | None = None
        """Whoever is set here has the helm from the next step."""
        self.terms, self.totals = np.zeros((2, terms))
        """The reward terms of the last step and of all, before their weights."""
        self.time_s, self.over = 0.0, False
        self._step_s, self._steps, self._reports = step_h * 3600, 0, 0
        self._log = np.zeros(math.ceil(steps * self._step_s / REPORT_S) + 3, FIX)
        self._here, self._run_nm = np.array([boat["lon"], boat["lat"]]), np.zeros(2)
        in_sight(sea, *self._here, *self._here)  # loaded now, and not at the first turn of the helm
        self._plan()

    @property
    @abstractmethod
    def boat(self) -> np.void:
        """The world's record of it, as the last step left it."""

    @abstractmethod
    def _action_for(self, orders: Orders) -> np.ndarray:
        """The action that comes nearest to the orders."""

    @abstractmethod
    def _tried(self, action: np.ndarray) -> np.void:
        """The boat as an action would leave it. The world is put back, and the boat's luck with it."""

    @abstractmethod
    def _step(self, action: np.ndarray) -> bool:
        """Step the world, and set `_observations` and `terms`. Gives whether the boat's task is done."""

    @property
    def _broadcasting(self) -> bool:
        return self.orders.ais_on

    @property
    def wake(self) -> np.ndarray:
        """Every fix so far, and then the boat now."""
        self._log[self._reports] = self.time_s, *self._here, *self._made_good, self._broadcasting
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
        east, north = (self._run_nm + orders.velocity_kn * self._left_s / 3600) * (3600 / self._step_s)
        speed_kn = math.hypot(east, north)
        course_deg = math.degrees(math.atan2(east, north)) if speed_kn > 1e-6 else orders.course_deg
        return self._action_for(Orders(speed_kn, course_deg, orders.ais_on))[None]

    def _plan(self) -> None:
        """Choose the action of the step under way."""
        action = self._ordered_action() if self.agent is None else self.agent.act(self._observations)
        end = self._tried(action)
        run = *self._here, end["lon"], end["lat"]
        away_nm = distance_nm(*run)
        speed_kn, under_way = away_nm / self._left_s * 3600, self.time_s > self._steps * self._step_s
        # By the shore a small order can move the end out of reach, or behind land. It then waits for the next step.
        if under_way and (speed_kn > _LEEWAY * self.top_kn or not in_sight(self._sea, *run)):
            self._action[:, _SWITCH] = action[:, _SWITCH]
            return
        if self.agent is not None:
            self.orders = Orders(float(end["speed_kn"]), float(end["course_deg"]), bool(action[0, _SWITCH] > 0))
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
        done = self._step(self._action)
        self.totals += self.terms
        self._steps += 1
        self._here, self._run_nm = np.array([self.boat["lon"], self.boat["lat"]]), np.zeros(2)
        self.time_s = self._steps * self._step_s
        self.over = done or self._steps == self._last_step
        if not self.over:
            self._plan()
