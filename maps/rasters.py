"""Rasters on a chart's grid: depth, currents and weather."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.warp import Resampling, reproject
from scipy.interpolate import LinearNDInterpolator

from darkwake.files import InputError
from darkwake.maps.cells import bounds_of, from_nearest, positions
from darkwake.maps.grid import Grid
from darkwake.maps.outlines import coast_of
from darkwake.maps.sources import Source, StrPath, sources_in
from darkwake.maps.vectors import LINES, VECTOR_KINDS, first_of, read_shapes

_DRIVERS = {
    ".tif": "GTiff",
    ".tiff": "GTiff",
    ".nc": "netCDF",
    ".asc": "AAIGrid",
    ".grb": "GRIB",
    ".grib": "GRIB",
    ".grib2": "GRIB",
}
RASTER_KINDS = tuple(_DRIVERS)
KNOTS_PER_M_S = 3600 / 1852


class Waters(Protocol):
    """What of a `Chart` a layer is fitted to."""

    @property
    def name(self) -> str: ...
    @property
    def grid(self) -> Grid: ...
    @property
    def land(self) -> np.ndarray: ...
    @property
    def zone(self) -> np.ndarray: ...
    @property
    def land_outline(self) -> shapely.Geometry: ...


@contextmanager
def open_raster(source: Source, variable: str = "") -> Iterator[rasterio.DatasetReader]:
    """A raster that knows where it is. Damage that shows while it is read becomes an `InputError`."""
    name = f'NETCDF:"{source.gdal_name}":{variable}' if variable else source.gdal_name
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(name, driver=_DRIVERS[source.kind]) as raster:
            if not raster.count:
                names = ", ".join(name.rpartition(":")[2] for name in raster.subdatasets)
                raise InputError(f"{source} has several variables ({names}). Name one, as in {source.name}:VARIABLE.")
            if raster.transform.is_identity or not (raster.crs or np.abs(raster.bounds).max() <= 361):
                raise InputError(f"{source} doesn't say where on Earth it is. Save it with its coordinate system.")
            yield raster
    except (rasterio.errors.RasterioError, rasterio.errors.CRSError) as error:
        raise InputError(
            f"{source} is cut short or is no {source.kind} raster ({str(error.__cause__ or error)[:150].rstrip('.')}). "
            "Download or save it again."
        ) from error


def warped(raster: rasterio.DatasetReader, band: int, grid: Grid, resampling: Resampling) -> np.ndarray:
    """One band on the grid, scaled to its unit; NaN where it has no data."""
    layer = np.full(grid.shape, np.nan, np.float32)
    in_degrees = raster.crs is None or raster.crs.is_geographic
    for turn in (0, -360, 360) if in_degrees else (0,):
        west, east = sorted(raster.bounds[::2])
        if in_degrees and not (grid.west + turn < east and west < grid.east + turn):
            continue
        part = np.full_like(layer, np.nan)
        reproject(
            rasterio.band(raster, band),
            part,
            src_crs=raster.crs or "EPSG:4326",
            dst_transform=rasterio.Affine(grid.cell_deg, 0, grid.west + turn, 0, -grid.cell_deg, grid.north),
            dst_crs="EPSG:4326",
            dst_nodata=np.nan,
            resampling=resampling,
        )
        layer = np.where(np.isnan(layer), part[::-1], layer)
    return layer * raster.scales[band - 1] + raster.offsets[band - 1]


def file_and_variable(path: StrPath) -> tuple[StrPath, str]:
    """The two parts of `FILE.nc:VARIABLE`; of any other path, itself and `""`."""
    named = re.fullmatch(r"(.*\.nc):(\w+)", str(path))
    return (named[1], named[2]) if named else (path, "")


def read_layer(path: StrPath, chart: Waters, *, knots: bool = False) -> np.ndarray:
    """A raster on the chart's grid: the mean of its bands, with gaps filled from the nearest value.

    `FILE.nc:VARIABLE` picks a NetCDF variable. With `knots`, values that the file says are in m/s are converted.
    """
    file, variable = file_and_variable(path)
    total, count = np.zeros(chart.grid.shape), np.zeros(chart.grid.shape)
    for source in sources_in(file, RASTER_KINDS, "raster"):
        with open_raster(source, variable) as raster:
            for band, unit in zip(raster.indexes, raster.units, strict=True):
                values = warped(raster, band, chart.grid, Resampling.bilinear)
                if knots and (metric := re.match(r"(c?)m(et(er|re)s?)?[ ./]*(per )?s", (unit or "").lower())):
                    values *= KNOTS_PER_M_S / (100 if metric[1] else 1)
                total += np.where(np.isfinite(values), values, 0)
                count += np.isfinite(values)
    return _filled(total / np.where(count, count, np.nan), chart, path)


def _filled(layer: np.ndarray, chart: Waters, path: StrPath) -> np.ndarray:
    known = np.isfinite(layer)
    if (share := known[chart.zone].mean()) < 0.5:
        raise InputError(f"{path} covers {share:.0%} of {chart.name}'s zone. Give a file that covers most of it.")
    return from_nearest(layer, known, chart.grid).astype(np.float32)


def read_depth(path: StrPath, chart: Waters) -> np.ndarray:
    """Depth in metres, from a raster or contour lines of either depth or elevation."""
    lines = Source(Path(path)).kind in VECTOR_KINDS or (
        Path(path).suffix.lower() == ".zip"
        and not any(s.kind in RASTER_KINDS for s in sources_in(path, RASTER_KINDS + VECTOR_KINDS, "depth file"))
    )
    return as_depth(_between_contours(path, chart) if lines else read_layer(path, chart), chart)


def as_depth(heights: np.ndarray, chart: Waters) -> np.ndarray:
    """Depths or elevations as depths: 0 on land, and at least 1 m where a coarse file takes the sea for land."""
    depth = heights * np.sign(np.median(heights[chart.zone]) or 1)
    return np.where(chart.land, 0, np.rint(depth).clip(min=1)).astype(np.float32)


def _between_contours(path: StrPath, chart: Waters) -> np.ndarray:
    """Linear between contours and the coast. Beyond the outermost contour, the sea is as deep as that one."""
    contours, grid = read_shapes(path, LINES, "depth file"), chart.grid
    names = ("depth", "depth m", "elevation", "elevation m", "elev", "contour", "level", "z")
    depths = pd.to_numeric(first_of(contours, *names), errors="coerce").abs().to_numpy()
    if np.isnan(depths).any():
        raise InputError(f"{path} has lines without a depth. Give each a number in an attribute `depth_m`.")
    lines = np.append(contours["geometry"].to_numpy(), coast_of(chart.land_outline, bounds_of(grid)))
    points, line = shapely.get_coordinates(shapely.segmentize(lines, grid.cell_deg), return_index=True)
    points[:, 0] = grid.unwrap(points[:, 0])
    on_chart = grid.covers(*points.T)
    if not grid.at(chart.zone, *points[on_chart & (line < len(depths))].T).any():
        raise InputError(f"No contour in {path} crosses {chart.name}'s zone. Give a file that covers it.")
    layer = np.full(grid.shape, np.nan)
    between = LinearNDInterpolator(points[on_chart], np.append(depths, 0)[line[on_chart]])
    layer[~chart.land] = between(*positions(grid, ~chart.land))
    return from_nearest(layer, np.isfinite(layer), grid)
