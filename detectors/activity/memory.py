"""What is remembered of a boat as its fixes go by: sums that fade with time, over six spans.

Each fix counts for the time that it stands for, so a sum means the same whatever the rate of reporting. The memory
runs forwards for the past, backwards for the future, and one fix at a time for an observer. Its kernels share this
file because Numba's cache misses a change to a callee in another.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from darkwake.detectors.activity.fixes import BREAK_H, TOP_KN, Fixes
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg

SPANS_H = tuple(0.1 * 4**power for power in range(6))
"""The time in which a fix fades to 1/e: from 6 minutes to 4 days, each four times the last."""
BERTH_NM = 0.2
"""A boat that stays this close to one spot is dwelling. It is more than the swing of one at anchor."""
_LONGEST_SHARE_H = 1.0  # A fix after a silence stands for no more than this.

_BOAT = "track time_s lon lat speed_kn dwell_h dwell_east dwell_north"
_BOAT += " open_h open_east open_north stride_h stride_east stride_north stride_kn made_good_kn turn surge_kn"
"""The last fix; the time and offset since the boat came to this spot; the stride under way, which is `open`; and the
last whole stride. A stride is a run of legs long enough for the error of a fix not to pass for a turn."""
_SUMS = (
    *("weight", "speed", "speed2", "still", "slow", "towing", "fast", "made_good", "turns", "surge"),
    *("age", "age2", "east", "north", "east2", "north2", "east_north", "age_east", "age_north"),
)
"""Weighted sums over each span. Ages, in hours, and offsets, in miles, are measured from the last fix."""

STRIDE_FEATURES = ("made_good_kn", "turn", "surge_kn", "stride_h", "dwell_h")
WINDOW_FEATURES = (
    *("speed_kn", "speed_sd_kn", "still", "slow", "towing", "fast", "made_good_kn", "turn", "surge_kn"),
    *("drift_kn", "straightness", "spread_nm2", "wander", "speed_z", "off_centre", "roundness", "coverage"),
)
_STRIDE, _EACH, _SPANS = len(STRIDE_FEATURES), len(WINDOW_FEATURES), len(SPANS_H)
_SIDE = _STRIDE + _SPANS * _EACH
PAST_FEATURES = 1 + _SIDE
"""The speed, then one side: the stride's features and each window's."""
CONTEXT_FEATURES = 1 + 2 * _SIDE + _SPANS * _EACH
"""The speed; the lesser of the two sides, feature by feature; the greater; and the windows of both sides as one."""

TILE = 120
"""Rows whose moments stay in the processor's cache. At a power of two they would crowd into part of it."""
_LANES = 8
"""The spans, and room to spare."""


def _record(names: Sequence[str], kind: str, shape: tuple[int, ...], others: list[Any]) -> np.dtype:
    """A field of this shape for each name, all of them again as one `table`, and then the other fields.

    The compiler works on four or eight numbers at once, but only where they lie side by side and it knows each offset.
    """
    fields: Any = dict(np.dtype([*((name, kind, shape) for name in names), *others]).fields or {})
    return np.dtype(fields | {"table": (np.dtype((kind, (len(names), *shape))), 0)})


_MEMORY = _record(
    _SUMS, "f8", (_LANES,), [("kept", "f8", _LANES), ("share", "f8", _LANES), *((n, "f8") for n in _BOAT.split())]
)
_MOMENTS = _record(_SUMS, "f8", (_SPANS, TILE), [("speed_kn", "f8", TILE), ("stride", "f4", (_STRIDE, TILE))])
"""What a memory held at each of some fixes."""
_WINDOWS = _record(WINDOW_FEATURES, "f4", (TILE,), [])
ROOM = np.dtype(
    [("past", _MOMENTS), ("future", _MOMENTS), ("before", _WINDOWS), ("after", _WINDOWS), ("both", _WINDOWS)]
)
"""For a kernel to work in. Its caller holds an array of one: Numba would free one whose records are in use."""

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
_part = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
_step = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)  # type: ignore[call-overload]


def blank_memory(count: int) -> np.ndarray:
    """Of boats that have not been heard."""
    memory = np.zeros(count, _MEMORY)
    memory["time_s"] = np.nan
    return memory


@_step
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


@_step
def _begin(boat: np.record) -> None:
    boat.dwell_h = boat.dwell_east = boat.dwell_north = boat.open_h = boat.open_east = boat.open_north = 0.0
    boat.stride_east = boat.stride_north = boat.turn = boat.surge_kn = 0.0
    boat.stride_h, boat.stride_kn, boat.made_good_kn = BREAK_H, boat.speed_kn, boat.speed_kn


