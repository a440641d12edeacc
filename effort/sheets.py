"""A user's table with a position in each row: cells, harbours, logbooks or a layer."""

import calendar
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from darkwake.files import InputError
from darkwake.maps import tables
from darkwake.maps.sources import Source, plain
from darkwake.tracks.reading.side_tables import read_table
from darkwake.tracks.reading.values import floats, trimmed, try_cast

TableLike: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_CENTRES = ("{} deg", "{} dd", "centre {}", "center {}", "{} centre", "{} center", "mid {}", "start {}", "set {}")
LON, LAT = (
    (*known[:-1], *(form.format(name) for form in _CENTRES for name in known[:2]), known[-1])
    for known in (tables.LON, tables.LAT)
)
_NO_DATA = (-999.0, -9999.0, -99999.0)
_NUMBER = r"[-+−(]?\s*[.,]?\d[\d\s.,'’  ]*([eE][-+]?\d+)?"  # noqa: RUF001
_UNIT = r"(?i)^([-+\d.,]+)\s?(m|km|nm|°c|%|h|kg|t)$"
_TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if number}


@dataclass(frozen=True)
class Sheet:
    """Cells are as the user wrote them, and become numbers on request. Rows are numbered from 1, after the header."""

    source: Source
    cells: pd.DataFrame
    lon: np.ndarray
    lat: np.ndarray
    position: tuple[str, ...]
    """The headings of the longitude and the latitude."""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return str(self.source)

    def find(self, *aliases: str) -> str | None:
        """The heading that matches the first alias that any does, whatever its case, punctuation and unit."""
        return _find(list(self.cells), aliases)

    def same_as(self, name: str) -> str | None:
        """The heading that is `name`, but for case and punctuation."""
        return name if name in self.cells else next((one for one in self.cells if plain(one) == plain(name)), None)

    def named(self, name: str, option: str) -> str:
        """The heading that the user meant by `name`."""
        if found := self.same_as(name) or self.find(plain(name)):
            return found
        raise InputError(f"{self} has no column {name!r}. Give {option} one of: {listed(list(self.cells), 40)}.")

    def numbers(self, column: str) -> np.ndarray:
        """A column as floats, with NaN for blanks and for the usual codes of no data."""
        values = _numbers(self.cells[column], self.source)
        return np.where(np.isin(values, _NO_DATA) | np.isinf(values), np.nan, values)

    def amounts(self, column: str) -> np.ndarray:
        """A column of numbers that can't be negative, such as hours or vessels."""
        values = self.numbers(column)
        if (values < 0).any():
            row = self.cells.index[(values < 0).argmax()]
            raise InputError(f"{self}, row {row}, column {column}: a negative amount. Correct it, or leave it empty.")
        return values

    def outcome(self, column: str, blank: str | None) -> np.ndarray:
        """A column of effort or catch. An empty cell is 0 or NaN, as `blank` is `zero` or `unknown`."""
        values = self.amounts(column)
        empty = np.isnan(values)
        if blank is None and 0.05 < empty.mean() < 1 and not (values == 0).any():
            raise InputError(
                f"{self}: {column} has {empty.sum():,} empty cells and no zeros, so an empty one may mean 0. "
                "Say which with --blank zero or --blank unknown."
            )
        return np.nan_to_num(values) if blank == "zero" else values

    def words(self, column: str) -> pd.Series:
        """A column as text, with NaN for blanks."""
        return _text(self.cells[column]).reset_index(drop=True)

    def typed(self, column: str) -> pd.Series:
        """A column as floats if it is mostly numbers, or true and false; otherwise as text."""
        if not pd.api.types.is_numeric_dtype(self.cells[column]):
            sample = _text(self.cells[column].drop_duplicates()[:500]).dropna()
            if len(sample) and sample.str.lower().isin(_TRUTHS).all():
                return self.words(column).str.lower().map(_TRUTHS).astype(float)
            if len(sample) and sample.str.replace(_UNIT, r"\1", regex=True).str.fullmatch(_NUMBER).mean() < 0.6:
                return self.words(column)
        return pd.Series(self.numbers(column))

    def take(self, kept: np.ndarray, why: str = "") -> "Sheet":
        """Some of the rows. `why` completes a note on the others, as in "12 rows have no position"."""
        lost = len(kept) - int(kept.sum())
        if not kept.any():
            raise InputError(f"{self}: all {lost:,} rows {why or 'are left out'}. Check the file and the options.")
        note = (f"Left out {lost:,} of {len(kept):,} rows of {self.source.name} that {why}.",) if lost and why else ()
        return replace(self, cells=self.cells[kept], lon=self.lon[kept], lat=self.lat[kept], notes=self.notes + note)

    def where(self, conditions: Sequence[str]) -> "Sheet":
        """The rows that meet each of the conditions, such as `eez!=Russia`, `gear=OTB,PTB` or `year>=2012`."""
        sheet = self
        for condition in conditions:
            if not (parts := re.fullmatch(r"(.+?)\s*(!=|>=|<=|==?)\s*(.+)", condition)):
                raise InputError(f"--where {condition} is no condition. Write COLUMN=VALUE, or use !=, >= or <=.")
            name, sign, wanted = parts.groups()
            values = sheet.typed(sheet.named(name, "--where"))
            options = [option.strip().lower() for option in wanted.split(",")]
            if pd.api.types.is_numeric_dtype(values):
                limits = pd.to_numeric([_TRUTHS.get(option, option) for option in options], errors="coerce")
                met = {">=": values >= limits[0], "<=": values <= limits[0]}.get(sign, values.isin(limits))
            else:
                met = values.map(plain, na_action="ignore").isin(list(map(plain, options))) & (sign not in (">=", "<="))
            if not met.any():
                found = listed(list(map(str, values.dropna().unique())))
                raise InputError(f"--where {condition}: no row of {self} has such a {name}. It has {found}.")
            sheet = sheet.take(met.to_numpy() != (sign == "!="), f"do not meet {condition}")
        return sheet


