"""Times as people and providers write them. Day and month are never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from darkwake.files import InputError
from darkwake.tracks.reading.options import zone_of
from darkwake.tracks.reading.values import floats, is_text, to_numbers, to_text, trimmed, try_cast

if TYPE_CHECKING:
    import duckdb

EARLIEST_S, LATEST_S = 86_400.0, 4_102_444_800.0
"""From 2 January 1970, since a zero is a clock that was never set, to 2100."""
ORDERS = ("day-first", "month-first")
_EXCEL_EPOCH_DAYS = 25_569
_EITHER_ORDER = r"^\s*(?P<a>\d\d?)[/-](?P<b>\d\d?)(?P<mark>[/-])(?P<c>\d\d+)"
_TIME = re.compile(
    r"(?P<date>\d{4}([-/.])\d\d?\2\d\d?|\d{8}|\d\d?([-/.])\d\d?\3(?:\d{4}|\d\d)"
    r"|\d\d?[-/ ][a-z]{3}[-/ ](?:\d{4}|\d\d)|[a-z]{3} \d\d?,? \d{4})"
    r"(?:(?P<gap>[ t_,]*)(?P<clock>\d\d?[:h.]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?|\d{6}|\d{4})"
    r"(?P<half> ?[ap]m)?(?P<zone> ?(?:z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?))?)?",
    re.IGNORECASE,
)
_MONTHS = {"jan": "jan", "feb": "f[eé][bv]", "mar": "mar", "apr": "a[pv]r", "may": "ma[yi]", "jun": "jui?n"}
_MONTHS |= {"jul": "jui?l", "aug": "a(ug|o[uû])", "sep": "sep", "oct": "oct", "nov": "nov", "dec": "d[eé]c"}
_MOST_PATTERNS = 12


class OrderNeeded(InputError):
    """The dates start with a day or a month, and `find_order` must tell which."""


@cache
def _database() -> "duckdb.DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def _pattern_of(cell: str, order: str | None) -> str | None:
    """The `strptime` pattern that a cell is written in."""
    if not (parts := _TIME.fullmatch(cell)):
        return None
    date = parts["date"]
    numbers = re.findall(r"\d+", date)
    year = "%Y" if len(numbers[-1]) == 4 else "%y"
    if len(numbers) == 1:
        codes = ["%Y%m%d"]
    elif len(numbers) == 2:
        codes = ["%d", year]
    elif len(numbers[0]) == 4:
        codes = ["%Y", "%m", "%d"]
    elif order is None and "." not in date:
        raise OrderNeeded(cell)
    else:
        codes = ["%m", "%d", year] if order == "month-first" else ["%d", "%m", year]
    pattern = re.sub(r"\d+", lambda _: codes.pop(0), re.sub(r"[A-Za-z]{3}", "%b", date))
    if clock := parts["clock"]:
        hour = "%I" if parts["half"] else "%H"
        codes = [hour + "%M%S"[: len(clock) - 2]] if clock.isdigit() else [hour, "%M", "%S", "%n"]
        pattern += parts["gap"] + re.sub(r"\d+", lambda _: codes.pop(0), clock)
        pattern += re.sub(r"\w+", "%p", parts["half"] or "") + re.sub(r"[+-].*", "%z", parts["zone"] or "")
    return pattern


def _from_local(clock_s: np.ndarray, timezone: str | None) -> np.ndarray:
    """UTC from times on a local clock."""
    if timezone in (None, "UTC"):
        return clock_s
    clock_s = np.where((clock_s > 0) & (clock_s < LATEST_S), clock_s, np.nan)
    local = pd.DatetimeIndex(np.floor(clock_s).astype("datetime64[s]"))
    zone = zone_of(str(timezone))
    zoned = local.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward")
    if (twice := zoned.isna() & local.notna()).any():
        # In the hour that the clocks repeat, the rows are in summer time until their times step back.
        steps = np.diff(clock_s[twice], prepend=-np.inf)
        summer = np.ones(len(local), bool)
        summer[twice] = pd.Series(np.where(steps < -600, 0, np.where(steps > 1800, 1, np.nan))).ffill() == 1
        zoned = local.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward")
    return clock_s - (local - zoned.tz_convert(UTC).tz_localize(None)).total_seconds().to_numpy()


def _seconds(stamps: pa.Array) -> np.ndarray:
    stamps = stamps.cast(pa.timestamp("us", getattr(stamps.type, "tz", None)), safe=False)
    return floats(stamps.cast(pa.int64())) / 1e6


def _by_pattern(text: pa.Array, pattern: str, timezone: str | None) -> np.ndarray:
    import duckdb

    literal = pattern.replace("'", "''")
    with _database().cursor() as cursor:
        cursor.register("cells", pa.table({"cell": text}))
        try:
            query = cursor.sql(f"select epoch_us(try_strptime(cell, '{literal}')) as us from cells")
            seconds = floats(query.to_arrow_table()["us"].combine_chunks()) / 1e6
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"--time-format {pattern} is not a strptime pattern ({cause}).") from error
    stated = re.search(r"%z|%Z|(?<!%)(z|utc|gmt)$", pattern, re.IGNORECASE)
    return seconds if stated else _from_local(seconds, timezone)


def _from_numbers(numbers: np.ndarray, timezone: str | None) -> np.ndarray:
    """Seconds, or their thousandths, millionths or billionths since 1970; a spreadsheet's days; or packed digits."""
    scale = np.select([numbers > 1e17, numbers > 1e14, numbers > 1e11, numbers > 1e8], [1e9, 1e6, 1e3, 1.0], np.nan)
    seconds = numbers / scale
    if (days := (numbers > _EXCEL_EPOCH_DAYS) & (numbers < 80_000)).any():
        seconds[days] = _from_local(np.round((numbers[days] - _EXCEL_EPOCH_DAYS) * 86_400), timezone)
    for pattern, size in (("%Y%m%d", 1e4), ("%Y%m%d%H%M", 1e8), ("%Y%m%d%H%M%S", 1e10)):
        if (packed := (numbers > 1970 * size) & (numbers < 2100 * size)).any():
            seconds[packed] = _by_pattern(to_text(pa.array(numbers[packed].astype(np.int64))), pattern, timezone)
    return seconds


