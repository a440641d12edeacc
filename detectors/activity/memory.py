"""What is remembered of a boat as its fixes go by: sums that fade with time, over six spans.

Each fix counts for the time that it stands for, so a sum means the same whatever the rate of reporting. The memory
runs forwards for the past, backwards for the future, and one fix at a time for an observer. Its kernels share this
file because Numba's cache misses a change to a callee in another.
"""

from typing import NamedTuple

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
BOAT = np.dtype([(name, "f8") for name in _BOAT.split()])
"""The last fix; the time and offset since the boat came to this spot; the stride under way, which is `open`; and the
last whole stride. A stride is a run of legs long enough for the error of a fix not to pass for a turn."""
_WINDOW = "weight speed speed2 still slow towing fast made_good turn surge"
_WINDOW += " age age2 east north east2 north2 east_north age_east age_north"
WINDOW = np.dtype([(name, "f8") for name in _WINDOW.split()])
"""Weighted sums over one span. Ages, in hours, and offsets, in miles, are measured from the last fix."""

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

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
_step = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)  # type: ignore[call-overload]


class Memory(NamedTuple):
    """A row for each boat, or for each of some moments."""

    boats: np.ndarray
    windows: np.ndarray

    @classmethod
    def blank(cls, count: int) -> "Memory":
        """Of boats that have not been heard."""
        memory = cls(np.zeros(count, BOAT), np.zeros((count, _SPANS), WINDOW))
        memory.boats["time_s"] = np.nan
        return memory

    def part(self, start: int, end: int) -> "Memory":
        return Memory(self.boats[start:end], self.windows[start:end])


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
def _shift(sums: np.record, kept: float, hours: float, east: float, north: float) -> None:
    """Fade the moments of age and place, and measure them from a fix this much further on."""
    age, to_east, to_north = (
        sums.age + hours * sums.weight,
        sums.east - east * sums.weight,
        sums.north - north * sums.weight,
    )
    sums.age2 = kept * (sums.age2 + hours * (sums.age + age))
    sums.east2 = kept * (sums.east2 - east * (sums.east + to_east))
    sums.north2 = kept * (sums.north2 - north * (sums.north + to_north))
    sums.east_north = kept * (sums.east_north - east * sums.north - north * to_east)
    sums.age_east = kept * (sums.age_east + hours * sums.east - east * age)
    sums.age_north = kept * (sums.age_north + hours * sums.north - north * age)
    sums.age, sums.east, sums.north = kept * age, kept * to_east, kept * to_north


@_step
def _add(sums: np.record, kept: float, weight: float, boat: np.record) -> None:
    speed = boat.speed_kn
    moving, over_slow, over_towing = _ramp(speed, 0.1, 0.4), _ramp(speed, 1.5, 3.0), _ramp(speed, 4.5, 6.0)
    sums.weight = kept * sums.weight + weight
    sums.speed = kept * sums.speed + weight * speed
    sums.speed2 = kept * sums.speed2 + weight * speed**2
    sums.still = kept * sums.still + weight * (1 - moving)
    sums.slow = kept * sums.slow + weight * (moving - over_slow)
    sums.towing = kept * sums.towing + weight * (over_slow - over_towing)
    sums.fast = kept * sums.fast + weight * _ramp(speed, 7.0, 9.0)
    sums.made_good = kept * sums.made_good + weight * boat.made_good_kn
    sums.turn = kept * sums.turn + weight * boat.turn
    sums.surge = kept * sums.surge + weight * boat.surge_kn


@_kernel
def sweep(
    fixes: Fixes,
    rows: np.ndarray,
    owners: np.ndarray,
    memory: Memory,
    slots: np.ndarray,
    moments: Memory,
    stride_h: float,
) -> None:
    """Tell the fixes in `rows`, in turn, each to its owner's memory. Copy that to its slot in `moments`, unless -1."""
    windows, kept_windows = memory.windows, moments.windows
    for place in range(len(rows)):
        row, owner, slot = rows[place], owners[place], slots[place]
        boat, speed_kn = memory.boats[owner], fixes.speed_kn[row]
        hours, lon, lat = abs(fixes.time_s[row] - boat.time_s) / 3600, fixes.lon[row], fixes.lat[row]
        if hours <= BREAK_H and boat.track == fixes.track[row]:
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
        boat.track, boat.time_s, boat.lon, boat.lat = fixes.track[row], fixes.time_s[row], lon, lat
        share = min(hours, _LONGEST_SHARE_H) / SPANS_H[-1]
        for span in range(_SPANS - 1, -1, -1):
            sums = windows[owner, span]
            _shift(sums, kept, hours, east, north)
            _add(sums, kept, min(share, 1.0), boat)
            if slot >= 0:
                kept_windows[slot, span] = sums
            share, kept = 4 * share, kept**4 if kept > 1e-8 else 0.0
        if slot >= 0:
            moments.boats[slot] = boat


