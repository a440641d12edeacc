"""Encounters: two vessels side by side, slow, for hours, away from port.

The two may be in different batches, so each batch's slow ticks are put aside, in drawers by time and latitude. Each
drawer is then searched alone, and the pieces of an encounter that spans several are joined.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from darkwake.files.scratch import Scratch, Stored
from darkwake.files.workers import Workers
from darkwake.maps.geodesy import NM_PER_DEG, distance_nm, wrap_deg
from darkwake.tracks.batch import TrackBatch, starts_of
from darkwake.tracks.coast import Coast
from darkwake.tracks.events.rows import runs
from darkwake.tracks.events.rules import KM_PER_NM, EventRules
from darkwake.tracks.events.ticks import TICK_S, on_ticks

_TICK = np.dtype(
    [
        ("tick", "i4"),
        ("track", "i4"),
        ("lon", "f4"),
        ("lat", "f4"),
        ("speed_kn", "f4"),
        ("guest", "?"),
        ("crossing", "?"),
    ]
)
"""A `guest` is a copy, for the band of latitude just south of it. `crossing` is in another band a tick away."""
_PIECE = np.dtype(
    [(name, "i8") for name in ("track", "other_track", "first", "last", "slow", "crossing")]
    + [(name, "f8") for name in ("lon", "lat", "end_lon", "end_lat", "apart_nm", "speed_kn")]
)
"""Successive ticks of one pair. `slow` counts those below the speed; `apart_nm` and `speed_kn` are sums."""
_BLOCK, _BAND_DEG = 36, 1.0  # The ticks, and the latitudes, that are filed together.
_DRAWERS = 128
_JOB_TICKS = 250_000  # Drawers are searched together until they hold so many.
_BURST = 3.0  # Times the rule's speed: the median must be slow, but a tick above this ends an encounter.


class Filed(NamedTuple):
    """A batch's slow ticks. Those of drawer `k` are rows `starts[k]:starts[k + 1]`."""

    ticks: Stored
    starts: np.ndarray


@dataclass(frozen=True, eq=False)
class Encounters:
    """Have it `file` every batch, then `find`."""

    scratch: Scratch
    coast: Coast
    rules: EventRules

    @property
    def _fewest(self) -> float:
        return self.rules.encounter_h * 3600 / TICK_S

    @property
    def _within_nm(self) -> float:
        return self.rules.encounter_m / 1000 / KM_PER_NM

    def file(self, batch: TrackBatch) -> Filed:
        rules, ticks = self.rules, on_ticks(batch, self.rules.encounter_silence_h)
        joined = np.isfinite(ticks.speed_kn)
        # The slower of the steps on either side, so that the tick of coming alongside counts.
        speed_kn = np.fmin(ticks.speed_kn, np.roll(ticks.speed_kn, -1))
        first, last = runs(speed_kn < _BURST * rules.encounter_kn, joined)
        slow_so_far = np.r_[0, np.cumsum(speed_kn < 2 * rules.encounter_kn)]
        lasting = (last - first >= self._fewest) & (slow_so_far[last + 1] - slow_so_far[first] > self._fewest / 2)
        first, length = first[lasting], (last - first + 1)[lasting]
        rows = np.repeat(first - np.cumsum(length) + length, length) + np.arange(length.sum())
        rows = rows[self._at_sea(ticks.lon[rows], ticks.lat[rows])]
        records = np.zeros(len(rows), _TICK)
        records["tick"], records["track"] = ticks.tick[rows], ticks.track[rows]
        records["lon"], records["lat"], records["speed_kn"] = ticks.lon[rows], ticks.lat[rows], speed_kn[rows]
        records, drawer = _in_drawers(records, 1.01 * self._within_nm / NM_PER_DEG)
        starts = starts_of(np.bincount(drawer, minlength=_DRAWERS))
        return Filed(self.scratch.put(records.take(np.argsort(drawer, kind="stable"))), starts)

    def find(self, filed: list[tuple[Filed, int]], workers: Workers) -> pd.DataFrame:
        """One row for each pair's encounter. With each batch comes the number of tracks before it."""
        before = sum((each.starts for each, _ in filed), np.zeros(_DRAWERS + 1, int))
        drawers = np.flatnonzero(np.diff(before))
        groups = np.split(drawers, np.flatnonzero(np.diff(before[drawers] // _JOB_TICKS)) + 1)
        found = workers.run((partial(self._search, filed, group) for group in groups), [self, filed])
        pieces = np.concatenate(list(found))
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
        at_sea = self.coast.ports_within(lon, lat, self.rules.encounter_port_km / KM_PER_NM)[1] < 0
        at_sea[at_sea] = ~self.coast.near_shore(lon[at_sea], lat[at_sea], self.rules.encounter_shore_nm)
        return at_sea

    def _search(self, filed: list[tuple[Filed, int]], drawers: np.ndarray) -> np.ndarray:
        """The pieces in these drawers that are long enough, or may go on in another."""
        kept = [np.empty(0, _PIECE)]
        for drawer in drawers:
            parts = []
            for (ticks, starts), earlier_tracks in filed:
                if starts[drawer] < starts[drawer + 1]:
                    parts.append(self.scratch.get(ticks.part(*starts[drawer : drawer + 2])))
                    parts[-1]["track"] += earlier_tracks
            records = np.concatenate(parts)
            records = records.take(np.argsort(records["tick"] * 256.0 + records["lat"]))
            pieces = _pair(records, self._within_nm, self.rules.encounter_kn)
            cut = (pieces["first"] % _BLOCK == 0) | (pieces["last"] % _BLOCK == _BLOCK - 1) | (pieces["crossing"] > 0)
            kept.append(pieces[cut | (pieces["last"] - pieces["first"] >= self._fewest)])
        return np.concatenate(kept)


def _in_drawers(records: np.ndarray, margin_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """The ticks with their guests, and the drawer of each. A pair is found in the band of its southern vessel."""
    lat, band_deg = records["lat"].astype(float), max(_BAND_DEG, 2 * margin_deg)
    band = np.floor(lat / band_deg).astype(np.int32)
    steps = np.flatnonzero(np.diff(band))
    records["crossing"][np.r_[steps, steps + 1]] = True
    by_edge = lat - band * band_deg <= margin_deg
    guests = records[by_edge]
    guests["guest"] = True
    records, band = np.append(records, guests), np.append(band, band[by_edge] - 1)
    return records, ((records["tick"] // _BLOCK * 37 + band) % _DRAWERS).astype(np.uint8)


@njit(cache=True, nogil=True)
def _pair(records: np.ndarray, within_nm: float, slow_kn: float) -> np.ndarray:
    """Sweep each tick's vessels from south to north, and carry on the piece of each pair that is close."""
    pieces, count, latest = np.zeros(1024, _PIECE), 0, {(np.int64(0), np.int64(0)): 0}
    within_deg = within_nm / NM_PER_DEG
    for k in range(len(records)):
        one = records[k]
        if one.guest:
            continue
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
            piece.crossing += one.crossing or other.crossing
            piece.apart_nm += apart_nm
            piece.speed_kn += speed_kn
    return pieces[:count]
