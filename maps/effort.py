"""Fishing effort, from each of Global Fishing Watch's formats onto a chart's grid, with no hour lost or made up."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import rasterio
import shapely
from rasterio.warp import Resampling, transform_bounds
from rasterio.windows import Window
from scipy import sparse

from darkwake.files import InputError
from darkwake.files.progress import progress
from darkwake.maps.grid import Grid
from darkwake.maps.rasters import RASTER_KINDS, open_raster, warped
from darkwake.maps.sources import Source, StrPath, sources_in
from darkwake.maps.tables import LAT, LON, TABLE_KINDS, check_positions, days, numbers, read_table

UNDATED = 0
"""The `month` of hours that span more than one. Others count from January of the year 0."""
FOUR_WINGS_NODATA = 999_999
RATE_UNIT = "catch per unit effort"
"""A raster whose bands have this unit holds rates, which don't grow with a pixel's area as hours do."""

_COLUMNS = {
    "lon": ("cell ll lon", "lon bin", *LON),
    "lat": ("cell ll lat", "lat bin", *LAT),
    "hours": ("apparent fishing hours", "fishing hours", "fishing hours all", "effort h", "effort", "hours"),
    "date": ("date", "time range", "day", "year month"),
    "year": ("year",),
    "month": ("month",),
    "size": ("cell deg",),
    "vessel": ("mmsi",),
    "fleet": ("mmsi present", "vessel hours"),
}
_REMEDY = "Effort needs a position and fishing hours in each row: ask Global Fishing Watch for a gridded report."
_STRIP_PIXELS = 4_000_000


@dataclass(frozen=True)
class Cells:
    """Hours in rectangles of one size, each given by its south-west corner."""

    west: np.ndarray
    south: np.ndarray
    width_deg: float
    height_deg: float
    hours: np.ndarray


@dataclass(frozen=True)
class Effort:
    """Fishing hours on a grid."""

    hours: np.ndarray
    monthly_hours: np.ndarray | None
    """(12, rows, columns), adding up to about `hours`, with each month weighed as if seen in equally many years."""
    source_deg: float
    """The cell size of the files, or the mean of several weighted by their hours."""
    extent: shapely.Geometry
    """The boxes that the files span, in longitudes from -360 to 360."""
    all_rasters: bool
    """Whether `extent` is all that the files speak for. A table leaves out empty cells, so may speak for more."""
    rates: bool = False
    """Whether the files held catch rates. `hours` are then only in proportion to those, times each cell's area."""


def read_effort(paths: Iterable[StrPath], grid: Grid) -> Effort:
    """The sum of these files, folders and zips: GeoTIFFs, GFW's bulk CSVs and 4Wings reports."""
    kinds = (*RASTER_KINDS, *TABLE_KINDS, ".json")
    named = [source for path in paths for source in sources_in(path, kinds, "effort file")]
    sources = list({(source.path.resolve(), source.member): source for source in named}.values())
    by_month: dict[int, np.ndarray] = {}
    months: set[int] = set()
    boxes, weighted_size = [], 0.0
    rates = [source for source in sources if _holds_rates(source)]
    if 0 < len(rates) < len(sources):
        raise InputError(f"{rates[0]} holds catch rates, which can't be added to hours. Give one kind or the other.")
    with progress("Reading effort") as tell:
        for number, source in enumerate(sources):
            tell(number / len(sources))
            extent, pieces = _from_raster(source, grid) if source.kind in RASTER_KINDS else _from_table(source)
            boxes.append(shapely.box(*extent))
            for month, cells in pieces:
                months.add(month)
                hours = spread(cells, grid).tocoo()
                if rates:
                    hours.data *= np.cos(np.radians(grid.centres()[1]))[hours.row]
                key = -1 if month == UNDATED else month % 12
                if key not in by_month:
                    by_month[key] = np.zeros(grid.shape)
                np.add.at(by_month[key], hours.coords, hours.data)
                weighted_size += hours.sum() * cells.height_deg
    total = sum(by_month.values(), np.zeros(grid.shape))
    return Effort(
        hours=total,
        monthly_hours=_monthly(by_month, months - {UNDATED}, grid),
        source_deg=round(weighted_size / total.sum(), 6) if total.any() else grid.cell_deg,
        extent=shapely.union_all(boxes),
        all_rasters=all(source.kind in RASTER_KINDS for source in sources),
        rates=bool(rates),
    )


def _holds_rates(source: Source) -> bool:
    if source.kind not in RASTER_KINDS:
        return False
    with open_raster(source) as raster:
        return RATE_UNIT in raster.units


def _monthly(by_month: dict[int, np.ndarray], months: set[int], grid: Grid) -> np.ndarray | None:
    if not months:
        return None
    years = np.bincount([month % 12 for month in months], minlength=12)
    monthly = np.zeros((12, *grid.shape), np.float32)
    for month in np.flatnonzero(years).tolist():
        monthly[month] = by_month[month] * years[years > 0].mean() / years[month]
    if -1 in by_month:
        monthly[years > 0] += by_month[-1] / (years > 0).sum()
    return monthly


