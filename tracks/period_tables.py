"""Users' tables of periods, such as licences and an export's coverage."""

import numpy as np
import pandas as pd

from darkwake.files import InputError
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.side_tables import parse_times
from darkwake.tracks.silences_time import DAY_S, FOREVER_S, Periods

TIME_OF_DAY = r":|T\d|\d{9}|\dh|_\d"
"""What shows that a written time is more than a date."""


def periods_by_vessel(table: pd.DataFrame, options: ReadOptions, where: str) -> dict[str, Periods]:
    """From the text columns `vessel`, `from` and `to`. A `to` without a time of day takes in that whole day.

    An empty `from` or `to` is no limit. Times are read as the tracks' `options` say, but for a pattern, which is the
    tracks' alone.
    """
    cells = pd.concat([table["from"], table["to"]], ignore_index=True)
    times = parse_times(cells, time_format=options.day_order, timezone=options.timezone, where=where)
    start_s, end_s = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy().reshape(2, -1)
    end_s = end_s + DAY_S * ~table["to"].str.contains(TIME_OF_DAY).to_numpy()
    start_s, end_s = np.nan_to_num(start_s, nan=-FOREVER_S), np.nan_to_num(end_s, nan=FOREVER_S)
    for _, row in table[end_s <= start_s].iterrows():
        raise InputError(f"{where}: the period from {row['from']} to {row['to']} is backwards. Swap them.")
    return {
        str(vessel): Periods.of(start_s[rows], end_s[rows]) for vessel, rows in table.groupby("vessel").indices.items()
    }