@_step
def _sail(boat: np.record, hours: float, east: float, north: float, stride_h: float) -> None:
    boat.dwell_h, boat.dwell_east, boat.dwell_north = (
        boat.dwell_h + hours,
        boat.dwell_east + east,
        boat.dwell_north + north,
    )
    if boat.dwell_east**2 + boat.dwell_north**2 > BERTH_NM**2:
        boat.dwell_h = boat.dwell_east = boat.dwell_north = 0.0
    hours, east, north = boat.open_h + hours, boat.open_east + east, boat.open_north + north
    if hours >= stride_h:
        run_nm = np.sqrt(east**2 + north**2)
        both_nm2 = run_nm * np.sqrt(boat.stride_east**2 + boat.stride_north**2)
        # The sine of half the turn, which fades to 0 for strides under some 30 m.
        along_nm2 = east * boat.stride_east + north * boat.stride_north
        boat.turn = np.sqrt(max(both_nm2 - along_nm2, 0.0) / (2 * both_nm2 + 5e-4))
        boat.made_good_kn, boat.surge_kn = min(run_nm / hours, TOP_KN), abs(boat.speed_kn - boat.stride_kn)
        boat.stride_h, boat.stride_east, boat.stride_north, boat.stride_kn = hours, east, north, boat.speed_kn
        hours = east = north = 0.0
    boat.open_h, boat.open_east, boat.open_north = hours, east, north


@_step
def _shift(boat: np.record, span: int, hours: float, east: float, north: float) -> None:
    """Fade the moments of age and place, and measure them from a fix this much further on."""
    kept, weight = boat.kept[span], boat.weight[span]
    was_age, was_east, was_north = boat.age[span], boat.east[span], boat.north[span]
    age, to_east, to_north = was_age + hours * weight, was_east - east * weight, was_north - north * weight
    boat.age2[span] = kept * (boat.age2[span] + hours * (was_age + age))
    boat.east2[span] = kept * (boat.east2[span] - east * (was_east + to_east))
    boat.north2[span] = kept * (boat.north2[span] - north * (was_north + to_north))
    boat.east_north[span] = kept * (boat.east_north[span] - east * was_north - north * to_east)
    boat.age_east[span] = kept * (boat.age_east[span] + hours * was_east - east * age)
    boat.age_north[span] = kept * (boat.age_north[span] + hours * was_north - north * age)
    boat.age[span], boat.east[span], boat.north[span] = kept * age, kept * to_east, kept * to_north


@_step
def _add(boat: np.record, span: int, speed: float, made_good: float, turn: float, surge: float) -> None:
    kept, weight = boat.kept[span], boat.share[span]
    moving, over_slow, over_towing = _ramp(speed, 0.1, 0.4), _ramp(speed, 1.5, 3.0), _ramp(speed, 4.5, 6.0)
    boat.weight[span] = kept * boat.weight[span] + weight
    boat.speed[span] = kept * boat.speed[span] + weight * speed
    boat.speed2[span] = kept * boat.speed2[span] + weight * speed**2
    boat.still[span] = kept * boat.still[span] + weight * (1 - moving)
    boat.slow[span] = kept * boat.slow[span] + weight * (moving - over_slow)
    boat.towing[span] = kept * boat.towing[span] + weight * (over_slow - over_towing)
    boat.fast[span] = kept * boat.fast[span] + weight * _ramp(speed, 7.0, 9.0)
    boat.made_good[span] = kept * boat.made_good[span] + weight * made_good
    boat.turns[span] = kept * boat.turns[span] + weight * turn
    boat.surge[span] = kept * boat.surge[span] + weight * surge


@_part
def _fade_and_add(boat: np.record, lanes: int, hours: float, east: float, north: float) -> None:
    """`lanes` is an argument because a loop of known length would be unrolled, and take one span at a time."""
    speed_kn, made_good_kn, turn, surge_kn = boat.speed_kn, boat.made_good_kn, boat.turn, boat.surge_kn
    for span in range(lanes):
        _shift(boat, span, hours, east, north)
        _add(boat, span, speed_kn, made_good_kn, turn, surge_kn)


