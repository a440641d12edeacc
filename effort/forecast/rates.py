"""A model of catch that allows for effort, the climatology that it must beat, and their scores."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from darkwake.effort.forecast.catches import Catches
from darkwake.effort.trees import Trees

HALF_LIFE_YEARS = 8.0
"""A record this much older counts half."""
CLIMATOLOGY_SHARE = 0.2
"""Of each prediction. It knows single cells, which small trees can't tell apart."""
_TREES = {"learning_rate": 0.06, "feature_fraction": 0.6, "max_bin": 127, "lambda_l2": 5.0}
_ROUNDS = 150
_MOST_ROWS = 60_000


class Hurdle:
    """The chance of any catch, which can only rise with effort, times the mean rate when there is one.

    Each is the mean of two sets of boosted trees, with the best splits and with random ones.
    """

    def __init__(self, catches: Catches, seed: int = 0) -> None:
        self._past = catches = catches.take(np.arange(len(catches))[-_MOST_ROWS:])
        features, rate = catches.features(catches), catches.capped
        x, caught = features.to_numpy(np.float32), rate > 0
        age = 0.5 ** ((catches.time.max() - catches.time) / HALF_LIFE_YEARS)
        settings = _TREES | {"num_leaves": int(np.clip(len(x) // 150, 4, 48)), "seed": seed}

        def fit(rows: np.ndarray | slice, y: np.ndarray, **more: Any) -> list[Trees]:
            weight, more = age[rows] / age[rows].mean(), more | settings
            return [Trees(x[rows], y, _ROUNDS, weight=weight, extra_trees=extra, **more) for extra in (False, True)]

        rising = list((features.columns == "log effort") * 1)
        self._any = fit(slice(None), caught * 1.0, objective="binary", monotone_constraints=rising)
        self._scale = rate[caught].mean()
        self._rate = fit(caught, rate[caught] / self._scale, objective="poisson", poisson_max_delta_step=0.1)

    def predict(self, catches: Catches) -> np.ndarray:
        """(2, rows): the chance of any catch, and the expected catch per unit effort, at each row's effort."""
        x = catches.features(self._past).to_numpy(np.float32)
        chance, rate = (np.array([trees.predict(x) for trees in part]) for part in (self._any, self._rate))
        own = np.mean([chance, chance * rate * self._scale], axis=1)
        return (1 - CLIMATOLOGY_SHARE) * own + CLIMATOLOGY_SHARE * usual_rates(self._past, catches)


def usual_rates(past: Catches, later: Catches) -> np.ndarray:
    """The climatology of the two things that `Hurdle` predicts."""
    return np.array([climatology(past, values, later) for values in (1.0 * (past.cpue > 0), past.capped)])


def climatology(past: Catches, values: np.ndarray, later: Catches) -> np.ndarray:
    """The mean of `values` in each later row's cell and calendar month.

    It is drawn towards the cell's mean, and that towards the mean of all, by the weight of one row. So a cell that
    was never fished has a value, and one empty set doesn't promise that there is nothing.
    """
    mean_past, mean_later = np.full(len(past), values.mean()), np.full(len(later), values.mean())
    for keys in (["lon", "lat"], ["lon", "lat", "month"])[: 1 + ("month" in past.table)]:
        sums = past.table[keys].assign(total=values, count=1).groupby(keys).sum()
        found = (rows.table[keys].join(sums, on=keys).fillna(0) for rows in (past, later))
        mean_past, mean_later = (
            ((part["total"] + prior) / (part["count"] + 1)).to_numpy()
            for part, prior in zip(found, (mean_past, mean_later), strict=True)
        )
    return mean_later


def rate_measures(cpue: np.ndarray, chance: np.ndarray, expected: np.ndarray) -> dict[str, float]:
    """Tweedie deviance (power 1.5) and mean absolute error of the rate, its rank correlation, and the zeros' Brier."""
    ranks = pd.DataFrame({"observed": cpue, "expected": expected}).corr("spearman")
    return {
        "deviance": float(metrics.mean_tweedie_deviance(cpue, np.maximum(expected, 1e-12), power=1.5)),
        "mae": float(np.abs(cpue - expected).mean()),
        "spearman": float(ranks.iloc[0, 1]),
        "zero_brier": float((((cpue > 0) - chance) ** 2).mean()),
    }


def zeros_by_effort(later: Catches, chances: dict[str, np.ndarray]) -> pd.DataFrame:
    """The share of rows without a catch in each quarter of effort, as observed and as each model expected."""
    effort = later.table["effort"]
    quarter = np.searchsorted(np.unique(effort.quantile([0.25, 0.5, 0.75])), effort)
    shares = pd.DataFrame({"observed": later.cpue == 0} | {name: 1 - chance for name, chance in chances.items()})
    return effort.groupby(quarter).agg(effort_from="min", effort_to="max").join(shares.groupby(quarter).mean())
