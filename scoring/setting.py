"""Where each position of a batch lies: on the chart or off it, and how far from the border and from closed areas."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numba import njit

from darkwake.envs.waters import FAR_NM, distance_to
from darkwake.maps import Area, Chart
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reception import OUTAGE_H

_RAREST_H = 8.5
"""The longest interval that counts as heard, for a vessel that mostly reports hours apart."""
_LONE_H = 1 / 60
"""What a position stands for on a side where a silence or its track's end lies."""
_ROUNDING_H = 1e-4


def _seconds(day: date | None, otherwise: float) -> float:
    return otherwise if day is None else pd.Timestamp(day, tz="UTC").timestamp()


@lru_cache(maxsize=4)
def _closures(chart: Chart) -> list[tuple[float, float, np.ndarray]]:
    """For each period of closure: its first and last second, and the distance to the areas that it closes."""
    periods: dict[tuple[date | None, date | None], list[Area]] = defaultdict(list)
    for area in chart.areas:
        if area.kind == "closed":
            periods[area.start, area.end].append(area)
    return [
        (_seconds(start, -np.inf), _seconds(end, np.inf) + 86400, distance_to(chart, areas))
        for (start, end), areas in periods.items()
    ]


@njit(cache=True, nogil=True)
def _running_totals(values: np.ndarray) -> np.ndarray:
    """From 0. NumPy's `cumsum` is slower, and would keep the other thread waiting."""
    totals, total = np.empty(len(values) + 1), 0.0
    totals[0] = 0.0
    for row in range(len(values)):
        total += values[row]
        totals[row + 1] = total
    return totals


class Spans:
    """Runs of rows: a sum over one takes two look-ups, whatever its length."""

    def __init__(self, first: np.ndarray, stop: np.ndarray) -> None:
        self.first, self.stop = first, stop

    @classmethod
    def by_time(cls, clock_h: np.ndarray, from_h: np.ndarray, to_h: np.ndarray) -> "Spans":
        """Both ends are in it, however the clock was rounded by the tracks that came before in the batch."""
        return cls(np.searchsorted(clock_h, from_h - _ROUNDING_H), np.searchsorted(clock_h, to_h + _ROUNDING_H))

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Along the last axis of one or two."""
        if values.ndim > 1:
            return np.array([self.sum(row) for row in values])
        totals = _running_totals(np.ascontiguousarray(values, float))
        return totals[self.stop] - totals[self.first]

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """NaN where there is no weight. A NaN value has none."""
        known = ~np.isnan(values)
        total = self.sum(weights * known)
        return self.sum(np.where(known, values * weights, 0)) / np.where(total > 1e-6, total, np.nan)


@dataclass(frozen=True, eq=False)
class Setting:
    """One value for each position of `batch`."""

    batch: TrackBatch
    track: np.ndarray
    on_chart: np.ndarray
    border_nm: np.ndarray
    """Negative inside the zone; NaN off the chart."""
    closed_nm: np.ndarray
    """To the nearest area that was closed at the time, negative within it; `FAR_NM` if there was none."""
    hours: np.ndarray
    """The time that the position stands for, so that sums don't depend on the reporting rate; 0 off the chart."""

    @classmethod
    def of(cls, batch: TrackBatch, chart: Chart, *, dated: bool = True) -> "Setting":
        """With `dated` off every closed area is closed, as in a simulation."""
        track = np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))
        on_chart = chart.grid.covers(batch.lon, batch.lat)
        border_nm = np.where(on_chart, chart.grid.between(chart.border_nm, batch.lon, batch.lat), np.nan)
        closed_nm = np.full(len(track), FAR_NM)
        for first_s, last_s, layer in _closures(chart):
            then = on_chart & ((batch.time_s >= first_s) & (batch.time_s < last_s) | (not dated))
            closed_nm[then] = np.minimum(closed_nm[then], chart.grid.between(layer, batch.lon[then], batch.lat[then]))
        apart_h = np.diff(batch.time_s) / 3600
        same = np.diff(track) == 0
        rare = np.bincount(track[1:], same & (apart_h > 0.9 * OUTAGE_H), len(batch.tracks)) > np.diff(batch.starts) / 2
        half_h = np.where(same & (apart_h < np.where(rare, _RAREST_H, OUTAGE_H)[track[1:]]), apart_h / 2, _LONE_H)
        half_h = np.pad(half_h, 1, constant_values=_LONE_H)
        hours = (half_h[:-1] + half_h[1:])[: len(track)]
        return cls(batch, track, on_chart, border_nm, closed_nm, hours * on_chart)

    @cached_property
    def clock_h(self) -> np.ndarray:
        """Hours that rise through the whole batch, with weeks between two tracks: no span of time reaches the next."""
        steps_h = np.diff(self.batch.time_s, prepend=0.0) / 3600
        steps_h[np.diff(self.track, prepend=-1) != 0] = 1000
        return np.cumsum(steps_h)

    def per_track(self, values: np.ndarray) -> np.ndarray:
        """Sums over each track."""
        return np.bincount(self.track, values, len(self.batch.tracks))
