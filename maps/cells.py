"""Choosing a chart's grid, and finding its cells under polygons and near things."""

import math

import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage

from darkwake.files import InputError
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import Grid
from darkwake.maps.outlines import Bounds, polygons_of

CELL_SIZES_DEG = (0.02, 0.025, 0.04, 0.05, 0.08, 0.1, 0.125, 0.25)
USUAL_MAX_CELLS = 1_500_000
MAX_CELLS = 10_000_000
MAX_LATITUDE = 88.0


def grid_over(bounds: Bounds, cell_deg: float | None = None) -> Grid:
    """A grid that covers `bounds`, with edges on multiples of the cell: by default, the finest usual one that fits."""
    if cell_deg is None:
        grids = [_snapped(bounds, size) for size in CELL_SIZES_DEG]
        return next(grid for grid in grids if grid.rows * grid.columns <= USUAL_MAX_CELLS)
    if not 1e-6 <= cell_deg <= 1:
        raise InputError(f"--cell-deg {cell_deg:g} is not a cell size. Give one such as 0.02, of at most 1 degree.")
    grid = _snapped(bounds, cell_deg)
    if grid.rows * grid.columns > MAX_CELLS:
        raise InputError(
            f"Cells of {cell_deg:g} degrees make a grid of {grid.columns:,} by {grid.rows:,}, and the limit is "
            f"{MAX_CELLS:,} cells. Give a larger --cell-deg or smaller --bounds."
        )
    return grid


def _snapped(bounds: Bounds, cell_deg: float) -> Grid:
    west, south = (math.floor(edge / cell_deg + 1e-6) for edge in bounds[:2])
    east, north = (math.ceil(edge / cell_deg - 1e-6) for edge in bounds[2:])
    columns, rows = max(east - west, 2), max(north - south, 2)
    return Grid(round(west * cell_deg, 9), round(south * cell_deg, 9), float(cell_deg), columns, rows)


def around(outline: shapely.Geometry, margin_deg: float) -> Bounds:
    """The outline's bounds, with the same width of sea on each side: `margin_deg` degrees of latitude."""
    west, south, east, north = outline.bounds
    wider = min(margin_deg / max(math.cos(math.radians((south + north) / 2)), 0.3), (360 - east + west) / 2)
    return west - wider, max(south - margin_deg, -MAX_LATITUDE), east + wider, min(north + margin_deg, MAX_LATITUDE)


def bounds_of(grid: Grid) -> Bounds:
    return grid.west, grid.south, grid.east, grid.north


def cells_under(outline: shapely.Geometry, grid: Grid) -> np.ndarray:
    """Whether each cell's centre is within the polygons."""
    shapes = list(polygons_of(outline))
    if not shapes:
        return np.zeros(grid.shape, bool)
    transform = Affine(grid.cell_deg, 0, grid.west, 0, grid.cell_deg, grid.south)
    return features.rasterize(shapes, grid.shape, transform=transform, dtype="uint8").astype(bool)


def positions(grid: Grid, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The longitudes and latitudes of the marked cells' centres, in the order of `layer[cells]`."""
    (lon, lat), (rows, columns) = grid.centres(), np.nonzero(cells)
    return lon[columns], lat[rows]


def cell_nm(grid: Grid) -> tuple[float, float]:
    """The height and width of a cell in the middle of the grid."""
    height = grid.cell_deg * NM_PER_DEG
    return height, height * math.cos(math.radians((grid.south + grid.north) / 2))


def from_nearest(layer: np.ndarray, known: np.ndarray, grid: Grid) -> np.ndarray:
    """`layer`, where each cell that is not `known` takes the value of the nearest one that is."""
    rows, columns = ndimage.distance_transform_edt(~known, cell_nm(grid), return_distances=False, return_indices=True)
    return layer[rows, columns]


def bodies_holding(cells: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The marked cells that are joined, side to side, to one of `seeds`."""
    body, count = ndimage.label(cells)
    wanted = np.zeros(count + 1, bool)
    wanted[body[seeds & cells]] = True
    return wanted[body]
