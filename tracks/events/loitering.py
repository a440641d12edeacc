"""Loitering: hours of slow movement far from land."""

import numpy as np
import pandas as pd
from numba import njit

from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.events.rules import EventRules
from darkwake.tracks.events.ticks import TICK_S, on_ticks

_HOUR = 3600 // TICK_S


def find_loitering(batch: TrackBatch, coast: Coast, rules: EventRules) -> pd.DataFrame:
    ticks = on_ticks(batch, rules.loitering_silence_h)
    first, last, speed_kn = _slow_spells(ticks.speed_kn, rules.loitering_kn, rules.loitering_h * _HOUR)
    samples = (first, (first + last) // 2, last)
    shore_nm = np.mean([coast.shore_nm(ticks.lon[rows], ticks.lat[rows]) for rows in samples], axis=0)
    columns = {
        "event": "loitering",
        "track": ticks.track[first],
        "start_s": ticks.tick[first] * float(TICK_S),
        "end_s": ticks.tick[last] * float(TICK_S),
        "lon": ticks.lon[first],
        "lat": ticks.lat[first],
        "end_lon": ticks.lon[last],
        "end_lat": ticks.lat[last],
        "speed_kn": speed_kn,
    }
    return pd.DataFrame(columns)[shore_nm >= rules.loitering_shore_nm]


@njit(cache=True, nogil=True)
def _slow_spells(speed_kn: np.ndarray, slow_kn: float, fewest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Spells made of slow hours. An hour may begin at any tick, so that the clock's hours don't decide the result."""
    firsts, lasts, speeds = [0][:0], [0][:0], [0.0][:0]
    first = last = -1
    for k in range(_HOUR, len(speed_kn) + 1):
        if k < len(speed_kn) and not speed_kn[k - _HOUR + 1 : k + 1].sum() < slow_kn * _HOUR:
            continue
        if k - _HOUR > last or k == len(speed_kn):
            # The first and last hours may take in some of the steaming on either side.
            while first < last and speed_kn[first + 1] >= slow_kn:
                first += 1
            while first < last and speed_kn[last] >= slow_kn:
                last -= 1
            if last - first >= fewest:
                firsts.append(first)
                lasts.append(last)
                speeds.append(speed_kn[first + 1 : last + 1].mean())
            first = k - _HOUR
        last = k
    return np.array(firsts), np.array(lasts), np.array(speeds)
