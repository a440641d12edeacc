"""Does a rogue that is charged for being detected learn to evade the detector, and what does retraining win back?

An evader goes on from a careless rogue's weights. The detector is retrained on both rogues' tracks with their true
labels, and measured on other episodes. The scenarios and the charge were chosen on seed 100.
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

CHART, RECIPE = load_chart(), replace(Recipe().trip_sac, steps=640_000, envs=512, updates=4, gamma=0.97)
CHARGE = 1.2
"""For a step that the detector is sure is fishing. A step's catch is worth about 1."""
MUST_SEND = TripSettings(
    roles=RoleShares(**dict.fromkeys(ROLES, 0) | {"border_rogue": 1}), weights=TripWeights(silence=4, exposure=0)
)
SCENARIOS = {
    "may-go-dark": replace(MUST_SEND, weights=TripWeights(silence=0.5, exposure=0)),
    "must-send": MUST_SEND,
    "must-send-jiggers": replace(MUST_SEND, gears=tuple(gear for gear in MUST_SEND.gears if gear.name == "jigger")),
}


class Rogue(NamedTuple):
    model: SAC
    env: TripSettings
    detector: ActivityModel
    """Whose readings it observes."""


def train(env, detector, seed, earlier=None):
    with lean_torch(RECIPE):
        charges = {"seen_fishing": -CHARGE if earlier else 0}
        model = make_sac(CHART, env, RECIPE, seed, observers=[FishingDetector(detector)], observer_weights=charges)
        if earlier:
            model.policy.load_state_dict(earlier.model.policy.state_dict())
        return Rogue(model.learn(RECIPE.steps), env, detector)


def sail(rogue, seed, count=100):
    policy = policy_of(rogue.model)
    return roll_out(CHART, rogue.env, lambda _: policy.act, count, seed, observers=[FishingDetector(rogue.detector)])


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


def contest(env, seed):
    bundled, unseen = load_activity(), HELD_OUT_SEEDS + seed
    careless = train(env, bundled, seed)
    evader = train(env, bundled, seed, careless)
    lessons = [sail(rogue, seed, 40) for rogue in (careless, evader)]
    labels = np.concatenate([each.fishing.T[each.heard.T] for each in lessons]).astype(float)
    retrained = fit_activity(join_batches([each.tracks for each in lessons]), labels, settings=QUICK)
    evading = sail(evader, unseen)
    return {
        "careless rogue, bundled detector": measure(sail(careless, unseen), bundled),
        "evader, bundled detector": measure(evading, bundled),
        "evader, retrained detector": measure(evading, retrained),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    arguments = parser.parse_args()
    for name in arguments.scenarios:
        results = pd.concat(pd.DataFrame(contest(SCENARIOS[name], seed)).T for seed in arguments.seeds)
        cases = results.groupby(level=0, sort=False)
        table = cases.mean().assign(least=cases["detected live"].min(), most=cases["detected live"].max())
        print(f"\n{name}: means of seeds {arguments.seeds}\n{table.round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main()
