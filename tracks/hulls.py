"""Which of one id's positions belong together: each hull's own, and wild ones that belong to none.

Each fix takes as its parent the earlier fix that it most plausibly follows, which makes a forest. At each fork the most
plausible branch carries on, and the others become strands of their own. A strand with enough evidence is a hull.
"""

from typing import NamedTuple

import numba
import numpy as np

from darkwake.maps.geodesy import distance_nm

WILD = -1
_OPEN_ENDS = 64
"""The most strands that are followed at once."""
_LOOK_BACK = 400
"""The most fixes that are searched for the place where a strand went astray."""

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")


class Limits(NamedTuple):
    """What a hull can do, and what it takes to count as one."""

    sprint_kn: float = 50.0
    """Top speed for up to an hour."""
    passage_kn: float = 30.0
    """Top speed after that, unless the vessel reports more."""
    clock_error_s: float = 60.0
    """Allowed for between two fixes: some files give times to the minute."""
    position_error_nm: float = 0.25
    ageing_kn: float = 2.0
    """An hour of silence makes a link as doubtful as this many miles do."""
    close_nm: float = 30.0
    """Only fixes this close to the one before are evidence of a hull: wild ones are scattered."""
    hull_fixes: int = 5
    """The least evidence of a second hull."""
    hull_share: float = 0.1
    """Its least share of the id's fixes while it is heard, unless it has `sure_fixes`."""
    sure_fixes: int = 200
    turns: int = 3
    """It shares the id if the id's fixes come back to it this many times, over `overlap_s`."""
    overlap_s: float = 1800.0
    stay_s: float = 6 * 3600.0
    """A strand that never takes turns with another is a fault of the GPS unless it lasts this long."""
    spike_kn: float = 15.0
    """A dash out and back is wild above this speed, and above the vessel's own top speed."""
    spike_nm: float = 1.0
    """Shorter dashes are left alone."""
    segment_gap_s: float = 24 * 3600.0
    """A longer silence starts a new segment."""


@kernel
def apart_nm(fixes: np.ndarray, first: int, second: int) -> float:
    """The distance between two fixes."""
    return distance_nm(fixes[first].lon, fixes[first].lat, fixes[second].lon, fixes[second].lat)


@kernel
def _link_cost(fixes: np.ndarray, earlier: int, later: int, limits: Limits) -> float:
    """How doubtful it is, in miles, that one hull sent both fixes: infinite if none could."""
    hours = (fixes[later].time_s - fixes[earlier].time_s + limits.clock_error_s) / 3600
    reach_nm = limits.sprint_kn * min(hours, 1.0) + limits.passage_kn * max(hours - 1, 0.0)
    if fixes[earlier].speed_kn > limits.passage_kn and fixes[later].speed_kn > limits.passage_kn:
        reach_nm = max(reach_nm, 1.2 * hours * max(fixes[earlier].speed_kn, fixes[later].speed_kn))
    reach_nm += limits.position_error_nm
    if abs(fixes[later].lat - fixes[earlier].lat) * 60 > reach_nm:
        return np.inf
    run_nm = apart_nm(fixes, earlier, later)
    return run_nm + limits.ageing_kn * hours if run_nm <= reach_nm else np.inf


@kernel
def _cheapest(fixes: np.ndarray, fix: int, earlier: np.ndarray, cost: float, limits: Limits) -> tuple[int, float]:
    """The place in `earlier`, which is in time order, of the best link that beats `cost`; -1 if none does."""
    best = -1
    for place in range(len(earlier) - 1, -1, -1):
        if limits.ageing_kn * (fixes[fix].time_s - fixes[earlier[place]].time_s) / 3600 >= cost:
            break
        link = _link_cost(fixes, earlier[place], fix, limits)
        if link < cost:
            best, cost = place, link
    return best, cost


