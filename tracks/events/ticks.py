"""Tracks on a ten-minute clock that all vessels share, on which encounters and loitering are found."""

from typing import NamedTuple

import numpy as np
from numba import njit

from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg
from darkwake.tracks.batch import TrackBatch

TICK_S = 600


class Ticks(NamedTuple):
    """In order of track and time."""

    track: np.ndarray
    tick: np.ndarray
    """Ticks since 1970."""
    lon: np.ndarray
    lat: np.ndarray
    speed_kn: np.ndarray
    """Made good since the tick before; NaN where the track, or a stretch after a silence, begins."""


def on_ticks(batch: TrackBatch, silence_h: float) -> Ticks:
    """Positions at each tick, but for those in a silence of `silence_h` or more."""
    count = _count(batch.starts, batch.time_s, silence_h * 3600)
    ticks = Ticks(np.empty(count, np.int32), np.empty(count, np.int32), *np.empty((3, count)))
    _fill(batch.starts, batch.time_s, batch.lon, batch.lat, silence_h * 3600, ticks)
    return ticks


@njit(cache=True, inline="always")
def _ticks_from(time_s: np.ndarray, row: int, stop: int, silence_s: float) -> tuple[int, int, bool]:
    """The ticks from a position up to the next, and whether the two are joined."""
    first = int(np.ceil(time_s[row] / TICK_S))
    if row + 1 < stop and time_s[row + 1] - time_s[row] < silence_s:
        return first, int(np.ceil(time_s[row + 1] / TICK_S)), True
    return first, first + (first * TICK_S == time_s[row]), False


@njit(cache=True, nogil=True)
def _count(starts: np.ndarray, time_s: np.ndarray, silence_s: float) -> int:
    count = 0
    for track in range(len(starts) - 1):
        for row in range(starts[track], starts[track + 1]):
            first, stop, _ = _ticks_from(time_s, row, starts[track + 1], silence_s)
            count += stop - first
    return count


@njit(cache=True, nogil=True)
def _fill(
    starts: np.ndarray, time_s: np.ndarray, lon: np.ndarray, lat: np.ndarray, silence_s: float, out: Ticks
) -> None:
    k, unbroken = 0, False
    tracks, ticks, lons, lats, speeds_kn = out
    last_x = last_y = scale_lat = scale = np.nan
    for track in range(len(starts) - 1):
        for row in range(starts[track], starts[track + 1]):
            first, stop, joined = _ticks_from(time_s, row, starts[track + 1], silence_s)
            to = row + joined
            for tick in range(first, stop):
                share = (tick * TICK_S - time_s[row]) / (time_s[to] - time_s[row]) if joined else 0.0
                x = wrap_deg(lon[row] + share * wrap_deg(lon[to] - lon[row]))
                y = lat[row] + share * (lat[to] - lat[row])
                if not abs(y - scale_lat) < 0.01:
                    scale_lat, scale = y, np.cos(np.radians(y))
                step_deg = np.sqrt((wrap_deg(x - last_x) * scale) ** 2 + (y - last_y) ** 2)
                speed_kn = step_deg * (NM_PER_DEG * 3600 / TICK_S) if unbroken else np.nan
                tracks[k], ticks[k], lons[k], lats[k], speeds_kn[k] = track, tick, x, y, speed_kn
                k, unbroken, last_x, last_y = k + 1, True, x, y
            unbroken &= joined
