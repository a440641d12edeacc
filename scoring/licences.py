"""Who may fish the zone, and when."""

import os
from dataclasses import dataclass

import numpy as np

from darkwake.files import InputError
from darkwake.tracks import ReadOptions
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.period_tables import periods_by_vessel
from darkwake.tracks.reading.side_tables import read_columns
from darkwake.tracks.silences_time import Periods

_REMEDY = "A licence table has the column vessel (or mmsi), and may have valid from and valid to."


@dataclass(frozen=True)
class Licences:
    """A vessel that is not listed has no licence."""

    vessels: dict[str, Periods]

    def held(self, batch: TrackBatch) -> np.ndarray:
        """For each position: 1 if its vessel had a licence then, else 0."""
        held = np.zeros(len(batch.time_s))
        for track, vessel in enumerate(batch.tracks["vessel_id"]):
            if vessel in self.vessels:
                rows = slice(*batch.starts[track : track + 2])
                held[rows] = self.vessels[vessel].overlap_s(batch.time_s[rows], batch.time_s[rows] + 1) > 0
        return held


def read_licences(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Licences:
    """A table of `vessel`, and optionally `valid from` and `valid to`. A last day is included; none is no limit."""
    options = options or ReadOptions()
    table, others = read_columns(path, ("vessel",), ("from", "to"), _REMEDY, encoding=options.encoding)
    if (table["to"] == "").all():  # An end date under a heading that we don't know would keep lapsed licences valid.
        for name in (name for name, cells in others.items() if cells.str.match(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}").any()):
            raise InputError(f"{path} has dates in the column {name}, but no column `valid to`. {_REMEDY}")
    table = table[table["vessel"] != ""]
    if table.empty:
        raise InputError(f"{path} lists no vessels. {_REMEDY}")
    return Licences(periods_by_vessel(table, options, str(path)))
