"""Cells from a study area, and their covariates from a user's map layers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd
import shapely
from rasterio.warp import transform_bounds

from darkwake.effort.footprint.settings import Layers
from darkwake.effort.lattice import Lattice
from darkwake.effort.sheets import listed
from darkwake.files import InputError
from darkwake.maps.cells import around, bounds_of, cells_under, grid_over, positions
from darkwake.maps.effort import read_effort
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.grid import Grid, unwrapped
from darkwake.maps.outlines import Ruler, coast_of, in_one_piece, within_bounds
from darkwake.maps.rasters import open_raster, read_depth, read_layer
from darkwake.maps.sources import Source, StrPath, plain
from darkwake.maps.vectors import POLYGONS, first_of, read_shapes
from darkwake.maps.world import world_land

STRATA_M = (0, 20, 50, 80, 100, 200, 800, np.inf)
"""The depth strata of the EU's Data Collection Framework."""
MOST_SUBSTRATES = 12
_SUBSTRATE = ("substrate", "substrat", "sediment", "seabed", "folk 5cl txt", "habitat", "class", "type", "name")
_MOST_SAMPLES = 2_000_000
_COAST_WITHIN_DEG = 6.0

Land: TypeAlias = shapely.Geometry | np.ndarray


def read_land(layers: Layers) -> Land:
    return read_shapes(layers.land, POLYGONS, "land file")["geometry"].to_numpy() if layers.land else world_land()


def cells_of_area(path: StrPath, layers: Layers, land: Land) -> pd.DataFrame:
    """`lon` and `lat` of the cells of sea within a file's polygons."""
    area = in_one_piece(read_shapes(path, POLYGONS, "study area")["geometry"].to_numpy())
    grid = grid_over(area.bounds, layers.cell_deg)
    return _sea_cells(cells_under(area, grid), grid, land, path)


def cells_of_raster(source: Source, layers: Layers, land: Land) -> pd.DataFrame:
    """`lon` and `lat` of a raster's pixels of sea, or of cells over it if it is projected."""
    with open_raster(source) as raster:
        west, south, east, north = transform_bounds(raster.crs or 4326, 4326, *raster.bounds)
        in_degrees = raster.crs is None or raster.crs.is_geographic
        size = max(raster.res) if in_degrees else layers.cell_deg
    east += 360 * (east < west)
    grid = grid_over((0, 0, east - west, abs(north - south)), size)._replace(west=west, south=min(south, north))
    return _sea_cells(np.ones(grid.shape, bool), grid, land, source)


def _sea_cells(wanted: np.ndarray, grid: Grid, land: Land, source: object) -> pd.DataFrame:
    lon, lat = positions(grid, wanted & ~cells_under(within_bounds(land, bounds_of(grid)), grid))
    if not len(lon):
        raise InputError(f"{source} holds no cell of sea. Check the file, --land and --cell-deg.")
    return pd.DataFrame({"lon": wrap_deg(lon).round(7), "lat": lat.round(7)})


@dataclass(frozen=True)
class Samples:
    """Cells as points spread evenly over each, on a fine grid that layers are read onto."""

    grid: Grid
    points: np.ndarray
    """(cells, points): each point's place in a flattened layer."""
    land: np.ndarray
    zone: np.ndarray
    land_outline: shapely.Geometry
    name: str = "the table"

    @classmethod
    def of(cls, lon: np.ndarray, lat: np.ndarray, lattice: Lattice, land: Land) -> "Samples":
        parts = int(np.clip(np.sqrt(_MOST_SAMPLES / np.prod(lattice.grid_over(lon, lat).shape)), 1, 8))
        grid = lattice.grid_over(lon, lat, parts)
        east, north = (
            ((np.arange(count := round(side / grid.cell_deg)) + 0.5) / count - 0.5) * side
            for side in (lattice.width_deg, lattice.height_deg)
        )
        east, north = (offsets.ravel() for offsets in np.meshgrid(east, north))
        places = np.arange(grid.rows * grid.columns).reshape(grid.shape)
        points = grid.at(places, lon[:, None] + east, lat[:, None] + north)
        outline = within_bounds(land, bounds_of(grid))
        ashore, covered = cells_under(outline, grid), np.isin(places, points)
        # A cell that the coarse coast puts wholly on land is water: the table says so.
        ashore.ravel()[points[ashore.ravel()[points].all(axis=1)]] = False
        return cls(grid, points, ashore, covered & ~ashore, outline)

    def mean(self, layer: np.ndarray) -> np.ndarray:
        """A layer's mean over each cell's water."""
        wet = ~self.land.ravel()[self.points]
        return (layer.ravel()[self.points] * wet).sum(axis=1) / wet.sum(axis=1)

    def under(self, shapes: np.ndarray) -> np.ndarray:
        return cells_under(within_bounds(shapes, bounds_of(self.grid)), self.grid)


