"""Fishing hours by cell and month, with none lost or made up at an edge."""

import numpy as np
import pandas as pd

from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks.batch import TrackBatch, starts_of

PLACE = ["month", "row", "column"]
"""Months count from January 1970, rows north from the equator, and columns east from the antimeridian."""
_PIECES = 1_000_000
_ON_EDGE = 1e-9
"""In cells. A position written as 0.3 is in the cell that starts at 0.3, though it is stored as a little less."""


def centres(cells: pd.DataFrame, cell_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """The longitude and latitude of each cell's centre."""
    return tuple(
        ((cells[name].to_numpy() + 0.5) * cell_deg + at).round(8) for name, at in (("column", -180), ("row", 0))
    )


def month_names(months: np.ndarray) -> np.ndarray:
    """As `2024-03`."""
    distinct, which = np.unique(months, return_inverse=True)
    return distinct.astype("datetime64[M]").astype(str).astype(object)[which]


def _summed(track: np.ndarray, place: np.ndarray, hours: np.ndarray, cell_deg: float) -> pd.DataFrame:
    """Successive pieces in one cell, which most are, as one row."""
    month, row, column = np.floor(place).astype(np.int64)
    rows = round(90 / cell_deg)
    keys = np.array([track, month, np.minimum(row, rows - 1), column % (4 * rows)])
    first = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))
    return pd.DataFrame(dict(zip(["track", *PLACE], keys[:, first], strict=True))).assign(
        hours=np.add.reduceat(hours, first)
    )


def _cut(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Runs cut wherever a coordinate passes a whole number: each piece's run, its middle, and its share of the run."""
    every = np.arange(start.shape[1])
    runs, cuts = [every], [np.zeros(len(every))]
    for first, last in zip(start, end, strict=True):
        count = np.abs(np.floor(last) - np.floor(first)).astype(np.int64)
        run = np.repeat(every, count)
        edge = np.floor(np.minimum(first, last))[run] + 1 + np.arange(len(run)) - starts_of(count)[run]
        runs.append(run)
        cuts.append((edge - first[run]) / (last - first)[run])
    order = np.lexsort((cut := np.concatenate(cuts), run := np.concatenate(runs)))
    run, cut = run[order], cut[order]
    share = np.where(np.diff(run, append=-1) == 0, np.roll(cut, -1), 1.0) - cut
    return run, start[:, run] + (end - start)[:, run] * (cut + share / 2), share


def _months(from_s: np.ndarray, hours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run's start and end on a scale that passes a whole number when its month ends. No run lasts a month."""
    first, last = (np.datetime64(int(time_s), "s").astype("datetime64[M]") for time_s in (from_s.min(), from_s.max()))
    ends_s = np.arange(first + 1, last + 2).astype("datetime64[s]").astype(float)
    month = np.searchsorted(ends_s, from_s, "right")
    start = first.astype(int) + month + 1 - (ends_s[month] - from_s) / (32 * 86400)
    return start, start + hours / (32 * 24)


def cell_hours(batch: TrackBatch, legs_h: np.ndarray, fishing: np.ndarray, cell_deg: float) -> pd.DataFrame:
    """`track`, the columns of `PLACE`, and `hours`; a place may have several rows. `legs_h` is from `leg_hours`.

    A leg between two fishing positions is spread along its line. Where only one end is fishing, half of the leg's time
    goes to that end's cell: the vessel may have steamed the whole way.
    """
    leg = np.flatnonzero((legs_h > 0) & (fishing | np.roll(fishing, -1)))
    if not len(leg):
        return pd.DataFrame(columns=["track", *PLACE], dtype=np.int64).assign(hours=0.0)
    first, last = leg + ~fishing[leg], leg + fishing[leg + 1]
    hours = legs_h[leg] * (1 + last - first) / 2
    month, last_month = _months(batch.time_s[leg] + 3600 * hours * (first - leg), hours)
    lon, east_deg = batch.lon[first] + 180, wrap_deg(batch.lon[last] - batch.lon[first])
    start = np.array([month, batch.lat[first] / cell_deg + _ON_EDGE, lon / cell_deg + _ON_EDGE])
    end = np.array([last_month, batch.lat[last] / cell_deg + _ON_EDGE, (lon + east_deg) / cell_deg + _ON_EDGE])
    track = np.searchsorted(batch.starts, leg, "right") - 1

    edges = np.abs(np.floor(end) - np.floor(start)).sum(axis=0)
    whole, crossing = np.flatnonzero(edges == 0), np.flatnonzero(edges)
    tables = [_summed(track[whole], start[:, whole], hours[whole], cell_deg)]
    for some in np.split(crossing, np.flatnonzero(np.diff(np.cumsum(edges[crossing]) // _PIECES)) + 1):
        run, middle, share = _cut(start[:, some], end[:, some])
        # A run through a corner, or to an edge, leaves a sliver of rounding in a cell that it never entered.
        real = share > 1e-7
        run, share = run[real], share[real] / np.bincount(run[real], share[real])[run[real]]
        tables.append(_summed(track[some][run], middle[:, real], hours[some][run] * share, cell_deg))
    return pd.concat(tables, ignore_index=True)
