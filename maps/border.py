"""Telling a zone's seaward border from its coast, and measuring signed distances to it.

A zone's outline is part coast and part border, and its coast never quite matches a land file's. So a stretch counts
as border only where real water that is not the zone's lies beyond it, and not a sliver between the two coasts.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage
from shapely import Geometry

from darkwake.maps.cells import bodies_holding, cell_nm, cells_under, from_nearest, positions
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import Grid
from darkwake.maps.outlines import Ruler, polygons_of

OPEN_WATER_NM = 6.0
"""Water is sea, and no lagoon, sliver or missing islet, if somewhere it is this far from all its edges."""
STRAIT_NM = 12.0
"""A break in the border up to this long is a narrow strait, and no coast."""
STRAIGHT_DEG = 0.0002
"""Corners that stand out by less than this, about 20 m, are dropped from the border."""

_ALL_ROUND = np.ones((3, 3), bool)


@dataclass(frozen=True)
class Waters:
    """Whose water each cell is. Cells that are neither `own` nor `foreign` are land, or slivers along the coast."""

    grid: Grid
    own: np.ndarray
    foreign: np.ndarray
    dry: np.ndarray


def open_water(water: np.ndarray, grid: Grid) -> np.ndarray:
    """The cells of `water` that are far from its edges."""
    return ndimage.distance_transform_edt(water, cell_nm(grid)) >= max(OPEN_WATER_NM, 2 * cell_nm(grid)[0])


def sort_waters(zone: Geometry, land: Geometry, neighbours: Geometry, grid: Grid) -> Waters:
    own, dry = cells_under(zone, grid), cells_under(land, grid)
    other = ~own & ~dry
    wide = ndimage.binary_erosion(other, _ALL_ROUND, border_value=1)
    foreign = ndimage.binary_dilation(bodies_holding(wide, open_water(other, grid)), _ALL_ROUND)
    return Waters(grid, own & ~dry, foreign | (other & cells_under(neighbours, grid)), dry)


def seaward_border(zone: Geometry, waters: Waters) -> Geometry:
    """The stretches of the zone's outline that face foreign water, each with the zone on its left."""
    lines = []
    foreign = shapely.points(*positions(waters.grid, waters.foreign & ~ndimage.binary_erosion(waters.foreign)))
    for polygon in shapely.orient_polygons(polygons_of(zone)):
        rings = shapely.get_rings(polygon)
        # A hole is an island unless it holds foreign water, such as a pocket of high seas.
        holes = shapely.STRtree(shapely.polygons(rings[1:]))
        pockets = np.unique(holes.query(foreign, "within")[1])
        for ring in [rings[0], *(rings[1 + pocket] for pocket in pockets)]:
            corners = shapely.get_coordinates(shapely.simplify(ring, STRAIGHT_DEG))
            lines += _stretches(corners, _faces_foreign_water(corners, waters))
    return shapely.MultiLineString(lines)


def _faces_foreign_water(corners: np.ndarray, waters: Waters) -> np.ndarray:
    """For each side of a ring. A straight side is all of one kind, which carries a treaty line right to the beach."""
    grid, run = waters.grid, np.diff(corners, axis=0)
    length = np.maximum(np.hypot(*run.T), 1e-12)
    count = np.ceil(length / grid.cell_deg).astype(int)
    side = np.repeat(np.arange(len(run)), count)
    along = (np.arange(len(side)) - (np.cumsum(count) - count)[side] + 0.5) / count[side]
    outward = run[:, ::-1] * [1, -1] / length[:, None]
    lon, lat = (corners[side] + along[:, None] * run[side] + 0.8 * grid.cell_deg * outward[side]).T
    return np.bincount(side, grid.at(waters.foreign, lon, lat)) >= np.maximum(count / 4, 1)


def _stretches(corners: np.ndarray, seaward: np.ndarray) -> list[np.ndarray]:
    """The runs of a ring's seaward sides as lines, with short breaks between them closed."""
    if seaward.all() or not seaward.any():
        return [corners] if seaward.any() else []
    first = np.flatnonzero(seaward & ~np.roll(seaward, 1))[0]
    corners, seaward = np.vstack([corners[first:-1], corners[: first + 1]]), np.roll(seaward, -first)
    east, north = np.diff(corners, axis=0).T
    length_nm = NM_PER_DEG * np.hypot(east * np.cos(np.radians(corners[1:, 1])), north)
    gap, _ = ndimage.label(~seaward)
    seaward = seaward | (np.bincount(gap, length_nm) <= STRAIT_NM)[gap]
    return [corners[run.start : run.stop + 1] for (run,) in ndimage.find_objects(ndimage.label(seaward)[0])]


def border_distance_nm(border: Geometry, waters: Waters) -> np.ndarray:
    """The distance from each cell's centre to the border, negative on the zone's side."""
    grid = waters.grid
    ruler = Ruler(border, grid.cell_deg)
    distance = ruler.distance_nm(*positions(grid, np.ones(grid.shape, bool)), slack=0.001).reshape(grid.shape)
    near = distance < 4 * cell_nm(grid)[0]
    distance[near] = ruler.distance_nm(*positions(grid, near), pieces=6)

    # Where the border meets the coast, draw it on through slivers and the shore, so that the layer stays smooth.
    side = waters.foreign.astype(np.int8) - waters.own
    by_coast = ndimage.binary_dilation(waters.dry, _ALL_ROUND, iterations=2)
    ashore = ((side == 0) | (waters.foreign & by_coast)) & (distance < 3 * cell_nm(grid)[0])
    left_nm = ruler.left_nm(*positions(grid, ashore))
    side[ashore], distance[ashore] = np.where((left_nm > 0) & ~waters.foreign[ashore], -1, 1), np.abs(left_nm)
    return distance * from_nearest(*_spread_by_water(side, waters.dry), grid)


def _spread_by_water(side: np.ndarray, dry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each sliver and creek the side of the water that it opens onto, though the other be nearer overland."""
    side, waiting = np.pad(side, 1), np.argwhere((side == 0) & ~dry) + 1
    steps = np.argwhere(_ALL_ROUND) - 1
    while len(waiting):
        beside = waiting[:, None] + steps
        vote = np.sign(side[beside[..., 0], beside[..., 1]].sum(axis=1))
        if not vote.any():
            break
        side[waiting[:, 0], waiting[:, 1]] = vote
        waiting = waiting[vote == 0]
    return side[1:-1, 1:-1], side[1:-1, 1:-1] != 0
