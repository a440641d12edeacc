"""Whether a vessel is at work: the activity detector says that it fishes, and its track rules out the look-alikes."""

import os
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from darkwake.effort.hours import position_hours
from darkwake.effort.settings import NOT_FISHING
from darkwake.envs.replay import STEAMING_KN
from darkwake.maps.geodesy import distance_nm
from darkwake.scoring.setting import Setting, Spans
from darkwake.tracks.batch import POSITION_ARRAYS

if TYPE_CHECKING:
    from darkwake.detectors.activity import ActivityModel
    from darkwake.detectors.gear import GearModel

WORK_H = 6.0
"""The hours at work that count as fishing."""
_MOVING_KN = 0.5
_SWING_NM, _SWING_H = 0.75, 1.5
_STRAIGHT, _STRAIGHT_H = 0.7, 12.0
_CONTEXT_H = 120.0
"""The detector is shown this much on either side of what it is asked about. It remembers less."""


def _activity(path: str | os.PathLike[str] | None = None) -> "ActivityModel":
    from darkwake.detectors.activity import load_activity

    return load_activity(path)


def _gear(path: str | os.PathLike[str] | None = None) -> "GearModel":
    from darkwake.detectors.gear import load_gear

    return load_gear(path)


_bundled_activity, _bundled_gear = cache(_activity), cache(_gear)


@dataclass(frozen=True, eq=False)
class Detectors:
    """A user's own models. The bundled ones stand in for None, and are loaded only once something needs them."""

    activity: "ActivityModel | None" = None
    gear: "GearModel | None" = None

    @classmethod
    def load(cls, activity: str | os.PathLike[str] | None, gear: str | os.PathLike[str] | None) -> "Detectors":
        return cls(None if activity is None else _activity(activity), None if gear is None else _gear(gear))


def _roaming(setting: Setting, hours: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those of these rows at which the vessel is neither at anchor, nor on a straight slow passage or drift."""
    batch, clock_h, track = setting.batch, setting.clock_h, setting.track[rows]
    near = Spans.by_time(clock_h, clock_h[rows] - _SWING_H, clock_h[rows] + _SWING_H)
    ends = np.clip([near.first - 1, near.stop], batch.starts[track], batch.starts[track + 1] - 1)
    moving = distance_nm(batch.lon[rows], batch.lat[rows], batch.lon[ends], batch.lat[ends]).max(axis=0) > _SWING_NM
    wide = Spans.by_time(clock_h, clock_h[rows] - _STRAIGHT_H, clock_h[rows] + _STRAIGHT_H)
    slow = (batch.speed_kn >= _MOVING_KN) & (batch.speed_kn < STEAMING_KN) & np.isfinite(batch.course_deg)
    run_nm, course = np.where(slow, batch.speed_kn * hours, 0), np.radians(np.nan_to_num(batch.course_deg))
    made_good_nm = np.hypot(wide.sum(run_nm * np.sin(course)), wide.sum(run_nm * np.cos(course)))
    # The margin keeps rounding in the sums from deciding where the vessel was never slow.
    return rows[moving & (made_good_nm + 1e-3 < _STRAIGHT * wide.sum(run_nm))]


class Work:
    """Which of some positions are at work. The detector sees only tracks that could have `least_h` of it."""

    def __init__(self, setting: Setting, detectors: Detectors, among: np.ndarray, least_h: float) -> None:
        self._setting, self._detectors = setting, detectors
        self.fishing = np.zeros(len(among), bool)
        """For each position of the batch."""
        if among.any():
            rows = _roaming(setting, self.hours, np.flatnonzero(among))
            track = setting.track[rows]
            if len(rows := rows[np.bincount(track, self.hours[rows])[track] >= least_h]):
                self.fishing[rows] = self._probability(rows) > 0.5

    @cached_property
    def hours(self) -> np.ndarray:
        """What each position stands for, as in an effort grid."""
        return position_hours(self._setting.batch)

    def _probability(self, rows: np.ndarray) -> np.ndarray:
        batch, clock_h = self._setting.batch, self._setting.clock_h
        asked = Spans.by_time(clock_h[rows], clock_h - _CONTEXT_H, clock_h + _CONTEXT_H)
        shown = np.flatnonzero(asked.stop > asked.first)
        arrays = {name: array[shown] for name in POSITION_ARRAYS if (array := getattr(batch, name)) is not None}
        part = replace(batch, starts=np.searchsorted(shown, batch.starts), **arrays)
        return (self._detectors.activity or _bundled_activity()).predict(part)[np.searchsorted(shown, rows)]

    def gears(self, tracks: np.ndarray) -> np.ndarray:
        """The gear that each of these tracks shows as a whole, or `unknown`."""
        distinct, which = np.unique(tracks, return_inverse=True)
        told = (self._detectors.gear or _bundled_gear()).predict(self._setting.batch.select(distinct))
        return told["gear"].to_numpy(object)[which]


def declared_other(setting: Setting) -> np.ndarray:
    """For each track: whether its ship type is one that doesn't fish."""
    return setting.batch.tracks["ship_type"].isin(NOT_FISHING).to_numpy()


def no_fisher(setting: Setting, detectors: Detectors) -> np.ndarray:
    """For each track: whether it is declared as another kind of ship, and never works as a disguised fisher would."""
    other = declared_other(setting)
    slow = other[setting.track] & setting.on_chart & (setting.batch.speed_kn < STEAMING_KN)
    work = Work(setting, detectors, slow, WORK_H)
    return other & (setting.per_track(work.fishing * work.hours) < WORK_H) if work.fishing.any() else other
