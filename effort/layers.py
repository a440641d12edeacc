"""Values on a longitude-latitude grid: as a GeoTIFF that `map build --effort` takes, and as a heat map over land."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import LogLocator, NullFormatter
from rasterio.windows import Window
from scipy import sparse
from shapely.plotting import patch_from_polygon

from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.grid import Grid, unwrapped
from darkwake.maps.outlines import within_bounds
from darkwake.maps.picture import degrees_text
from darkwake.maps.sources import StrPath
from darkwake.maps.world import world_land

COLOURS, SEA, LAND, COAST = "magma_r", "#eef4f8", "#d9d4c7", "#8d8777"
_FORMAT = {"driver": "GTiff", "tiled": True, "interleave": "band", "compress": "deflate", "sparse_ok": True}
_TILE = 256
_DECADES = 4
_PANEL_INCHES = (8.0, 4.4, 3.6)
"""The longer side of a heat map that stands alone, of up to four, and of more."""


def grid_around(lon: np.ndarray, lat: np.ndarray, cell_deg: float) -> tuple[Grid, np.ndarray, np.ndarray]:
    """The smallest grid that holds cells with these centres, and the row and column of each.

    It runs across the antimeridian where that makes it narrower by more than a degree.
    """
    lon = unwrapped(wrap_deg(np.asarray(lon, float)), gain_deg=1)
    first, south = lon.min(), np.min(lat)
    column = np.rint((lon - first) / cell_deg).astype(np.int64)
    row = np.rint((np.asarray(lat) - south) / cell_deg).astype(np.int64)
    west, south = (round(float(centre - cell_deg / 2), 9) for centre in (first, south))
    return Grid(west, south, cell_deg, int(column.max()) + 1, int(row.max()) + 1), row, column


def _tiles(layer: Any) -> Iterator[tuple[Window, np.ndarray]]:
    """Only those that hold something, so that a fine grid of the world needs little memory or time."""
    cells = sparse.coo_array(layer)
    rows, columns = cells.shape
    down = rows - 1 - cells.row.astype(np.int64)
    north_up = sparse.csr_array((cells.data, (down, cells.col)), cells.shape, np.float32)
    for place in np.unique(down // _TILE * columns + cells.col // _TILE):
        top, left = (_TILE * int(count) for count in divmod(place, columns))
        tile = north_up[top : top + _TILE, left : left + _TILE].toarray()
        yield Window(left, top, *tile.shape[::-1]), tile


def write_geotiff(path: StrPath, grid: Grid, bands: Any, *, unit: str = "h") -> None:
    """Write a layer, or a mapping of layers by name, straight to `path`: take that from `new_file` or `new_folder`.

    A layer is a NumPy or SciPy sparse array of the grid's shape, with row 0 in the south and NaN for no value.
    `map build --effort` adds the bands up, and takes one whose name starts like `2024-03` for that month.
    """
    named = bands if isinstance(bands, Mapping) else {"": bands}
    shape = {"width": grid.columns, "height": grid.rows, "count": len(named), "dtype": "float32"}
    place = {
        "crs": "EPSG:4326",
        "transform": rasterio.Affine(grid.cell_deg, 0, grid.west, 0, -grid.cell_deg, grid.north),
    }
    with rasterio.MemoryFile() as memory:  # GDAL can keep quiet about a full disk.
        with memory.open(**_FORMAT, **shape, **place) as raster:
            for band, (name, layer) in enumerate(named.items(), 1):
                raster.set_band_description(band, name)
                raster.set_band_unit(band, unit)
                for window, tile in _tiles(layer):
                    raster.write(tile, band, window=window)
        Path(path).write_bytes(memory.getbuffer())


def log_scale(*layers: np.ndarray) -> Normalize:
    """A colour scale for all these layers, over the top four decades at most: effort spans many."""
    values = np.concatenate([layer[layer > 0] for layer in layers])
    high = float(values.max()) if len(values) else 1.0
    return LogNorm(np.clip(values.min(initial=high), high / 10**_DECADES, high / 10), high)


def degree_labels(axis: Any, sides: str) -> None:
    """Label a matplotlib axis in degrees. `sides` is `EW` or `NS`."""
    axis.set_major_formatter(lambda angle, _: degrees_text(wrap_deg(angle), sides))
    axis.get_major_locator().set_params(nbins=5, steps=[1, 2, 5, 10])


def _view(grid: Grid) -> tuple[float, float, float, float]:
    """West, south, east and north, with some sea around the grid, and never a sliver."""
    width, height = grid.east - grid.west, grid.north - grid.south
    margin = max(0.06 * max(width, height), 3 * grid.cell_deg)
    across = min(margin + max(height / 2 - width, 0) / 2, (360 - width) / 2)
    up = margin + max(width / 3 - height, 0) / 2
    return grid.west - across, max(grid.south - up, -90), grid.east + across, min(grid.north + up, 90)


def _stretch(grid: Grid) -> float:
    return 1 / max(float(np.cos(np.radians((grid.south + grid.north) / 2))), 0.2)


@lru_cache(maxsize=4)
def _land(view: tuple[float, float, float, float]) -> shapely.Geometry:
    coarse = shapely.simplify(shapely.get_parts(world_land()), (view[2] - view[0]) / 1500, preserve_topology=False)
    return shapely.orient_polygons(within_bounds(coarse, view))


def draw_heat_map(ax: Axes, grid: Grid, layer: np.ndarray, *, scale: Normalize | None = None) -> AxesImage:
    """Draw a layer over the bundled land, by default on a `log_scale`, where 0 and NaN are left as sea.

    The x axis is in the grid's own range: pass other longitudes through `grid.unwrap`.
    """
    west, south, east, north = view = _view(grid)
    if not (land := _land(view)).is_empty:
        ax.add_artist(patch_from_polygon(land, facecolor=LAND, edgecolor="none", zorder=0))
        ax.add_artist(patch_from_polygon(land, fill=False, edgecolor=COAST, linewidth=0.4, zorder=2))
    image = ax.imshow(
        layer,
        cmap=COLOURS,
        norm=scale or log_scale(layer),
        origin="lower",
        extent=(grid.west, grid.east, grid.south, grid.north),
        interpolation="nearest",
        zorder=1,
    )
    ax.set(xlim=(west, east), ylim=(south, north), aspect=_stretch(grid), facecolor=SEA)
    degree_labels(ax.xaxis, "EW")
    degree_labels(ax.yaxis, "NS")
    return image


def add_colour_bar(figure: Figure, image: Any, axes: Any, label: str) -> None:
    bar = figure.colorbar(image, ax=axes, label=label, shrink=0.8, aspect=30)
    if isinstance(image.norm, LogNorm):
        low, high = image.get_clim()
        bar.set_ticks(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        bar.ax.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        bar.ax.yaxis.set_minor_formatter(NullFormatter())


def heat_map(grid: Grid, layers: Any, *, title: str, label: str, scale: Normalize | None = None) -> Figure:
    """A figure of one layer, or of a mapping of layers by name as panels on one scale. Save it with `savefig`."""
    named = layers if isinstance(layers, Mapping) else {"": layers}
    west, south, east, north = _view(grid)
    shape = np.array([east - west, (north - south) * _stretch(grid)])
    inches = _PANEL_INCHES[(len(named) > 1) + (len(named) > 4)] * shape / shape.max()
    columns = int(np.clip(np.ceil(np.sqrt(len(named) * inches[1] / inches[0])), 1, len(named)))
    rows = -(-len(named) // columns)
    size = (max(columns * inches[0] + 1.8, 6), rows * (inches[1] + 0.3) + 0.7)
    figure = Figure(figsize=size, dpi=130, layout="compressed")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    scale = scale or log_scale(*named.values())
    for ax, (name, layer) in zip(axes, named.items(), strict=False):
        image = draw_heat_map(ax, grid, layer, scale=scale)
        ax.set_title(name, fontsize=10, parse_math=False)
        ax.tick_params(labelsize=9 if len(named) == 1 else 7)
    for ax in axes[len(named) :]:
        ax.set_visible(False)
    add_colour_bar(figure, image, axes, label)
    figure.suptitle(title, parse_math=False)
    return figure
