"""Could one hull have sent both of two fixes? The limits that cleaning judges by."""

from typing import NamedTuple

import numba
import numpy as np

from darkwake.maps.geodesy import distance_nm

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
step = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
"""For a function that only kernels call. It compiles sooner, and can't be called from Python."""
Fix = np.record
"""One element of an array of `MESSAGE`."""


class Limits(NamedTuple):
    """What a hull can do, and what it takes to count as one."""

    sprint_kn: float = 50.0
    """Any vessel's top speed for up to an hour."""
    passage_kn: float = 30.0
    """Its top speed after that, unless it reports more."""
    clock_error_s: float = 60.0
    """Allowed for between two fixes: some files give times to the minute."""
    position_error_nm: float = 0.25
    """Allowed for between two fixes."""
    ageing_kn: float = 2.0
    """An hour of silence makes a link between two fixes as doubtful as this many miles do."""
    close_nm: float = 30.0
    """Only a fix this close to the one before is evidence of a hull: wild ones are scattered."""
    stray_nm: float = 300.0
    """A lone fix that one hull can't have sent goes to another only by a link less doubtful than this."""
    hull_fixes: int = 5
    """The least evidence of a hull."""
    hull_share: float = 0.1
    """A second hull's least share of the id's fixes while it is heard, unless it has `sure_fixes`."""
    sure_fixes: int = 200
    """So many are a hull, however busy the id."""
    apart_nm: float = 5.0
    """Closer than this, a second track is taken for an echo from a receiver whose clock is wrong."""
    overlap_s: float = 1800.0
    """Tracks that take turns are two hulls once they have disagreed for this long."""
    stay_s: float = 6 * 3600.0
    """Tracks that don't take turns must disagree for this long: a GPS can be wrong for a while."""
    spike_kn: float = 15.0
    """A dash out and back is wild above this speed, and above the vessel's own top speed."""
    spike_nm: float = 1.0
    """Shorter dashes are left alone."""
    precise_s: float = 3600.0
    """A long-range report, which is coarse and late, is left out for this long after a precise one."""
    segment_gap_s: float = 24 * 3600.0
    """A longer silence starts a new segment."""


@step
def apart_nm(first: Fix, second: Fix) -> float:
    """The distance between two fixes."""
    return distance_nm(first.lon, first.lat, second.lon, second.lat)


@step
def farther_than(first: Fix, second: Fix, limit_nm: float) -> bool:
    """Whether two fixes are over `limit_nm` apart. Most pairs are settled without trigonometry."""
    north_nm = 60.04 * abs(second.lat - first.lat)
    if north_nm + 60.05 * abs(second.lon - first.lon) <= limit_nm:
        return False
    return north_nm > limit_nm or apart_nm(first, second) > limit_nm


@step
def hours_between(first: Fix, second: Fix, limits: Limits) -> float:
    """The most time that may have passed between two fixes, in either order."""
    return (abs(second.time_s - first.time_s) + limits.clock_error_s) / 3600


@step
def reachable(first: Fix, second: Fix, limits: Limits) -> bool:
    """Whether any vessel could have sent both fixes."""
    hours = hours_between(first, second, limits)
    reach_nm = limits.sprint_kn * hours if hours < 1 else limits.sprint_kn + limits.passage_kn * (hours - 1)
    if first.speed_kn > limits.passage_kn and second.speed_kn > limits.passage_kn:
        reach_nm = max(reach_nm, 1.2 * hours * max(first.speed_kn, second.speed_kn))
    return not farther_than(first, second, reach_nm + limits.position_error_nm)


@step
def link_cost(first: Fix, second: Fix, limits: Limits) -> float:
    """How doubtful it is, in miles, that one hull sent both fixes: infinite if none could."""
    if not reachable(first, second, limits):
        return np.inf
    return apart_nm(first, second) + limits.ageing_kn * hours_between(first, second, limits)


@step
def all_reachable(fixes: np.ndarray, limits: Limits) -> bool:
    """Whether each fix can be reached from the one before."""
    fix = 1
    while fix < len(fixes) and reachable(fixes[fix - 1], fixes[fix], limits):
        fix += 1
    return fix >= len(fixes)


@step
def integers(count: int, value: int) -> np.ndarray:
    """An array of one integer. Compiled once, where NumPy's makers are compiled for each way to call them."""
    array = np.empty(count, np.int64)
    for place in range(count):
        array[place] = value
    return array


@step
def rows_with(values: np.ndarray, value: int) -> np.ndarray:
    """The places in `values` that hold `value`."""
    rows, count = integers(len(values), 0), 0
    for row in range(len(values)):
        if values[row] == value:
            rows[count] = row
            count += 1
    return rows[:count]


@step
def pick(messages: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some of the messages, whose rows are in order."""
    if len(rows) == len(messages):
        return messages
    picked = np.empty(len(rows), messages.dtype)
    for place in range(len(rows)):
        picked[place] = messages[rows[place]]
    return picked
