"""Find the fixes of one hull's track at which it can't have been."""

import numpy as np

from darkwake.tracks.cleaning.reach import (
    Fix,
    Limits,
    all_reachable,
    apart_nm,
    farther_than,
    hours_between,
    integers,
    pick,
    reachable,
    rows_with,
    step,
)

_LOOK_BACK = 1000
"""The most fixes that are searched for the one that a fix follows."""
_SPIKE_FIXES = 3
"""The most fixes in one dash out and back."""


@step
def _longest_chain(fixes: np.ndarray, limits: Limits) -> np.ndarray:
    """The most fixes that one vessel could have sent; of equally many, those that make the shortest track."""
    parent, leader = integers(len(fixes), -1), integers(len(fixes), 0)  # The best end of a chain up to each fix.
    worth = np.empty(len(fixes), np.float64)
    for fix in range(len(fixes)):
        worth[fix] = 1.0
        for back in range(1, min(fix, _LOOK_BACK) + 1):
            if worth[leader[fix - back]] + 1 <= worth[fix]:
                break
            earlier = fix - back if back < _LOOK_BACK else leader[fix - back]
            if worth[earlier] + 1 > worth[fix] and reachable(fixes[earlier], fixes[fix], limits):
                through = worth[earlier] + 1 - 1e-5 * apart_nm(fixes[earlier], fixes[fix])
                if through > worth[fix]:
                    worth[fix], parent[fix] = through, earlier
        leader[fix] = fix if fix == 0 or worth[fix] > worth[leader[fix - 1]] else leader[fix - 1]
    wild, fix = integers(len(fixes), 1), leader[-1]
    while fix >= 0:
        wild[fix], fix = 0, parent[fix]
    return wild


@step
def _top_speed_kn(fixes: np.ndarray, limits: Limits) -> float:
    """A little over the most that a hull keeps up: the speed that it reports, or makes, three times running."""
    top_kn = before_kn = earlier_kn = 0.0
    for fix in range(1, len(fixes)):
        speed_kn = fixes[fix].speed_kn
        if np.isnan(speed_kn):
            speed_kn = apart_nm(fixes[fix - 1], fixes[fix]) / hours_between(fixes[fix - 1], fixes[fix], limits)
        top_kn = max(top_kn, min(speed_kn, min(before_kn, earlier_kn)))
        earlier_kn, before_kn = before_kn, speed_kn
    return max(limits.spike_kn, 1.3 * top_kn)


@step
def _too_fast(first: Fix, second: Fix, top_kn: float, limits: Limits) -> bool:
    return farther_than(first, second, max(limits.spike_nm, top_kn * hours_between(first, second, limits)))


@step
def _is_dash(fixes: np.ndarray, before: int, after: int, top_kn: float, limits: Limits) -> bool:
    """Whether the fixes between two others lie far off the way from one to the other."""
    if before < 0 or after >= len(fixes) or _too_fast(fixes[before], fixes[after], top_kn, limits):
        return False
    out_nm, back_nm = apart_nm(fixes[before], fixes[before + 1]), apart_nm(fixes[after - 1], fixes[after])
    rest_nm = apart_nm(fixes[before], fixes[after]) + apart_nm(fixes[before + 1], fixes[after - 1])
    return min(out_nm, back_nm) > max(limits.spike_nm, rest_nm)


@step
def _spikes(fixes: np.ndarray, limits: Limits) -> np.ndarray:
    """The fixes that some vessel could have reached, but not this one: those beside a leg that is too fast for it."""
    wild, top_kn, last = integers(len(fixes), 0), 0.0, len(fixes) - 1
    for leg in range(last):
        if not _too_fast(fixes[leg], fixes[leg + 1], limits.spike_kn, limits) or wild[leg] or wild[leg + 1]:
            continue
        top_kn = top_kn or _top_speed_kn(fixes, limits)
        if not _too_fast(fixes[leg], fixes[leg + 1], top_kn, limits):
            continue
        for trial in range(2 * _SPIKE_FIXES):  # The leg is the way out, or the way back; short dashes first.
            count = trial // 2 + 1
            before = leg - count if trial % 2 else leg
            if _is_dash(fixes, before, before + count + 1, top_kn, limits) and not wild[before]:
                for fix in range(before + 1, before + count + 1):
                    wild[fix] = 1
                break
        else:  # At either end there is no way back to judge by, so ask for a wider margin.
            at_end = last >= limits.hull_fixes and (leg == 0 or leg == last - 1)
            if at_end and _too_fast(fixes[leg], fixes[leg + 1], 1.5 * top_kn, limits):
                wild[last if leg else 0] = 1
    return wild


@step
def find_wild(fixes: np.ndarray, limits: Limits) -> np.ndarray:
    """For one hull's fixes in time order, 1 for each wild one and 0 for the others."""
    if all_reachable(fixes, limits):
        return _spikes(fixes, limits)
    wild = _longest_chain(fixes, limits)
    rows = rows_with(wild, 0)
    spikes = _spikes(pick(fixes, rows), limits)
    for place in range(len(rows)):
        wild[rows[place]] = spikes[place]
    return wild