def spread(cells: Cells, grid: Grid) -> sparse.csr_array:
    """The hours in each grid cell: each rectangle's, shared among the cells under it by the area that they overlap."""
    column, wests = pd.factorize(cells.west)
    row, souths = pd.factorize(cells.south)
    hours = sparse.csr_array((cells.hours, (row, column)), shape=(len(souths), len(wests)))
    wests = grid.unwrap(wests + cells.width_deg / 2) - cells.width_deg / 2
    across = _overlaps((wests - grid.west) / grid.cell_deg, cells.width_deg / grid.cell_deg, grid.columns)
    up = _overlaps((souths - grid.south) / grid.cell_deg, cells.height_deg / grid.cell_deg, grid.rows)
    return up.T @ hours @ across


def _overlaps(starts: np.ndarray, length: float, count: int) -> sparse.csr_array:
    """The share of each interval that falls in each of `count` unit cells."""
    starts = starts.round(7)[:, None]
    cell = np.floor(starts).astype(int) + np.arange(int(np.ceil(length)) + 1)
    share = (np.minimum(starts + length, cell + 1) - np.maximum(starts, cell)) / length
    real = (share > 1e-9) & (cell >= 0) & (cell < count)
    return sparse.csr_array((share[real], (np.nonzero(real)[0], cell[real])), shape=(len(starts), count))


Pieces = tuple[tuple[float, float, float, float], Iterable[tuple[int, Cells]]]


def _from_raster(source: Source, grid: Grid) -> Pieces:
    with open_raster(source) as raster:
        if raster.count > 2 and rasterio.enums.ColorInterp.red in raster.colorinterp:
            raise InputError(f"{source} is a colour picture, not a raster of hours. Download the data as a GeoTIFF.")
        upright = (raster.crs is None or raster.crs.is_geographic) and raster.transform.b == raster.transform.d == 0
        west, south, east, north = transform_bounds(raster.crs or 4326, 4326, *raster.bounds)
        pieces = list(_strips(raster, grid) if upright else _reprojected(raster, grid))
    if any((cells.hours < 0).any() for _, cells in pieces):
        raise InputError(f"{source} has negative values, so they are not hours. Check the file and its nodata value.")
    return (west, south, east + 360 * (east < west), north), pieces


def _band_months(raster: rasterio.DatasetReader) -> np.ndarray:
    """A band whose name starts like `2024-03` is that month's."""
    dates = (re.match(r"(\d{4})-(0[1-9]|1[0-2])(?!\d)", name or "") for name in raster.descriptions)
    return np.array([int(date[1]) * 12 + int(date[2]) - 1 if date else UNDATED for date in dates])


