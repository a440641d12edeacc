"""What every finder returns: one row an event."""

from typing import Any

import numpy as np
import pandas as pd

from darkwake.tracks.batch import TrackBatch


def between_rows(event: str, batch: TrackBatch, first: np.ndarray, last: np.ndarray, **details: Any) -> pd.DataFrame:
    """Events that run from one position of a batch to another."""
    columns = {
        "event": event,
        "track": np.searchsorted(batch.starts, first, side="right") - 1,
        "start_s": batch.time_s[first],
        "end_s": batch.time_s[last],
        "lon": batch.lon[first],
        "lat": batch.lat[first],
        "end_lon": batch.lon[last],
        "end_lat": batch.lat[last],
    }
    return pd.DataFrame(columns | details)


def runs(chosen: np.ndarray, joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last row of each run of `chosen` rows. `joined` says if a row carries on from the one before."""
    carries_on = np.zeros(len(chosen) + 1, bool)
    carries_on[1:-1] = chosen[1:] & chosen[:-1] & joined[1:]
    return np.flatnonzero(chosen & ~carries_on[:-1]), np.flatnonzero(chosen & ~carries_on[1:])


def same_track(starts: np.ndarray) -> np.ndarray:
    """Whether each row is of the same track as the one before."""
    joined = np.ones(starts[-1] + 1, bool)
    joined[starts] = False
    return joined[:-1]
