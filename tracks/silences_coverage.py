"""The periods that a user says an export covers."""

import os
import re
import time
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from darkwake.files import InputError
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.side_tables import parse_ids, parse_times, read_table
from darkwake.tracks.silences_time import DAY_S, FOREVER_S, NEVER, Periods

_HEADERS = {
    "from": r"(valid|date|period|coverage)?(from|start|begin|since|debut|début|du|desde)(date|time|utc)*",
    "to": r"(valid|date|period|coverage)?(to|end|until|fin|au|hasta)(date|time|utc)*",
    "vessel": r"vessel(id)?|mmsi|ssvid|id|navire|buque",
}
_REMEDY = "A coverage table has the columns from and to, and may have vessel."


@dataclass(frozen=True)
class Coverage:
    """Outside these periods, silence says nothing; inside them, no cut is inferred."""

    fleet: Periods | None = None
    """For every vessel that has none of its own."""
    vessels: dict[str, Periods] = field(default_factory=dict)
    source: str = "The coverage"
    """What to call it in a message."""

    def end_of_export(self, first_s: float, last_s: float) -> float:
        """The last message's time, or the end of a period that has passed if that is later."""
        start_s, end_s = np.hstack([self.fleet or NEVER, *self.vessels.values()])
        if len(start_s) and not np.any((start_s <= last_s) & (end_s >= first_s)):
            first, last = (f"{pd.Timestamp(time_s, unit='s'):%Y-%m-%d}" for time_s in (first_s, last_s))
            raise InputError(f"{self.source} has no period within the tracks' {first} to {last}. Check its dates.")
        return float(end_s[end_s <= time.time()].max(initial=last_s))


def read_coverage(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Coverage:
    """A table of `from`, `to` and optionally `vessel`. A `to` without a time of day takes in that whole day.

    A row without a vessel is for all that have none of their own. An empty `from` or `to` is no limit. Times are
    read as the tracks' `options` say, but for a pattern, which is the tracks' alone.
    """
    options, where = options or ReadOptions(), str(path)
    table = _columns(read_table(path, encoding=options.encoding), where)
    order = options.time_format if options.time_format in ("day-first", "month-first") else None
    cells = pd.concat([table["from"], table["to"]], ignore_index=True)
    times = parse_times(cells, time_format=order, timezone=options.timezone, where=where)
    start_s, end_s = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy().reshape(2, -1)
    end_s = end_s + DAY_S * ~table["to"].str.contains(r":|T\d|\d{9}|\dh|_\d").to_numpy()
    start_s, end_s = np.nan_to_num(start_s, nan=-FOREVER_S), np.nan_to_num(end_s, nan=FOREVER_S)
    for row in np.flatnonzero(end_s <= start_s):
        raise InputError(
            f"{where}: the period from {table['from'][row]} to {table['to'][row]} is backwards. Swap them."
        )
    vessels = parse_ids(table["vessel"], where=where)
    periods = {
        str(vessel): Periods.of(start_s[rows], end_s[rows]) for vessel, rows in table.groupby(vessels).indices.items()
    }
    return Coverage(periods.pop("", None), periods, where)


def _columns(table: pd.DataFrame, where: str) -> pd.DataFrame:
    columns: dict[str, pd.Series | str] = {}
    for role, pattern in _HEADERS.items():
        names = [name for name in table.columns if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower()))]
        if not names and role != "vessel":
            raise InputError(f"{where} has no column `{role}` among {', '.join(table.columns[:8])}. {_REMEDY}")
        columns[role] = table[names[0]] if names else ""
    periods = pd.DataFrame(columns)[(columns["from"] != "") | (columns["to"] != "")]
    if periods.empty:
        raise InputError(f"{where} lists no periods. {_REMEDY}")
    return periods.reset_index(drop=True)
