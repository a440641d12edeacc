"""When an export could not have heard a vessel: feed outages, cuts between extracts and the user's own periods."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

DAY_S = 86400.0
CUT_S = 60 * DAY_S
"""A silence this long is a cut, unless the fleet shows otherwise. Under 1% of GFW's disabling events last as long."""
WITNESSES = 5
"""So many vessels at sea must fall silent together, and come back together, to show that the feed was down."""

_FURTHER_CUT_S = 30 * DAY_S  # Once an export is known to be pieced together, an empty month is another cut.
_FEED_CUT_S = 7 * DAY_S  # The whole feed missing for this long is a cut, more likely than a fault.
_TOGETHER_S = 3600.0
_STILL_HEARD = 0.1
_BACK = 0.2


class Periods(NamedTuple):
    """Stretches of time that don't overlap, in order."""

    start_s: np.ndarray
    end_s: np.ndarray

    @classmethod
    def of(cls, start_s: np.ndarray | list[float], end_s: np.ndarray | list[float]) -> "Periods":
        """From stretches in any order, which may overlap."""
        order = np.argsort(start_s)
        starts, ends = np.asarray(start_s, float)[order], np.maximum.accumulate(np.asarray(end_s, float)[order])
        apart = starts[1:] > ends[:-1]
        return cls(starts[np.r_[True, apart][: len(starts)]], ends[np.r_[apart, True][: len(starts)]])

    def __or__(self, other: "Periods") -> "Periods":
        return Periods.of(np.r_[self.start_s, other.start_s], np.r_[self.end_s, other.end_s])

    def __invert__(self) -> "Periods":
        return Periods(np.r_[-FOREVER_S, self.end_s], np.r_[self.start_s, FOREVER_S])

    def where(self, chosen: np.ndarray) -> "Periods":
        return Periods(self.start_s[chosen], self.end_s[chosen])

    def overlap_s(self, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
        """How much of each stretch lies in these periods."""
        if not len(self.start_s):
            return np.zeros(len(start_s))
        total = np.cumsum(self.end_s - self.start_s)
        edges, so_far = np.ravel([self.start_s, self.end_s], "F"), np.ravel([np.r_[0, total[:-1]], total], "F")
        return np.round(np.interp(end_s, edges, so_far) - np.interp(start_s, edges, so_far), 2)

    def end_overlap_s(self, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
        """As `overlap_s`, but only with the first and the last period that each stretch meets."""
        first, last = np.searchsorted(self.end_s, start_s, "right"), np.searchsorted(self.start_s, end_s) - 1
        overlap, many = self.overlap_s(start_s, end_s), last > first
        overlap[many] -= self.overlap_s(self.end_s[first[many]], self.start_s[last[many]])
        return overlap


FOREVER_S = 1e11
NEVER = Periods(np.empty(0), np.empty(0))


@dataclass(frozen=True)
class Feed:
    """When the export heard nobody."""

    outages: Periods = NEVER
    blind: Periods = NEVER
    """Outages that come every day or so, as between a satellite's passes. They don't excuse missing a pass."""
    cuts: Periods = NEVER
    """A week or more in which a whole fleet is missing, and the time after the export's end."""
    empty: Periods = NEVER
    """Months without any vessel: taken for cuts, though too few fell silent together to prove it."""
    thin: Periods = NEVER
    """When too few vessels were heard to show that the export goes on."""
    nobody: Periods = NEVER
    """A day or more without any vessel, before one is heard again. It shows nothing of those that never are."""


def find_feed(first_s: np.ndarray, silences: pd.DataFrame) -> Feed:
    """From each track's first time, and the fleet's scanned silences with each track's open one."""
    silences = silences[silences["end_s"] - silences["start_s"] > 1.5 * silences["usual_s"]]
    closed = silences["after"].to_numpy() >= 0
    stops, resumes = silences["start_s"].to_numpy(), np.sort(np.r_[first_s, silences["end_s"][closed]])
    order = np.argsort(np.r_[resumes, stops], kind="stable")
    time_s = np.r_[resumes, stops][order]
    heard = np.cumsum(np.r_[np.ones(len(resumes), int), -np.ones(len(stops), int)][order])
    until_s = np.r_[time_s[1:], FOREVER_S]

    together_s = max(_TOGETHER_S, 1.1 * silences["usual_s"].median())
    # Boats that switch off in port at dusk show nothing about the feed.
    stopped = _count(np.sort(stops[silences["passage_nm"].isna()]), time_s - together_s, time_s)
    down, up = [], [-np.inf]
    for step in np.flatnonzero((stopped >= WITNESSES) & (heard <= _STILL_HEARD * (stopped + heard))):
        if time_s[step] >= up[-1]:
            end_s = _back_s(time_s[step:], heard[step:], _BACK * (stopped[step] + heard[step]))
            if end_s == FOREVER_S or _count(resumes, end_s - together_s, end_s + together_s) >= WITNESSES:
                down.append(time_s[step])
                up.append(end_s)
    outages = Periods(np.array(down), np.array(up[1:]))
    length_s = outages.end_s - outages.start_s
    routine = _routine(outages)

    empty = Periods.of(time_s[:-1][heard[:-1] == 0], until_s[:-1][heard[:-1] == 0])
    empty_s = empty.end_s - empty.start_s
    cuts = outages.where(length_s >= _FEED_CUT_S)
    pieced = np.any(empty_s >= CUT_S) or np.any(cuts.end_s < FOREVER_S)
    nobody = empty.where(empty_s >= DAY_S)
    empty = empty.where(pieced & (empty_s >= _FURTHER_CUT_S))
    if _count(np.sort(stops), time_s[-1] - together_s, time_s[-1]) >= 2:
        cuts |= Periods(time_s[-1:], until_s[-1:])
    thin = Periods.of(time_s[heard < WITNESSES], until_s[heard < WITNESSES])
    return Feed(outages.where(~routine & (length_s < _FEED_CUT_S)), outages.where(routine), cuts, empty, thin, nobody)


def _count(sorted_s: np.ndarray, start_s: np.ndarray | float, end_s: np.ndarray | float) -> np.ndarray:
    return np.searchsorted(sorted_s, end_s, "right") - np.searchsorted(sorted_s, start_s)


def _back_s(time_s: np.ndarray, heard: np.ndarray, level: float) -> float:
    """When more than `level` vessels are next heard. It looks ahead in steps, so a short outage costs little."""
    reach = 256
    while not (above := heard[:reach] > level).any():
        if reach >= len(heard):
            return FOREVER_S
        reach *= 8
    return float(time_s[above.argmax()])


def _routine(outages: Periods) -> np.ndarray:
    """Outages of under a day that are among five or more in a week."""
    brief = outages.end_s - outages.start_s < DAY_S
    starts = outages.start_s[brief]
    dense = np.flatnonzero(starts[4:] - starts[: max(len(starts) - 4, 0)] <= 7 * DAY_S)
    routine = np.zeros(len(brief), bool)
    routine[np.flatnonzero(brief)[dense[:, None] + np.arange(5)]] = True
    return routine


def tracks_are_extracts(span_s: np.ndarray, vanished: np.ndarray, entering: np.ndarray, export_s: float) -> bool:
    """Whether each track is a window of its own, so that its end says nothing.

    It is so if most tracks vanish at sea before the export ends, or most have one length, shorter than the export's.
    Those that vanish while `entering` the zone have no say in the first.
    """
    if vanished.sum() < 2 or (vanished.sum() < WITNESSES and span_s.max() > 0.9 * export_s):
        return False
    typical_s = np.quantile(span_s, 0.5, method="higher")
    alike = np.mean(np.abs(span_s - typical_s) <= 0.02 * typical_s) > 0.5 and typical_s < 0.9 * export_s
    return bool((vanished & ~entering).sum() > 0.6 * (~(vanished & entering)).sum() or alike)
