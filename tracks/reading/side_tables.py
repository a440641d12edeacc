"""Small tables that go with tracks, such as licences, labels and periods of coverage."""

import os
import re
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pyarrow as pa

from darkwake.files import InputError
from darkwake.tracks.batch import to_timestamps
from darkwake.tracks.reading.formats import open_tables, to_arrow
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.sources import find_sources
from darkwake.tracks.reading.times import ORDERS, OrderNeeded, ambiguous, find_order, to_seconds
from darkwake.tracks.reading.values import tidy_ids, to_text, trimmed, unescaped

_OF, _WHEN = "(valid|validity|validité|licen[cs]e|date|period|coverage)*(de)?", "(date|time|utc|(de)?validité)*"
HEADERS = {
    "vessel": (r"(vessel)?mmsi(number|no)?", "ssvid", "vesselid", "vessel|navire|buque", "id"),
    "from": (rf"{_OF}(from|start|begin|since|debut|début|du|desde){_WHEN}", rf"{_OF}issued?{_WHEN}"),
    "to": (rf"{_OF}(to|end|until|expiry|expires|expiration|fin|au|hasta){_WHEN}",),
    "rogue": (r"(is)?(rogue|label|confirmed|illegal|iuu)",),
}
"""How each column of a side table may be headed, the surest first, in lower case and without spaces or marks."""


def read_table(path: str | os.PathLike[str], *, encoding: str | None = None) -> pd.DataFrame:
    """A table in any format that tracks come in, with every cell as trimmed text and an empty cell as `""`.

    Title rows and blank rows are left out. Of a workbook, the sheet with most columns is read.
    """
    with ExitStack() as archives:
        sources = find_sources([path], archives)
        if len(sources) != 1:
            raise InputError(f"{path} stands for {len(sources)} files. Give one.")
        table = max(open_tables(sources[0], encoding, lambda cells: 0), key=lambda sheet: len(sheet.header))
        if re.fullmatch(r"\d{5,}", "".join(table.header[:1])):
            raise InputError(
                f"{path} starts with {table.header[0]}, not with a header row. Add one that names its columns."
            )
        places = [at for at, name in enumerate(table.header) if name and name not in table.header[:at]]
        chunks = [parse() for parse in table.read(places)] if places else []
    for line in (line for chunk in chunks for line in chunk.malformed):
        raise InputError(
            f"{path}: the row {line[:80]!r} has more cells than the header. Quote cells that hold a comma."
        )
    columns = {}
    for column, at in enumerate(places):
        cells = pa.chunked_array([to_text(chunk.columns[column]) for chunk in chunks], pa.string()).combine_chunks()
        columns[table.header[at]] = unescaped(pa.compute.utf8_trim_whitespace(cells)).fill_null("").to_pandas()
    frame = pd.DataFrame(columns, dtype="str")
    return frame[(frame != "").any(axis=1)].reset_index(drop=True)


def read_columns(
    path: str | os.PathLike[str],
    needed: tuple[str, ...],
    optional: tuple[str, ...],
    remedy: str,
    *,
    encoding: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns of `HEADERS` with these names, as text, and the table's other columns. A missing one is empty."""
    table, found = read_table(path, encoding=encoding), {}
    for role in (*needed, *optional):
        names = [
            name for form in HEADERS[role] for name in table if re.fullmatch(form, re.sub(r"[\W_]", "", name.lower()))
        ]
        if names:
            found[role] = names[0]
        elif role in needed:
            raise InputError(f"{path} has no column `{role}` among {', '.join(table.columns[:8])}. {remedy}")
    columns = pd.DataFrame({role: table[found[role]] if role in found else "" for role in (*needed, *optional)})
    columns["vessel"] = parse_ids(columns["vessel"], where=str(path))
    return columns, table.drop(columns=list(found.values()))


def parse_ids(values: pd.Series, *, where: str = "The table") -> pd.Series:
    """Vessel ids as the track reader gives them, so that the two match. An empty cell gives `""`."""
    return pd.Series(tidy_ids(to_arrow(values), where).fill_null("").to_pylist(), values.index, "str", values.name)


def key_of(vessel_id: str) -> str:
    """An id without what a spreadsheet or a typist changes: leading zeros, and letter case."""
    return vessel_id.lstrip("0").upper() or "0"


def parse_times(
    values: pd.Series, *, time_format: str | None = None, timezone: str | None = None, where: str = "The table"
) -> pd.Series:
    """UTC times, with NaT for an empty cell. Ambiguous or unreadable ones raise an error that starts with `where`.

    Day and month are settled over all of `values`, so pass columns that share a format together.
    """
    ReadOptions(timezone=timezone, time_format=time_format)
    cells = to_arrow(values)
    try:
        seconds = to_seconds(cells, time_format, timezone, where)
    except OrderNeeded:
        order, doubtful = find_order([cells], where)
        if doubtful and not order:
            raise ambiguous(where, doubtful) from None
        seconds = to_seconds(cells, order or ORDERS[0], timezone, where)
    unread = np.isnan(seconds) & trimmed(cells).is_valid().to_numpy(zero_copy_only=False)
    if unread.any():
        raise InputError(
            f"{where}: can't read {str(values.iloc[unread.argmax()])!r} as a time. "
            "Write it like 2024-03-15 08:30, or give its form with --time-format."
        )
    return pd.Series(to_timestamps(seconds), values.index, name=values.name)
