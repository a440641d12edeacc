"""How alike two fleets are in speed, turning, reporting interval and gap length."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from darkwake.maps.geodesy import bearing_deg, distance_nm, wrap_deg
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reception import FADE_H, OUTAGE_H
from darkwake.tracks.reception_fit import intervals

MEASURES = {
    "speed": "knots at sea",
    "turning": "degrees between legs of 10 to 30 minutes",
    "interval": "log10 seconds between reports",
    "gap length": "log10 hours, of gaps from 3 h to 5 days",
}
LONGEST_GAP_H = 120.0
_LEG_S, _FEW = 600.0, 10


class Spread(NamedTuple):
    """A distribution."""

    values: np.ndarray
    weights: np.ndarray


@njit(cache=True, nogil=True)
def apart(starts: np.ndarray, time_s: np.ndarray, least_s: float) -> np.ndarray:
    """Marks each track's first position, and then each that is at least so long after the last one marked."""
    marked = np.zeros(len(time_s), np.bool_)
    for track in range(len(starts) - 1):
        last_s = -np.inf
        for row in range(starts[track], starts[track + 1]):
            if time_s[row] >= last_s + least_s:
                marked[row], last_s = True, time_s[row]
    return marked


def turns(batch: TrackBatch, longest_h: float = FADE_H) -> pd.Series:
    """Changes of course made good at 1 kn or more, by track. Thinned, so that a fleet's own interval doesn't count."""
    rows = np.flatnonzero(apart(batch.starts, batch.time_s, _LEG_S))
    track, hours = np.searchsorted(batch.starts, rows, "right") - 1, np.diff(batch.time_s[rows]) / 3600
    ends = batch.lon[rows[:-1]], batch.lat[rows[:-1]], batch.lon[rows[1:]], batch.lat[rows[1:]]
    good = (np.diff(track) == 0) & (hours <= longest_h) & (distance_nm(*ends) >= hours)
    return pd.Series(np.abs(wrap_deg(np.diff(bearing_deg(*ends)))), track[1:-1])[good[1:] & good[:-1]]


def speeds(batch: TrackBatch) -> pd.Series:
    """Reported speeds at sea, by track."""
    sea = intervals(batch).query("~moored")
    return pd.Series(batch.speed_kn[sea["row"]], sea["track"])


def enough(values: pd.Series) -> pd.Series:
    """The values of those tracks of the index that have enough."""
    values = values.dropna()
    return values[np.bincount(values.index)[values.index] >= _FEW]


def _evenly(values: pd.Series) -> Spread:
    """Each track of the index weighs the same."""
    values = enough(values)
    return Spread(values.to_numpy(), 1 / np.bincount(values.index)[values.index])


def spreads_of(batch: TrackBatch, steps: pd.DataFrame | None = None, longest_h: float = FADE_H) -> dict[str, Spread]:
    """Each of `MEASURES`, at sea. Gaps are few, so they are pooled. `steps` are `intervals` to use for the batch's."""
    steps = (intervals(batch) if steps is None else steps).query(f"~moored and hours <= {LONGEST_GAP_H}")
    gaps = np.log10(steps["hours"][steps["hours"] >= OUTAGE_H].to_numpy())
    return {
        "speed": _evenly(speeds(batch)),
        "turning": _evenly(turns(batch, longest_h)),
        "interval": _evenly(np.log10(steps.set_index("track")["hours"] * 3600)),
        "gap length": Spread(gaps, np.ones(len(gaps))),
    }


def distances(one: dict[str, Spread], other: dict[str, Spread]) -> dict[str, float]:
    """Wasserstein distances, in each measure's unit; NaN where either fleet has too few values."""
    from scipy.stats import wasserstein_distance

    return {
        name: float(wasserstein_distance(one[name].values, other[name].values, one[name].weights, other[name].weights))
        if min(len(one[name].values), len(other[name].values)) >= _FEW
        else np.nan
        for name in one
    }
