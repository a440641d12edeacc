"""Observers: what a monitoring centre makes of the AIS that it receives, added to a boat's observation."""

import os
from collections.abc import Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from darkwake.files import InputError
from darkwake.maps import Chart
from darkwake.maps.geodesy import offset, wrap_deg

if TYPE_CHECKING:
    from darkwake.detectors.activity import ActivityModel
    from darkwake.detectors.gear import GearModel

File = str | os.PathLike[str]


class Broadcast(NamedTuple):
    """What was received in one step: one value for each boat, and NaN for a boat that was not heard."""

    fresh: np.ndarray
    """The boats that have just begun an episode. Their past is to be forgotten."""
    moved: np.ndarray
    """The boats that this is news of, heard or not: all after a step, and only the fresh ones between two steps."""
    heard: np.ndarray
    time_s: np.ndarray
    """Since the boat's episode began."""
    lon: np.ndarray
    lat: np.ndarray
    speed_kn: np.ndarray
    course_deg: np.ndarray

    @property
    def reports(self) -> tuple[np.ndarray, ...]:
        """What a running detector takes."""
        return self.heard, self.time_s, self.lon, self.lat, self.speed_kn, self.course_deg


def broadcast_of(
    boats: np.ndarray, time_s: np.ndarray, fresh: np.ndarray, moved: np.ndarray, aboard: bool
) -> Broadcast:
    """From the kernel's records, with nothing left of the boats that are not heard."""
    heard = moved & (aboard | boats["ais_on"])
    fix = time_s, wrap_deg(boats["lon"]), boats["lat"], boats["speed_kn"], boats["course_deg"]
    known = np.where(heard, 1.0, np.nan)
    return Broadcast(fresh, moved, heard, *(values * known for values in fix))


class Observer(Protocol):
    """Any class with these three members. One whose attribute `aboard` is true is the skipper's own instrument, and
    gets the boat's fix with AIS off too."""

    @property
    def names(self) -> Sequence[str]:
        """Of its readings."""

    def start(self, chart: Chart, boats: int) -> None:
        """Called once, when the env is made."""

    def observe(self, broadcast: Broadcast) -> np.ndarray:
        """(boats, readings) from -1 to 1."""


