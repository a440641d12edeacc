"""Scores on held-out blocks of sea, the sensitivity to each input, and agreement with an independent map."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from darkwake.detectors.folds import grouped_folds, splits
from darkwake.effort.footprint.inputs import CONTRAST, Inputs
from darkwake.effort.footprint.settings import FootprintSettings
from darkwake.effort.trees import Trees, explained
from darkwake.maps.grid import unwrapped

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5)
"""An input is moved up and down by these shares of its range."""
KAPPA_CLASSES = 5
_PERTURBED_ROWS = 400


class Model(Protocol):
    """Predicts log(1 + effort), with a column for each segment."""

    choices: dict[str, Any]

    def predict(self, inputs: Inputs) -> np.ndarray: ...
    def links(self, x: np.ndarray) -> np.ndarray:
        """What one stage tells the next about the segments; no columns if nothing."""

    def respond(self, x: np.ndarray, links: np.ndarray) -> np.ndarray:
        """The part of the prediction that depends on these."""


Fit = Callable[[Inputs, np.ndarray, np.ndarray, int], Model]
"""From inputs, log effort, each cell's block and a seed."""


class Trial(NamedTuple):
    """One fold's results."""

    repeat: int
    rows: np.ndarray
    predicted: dict[str, np.ndarray]
    """Log effort by `model`, `baseline`, and a cascade's `first_stage`."""
    sensitivity: np.ndarray | None
    """(inputs, levels, segments): the rise in mean squared error."""


@dataclass(frozen=True)
class Validation:
    scores: pd.DataFrame
    """A row for each target."""
    held_out: dict[str, np.ndarray]
    """(repeats, cells, targets): each cell's effort, as predicted without its block. The keys are a `Trial`'s."""
    sensitivity: pd.DataFrame
    """`target`, `input`, `level` and `mse_increase`."""
    folds: np.ndarray
    """(repeats, cells)."""


def blocks_of(lon: np.ndarray, lat: np.ndarray, settings: FootprintSettings) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's block, and the blocks' size: halved until there are two for each fold, if the area is small."""
    size = np.array(settings.block_deg, float)
    while True:
        blocks = pd.factorize(np.floor(unwrapped(lon) / size[0]) + 1j * np.floor(lat / size[1]), sort=True)[0]
        if blocks.max() + 1 >= min(2 * settings.folds, len(lon)):
            return blocks, size
        size = size / 2


def deal(blocks: np.ndarray, settings: FootprintSettings) -> np.ndarray:
    """(repeats, cells): each cell's fold."""
    seeds = range(settings.seed, settings.seed + settings.repeats)
    return np.array([grouped_folds(blocks, settings.folds, seed, what="blocks") for seed in seeds])