@_step
def _window(one: np.record, other: np.record, with_other: float, speed_kn: float) -> tuple[float, ...]:
    """The `WINDOW_FEATURES` of one side's sums or, if `with_other` is 1, of both. The other's ages are reversed."""
    weight = one.weight + with_other * other.weight
    a, b = 1 / weight, with_other / weight
    speed, made_good = a * one.speed + b * other.speed, a * one.made_good + b * other.made_good
    speed_sd = np.sqrt(max(a * one.speed2 + b * other.speed2 - speed**2, 0.0))
    age, east, north = a * one.age - b * other.age, a * one.east + b * other.east, a * one.north + b * other.north
    east2 = max(a * one.east2 + b * other.east2 - east**2, 0.0)
    north2 = max(a * one.north2 + b * other.north2 - north**2, 0.0)
    east_north = a * one.east_north + b * other.east_north - east * north
    # A line fitted to place against time: its slope is the drift, and what it leaves unexplained is the wander.
    per_age2 = 1 / (max(a * one.age2 + b * other.age2 - age**2, 0.0) + 1e-6)
    trend2 = (a * one.age_east - b * other.age_east - age * east) ** 2
    trend2 += (a * one.age_north - b * other.age_north - age * north) ** 2
    drift, spread = (np.sqrt(trend2) + 1e-6 * made_good) * per_age2, east2 + north2
    per_spread = 1 / (spread + 1e-4)
    return (
        speed,
        speed_sd,
        a * one.still + b * other.still,
        a * one.slow + b * other.slow,
        a * one.towing + b * other.towing,
        a * one.fast + b * other.fast,
        made_good,
        a * one.turn + b * other.turn,
        a * one.surge + b * other.surge,
        drift,
        drift / (made_good + 0.05),
        spread,
        max(spread - trend2 * per_age2, 0.0) * per_spread,
        (speed_kn - speed) / (speed_sd + 0.5),
        (east**2 + north**2) * per_spread,
        max(east2 * north2 - east_north**2, 0.0) * per_spread**2,
        min(weight, 2.0),
    )


@_step
def _stride(boat: np.record) -> tuple[float, ...]:
    return boat.made_good_kn, boat.turn, boat.surge_kn, boat.stride_h, boat.dwell_h


@_kernel
def describe_past(past: Memory, rows: np.ndarray, out: np.ndarray) -> None:
    """Fill a column of `out` with the `PAST_FEATURES` of each of these rows."""
    windows = past.windows
    for place in range(len(rows)):
        boat = past.boats[rows[place]]
        out[0, place], stride = boat.speed_kn, _stride(boat)
        for each in range(_STRIDE):
            out[1 + each, place] = stride[each]
        for span in range(_SPANS):
            sums = windows[rows[place], span]
            window = _window(sums, sums, 0.0, boat.speed_kn)
            for each in range(_EACH):
                out[1 + _STRIDE + span * _EACH + each, place] = window[each]


@_kernel
def describe_context(past: Memory, future: Memory, out: np.ndarray) -> None:
    """Fill `out`'s columns with `CONTEXT_FEATURES`. They don't tell before from after, so there is less to learn."""
    past_windows, future_windows = past.windows, future.windows
    for row in range(out.shape[1]):
        out[0, row] = speed_kn = past.boats[row].speed_kn
        ended, begun = _stride(past.boats[row]), _stride(future.boats[row])
        for each in range(_STRIDE):
            out[1 + each, row] = min(ended[each], begun[each])
            out[1 + _SIDE + each, row] = max(ended[each], begun[each])
        for span in range(_SPANS):
            one, other = past_windows[row, span], future_windows[row, span]
            before, after = _window(one, one, 0.0, speed_kn), _window(other, other, 0.0, speed_kn)
            both, at = _window(one, other, 1.0, speed_kn), 1 + span * _EACH
            for each in range(_EACH):
                out[at + _STRIDE + each, row] = min(before[each], after[each])
                out[at + _STRIDE + _SIDE + each, row] = max(before[each], after[each])
                out[at + 2 * _SIDE + each, row] = both[each]
