"""Follow one id's fixes as strands: stretches that one transmitter plainly sent, with no silence of over a day.

Each fix takes as its parent the earlier fix that it most plausibly follows, which makes a forest. At each fork the most
plausible branch carries on, and the others become strands of their own.
"""

import numpy as np

from darkwake.tracks.cleaning.reach import Fix, Limits, farther_than, integers, link_cost, step

_OPEN_ENDS = 32
"""The most strands that are followed at once."""
_LOOK_BACK = 200
"""The most fixes that are searched for the place where a strand went astray."""


@step
def _too_old(earlier: Fix, fix: Fix, cost: float, limits: Limits) -> bool:
    """Whether the time between two fixes alone rules out a link that beats `cost`."""
    seconds = fix.time_s - earlier.time_s
    return seconds > limits.segment_gap_s or limits.ageing_kn * seconds / 3600 >= cost


@step
def _parents(fixes: np.ndarray, limits: Limits) -> np.ndarray:
    """Each fix's parent, or -1."""
    parent, depth = integers(len(fixes), -1), integers(len(fixes), 0)
    ends, open_count = integers(_OPEN_ENDS, 0), 0  # The last fix of each open strand, oldest first.
    for fix in range(len(fixes)):
        place, cost = -1, np.inf
        for other in range(open_count - 1, -1, -1):
            if _too_old(fixes[ends[other]], fixes[fix], cost, limits):
                break
            link = link_cost(fixes[ends[other]], fixes[fix], limits)
            if link < cost:
                place, cost, parent[fix] = other, link, ends[other]
        if parent[fix] != fix - 1 and cost > limits.spike_nm:
            # A strand may have taken a wrong fix after a silence: then this one follows from further back.
            cost /= 2
            for earlier in range(fix - 1, max(fix - _LOOK_BACK, -1), -1):
                if _too_old(fixes[earlier], fixes[fix], cost, limits):
                    break
                link = link_cost(fixes[earlier], fixes[fix], limits)
                if link < cost:
                    place, cost, parent[fix] = -1, link, earlier
        if place >= 0:
            depth[fix] = depth[ends[place]] + 1
        elif open_count == _OPEN_ENDS:  # Give up the oldest end that is stale or has little behind it.
            place = 0
            stale = _too_old(fixes[ends[0]], fixes[fix], np.inf, limits)
            while not stale and place < open_count and depth[ends[place]] >= limits.hull_fixes:
                place += 1
            place %= open_count
        if place >= 0:
            open_count -= 1
            for later in range(place, open_count):
                ends[later] = ends[later + 1]
        ends[open_count] = fix
        open_count += 1
    return parent


@step
def follow(fixes: np.ndarray, limits: Limits) -> np.ndarray:
    """Each fix's successor in its strand, or -1: at a fork, the cheapest branch that is no short dead end."""
    parent = _parents(fixes, limits)
    successor, ahead = integers(len(fixes), -1), integers(len(fixes), 1)
    for fix in range(len(fixes) - 1, -1, -1):
        if successor[fix] >= 0:
            ahead[fix] = min(ahead[successor[fix]] + 1, limits.hull_fixes)
        if parent[fix] < 0:
            continue
        rival, fork = successor[parent[fix]], fixes[parent[fix]]
        if rival < 0 or ahead[fix] != ahead[rival]:
            better = rival < 0 or ahead[fix] > ahead[rival]
        else:
            better = link_cost(fork, fixes[fix], limits) < link_cost(fork, fixes[rival], limits)
        if better:
            successor[parent[fix]] = fix
    return successor


@step
def strand_from(successor: np.ndarray, first: int) -> np.ndarray:
    """The fixes of the strand that starts at `first`."""
    count, fix = 0, first
    while fix >= 0:
        count, fix = count + 1, successor[fix]
    strand = integers(count, first)
    for place in range(1, count):
        strand[place] = successor[strand[place - 1]]
    return strand


@step
def is_solid(fixes: np.ndarray, strand: np.ndarray, limits: Limits) -> bool:
    """Whether a strand is evidence of a hull, rather than wild fixes that happen to line up."""
    close = 1
    for place in range(1, len(strand)):
        close += not farther_than(fixes[strand[place - 1]], fixes[strand[place]], limits.close_nm)
    meanwhile = strand[-1] - strand[0] + 1
    return close >= limits.hull_fixes and (close >= limits.hull_share * meanwhile or close >= limits.sure_fixes)
