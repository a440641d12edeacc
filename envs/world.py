"""The batched world model that every face steps."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np

from darkwake.envs import rogue, trip, trip_settings
from darkwake.envs.hull import BOAT, ORDER
from darkwake.envs.kernel import advance, advance_in_parts, all_finite
from darkwake.envs.observers import Observer, Watch
from darkwake.envs.outfit import TRIP
from darkwake.envs.records import as_records
from darkwake.envs.rogue import RogueSettings, RogueTask
from darkwake.envs.sea import RUN, sea_of
from darkwake.envs.threads import Pacer
from darkwake.envs.trip_settings import TripSettings
from darkwake.envs.waters import waters_of
from darkwake.files import InputError
from darkwake.files.settings import fill
from darkwake.maps import Chart, load_chart

Settings = RogueSettings | TripSettings
ChartSource = Chart | str | os.PathLike[str] | None

_PADDING = 16
"""Spare columns. Without them, rows of 4,096 outcomes fall in one set of the processor's cache and evict each other."""
_BOATS_A_THREAD = 512
"""With fewer, waking a thread costs more than it saves."""


class Task(NamedTuple):
    """What tells the two environments apart."""

    env_id: str
    settings: type[Settings]
    observations: tuple[str, ...]
    terms: tuple[str, ...]
    episode_steps: int


TASKS = {
    "rogue": Task("darkwake/RogueFisher-v0", RogueSettings, rogue.OBSERVATIONS, rogue.TERMS, rogue.EPISODE_STEPS),
    "trip": Task("darkwake/FishingTrip-v0", TripSettings, trip.OBSERVATIONS, trip_settings.TERMS, trip.EPISODE_STEPS),
}


def task_name(settings: Settings) -> str:
    return "rogue" if isinstance(settings, RogueSettings) else "trip"


def settings_for(task: str, settings: Settings | None, values: Mapping[str, Any]) -> Settings:
    """The settings that an env's arguments give: a whole dataclass, or its fields by name."""
    kind = TASKS[task].settings
    if settings is None:
        return fill(kind, values, TASKS[task].env_id)
    if values or not isinstance(settings, kind):
        raise InputError(f"{TASKS[task].env_id}: give either a {kind.__name__} as `settings`, or its fields by name.")
    return settings


class Step(NamedTuple):
    """One step's results. Boats are in order, world by world."""

    observations: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    terms: np.ndarray
    """(terms, boats), before their weights."""


