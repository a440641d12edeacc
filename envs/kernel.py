"""The one step kernel, over worlds and vessels. Numba compiles it once for each task, and drops the other's branch."""

import math
from typing import Any

import numpy as np
from numba import njit, prange
from numba.typed import List

from darkwake.envs import outfit, rogue, trip
from darkwake.envs.records import kernel
from darkwake.envs.rogue import RogueTask
from darkwake.envs.sea import Sea
from darkwake.envs.waters import Waters


@kernel
def all_finite(actions: np.ndarray) -> bool:
    finite = True
    for value in actions.flat:
        finite &= math.isfinite(value)
    return finite


@kernel
def advance(
    sea: Sea,
    rogue_task: RogueTask | None,
    waters: Waters | None,
    boats: np.ndarray,
    trips: np.ndarray,
    vessels: int,
    weights: np.ndarray,
    max_steps: int,
    actions: np.ndarray | None,
    observations: np.ndarray,
    outcomes: np.ndarray,
    ends: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Start a new episode for each boat whose last one has ended, and step the others if there are actions.

    A boat's place is `world * vessels + vessel`. It has that row of `actions` and `observations`. It has that column
    of `outcomes` (each reward term, then the reward) and of `ends` (terminated, truncated). Only the places from
    `start` to `stop` are touched, which must be whole worlds.

    All boats move before any is paid or looks around, so their order doesn't matter. Short loops are also faster.
    """
    first, last = np.uintp(start), np.uintp(stop)
    if actions is not None:
        for term in range(len(outcomes)):
            terms = outcomes[term]
            for k in range(first, last):
                terms[k] = 0
        if waters is not None:
            for k in range(first, last):
                if not boats[k].ended:
                    trip.act(sea, waters, boats[k], trips[k], actions[k], outcomes[:, k])
        if rogue_task is not None:
            rogue.act(sea, rogue_task, boats, actions, first, last)
            rogue.pay(rogue_task, boats, vessels, outcomes, first, last)
        for term in range(len(weights)):
            terms, rewards, weight = outcomes[term], outcomes[len(weights)], np.float32(weights[term])
            for k in range(first, last):
                rewards[k] += weight * terms[k]

    for k in range(first, last):
        boat = boats[k]
        if boat.ended:
            boat.ended, boat.arrived, boat.steps = False, False, 0
            if rogue_task is not None:
                rogue.start(sea, boat)
            if waters is not None:
                outfit.start(sea, waters, boat, trips[k])
        elif actions is not None:
            boat.steps += 1
            if boat.arrived or boat.steps == max_steps:
                boat.ended, ends[0, k], ends[1, k] = True, boat.arrived, not boat.arrived

    for k in range(first, last):
        if actions is not None or boats[k].steps == 0:
            if rogue_task is not None:
                rogue.observe(sea, rogue_task.rules[0], boats[k], observations[k])
            if waters is not None:
                trip.observe(sea, waters, boats[k], trips[k], observations[k])


@njit(cache=True, parallel=True)
def advance_in_parts(parts: int, worlds: int, vessels: int, *arguments: Any) -> None:
    """`advance`, with a thread for each part of the worlds. No world reads another, so the results are the same."""
    held = List([arguments])  # a parallel loop can't take nested tuples as they are
    for part in prange(parts):
        advance(*held[0], worlds * part // parts * vessels, worlds * (part + 1) // parts * vessels)
