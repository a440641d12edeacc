"""Catch per unit effort by cell, month and fleet, and its split into earlier and later times."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely

from darkwake.effort.covariates import as_numbers, beside, is_number
from darkwake.effort.forecast.environment import Layer, read_environment
from darkwake.effort.forecast.logbooks import Logbooks
from darkwake.effort.lattice import regular_lattice
from darkwake.files import InputError
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.grid import unwrapped
from darkwake.maps.sources import StrPath
from darkwake.maps.world import world_land

LEAST_ROWS = 30
_SIZES_DEG = (0.5, 0.25, 0.1, 0.05)
_ENOUGH_CELLS = 150
_CAP = 0.995
_COAST_ERROR_DEG = 0.1


@dataclass(frozen=True)
class Catches:
    """A row for each cell, month and combination of the text covariates, such as flag and gear."""

    table: pd.DataFrame
    """`lon`, `lat`, `year`, perhaps `month`, and `effort`; if observed, also `catch`, `cpue` and `records`."""
    covariates: pd.DataFrame

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: np.ndarray) -> "Catches":
        return Catches(self.table.iloc[rows].reset_index(drop=True), self.covariates.iloc[rows].reset_index(drop=True))

    @property
    def cpue(self) -> np.ndarray:
        return self.table["cpue"].to_numpy()

    @property
    def capped(self) -> np.ndarray:
        """The rates to learn from: a slipped decimal point must not make a ground."""
        return np.minimum(self.cpue, np.quantile(self.cpue[self.cpue > 0], _CAP) if self.cpue.any() else 0)

    @property
    def time(self) -> np.ndarray:
        """In years."""
        return (self.table["year"] + (self.table.get("month", 1) - 1) / 12).to_numpy(float)

    @property
    def fleets(self) -> list[str]:
        return [name for name, values in self.covariates.items() if not is_number(values)]

    def features(self, like: "Catches", without: list[str] | None = None) -> pd.DataFrame:
        """Place, time, effort and the covariates, as numbers."""
        own = {"lon": self.table["lon"], "lat": self.table["lat"], "year": self.table["year"]}
        own["log effort"] = np.log(self.table["effort"])
        if "month" in self.table:
            angle = self.table["month"] * np.pi / 6
            own |= {"month sine": np.sin(angle), "month cosine": np.cos(angle)}
        theirs = as_numbers(self.covariates, like.covariates.drop(columns=without or []))
        return beside(pd.DataFrame(own), theirs)


@dataclass(frozen=True)
class Gridded:
    catches: Catches
    """In order of time."""
    row_of: np.ndarray
    """For each record; -1 if it was not used."""
    cell_deg: float
    layers: dict[str, Layer]
    """At the cells' centres, in the order of their first rows."""
    inland: np.ndarray
    """Whether each row's cell lies wholly on land."""
    notes: list[str]


def grid_catches(logbooks: Logbooks, cell_deg: float | None, layers: Mapping[str, StrPath]) -> Gridded:
    """Catch and effort are added up, and then divided. A layer is read at each record's own position."""
    used = (logbooks.faults == "").to_numpy()
    records, covariates = (table[used].reset_index(drop=True) for table in (logbooks.records, logbooks.covariates))
    lon, lat = unwrapped(records["lon"].to_numpy()), records["lat"].to_numpy()
    fleets = Catches(records, covariates).fleets
    size, corner, notes = _cells(lon, lat, covariates[fleets], cell_deg)
    centre_lon, centre_lat = (
        ((np.floor((values - edge) / size + 1e-9) + 0.5) * size + edge).round(7)
        for values, edge in zip((lon, lat), corner, strict=True)
    )
    records = records.assign(lon=centre_lon, lat=centre_lat, records=1)
    keys = [name for name in ("year", "month", "lon", "lat") if name in records]
    row = records.groupby([*keys, *(covariates[name] for name in fleets)], dropna=False).ngroup()
    table = records.groupby(row).agg(
        dict.fromkeys(keys, "first") | dict.fromkeys(("effort", "catch", "records"), "sum")
    )
    table = table.astype({name: int for name in ("year", "month") if name in table})

    place, places = pd.factorize(lon + 1j * lat)
    centres = pd.unique((table["lon"] + 1j * table["lat"]).to_numpy())
    everywhere, at_centres = np.append(centres, places), {}
    for name, path in layers.items():
        layer = read_environment(name, path, everywhere.real, everywhere.imag)
        covariates[name] = layer.at(place + len(centres), records["year"], records.get("month"))
        at_centres[name] = replace(layer, values=layer.values[:, : len(centres)])
    groups = covariates.groupby(row)
    means = {name: groups[name].first() if name in fleets else groups[name].mean() for name in covariates}
    catches = Catches(table.assign(cpue=table["catch"] / table["effort"]), pd.DataFrame(means, table.index))
    row_of = np.full(len(used), -1)
    row_of[used] = row
    by = ", ".join(["cell", *(name for name in ("year", "month") if name in table), *fleets])
    notes.append(f"{len(records):,} records make {len(table):,} rows by {by}, in cells of {size:g} degrees.")
    inland = _inland(table["lon"].to_numpy(), table["lat"].to_numpy(), size)
    if inland.any():
        notes.append(f"{table['records'][inland].sum():,} records are in cells on land, which are not forecast.")
    return Gridded(catches, row_of, size, at_centres, inland, notes)


