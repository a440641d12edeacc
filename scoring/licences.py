"""Who may fish the zone, and when."""

import os
from dataclasses import dataclass

import numpy as np

from darkwake.files import InputError
from darkwake.tracks import ReadOptions
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.period_tables import periods_by_vessel
from darkwake.tracks.reading.side_tables import key_of, read_columns
from darkwake.tracks.silences_time import Periods

_REMEDY = "A licence table has the column vessel (or mmsi), and may have valid from and valid to."


@dataclass(frozen=True)
class Licences:
    """A vessel that is not listed has no licence."""

    vessels: dict[str, Periods]

    def check(self, vessel_ids: set[str], where: str) -> list[str]:
        """Refuse a list whose ids are of another kind than the tracks', as names are. Else give notes."""
        keys = set(map(key_of, vessel_ids))
        if keys & self.vessels.keys():
            return []
        listed, tracked = ({len(key) if key.isdigit() else 0 for key in ids} for ids in (self.vessels, keys))
        if not listed & tracked:
            raise InputError(
                f"{where} lists vessels such as {min(self.vessels)!r}, but the tracks' ids are such as {min(keys)!r}. "
                "Put the tracks' kind of id in a column `vessel_id`."
            )
        return [f"No vessel of {where} is among the tracks, so all count as unlicensed. Check the ids."]

    def held(self, batch: TrackBatch) -> np.ndarray:
        """For each position: 1 if its vessel had a licence then, else 0."""
        held = np.zeros(len(batch.time_s))
        for track, vessel in enumerate(map(key_of, batch.tracks["vessel_id"])):
            if vessel in self.vessels:
                rows = slice(*batch.starts[track : track + 2])
                held[rows] = self.vessels[vessel].overlap_s(batch.time_s[rows], batch.time_s[rows] + 1) > 0
        return held


def read_licences(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Licences:
    """A table of `vessel`, and optionally `valid from` and `valid to`. A last day is included; none is no limit."""
    options = options or ReadOptions()
    table, others = read_columns(path, ("vessel",), ("from", "to"), _REMEDY, encoding=options.encoding)
    # Dates under a heading that we don't know would leave a licence valid before its start, or after its end.
    dated = [name for name, cells in others.items() if cells.str.match(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}").any()]
    for role in (role for role in ("to", "from") if dated and (table[role] == "").all()):
        raise InputError(f"{path} has dates in the column {dated[0]}, but no column `valid {role}`. {_REMEDY}")
    table = table[table["vessel"] != ""]
    if table.empty:
        raise InputError(f"{path} lists no vessels. {_REMEDY}")
    return Licences(periods_by_vessel(table.assign(vessel=table["vessel"].map(key_of)), options, str(path)))
