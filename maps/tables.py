"""Tables of ports and effort, and the numbers and dates in them, as people and spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow
import python_calamine

from darkwake.files import InputError
from darkwake.maps.sources import Source, plain

TEXT_KINDS = (".csv", ".tsv", ".txt")
TABLE_KINDS = (*TEXT_KINDS, ".xlsx", ".xls", ".ods", ".parquet")
LON = ("lon", "longitude", "long", "lng", "x")
LAT = ("lat", "latitude", "y")
Aliases = Mapping[str, Sequence[str]]
"""For each column that is wanted, its `plain` headings from the best to the worst."""

_HEADER_WITHIN_ROWS = 50
_CHUNK_ROWS = 500_000
_WORDS = {"name": "str", "country": "str", "date": "category"}
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_DEGREES_MINUTES = re.compile(
    r"([nsew-]?)([\d.]+)(?:[°o:d ]+([\d.]+))?(?:['\u2032\u2019: ]+([\d.]+))?[^\w-]*([nsewo-]?)"
)


def find_columns(headings: Iterable[object], aliases: Aliases) -> dict[str, int]:
    """Where each wanted column is. A unit in brackets after a heading is ignored."""
    names = [plain(re.sub(r"[(\[].*", "", str(heading))) for heading in headings]
    places = {column: [names.index(name) for name in known if name in names] for column, known in aliases.items()}
    return {column: found[0] for column, found in places.items() if found}


def read_table(source: Source, aliases: Aliases, remedy: str) -> Iterator[pd.DataFrame]:
    """The wanted columns in chunks, indexed by line, with their headings in `attrs`. It needs `lon` and `lat`."""
    try:
        yield from (_text_chunks if source.kind in TEXT_KINDS else _whole)(source, aliases, remedy)
    except InputError:
        raise
    except (ValueError, csv.Error, pyarrow.ArrowException, python_calamine.CalamineError) as error:
        raise InputError(
            f"{source} is damaged, or is no {source.kind} file ({str(error).strip()}). {remedy}"
        ) from error


def _header(
    source: Source, rows: Sequence[Sequence[object]], aliases: Aliases, remedy: str
) -> tuple[int, dict[str, int]]:
    for number, row in enumerate(rows):
        if {"lon", "lat"} <= (columns := find_columns(row, aliases)).keys():
            return number, columns
    widest = ", ".join(map(str, max(rows, key=lambda row: len(row), default=[])))[:200]
    raise InputError(f"{source} has no latitude and longitude columns (it has {widest!r}). {remedy}")


def _labelled(
    table: pd.DataFrame, headings: Sequence[object], columns: dict[str, int], first_line: int
) -> pd.DataFrame:
    table = table[list(columns.values())].set_axis(list(columns), axis=1).set_axis(table.index + first_line)
    table = table.dropna(how="all")
    if len(table) and {"total", "totals", "grand total", "sum"} & set(map(plain, table.iloc[-1])):
        table = table.iloc[:-1]
    table.attrs = {column: plain(headings[place]) for column, place in columns.items()}
    return table


def _text_chunks(source: Source, aliases: Aliases, remedy: str) -> Iterator[pd.DataFrame]:
    encoding = source.encoding()
    with source.open() as stream:
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        lines = list(islice(iter(lambda: text.readline(100_000), ""), _HEADER_WITHIN_ROWS))
        readings = {
            mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in lines]
            for mark in ",;\t|"
        }
        mark = max(readings, key=lambda m: max((len(find_columns(row, aliases)) for row in readings[m]), default=0))
        line, columns = _header(source, readings[mark], aliases, remedy)
        headings = readings[mark][line]
        text.seek(0)
        for _ in range(line + 1):
            text.readline()
        # A spare column shows a row with too many fields, such as one with unquoted decimal commas.
        spare = len(headings)
        words = {place: _WORDS[column] for column, place in columns.items() if column in _WORDS}
        for chunk in pd.read_csv(
            text,
            sep=mark,
            names=range(spare + 1),
            index_col=False,
            dtype=words,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            chunksize=_CHUNK_ROWS,
        ):
            if (extra := chunk[spare].first_valid_index()) is not None:
                raise InputError(f"{source}, line {extra + line + 2}, has more fields than its header. Mend that line.")
            yield _labelled(chunk, headings, columns, line + 2)


def _whole(source: Source, aliases: Aliases, remedy: str) -> Iterator[pd.DataFrame]:
    if source.kind == ".json":
        table = pd.DataFrame(json_rows(json.loads(source.text())))
    else:
        with source.open() as stream:
            content = io.BytesIO(stream.read())
        if source.kind != ".parquet":
            sheets = pd.read_excel(
                content, sheet_name=None, header=None, engine="calamine", na_values=[""], keep_default_na=False
            )
            tops = [(sheet, k) for sheet in sheets.values() for k in range(min(len(sheet), _HEADER_WITHIN_ROWS))]
            found, columns = _header(source, [list(sheet.iloc[k]) for sheet, k in tops], aliases, remedy)
            sheet, line = tops[found]
            yield _labelled(sheet.iloc[line + 1 :].infer_objects(), list(sheet.iloc[line]), columns, 1)
            return
        table = pd.read_parquet(content).reset_index(drop=True)
    _, columns = _header(source, [list(table)], aliases, remedy)
    yield _labelled(table.set_axis(range(table.shape[1]), axis=1), list(table), columns, 1)


def json_rows(document: object) -> list[dict]:
    """The rows in a JSON document, however they are wrapped: a 4Wings report has them under `entries` and a dataset."""
    if isinstance(document, dict):
        if find_columns(document, {"lat": LAT}):
            return [document]
        document = list(document.values())
    return [row for part in document for row in json_rows(part)] if isinstance(document, list) else []


def numbers(column: pd.Series, source: Source, *, degrees: bool = False) -> pd.Series:
    """A column as floats, with NaN for blanks. Decimal commas and grouped thousands are understood, as is 14°41'N."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    text = column.astype("str").str.normalize("NFKC").str.strip().str.lower().str.replace("\u2212", "-")
    text = text.mask(text.isin(_BLANKS))
    if degrees:
        digits = text.str.replace(",", ".")
    else:
        digits = _with_decimal_points(text.str.replace("[\\s'\u00a0\u202f\u2019]", "", regex=True), source)
    values = pd.to_numeric(digits, errors="coerce").astype(float)
    if degrees:
        values = values.fillna(digits[values.isna()].dropna().map(_degrees).astype(float))
    _refuse_first(text.notna() & values.isna(), column, source, "is not a number. Correct it, or remove the line.")
    return values