def trials(
    fit: Fit, inputs: Inputs, environment: np.ndarray, y: np.ndarray, blocks: np.ndarray, folds: np.ndarray, seed: int
) -> Iterator[Callable[[], Trial]]:
    """A job for each fold. The baseline is LightGBM, as it comes, on the environment alone."""

    def trial(repeat: int, training: np.ndarray, test: np.ndarray) -> Trial:
        model, unseen = fit(inputs.take(training), y[training], blocks[training], seed), inputs.take(test)
        baseline = [Trees(environment[training], column).predict(environment[test]) for column in y[training].T]
        predicted = {"model": model.predict(unseen), "baseline": np.column_stack(baseline).clip(min=0)}
        if hasattr(model, "first_stage"):
            predicted["first_stage"] = model.first_stage(unseen)
        if repeat:
            return Trial(repeat, test, predicted, None)
        some = np.random.default_rng(seed).permutation(len(test))[: _PERTURBED_ROWS // (folds.max() + 1)]
        spans = (pd.DataFrame(inputs.x[training]).agg(["min", "max"]).diff().iloc[1]).fillna(0).to_numpy(np.float32)
        errors = (predicted["model"] - y[test])[some]
        return Trial(repeat, test, predicted, _sensitivity(model, unseen.take(some), errors, spans))

    for repeat, fold in enumerate(folds):
        yield from (partial(trial, repeat, training, test) for training, test in splits(fold))


def _sensitivity(model: Model, inputs: Inputs, errors: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Move one input at a time, with the columns that are worked out from it; then each link between the stages."""
    links, moves = model.links(inputs.x), np.outer(LEVELS, [1, -1]).ravel().astype(np.float32)
    before = model.respond(inputs.x, links)
    x, step = np.tile(inputs.x, (len(moves), 1)), np.repeat(moves, len(inputs.x))[:, None]

    def rise(x: np.ndarray, links: np.ndarray) -> np.ndarray:
        after = model.respond(x, links).reshape(len(LEVELS), 2, *before.shape)
        return ((errors + after - before) ** 2 - errors**2).mean(axis=(1, 2))

    spans = spans * (inputs.role != CONTRAST)
    moved = (x + step * spans * (inputs.covariate_of == number) for number in range(len(inputs.names)))
    rises = [rise(each, model.links(each)) for each in moved]
    rises += [rise(x, np.tile(links, (len(moves), 1)) + step * one) for one in np.eye(links.shape[1])]
    return np.reshape(rises, (-1, len(LEVELS), before.shape[1]))


def summarise(
    results: list[Trial], effort: pd.DataFrame, total: str | None, names: list[str], folds: np.ndarray
) -> Validation:
    """Each repeat is scored over all its folds together. `total` names the segments' sum, if that is a target too."""
    held_out = {kind: np.empty((len(folds), *effort.shape)) for kind in results[0].predicted}
    for result in results:
        for kind, predicted in result.predicted.items():
            held_out[kind][result.repeat, result.rows] = np.expm1(predicted)
    rises = np.mean([result.sensitivity for result in results if result.sensitivity is not None], axis=0)
    inputs = [*names, *(f"predicted {name}" for name in effort)][: len(rises)]
    keys = pd.MultiIndex.from_product([inputs, LEVELS, effort.columns], names=["input", "level", "target"])
    sensitivity = pd.Series(rises.ravel(), keys, name="mse_increase").reset_index()

    if total:
        effort = effort.assign(**{total: effort.sum(axis=1)})
        held_out = {kind: np.dstack([parts, parts.sum(axis=2)]) for kind, parts in held_out.items()}
    truth = np.log1p(effort.to_numpy())
    r2 = {kind: np.array([explained(truth, np.log1p(one)) for one in each]) for kind, each in held_out.items()}
    model, baseline = r2["model"].mean(axis=0), r2["baseline"].mean(axis=0)
    scores = {"target": effort.columns, "r2": model, "r2_min": r2["model"].min(axis=0)}
    scores |= {"r2_max": r2["model"].max(axis=0), "baseline_r2": baseline}
    if "first_stage" in r2:
        scores["first_stage_r2"] = r2["first_stage"].mean(axis=0)
    scores["unexplained_ratio"] = (1 - model) / np.maximum(1 - baseline, 1e-12)
    scores["total_ratio"] = held_out["model"].mean(axis=0).sum(axis=0) / effort.sum().replace(0, np.nan).to_numpy()
    return Validation(pd.DataFrame(scores), held_out, sensitivity, folds)


def agreement(predicted: np.ndarray, independent: np.ndarray) -> tuple[float, np.ndarray]:
    """Cohen's kappa with squared weights, and the confusion matrix, whose rows are the independent map's classes.

    The prediction is brought to the other's total, and both are cut at the quantiles of the other's fished cells.
    """
    from sklearn.metrics import cohen_kappa_score, confusion_matrix

    cuts = np.unique(np.quantile(independent[independent > 0], np.arange(1, KAPPA_CLASSES) / KAPPA_CLASSES))
    alike = predicted * independent.sum() / max(predicted.sum(), 1e-30)
    theirs, ours = (np.searchsorted(cuts * (1 - 1e-6), values) for values in (independent, alike))
    labels = np.arange(len(cuts) + 1)
    kappa = cohen_kappa_score(theirs, ours, labels=labels, weights="quadratic") if np.ptp(theirs) else 0.0
    return float(kappa), confusion_matrix(theirs, ours, labels=labels)
