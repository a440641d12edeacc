"""Who may fish the zone, and when."""

import os
from dataclasses import dataclass

import numpy as np

from darkwake.tracks import ReadOptions
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.silences_coverage import read_coverage
from darkwake.tracks.silences_time import Periods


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
    return Licences(read_coverage(path, options).vessels)
