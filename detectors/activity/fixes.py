"""What the detector reads of a track: when, where and how fast."""

from typing import NamedTuple

import numpy as np

from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.batch import TrackBatch

TOP_KN = 20.0
"""Faster counts as this fast, so that one bad speed can't colour a day's average."""
BREAK_H = 72.0
"""Nothing is remembered across a longer silence."""
_LONG_LEG_S, _SHORT_LEG_S, _AROUND_MS = 1800.0, 45.0, 90_000


class Fixes(NamedTuple):
    """Positions, track after track, each in time order."""

    track: np.ndarray
    """int64: a number that changes where a track does."""
    time_s: np.ndarray
    lon: np.ndarray
    lat: np.ndarray
    speed_kn: np.ndarray
    """NaN where none was reported."""

    @classmethod
    def of(cls, batch: TrackBatch) -> "Fixes":
        track = np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))
        return cls(track, *(np.require(getattr(batch, name), float, ["C", "W"]) for name in cls._fields[1:]))

    def take(self, rows: np.ndarray | slice) -> "Fixes":
        return Fixes(*(array[rows] for array in self))

    def intervals_s(self) -> np.ndarray:
        """The time since the fix before, which is infinite for a track's first."""
        return np.where(np.diff(self.track, prepend=-1) == 0, np.diff(self.time_s, prepend=0), np.inf)

    def usual_interval_s(self, mask: np.ndarray) -> float:
        """The median interval before these fixes, with a track's first counted as after a break."""
        return float(np.median(np.minimum(self.intervals_s()[mask], BREAK_H * 3600)))

    def stretches(self) -> np.ndarray:
        """A number that changes where a track does, and after a break."""
        return np.cumsum(self.intervals_s() > BREAK_H * 3600)

    def clock_ms(self) -> np.ndarray:
        """A clock that runs on through all the tracks, with a break between one and the next."""
        return np.cumsum(np.rint(np.minimum(self.intervals_s(), BREAK_H * 3600) * 1000).astype(np.int64))

    def _made_good_kn(self, start: np.ndarray, end: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        run_nm = distance_nm(self.lon[start], self.lat[start], self.lon[end], self.lat[end])
        return 3600 * run_nm / np.maximum(seconds, 1e-3)

    def with_speeds(self) -> "Fixes":
        """With each missing speed made good over the leg that the reader would choose. A lone fix gets 0.

        Over a leg of seconds that is mostly the error of the fixes and their times. Such a speed, ours or the reader's,
        is taken over the minutes around instead.
        """
        interval_s, speed_kn = np.append(self.intervals_s(), np.inf), self.speed_kn.copy()
        ahead = interval_s[:-1] > np.maximum(_LONG_LEG_S, 3 * interval_s[1:])
        short = np.where(ahead, interval_s[1:], interval_s[:-1]) < _SHORT_LEG_S
        rows = np.flatnonzero(np.isnan(speed_kn) | short)
        end = rows + ahead[rows]
        leg_kn = self._made_good_kn(end - 1, end, interval_s[end])
        derived = ~(np.abs(speed_kn[rows] - leg_kn) > 1e-6)
        speed_kn[rows[derived]] = leg_kn[derived]
        if len(rows := rows[derived & short[rows]]):
            clock_ms = self.clock_ms()
            start = np.searchsorted(clock_ms, clock_ms[rows] - _AROUND_MS)
            end = np.searchsorted(clock_ms, clock_ms[rows] + _AROUND_MS, "right") - 1
            speed_kn[rows] = self._made_good_kn(start, end, self.time_s[end] - self.time_s[start])
        return self._replace(speed_kn=speed_kn)

    def thinned(self, every_s: float, phase_s: float = 0.0) -> np.ndarray:
        """The rows that remain if a track keeps its first fix in each period of `every_s`."""
        period = (self.time_s + phase_s) // every_s
        return np.flatnonzero((np.diff(period, prepend=np.nan) != 0) | (np.diff(self.track, prepend=-1) != 0))
