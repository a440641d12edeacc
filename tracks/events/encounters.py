"""Encounters: two vessels side by side, slow, for hours, away from port.

The two may be in different batches, so each batch's slow ticks go to disk, filed by time. Each file is then searched
alone, and the pieces of an encounter that spans several are joined.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from numba import njit

from darkwake.maps.geodesy import NM_PER_DEG, distance_nm, wrap_deg
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.events.rows import runs
from darkwake.tracks.events.rules import KM_PER_NM, EventRules
from darkwake.tracks.events.ticks import TICK_S, on_ticks

_TICK = np.dtype([("tick", "i4"), ("track", "i4"), ("lon", "f4"), ("lat", "f4"), ("speed_kn", "f4")])
_PIECE = np.dtype(
    [(name, "i8") for name in ("track", "other_track", "first", "last", "slow")]
    + [(name, "f8") for name in ("lon", "lat", "end_lon", "end_lat", "apart_nm", "speed_kn")]
)
"""Successive ticks of one pair. `slow` counts those below the speed; `apart_nm` and `speed_kn` are sums."""
_BLOCK = 36  # Ticks that are filed together.
_FILES = 128
_BURST = 3.0  # Times the rule's speed: the median must be slow, but a tick above this ends an encounter.


class Encounters:
    """Give it every batch, then `find`. `folder` is for its scratch files."""

    def __init__(self, folder: Path, coast: Coast, rules: EventRules) -> None:
        self._folder, self._coast, self._rules = folder, coast, rules
        self._fewest = rules.encounter_h * 3600 / TICK_S

    def add(self, batch: TrackBatch, earlier_tracks: int) -> None:
        rules, ticks = self._rules, on_ticks(batch, self._rules.encounter_silence_h)
        joined = np.isfinite(ticks.speed_kn)
        # The slower of the steps on either side, so that the tick of coming alongside counts.
        speed_kn = np.fmin(ticks.speed_kn, np.roll(ticks.speed_kn, -1))
        first, last = runs(speed_kn < _BURST * rules.encounter_kn, joined)
        slow_so_far = np.r_[0, np.cumsum(speed_kn < 2 * rules.encounter_kn)]
        lasting = (last - first >= self._fewest) & (slow_so_far[last + 1] - slow_so_far[first] > self._fewest / 2)
        first, length = first[lasting], (last - first + 1)[lasting]
        rows = np.repeat(first - np.cumsum(length) + length, length) + np.arange(length.sum())
        rows = rows[self._at_sea(ticks.lon[rows], ticks.lat[rows])]

        file = (ticks.tick[rows] // _BLOCK % _FILES).astype(np.uint8)
        rows = rows[np.argsort(file, kind="stable")]
        records = np.empty(len(rows), _TICK)
        records["tick"], records["track"] = ticks.tick[rows], ticks.track[rows] + earlier_tracks
        records["lon"], records["lat"], records["speed_kn"] = ticks.lon[rows], ticks.lat[rows], speed_kn[rows]
        for number, part in enumerate(np.split(records, np.cumsum(np.bincount(file))[:-1])):
            with (self._folder / f"{number}.ticks").open("ab") as stream:
                stream.write(part.data)

    def find(self) -> pd.DataFrame:
        """One row for each pair's encounter, in which `track` and `other_track` count over all batches."""
        pieces = np.concatenate([np.empty(0, _PIECE), *map(self._pieces, sorted(self._folder.glob("*.ticks")))])
        pieces = pieces[np.lexsort([pieces[name] for name in ("first", "other_track", "track")])]
        joined = pieces["first"] == np.roll(pieces["last"], 1) + 1
        for name in ("track", "other_track"):
            joined &= pieces[name] == np.roll(pieces[name], 1)
        first, last = runs(np.ones(len(pieces), bool), joined)
        count = pieces["last"][last] - pieces["first"][first] + 1
        columns = {
            "event": "encounter",
            **{name: pieces[name][first] for name in ("track", "other_track", "lon", "lat")},
            **{name: pieces[name][last] for name in ("end_lon", "end_lat")},
            "start_s": pieces["first"][first] * float(TICK_S),
            "end_s": pieces["last"][last] * float(TICK_S),
            "apart_m": np.add.reduceat(pieces["apart_nm"], first) / count * KM_PER_NM * 1000,
            "speed_kn": np.add.reduceat(pieces["speed_kn"], first) / count,
        }
        return pd.DataFrame(columns)[(count - 1 >= self._fewest) & (np.add.reduceat(pieces["slow"], first) > count / 2)]

    def _at_sea(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        at_sea = self._coast.ports_within(lon, lat, self._rules.encounter_port_km / KM_PER_NM)[1] < 0
        at_sea[at_sea] = ~self._coast.near_shore(lon[at_sea], lat[at_sea], self._rules.encounter_shore_nm)
        return at_sea

    def _pieces(self, path: Path) -> np.ndarray:
        records = np.fromfile(path, _TICK)
        records = records[np.argsort(records["tick"] * 256.0 + records["lat"])]
        pieces = _pair(records, self._rules.encounter_m / 1000 / KM_PER_NM, self._rules.encounter_kn)
        at_edge = (pieces["first"] % _BLOCK == 0) | (pieces["last"] % _BLOCK == _BLOCK - 1)
        return pieces[at_edge | (pieces["last"] - pieces["first"] >= self._fewest)]


@njit(cache=True, nogil=True)
def _pair(records: np.ndarray, within_nm: float, slow_kn: float) -> np.ndarray:
    """Sweep each tick's vessels from south to north, and carry on the piece of each pair that is close."""
    pieces, count, latest = np.zeros(1024, _PIECE), 0, {(np.int64(0), np.int64(0)): 0}
    within_deg = within_nm / NM_PER_DEG
    for k in range(len(records)):
        one = records[k]
        across_deg = 1.01 * within_deg / np.cos(np.radians(min(abs(one.lat) + within_deg, 89.99)))
        for next_k in range(k + 1, len(records)):
            other = records[next_k]
            if other.tick != one.tick or other.lat - one.lat > within_deg:
                break
            if abs(wrap_deg(other.lon - one.lon)) > across_deg:
                continue
            apart_nm = distance_nm(
                np.float64(one.lon), np.float64(one.lat), np.float64(other.lon), np.float64(other.lat)
            )
            if apart_nm > within_nm:
                continue
            pair = np.int64(min(one.track, other.track)), np.int64(max(one.track, other.track))
            lon, lat = wrap_deg(one.lon + wrap_deg(other.lon - one.lon) / 2), (one.lat + other.lat) / 2
            if pair not in latest or pieces[latest[pair]].last != one.tick - 1:
                if count == len(pieces):
                    pieces = np.concatenate((pieces, np.zeros(count, _PIECE)))
                latest[pair], fresh = count, pieces[count]
                fresh.track, fresh.other_track = pair
                fresh.first, fresh.lon, fresh.lat = one.tick, lon, lat
                count += 1
            piece, speed_kn = pieces[latest[pair]], (one.speed_kn + other.speed_kn) / 2
            piece.last, piece.end_lon, piece.end_lat = one.tick, lon, lat
            piece.slow += speed_kn < slow_kn
            piece.apart_nm += apart_nm
            piece.speed_kn += speed_kn
    return pieces[:count]