def _with_decimal_points(text: pd.Series, source: Source) -> pd.Series:
    commas = text.str.contains(",", na=False)
    grouped = text.str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", na=False)
    if (commas & ~grouped).any():
        return text.str.replace(r"\.(\d{3})", r"\1", regex=True).str.replace(",", ".")
    if not text.str.contains(r"\.|,.*,", na=False).any():
        _refuse_first(
            grouped, text, source, "may have a decimal comma or a thousands comma. Save it with decimal points."
        )
    return text.str.replace(",", "")


def _degrees(text: str) -> float:
    if not (match := _DEGREES_MINUTES.fullmatch(text)):
        return np.nan
    before, *parts, after = match.groups("0")
    whole, minutes, seconds = pd.to_numeric(parts, errors="coerce")
    size = whole + minutes / 60 + seconds / 3600 if max(minutes, seconds) < 60 else np.nan
    return -size if set(before + after) & set("-swo") else size


def check_positions(lon: pd.Series, lat: pd.Series, source: Source) -> None:
    _refuse_first(~lat.between(-90, 90), lat, source, "is no latitude. Give degrees, and check the columns' order.")
    _refuse_first(~lon.between(-360, 360), lon, source, "is no longitude. Give degrees.")


def days(column: pd.Series, source: Source) -> pd.Series:
    """A column as UTC times, with NaT for blanks. The order of day and month is settled over the whole column."""
    text = column.astype("str").str.strip().str.removesuffix(".0")
    text = text.mask(text.str.lower().isin(_BLANKS))
    distinct = pd.Series(text.dropna().unique(), dtype="str")
    parts = distinct.str.extract(r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b")
    first, second = parts[0].astype(float), parts[1].astype(float)
    if not ((first > 12) | (second > 12)).any():
        unsure = distinct[(first - second).abs() > 0]
        _refuse_first(text.isin(unsure), text, source, "may be day/month or month/day. Write dates as 2024-03-31.")
    day, month = (parts[1], parts[0]) if (second > 12).any() else (parts[0], parts[1])
    year = parts[2].where(parts[2].str.len() == 4, "20" + parts[2])
    serial = pd.to_numeric(distinct.where(distinct.str.fullmatch(r"\d{5}")))
    spelt = (year + "-" + month + "-" + day).fillna(
        (pd.Timestamp("1899-12-30") + pd.to_timedelta(serial, "D")).astype("str")
    )
    parsed = pd.to_datetime(spelt.fillna(distinct), format="mixed", yearfirst=True, utc=True, errors="coerce")
    times = parsed.where(parsed.dt.year >= 1900).set_axis(distinct).reindex(text).set_axis(column.index)
    _refuse_first(text.notna() & times.isna(), text, source, "is not a date. Write dates as 2024-03-31.")
    return times


def _refuse_first(wrong: pd.Series, column: pd.Series, source: Source, cause: str) -> None:
    if wrong.any():
        row, found = wrong.idxmax(), column.iloc[wrong.argmax()]
        value = "a blank" if pd.isna(found) else repr(str(found)[:40])
        raise InputError(f"{source}, row {row}, column {column.name}: {value} {cause}")
