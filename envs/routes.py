"""The way round land: marks along the coast, and the sea distance between each two."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from darkwake.envs.records import called, kernel
from darkwake.envs.sea import Sea, free_share, range_nm, sea_of
from darkwake.maps.chart import Chart

MOST_MARKS = 500


class Routes(NamedTuple):
    lon: np.ndarray
    lat: np.ndarray
    between_nm: np.ndarray
    """(marks, marks): the length of the shortest way by sea."""


@lru_cache(maxsize=4)
def routes_of(chart: Chart) -> Routes:
    """Put a mark in each block of the grid that has a coast, a few cells off it, and join those in sight."""
    from scipy.sparse.csgraph import connected_components, shortest_path

    sea = sea_of(chart)
    clear = sea.cells["clear_cells"]
    rows, columns = np.nonzero((clear > 0) & (chart.shore_nm < 8 * 60 * chart.grid.cell_deg))
    order = np.argsort(np.abs(clear[rows, columns] - 5), kind="stable")
    rows, columns = (
        np.r_[rows[order], clear.argmax() // clear.shape[1]],
        np.r_[columns[order], clear.argmax() % clear.shape[1]],
    )
    for block in range(4, max(clear.shape) + 4):
        _, chosen = np.unique(rows // block * clear.shape[1] + columns // block, return_index=True)
        if len(chosen) <= MOST_MARKS:
            break
    lons, lats = chart.grid.centres()
    lon, lat = lons[columns[chosen]], lats[rows[chosen]]
    legs_nm = np.zeros((len(lon), len(lon)))
    _join(sea, lon, lat, legs_nm)
    group = connected_components(legs_nm, directed=False)[1]
    kept = group == np.bincount(group).argmax()
    return Routes(lon[kept], lat[kept], shortest_path(legs_nm[np.ix_(kept, kept)], directed=False))


@kernel
def _join(sea: Sea, lon: np.ndarray, lat: np.ndarray, legs_nm: np.ndarray) -> None:
    for a in range(len(lon)):
        for b in range(a):
            if (
                min(free_share(sea, lon[a], lat[a], lon[b], lat[b]), free_share(sea, lon[b], lat[b], lon[a], lat[a]))
                == 1
            ):
                legs_nm[a, b] = range_nm(lon[a], lat[a], lon[b], lat[b])


@kernel
def nearest_mark(sea: Sea, routes: Routes, lon: float, lat: float) -> int:
    """The nearest mark in sight, or -1."""
    best, best_nm = -1, np.inf
    for k in range(len(routes.lon)):
        if abs(routes.lat[k] - lat) * 60 < best_nm:
            apart_nm = range_nm(lon, lat, routes.lon[k], routes.lat[k])
            if apart_nm < best_nm and free_share(sea, routes.lon[k], routes.lat[k], lon, lat) == 1:
                best, best_nm = k, apart_nm
    return best


@called
def next_mark(sea: Sea, routes: Routes, lon: float, lat: float, last: int) -> int:
    """The mark to steer for on the shortest way to mark `last`, or -1 if none is in sight."""
    best, best_nm = -1, np.inf
    for k in range(len(routes.lon) if last >= 0 else 0):
        # Of two marks on one line, the farther wins: a boat never steers for the mark that it has reached.
        way_nm = 1.001 * routes.between_nm[last, k]
        if way_nm + abs(routes.lat[k] - lat) * 60 < best_nm:
            way_nm += range_nm(lon, lat, routes.lon[k], routes.lat[k])
            if way_nm < best_nm and free_share(sea, lon, lat, routes.lon[k], routes.lat[k]) == 1:
                best, best_nm = k, way_nm
    return best


@kernel
def steer_for(sea: Sea, routes: Routes, here: np.ndarray, goals: np.ndarray, points: np.ndarray) -> None:
    """Fill `points` with the position to steer for, from each of `here` to its goal. All are (boats, 2)."""
    for k in range(len(here)):
        points[k, 0], points[k, 1] = goals[k, 0], goals[k, 1]
        if free_share(sea, here[k, 0], here[k, 1], goals[k, 0], goals[k, 1]) < 1:
            mark = next_mark(sea, routes, here[k, 0], here[k, 1], nearest_mark(sea, routes, goals[k, 0], goals[k, 1]))
            if mark >= 0:
                points[k, 0], points[k, 1] = routes.lon[mark], routes.lat[mark]
