"""A table of cells, with their effort and covariates: ready made, in rows by month and segment, or from layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.effort.covariates import find_covariates, is_number
from darkwake.effort.footprint.layers import Land, cells_of_area, cells_of_raster, hours_in_cells, layer_columns
from darkwake.effort.footprint.settings import FootprintSettings, Layers
from darkwake.effort.lattice import Lattice, lattice_of, regular_lattice
from darkwake.effort.sheets import Sheet, TableLike, listed, read_sheet, times_of
from darkwake.files import InputError
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.rasters import RASTER_KINDS
from darkwake.maps.sources import Source, sources_in
from darkwake.maps.vectors import VECTOR_KINDS

LEAST_CELLS, MOST_CELLS = 10, 300_000
MOST_TARGETS = 16
SEGMENT = ("segment", "fleet segment", "length class", "vessel length", "metier", "gear", "gear type", "geartype")
_MAP_KINDS = tuple(kind for kind in (*RASTER_KINDS, *VECTOR_KINDS) if kind != ".json")


@dataclass(frozen=True)
class CellTable:
    """One row for each cell, in the order of the file."""

    lon: np.ndarray
    lat: np.ndarray
    lattice: Lattice
    covariates: pd.DataFrame
    targets: pd.DataFrame
    """Effort by segment; NaN where it is unknown."""
    left_out: dict[str, str]
    notes: list[str]
    total: str | None = None
    """The name of the segments' sum, where a long table's one target was split by segment."""


def read_cells(
    table: TableLike, targets: Sequence[str], layers: Layers, land: Land, settings: FootprintSettings
) -> CellTable:
    """The cells to learn from."""
    if not 1 <= len(targets) <= MOST_TARGETS:
        raise InputError(f"Give --target from 1 to {MOST_TARGETS} columns of effort.")
    if unused := [name for name in layers.effort if name not in targets]:
        raise InputError(f"--effort {unused[0]}=... is no target. Name it in --target too.")
    if clash := {"lon", "lat", *targets} & set(layers.rasters):
        raise InputError(f"--layer {min(clash)}=... has the name of a target or a position. Give it another.")
    files = dict(layers.effort)
    if not isinstance(table, pd.DataFrame) and Source(Path(table)).kind in RASTER_KINDS:
        files.setdefault(targets[0], table)
    sheet = _open(table, layers, land).where(settings.where)
    cell, lon, lat = _distinct(sheet)
    if len(lon) < LEAST_CELLS:
        raise InputError(f"{sheet} has {len(lon)} cells, and a footprint needs at least {LEAST_CELLS}. Give more.")
    lattice, notes = lattice_of(lon, lat), list(sheet.notes)
    lattice.grid_over(lon, lat)  # Refuses a stray position before any long work.

    names = list(dict.fromkeys(name if name in files else sheet.named(name, "--target") for name in targets))
    if {"lon", "lat", *sheet.position} & set(names):
        raise InputError("A position can't be a --target. Give columns of effort.")
    rows = {
        name: hours_in_cells(files[name], lon, lat, lattice)[cell]
        if name in files
        else sheet.outcome(name, settings.blank)
        for name in names
    }
    repeated = len(lon) < len(cell)
    times, time_headings = times_of(sheet) if repeated else (pd.DataFrame(), [])
    segment = sheet.find(*SEGMENT)
    spoken_for = [*time_headings, *filter(None, [segment])]
    found = find_covariates(sheet, rows, spoken_for=spoken_for, use=settings.covariates, ignore=settings.ignore)
    varying = [
        name
        for name, values in found.values.items()
        if repeated and not is_number(values) and (values.groupby(cell).nunique() > 1).mean() > 0.1
    ]
    left_out = found.left_out | dict.fromkeys(varying, "differs among the rows of a cell")

    effort, total = pd.DataFrame(rows), None
    if repeated:
        years = max(times["year"].nunique(), 1) if "year" in times else 1
        mean = f", as a mean over {years} years" * (years > 1)
        notes.append(f"The {len(cell):,} rows are added up into {len(lon):,} cells{mean}.")
        if segment and len(names) == 1 and not files and 1 < sheet.words(segment).nunique() <= MOST_TARGETS:
            total, labels = names[0], f"{names[0]}_" + sheet.words(segment).fillna("unknown")
            effort = pd.get_dummies(labels, dtype=float).mul(effort[total], axis=0)
            notes.append(f"{total} is split by {segment}, and is the sum of its segments.")
        sums = effort.groupby(cell).sum(min_count=1) / years
        effort = sums.assign(**{name: effort[name].groupby(cell).first() for name in files})
    _check_known(effort, sheet, notes)
    covariates = _with_layers(
        _by_cell(found.values.drop(columns=varying), cell), layers, lon, lat, lattice, land, notes
    )
    return CellTable(lon, lat, lattice, covariates, effort, left_out, notes, total)


def read_new_cells(table: TableLike, like: CellTable, layers: Layers, land: Land) -> CellTable:
    """The cells to predict, with those of `like`'s covariates that they have. Any effort in the file is never read."""
    sheet = _open(table, layers, land)
    cell, lon, lat = _distinct(sheet)
    headings = {name: sheet.same_as(name) for name in like.covariates}
    values = {
        name: sheet.numbers(heading) if is_number(like.covariates[name]) else sheet.words(heading)
        for name, heading in headings.items()
        if heading
    }
    lattice, notes = _lattice_beside(lon, lat, like), list(sheet.notes)
    lattice.grid_over(lon, lat)
    covariates = _by_cell(pd.DataFrame(values, range(len(cell))), cell)
    covariates = _with_layers(covariates, layers, lon, lat, lattice, land, []).dropna(axis=1, how="all")
    return replace(like, lon=lon, lat=lat, lattice=lattice, covariates=covariates, targets=pd.DataFrame(), notes=notes)


