"""A boat's speed profile, which grows one report at a time, and the gear of boats that are still at sea.

The profile holds the hours spent at each speed, and how many of them were steady, straight or sustained. It needs no
position and only the past, so the same code judges a finished track and a boat that is still at sea.
"""

from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from darkwake.detectors.gear.network import Network
from darkwake.detectors.gear.settings import FISHING_KN, LONGEST_STEP_S, STILL_KN, TripRules
from darkwake.maps.geodesy import bearing_deg, distance_nm
from darkwake.tracks.batch import TrackBatch

KNOTS = np.array([0, 0.6, 1.2, 1.8, 2.4, 3, 3.6, 4.2, 5, 6, 7, 8, 9.5, 11, 13])
"""An hour is shared between the two nearest of these speeds."""
MANNERS = ("any", "steady", "straight", "sustained")
WIDTH = len(MANNERS) * len(KNOTS) + 2
STEP_S = 840.0
"""A report that comes sooner after the last one counted is passed over."""
TALLY = np.dtype(
    [
        *((name, "f8") for name in ("time_s", "speed_kn", "course_deg", "unrest_kn", "hours", "slow_h", "steps")),
        ("spent_h", "f8", (len(MANNERS), len(KNOTS))),
    ]
)
"""The last report counted, the recent changes of speed, and the totals under way."""
_ENOUGH_H = 72.0


def new_tallies(count: int) -> np.ndarray:
    tallies = np.zeros(count, TALLY)
    tallies["time_s"] = -np.inf
    return tallies


@njit(cache=True, nogil=True)
def _count(tally: Any, hours: float, speed_kn: float, course_deg: float) -> None:
    change_kn = abs(speed_kn - tally.speed_kn)
    tally.unrest_kn += (change_kn - tally.unrest_kn) * 0.4
    straight = max(np.cos(np.radians(course_deg - tally.course_deg)), 0.0) ** 4
    manners = (1.0, np.exp(-change_kn / 0.5), 0.5 if np.isnan(straight) else straight, np.exp(-tally.unrest_kn / 0.5))
    knot = 0
    while knot < len(KNOTS) - 2 and speed_kn > KNOTS[knot + 1]:
        knot += 1
    upper = min((speed_kn - KNOTS[knot]) / (KNOTS[knot + 1] - KNOTS[knot]), 1.0)
    for manner in range(len(manners)):
        tally.spent_h[manner, knot] += hours * manners[manner] * (1 - upper)
        tally.spent_h[manner, knot + 1] += hours * manners[manner] * upper
    tally.hours += hours
    tally.slow_h += hours * (speed_kn < FISHING_KN)
    tally.steps += 1


@njit(cache=True, nogil=True)
def _hear(
    tallies: np.ndarray,
    first: np.ndarray,
    end: np.ndarray,
    step_s: np.ndarray,
    scale: np.ndarray,
    time_s: np.ndarray,
    speed_kn: np.ndarray,
    course_deg: np.ndarray,
) -> None:
    """Add rows `first:end` to each tally, at least `step_s` apart and with their speeds times `scale`."""
    for k in range(len(tallies)):
        tally = tallies[k]
        for row in range(first[k], end[k]):
            since_s, speed = time_s[row] - tally.time_s, speed_kn[row] * scale[k]
            if not (since_s >= step_s[k] and 0 <= speed < np.inf):
                continue
            if since_s <= LONGEST_STEP_S and max(speed, tally.speed_kn) >= STILL_KN:
                _count(tally, since_s / 3600, speed, course_deg[row])
            else:
                tally.unrest_kn = 1.0
            tally.time_s, tally.speed_kn, tally.course_deg = time_s[row], speed, course_deg[row]


def _add(tallies: np.ndarray, first: Any, end: Any, *values: Any) -> None:
    """`_hear` with arrays of one type, so that it is compiled once. The step and the scale may be single numbers."""
    step_s, scale = (np.full(len(tallies), value, float) for value in values[:2])
    reports = (np.require(value, float, ("C", "W")) for value in values[2:])
    _hear(tallies, np.array(first, np.int64), np.array(end, np.int64), step_s, scale, *reports)