class World:
    """Worlds of one or more boats on a chart, all stepped by one call of the kernel.

    A boat whose episode has ended starts another on its next step, or at once with `restart`. `max_steps` of 0 sets
    no limit. `traffic` is (hours, vessels, 2): hourly longitudes and latitudes for the rogue task to keep away from.
    The readings of `observers` follow the task's own observations, and those that `observer_weights` names are reward
    terms too.
    """

    def __init__(
        self,
        chart: ChartSource,
        settings: Settings,
        worlds: int = 1,
        vessels: int = 1,
        max_steps: int = 0,
        traffic: np.ndarray | None = None,
        observers: Sequence[Observer] = (),
        observer_weights: Mapping[str, float] | None = None,
        threads: int = 1,
    ) -> None:
        if worlds < 1 or vessels < 1:
            raise InputError(f"There must be at least one world and one vessel, not {worlds} and {vessels}.")
        self.chart = chart if isinstance(chart, Chart) else load_chart(chart)
        self.settings, self.task = settings, TASKS[task_name(settings)]
        self.size, self.max_steps = worlds * vessels, max_steps
        self.sea = sea_of(self.chart)
        self.boats, self.trips = np.zeros(self.size, BOAT), np.zeros(self.size, TRIP)
        self.weights = np.array(astuple(settings.weights), float)
        if isinstance(settings, RogueSettings):
            self.step_h, self.waters = rogue.STEP_H, None
            room = np.zeros(self.size, ORDER), np.zeros(self.size, RUN)
            self.rogue_task: RogueTask | None = RogueTask(as_records([settings]), self._replayed(traffic), *room)
        else:
            self.step_h, self.waters, self.rogue_task = settings.step_h, waters_of(self.chart, settings), None
        self._state = self.sea, self.rogue_task, self.waters, self.boats, self.trips, vessels, self.weights, max_steps
        self._started, self._worlds, self._vessels = False, worlds, vessels
        self._parts = min(threads, worlds, self.size // _BOATS_A_THREAD)
        self._advance = Pacer(self._alone, self._together) if self._parts > 1 else self._alone
        self.watch = Watch(observers, self.chart, self.size) if observers else None
        readings, paid = self.watch.names if self.watch else (), dict(observer_weights or {})
        self.observation_names, self.term_names = self.task.observations + readings, self.task.terms + tuple(paid)
        for name in {name for name in readings if (*self.task.terms, *self.observation_names).count(name) > 1}:
            raise InputError(f"An observer's reading is named {name}, as another reading or a term is. Rename it.")
        for name in (name for name, weight in paid.items() if name not in readings or not np.isfinite(weight)):
            raise InputError(f"observer_weights: {name} needs a finite weight, and an observer among {readings}.")
        self._paid = [self.observation_names.index(name) for name in paid]
        self.observer_weights = np.array(list(paid.values()), np.float32)

    def _replayed(self, traffic: np.ndarray | None) -> np.ndarray:
        traffic = np.zeros((0, 0, 2)) if traffic is None else np.array(traffic, float, order="C")
        if traffic.ndim != 3 or traffic.shape[2] != 2:
            raise InputError(f"traffic has shape {traffic.shape}. Give (hours, vessels, 2): longitude and latitude.")
        traffic[..., 0] = self.chart.grid.unwrap(traffic[..., 0])
        return traffic

    def _alone(self, *arrays: np.ndarray | None) -> None:
        advance(*self._state, *arrays, 0, self.size)

    def _together(self, *arrays: np.ndarray) -> None:
        advance_in_parts(self._parts, self._worlds, self._vessels, *self._state, *arrays)

    def _blank(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return (
            np.empty((self.size, len(self.task.observations)), np.float32),
            np.empty((len(self.weights) + 1, self.size + _PADDING), np.float32),
            np.zeros((2, self.size), np.bool_),
        )

    def reset(self, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """Start every boat afresh. A boat's luck depends on the seed and its place, not on how many there are."""
        self.boats["luck"] = np.random.default_rng(seed).integers(2**64, size=self.size, dtype=np.uint64)
        self.boats["ended"], self._started = True, True
        return self.restart(np.empty((self.size, len(self.observation_names)), np.float32))

    def restart(self, observations: np.ndarray) -> np.ndarray:
        """Start the boats whose episodes have ended, and replace their rows of `observations`."""
        fresh = self.boats["ended"].copy()
        self._alone(None, observations, *self._blank()[1:])
        if self.watch is not None:
            observations[fresh, len(self.task.observations) :] = self._read(self.watch, fresh, fresh)[fresh]
        return observations

    def _read(self, watch: Watch, fresh: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return watch.read(self.boats, self.boats["steps"] * (3600 * self.step_h), fresh, moved)

    def _watched(self, watch: Watch, step: Step) -> Step:
        fresh = self.boats["steps"] == 0
        observations = np.concatenate([step.observations, self._read(watch, fresh, np.ones_like(fresh))], axis=1)
        terms = observations.T[self._paid] * ~fresh
        rewards = step.rewards + self.observer_weights @ terms
        return step._replace(observations=observations, rewards=rewards, terms=np.concatenate([step.terms, terms]))

    def step(self, actions: np.ndarray) -> Step:
        """Take (boats, 3) actions. Values beyond -1 and 1 are held to them."""
        actions = np.ascontiguousarray(actions, np.float32)
        if actions.shape != (self.size, 3):
            raise ValueError(f"Actions must have shape {(self.size, 3)}: speed, helm and AIS. Got {actions.shape}.")
        if not self._started:
            raise RuntimeError("Call reset() before step().")
        if not all_finite(actions):
            boat = np.flatnonzero(~np.isfinite(actions).all(axis=1))[0]
            raise ValueError(f"Actions must be finite, not NaN or infinite. Boat {boat} got {actions[boat]}.")
        observations, outcomes, ends = blank = self._blank()
        self._advance(actions, *blank)
        step = Step(observations, outcomes[-1, :-_PADDING], ends[0], ends[1], outcomes[:-1, :-_PADDING])
        return step if self.watch is None else self._watched(self.watch, step)
