"""The paper's classifier: LightGBM, tuned over its nine ranges."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import lightgbm
import numpy as np
import optuna
import pandas as pd

from darkwake.detectors.activity.labels import check_labels
from darkwake.detectors.activity.model import ActivityModel
from darkwake.detectors.activity.paper import FEATURES, GAP_S, LEAST_POSITIONS, Paper, paper_features
from darkwake.detectors.activity.slime_mould import SlimeMouldSampler
from darkwake.detectors.activity.training import REPEATABLE, ActivitySettings, Lessons
from darkwake.detectors.folds import grouped_folds, splits
from darkwake.detectors.trees import Trees
from darkwake.files import InputError
from darkwake.tracks.batch import TrackBatch

RANGES: dict[str, tuple[Any, Any]] = {
    "num_iterations": (1, 500),
    "learning_rate": (0.00001, 1.0),
    "max_depth": (2, 1000),
    "min_sum_hessian_in_leaf": (1.0, 1000.0),
    "min_gain_to_split": (0.001, 1.0),
    "lambda_l2": (0.001, 1.0),
    "bagging_fraction": (0.001, 1.0),
    "feature_fraction": (0.001, 1.0),
    "num_leaves": (2, 1000),
}
"""In LightGBM's names. The paper's gamma, its price for a leaf, is `min_gain_to_split`."""
_FIRST_TRIAL = dict(zip(RANGES, (100, 0.1, 1000, 1.0, 0.001, 0.001, 1.0, 1.0, 31), strict=True))
"""As near to LightGBM's defaults as the ranges go. On a few thousand labels, most of the rest grows no tree at all."""
_FIXED = REPEATABLE | {"objective": "binary", "bagging_freq": 1, "feature_pre_filter": False}
_INNER_FOLDS = 3
_TUNING_ROWS = 30_000


def boost(rows: lightgbm.Dataset, parameters: Mapping[str, Any], seed: int = 0) -> lightgbm.Booster:
    """LightGBM with its own defaults for what `parameters` leaves out."""
    given: dict[str, Any] = _FIXED | dict(parameters) | {"seed": seed}
    # LightGBM fails on a bag with no row in it.
    given["bagging_fraction"] = min(max(given.get("bagging_fraction", 1.0), 20 / rows.construct().num_data()), 1.0)
    return lightgbm.train(given, rows)


def dataset(features: np.ndarray, fishing: np.ndarray) -> lightgbm.Dataset:
    return lightgbm.Dataset(features, fishing, params=_FIXED)


def tune(
    features: np.ndarray,
    fishing: np.ndarray,
    groups: np.ndarray,
    sampler: optuna.samplers.BaseSampler,
    trials: int,
    seed: int = 0,
) -> optuna.Study:
    """Search `RANGES` for the best mean accuracy, in percent, over folds of these rows' `groups`."""
    if (count := len(np.unique(groups))) < 2:
        raise InputError(
            "Too few vessels: the paper's method is tuned on some and tested on others, so it needs at least 3, or 2 "
            "with --folds 0. Label more, split them by a column such as the trip with --group, or leave out --method."
        )
    fold = grouped_folds(groups, min(_INNER_FOLDS, count), seed, labels=fishing)
    rng = np.random.default_rng(seed)
    drawn = [[np.sort(rng.permutation(rows)[:_TUNING_ROWS]) for rows in pair] for pair in splits(fold)]
    folds = [(dataset(features[train], fishing[train]), features[test], fishing[test]) for train, test in drawn]
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial(_FIRST_TRIAL)

    def fitness(trial: optuna.Trial) -> float:
        suggest: dict[type, Any] = {int: trial.suggest_int, float: trial.suggest_float}
        parameters = {name: suggest[type(low)](name, low, high) for name, (low, high) in RANGES.items()}
        right = [
            np.mean(np.greater(boost(rows, parameters, seed).predict(test, num_threads=1), 0.5) == truth)
            for rows, test, truth in folds
        ]
        return 100 * float(np.mean(right))

    study.optimize(fitness, trials)
    return study


def fit_tuned(
    table: pd.DataFrame, labels: np.ndarray, groups: np.ndarray, settings: ActivitySettings
) -> tuple[Paper, dict[str, Any]]:
    """From `paper_features`, the classifier and the parameters that the Slime Mould Algorithm chose for it."""
    rows = table["kept"].to_numpy() & ~np.isnan(labels)
    if not rows.any():
        raise InputError(
            f"The paper's cleaning leaves no labelled position: it needs {LEAST_POSITIONS} in a row, at most "
            f"{GAP_S / 3600:.0f} hours apart. Leave out --method, and the default detector will learn from them."
        )
    features, fishing = (
        table.loc[rows, list(FEATURES)].to_numpy(),
        check_labels(labels[rows], None, rows.sum())[0] > 0.5,
    )
    sampler = SlimeMouldSampler(settings.population, settings.generations, settings.seed)
    trials = settings.population * settings.generations
    best = tune(features, fishing, groups[rows], sampler, trials, settings.seed).best_params
    return Paper(Trees.of(boost(dataset(features, fishing), best, settings.seed))), best


def fit_paper(batch: TrackBatch, labels: np.ndarray, groups: np.ndarray, settings: ActivitySettings) -> ActivityModel:
    """A detector that judges as the paper does. Its causal model is the default kind, as the paper has none."""
    lessons = Lessons.of(batch, labels, None, settings)
    tuned, parameters = fit_tuned(paper_features(batch), labels, groups, settings)
    card = {"labelled_positions": lessons.labelled, "settings": asdict(settings), "tuned": parameters}
    return ActivityModel(tuned, lessons.fit_past(), card)
