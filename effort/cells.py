"""Fishing hours by cell and month, with none lost or made up at an edge."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from numba.extending import register_jitable

from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks.batch import TrackBatch

PLACE = ["month", "row", "column"]
"""Months count from January 1970, rows north from the equator, and columns east from the antimeridian."""
_PIECES = 1_000_000
_ON_EDGE = 1e-9
"""In cells. A position written as 0.3 is in the cell that starts at 0.3, though it is stored as a little less."""
_SLIVER = 1e-6
"""A run through a corner, or to an edge, would leave so small a share in a cell that it never entered."""


class _Legs(NamedTuple):
    track: np.ndarray
    time_s: np.ndarray
    lon: np.ndarray
    lat: np.ndarray
    hours: np.ndarray
    fishing: np.ndarray


class Pieces(NamedTuple):
    """A track's hours in a place; there may be several for one."""

    track: np.ndarray
    place: np.ndarray
    """The columns of `PLACE` in one number, for `places_of`."""
    hours: np.ndarray


def _shape(cell_deg: float) -> tuple[int, int]:
    return 2 * round(90 / cell_deg), 4 * round(90 / cell_deg)


def places_of(place: np.ndarray, cell_deg: float) -> dict[str, np.ndarray]:
    """The columns of `PLACE`."""
    rows, columns = _shape(cell_deg)
    parts = place // columns // rows, place // columns % rows - rows // 2, place % columns
    return dict(zip(PLACE, parts, strict=True))


def centres(cells: pd.DataFrame, cell_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """The longitude and latitude of each cell's centre."""
    east_deg, lat = ((cells[name].to_numpy() + 0.5) * cell_deg for name in ("column", "row"))
    return (east_deg - 180).round(8), lat.round(8)


def month_names(months: np.ndarray) -> np.ndarray:
    """As `2024-03`."""
    distinct, which = np.unique(months, return_inverse=True)
    return distinct.astype("datetime64[M]").astype(str).astype(object)[which]


@register_jitable
def _leaves(cell: int, start: float, run: float) -> float:
    """The share of a run after which it leaves this row or column."""
    return (cell + (run > 0) - start) / run if run else np.inf


@njit(cache=True, nogil=True)
def _walk(legs: _Legs, leg: int, month_ends_s: np.ndarray, rows: int, out: Pieces) -> tuple[int, int]:
    """Follow legs from this one on, across the edges of cells and months, until `out` is full.

    Gives the next leg to follow, and the number of pieces.
    """
    columns, per_deg, count, month = 2 * rows, rows / 180, 0, 0
    while leg + 1 < len(legs.hours) and count + 2 * columns < len(out.hours):
        first, last = leg + (not legs.fishing[leg]), leg + legs.fishing[leg + 1]
        hours = legs.hours[leg] * (1 + last - first) / 2
        from_s, track, leg = legs.time_s[leg] + 3600 * hours * (first - leg), legs.track[leg], leg + 1
        if hours == 0:
            continue
        x, y = (legs.lon[first] + 180) * per_deg + _ON_EDGE, (legs.lat[first] + 90) * per_deg + _ON_EDGE
        east, north = wrap_deg(legs.lon[last] - legs.lon[first]) * per_deg, (legs.lat[last] - legs.lat[first]) * per_deg
        while month > 0 and month_ends_s[month - 1] > from_s:
            month -= 1
        while month_ends_s[month] <= from_s:
            month += 1
        column, row, done = int(np.floor(x)), int(y), 0.0
        while done < 1:
            across, up = _leaves(column, x, east), _leaves(row, y, north)
            edge = min(across, up, (month_ends_s[month] - from_s) / (3600 * hours))
            if edge > done + _SLIVER:
                reached = 1.0 if edge > 1 - _SLIVER else edge
                place = (month * rows + min(row, rows - 1)) * columns + column % columns
                if count == 0 or out.place[count - 1] != place or out.track[count - 1] != track:
                    out.track[count], out.place[count], out.hours[count] = track, place, 0.0
                    count += 1
                out.hours[count - 1] += hours * (reached - done)
                done = reached
            if edge == across:
                column += 1 if east > 0 else -1
            elif edge == up:
                row += 1 if north > 0 else -1
            elif done < 1:
                month += 1
    return leg, count


def cell_hours(
    batch: TrackBatch, track: np.ndarray, legs_h: np.ndarray, fishing: np.ndarray, cell_deg: float
) -> Iterator[Pieces]:
    """At least one set of pieces, and about a million in each. `legs_h` is from `leg_hours`.

    A leg between two fishing positions is spread along its line. Where only one end is fishing, half of the leg's time
    goes to that end's cell: the vessel may have steamed the whole way.
    """
    legs = _Legs(track, batch.time_s, batch.lon, batch.lat, legs_h, fishing)
    last = np.datetime64(int(batch.time_s.max(initial=0)), "s").astype("datetime64[M]")
    month_ends_s = np.arange(np.datetime64("1970-02"), last + 3).astype("datetime64[s]").astype(float)
    (rows, columns), leg = _shape(cell_deg), 0
    while True:
        out = Pieces(*(np.empty(_PIECES + 2 * columns, kind) for kind in (np.int64, np.int64, float)))
        leg, count = _walk(legs, leg, month_ends_s, rows, out)
        yield Pieces(*(array[:count] for array in out))
        if leg + 1 >= len(track):
            return