def tallies_of(batch: TrackBatch, first: Any, end: Any, step_s: Any = STEP_S, scale: Any = 1.0) -> np.ndarray:
    _add(tallies := new_tallies(len(first)), first, end, step_s, scale, batch.time_s, batch.speed_kn, batch.course_deg)
    return tallies


def profiles(tallies: np.ndarray) -> np.ndarray:
    """The network's inputs: the root of each share of the time, how much time that is, and how often it was sampled."""
    hours, inputs = np.maximum(tallies["hours"], 0.1), np.empty((len(tallies), WIDTH), np.float32)
    inputs[:, :-2] = tallies["spent_h"].reshape(-1, WIDTH - 2)
    inputs[:, :-2] = np.sqrt(inputs[:, :-2] * (16 / hours[:, None]).astype(np.float32)) - 0.5
    inputs[:, -2] = np.log(np.minimum(hours, _ENOUGH_H) / 24)
    inputs[:, -1] = np.log(2 * hours / np.maximum(tallies["steps"], 1))
    return inputs


def is_enough(tallies: np.ndarray, rules: TripRules) -> np.ndarray:
    lasting = (tallies["hours"] >= rules.shortest_h) & (tallies["steps"] >= rules.fewest_positions - 1)
    return lasting & (tallies["slow_h"] >= rules.least_fishing_share * tallies["hours"])


def profile_examples(
    batch: TrackBatch, pieces: pd.DataFrame, count: int, rules: TripRules, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """About `count` profiles to train on, and the piece that each is from.

    They are of parts of the pieces, heard every 15 minutes to 2 hours, from a boat a little slower or faster.
    """
    random = np.random.default_rng(seed)
    piece = random.permutation(np.resize(random.permutation(len(pieces)), count))
    first, end = pieces["first"].to_numpy()[piece], pieces["end"].to_numpy()[piece]
    length = np.ceil((end - first) * np.minimum(random.uniform(0.05, 1.3, count), 1)).astype(np.int64)
    first = random.integers(first, end - length + 1)
    step_s = random.choice([STEP_S, STEP_S, 1140.0, 1740.0, 3400.0, 6800.0], count)
    tallies = tallies_of(batch, first, first + length, step_s, random.lognormal(0, 0.08, count))
    enough = is_enough(tallies, rules)
    return profiles(tallies[enough]), piece[enough]


class RunningGear:
    """The gear probabilities of boats at sea, from what has been heard of each so far."""

    def __init__(self, network: Network, rules: TripRules, boats: int) -> None:
        self._network, self._rules = network, rules
        self._tallies, self._last = new_tallies(boats), np.full((3, boats), np.nan)
        self.prior = np.full(len(network.out_bias), 1 / len(network.out_bias), np.float32)
        """Models are trained with every class equally likely."""
        self.judged = np.zeros(boats, bool)
        """Whether enough has been heard of each boat."""

    def restart(self, mask: Any) -> None:
        """Forget these boats: each is on a new voyage."""
        self._tallies[mask], self._last[:, mask], self.judged[mask] = new_tallies(1), np.nan, False

    def update(self, heard: Any, time_s: Any, lon: Any, lat: Any, speed_kn: Any, course_deg: Any) -> np.ndarray:
        """Take one report from each boat that was `heard`, and give float32 (boats, classes): the prior until there is
        enough to judge. Values of the other boats are ignored. A NaN speed or course comes from the positions."""
        boats, heard = np.arange(len(self.judged)), np.asarray(heard, bool)
        now = np.array(np.broadcast_arrays(time_s, lon, lat, speed_kn, course_deg, boats)[:5], float)
        if len(lacking := np.flatnonzero(heard & np.isnan(now[3] + now[4]))):
            before, after = self._last[:, lacking], now[:, lacking]
            leg, hours = (*before[1:], *after[1:3]), np.maximum(after[0] - before[0], 1) / 3600
            now[3:, lacking] = np.where(np.isnan(after[3:]), [distance_nm(*leg) / hours, bearing_deg(*leg)], after[3:])
        np.copyto(self._last, now[:3], where=heard)
        _add(self._tallies, boats, boats + heard, STEP_S, 1.0, now[0], now[3], now[4])
        self.judged = is_enough(self._tallies, self._rules)
        return np.where(self.judged[:, None], self._network.probabilities(profiles(self._tallies)), self.prior)
