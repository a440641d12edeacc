"""Whether a vessel moves as a fishing boat at work does. It is a rule on speed and shape, not a trained detector."""

import numpy as np

from darkwake.envs.replay import STEAMING_KN
from darkwake.maps.geodesy import distance_nm
from darkwake.scoring.setting import Setting, Spans

NOT_FISHING = (
    *(
        "cargo",
        "tanker",
        "passenger",
        "high-speed craft",
        "towing",
        "tug",
        "pilot",
        "port tender",
        "dredging",
        "diving",
    ),
    *("military", "law enforcement", "search and rescue", "anti-pollution", "medical", "sailing", "pleasure"),
)
"""Declared ship types that don't fish."""
WORK_H = 6.0
"""The hours at work that count as fishing."""
_MOVING_KN = 0.5
_SWING_NM, _SWING_H = 0.75, 1.5
_STRAIGHT, _STRAIGHT_H = 0.7, 6.0


def at_work(setting: Setting, among: np.ndarray) -> np.ndarray:
    """Those of these positions that are slow, but neither at anchor nor on a straight passage or drift."""
    batch = setting.batch
    slow = (batch.speed_kn >= _MOVING_KN) & (batch.speed_kn < STEAMING_KN) & np.isfinite(batch.course_deg)
    rows = np.flatnonzero(among & slow)
    if not len(rows):
        return rows
    clock_h, track = setting.clock_h, setting.track[rows]
    near = Spans.by_time(clock_h, clock_h[rows] - _SWING_H, clock_h[rows] + _SWING_H)
    ends = np.clip([near.first - 1, near.stop], batch.starts[track], batch.starts[track + 1] - 1)
    moving = distance_nm(batch.lon[rows], batch.lat[rows], batch.lon[ends], batch.lat[ends]).min(axis=0) > _SWING_NM
    wide = Spans.by_time(clock_h, clock_h[rows] - _STRAIGHT_H, clock_h[rows] + _STRAIGHT_H)
    run_nm, course = np.where(slow, batch.speed_kn * setting.hours, 0), np.radians(np.nan_to_num(batch.course_deg))
    made_good_nm = np.hypot(wide.sum(run_nm * np.sin(course)), wide.sum(run_nm * np.cos(course)))
    return rows[moving & (made_good_nm < _STRAIGHT * wide.sum(run_nm))]


def declared_other(setting: Setting) -> np.ndarray:
    """For each track: whether its ship type is one that doesn't fish."""
    return setting.batch.tracks["ship_type"].isin(NOT_FISHING).to_numpy()


class Detectors:
    @classmethod
    def load(cls, activity: object, gear: object) -> "Detectors":
        return cls()


class Work:
    def __init__(self, setting: Setting, detectors: Detectors, among: np.ndarray, least_h: float) -> None:
        self.fishing, self.hours = np.zeros(len(among), bool), setting.hours
        self.fishing[at_work(setting, among)] = True

    def gears(self, tracks: np.ndarray) -> list[str]:
        return ["unknown"] * len(tracks)


def no_fisher(setting: Setting, detectors: Detectors) -> np.ndarray:
    """For each track: whether it is declared as another kind of ship, and never works as a disguised fisher would."""
    other = declared_other(setting)
    rows = at_work(setting, other[setting.track])
    return other & (np.bincount(setting.track[rows], setting.hours[rows], len(other)) < WORK_H)
