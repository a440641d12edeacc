"""Distances from harbours to cells by sea."""

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from darkwake.maps.cells import around, bounds_of, cells_under, grid_over, positions
from darkwake.maps.drafting import PORT_SNAP_NM
from darkwake.maps.geodesy import NM_PER_DEG, distance_nm
from darkwake.maps.grid import Grid, unwrapped
from darkwake.maps.outlines import on_sphere, within_bounds

MARGIN_DEG = 2.5
"""Ways by sea stay within this of the box around the cells. Harbours beyond it have no influence."""
_NODES = 90_000
_PARTS = 5
_NARROWS_COST = 2.0
"""How much longer a way counts through a node that is mostly land: a strait stays open, and is no short cut."""
_MOVES = ((0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1))
"""With their reverses, 16 headings: an open-water distance is at most 3% long on the equator."""


def sea_distance_nm(
    from_lon: np.ndarray,
    from_lat: np.ndarray,
    lon: np.ndarray,
    lat: np.ndarray,
    land: shapely.Geometry | np.ndarray,
) -> np.ndarray:
    """(harbours, cells): the shortest way round `land`; infinity where there is none."""
    lon = unwrapped(lon)
    west, south, east, north = around(shapely.box(lon.min(), lat.min(), lon.max(), lat.max()), MARGIN_DEG)
    grid = grid_over((west, south, east, north), min(np.sqrt((east - west) * (north - south) / _NODES), 1.0))
    water = _water_share(land, grid)
    graph = _graph(water, grid)
    node_lon, node_lat = positions(grid, water > 0)

    # A harbour's nearest water may be a lagoon that the grid cuts off, so it joins the nearest open water.
    body = connected_components(graph, directed=False)[1]
    sizes = np.bincount(body)
    open_nodes = np.flatnonzero(sizes[body] >= min(30, sizes.max()))
    open_sea = KDTree(on_sphere(node_lon[open_nodes], node_lat[open_nodes]))
    cell = open_nodes[open_sea.query(on_sphere(lon, lat))[1]]
    inland_nm, nearest = open_sea.query(on_sphere(from_lon, from_lat))
    near = grid.covers(from_lon, from_lat) & (inland_nm <= 2 * PORT_SNAP_NM + grid.cell_deg * NM_PER_DEG)

    result = np.full((len(from_lon), len(lon)), np.inf, np.float32)
    for start in np.unique(nearest[near]):
        way_nm = dijkstra(graph, indices=open_nodes[start])[cell]
        for harbour in np.flatnonzero(near & (nearest == start)):
            result[harbour] = np.maximum(way_nm, distance_nm(from_lon[harbour], from_lat[harbour], lon, lat))
    return result


def _water_share(land: shapely.Geometry | np.ndarray, grid: Grid) -> np.ndarray:
    fine = Grid(grid.west, grid.south, grid.cell_deg / _PARTS, grid.columns * _PARTS, grid.rows * _PARTS)
    wet = ~cells_under(within_bounds(land, bounds_of(grid)), fine)
    return wet.reshape(grid.rows, _PARTS, grid.columns, _PARTS).mean(axis=(1, 3))


def _graph(water: np.ndarray, grid: Grid) -> sparse.csr_array:
    """The length of each move between two nodes with water, where the nodes that it passes have some too."""
    rows, columns = np.nonzero(water)
    node = np.full((grid.rows + 4, grid.columns + 4), -1)
    node[rows + 2, columns + 2] = np.arange(len(rows))
    lon, lat = positions(grid, water > 0)
    cost = np.where(water[rows, columns] >= 0.5, 1.0, _NARROWS_COST)
    starts, ends, lengths = [], [], []
    for up, right in _MOVES:
        end = node[rows + 2 + up, columns + 2 + right]
        clear = end >= 0
        if up and right:
            for half in (np.floor, np.ceil):
                passed = int(half(up / 2)), int(half(abs(right) / 2)) * np.sign(right)
                clear &= node[rows + 2 + passed[0], columns + 2 + passed[1]] >= 0
        start, end = np.flatnonzero(clear), end[clear]
        length = distance_nm(lon[start], lat[start], lon[end], lat[end]) * (cost[start] + cost[end]) / 2
        starts += [start, end]
        ends += [end, start]
        lengths += [length, length]
    return sparse.csr_array(
        (np.concatenate(lengths), (np.concatenate(starts), np.concatenate(ends))), shape=(len(rows), len(rows))
    )
