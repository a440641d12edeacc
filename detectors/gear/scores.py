"""How well held-out predictions did: accuracy, precision, error trade-offs, and 95% intervals for each."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from darkwake.detectors.gear.runs import ratio
from darkwake.detectors.gear.settings import UNKNOWN

_RESAMPLES, _FEWEST_GROUPS = 300, 10
CLASS_FIGURES = ("recall", "precision", "average_precision", "roc_auc", "eer")


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if np.isnan(self.value):
            return "none"
        return f"{self.value:.3f}" + ("" if np.isnan(self.low) else f" ({self.low:.3f} to {self.high:.3f})")


class Curve(NamedTuple):
    """One class against the rest, at each threshold from the highest down: the points of its ROC and DET curves."""

    threshold: np.ndarray
    false_alarms: np.ndarray
    hits: np.ndarray
    precision: np.ndarray

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.hits) @ np.nan_to_num(self.precision[1:]))

    @property
    def roc_auc(self) -> float:
        return float(np.trapezoid(self.hits, self.false_alarms))

    def _at_equal_errors(self, values: np.ndarray) -> float:
        balance = self.false_alarms - (1 - self.hits)
        return np.nan if np.isnan(balance[0]) else float(np.interp(0, balance, values))

    @property
    def eer(self) -> float:
        """The equal error rate: the share of false alarms where it equals that of misses."""
        return self._at_equal_errors(self.false_alarms)

    @property
    def eer_threshold(self) -> float:
        return self._at_equal_errors(self.threshold)


class _Ranked:
    """Cases in order of one class's probability, sorted once for the many weightings of a bootstrap."""

    def __init__(self, is_class: np.ndarray, chance: np.ndarray) -> None:
        self.order = np.argsort(-chance)[: np.count_nonzero(~np.isnan(chance))]
        self.is_class, ordered = is_class[self.order], chance[self.order]
        self.ends = np.flatnonzero(np.diff(ordered, append=-1.0))
        self.threshold = np.append(1.0, ordered[self.ends])

    def curve(self, weights: np.ndarray) -> Curve:
        right, wrong = (
            np.append(0, np.cumsum(weights[self.order] * among)[self.ends]) for among in (self.is_class, ~self.is_class)
        )
        return Curve(self.threshold, ratio(wrong, wrong[-1]), ratio(right, right[-1]), ratio(right, right + wrong))


@dataclass(frozen=True, eq=False)
class Scores:
    """An "unknown" counts as wrong. Curves, and what follows from them, are of the cases that have probabilities."""

    confusion: pd.DataFrame
    """True classes down, and what was said across."""
    overall: dict[str, Interval]
    """`balanced_accuracy`, `accuracy` and `map`, the mean of the classes' average precisions. Intervals come from
    drawing whole groups again."""
    over_folds: dict[str, Interval]
    """The same as the paper has them: the mean of the folds that hold every class, with Student's interval."""
    by_class: dict[str, dict[str, Interval]]
    curves: dict[str, Curve]

    def to_dict(self) -> dict[str, object]:
        """For JSON. Each figure is its value, low and high, with None for NaN."""

        def plain(figures: dict[str, Interval]) -> dict[str, object]:
            return {name: [None if np.isnan(v) else round(v, 4) for v in each] for name, each in figures.items()}

        return plain(self.overall) | {
            "over_folds": plain(self.over_folds),
            "by_class": {name: plain(figures) for name, figures in self.by_class.items()},
            "confusion": self.confusion.to_dict("index"),
        }


def mean_of(values: np.ndarray) -> Interval:
    """The mean of repeated measurements, with Student's 95% interval."""
    from scipy.special import stdtrit

    values = values[~np.isnan(values)]
    if len(set(values)) < 2:
        return Interval(float(values[0]) if len(values) else np.nan, np.nan, np.nan)
    mean, margin = values.mean(), stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return Interval(float(mean), float(max(mean - margin, 0)), float(min(mean + margin, 1)))


def score(cases: pd.DataFrame, chances: np.ndarray, said: np.ndarray, classes: tuple[str, ...]) -> Scores:
    """`cases` has each one's `label`, `group` and `fold`. `said` is a class's number, or one past the last."""
    label, count = cases["label"].to_numpy(), len(classes)
    ranked = [_Ranked(label == k, chances[:, k]) for k in range(count)]

    def confusion(weights: np.ndarray) -> np.ndarray:
        return np.bincount(label * (count + 1) + said, weights, count * (count + 1)).reshape(count, -1)

    def figures(weights: np.ndarray) -> np.ndarray:
        """The three overall figures, then `CLASS_FIGURES` for each class in turn."""
        table, curves = confusion(weights), [each.curve(weights) for each in ranked]
        recall, precision = (ratio(table.diagonal(), table.sum(axis=axis)[:count]) for axis in (1, 0))
        traded = np.array([(curve.average_precision, curve.roc_auc, curve.eer) for curve in curves])
        overall = [recall.mean(), ratio(table.trace(), table.sum()), traded[:, 0].mean()]
        return np.append(overall, np.column_stack([recall, precision, traded]))

    group, groups = pd.factorize(cases["group"], sort=True)
    random, everyone = np.random.default_rng(0), np.ones(len(label))
    draws = (
        np.bincount(random.integers(len(groups), size=len(groups)), minlength=len(groups)) for _ in range(_RESAMPLES)
    )
    bounds = pd.DataFrame([figures(times[group]) for times in draws]).quantile([0.025, 0.975]).to_numpy()
    # From a handful of groups, or with no error to draw, the draws agree far better than a new fleet would.
    bounds = np.where((bounds[0] < bounds[1]) & (len(groups) >= _FEWEST_GROUPS), bounds, np.nan)
    found = [Interval(*each) for each in np.vstack([figures(everyone), bounds]).T.tolist()]
    folds = np.array([figures(cases["fold"].to_numpy() == fold)[:3] for fold in cases["fold"].unique()]).reshape(-1, 3)
    names, width = ("balanced_accuracy", "accuracy", "map"), len(CLASS_FIGURES)
    return Scores(
        pd.DataFrame(confusion(everyone).astype(int), list(classes), [*classes, UNKNOWN]),
        dict(zip(names, found, strict=False)),
        dict(zip(names, map(mean_of, folds[~np.isnan(folds[:, 0])].T), strict=True)),
        {name: dict(zip(CLASS_FIGURES, found[3 + k * width :], strict=False)) for k, name in enumerate(classes)},
        {name: each.curve(everyone) for name, each in zip(classes, ranked, strict=True)},
    )