@_part
def _hear(boat: np.record, track: int, time_s: float, lon: float, lat: float, speed_kn: float, stride_h: float) -> None:
    hours = abs(time_s - boat.time_s) / 3600
    if hours <= BREAK_H and boat.track == track:
        east = wrap_deg(lon - boat.lon) * NM_PER_DEG * np.cos(np.radians((lat + boat.lat) / 2))
        north, kept = (lat - boat.lat) * NM_PER_DEG, np.exp(-hours / SPANS_H[-1])
        if np.isnan(speed_kn):
            speed_kn = np.sqrt(east**2 + north**2) / hours if hours > 0 else boat.speed_kn
        boat.speed_kn = min(speed_kn, TOP_KN)
        _sail(boat, hours, east, north, stride_h)
    else:
        hours, east, north, kept = BREAK_H, 0.0, 0.0, 0.0
        boat.speed_kn = 0.0 if np.isnan(speed_kn) else min(speed_kn, TOP_KN)
        _begin(boat)
    boat.track, boat.time_s, boat.lon, boat.lat = track, time_s, lon, lat
    share = min(hours, _LONGEST_SHARE_H) / SPANS_H[-1]
    for span in range(_SPANS - 1, -1, -1):
        boat.kept[span], boat.share[span] = kept, min(share, 1.0)
        share, kept = 4 * share, kept**4 if kept > 1e-8 else 0.0
    _fade_and_add(boat, np.int64(_LANES), hours, east, north)


@_step
def _follow(boat: np.record, fixes: Fixes, start: int, stop: int, step: int, stride_h: float) -> None:
    for row in range(start, stop, step):
        _hear(boat, fixes.track[row], fixes.time_s[row], fixes.lon[row], fixes.lat[row], fixes.speed_kn[row], stride_h)


@_part
def _note(boat: np.record, moments: np.record, row: int) -> None:
    moments.speed_kn[row] = boat.speed_kn
    stride = boat.made_good_kn, boat.turn, boat.surge_kn, boat.stride_h, boat.dwell_h
    for each in range(_STRIDE):
        moments.stride[each, row] = stride[each]
    for each in range(len(_SUMS)):
        for span in range(_SPANS):
            moments.table[each, span, row] = boat.table[each, span]


@_step
def _window(one: np.record, other: np.record, with_other: float, span: int, row: int, out: np.record) -> None:
    """Write the features of one side's sums or, if `with_other` is 1, of both. The other's ages are reversed."""
    at = span, row
    weight = one.weight[at] + with_other * other.weight[at]
    a, b = 1 / weight, with_other / weight
    speed, made_good = a * one.speed[at] + b * other.speed[at], a * one.made_good[at] + b * other.made_good[at]
    speed_sd = np.sqrt(max(a * one.speed2[at] + b * other.speed2[at] - speed**2, 0.0))
    age = a * one.age[at] - b * other.age[at]
    east, north = a * one.east[at] + b * other.east[at], a * one.north[at] + b * other.north[at]
    east2 = max(a * one.east2[at] + b * other.east2[at] - east**2, 0.0)
    north2 = max(a * one.north2[at] + b * other.north2[at] - north**2, 0.0)
    east_north = a * one.east_north[at] + b * other.east_north[at] - east * north
    # A line fitted to place against time: its slope is the drift, and what it leaves unexplained is the wander.
    per_age2 = 1 / (max(a * one.age2[at] + b * other.age2[at] - age**2, 0.0) + 1e-6)
    trend2 = (a * one.age_east[at] - b * other.age_east[at] - age * east) ** 2
    trend2 += (a * one.age_north[at] - b * other.age_north[at] - age * north) ** 2
    drift, spread = (np.sqrt(trend2) + 1e-6 * made_good) * per_age2, east2 + north2
    per_spread = 1 / (spread + 1e-4)
    out.speed_kn[row] = speed
    out.speed_sd_kn[row] = speed_sd
    out.still[row] = a * one.still[at] + b * other.still[at]
    out.slow[row] = a * one.slow[at] + b * other.slow[at]
    out.towing[row] = a * one.towing[at] + b * other.towing[at]
    out.fast[row] = a * one.fast[at] + b * other.fast[at]
    out.made_good_kn[row] = made_good
    out.turn[row] = a * one.turns[at] + b * other.turns[at]
    out.surge_kn[row] = a * one.surge[at] + b * other.surge[at]
    out.drift_kn[row] = drift
    out.straightness[row] = drift / (made_good + 0.05)
    out.spread_nm2[row] = spread
    out.wander[row] = max(spread - trend2 * per_age2, 0.0) * per_spread
    out.speed_z[row] = (one.speed_kn[row] - speed) / (speed_sd + 0.5)
    out.off_centre[row] = (east**2 + north**2) * per_spread
    out.roundness[row] = max(east2 * north2 - east_north**2, 0.0) * per_spread**2
    out.coverage[row] = min(weight, 2.0)


