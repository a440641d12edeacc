"""Clean tracks as flat arrays: the form that inner loops take."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class TrackBatch:
    """Whole tracks, end to end, each in time order. All the hulls of one id are in the same batch.

    Track `k` is `tracks.iloc[k]`. Its positions are rows `starts[k]:starts[k + 1]` of the position arrays, and it
    may have none.
    """

    tracks: pd.DataFrame
    """One row a hull: `vessel_id`, `hull` (0 for the one with most positions), `shared_id` (several hulls use this id
    at once), `name`, `flag`, `ship_type` and `transponder` (`A`, `B` or `VMS`). Unknown text is empty."""
    starts: np.ndarray
    """int64, one longer than `tracks`."""
    time_s: np.ndarray
    """float64 seconds since 1970, UTC."""
    lon: np.ndarray
    lat: np.ndarray
    speed_kn: np.ndarray
    """As reported, or derived from the positions; NaN only where neither is possible. Likewise `course_deg`."""
    course_deg: np.ndarray
    heard_starts: np.ndarray
    """int64: as `starts`, for `heard_s`."""
    heard_s: np.ndarray
    """Times at which AIS was on but gave no usable position: static messages, and positions that cleaning dropped."""