def _with_short_months(text: pa.Array) -> pa.Array:
    """English and French names of months as the three letters that `%b` reads, and no weekday."""
    if not pc.any(pc.match_substring_regex(text, r"^(\d\d?[-/ ])?\pL{3}")).as_py():
        return text
    text = pc.replace_substring_regex(text, r"^\pL+\.?,? (\d\d? \pL|\pL)", r"\1")
    for short, start in _MONTHS.items():
        text = pc.replace_substring_regex(text, rf"(?i)(^|[-/ ]){start}\pL*\.?([-/ ])", rf"\1{short}\2")
    return text


def _from_text(text: pa.Array, time_format: str | None, timezone: str | None, where: str) -> np.ndarray:
    if time_format is None or time_format in ORDERS:
        if (stamps := try_cast(text, pa.timestamp("us", "UTC"))) is not None:
            return _seconds(stamps)
        if (stamps := try_cast(text, pa.timestamp("us"))) is not None:
            return _from_local(_seconds(stamps), timezone)
    distinct = pc.dictionary_encode(text, null_encoding="encode")
    cells = trimmed(distinct.dictionary)
    seconds = np.full(len(cells), np.nan)
    if time_format is not None and time_format not in ORDERS:
        seconds = _by_pattern(cells, time_format, timezone)
    left = np.flatnonzero(np.isnan(seconds) & cells.is_valid().to_numpy(zero_copy_only=False))
    rest = _with_short_months(cells.take(left))
    for cell in rest.filter(pc.match_substring_regex(rest, r"^\d[.,]\d{1,7}[eE]\+\d\d$"))[:1].to_pylist():
        raise InputError(f"{where} has times that a spreadsheet has rounded, such as {cell}. Export it again.")
    numeric = pc.match_substring_regex(rest, r"^\d+([.,]\d+)?$").to_numpy(zero_copy_only=False)
    seconds[left[numeric]] = _from_numbers(to_numbers(rest.filter(numeric))[0], timezone)
    left, rest = left[~numeric], rest.filter(~numeric)
    tried: set[str | None] = {None}
    order = time_format if time_format in ORDERS else None
    while len(left) and len(tried) <= _MOST_PATTERNS:
        sample = rest.take(np.arange(0, len(rest), 1 + len(rest) // 200)).to_pylist()
        try:
            pattern = next((found for cell in sample if (found := _pattern_of(cell, order)) not in tried), None)
        except OrderNeeded:
            if time_format is None:
                raise
            break
        if pattern is None:
            break
        tried.add(pattern)
        seconds[left] = _by_pattern(rest, pattern, timezone)
        unread = np.isnan(seconds[left])
        left, rest = left[unread], rest.filter(unread)
    return seconds[distinct.indices.to_numpy()]


def to_seconds(values: pa.Array, time_format: str | None, timezone: str | None, where: str) -> np.ndarray:
    """Seconds since 1970 in UTC, or NaN. Raises `OrderNeeded` for dates such as 03/04/2024 without a format."""
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        seconds = _seconds(values)
        return seconds if getattr(values.type, "tz", None) else _from_local(seconds, timezone)
    if is_text(values) or "%" in (time_format or ""):
        return _from_text(to_text(values), time_format, timezone, where)
    return _from_numbers(floats(values), timezone)


def join_date_and_time(date: pa.Array, time: pa.Array) -> pa.Array:
    """One text column from two. A cell that holds both already stands alone."""
    dates = pc.replace_substring_regex(trimmed(date), r"[ T]00:00(:00(\.0+)?)?Z?$", "")
    times = pc.replace_substring_regex(trimmed(time), r"^(1899-12-3\d|1900-01-01)[ T]", "")
    joined = pc.binary_join_element_wise(dates, times, " ")
    joined = pc.if_else(pc.match_substring(dates, ":"), dates, joined)
    whole = pc.match_substring_regex(times, r"^\d+[-/]\d+[-/]\d|^\d{8}").fill_null(False)
    return pc.if_else(whole, times, joined)


def find_order(columns: Iterable[pa.Array], where: str) -> tuple[str | None, str | None]:
    """The order that the first telling dates prove, if any do, and a date that could be read either way."""
    doubtful = None
    for column in columns:
        cells = pc.unique(to_text(column))
        parts = pc.extract_regex(cells, _EITHER_ORDER)
        first, second, third = (floats(pc.struct_field(parts, name)) for name in "abc")
        if (dated := ~np.isnan(third)).any() and third[dated].max() <= 31 and second[dated].max() <= 12:
            # A short year may come first, where dashes part the date or where only its last number changes.
            dashes = pc.all(pc.equal(pc.struct_field(parts, "mark"), "-")).as_py()
            if dashes or np.ptp(first[dated]) == 0 < np.ptp(third[dated]):
                raise InputError(
                    f"{where}: year, month and day are ambiguous in {cells[dated.argmax()].as_py()!r}. "
                    "Pass --time-format day-first, month-first, or a pattern such as '%y-%m-%d %H:%M:%S'."
                )
        day_first, month_first = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
        if day_first.any() and month_first.any():
            raise InputError(
                f"{where} mixes day-first dates ({cells[day_first.argmax()]}) with month-first ones "
                f"({cells[month_first.argmax()]}). Export it again with one format."
            )
        if day_first.any() or month_first.any():
            return ORDERS[int(month_first.any())], None
        if (either := (first != second) & (first <= 12) & (second <= 12)).any():
            doubtful = doubtful or cells[either.argmax()].as_py()
    return None, doubtful


def ambiguous(where: str, cell: str) -> InputError:
    """The error for dates that could be read either way."""
    return InputError(
        f"{where}: day and month are ambiguous in {cell!r} and every other date. "
        "Pass --time-format day-first or --time-format month-first."
    )
