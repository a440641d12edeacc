"""Tracks cut into the pieces that are judged: trips, and spells of some days. Which of them are fit to judge."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numba import njit

from darkwake.detectors.gear.runs import Runs, ratio
from darkwake.detectors.gear.settings import FISHING_KN, LONGEST_STEP_S, TripRules
from darkwake.maps.geodesy import NM_PER_DEG, distance_nm, wrap_deg
from darkwake.tracks.batch import TrackBatch

SPELL_S = 7 * 86400.0
FINEST_S = 300.0
"""The paper's period. Reports that come more often add nothing."""
SPARSE = 3.0
"""A piece that was heard this many times less often than a model's period is judged by its profile."""
STILL, SHORT, PASSAGE = "does not move", "too short to judge", "hardly at fishing speed"
SELDOM = f"mostly heard over {LONGEST_STEP_S / 3600:.0f} h apart"
_CHUNK_ROWS = 60_000


def rows_of(pieces: pd.DataFrame) -> tuple[np.ndarray, Runs]:
    """The batch's rows in each piece, end to end."""
    runs = Runs((pieces["end"] - pieces["first"]).to_numpy())
    return runs.spread(pieces["first"].to_numpy()) + runs.place, runs


def in_chunks(pieces: pd.DataFrame, sizes: np.ndarray) -> Iterator[pd.DataFrame]:
    """The pieces, few enough at a time for their arrays to stay in the processor's cache. Always at least one chunk."""
    cuts = [0, *(np.flatnonzero(np.diff(np.cumsum(sizes) // _CHUNK_ROWS)) + 1), len(pieces)]
    return (pieces.iloc[cuts[k] : cuts[k + 1]] for k in range(len(cuts) - 1))


def plane_nm(lon: np.ndarray, lat: np.ndarray, runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    """Miles east and north of each run's first position, on a plane that is true at its mean latitude."""
    east_deg = runs.cumsum(wrap_deg(runs.step(lon)))
    scale = runs.spread(np.cos(np.radians(runs.mean(lat))))
    return east_deg * scale * NM_PER_DEG, (lat - runs.spread(lat[runs.first])) * NM_PER_DEG


@njit(cache=True, nogil=True)
def _staying(
    starts: np.ndarray, time_s: np.ndarray, lon: np.ndarray, lat: np.ndarray, stay_s: float, stay_deg: float
) -> np.ndarray:
    """For each position: whether the step to it is part of a stay."""
    staying = np.zeros(len(time_s), np.bool_)
    for track in range(len(starts) - 1):
        anchor, end = starts[track], starts[track + 1]
        while anchor < end:
            scale, row = np.cos(np.radians(lat[anchor])), anchor + 1
            while row < end:
                if (wrap_deg(lon[row] - lon[anchor]) * scale) ** 2 + (lat[row] - lat[anchor]) ** 2 > stay_deg**2:
                    break
                row += 1
            if time_s[row - 1] - time_s[anchor] >= stay_s:
                for within in range(anchor + 1, row):
                    staying[within] = True
            anchor = row
    return staying


def find_pieces(batch: TrackBatch, rules: TripRules) -> pd.DataFrame:
    """Every trip and every spell, one a row.

    A `trip` lies between stays or long silences, and is `whole` with a stay at both ends. No list of ports is used:
    most fishing harbours are on none, and labelled tracks often come with shifted positions. A spell is a week of a
    track at most, stays and all.

    Each is rows `first:end` of a `track`, from `start_s` to `end_s`. It was heard at sea for some `hours`, usually
    every `interval_s` and at worst after `longest_s`. Its `cause` keeps it from being judged, unless that is empty.
    """
    staying = _staying(
        batch.starts, batch.time_s, batch.lon, batch.lat, rules.stay_h * 3600.0, rules.stay_nm / NM_PER_DEG
    )
    silent = np.setdiff1d(np.flatnonzero(np.diff(batch.time_s) >= rules.night_h * 3600) + 1, batch.starts)
    apart_nm = distance_nm(batch.lon[silent - 1], batch.lat[silent - 1], batch.lon[silent], batch.lat[silent])
    staying[silent[apart_nm <= rules.night_nm]] = True
    sailing = np.zeros(len(staying) + 1, bool)
    sailing[1:-1] = ~staying[1:] & (np.diff(batch.time_s) < rules.silence_h * 3600)
    sailing[batch.starts] = False
    first, last = np.flatnonzero(np.diff(sailing)).reshape(-1, 2).T
    whole = staying[first] & np.append(staying, False)[last + 1]
    trips = _measured(batch, first, last + 1, sailing, rules).assign(trip=True, whole=whole)
    cuts = _spell_cuts(batch)
    spells = _measured(batch, cuts[:-1], cuts[1:], sailing, rules).assign(trip=False, whole=False)
    return pd.concat([trips[trips["cause"] != STILL], spells], ignore_index=True)


def _spell_cuts(batch: TrackBatch) -> np.ndarray:
    """Rows that cut each track into equal parts of a week at most. A silence of over a week is in none."""
    runs = Runs(np.diff(np.union1d(batch.starts, np.flatnonzero(np.diff(batch.time_s) > SPELL_S) + 1)))
    since_s = batch.time_s - runs.spread(batch.time_s[runs.first])
    length_s = since_s[runs.last] + 1
    part = (since_s * runs.spread(np.ceil(length_s / SPELL_S) / length_s)).astype(np.int64)
    return np.append(np.flatnonzero(runs.begins(part)), len(part))


def _measured(
    batch: TrackBatch, first: np.ndarray, end: np.ndarray, sailing: np.ndarray, rules: TripRules
) -> pd.DataFrame:
    pieces = pd.DataFrame({"track": np.searchsorted(batch.starts, first, "right") - 1, "first": first, "end": end})
    rows, runs = rows_of(pieces)
    step_s, speed_kn, at_sea = runs.step(batch.time_s[rows]), batch.speed_kn[rows], sailing[rows]
    heard_s = step_s * ((step_s <= LONGEST_STEP_S) & at_sea)
    hours = runs.sum(heard_s) / 3600
    east_nm, north_nm = plane_nm(batch.lon[rows], batch.lat[rows], runs)
    span_nm = np.hypot(runs.range(east_nm), runs.range(north_nm))
    short = (hours < rules.shortest_h) | (runs.sum(heard_s > 0) + 1 < rules.fewest_positions)
    causes = {
        STILL: (span_nm < rules.least_span_nm) & (runs.counts > 1),
        SELDOM: short & (runs.sum(step_s > LONGEST_STEP_S) > runs.counts / 2),
        SHORT: short,
        PASSAGE: runs.sum(heard_s * (speed_kn < FISHING_KN)) / 3600 < rules.least_fishing_share * hours,
    }
    return pieces.assign(
        start_s=batch.time_s[first],
        end_s=batch.time_s[end - 1],
        hours=hours,
        interval_s=ratio(runs.sum(heard_s), runs.sum(np.minimum(heard_s, FINEST_S))) * FINEST_S,
        longest_s=runs.max(step_s),
        cause=np.select(list(causes.values()), list(causes), ""),
    )