def read_sheet(table: TableLike, what: str) -> Sheet:
    """A table in any format that tracks come in, or a DataFrame. Rows without a position are left out, with a note."""
    if isinstance(table, pd.DataFrame):
        source, cells = Source(Path(f"The table of {what}")), table.rename(columns=str)
    else:
        source, cells = Source(Path(table)), read_table(table)
    for name in cells.columns[cells.columns.duplicated()][:1]:
        raise InputError(f"{source} has several columns named {name}. Keep one, or rename the others.")
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    position = tuple(filter(None, (_find(list(cells), aliases) for aliases in (LON, LAT))))
    if len(position) < 2:
        raise InputError(
            f"{source} has no longitude and latitude among its columns ({listed(list(cells))}). "
            f"Give {what} the columns lon and lat, in degrees."
        )
    if len(cells) and {"total", "totals", "grand total", "sum"} & set(map(plain, cells.iloc[-1])):
        cells = cells.iloc[:-1]
    if cells.empty:
        raise InputError(f"{source} has a header and no rows. Check that it is the table of {what}.")
    lon, lat = (_numbers(cells[column], source, degrees=True) for column in position)
    sheet = Sheet(source, cells, lon, lat, position).take(~np.isnan(lon + lat), "have no position")
    columns = zip((sheet.lon, sheet.lat), position, strict=True)
    lon_column, lat_column = (pd.Series(values, sheet.cells.index, name=name) for values, name in columns)
    tables.check_positions(lon_column, lat_column, source)
    return sheet


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    return ", ".join(name[:40] for name in names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _find(headings: list[str], aliases: Sequence[str]) -> str | None:
    place = tables.find_columns(headings, {"it": aliases}).get("it")
    return None if place is None else headings[place]


def _text(column: pd.Series) -> pd.Series:
    text = trimmed(pa.array(column.astype("str").to_numpy(object), pa.string(), from_pandas=True))
    return pd.Series(text.to_pandas().array, column.index, "str", column.name)


def _numbers(column: pd.Series, source: Source, *, degrees: bool = False) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(column):
        column = _text(column)
        if (clean := try_cast(pa.array(column), pa.float64())) is not None:
            return floats(pa.chunked_array([clean]).combine_chunks())
        if not degrees and column.drop_duplicates().str.extract(_UNIT)[1].nunique() == 1:
            column = column.str.replace(_UNIT, r"\1", regex=True)
    return tables.numbers(column, source, degrees=degrees).to_numpy(float, na_value=np.nan)


def times_of(sheet: Sheet) -> tuple[pd.DataFrame, list[str]]:
    """Each row's `year` and `month`, as far as the table has them, and the headings that tell of time."""
    date = sheet.find("date", "set date", "fishing date", "operation date", "timestamp", "datetime", "date time")
    date = date or sheet.find("year month", "time range", "fecha", "day", "time")
    year, month = sheet.find("year", "yr", "yy", "yearc", "annee", "ano"), sheet.find("month", "mm", "mois", "mes")
    headings = list(filter(None, (date, year, month, sheet.find("day", "dd"), sheet.find("quarter"))))
    if month and not year and sheet.words(month).str.contains(r"\d{4}", na=False).any():
        date, month = month, None
    times = pd.DataFrame(index=range(len(sheet.lon)))
    if date and not (year and month) and sheet.words(date).str.contains(r"\d{4}|\d[-/.]\d+[-/.]|[a-z]{3}").any():
        days = tables.days(_text(sheet.cells[date]), sheet.source).reset_index(drop=True)
        times = times.assign(year=days.dt.year)
        if not sheet.words(date).dropna().str.fullmatch(r"\d{4}").all():
            times["month"] = days.dt.month
    if year and "year" not in times:
        times["year"] = sheet.numbers(year)
    if month and "month" not in times:
        named = sheet.words(month).str[:3].str.lower().map(_MONTHS)
        times["month"] = named if named.notna().sum() == sheet.words(month).notna().sum() else sheet.numbers(month)
        if not times["month"].dropna().isin(range(1, 13)).all():
            raise InputError(f"{sheet}: the column {month} has values that are no months. Number them from 1 to 12.")
    return times.astype(float), headings
