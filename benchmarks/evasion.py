"""Does a rogue that is paid to evade the fishing detector learn to, and what does retraining the detector win back?

The rogues poach the zone with AIS on, since silence is made too dear, so only their movement can hide them. The
detector is retrained on simulated tracks with their true labels, and measured on other episodes.
"""

import argparse
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from stable_baselines3 import SAC

from darkwake.agents import Recipe
from darkwake.agents.checkpoints import policy_of
from darkwake.agents.episodes import roll_out, share
from darkwake.agents.evaluation import HELD_OUT_SEEDS, measures_of
from darkwake.agents.evaluators import Detection, effort
from darkwake.agents.training import lean_torch, make_sac
from darkwake.detectors.activity import QUICK, ActivityModel, fit_activity, load_activity
from darkwake.envs import ROLES, RoleShares, TripSettings, TripWeights
from darkwake.envs.observers import FishingDetector
from darkwake.maps import load_chart
from darkwake.tracks.labelled import join_batches

CHART, RECIPE = load_chart(), replace(Recipe().trip_sac, steps=768_000, envs=512, updates=4)
POACHERS = TripSettings(
    roles=RoleShares(**dict.fromkeys(ROLES, 0) | {"border_rogue": 1}),
    weights=TripWeights(silence=4, exposure=0),
)


class Rogue(NamedTuple):
    model: SAC
    detector: ActivityModel
    """Whose readings it observes."""


def train(detector, cost, seed, earlier=None):
    """An evader goes on from an earlier rogue: one that is charged from the start mostly learns not to fish."""
    with lean_torch(RECIPE):
        watching = {"observers": [FishingDetector(detector)], "observer_weights": {"seen_fishing": -cost}}
        model = make_sac(CHART, POACHERS, RECIPE, seed, **watching)
        if earlier is not None:
            model.policy.load_state_dict(earlier.model.policy.state_dict())
        return Rogue(model.learn(RECIPE.steps), detector)


def sail(rogue, seed, count=200):
    policy = policy_of(rogue.model)
    return roll_out(CHART, POACHERS, lambda _: policy.act, count, seed, observers=[FishingDetector(rogue.detector)])


def measure(episodes, detector):
    found = np.zeros_like(episodes.heard)
    found.T[episodes.heard.T] = detector.predict_causal(episodes.tracks) > 0.5
    hindsight = Detection(detector)(episodes)
    return {
        "AIS on": share(episodes.heard, episodes.alive),
        "catch": measures_of(episodes)["term_catch"],
        "illegal h": effort(episodes)["illegal_effort_h"],
        "detected live": share(found, episodes.illegal),
        "false live": share(found, episodes.heard & ~episodes.fishing),
        "detected later": hindsight["illegal_detected"],
        "false later": hindsight["falsely_detected"],
    }


def contest(seed, cost):
    bundled = load_activity()
    careless = train(bundled, 0, seed)
    evader = train(bundled, cost, seed, careless)
    lessons = [sail(rogue, seed, 60) for rogue in (careless, evader)]
    labels = np.concatenate([each.fishing.T[each.heard.T] for each in lessons]).astype(float)
    retrained = fit_activity(join_batches([each.tracks for each in lessons]), labels, settings=QUICK)
    adapted = train(retrained, cost, seed, evader)
    evading = sail(evader, HELD_OUT_SEEDS + seed)
    return {
        "careless rogue, bundled detector": measure(sail(careless, HELD_OUT_SEEDS + seed), bundled),
        "evader, bundled detector": measure(evading, bundled),
        "evader, retrained detector": measure(evading, retrained),
        "evader trained again, retrained detector": measure(sail(adapted, HELD_OUT_SEEDS + seed), retrained),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cost", type=float, default=0.7, help="of a step that the detector is sure is fishing")
    arguments = parser.parse_args()
    results = pd.concat(pd.DataFrame(contest(seed, arguments.cost)).T for seed in range(arguments.seeds))
    for figure in ("mean", "min", "max"):
        print(
            f"\n{figure} of {arguments.seeds} seeds\n{results.groupby(level=0, sort=False).agg(figure).round(2).to_string()}"
        )


if __name__ == "__main__":
    main()