def _inland(lon: np.ndarray, lat: np.ndarray, size: float) -> np.ndarray:
    """None are if a fifth seem so: then the water is a lake or a river, which the bundled land doesn't show."""
    cell, centres = pd.factorize(wrap_deg(lon) + 1j * lat)
    x, y, half = centres.real, centres.imag, size / 2 + _COAST_ERROR_DEG
    inland = shapely.contains(world_land(), shapely.box(x - half, y - half, x + half, y + half))[cell]
    return inland & (inland.mean() < 0.2)


def _cells(
    lon: np.ndarray, lat: np.ndarray, fleets: pd.DataFrame, wanted: float | None
) -> tuple[float, tuple[float, float], list[str]]:
    """The cells' size, a corner of one, and notes. Records that are on a grid already keep the coarsest of theirs."""
    groups = [rows for name in fleets for rows in fleets.groupby(name).indices.values()]
    grids = []
    for rows in (np.arange(len(lon)), *groups):
        enough = len(rows) == len(lon) or len(np.unique(lon[rows] + 1j * lat[rows])) >= 30
        lattice = regular_lattice(lon[rows], lat[rows]) if enough else None
        if lattice and lattice.height_deg >= 0.1 and np.isclose(lattice.width_deg, lattice.height_deg):
            size = lattice.height_deg
            grids.append((size, (float(lon[rows[0]] - size / 2), float(lat[rows[0]] - size / 2))))
    own, corner = max(grids, key=lambda grid: grid[0], default=(0.0, (0.0, 0.0)))
    if wanted:
        coarser = [f"Some records are on a grid of {own:g} degrees, and count only in the cell of their centre."]
        return wanted, corner if wanted == own else (0.0, 0.0), coarser * (own > wanted)
    if own:
        finest = min(size for size, _ in grids)
        mixed = [f"The records are on grids of {finest:g} and {own:g} degrees, so all are pooled on the coarser."]
        return own, corner, mixed * (finest < 0.99 * own)
    counts = {size: len(np.unique(np.floor(lon / size) + 1j * np.floor(lat / size))) for size in _SIZES_DEG}
    enough_cells = min(_ENOUGH_CELLS, len(lon) // 10)
    return next((size for size in _SIZES_DEG if counts[size] >= enough_cells), _SIZES_DEG[-1]), (0.0, 0.0), []


def split_in_time(catches: Catches, test_from: int | None, source: object) -> tuple[int, int]:
    """The first row of the validation times, and of the test times: years, or months if there are under three."""
    years = catches.table["year"].to_numpy()
    by_year = len(np.unique(years)) >= 3
    periods, starts = np.unique(years if by_year else catches.time, return_index=True)
    span = int(np.clip(round(0.17 * len(periods)), 1, 3 if by_year else 12))
    test = len(periods) - span if test_from is None else int(np.searchsorted(periods, test_from))
    # A last year of a few records can't judge a model, so the held-out times reach back until they have enough.
    enough = min(100, len(catches) // 10)
    while test_from is None and test > 2 and len(catches) - starts[test] < enough:
        test -= 1
    validation = max(test - span, 1)
    if not validation < test < len(periods):
        raise InputError(
            f"{source} has records from {years[0]} to {years[-1]}, in {len(periods)} "
            f"{'years' if by_year else 'months or years'}. A forecast needs one to learn from, a later one to choose "
            f"by, and a last to be scored on. {'Change --test-from' if test_from else 'Give records of more'}."
        )
    if starts[validation] < LEAST_ROWS or not catches.cpue[: starts[validation]].any():
        raise InputError(
            f"{source} has {starts[validation]} rows by cell and month before {years[starts[validation]]}, and a "
            f"forecast needs {LEAST_ROWS} to learn from, some with a catch. Give more records, or a smaller --cell-deg."
        )
    return int(starts[validation]), int(starts[test])


def period_of(catches: Catches) -> str:
    """Such as `2019 to 2021`, or `2024-10 to 2024-12`."""
    ends = catches.table.iloc[[0, -1]]
    whole = "month" not in ends or list(ends["month"]) == [1, 12]
    names = [f"{row.year}" if whole else f"{row.year}-{row.month:02d}" for row in ends.itertuples()]
    return " to ".join(dict.fromkeys(names))
