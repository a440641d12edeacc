"""The SMA-LightGBM paper's comparison, on its features: four classifiers, and four tuners at an equal budget.

As in the paper, a third of the vessels are kept for the test. Tuning sees only the others.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, QuantileTransformer
from xgboost import XGBClassifier

from darkwake.detectors.activity import SlimeMouldSampler, activity_scores, fit_activity
from darkwake.detectors.activity.labelled_sets import KM_PER_NM, gfw_table
from darkwake.detectors.activity.paper import FEATURES, Place, paper_features
from darkwake.detectors.activity.paper_training import boost, dataset, tune
from darkwake.detectors.activity.slime_mould import PopulationSampler
from darkwake.detectors.activity.validation import labelled_folds, predict_at, vessels_of
from darkwake.tracks import TrackBatch

ELM_UNITS = 300


class HarrisHawksSampler(PopulationSampler):
    """Heidari et al., 2019. A rapid dive is one trial, not two, and a hawk goes back if it lands no better."""

    def move(self, places, costs, progress, rng):
        rabbit = places.reshape(-1, places.shape[2])[costs.argmin()]
        worse = (costs[-1] > costs[max(len(costs) - 2, 0)])[:, None]
        hawks = np.where(worse, places[max(len(costs) - 2, 0)], places[-1])
        return np.array([self.fly(hawk, hawks, rabbit, progress, rng) for hawk in hawks])

    def fly(self, hawk, hawks, rabbit, progress, rng):
        energy, jump = 2 * rng.uniform(-1, 1) * (1 - progress), 2 * (1 - rng.random())
        if abs(energy) >= 1:
            if rng.random() < 0.5:
                return rabbit - hawks.mean(axis=0) - rng.random() * rng.random()
            other = rng.choice(hawks)
            return other - rng.random() * np.abs(other - 2 * rng.random() * hawk)
        soft = abs(energy) >= 0.5
        if rng.random() < 0.5:
            if soft:
                return rabbit - hawk - energy * np.abs(jump * rabbit - hawk)
            return rabbit - energy * np.abs(rabbit - hawk)
        dive = rabbit - energy * np.abs(jump * rabbit - (hawk if soft else hawks.mean(axis=0)))
        sigma = (math.gamma(2.5) * math.sin(0.75 * math.pi) / (math.gamma(1.25) * 1.5 * 2**0.25)) ** (2 / 3)
        levy = 0.01 * sigma * rng.normal(size=len(hawk)) / np.abs(rng.normal(size=len(hawk))) ** (2 / 3)
        return dive + rng.random(len(hawk)) * levy


def extreme_learning_machine(seed):
    """A random hidden layer, and least squares."""
    rng = np.random.default_rng(seed)
    weights, biases = rng.normal(0, 1, (len(FEATURES), ELM_UNITS)), rng.normal(0, 1, ELM_UNITS)
    hidden = FunctionTransformer(lambda features: np.tanh((2 * features - 1) @ weights / 2 + biases))
    return make_pipeline(QuantileTransformer(random_state=seed), hidden, RidgeClassifier())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--population", type=int, default=6)
    parser.add_argument("--generations", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="Names of methods, such as ours SMA-LightGBM.")
    arguments = parser.parse_args()
    population, generations, seed = arguments.population, arguments.generations, arguments.seed

    rows = gfw_table(arguments.data / "tracks" / "fishing_labels")
    batch, labels = TrackBatch.from_frame(rows), rows["is_fishing"].to_numpy(float)
    # The file has no distance to port, so that feature is a constant.
    shore_nm, local_h = rows["distance_to_shore"].to_numpy() / KM_PER_NM, 12 * rows["local_time_of_day"].to_numpy() + 12
    table, vessels = paper_features(batch, Place(shore_nm, np.full(len(rows), 1e3), local_h)), vessels_of(batch)
    fold = labelled_folds(labels, vessels, 3, seed)
    train, test = (table["kept"].to_numpy() & side for side in (fold > 0, fold == 0))
    features, fishing, unseen = table.loc[train, list(FEATURES)].to_numpy(), labels[train] > 0.5, table.loc[test]
    unseen = unseen[list(FEATURES)].to_numpy()

    def lightgbm(sampler=None):
        study = sampler and tune(features, fishing, vessels[train], sampler, population * generations, seed)
        return boost(dataset(features, fishing), study.best_params if study else {}, seed).predict(
            unseen, num_threads=1
        )

    def fitted(classifier):
        return classifier.fit(features, fishing).predict(unseen)

    methods = {
        "ELM": lambda: fitted(extreme_learning_machine(seed)),
        "RF": lambda: fitted(RandomForestClassifier(random_state=seed)),
        "XGBoost": lambda: fitted(XGBClassifier(n_jobs=1, random_state=seed)),
        "LightGBM": lightgbm,
        "GA-LightGBM": lambda: lightgbm(optuna.samplers.NSGAIISampler(population_size=population, seed=seed)),
        "HHO-LightGBM": lambda: lightgbm(HarrisHawksSampler(population, generations, seed)),
        "TPE-LightGBM": lambda: lightgbm(optuna.samplers.TPESampler(n_startup_trials=population, seed=seed)),
        "SMA-LightGBM": lambda: lightgbm(SlimeMouldSampler(population, generations, seed)),
        "ours": lambda: predict_at(fit_activity(batch, np.where(fold > 0, labels, np.nan)), batch, test),
    }
    results = {}
    for name in arguments.only or methods:
        began = time.process_time()
        results[name] = activity_scores(labels[test], methods[name]()) | {"cpu_s": round(time.process_time() - began)}
    print(f"{train.sum():,} positions to learn from; each tuner has {population * generations} trials")
    print(pd.DataFrame.from_dict(results, orient="index").round(3).to_string())
    if not arguments.only:
        ours, paper = (1 - results[name]["accuracy"] for name in ("ours", "SMA-LightGBM"))
        print(f"Errors: ours {ours:.3f}, SMA-LightGBM {paper:.3f}; ratio {ours / paper:.2f}")


if __name__ == "__main__":
    main()