def _open(table: TableLike, layers: Layers, land: Land) -> Sheet:
    if isinstance(table, pd.DataFrame) or Source(Path(table)).kind not in _MAP_KINDS:
        return read_sheet(table, "cells")
    source = sources_in(table, _MAP_KINDS, "map of cells")[0]
    cells = cells_of_raster(source, layers, land) if source.kind in RASTER_KINDS else cells_of_area(table, layers, land)
    return replace(read_sheet(cells, "cells"), source=source)


def _distinct(sheet: Sheet) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's cell, and the cells' centres."""
    cell = pd.factorize(wrap_deg(sheet.lon).round(6) + 1j * sheet.lat.round(6))[0]
    first = np.unique(cell, return_index=True)[1]
    if len(first) > MOST_CELLS:
        raise InputError(f"{sheet} has {len(first):,} cells, and the limit is {MOST_CELLS:,}. Use larger cells.")
    return cell, sheet.lon[first], sheet.lat[first]


def _check_known(effort: pd.DataFrame, sheet: Sheet, notes: list[str]) -> None:
    known, names = effort.dropna(), listed(list(effort))
    if len(known) < LEAST_CELLS:
        raise InputError(f"{sheet} gives {names} for {len(known)} cells, and at least {LEAST_CELLS} are needed.")
    if not known.to_numpy().any():
        raise InputError(f"{sheet}: {names} is 0 in every cell, so there is no footprint to learn. Check --target.")
    if len(known) < len(effort):
        notes.append(f"{len(effort) - len(known):,} cells lack a target, so nothing is learned from them.")
    if idle := [name for name in known if not known[name].any()]:
        notes.append(f"No effort in any cell, so predicted as 0: {listed(idle)}.")
    if known.sum(axis=1).all():
        notes.append("Every cell has effort. If unfished cells were left out, add them: the model never saw one.")


def _by_cell(values: pd.DataFrame, cell: np.ndarray) -> pd.DataFrame:
    groups = values.groupby(cell)
    columns = {name: groups[name].mean() if is_number(values[name]) else groups[name].first() for name in values}
    return pd.DataFrame(columns, range(cell.max() + 1))


def _with_layers(
    table: pd.DataFrame,
    layers: Layers,
    lon: np.ndarray,
    lat: np.ndarray,
    lattice: Lattice,
    land: Land,
    notes: list[str],
) -> pd.DataFrame:
    columns = layer_columns(layers, lon, lat, lattice, land)
    if replaced := [name for name in columns if name in table]:
        notes.append(f"Taken from the layers, and not from the table: {listed(replaced)}.")
    return table.drop(columns=replaced).join(columns)


def _lattice_beside(lon: np.ndarray, lat: np.ndarray, like: CellTable) -> Lattice:
    """Cells of another size, where these clearly are. A few cells, or a sample of `like`'s lattice, are its size."""
    own, theirs = regular_lattice(lon, lat) if len(lon) >= LEAST_CELLS else None, like.lattice
    if own is None or own != lattice_of(lon, lat):
        return theirs
    ratios = np.array([own.width_deg / theirs.width_deg, own.height_deg / theirs.height_deg])
    points = np.column_stack([lon, lat]) - [like.lon[0], like.lat[0]]
    steps = points / [theirs.width_deg, theirs.height_deg]
    on_theirs = np.abs(steps - np.rint(steps)).max() < 0.1
    merged = ratios.min() > 2.5 and (np.rint(ratios) % 2).all()  # only an odd number of cells has one at its centre
    return theirs if np.allclose(ratios, 1, atol=0.01) or (on_theirs and not merged) else own
