"""Where an export can't hear a vessel: beyond the area that it was cut to, and beyond its receivers' range.

Both need several vessels as witnesses, and neither is believed of a vessel that vanishes on its way into the zone,
which is just what going dark looks like.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from scipy.spatial import KDTree

from darkwake.maps.chart import Chart
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg
from darkwake.maps.grid import Grid, cell_of, interpolate
from darkwake.maps.outlines import on_sphere
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.silences_scan import UNDER_WAY_KN, Ends, ends_of

WORLD = Grid(-180.0, -90.0, 0.1, 3600, 1800)
"""The cells in which visits are counted."""
WITNESSES = 3
"""So many vessels must vanish at an edge, or near a stretch of the rim, to show that it is one."""

_FIX_NM = 0.3  # Added to a vessel's reach between two reports.
_CROSSING_SHARE = 0.6
_SECTORS = 16
_LOOK_CELLS = 10
_STILL_HEARD = 0.1
_RIM_NM = 60.0
_RIM_SHARE = 0.15
_LANDWARD = 0.3
_LINE_NM = 10.0


class Sides(NamedTuple):
    """How far out a position lies, towards each side at which an export may have been cut. Degrees, but for `zone`."""

    north: np.ndarray
    south: np.ndarray
    east: np.ndarray
    west: np.ndarray
    pacific_east: np.ndarray
    """With longitudes from 0 to 360, for a box across the antimeridian."""
    pacific_west: np.ndarray
    zone: np.ndarray
    """Nautical miles outside the zone's border, for an export of the zone alone or with a margin."""


def _sides(lon: np.ndarray, lat: np.ndarray, chart: Chart | None) -> np.ndarray:
    zone = np.full(len(lon), np.nan) if chart is None else chart.grid.between(chart.border_nm, lon, lat)
    lon = wrap_deg(lon)
    return np.stack(Sides(lat, -lat, lon, -lon, lon % 360, -(lon % 360), zone), axis=1)


class Footprint:
    """Where a fleet was heard, gathered batch by batch."""

    def __init__(self, chart: Chart | None) -> None:
        self.chart = chart
        self.visits = np.zeros(WORLD.shape, np.int32)
        """Vessel-days in each cell."""
        self._last_visit = np.zeros(WORLD.shape, np.int64)
        self._extents: list[np.ndarray] = []
        self._tracks = 0

    def add(self, batch: TrackBatch) -> None:
        _visit(batch.starts, batch.time_s, batch.lon, batch.lat, self._tracks, self.visits, self._last_visit)
        extents = np.full((len(batch.tracks), len(Sides._fields)), np.nan)
        _box(batch.starts, batch.lon, batch.lat, extents[:, :-1])
        if self.chart is not None:
            _outermost(batch.starts, batch.lon, batch.lat, self.chart.grid, self.chart.border_nm, extents[:, -1])
        self._extents.append(extents)
        self._tracks += len(batch.tracks)

    @property
    def extents(self) -> np.ndarray:
        """For each track, the most that it reaches towards each of `Sides`."""
        return np.concatenate(self._extents)


@dataclass(frozen=True, eq=False)
class Reach:
    """The limits of where an export hears."""

    edges: np.ndarray = field(default_factory=lambda: np.full(len(Sides._fields), np.nan))
    """For each of `Sides`, where the export was cut; NaN if it wasn't."""
    rim: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """The cells of `WORLD`, numbered row by row, at which vessels pass out of range."""

    def at_edge(self, ends: Ends, usual_s: np.ndarray, chart: Chart | None) -> np.ndarray:
        if np.isnan(self.edges).all():
            return np.zeros(len(usual_s), bool)
        return _crossing(ends, usual_s, self.edges, chart).any(axis=1)

    def at_rim(self, ends: Ends, chart: Chart | None) -> np.ndarray:
        return np.isin(_cells(ends), self.rim) & ~_entering(ends, chart)


def find_reach(footprint: Footprint, silences: pd.DataFrame, coast: Coast) -> Reach:
    """From the fleet's otherwise unexplained silences, in which `track` counts over all batches."""
    extents, usual_s, track = footprint.extents, silences["usual_s"].to_numpy(), silences["track"].to_numpy()
    first, last = ends_of(silences, "before"), ends_of(silences, "after")
    edges = np.fmax.reduce(extents, axis=0)
    edges[np.isinf(edges)] = np.nan
    for east in (Sides._fields.index("east"), Sides._fields.index("pacific_east")):
        if edges[east] + edges[east + 1] > 350:  # The fleet lies across this numbering's seam.
            edges[east : east + 2] = np.nan

    crossing = _crossing(first, usual_s, edges, coast.chart) & (first.speed_kn >= UNDER_WAY_KN)[:, None]
    shortfall = edges - _sides(first.lon, first.lat, coast.chart)
    for side in range(len(edges)):
        witnesses = len(np.unique(track[crossing[:, side]]))
        # At a cut, all who come so far vanish. At the mere limit of a fleet's work, most turn back.
        came = np.sum(edges[side] - extents[:, side] <= shortfall[crossing[:, side], side].max(initial=0) + 1e-9)
        if witnesses < max(WITNESSES, _CROSSING_SHARE * came):
            edges[side] = np.nan
    inside = ~Reach(edges).at_edge(first, usual_s, coast.chart)
    return Reach(edges, _find_rim(footprint.visits, first.where(inside), last.where(inside), track[inside], coast))


