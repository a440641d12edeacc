"""The real fleet beside simulated ones, before calibration and after it."""

import json
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from darkwake.agents.evaluation import evaluate_policy
from darkwake.agents.policy import Policy
from darkwake.agents.recipes import Recipe
from darkwake.files import InputError
from darkwake.tracks.batch import TrackBatch
from darkwake.workflows.calibration.calibrating import Fit
from darkwake.workflows.calibration.realism import Spread, distances, spreads_of
from darkwake.workflows.calibration.reward import LAWFUL, ROGUE
from darkwake.workflows.calibration.traits import within_an_episode

VERSION = 1
_VESSEL_DAYS, _EPISODES = 3000, 100
_CHECKS = {"ais_correct": 0.85, "reached_grounds": 0.8}
"""The least of each measure that a policy needs to be worth ranking with."""


class Shown(NamedTuple):
    tracks: TrackBatch
    spreads: dict[str, Spread]


def compare(fit: Fit) -> dict[str, Shown]:
    """The `real` lawful spans, and lawful fleets as `generate` makes them `before` and `after`."""
    steps, longest_h = fit.sample.intervals, fit.matcher.gauge.longest_h
    steps = steps[steps["transponder"] == fit.matcher.transponder]
    days = fit.matcher.days

    def simulated(recipe: Recipe, policy: Policy) -> Shown:
        vessels = min(round(_VESSEL_DAYS / days), 2 * fit.matcher.boats)
        with threadpool_limits(1, "blas"):
            heard = fit.matcher.generated(policy, recipe.trip, recipe.reception, vessels)
        return Shown(heard, spreads_of(heard, None, longest_h))

    return {
        "real": Shown(fit.sample.lawful, spreads_of(fit.sample.lawful, steps, longest_h)),
        "before": simulated(fit.start.recipe, fit.start.policy("trip")),
        "after": simulated(fit.recipe, fit.policy),
    }


def _checked_measures(fit: Fit) -> dict[str, float]:
    with threadpool_limits(1, "blas"):
        settings = replace(within_an_episode(fit.recipe.trip), continuous=False)
        measures = evaluate_policy(fit.policy, fit.chart, settings, _EPISODES)
    for name in (name for name, least in _CHECKS.items() if measures[name] < least):
        raise InputError(
            f"The policy that these tracks led to is unsound ({name} is {measures[name]:.2f}), so nothing was written. "
            "Check that they are fishing boats' tracks, start from a fully trained --model, or try another --seed."
        )
    return {name: measures[name] for name in (*_CHECKS, "came_home")}


def record_of(fit: Fit, fleets: dict[str, Shown]) -> dict[str, Any]:
    """It names no vessel, so that a run can be passed on."""
    first, last = fit.matcher.gaps[0], fit.matcher.gaps[-1]
    before, after = asdict(fit.start.recipe.trip.weights), asdict(fit.recipe.trip.weights)
    weights = {
        term: {
            "before": before[term],
            "after": after[term],
            "real_mean": last[term].real if term in last else None,
            "first_mean": first[term].made if term in first else None,
            "last_mean": last[term].made if term in last else None,
        }
        for term in (*LAWFUL, *ROGUE)
    }
    record = {
        "version": VERSION,
        "counts": fit.sample.counts,
        "notes": fit.sample.notes,
        "distances": {when: distances(fleets["real"].spreads, fleets[when].spreads) for when in ("before", "after")},
        "weights": weights,
        "entropy": {"before": fit.matcher.first_reward.entropy, "after": fit.matcher.reward.entropy},
        "rounds": fit.matcher.history,
        "policy": _checked_measures(fit),
    }
    return json.loads(pd.Series(record).to_json(double_precision=4))  # rounded, and with null for NaN
