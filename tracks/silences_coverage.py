"""The periods that a user says an export covers."""

import os
import time
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from darkwake.files import InputError
from darkwake.tracks.period_tables import periods_by_vessel
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.side_tables import read_columns
from darkwake.tracks.silences_time import NEVER, Periods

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
    """A table of `from`, `to` and optionally `vessel`. A row without a vessel is for all the others."""
    options = options or ReadOptions()
    table, _ = read_columns(path, ("from", "to"), ("vessel",), _REMEDY, encoding=options.encoding)
    table = table[(table["from"] != "") | (table["to"] != "")].reset_index(drop=True)
    if table.empty:
        raise InputError(f"{path} lists no periods. {_REMEDY}")
    periods = periods_by_vessel(table, options, str(path))
    return Coverage(periods.pop("", None), periods, str(path))