def _crossing(ends: Ends, usual_s: np.ndarray, edges: np.ndarray, chart: Chart | None) -> np.ndarray:
    """Whether each vessel would have passed each edge within a missed report or two."""
    here = _sides(ends.lon, ends.lat, chart)
    ahead = _sides(*ends.ahead(ends.speed_kn * np.clip(2.5 * usual_s, 900, 1.2 * usual_s + 1800) / 3600), chart)
    margin = np.array(Sides(*[_FIX_NM / NM_PER_DEG] * 6, zone=_FIX_NM))
    ahead[:, :-1] = here[:, :-1] + wrap_deg(ahead[:, :-1] - here[:, :-1])
    return (np.maximum(here, ahead) + margin >= edges) & ~_entering(ends, chart)[:, None]


def _entering(ends: Ends, chart: Chart | None) -> np.ndarray:
    """Whether each vessel is close to the zone's border, and not on its way out or away."""
    if chart is None:
        return np.zeros(len(ends.lon), bool)
    here = chart.grid.between(chart.border_nm, ends.lon, ends.lat)
    closing = chart.grid.between(chart.border_nm, *ends.ahead(1.0)) < here
    return (np.abs(here) <= _LINE_NM) & np.where(ends.speed_kn >= UNDER_WAY_KN, closing, here > _FIX_NM)


def _cells(ends: Ends) -> np.ndarray:
    row = np.minimum((ends.lat - WORLD.south) / WORLD.cell_deg, WORLD.rows - 1).astype(np.int64)
    return row * WORLD.columns + ((ends.lon - WORLD.west) / WORLD.cell_deg).astype(np.int64) % WORLD.columns


def _find_rim(visits: np.ndarray, first: Ends, last: Ends, track: np.ndarray, coast: Coast) -> np.ndarray:
    """Cells beyond which nobody is heard, where several vessels sail out of hearing, and many of those who come do."""
    cells = np.flatnonzero(visits)
    unheard = _unheard_sectors(visits, cells)
    leaving = np.ones(len(track), bool)
    for ends in (first, last):
        sector = np.rint(ends.course_deg * _SECTORS / 360).astype(np.int64)
        near_course = sum(1 << (sector + turn) % _SECTORS for turn in range(-2, 3))
        found = np.minimum(np.searchsorted(cells, _cells(ends)), len(cells) - 1)
        leaving &= (unheard[found] & near_course > 0) & (ends.speed_kn >= UNDER_WAY_KN) & ~_entering(ends, coast.chart)
    first, track = first.where(leaving), track[leaving]
    # Receivers stand on land, so nobody sails out of range by heading for it.
    seaward = coast.shore_nm(*first.ahead(10.0)) - coast.shore_nm(first.lon, first.lat) > -10.0 * _LANDWARD
    first, track = first.where(seaward), track[seaward]
    if len(np.unique(track)) < WITNESSES:
        return np.empty(0, np.int64)

    outer = cells[unheard > 0]
    lons, lats = WORLD.centres()
    centres = on_sphere(lons[outer % WORLD.columns], lats[outer // WORLD.columns])
    exits, outskirts = KDTree(on_sphere(first.lon, first.lat)), KDTree(centres)
    rim = []
    for cell in np.flatnonzero(exits.query_ball_point(centres, _RIM_NM, return_length=True) >= WITNESSES):
        left = track[exits.query_ball_point(centres[cell], _RIM_NM)]
        came = visits.ravel()[outer[outskirts.query_ball_point(centres[cell], _RIM_NM)]].sum()
        if len(left) >= _RIM_SHARE * came and len(set(left)) >= WITNESSES:
            rim.append(outer[cell])
    return np.array(rim, np.int64)


@njit(cache=True, nogil=True)
def _unheard_sectors(visits: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """For each cell, a bit for each direction in which next to nobody is heard, over a quarter circle of 60 nm."""
    span = 2 * _LOOK_CELLS + 1
    facing = np.zeros((span, span), np.int64)
    for north in range(-_LOOK_CELLS, _LOOK_CELLS + 1):
        for east in range(-_LOOK_CELLS, _LOOK_CELLS + 1):
            for sector in range(_SECTORS):
                turn = wrap_deg(np.degrees(np.arctan2(east, north)) - sector * 360 / _SECTORS)
                if abs(turn) <= 45 and 1.5 < np.hypot(east, north) <= _LOOK_CELLS:
                    facing[north + _LOOK_CELLS, east + _LOOK_CELLS] |= 1 << sector
    unheard = np.full(len(cells), (1 << _SECTORS) - 1)
    for k in range(len(cells)):
        row, column = divmod(cells[k], WORLD.columns)
        few = _STILL_HEARD * visits[row, column]
        for north in range(max(row - _LOOK_CELLS, 0), min(row + _LOOK_CELLS + 1, WORLD.rows)):
            for east in range(span):
                if visits[north, (column + east - _LOOK_CELLS) % WORLD.columns] > few:
                    unheard[k] &= ~facing[north - row + _LOOK_CELLS, east]
            if not unheard[k]:
                break
    return unheard


@njit(cache=True, nogil=True)
def _visit(
    starts: np.ndarray,
    time_s: np.ndarray,
    lon: np.ndarray,
    lat: np.ndarray,
    earlier_tracks: int,
    visits: np.ndarray,
    last_visit: np.ndarray,
) -> None:
    for track in range(len(starts) - 1):
        for k in range(starts[track], starts[track + 1]):
            row, column = cell_of(WORLD, wrap_deg(lon[k]), lat[k])
            visit = ((earlier_tracks + track + 1) << 24) + int(time_s[k] * (1 / 86400))
            if last_visit[row, column] != visit:
                last_visit[row, column] = visit
                visits[row, column] += 1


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
