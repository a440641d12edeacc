"""The area that an export was cut to: a box, or the zone with any margin."""

from typing import NamedTuple

import numpy as np
from numba import njit

from darkwake.maps.chart import Chart
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg
from darkwake.maps.grid import Grid, interpolate
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.silences_scan import UNDER_WAY_KN, Ends

WITNESSES = 3
"""So many vessels must vanish at an edge to show that it is one."""

_FIX_NM = 0.3
_BY_EDGE_NM = 1.0  # This close to a known edge, a vessel's course doesn't matter.


class Sides(NamedTuple):
    """How far out a position lies, towards each side at which an export may have been cut. Degrees, but for `zone`."""

    north: np.ndarray | float
    south: np.ndarray | float
    east: np.ndarray | float
    west: np.ndarray | float
    pacific_east: np.ndarray | float
    """With longitudes from 0 to 360, for a box across the antimeridian."""
    pacific_west: np.ndarray | float
    zone: np.ndarray | float
    """Nautical miles outside the zone's border."""


NO_EDGES = np.full(len(Sides._fields), np.nan)
_PER_NM = np.array([1 / NM_PER_DEG] * 6 + [1.0])


def extents_of(batch: TrackBatch, chart: Chart | None) -> np.ndarray:
    """For each track, the most that it reaches towards each of `Sides`."""
    extents = np.tile(NO_EDGES, (len(batch.tracks), 1))
    _box(batch.starts, batch.lon, batch.lat, extents[:, :-1])
    if chart is not None:
        _outermost(batch.starts, batch.lon, batch.lat, chart.grid, chart.border_nm, extents[:, -1])
    return extents


def find_edges(
    extents: np.ndarray, ends: Ends, usual_s: np.ndarray, track: np.ndarray, chart: Chart | None
) -> np.ndarray:
    """For each of `Sides`, where the export was cut, or NaN. From the ends of otherwise unexplained silences."""
    edges = np.fmax.reduce(extents, axis=0)
    edges[np.isinf(edges)] = np.nan
    for east in (Sides._fields.index("east"), Sides._fields.index("pacific_east")):
        if edges[east] + edges[east + 1] > 350:  # The fleet lies across this numbering's seam.
            edges[east : east + 2] = np.nan
    reach_s = np.clip(2.5 * usual_s, 900, 1.2 * usual_s + 1800)
    crossing = _crossing(ends, ends.ahead(ends.speed_kn * reach_s / 3600), _FIX_NM, edges, chart)
    crossing &= ((ends.speed_kn >= UNDER_WAY_KN) & ~ends.entering(chart))[:, None]
    for side in range(len(edges)):
        # At a cut, those who come furthest vanish. At the mere limit of a fleet's work, most turn back.
        vanished = np.bincount(track[crossing[:, side]], minlength=len(extents)) > 0
        witnesses = np.cumsum(vanished[np.argsort(-extents[:, side])] if vanished.sum() >= WITNESSES else [])
        if not np.any((witnesses >= WITNESSES) & (2 * witnesses > np.arange(len(witnesses)) + 1)):
            edges[side] = np.nan
    return edges


def at_edge(edges: np.ndarray, ends: Ends, usual_s: np.ndarray, chart: Chart | None) -> np.ndarray:
    """Whether each vessel would have left the area within a missed report or two."""
    if np.isnan(edges).all():
        return np.zeros(len(usual_s), bool)
    return _crossing(ends, ends.within_reach(usual_s), _BY_EDGE_NM, edges, chart).sum(axis=1) > 0


def _crossing(
    ends: Ends, to: tuple[np.ndarray, np.ndarray], margin_nm: float, edges: np.ndarray, chart: Chart | None
) -> np.ndarray:
    here, ahead = _sides(ends.lon, ends.lat, chart), _sides(*to, chart)
    ahead[:, :-1] = here[:, :-1] + wrap_deg(ahead[:, :-1] - here[:, :-1])
    return np.maximum(here, ahead) + margin_nm * _PER_NM >= edges


def _sides(lon: np.ndarray, lat: np.ndarray, chart: Chart | None) -> np.ndarray:
    zone = np.full(len(lon), np.nan) if chart is None else chart.grid.between(chart.border_nm, lon, lat)
    lon = wrap_deg(lon)
    return np.stack(Sides(lat, -lat, lon, -lon, lon % 360, -(lon % 360), zone), axis=1)


@njit(cache=True, nogil=True)
def _box(starts: np.ndarray, lon: np.ndarray, lat: np.ndarray, extents: np.ndarray) -> None:
    for track in range(len(starts) - 1):
        north = south = east = west = pacific_east = pacific_west = -np.inf
        for k in range(starts[track], starts[track + 1]):
            pacific = lon[k] + 360 * (lon[k] < 0)
            atlantic = lon[k] - 360 * (lon[k] >= 180)
            north, south = max(north, lat[k]), max(south, -lat[k])
            east, west = max(east, atlantic), max(west, -atlantic)
            pacific_east, pacific_west = max(pacific_east, pacific), max(pacific_west, -pacific)
        extents[track] = north, south, east, west, pacific_east, pacific_west


@njit(cache=True, nogil=True)
def _outermost(
    starts: np.ndarray, lon: np.ndarray, lat: np.ndarray, grid: Grid, border_nm: np.ndarray, extents: np.ndarray
) -> None:
    """Each track's greatest distance outside the border; infinite once a track has left the chart."""
    half_width = grid.columns * grid.cell_deg / 2
    for track in range(len(starts) - 1):
        extents[track] = -np.inf
        for k in range(starts[track], starts[track + 1]):
            east = wrap_deg(lon[k] - grid.west - half_width)
            if abs(east) > half_width or not 0 <= lat[k] - grid.south <= grid.rows * grid.cell_deg:
                extents[track] = np.inf
                return
            extents[track] = max(extents[track], interpolate(grid, border_nm, grid.west + half_width + east, lat[k]))
