"""Gathered messages to a batch of clean tracks, with speeds, courses, segments and the times they were heard."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from darkwake.maps.geodesy import bearing_deg
from darkwake.tracks.batch import TRACK_DEFAULTS, TrackBatch, starts_of
from darkwake.tracks.cleaning.fates import REASONS, WILD, judge
from darkwake.tracks.cleaning.reach import Limits, apart_nm, integers, kernel, rows_with
from darkwake.tracks.reading.rows import IMPLIED
from darkwake.tracks.sorting import Gathered

_LONG_LEG_S = 1800.0


@dataclass(frozen=True)
class Cleaned:
    """Clean tracks, with what it takes to account for them."""

    batch: TrackBatch
    account: Counter[str]
    reported_kn: np.ndarray
    """For each position, the speed in the file, or NaN."""
    tables: np.ndarray
    """For each position, the number of its table."""
    wild_tables: np.ndarray
    """The same for each wild position."""


def _sort_by_time(messages: np.ndarray, starts: np.ndarray) -> None:
    time_s = messages["time_s"]
    steps_back = np.flatnonzero(time_s[1:] < time_s[:-1]) + 1
    vessels = np.searchsorted(starts, steps_back, "right") - 1
    plain = messages.view(f"V{messages.itemsize}")  # NumPy copies records field by field, and bytes at once.
    for vessel in np.flatnonzero(np.bincount(vessels[starts[vessels] != steps_back])):
        own = slice(starts[vessel], starts[vessel + 1])
        plain[own] = plain[own].take(time_s[own].argsort())


@kernel
def _lay_out(
    time_s: np.ndarray, fate: np.ndarray, starts: np.ndarray, hull_counts: np.ndarray, shared: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Track by track, the rows of its positions and the rows at which it was only heard, each with their starts.

    Nobody can tell which hull sent a message that has no usable position, so each gets the benefit of the doubt.
    """
    rows, heard = integers(len(fate), 0), integers(room, 0)
    row_starts, heard_starts = integers(hull_counts.sum() + 1, 0), integers(hull_counts.sum() + 1, 0)
    track = row_count = heard_count = 0
    for vessel in range(len(hull_counts)):
        start, end = starts[vessel], starts[vessel + 1]
        for hull in range(hull_counts[vessel]):
            own, passed, last_s = rows_with(fate[start:end], hull), 0, -np.inf
            for row in range(start, end):
                if fate[row] == hull:
                    rows[row_count] = row
                    row_count, passed, last_s = row_count + 1, passed + 1, time_s[row]
                elif time_s[row] != last_s and (passed == len(own) or time_s[row] != time_s[start + own[passed]]):
                    meanwhile = 0 < passed < len(own)
                    if (meanwhile or hull == 0) if fate[row] < 0 else (meanwhile and not shared[vessel]):
                        heard[heard_count] = row
                        heard_count, last_s = heard_count + 1, time_s[row]
            track += 1
            row_starts[track], heard_starts[track] = row_count, heard_count
    return rows[:row_count], row_starts, heard[:heard_count], heard_starts


@kernel
def _derive_motion(fixes: np.ndarray, starts: np.ndarray, limits: Limits) -> np.ndarray:
    """Fill in missing speeds and courses from the positions, and return each fix's segment."""
    segment = integers(len(fixes), 0)
    for track in range(len(starts) - 1):
        first, last = starts[track], starts[track + 1] - 1
        for row in range(first, last + 1 if last > first else first):
            fix = fixes[row]
            before_s = fix.time_s - fixes[row - 1].time_s if row > first else np.inf
            after_s = fixes[row + 1].time_s - fix.time_s if row < last else np.inf
            if row > first:
                segment[row] = segment[row - 1] + (before_s > limits.segment_gap_s)
            # The leg that ends here, unless it spans a silence and the next one doesn't.
            leg = row if before_s > max(_LONG_LEG_S, 3 * after_s) else row - 1
            start, end = fixes[leg], fixes[leg + 1]
            if np.isnan(fix.speed_kn):
                fix.speed_kn = 3600 * apart_nm(start, end) / (end.time_s - start.time_s)
            if np.isnan(fix.course_deg):
                still = row > first and end.lon == start.lon and end.lat == start.lat
                fix.course_deg = (
                    fixes[row - 1].course_deg if still else bearing_deg(start.lon, start.lat, end.lon, end.lat)
                )
    return segment


def clean(gathered: Gathered, limits: Limits) -> Cleaned:
    """Sort, split and clean. Every vessel gets at least one track, if only an empty one."""
    messages, starts = gathered.messages, gathered.starts
    _sort_by_time(messages, starts)
    fate, shared = judge(messages, starts, limits)
    hull_counts = np.maximum(np.maximum.reduceat(fate, starts[:-1]), 0) + 1
    room = int((fate < 0).sum() + (np.diff(starts) * hull_counts)[hull_counts > 1].sum())
    rows, row_starts, heard, heard_starts = _lay_out(messages["time_s"].copy(), fate, starts, hull_counts, shared, room)
    fixes = messages if len(rows) == len(messages) and not (hull_counts > 1).any() else messages.take(rows)
    reported_kn = fixes["speed_kn"].copy()
    segment = _derive_motion(fixes, row_starts, limits)
    vessel = np.repeat(np.arange(len(shared)), hull_counts)
    tracks = gathered.vessels.iloc[vessel].reset_index(drop=True)
    tracks = tracks.assign(hull=np.arange(len(vessel)) - starts_of(hull_counts)[vessel], shared_id=shared[vessel] > 0)
    batch = TrackBatch(
        tracks=tracks[["vessel_id", *TRACK_DEFAULTS]],
        starts=row_starts,
        heard_starts=heard_starts,
        heard_s=messages["time_s"][heard],
        segment=segment.astype(np.int32),
        receiver=fixes["receiver"].astype(np.int8),
        **{name: fixes[name].copy() for name in ("time_s", "lon", "lat", "speed_kn", "course_deg")},
    )
    lost = fate[(fate < 0) & (messages["table"] != IMPLIED)]
    account = Counter({"kept": len(rows)} | {reason: int((lost == code).sum()) for code, reason in REASONS.items()})
    return Cleaned(batch, account, reported_kn, fixes["table"].copy(), messages["table"][fate == WILD])