def _strips(raster: rasterio.DatasetReader, grid: Grid) -> Iterator[tuple[int, Cells]]:
    """The pixels that reach onto the grid, a few rows at a time, so that a global raster needs little memory."""
    width, height = raster.res
    lon = raster.transform.c + (np.arange(raster.width) + 0.5) * raster.transform.a
    lat = raster.transform.f + (np.arange(raster.height) + 0.5) * raster.transform.e
    columns = np.flatnonzero(
        np.abs(grid.unwrap(lon) - (grid.west + grid.east) / 2) < (grid.east - grid.west + width) / 2
    )
    rows = np.flatnonzero((lat > grid.south - height / 2) & (lat < grid.north + height / 2))
    if not (columns.size and rows.size):
        return
    months, scales = _band_months(raster), np.array(raster.scales)
    for run in np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1):
        for strip in np.array_split(rows, min(len(rows), len(rows) * len(run) * raster.count // _STRIP_PIXELS + 1)):
            bands = raster.read(window=Window(run[0], strip[0], len(run), len(strip)), masked=True).filled(0)
            bands = np.where(np.isfinite(bands) & (bands != FOUR_WINGS_NODATA), bands, 0)
            for month in np.unique(months).tolist():
                hours = np.tensordot(scales[months == month], bands[months == month], 1)
                row, column = np.nonzero(hours)
                west, south = lon[run][column] - width / 2, lat[strip][row] - height / 2
                yield month, Cells(west, south, width, height, hours[row, column])


def _reprojected(raster: rasterio.DatasetReader, grid: Grid) -> Iterator[tuple[int, Cells]]:
    lon, lat = (centres - grid.cell_deg / 2 for centres in grid.centres())
    for band, month in zip(raster.indexes, _band_months(raster).tolist(), strict=True):
        hours = np.nan_to_num(warped(raster, band, grid, Resampling.sum)).astype(float)
        row, column = np.nonzero(hours)
        yield month, Cells(lon[column], lat[row], grid.cell_deg, grid.cell_deg, hours[row, column])


def _from_table(source: Source) -> Pieces:
    sums, headings, sizes = [], {}, set()
    for chunk in read_table(source, _COLUMNS, _REMEDY):
        headings = chunk.attrs
        if "hours" not in chunk:
            raise InputError(f"{source} has no column of fishing hours, such as fishing_hours. {_REMEDY}")
        rows = pd.DataFrame(
            {name: numbers(chunk[name], source, degrees=name != "hours") for name in ("lon", "lat", "hours")}
        )
        rows = rows.dropna(subset=["lon", "lat"], how="all")
        if (wrong := rows.isna().any(axis=1) | ~rows["hours"].between(0, 1e12)).any():
            raise InputError(
                f"{source}, row {wrong.idxmax()}, lacks a position or hours of 0 or more. "
                "Mend the row; if it is the last, the file was cut short."
            )
        if "size" in chunk:
            sizes |= set(numbers(chunk["size"], source).dropna().unique())
        rows = rows.assign(month=_months(chunk.loc[rows.index], source), line=rows.index)
        sums.append(
            rows.groupby(["month", "lon", "lat"], sort=False).agg({"hours": "sum", "line": "first"}).reset_index()
        )
    if not sum(map(len, sums)):
        raise InputError(
            f"{source} has a header and no rows. Download the effort again, for a place and time with some."
        )
    table = pd.concat(sums).set_index("line")
    if len(sizes) > 1 or not all(0 < size <= 90 for size in sizes):
        raise InputError(
            f"{source}: cell_deg must be one size in degrees. Put cells of each size in a file of their own."
        )
    lon, lat, size = _corners(table["lon"], table["lat"], min(sizes, default=None), headings, source)
    check_positions(lon, lat + size / 2, source)
    west, south, hours = lon.to_numpy(), lat.to_numpy(), table["hours"].to_numpy()
    pieces = [
        (int(month), Cells(west[rows], south[rows], size, size, hours[rows]))
        for month, rows in table.groupby("month").indices.items()
    ]
    return (west.min(), south.min(), west.max() + size, south.max() + size), pieces


def _months(chunk: pd.DataFrame, source: Source) -> pd.Series | int:
    if "month" in chunk and "year" not in chunk and "date" not in chunk and chunk["month"].dtype.kind not in "iuf":
        dated = chunk["month"].astype("str").str.contains(r"\d{4}|\d[-/.]\d", na=False)
        chunk = chunk.assign(date=chunk["month"].where(dated))
    if "date" in chunk:
        # 4Wings gives a year, a month, a day, or "start,end".
        code, distinct = pd.factorize(chunk["date"], use_na_sentinel=False)
        text = pd.Series(distinct, index=chunk.index[np.unique(code, return_index=True)[1]], name="date").astype("str")
        span = text.str.extract(r"^\s*(\d{4}-[^,]+),\s*(\d{4}-.+)$")
        start = days(span[0].fillna(text).mask(text.str.fullmatch(r"\s*\d{4}\s*")).rename("date"), source)
        long = days(span[1].rename("date"), source) - start > pd.Timedelta(days=31)
        months = (start.dt.year * 12 + start.dt.month - 1).mask(long).fillna(UNDATED).to_numpy(int)
        return pd.Series(months[code], index=chunk.index)
    if "year" in chunk and "month" in chunk:
        return (numbers(chunk["year"], source) * 12 + numbers(chunk["month"], source) - 1).fillna(UNDATED).astype(int)
    return UNDATED


def _corners(
    lon: pd.Series, lat: pd.Series, size: float | None, headings: dict, source: Source
) -> tuple[pd.Series, pd.Series, float]:
    """Each cell's south-west corner in degrees, and their size. Bulk files give corners, and reports give centres."""
    if headings["lat"] == "lat bin" and (lon % 1 == 0).all() and (lat % 1 == 0).all():
        if "vessel" in headings:
            size = 0.1
        elif "fleet" in headings or lat.abs().max() > 900 or lon.abs().max() > 1800:
            size = 0.01
        elif headings["hours"] == "fishing hours all":
            size = 1.0
        else:
            raise InputError(
                f"{source}: lat_bin and lon_bin may count degrees, tenths or hundredths, and its other columns don't "
                "tell which. Give the corners in degrees, in columns cell_ll_lat and cell_ll_lon."
            )
        return lon * size, lat * size, size
    size = size or _spacing(lon.unique(), lat.unique())
    inset = 0.0 if headings["lat"] in ("cell ll lat", "lat bin") else size / 2
    return lon - inset, lat - inset, size


def _spacing(lon: np.ndarray, lat: np.ndarray) -> float:
    """The largest usual cell on whose lattice all the positions lie. Scattered points count as tiny cells."""
    steps = np.concatenate([lon - lon[0], lat - lat[0]])
    if len(steps) < 8:
        # A few cells are evenly spaced by chance, so go by the decimals of GFW's two sizes.
        steps, sizes = np.concatenate([lon, lat]), [0.1, 0.01]
    else:
        sizes = [5, 2, 1, 0.5, 0.25, 0.2, 0.125, 0.1, 0.05, 0.02, 0.01]
    return next((size for size in sizes if np.abs(steps - np.rint(steps / size) * size).max() < 2e-4), 0.001)
