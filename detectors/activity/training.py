"""Fit the default detector to labelled tracks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from darkwake.detectors.activity.features import context_features, dwell_h, feature_names, past_features
from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.labels import check_labels
from darkwake.detectors.activity.model import REST_H, ActivityModel, Context, Past
from darkwake.detectors.activity.views import View, make_views
from darkwake.detectors.trees import Trees
from darkwake.files.settings import Strict
from darkwake.files.workers import side_by_side
from darkwake.tracks.batch import TrackBatch

_STRIDES_S = (60.0, 300.0)
"""A stride is the usual interval of the labelled positions, within these bounds."""
REPEATABLE: dict[str, Any] = {"force_col_wise": True, "deterministic": True, "num_threads": 1, "verbose": -1}
"""With these, LightGBM fits the same trees on any number of cores."""
_BOOSTING = REPEATABLE | {
    "objective": "cross_entropy",
    "num_leaves": 24,
    "max_depth": 6,
    "feature_fraction": 0.15,
    "lambda_l2": 20,
    "max_bin": 31,
    "bin_construct_sample_cnt": 10_000,
}
_TOTAL_LEARNING_RATE = 11.0
_SHAPE_TRENDS = {
    **dict.fromkeys(("turn", "surge_kn", "wander", "roundness"), 1),
    **dict.fromkeys(("still", "drift_kn", "straightness", "speed_z"), -1),
    **dict.fromkeys(("spread_nm2", "off_centre", "stride turn", "stride surge_kn", "stride made_good_kn"), 0),
    "stride dwell_h": 0,
}
"""Trees that see every feature learn the speeds of the gears that they have met, and miss a new gear. So most of the
trees see only these, on the track's shape, each of which may only make fishing likelier (1) or less likely (-1), or
is free (0)."""
_SHAPE_SHARE = 0.7


@dataclass(frozen=True)
class ActivitySettings(Strict):
    """How a detector is fitted."""

    trees: int = 160
    """Boosting rounds. The learning rate falls as they rise."""
    rows: int = 100_000
    """The most positions that the trees learn from, over all views of the tracks."""
    network_steps: int = 700
    """The most steps of training for the sequence model; few labels take fewer. 0 leaves it out, and torch too."""
    population: int = 6
    """For the paper's method: slime moulds. The paper has 200."""
    generations: int = 4
    """For the paper's method. The paper has 20."""
    seed: int = 0

    def __post_init__(self) -> None:
        self.require(self.trees >= 1 and self.rows >= 1000, "trees must be at least 1, and rows at least 1000")
        self.require(self.network_steps >= 0 and self.seed >= 0, "network_steps and seed can't be negative")
        self.require(self.population >= 2 and self.generations >= 1, "tuning needs a population of 2 and 1 generation")


DEFAULT = ActivitySettings()
QUICK = ActivitySettings(trees=80, rows=40_000, network_steps=0)
"""Trees alone, in a second or two."""


@dataclass(frozen=True, eq=False)
class Lessons:
    """Labelled tracks, made ready to learn from."""

    views: Sequence[View]
    stride_h: float
    labelled: int
    settings: ActivitySettings

    @classmethod
    def of(cls, batch: TrackBatch, labels: Any, weights: Any, settings: ActivitySettings) -> "Lessons":
        fixes = Fixes.of(batch)
        label, weight = check_labels(labels, weights, len(fixes.track))
        stride_s = 0.95 * np.clip(fixes.usual_interval_s(weight > 0), *_STRIDES_S)
        views = make_views(fixes, label, weight, np.random.default_rng(settings.seed))
        return cls(views, float(stride_s) / 3600, int((weight > 0).sum()), settings)

    def _boost(self, describe: Callable[[Fixes, np.ndarray], Iterator[np.ndarray]]) -> tuple[Trees, bool]:
        """Trees on these features, and whether the labels agree that a boat at rest is not fishing."""
        import lightgbm

        rng, labels, weights = np.random.default_rng(self.settings.seed), [], []
        blocks: list[np.ndarray] = []
        for view in self.views:
            rows, weight = view.sample(view.share * self.settings.rows, rng)
            blocks += describe(view.fixes, rows)
            labels.append(view.label[rows])
            weights.append(weight)
        features, label, weight = np.hstack(blocks), np.concatenate(labels), np.concatenate(weights)
        names = feature_names(len(features))
        del blocks

        def part(share: float, trends: dict[str, int]) -> Trees:
            used, rounds = np.flatnonzero(np.isin(names, list(trends))), max(round(share * self.settings.trees), 1)
            parameters = _BOOSTING | {
                "learning_rate": min(_TOTAL_LEARNING_RATE / rounds, 0.3),
                "min_data_in_leaf": int(np.clip(len(label) // 100, 2, 100)),
                "monotone_constraints": [trends[names[each]] for each in used],
                "seed": self.settings.seed,
            }
            table = lightgbm.Dataset(features[used].T, label, weight=weight)
            trees = Trees.of(lightgbm.train(parameters, table, rounds))
            return replace(trees, feature=used[trees.feature].astype(np.uint32), value=trees.value * share)

        of_shape, of_all = side_by_side(
            partial(part, _SHAPE_SHARE, _SHAPE_TRENDS), partial(part, 1 - _SHAPE_SHARE, dict.fromkeys(names, 0))
        )
        resting = weight * (dwell_h(features) >= REST_H)
        return of_shape.plus(of_all), bool(resting @ label <= resting.sum() / 2)

    def fit_past(self) -> Past:
        trees, rests = self._boost(lambda fixes, rows: past_features(fixes, rows, self.stride_h))
        return Past(trees, self.stride_h, rests)

    def fit_context(self) -> Context:
        trees, rests = self._boost(lambda fixes, rows: context_features(fixes.with_speeds(), rows, self.stride_h))
        network = None
        if steps := min(self.settings.network_steps, 100 + self.labelled // 50):
            from darkwake.detectors.activity.network_training import fit_network

            network = fit_network(self.views, steps, self.stride_h, np.random.default_rng(self.settings.seed))
        return Context(trees, network, self.stride_h, rests)


def fit_activity(
    batch: TrackBatch, labels: Any, weights: Any = None, settings: ActivitySettings = DEFAULT
) -> ActivityModel:
    """A detector from a label for each position: 1 for fishing, 0 for not, a share of votes, or NaN for none.

    Positions without a label are still context for the others. Nothing is tuned or validated.
    """
    lessons = Lessons.of(batch, labels, weights, settings)
    card = {"labelled_positions": lessons.labelled, "settings": asdict(settings)}
    context, past = side_by_side(lessons.fit_context, lessons.fit_past)
    return ActivityModel(context, past, card)
