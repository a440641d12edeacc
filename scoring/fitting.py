"""Fit a ranker to a pilot's simulated voyages, and set its tiers on other simulated boats."""

from collections.abc import Callable
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from darkwake.agents.recipes import RankerSettings
from darkwake.agents.sailing import sail_fleet
from darkwake.agents.scripted import Pilot
from darkwake.envs import TripSettings, World
from darkwake.files import InputError
from darkwake.maps import Chart
from darkwake.scoring.ranker import NOTHING, Ranker, best_of_periods
from darkwake.scoring.rehearsal import DAYS, OwnFeed, Rehearsal, rehearse
from darkwake.scoring.switch import Switch

_POACHING_H = 2.0
"""The hours of hidden fishing that make a silence a rogue's."""
_HELD_OUT = 0.25
_MARGINS = {"inspect": 0.2, "watch": 0.4}
"""Real lawful boats pass a threshold more often than simulated ones, so those are held to this share of the rate."""
_TAIL = 60
_HEARINGS = 4
"""How many fleets each simulated boat serves in."""
_RISING = ("at_line_count", "at_line_h", "at_line_share", "rank_surprise", "_heard", "_ends", "_all", "all_ends_kn")
_FALLING = ("outages_per_day", "working_h", "towing_h_inside", "deep_h", "inside_h")
"""What we know of the direction of some evidence. Trees that keep to it carry over better to real boats."""


def fit_trees(rehearsals: list[Rehearsal], trees: int, seed: int) -> str:
    evidence = pd.concat([rehearsal.evidence for rehearsal in rehearsals], ignore_index=True)
    spells = pd.concat([rehearsal.spells for rehearsal in rehearsals], ignore_index=True)
    # A rogue's dark minutes at the edge of its caution are neither poaching nor an innocent outage.
    clear = (spells["poaching_h"] >= _POACHING_H) | (spells["dark_h"] < _POACHING_H)
    evidence, deliberate = evidence[clear], (spells["poaching_h"] >= _POACHING_H)[clear].to_numpy()
    if deliberate.all() or not deliberate.any():
        raise InputError("The trip policy never goes dark, so it can't rank tracks. Train it longer, with rogue roles.")
    parameters = {
        "objective": "binary",
        "learning_rate": 0.07,
        "num_leaves": 15,
        "min_data_in_leaf": 100,
        "lambda_l2": 5.0,
        "feature_fraction": 0.4,
        "max_bin": 63,
        "monotone_constraints": [name.endswith(_RISING) - name.endswith(_FALLING) for name in evidence.columns],
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    return lightgbm.train(parameters, lightgbm.Dataset(evidence, deliberate), trees).model_to_string()


def _threshold(ranker: Ranker, lawful_fleets: list[Rehearsal], per_1000_days: float) -> float:
    """The lowest score that lawful boats pass no more often than this."""
    alarms = np.concatenate(
        [best_of_periods(fleet.spells, ranker.log_ratio(fleet.evidence)) for fleet in lawful_fleets]
    )
    allowed = per_1000_days * sum(fleet.days.sum() for fleet in lawful_fleets) / 1000
    highest = np.sort(np.r_[alarms, np.full(max(int(allowed), _TAIL) + 1, NOTHING)])[::-1]
    if allowed >= _TAIL:
        return float(highest[int(allowed)]) + 1e-3
    # A threshold set by a handful of alarms would jump from seed to seed, so an exponential tail is fitted.
    return float(highest[_TAIL] + np.mean(highest[:_TAIL] - highest[_TAIL]) * np.log(_TAIL / allowed)) + 1e-3


def fit_ranker(
    chart: Chart,
    trip: TripSettings,
    pilot_for: Callable[[World], Pilot],
    switch: Switch | None,
    settings: RankerSettings,
    seed: int,
    report: Callable[[float], None] = lambda _: None,
    own: OwnFeed | None = None,
) -> Ranker:
    """`switch` gives the policy's own likelihoods as evidence; without it, only the voyages are learned from."""
    random, held_out = np.random.default_rng(seed), max(1, round(settings.fleets * _HELD_OUT))
    count = max(settings.fleets * settings.boats // _HEARINGS, 2 * settings.boats)
    with threadpool_limits(1, "blas"):  # the number of threads changes the rounding, and with it every voyage
        sailing = sail_fleet(chart, trip, pilot_for, count, DAYS, random)
    kept_back = ~sailing.boats["rogue"].to_numpy() & (random.random(count) < _HELD_OUT)
    rehearsals = []
    for fleet in range(settings.fleets):
        report(0.25 + 0.7 * fleet / settings.fleets)
        boats = random.permutation(np.flatnonzero(kept_back == (fleet < held_out)))[: settings.boats]
        # Tiers are set on poor feeds, so that their rate is not just an average over good and bad ones.
        rehearsals.append(rehearse(sailing, boats, chart, switch, random, own, poor=fleet < held_out))
    rates = {"inspect": settings.inspect_per_1000_days, "watch": settings.watch_per_1000_days}
    ranker = Ranker(fit_trees(rehearsals[held_out:], settings.trees, seed), {}, rates)
    return replace(
        ranker,
        thresholds={
            tier: _threshold(ranker, rehearsals[:held_out], rate * _MARGINS[tier]) for tier, rate in rates.items()
        },
    )
