"""What the detector reads of a track: when, where and how fast."""

from typing import NamedTuple

import numpy as np

from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.batch import TrackBatch

TOP_KN = 20.0
"""Faster counts as this fast, so that one bad speed can't colour a day's average."""
BREAK_H = 72.0
"""Nothing is remembered across a longer silence."""
_LONG_LEG_S = 1800.0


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
        return cls(track, *(np.require(getattr(batch, name), float, "CW") for name in cls._fields[1:]))

    def take(self, rows: np.ndarray | slice) -> "Fixes":
        return Fixes(*(array[rows] for array in self))

    def intervals_s(self) -> np.ndarray:
        """The time since the fix before, which is infinite for a track's first."""
        return np.where(np.diff(self.track, prepend=-1) == 0, np.diff(self.time_s, prepend=0), np.inf)

    def with_speeds(self) -> "Fixes":
        """With each missing speed made good over a leg, the one that the reader would choose. A lone fix gets 0."""
        if not len(rows := np.flatnonzero(np.isnan(self.speed_kn))):
            return self
        interval_s = np.append(self.intervals_s(), np.inf)
        end = rows + (interval_s[rows] > np.maximum(_LONG_LEG_S, 3 * interval_s[rows + 1]))
        run_nm = distance_nm(self.lon[end - 1], self.lat[end - 1], self.lon[end], self.lat[end])
        speed_kn = self.speed_kn.copy()
        speed_kn[rows] = 3600 * run_nm / np.maximum(interval_s[end], 1e-3)
        return self._replace(speed_kn=speed_kn)

    def thinned(self, every_s: float, phase_s: float = 0.0) -> np.ndarray:
        """The rows that remain if a track keeps its first fix in each period of `every_s`."""
        period = (self.time_s + phase_s) // every_s
        return np.flatnonzero((np.diff(period, prepend=np.nan) != 0) | (np.diff(self.track, prepend=-1) != 0))