class Watch:
    """Some observers, kept on a batch of boats."""

    def __init__(self, observers: Sequence[Observer], chart: Chart, boats: int) -> None:
        for observer in observers:
            if isinstance(observer, type) or not all(hasattr(observer, name) for name in ("names", "start", "observe")):
                raise InputError(f"{observer!r} is no observer. Give an object with `names`, `start` and `observe`.")
        # An observer remembers its boats, so an env must not share one with another.
        self.observers = [deepcopy(observer) for observer in observers]
        for observer in self.observers:
            observer.start(chart, boats)
        self.names = tuple(name for observer in self.observers for name in observer.names)
        self.aboard = [bool(getattr(observer, "aboard", False)) for observer in self.observers]

    def read(self, boats: np.ndarray, time_s: np.ndarray, fresh: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """(boats, names), after a step of the boats that `moved`. Those that are `fresh` count among them."""
        received = {aboard: broadcast_of(boats, time_s, fresh, moved, aboard) for aboard in set(self.aboard)}
        parts = [np.zeros((len(boats), 0), np.float32)]
        for observer, aboard in zip(self.observers, self.aboard, strict=True):
            parts.append(np.asarray(observer.observe(received[aboard]), np.float32))
            if parts[-1].shape != (len(boats), len(observer.names)) or not np.isfinite(parts[-1]).all():
                raise ValueError(
                    f"{type(observer).__name__}.observe must give finite values of shape "
                    f"{(len(boats), len(observer.names))}. It gave shape {parts[-1].shape}, or NaN for a dark boat."
                )
        return np.concatenate(parts, axis=1).clip(-1, 1)


def activity_model(model: "ActivityModel | File | None") -> "ActivityModel":
    from darkwake.detectors.activity import load_activity

    return load_activity(model) if isinstance(model, str | os.PathLike | None) else model


def gear_model(model: "GearModel | File | None") -> "GearModel":
    from darkwake.detectors.gear import load_gear

    return load_gear(model) if isinstance(model, str | os.PathLike | None) else model


class FishingDetector:
    """The causal activity model's probability of fishing at the last position heard, and the same but 0 while dark."""

    names: tuple[str, ...] = ("p_fishing", "seen_fishing")

    def __init__(self, model: "ActivityModel | File | None" = None) -> None:
        self.model = activity_model(model)

    def start(self, chart: Chart, boats: int) -> None:
        self.running = self.model.running(boats)

    def observe(self, broadcast: Broadcast) -> np.ndarray:
        self.running.restart(broadcast.fresh)
        p_fishing = self.running.update(*broadcast.reports)
        return np.stack([p_fishing, p_fishing * broadcast.heard], axis=1)


class GearDetector:
    """The probability of each of a gear model's classes, from the track heard so far."""

    def __init__(self, model: "GearModel | File | None" = None) -> None:
        self.model = gear_model(model)
        self.names = tuple(f"p_{gear}" for gear in self.model.classes)

    def start(self, chart: Chart, boats: int) -> None:
        self.running = self.model.running(boats)

    def observe(self, broadcast: Broadcast) -> np.ndarray:
        self.running.restart(broadcast.fresh)
        return self.running.update(*broadcast.reports)


class EffortSoFar(FishingDetector):
    """The apparent fishing hours of this episode, in all and inside the zone, as `effort grid` would count them.

    `hours / (hours + 24)`, so that one day reads 0.5.
    """

    names = ("effort", "effort_in_zone")

    def start(self, chart: Chart, boats: int) -> None:
        super().start(chart, boats)
        self.chart, self.hours = chart, np.zeros((boats, 2))
        self.last_s, self.was_fishing = np.full(boats, -np.inf), np.zeros((boats, 2))

    def observe(self, broadcast: Broadcast) -> np.ndarray:
        from darkwake.effort.hours import counted_hours

        fishing, heard = super().observe(broadcast)[:, 0] > 0.5, np.flatnonzero(broadcast.heard)
        self.hours[broadcast.fresh], self.last_s[broadcast.fresh] = 0, -np.inf
        inside = self.chart.grid.at(self.chart.zone, broadcast.lon[heard], broadcast.lat[heard])
        now = np.stack([fishing[heard], fishing[heard] & inside], axis=1)
        leg_h = counted_hours(np.minimum(broadcast.time_s[heard] - self.last_s[heard], 1e9) / 3600)
        self.hours[heard] += leg_h[:, None] * (self.was_fishing[heard] + now) / 2
        self.last_s[heard], self.was_fishing[heard] = broadcast.time_s[heard], now
        return self.hours / (self.hours + 24)


def with_effort_of(raster: File, chart: Chart) -> Chart:
    """The chart with the effort and grounds of a file that `map build --effort` takes."""
    from darkwake.maps.drafting import with_grounds
    from darkwake.maps.effort import read_effort

    effort = read_effort([raster], chart.grid)
    if not effort.hours[~chart.land].any():
        raise InputError(f"{raster} has no effort or catch on the chart of {chart.name}. Give a map of those waters.")
    return with_grounds(chart, effort.hours, effort.source_deg, None)


class ExpectedGrounds:
    """What the skipper expects to find, by a map of effort or catch: here, and `ahead_nm` away in four directions.

    Each reading runs from 0 to 1, as a chart's grounds do. Without a file, the map is the chart's own.
    """

    aboard = True
    names = ("expected_here", "expected_ahead", "expected_starboard", "expected_astern", "expected_port")

    def __init__(self, raster: File | None = None, ahead_nm: float = 10.0) -> None:
        self.raster, self.ahead_nm = raster, ahead_nm

    def start(self, chart: Chart, boats: int) -> None:
        self.grid, self.readings = chart.grid, np.zeros((boats, len(self.names)))
        self.grounds = chart.grounds if self.raster is None else with_effort_of(self.raster, chart).grounds

    def observe(self, broadcast: Broadcast) -> np.ndarray:
        lon, lat, course_deg = (
            values[broadcast.heard, None] for values in (broadcast.lon, broadcast.lat, broadcast.course_deg)
        )
        bearing, out_nm = (
            np.radians(course_deg + np.array([0, 0, 90, 180, 270])),
            self.ahead_nm * np.array([0, 1, 1, 1, 1]),
        )
        there = offset(lon, lat, out_nm * np.sin(bearing), out_nm * np.cos(bearing))
        self.readings[broadcast.heard] = self.grid.at(self.grounds, *there) * self.grid.covers(*there)
        return self.readings
