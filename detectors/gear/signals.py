"""Pieces of track as signals of one period, from which features are worked out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from darkwake.detectors.gear.runs import Runs
from darkwake.detectors.gear.settings import FISHING_KN, LONGEST_STEP_S
from darkwake.detectors.gear.trips import in_chunks, plane_nm, rows_of
from darkwake.tracks.batch import TrackBatch


@dataclass(frozen=True, eq=False)
class Signals:
    """One run of samples for each piece. Positions are interpolated; speed and course are the nearest report's."""

    runs: Runs
    period_s: float
    x: np.ndarray
    """Nautical miles east of the piece's first position. Likewise `y`, north."""
    y: np.ndarray
    speed_kn: np.ndarray
    course_deg: np.ndarray
    heard: np.ndarray
    """False within a silence, where the samples are only a straight line."""

    @property
    def pressure(self) -> np.ndarray:
        """The paper's pen: up, at 0, from 5 kn, and pressed harder the slower the boat is."""
        return np.maximum(1 - self.speed_kn / FISHING_KN, 0)


def signals_of(batch: TrackBatch, pieces: pd.DataFrame, period_s: float) -> Iterator[Signals]:
    """The signals of the pieces in order, a chunk of them at a time."""
    counts = ((pieces["end_s"] - pieces["start_s"]) // period_s + 1).to_numpy(np.int64)
    for chunk in in_chunks(pieces.assign(samples=counts), counts):
        yield _resampled(batch, chunk, period_s)


def _resampled(batch: TrackBatch, pieces: pd.DataFrame, period_s: float) -> Signals:
    rows, reports = rows_of(pieces)
    runs, start_s = Runs(pieces["samples"].to_numpy()), pieces["start_s"].to_numpy()
    # One clock for the chunk, on which a sample's time is its row.
    tick = (batch.time_s[rows] - reports.spread(start_s)) / period_s
    before = np.searchsorted(tick + reports.spread(runs.first), runs.rows, "right") - 1
    after = np.minimum(before + 1, runs.spread(reports.last))
    length = tick[after] - tick[before]
    share = (runs.place - tick[before]) / np.maximum(length, 1e-9) * (length > 0)
    x, y = (nm[before] + share * (nm[after] - nm[before]) for nm in plane_nm(batch.lon[rows], batch.lat[rows], reports))
    nearest = rows[np.where(share < 0.5, before, after)]
    speed_kn = batch.speed_kn[nearest]
    if np.isnan(speed_kn).any():
        speed_kn = np.where(np.isnan(speed_kn), np.hypot(runs.step(x), runs.step(y)) * 3600 / period_s, speed_kn)
    heard = (length * period_s <= LONGEST_STEP_S) | (share == 0)
    return Signals(runs, period_s, x, y, speed_kn, batch.course_deg[nearest], heard)
