"""Tell apart the hulls that use one id. It takes lasting, two-sided evidence to make a second one."""

from typing import NamedTuple

import numpy as np

from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.cleaning.reach import (
    Fix,
    Limits,
    all_reachable,
    farther_than,
    hours_between,
    integers,
    link_cost,
    reachable,
    step,
)
from darkwake.tracks.cleaning.strands import follow, is_solid, strand_from

MOST_HULLS = 16
"""On one id. The fixes of any others are dropped as wild."""
SHARING_TURNS = 3
"""Hulls use an id at once if it passes between them this often: there, back and there again."""
_LOOSE = -1
_CONTEXT_ROWS = 5000
"""A strand is compared with a hull's fixes among this many of the id's before it."""
_UNKNOWN_NM = 1e9


class _Dispute(NamedTuple):
    """The fixes of one track that another, far away at the time, contradicts."""

    fixes: int
    span_s: float
    turns: int
    """How many separate runs they come in."""


@step
def _contradict(one: Fix, other: Fix, limits: Limits) -> bool:
    """Whether it takes two hulls to explain two fixes. A wrong sign explains one that mirrors the other."""
    if reachable(one, other, limits) or not farther_than(one, other, limits.apart_nm):
        return False
    mirrored_nm = distance_nm(abs(one.lon), abs(one.lat), abs(other.lon), abs(other.lat))
    return mirrored_nm > limits.apart_nm + limits.spike_kn * min(hours_between(one, other, limits), 1.0)


@step
def _dispute(fixes: np.ndarray, own: np.ndarray, other: np.ndarray, limits: Limits) -> _Dispute:
    count, turns, first_s, last_s, after, last_after = 0, 0, 0.0, 0.0, 0, -1
    for fix in own:
        while after < len(other) and other[after] < fix:
            after += 1
        for neighbour in other[max(after - 1, 0) : after + 1]:
            if _contradict(fixes[fix], fixes[neighbour], limits):
                first_s, last_s = first_s if count else fixes[fix].time_s, fixes[fix].time_s
                count, turns, last_after = count + 1, turns + (after != last_after), after
                break
    return _Dispute(count, last_s - first_s, turns)


@step
def _is_lasting(dispute: _Dispute, limits: Limits) -> bool:
    needed_s = limits.overlap_s if dispute.turns >= SHARING_TURNS else limits.stay_s
    return dispute.fixes >= limits.hull_fixes and dispute.span_s >= needed_s


@step
def _around(hulls: np.ndarray, hull: int, strand: np.ndarray, latest: int) -> np.ndarray:
    """A hull's fixes before, during and after a strand; at the least, its `latest`."""
    first = max(min(strand[0], latest) - _CONTEXT_ROWS, 0)
    end = min(strand[-1] + _CONTEXT_ROWS, latest) + 1
    rows, count = integers(end - first, 0), 0
    for fix in range(first, end):
        if hulls[fix] == hull:
            rows[count] = fix
            count += 1
    return rows[:count]


@step
def _hull_for(fixes: np.ndarray, strand: np.ndarray, hulls: np.ndarray, latest: np.ndarray, limits: Limits) -> int:
    """The hull so far that a strand best carries on; else a new one if it is surely another, else `_LOOSE`."""
    best, best_cost, another = _LOOSE, np.inf, len(latest) == 0
    brief = fixes[strand[-1]].time_s - fixes[strand[0]].time_s < limits.stay_s
    for hull in range(len(latest)):
        other = _around(hulls, hull, strand, latest[hull])
        ours = _dispute(fixes, strand, other, limits)
        if _is_lasting(ours, limits) and _is_lasting(_dispute(fixes, other, strand, limits), limits):
            another = True
        elif not (brief and 2 * ours.fixes > len(strand)):
            # Either track may end in a stray fix or two, so try a few on each side.
            cost, join = _UNKNOWN_NM, 0
            while join < len(other) and other[join] < strand[0]:
                join += 1
            for earlier in other[max(join - limits.hull_fixes, 0) : join + 1]:
                for later in strand[: limits.hull_fixes]:
                    cost = min(cost, link_cost(fixes[earlier], fixes[later], limits))
            if cost < best_cost:
                best, best_cost = hull, cost
    return len(latest) if best == _LOOSE and another and len(latest) < MOST_HULLS else best


@step
def _place_loose(fixes: np.ndarray, hulls: np.ndarray, count: int, limits: Limits) -> None:
    """Give each fix that is in no solid strand to the hull whose fixes before and after it suit it best.

    One that contradicts a hull is that hull's wild fix, unless another hull is near: given time, any could get there.
    """
    before, after = integers(count, -1), integers(count, -1)
    for fix in range(len(fixes)):
        if hulls[fix] != _LOOSE:
            before[hulls[fix]] = fix
            continue
        best, best_cost = 0, np.inf
        for hull in range(count):
            while after[hull] < len(fixes) and (after[hull] <= fix or hulls[after[hull]] != hull):
                after[hull] += 1
            cost, possible = np.inf, True
            for neighbour in (before[hull], after[hull]):
                if 0 <= neighbour < len(fixes):
                    link = link_cost(fixes[neighbour], fixes[fix], limits)
                    cost, possible = min(cost, link), possible and link < np.inf
            cost = cost if possible else limits.stray_nm
            if cost < best_cost:
                best, best_cost = hull, cost
        hulls[fix] = best


@step
def assign_hulls(fixes: np.ndarray, limits: Limits) -> tuple[np.ndarray, int]:
    """For one id's fixes in time order: each one's hull, and the number of hulls. Wild fixes get one too."""
    if all_reachable(fixes, limits):
        return integers(len(fixes), 0), 1
    successor = follow(fixes, limits)
    hulls, seen = integers(len(fixes), _LOOSE), integers(len(fixes), 0)
    latest, count = integers(MOST_HULLS, 0), 0
    for first in range(len(fixes)):
        if seen[first] or successor[first] < 0:
            continue
        strand = strand_from(successor, first)
        hull = _hull_for(fixes, strand, hulls, latest[:count], limits) if is_solid(fixes, strand, limits) else _LOOSE
        for fix in strand:
            hulls[fix], seen[fix] = hull, 1
        if hull != _LOOSE:
            latest[hull], count = max(latest[hull], strand[-1]), max(count, hull + 1)
    _place_loose(fixes, hulls, count, limits)
    return hulls, max(count, 1)