@_part
def _describe(one: np.record, other: np.record, with_other: float, span: int, count: int, out: np.record) -> None:
    for row in range(count):
        _window(one, other, with_other, span, row, out)


@_step
def _put(out: np.ndarray, feature: int, start: int, count: int, values: np.ndarray) -> None:
    for row in range(count):  # An unsigned index can't count from the end, so this is a plain copy.
        out[feature, np.uint64(start + row)] = values[row]


@_step
def _put_ordered(out: np.ndarray, feature: int, start: int, count: int, one: np.ndarray, other: np.ndarray) -> None:
    """The lesser of the two sides, and a side further on the greater."""
    for row in range(count):
        out[feature, np.uint64(start + row)] = min(one[row], other[row])
        out[feature + _SIDE, np.uint64(start + row)] = max(one[row], other[row])


@_kernel
def describe_past(
    fixes: Fixes,
    firsts: np.ndarray,
    rows: np.ndarray,
    owners: np.ndarray,
    memory: np.ndarray,
    stride_h: float,
    room: np.ndarray,
) -> np.ndarray:
    """A column of `PAST_FEATURES` for each `k`, once `memory[owners[k]]` has heard fixes `firsts[k]` to `rows[k]`."""
    out, past, before = np.empty((PAST_FEATURES, len(rows)), np.float32), room[0].past, room[0].before
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        for row in range(count):
            boat = memory[owners[start + row]]
            _follow(boat, fixes, firsts[start + row], rows[start + row] + 1, 1, stride_h)
            _note(boat, past, row)
        _put(out, 0, start, count, past.speed_kn)
        for each in range(_STRIDE):
            _put(out, 1 + each, start, count, past.stride[each])
        for span in range(_SPANS):
            _describe(past, past, 0.0, span, count, before)
            for each in range(_EACH):
                _put(out, 1 + _STRIDE + span * _EACH + each, start, count, before.table[each])
    return out


@_kernel
def remember_later(fixes: Fixes, ends: np.ndarray, later: np.ndarray, stride_h: float) -> None:
    """Give each blank memory all the fixes from the last back to its row in `ends`, which are in order."""
    row = len(fixes.track)
    for place in range(len(ends) - 1, -1, -1):
        later[place] = later[min(place + 1, len(ends) - 1)]
        _follow(later[place], fixes, row - 1, ends[place] - 1, -1, stride_h)
        row = ends[place]


@_kernel
def describe_context(
    fixes: Fixes, heard: int, rows: np.ndarray, memory: np.ndarray, later: np.ndarray, stride_h: float, room: np.ndarray
) -> np.ndarray:
    """A column of `CONTEXT_FEATURES` for each of `rows`. They don't tell before from after, so there is less to learn.

    The one `memory` has had the first `heard` fixes, and each of `later` all that follow its `TILE` of rows.
    """
    out, past, future = np.empty((CONTEXT_FEATURES, len(rows)), np.float32), room[0].past, room[0].future
    before, after, both = room[0].before, room[0].after, room[0].both
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        for row in range(count):
            _follow(memory[0], fixes, heard, rows[start + row] + 1, 1, stride_h)
            _note(memory[0], past, row)
            heard = rows[start + row] + 1
        boat, end = later[start // TILE], heard
        for row in range(count - 1, -1, -1):
            _follow(boat, fixes, end - 1, rows[start + row] - 1, -1, stride_h)
            _note(boat, future, row)
            end = rows[start + row]
        _put(out, 0, start, count, past.speed_kn)
        for each in range(_STRIDE):
            _put_ordered(out, 1 + each, start, count, past.stride[each], future.stride[each])
        for span in range(_SPANS):
            _describe(past, past, 0.0, span, count, before)
            _describe(future, future, 0.0, span, count, after)
            _describe(past, future, 1.0, span, count, both)
            for each in range(_EACH):
                at = 1 + span * _EACH + each
                _put_ordered(out, at + _STRIDE, start, count, before.table[each], after.table[each])
                _put(out, at + 2 * _SIDE, start, count, both.table[each])
    return out
