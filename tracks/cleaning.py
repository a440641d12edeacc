"""Each vessel's messages to clean tracks, with a reason for every one that is left out."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from darkwake.maps.geodesy import bearing_deg
from darkwake.tracks.batch import TRACK_DEFAULTS, TrackBatch, starts_of
from darkwake.tracks.hulls import WILD, Limits, apart_nm, assign_hulls, kernel
from darkwake.tracks.reading.rows import IMPLIED
from darkwake.tracks.sorting import Gathered

NO_POSITION, REPEAT = -2, -3
"""With `WILD`, what a message gets in place of a hull."""
_REASONS = {NO_POSITION: "no position", REPEAT: "repeat", WILD: "wild position"}
_SPIKE_FIXES = 3
"""The most fixes in one dash out and back."""
_STILL_NM = 1e-4


@dataclass(frozen=True)
class Cleaned:
    """Clean tracks, with what it takes to account for them."""

    batch: TrackBatch
    account: Counter[str]
    reported_kn: np.ndarray
    """For each position, the speed in the file, or NaN."""
    tables: np.ndarray
    """For each position, the number of its table."""


@kernel
def _sort_key(message: np.record) -> tuple[float, float, float, float, float, int]:
    """Time first. The rest makes the result the same in whatever order the rows came, and puts fuller rows first."""
    return (
        message.time_s,
        999.0 if np.isnan(message.lon) else message.lon,
        999.0 if np.isnan(message.lat) else message.lat,
        999.0 if np.isnan(message.speed_kn) else message.speed_kn,
        999.0 if np.isnan(message.course_deg) else message.course_deg,
        message.receiver,
    )


@kernel
def _order_ties(messages: np.ndarray) -> None:
    """Sort messages that are in time order already, by Shell's method within each run of equal times."""
    held = messages[:1].copy()
    start = 0
    for end in range(1, len(messages) + 1):
        if end < len(messages) and messages[end].time_s == messages[start].time_s:
            continue
        step = end - start
        while step > 1:
            step = max(step * 5 // 11, 1)
            for row in range(start + step, end):
                while row - step >= start and _sort_key(messages[row]) < _sort_key(messages[row - step]):
                    held[0] = messages[row]
                    messages[row] = messages[row - step]
                    messages[row - step] = held[0]
                    row -= step
        start = end


def _sort_by_time(messages: np.ndarray, starts: np.ndarray) -> None:
    time_s = messages["time_s"]
    steps_back = np.flatnonzero(time_s[1:] < time_s[:-1]) + 1
    vessels = np.searchsorted(starts, steps_back, "right") - 1
    for vessel in np.flatnonzero(np.bincount(vessels[starts[vessels] != steps_back])):
        own = messages[starts[vessel] : starts[vessel + 1]]
        own[:] = own.take(own["time_s"].argsort())


@kernel
def _top_speed_kn(fixes: np.ndarray, limits: Limits) -> float:
    """A little over the most that a hull keeps up: the speed that it reports, or makes, three times running."""
    top_kn = before_kn = earlier_kn = 0.0
    for fix in range(1, len(fixes)):
        speed_kn = fixes[fix].speed_kn
        if np.isnan(speed_kn):
            seconds = fixes[fix].time_s - fixes[fix - 1].time_s + limits.clock_error_s
            speed_kn = 3600 * apart_nm(fixes, fix - 1, fix) / seconds
        top_kn = max(top_kn, min(speed_kn, before_kn, earlier_kn))
        earlier_kn, before_kn = before_kn, speed_kn
    return max(limits.spike_kn, 1.3 * top_kn)


@kernel
def _too_fast(fixes: np.ndarray, first: int, second: int, top_kn: float, limits: Limits) -> bool:
    hours = (fixes[second].time_s - fixes[first].time_s + limits.clock_error_s) / 3600
    reach_nm = max(limits.spike_nm, hours * top_kn)
    most_nm = 60.1 * (abs(fixes[second].lon - fixes[first].lon) + abs(fixes[second].lat - fixes[first].lat))
    return most_nm > reach_nm and apart_nm(fixes, first, second) > reach_nm


@kernel
def _is_dash(fixes: np.ndarray, before: int, after: int, top_kn: float, limits: Limits) -> bool:
    """Whether the fixes between two others lie far off the way from one to the other, and too far for the time."""
    if not (_too_fast(fixes, before, before + 1, top_kn, limits) or _too_fast(fixes, after - 1, after, top_kn, limits)):
        return False
    out_nm, back_nm = apart_nm(fixes, before, before + 1), apart_nm(fixes, after - 1, after)
    rest_nm = apart_nm(fixes, before, after) + apart_nm(fixes, before + 1, after - 1)
    return min(out_nm, back_nm) > max(limits.spike_nm, rest_nm) and not _too_fast(fixes, before, after, top_kn, limits)


@kernel
def _spikes(fixes: np.ndarray, limits: Limits) -> np.ndarray:
    """The fixes of one hull that some vessel could have reached, but not this one."""
    wild, top_kn, last = np.zeros(len(fixes), np.bool_), _top_speed_kn(fixes, limits), len(fixes) - 1
    for count in range(1, _SPIKE_FIXES + 1):
        for before in range(last - count):
            after = before + count + 1
            if _is_dash(fixes, before, after, top_kn, limits) and not (wild[before] or wild[after]):
                wild[before + 1 : after] = True
    if last >= limits.hull_fixes:  # At either end there is no way back to judge by, so ask for a wider margin.
        wild[0] |= not wild[1] and _too_fast(fixes, 0, 1, 1.5 * top_kn, limits)
        wild[last] |= not wild[last - 1] and _too_fast(fixes, last - 1, last, 1.5 * top_kn, limits)
    return wild


@kernel
def _pick(messages: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some of the messages, whose rows are in order."""
    if len(rows) == len(messages):
        return messages
    picked = np.empty(len(rows), messages.dtype)
    for place in range(len(rows)):
        picked[place] = messages[rows[place]]
    return picked


@kernel
def _clean_vessel(messages: np.ndarray, fate: np.ndarray, limits: Limits) -> bool:
    """Give each of one id's messages its hull or its reason in `fate`, and say whether hulls share the id."""
    _order_ties(messages)
    rows, count = np.empty(len(messages), np.int64), 0
    for row in range(len(messages)):
        this, last = messages[row], messages[max(row - 1, 0)]
        if np.isnan(this.lon):
            fate[row] = NO_POSITION
        elif row and this.time_s == last.time_s and this.lon == last.lon and this.lat == last.lat:
            fate[row] = REPEAT
        else:
            rows[count] = row
            count += 1
    hulls, shared = assign_hulls(_pick(messages, rows[:count]), limits)
    hull_count = 0
    for fix in range(count):
        fate[rows[fix]] = hulls[fix]
        hull_count = max(hull_count, hulls[fix] + 1)
    for hull in range(hull_count):
        own = np.flatnonzero(fate == hull)
        wild, last_s = _spikes(_pick(messages, own), limits), -np.inf
        for fix in range(len(own)):
            if wild[fix]:
                fate[own[fix]] = WILD
            elif messages[own[fix]].time_s == last_s:
                fate[own[fix]] = REPEAT
            else:
                last_s = messages[own[fix]].time_s
    return shared


@kernel
def _clean_vessels(messages: np.ndarray, starts: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    fate, shared = np.empty(len(messages), np.int32), np.zeros(len(starts) - 1, np.bool_)
    for vessel in range(len(shared)):
        start, end = starts[vessel], starts[vessel + 1]
        shared[vessel] = _clean_vessel(messages[start:end], fate[start:end], limits)
    return fate, shared


@kernel
def _heard_rows(messages: np.ndarray, fate: np.ndarray, hull: int, shared: bool) -> np.ndarray:
    """The messages of an id that show that one of its hulls had AIS on, at a time when it has no position.

    Nobody can tell which hull sent a message without a position, so each gets the benefit of the doubt.
    """
    own = np.flatnonzero(fate == hull)
    rows, count, next_own, last_s = np.empty(len(messages) - len(own), np.int64), 0, 0, -np.inf
    for row in range(len(messages)):
        time_s = messages[row].time_s
        if fate[row] == hull:
            next_own, last_s = next_own + 1, time_s
        elif time_s != last_s and (next_own == len(own) or time_s != messages[own[next_own]].time_s):
            meanwhile = 0 < next_own < len(own)
            if (meanwhile or hull == 0) if fate[row] < 0 else (meanwhile and not shared):
                rows[count], last_s = row, time_s
                count += 1
    return rows[:count]


@kernel
def _derive_motion(fixes: np.ndarray, starts: np.ndarray, limits: Limits) -> np.ndarray:
    """Fill in missing speeds and courses from the positions, and return each fix's segment."""
    segment = np.zeros(len(fixes), np.int32)
    for track in range(len(starts) - 1):
        first, last = starts[track], starts[track + 1] - 1
        for fix in range(first, last + 1 if last > first else first):
            before_s = fixes[fix].time_s - fixes[fix - 1].time_s if fix > first else np.inf
            after_s = fixes[fix + 1].time_s - fixes[fix].time_s if fix < last else np.inf
            if fix > first:
                segment[fix] = segment[fix - 1] + (before_s > limits.segment_gap_s)
            # The leg that ends here, unless it spans a silence and the next one doesn't.
            leg = fix if before_s > max(1800.0, 3 * after_s) else fix - 1
            if np.isnan(fixes[fix].speed_kn):
                fixes[fix].speed_kn = 3600 * apart_nm(fixes, leg, leg + 1) / (fixes[leg + 1].time_s - fixes[leg].time_s)
            if np.isnan(fixes[fix].course_deg):
                start, end = fixes[leg], fixes[leg + 1]
                still = fix > first and abs(end.lon - start.lon) + abs(end.lat - start.lat) < _STILL_NM / 60
                course_deg = fixes[fix - 1].course_deg if still else bearing_deg(start.lon, start.lat, end.lon, end.lat)
                fixes[fix].course_deg = course_deg
    return segment


def clean(gathered: Gathered, limits: Limits) -> Cleaned:
    """Sort, split and clean. Every vessel gets at least one track, if only an empty one."""
    messages, starts = gathered.messages, gathered.starts
    _sort_by_time(messages, starts)
    fate, shared = _clean_vessels(messages, starts, limits)
    hull_counts = np.maximum(np.maximum.reduceat(fate, starts[:-1]), 0) + 1
    vessel = np.repeat(np.arange(len(shared)), hull_counts)
    hull = np.arange(len(vessel)) - starts_of(hull_counts)[vessel]
    rows, counts, heard, heard_counts = _lay_out(messages, fate, starts, vessel, hull, shared)
    fixes, track_starts = messages.take(rows), starts_of(counts)
    reported_kn = fixes["speed_kn"].copy()
    segment = _derive_motion(fixes, track_starts, limits)
    tracks = gathered.vessels.iloc[vessel].reset_index(drop=True).assign(hull=hull, shared_id=shared[vessel])
    batch = TrackBatch(
        tracks=tracks[["vessel_id", *TRACK_DEFAULTS]],
        starts=track_starts,
        heard_starts=starts_of(heard_counts),
        heard_s=np.array(heard, np.float64),
        segment=segment,
        receiver=fixes["receiver"].astype(np.int8),
        **{name: fixes[name].copy() for name in ("time_s", "lon", "lat", "speed_kn", "course_deg")},
    )
    lost = fate[(fate < 0) & (messages["table"] != IMPLIED)]
    account = Counter({"kept": len(rows)} | {reason: int((lost == code).sum()) for code, reason in _REASONS.items()})
    return Cleaned(batch, account, reported_kn, fixes["table"].copy())


@kernel
def _lay_out(
    messages: np.ndarray, fate: np.ndarray, starts: np.ndarray, vessel: np.ndarray, hull: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Track by track: the rows of its positions and their number, and the times it was heard and their number."""
    rows, counts, filled = np.empty(len(messages), np.int64), np.zeros(len(vessel), np.int64), 0
    heard_s, heard_counts, heard = np.empty(1024), np.zeros(len(vessel), np.int64), 0
    for track in range(len(vessel)):
        start, end = starts[vessel[track]], starts[vessel[track] + 1]
        for row in range(start, end):
            if fate[row] == hull[track]:
                rows[filled] = row
                filled, counts[track] = filled + 1, counts[track] + 1
        for row in _heard_rows(messages[start:end], fate[start:end], hull[track], shared[vessel[track]]):
            if heard == len(heard_s):
                heard_s = np.concatenate((heard_s, heard_s))
            heard_s[heard] = messages[start + row].time_s
            heard, heard_counts[track] = heard + 1, heard_counts[track] + 1
    return rows[:filled], counts, heard_s[:heard], heard_counts
