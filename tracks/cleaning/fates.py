"""What becomes of each message: the hull that it belongs to, or the reason that it is left out."""

import numpy as np

from darkwake.tracks.cleaning.hulls import SHARING_TURNS, assign_hulls
from darkwake.tracks.cleaning.reach import Fix, Limits, integers, kernel, pick, rows_with, step
from darkwake.tracks.cleaning.wild import find_wild

WILD, NO_POSITION, REPEAT, COARSE = -1, -2, -3, -4
REASONS = {REPEAT: "repeat", NO_POSITION: "no position", COARSE: "coarse position", WILD: "wild position"}


@step
def _goes_first(one: Fix, other: Fix) -> bool:
    """An order for messages of one time, so that the order of rows never matters. Fuller ones go first."""
    if one.coarse != other.coarse:
        return one.coarse < other.coarse
    ours, theirs = (
        (one.lon, one.lat, one.speed_kn, one.course_deg),
        (other.lon, other.lat, other.speed_kn, other.course_deg),
    )
    for place in range(4):
        if np.isnan(ours[place]) != np.isnan(theirs[place]):
            return np.isnan(theirs[place])
        if ours[place] < theirs[place] or ours[place] > theirs[place]:
            return ours[place] < theirs[place]
    return one.receiver < other.receiver


@step
def _order_ties(messages: np.ndarray) -> None:
    """Sort messages that are in time order already, by Shell's method within each run of equal times."""
    held, start = np.empty(1, messages.dtype), 0
    for end in range(1, len(messages) + 1):
        if end < len(messages) and messages[end].time_s == messages[start].time_s:
            continue
        stride = end - start
        while stride > 1:
            stride = max(stride * 5 // 11, 1)
            for row in range(start + stride, end):
                while row - stride >= start and _goes_first(messages[row], messages[row - stride]):
                    held[0] = messages[row]
                    messages[row] = messages[row - stride]
                    messages[row - stride] = held[0]
                    row -= stride
        start = end


@step
def _thin_hull(messages: np.ndarray, fate: np.ndarray, hull: int, limits: Limits) -> int:
    """Take a hull's wild, repeated and needlessly coarse fixes from it, and count the rest."""
    own = rows_with(fate, hull)
    wild = find_wild(pick(messages, own), limits)
    kept, last_s, precise_s = 0, -np.inf, -np.inf
    for place in range(len(own)):
        fix = messages[own[place]]
        if wild[place]:
            fate[own[place]] = WILD
        elif fix.time_s == last_s:
            fate[own[place]] = REPEAT
        elif fix.coarse and fix.time_s - precise_s < limits.precise_s:
            fate[own[place]] = COARSE
        else:
            kept, last_s, precise_s = kept + 1, fix.time_s, precise_s if fix.coarse else fix.time_s
    return kept


@step
def _number_by_size(fate: np.ndarray, sizes: np.ndarray) -> bool:
    """Renumber hulls from the largest down, and say whether any two are heard in turn."""
    count = len(sizes)
    number, last, turns = integers(count, 0), integers(count, -1), integers(count * count, 0)
    for hull in range(count):
        for other in range(count):
            number[hull] += sizes[other] > sizes[hull] or (sizes[other] == sizes[hull] and other < hull)
    shared = False
    for row in range(len(fate)):
        hull = fate[row]
        if hull >= 0:
            for other in range(count):
                if last[other] > last[hull]:
                    turns[hull * count + other] += 1
                    shared |= turns[hull * count + other] + turns[other * count + hull] >= SHARING_TURNS
            fate[row], last[hull] = number[hull], row
    return shared


@step
def _judge_vessel(messages: np.ndarray, fate: np.ndarray, limits: Limits) -> bool:
    _order_ties(messages)
    for row in range(len(messages)):
        this, last = messages[row], messages[max(row - 1, 0)]
        if np.isnan(this.lon):
            fate[row] = NO_POSITION
        elif row and this.time_s == last.time_s and this.lon == last.lon and this.lat == last.lat:
            fate[row] = REPEAT
    rows = rows_with(fate, 0)
    hulls, count = assign_hulls(pick(messages, rows), limits)
    for place in range(len(rows)):
        fate[rows[place]] = hulls[place]
    sizes = integers(count, 0)
    for hull in range(count):
        sizes[hull] = _thin_hull(messages, fate, hull, limits)
    return count > 1 and _number_by_size(fate, sizes)


@kernel
def judge(messages: np.ndarray, starts: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Each message's hull or key of `REASONS`, and for each vessel 1 if hulls use its id at once.

    Each vessel's messages must be in time order. Those of one time are put in a fixed order, in place.
    """
    fate, shared = integers(len(messages), 0), integers(len(starts) - 1, 0)
    for vessel in range(len(shared)):
        start, end = starts[vessel], starts[vessel + 1]
        shared[vessel] = _judge_vessel(messages[start:end], fate[start:end], limits)
    return fate, shared
