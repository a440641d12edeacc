"""Gaps, and those among them that suggest a transponder was switched off."""

import numpy as np
import pandas as pd
from numba import njit

from darkwake.maps.geodesy import distance_nm, wrap_deg
from darkwake.maps.grid import Grid, cell_of
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.events.rows import between_rows
from darkwake.tracks.events.rules import EventRules
from darkwake.tracks.silences import Survey, find_silences

_DEGREES = Grid(-180.0, -90.0, 1.0, 360, 180)
_LONGEST_WAIT_S = 12 * 3600.0  # A gap counts no further against its own cell, or going dark would excuse itself.


class ReceptionMap:
    """How many positions a vessel gives a day in each square degree, for class B and for the rest."""

    def __init__(self, batch: TrackBatch | None = None) -> None:
        self._positions, self._seconds = np.zeros((2, 2, *_DEGREES.shape))
        if batch is not None:
            _tally(batch.starts, _layers(batch), batch.time_s, batch.lon, batch.lat, self._positions, self._seconds)

    def add(self, other: "ReceptionMap") -> None:
        self._positions += other._positions
        self._seconds += other._seconds

    def per_day(self, batch: TrackBatch, track: np.ndarray, rows: np.ndarray) -> np.ndarray:
        rate = self._positions / np.maximum(self._seconds, 1.0) * 86400
        class_a, class_b = (_DEGREES.at(layer, batch.lon[rows], batch.lat[rows]) for layer in rate)
        return np.where(_layers(batch)[track], class_b, class_a)


def find_gaps(batch: TrackBatch, fleet: Survey, rules: EventRules) -> pd.DataFrame:
    silences = find_silences(batch, fleet, min_h=rules.gap_h)
    ended = (silences["after"] < 0) & (
        (silences["cause"] == "between_extracts") | (fleet.extracts & (silences["cause"] != ""))
    )
    return _as_events("gap", batch, silences[(silences["hours"] > rules.gap_h) & ~ended])


def find_disabling(batch: TrackBatch, fleet: Survey, reception: ReceptionMap, rules: EventRules) -> pd.DataFrame:
    silences = find_silences(batch, fleet, min_h=rules.disabling_h)
    silences = silences[silences["cause"] == ""]
    track, before = silences["track"].to_numpy(), silences["before"].to_numpy()
    positions = _positions_before(batch.starts[track], before, batch.time_s, rules.disabling_before_h * 3600)
    suspected = (
        (positions >= rules.disabling_positions)
        & (fleet.coast.shore_nm(batch.lon[before], batch.lat[before]) > rules.disabling_shore_nm)
        & (reception.per_day(batch, track, before) > rules.disabling_reception_per_day)
    )
    return _as_events("suspected_disabling", batch, silences[suspected])


def _as_events(event: str, batch: TrackBatch, silences: pd.DataFrame) -> pd.DataFrame:
    details = {name: silences[name].to_numpy() for name in ("end_s", "unexplained_h", "cause")}
    after = silences["after"].to_numpy()
    details["end_lon"], details["end_lat"] = (
        np.where(after < 0, np.nan, axis[after]) for axis in (batch.lon, batch.lat)
    )
    events = between_rows(event, batch, silences["before"].to_numpy(), after, open=after < 0, **details)
    moved_nm = distance_nm(*(events[name].to_numpy() for name in ("lon", "lat", "end_lon", "end_lat")))
    return events.assign(speed_kn=moved_nm / silences["hours"].to_numpy())


def _layers(batch: TrackBatch) -> np.ndarray:
    return (batch.tracks["transponder"] == "B").to_numpy(np.int64)


@njit(cache=True, nogil=True)
def _tally(
    starts: np.ndarray,
    layers: np.ndarray,
    time_s: np.ndarray,
    lon: np.ndarray,
    lat: np.ndarray,
    positions: np.ndarray,
    seconds: np.ndarray,
) -> None:
    for track in range(len(layers)):
        for k in range(starts[track], starts[track + 1]):
            row, column = cell_of(_DEGREES, wrap_deg(lon[k]), lat[k])
            positions[layers[track], row, column] += 1
            if k + 1 < starts[track + 1]:
                seconds[layers[track], row, column] += min(time_s[k + 1] - time_s[k], _LONGEST_WAIT_S)


@njit(cache=True, nogil=True)
def _positions_before(firsts: np.ndarray, rows: np.ndarray, time_s: np.ndarray, window_s: float) -> np.ndarray:
    counts = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        earlier = time_s[firsts[k] : rows[k] + 1]
        counts[k] = len(earlier) - np.searchsorted(earlier, earlier[-1] - window_s)
    return counts
