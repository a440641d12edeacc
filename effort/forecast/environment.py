"""Layers of the sea's state, joined to records by place and month."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import rasterio
from rasterio.warp import Resampling
from scipy.spatial import KDTree

from darkwake.effort.lattice import Lattice, lattice_of
from darkwake.effort.sheets import listed, read_sheet, times_of
from darkwake.files import InputError
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.outlines import on_sphere
from darkwake.maps.rasters import RASTER_KINDS, file_and_variable, open_raster, warped
from darkwake.maps.sources import Source, StrPath, sources_in
from darkwake.maps.tables import TABLE_KINDS

_ANY = 0
"""The year, or month, of values that hold for all."""
_MOST_PIXELS = 1_000_000


@dataclass(frozen=True)
class Layer:
    """Values at a fixed list of places."""

    years: np.ndarray
    months: np.ndarray
    values: np.ndarray
    """(times, places)."""

    def at(self, place: np.ndarray, year: np.ndarray, month: np.ndarray | None) -> np.ndarray:
        """The mean for each row's month of its year; failing that, for that month of any year, or for any time."""
        result = np.full(len(place), np.nan)
        rows = pd.DataFrame({"year": year, "month": _ANY if month is None else month})
        for (one_year, one_month), some in rows.groupby(["year", "month"]).indices.items():
            in_month = (self.months == one_month) | (self.months == _ANY) | (one_month == _ANY)
            choices = (in_month & (self.years == one_year), in_month, np.ones(len(self.years), bool))
            times = np.flatnonzero(next(choice for choice in choices if choice.any()))
            result[some] = pd.DataFrame(self.values[np.ix_(times, place[some])]).mean()
        return result


def read_environment(name: str, path: StrPath, lon: np.ndarray, lat: np.ndarray) -> Layer:
    """A raster, a NetCDF variable or a table, at these places."""
    file, variable = file_and_variable(path)
    parts = [
        _from_raster(source, variable, lon, lat) if source.kind in RASTER_KINDS else _from_table(source, name, lon, lat)
        for source in sources_in(file, (*RASTER_KINDS, *TABLE_KINDS), "layer")
    ]
    layer = Layer(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("years", "months", "values")))
    if (share := np.isfinite(layer.values).any(axis=0).mean()) < 0.5:
        raise InputError(f"{path} covers {share:.0%} of the logbooks' positions. Give a file that covers most of them.")
    return layer


def _from_raster(source: Source, variable: str, lon: np.ndarray, lat: np.ndarray) -> Layer:
    area = np.prod(Lattice(1, 1).grid_over(lon, lat).shape)
    with open_raster(source, variable) as raster:
        own = min(raster.res) / (1 if raster.crs is None or raster.crs.is_geographic else 111_000)
        size = max(own / 2, float(np.sqrt(area / _MOST_PIXELS * max(raster.count / 20, 1))))
        grid = Lattice(size, size).grid_over(lon, lat)
        grid = grid._replace(columns=grid.columns + 1, rows=grid.rows + 1)
        values = [grid.at(warped(raster, band, grid, Resampling.bilinear), lon, lat) for band in raster.indexes]
        years, months = np.array([_time_of(raster, band, source) for band in raster.indexes]).T
    return Layer(years, months, np.array(values))


def _time_of(raster: rasterio.DatasetReader, band: int, source: Source) -> tuple[int, int]:
    """By a NetCDF time axis, or a date in the band's name; else 12 bands are the months; else by the file's name."""
    for tag, value in raster.tags(band).items():
        units = raster.tags().get(f"{tag.removeprefix('NETCDF_DIM_')}#units", "")
        if since := re.match(r"(day|hour|minute|second)s? since ((1[89]|20)\d\d-\d\d?-\d\d?)", units):
            time = pd.Timestamp(since[2]) + pd.Timedelta(float(value), since[1])
            return time.year, time.month
    for text in (raster.descriptions[band - 1] or "", source.name * (raster.count != 12)):
        if date := re.search(r"(?<!\d)((?:19|20)\d\d)[-_]?(0[1-9]|1[0-2])(?:[-_]?\d\d)?(?!\d)", text):
            return int(date[1]), int(date[2])
    return _ANY, band if raster.count == 12 else _ANY


def _from_table(source: Source, name: str, lon: np.ndarray, lat: np.ndarray) -> Layer:
    if source.member:
        raise InputError(f"{source} is a table in a zip. Unpack it, and give --layer the table.")
    sheet = read_sheet(source.path, "a layer")
    times, headings = times_of(sheet)
    others = [heading for heading in sheet.cells if heading not in (*sheet.position, *headings)]
    column = sheet.same_as(name) or (others[0] if len(others) == 1 else None)
    if column is None:
        raise InputError(f"{sheet} has no column {name} among {listed(others)}. Name the --layer after its column.")
    node, nodes = pd.factorize(sheet.lon + 1j * sheet.lat)
    reach_nm = NM_PER_DEG * (lattice_of(nodes.real, nodes.imag).width_deg if len(nodes) > 1 else 1)
    apart_nm, nearest = KDTree(on_sphere(nodes.real, nodes.imag)).query(on_sphere(lon, lat))
    rows = times.reindex(columns=["year", "month"]).fillna(_ANY).assign(node=node, value=sheet.numbers(column))
    table = rows[np.isin(node, nearest)].groupby(["year", "month", "node"])["value"].mean().unstack()
    values = np.where(apart_nm <= reach_nm, table.reindex(columns=nearest), np.nan)
    years, months = table.index.to_frame().to_numpy(int).T
    return Layer(years, months, values)