def hours_in_cells(path: StrPath, lon: np.ndarray, lat: np.ndarray, lattice: Lattice) -> np.ndarray:
    """A file's effort in each cell, shared by area whatever its own grid; NaN beyond the edge of a raster."""
    samples = Samples.of(lon, lat, lattice, shapely.MultiPolygon())
    effort = read_effort([path], samples.grid)
    hours = samples.mean(effort.hours) * lattice.width_deg * lattice.height_deg / samples.grid.cell_deg**2
    if not hours.any():
        raise InputError(f"{path} has no effort in any of the cells. Give a file that covers them.")
    covered = samples.mean(samples.under(effort.extent)) > 0.5 if effort.all_rasters else True
    return np.where(covered, hours, np.nan)


def layer_columns(layers: Layers, lon: np.ndarray, lat: np.ndarray, lattice: Lattice, land: Land) -> pd.DataFrame:
    """The covariates that the layers give each cell."""
    columns: dict[str, np.ndarray] = {}
    if not (layers.depth or layers.substrate or layers.protected or layers.occupied or layers.rasters):
        return pd.DataFrame(index=range(len(lon)))
    samples = Samples.of(lon, lat, lattice, land)
    if layers.depth:
        depth_m = read_depth(layers.depth, samples)
        columns["depth_m"] = samples.mean(depth_m)
        for top, bottom in pairwise(STRATA_M):
            name = f"frac_depth_{top}_{bottom}" if np.isfinite(bottom) else f"frac_depth_over_{top}"
            columns[name] = samples.mean((depth_m >= top) & (depth_m < bottom))
    if layers.substrate:
        columns |= _substrates(layers.substrate, samples)
    if layers.protected:
        shapes = read_shapes(layers.protected, POLYGONS, "file of protected areas")["geometry"].to_numpy()
        columns["frac_protected"] = samples.mean(samples.under(shapes))
    if layers.occupied:
        columns["occupied"] = _occupied(layers.occupied, lon, lat, lattice)
    columns |= {name: samples.mean(read_layer(path, samples)) for name, path in layers.rasters.items()}
    return pd.DataFrame(columns)


def _substrates(path: StrPath, samples: Samples) -> dict[str, np.ndarray]:
    shapes = read_shapes(path, POLYGONS, "substrate file")
    others = list(shapes.columns.drop("geometry"))
    kind = first_of(shapes, *_SUBSTRATE, *(others if len(others) == 1 else ())).map(plain, na_action="ignore")
    if kind.isna().all():
        raise InputError(f"{path} has no attribute `substrate` among {listed(others)}. Give each polygon its class.")
    common = kind.value_counts().index[:MOST_SUBSTRATES]
    groups = shapes["geometry"].groupby(kind.where(kind.isin(common), "other"))
    return {f"frac_{name}".replace(" ", "_"): samples.mean(samples.under(part.to_numpy())) for name, part in groups}


def _occupied(path: StrPath, lon: np.ndarray, lat: np.ndarray, lattice: Lattice) -> np.ndarray:
    shapes = shapely.STRtree(read_shapes(path, None, "file of occupied areas")["geometry"].to_numpy())
    across, up = lattice.width_deg * 0.499999, lattice.height_deg * 0.499999
    occupied = np.zeros(len(lon))
    for x in (wrap_deg(lon), lon % 360):
        occupied[shapes.query(shapely.box(x - across, lat - up, x + across, lat + up), "intersects")[0]] = 1
    return occupied


def land_near(lon: np.ndarray, lat: np.ndarray, land: Land) -> tuple[shapely.Geometry, shapely.Geometry]:
    """The land around the cells, and its coast. Both are empty if most cells are on it, as a lake's are."""
    lon = unwrapped(lon)
    bounds = around(shapely.box(lon.min(), lat.min(), lon.max(), lat.max()), _COAST_WITHIN_DEG)
    near = within_bounds(land, bounds)
    shapely.prepare(near)
    if near.is_empty or shapely.contains_xy(near, lon, lat).mean() > 0.5:
        return shapely.MultiPolygon(), shapely.MultiLineString()
    return near, coast_of(near, bounds)


def coast_distance_nm(lon: np.ndarray, lat: np.ndarray, land: shapely.Geometry, coast: shapely.Geometry) -> np.ndarray:
    return Ruler(coast, 0.05).distance_nm(lon, lat, slack=0.02) * ~shapely.contains_xy(land, unwrapped(lon), lat)
