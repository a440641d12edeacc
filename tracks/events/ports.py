"""Port visits: a stop, or a silence, between coming in and going out."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.events.rows import between_rows, runs, same_track
from darkwake.tracks.events.rules import KM_PER_NM, EventRules
from darkwake.tracks.silences_time import CUT_S

_BERTH_DEG = 0.005
_BERTH_NM = 0.3
_HARBOUR_DEG = 0.02


class _Limits(NamedTuple):
    entry_nm: float
    stop_kn: float
    start_kn: float
    silence_s: float


def find_berths(batch: TrackBatch, coast: Coast, rules: EventRules) -> pd.DataFrame:
    """`lon` and `lat` of each long stop by the shore at which no port is listed."""
    joined = same_track(batch.starts)
    joined[1:] &= np.abs(np.diff(batch.lon)) + np.abs(np.diff(batch.lat)) < _BERTH_DEG
    first, last = runs(batch.speed_kn <= rules.port_start_kn, joined)
    moved_nm = distance_nm(batch.lon[first], batch.lat[first], batch.lon[last], batch.lat[last])
    lasting = batch.time_s[last] - batch.time_s[first] >= rules.harbour_h * 3600
    rows = ((first + last) // 2)[lasting & (moved_nm < _BERTH_NM)]
    lon, lat = batch.lon[rows], batch.lat[rows]
    unlisted = coast.nearest_port(lon, lat, rules.port_entry_km / KM_PER_NM)[1] < 0
    return pd.DataFrame({"lon": lon, "lat": lat})[unlisted & (coast.shore_nm(lon, lat) < rules.harbour_shore_nm)]


def with_harbours(coast: Coast, berths: pd.DataFrame) -> Coast:
    """The same coast, with a port for each cluster of berths, named for the nearest listed one."""
    harbours = berths.groupby([(berths[axis] // _HARBOUR_DEG).to_numpy() for axis in ("lon", "lat")]).median()
    port_nm, port = coast.nearest_port(harbours["lon"].to_numpy(), harbours["lat"].to_numpy())
    names = coast.ports["name"].to_numpy()[port]
    harbours["name"] = [f"unlisted, {nm:.0f} nm from {name}" for nm, name in zip(port_nm, names, strict=True)]
    return Coast(coast.chart, pd.concat([coast.ports, harbours], ignore_index=True))


def find_port_visits(batch: TrackBatch, coast: Coast, rules: EventRules) -> pd.DataFrame:
    """A visit runs from the first position within the entry distance to the last within the exit distance."""
    exit_nm = rules.port_exit_km / KM_PER_NM
    port_nm, port = coast.ports_within(batch.lon, batch.lat, exit_nm)
    joined = same_track(batch.starts)
    joined[1:] &= np.diff(batch.time_s) < CUT_S
    # Heard in one port and next in another, a vessel has left, though nobody saw it.
    moved = np.flatnonzero((port[1:] != port[:-1]) & (port[1:] >= 0) & (port[:-1] >= 0)) + 1
    joined[moved] &= (
        distance_nm(batch.lon[moved - 1], batch.lat[moved - 1], batch.lon[moved], batch.lat[moved]) <= 2 * exit_nm
    )
    first, last = runs(port >= 0, joined)

    limits = _Limits(
        rules.port_entry_km / KM_PER_NM, rules.port_stop_kn, rules.port_start_kn, rules.port_silence_h * 3600
    )
    entry, berth, stopped_s = _stops(first, last, batch.time_s, batch.speed_kn, port_nm, limits)
    visit = berth >= 0
    details = {
        "place": coast.ports["name"].to_numpy()[port[berth[visit]]],
        "stopped_h": stopped_s[visit] / 3600,
        "open": np.isin(last[visit] + 1, batch.starts),
    }
    return between_rows("port_visit", batch, entry[visit], last[visit], **details)


@njit(cache=True, nogil=True)
def _stops(
    firsts: np.ndarray,
    lasts: np.ndarray,
    time_s: np.ndarray,
    speed_kn: np.ndarray,
    port_nm: np.ndarray,
    limits: _Limits,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each stretch near a port: the row of entry, that of the first stop (-1 if none), and the time stopped."""
    entry, berth, stopped_s = np.full(len(firsts), -1), np.full(len(firsts), -1), np.zeros(len(firsts))
    for k in range(len(firsts)):
        stopped = False
        for row in range(firsts[k], lasts[k] + 1):
            if entry[k] < 0:
                if port_nm[row] > limits.entry_nm:
                    continue
                entry[k] = row
            step_s = time_s[row + 1] - time_s[row] if row < lasts[k] else 0.0
            stopped = speed_kn[row] < limits.stop_kn or (stopped and not speed_kn[row] > limits.start_kn)
            if stopped or step_s >= limits.silence_s > 0:
                berth[k] = row if berth[k] < 0 else berth[k]
                stopped_s[k] += step_s
    return entry, berth, stopped_s