@kernel
def _link(fixes: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """Each fix's parent, or -1, and the cost of that link."""
    parent, costs = np.full(len(fixes), -1), np.full(len(fixes), np.inf)
    depth, every = np.zeros(len(fixes), np.int64), np.arange(len(fixes))
    ends, open_count = np.empty(_OPEN_ENDS, np.int64), 0
    for fix in range(len(fixes)):
        place, cost = _cheapest(fixes, fix, ends[:open_count], np.inf, limits)
        if place >= 0:
            parent[fix] = ends[place]
        if fix and parent[fix] != fix - 1 and cost > limits.spike_nm:
            # A strand may have taken a wrong fix after a silence: then this one follows from further back.
            first = max(fix - _LOOK_BACK, 0)
            back, back_cost = _cheapest(fixes, fix, every[first:fix], cost / 2, limits)
            if back >= 0:
                place, cost, parent[fix] = -1, back_cost, first + back
        costs[fix] = cost
        if place >= 0:
            depth[fix] = depth[ends[place]] + 1
        elif open_count == _OPEN_ENDS:
            place = np.argmin(np.minimum(depth[ends], limits.hull_fixes))
        if place >= 0:
            open_count -= 1
            for later in range(place, open_count):
                ends[later] = ends[later + 1]
        ends[open_count] = fix
        open_count += 1
    return parent, costs


@kernel
def _strands(parent: np.ndarray, costs: np.ndarray, limits: Limits) -> tuple[np.ndarray, int]:
    """Each fix's strand, and their number. A fork's heir is its cheapest branch that is no short dead end."""
    heir, ahead = np.full(len(parent), -1), np.ones(len(parent), np.int64)
    for fix in range(len(parent) - 1, -1, -1):
        if heir[fix] >= 0:
            ahead[fix] = min(ahead[heir[fix]] + 1, limits.hull_fixes)
        if parent[fix] >= 0:
            rival = heir[parent[fix]]
            if rival < 0 or (-ahead[fix], costs[fix]) < (-ahead[rival], costs[rival]):
                heir[parent[fix]] = fix
    strand, count = np.empty(len(parent), np.int64), 0
    for fix in range(len(parent)):
        if parent[fix] >= 0 and heir[parent[fix]] == fix:
            strand[fix] = strand[parent[fix]]
        else:
            strand[fix] = count
            count += 1
    return strand, count


@kernel
def _turns(fixes: np.ndarray, strand: np.ndarray, counted: np.ndarray, limits: Limits) -> np.ndarray:
    """Whether each strand takes turns with others for long enough, among the strands that are `counted`."""
    returns, first_s, last_s = np.zeros(len(counted)), np.full(len(counted), np.inf), np.zeros(len(counted))
    previous = -1
    for fix in range(len(fixes)):
        own = strand[fix]
        if counted[own]:
            if own != previous and previous >= 0:
                for party in (own, previous):
                    returns[party] += 0.5
                    first_s[party], last_s[party] = min(first_s[party], fixes[fix].time_s), fixes[fix].time_s
            previous = own
    return (returns >= limits.turns) & (last_s - first_s >= limits.overlap_s)


@kernel
def _judge(
    fixes: np.ndarray, parent: np.ndarray, strand: np.ndarray, count: int, limits: Limits
) -> tuple[np.ndarray, bool]:
    """Each strand's hull, by falling size, or `WILD`; and whether hulls are heard at the same time."""
    size, close = np.zeros(count, np.int64), np.ones(count, np.int64)
    first, last = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for fix in range(len(fixes)):
        own = strand[fix]
        if size[own] == 0:
            first[own] = fix
        elif apart_nm(fixes, parent[fix], fix) <= limits.close_nm:
            close[own] += 1
        size[own] += 1
        last[own] = fix
    real, main = np.zeros(count, np.bool_), np.argmax(size)
    for own in range(count):
        needed = min(limits.hull_share * (last[own] - first[own] + 1), limits.sure_fixes)
        real[own] = own == main or close[own] >= max(limits.hull_fixes, needed)
    taking_turns = _turns(fixes, strand, real, limits)
    for own in range(count):
        stays = fixes[last[own]].time_s - fixes[first[own]].time_s >= limits.stay_s
        real[own] &= own == main or taking_turns[own] or stays or 2 * size[own] >= size[main]
    hull, hulls = np.full(count, WILD), 0
    for _ in range(real.sum()):
        hull[np.argmax(size * (real & (hull == WILD)))] = hulls
        hulls += 1
    return hull, _turns(fixes, strand, real, limits).any()


@kernel
def assign_hulls(fixes: np.ndarray, limits: Limits) -> tuple[np.ndarray, bool]:
    """For one id's fixes in time order: each one's hull or `WILD`, and whether hulls use the id at once."""
    for fix in range(1, len(fixes)):
        if _link_cost(fixes, fix - 1, fix, limits) == np.inf:
            parent, costs = _link(fixes, limits)
            strand, count = _strands(parent, costs, limits)
            hull, shared = _judge(fixes, parent, strand, count, limits)
            return hull[strand], shared
    return np.zeros(len(fixes), np.int64), False
