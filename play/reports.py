"""What a voyage's AIS sent, as a track table and as a file."""

import os
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.agents.synthetic import NAME
from darkwake.files import InputError
from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks.batch import to_timestamps
from darkwake.tracks.writing import track_writer

REPORTED = ("time_s", "lon", "lat", "speed_kn", "course_deg")


def track_of(reports: np.ndarray, start_s: float, vessel_id: str) -> pd.DataFrame:
    """From rows of `REPORTED`, with the precision of AIS."""
    time_s, lon, lat, speed_kn, course_deg = np.reshape(reports, (-1, len(REPORTED))).T
    return pd.DataFrame(
        {
            "vessel_id": vessel_id,
            "timestamp": to_timestamps(np.round(start_s + time_s)),
            "lon": wrap_deg(lon).round(6),
            "lat": lat.round(6),
            "speed_kn": speed_kn.round(1),
            "course_deg": np.round(course_deg * 10) % 3600 / 10,
            "name": NAME,
            "synthetic": True,
        }
    )


def reports_of(fixes: np.ndarray) -> np.ndarray:
    return np.column_stack([fixes[name] for name in REPORTED])


def save_track(track: pd.DataFrame, out: str | os.PathLike[str]) -> Path:
    """Write to `out`, or to the first of NAME-2, NAME-3 and so on that is free."""
    if track.empty:
        raise InputError("Nothing to save: AIS has sent nothing yet.")
    out = Path(out)
    names = (out.with_stem(f"{out.stem}-{number}") if number > 1 else out for number in count(1))
    path = next(name for name in names if not os.path.lexists(name))
    with track_writer(path) as writer:
        writer.write(track)
    return path
