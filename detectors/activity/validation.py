"""Judge a way of fitting on vessels, or other groups, that it was not fitted on."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from darkwake.detectors.folds import grouped_folds
from darkwake.files import InputError
from darkwake.files.workers import in_threads
from darkwake.tracks.batch import TrackBatch


class Predictor(Protocol):
    def predict(self, batch: TrackBatch) -> np.ndarray: ...


Fitted = TypeVar("Fitted")


def vessels_of(batch: TrackBatch) -> np.ndarray:
    """A number for each position's vessel. Hulls that share an id share it too."""
    return np.repeat(batch.tracks["vessel_id"].factorize(sort=True)[0], np.diff(batch.starts))


def labelled_folds(labels: np.ndarray, groups: Any, folds: int, seed: int, what: str = "vessels") -> np.ndarray:
    """Each position's fold, or -1 where it has no label."""
    known, fold = ~np.isnan(labels), np.full(len(labels), -1)
    fishing = labels[known] > 0.5
    fold[known] = grouped_folds(np.asarray(groups)[known], folds, seed, labels=fishing, what=what)
    for kind, rows in (("fishing", fishing), ("not fishing", ~fishing)):
        if len(np.unique(fold[known][rows])) < 2:
            raise InputError(
                f"Too few {what} have positions labelled {kind}: validation needs some to learn from and others to "
                f"test on. Label more {what}, or pass --folds 0 to train without validation."
            )
    return fold


def fit_folds(
    labels: np.ndarray, fold: np.ndarray, fit: Callable[[np.ndarray], Fitted], threads: int = 2
) -> Iterator[tuple[Fitted, np.ndarray]]:
    """For each fold, what `fit` makes of the labels without that fold's, and the mask of the fold's positions."""
    masks = [fold == each for each in range(fold.max() + 1)]
    fitted = in_threads((partial(fit, np.where(mask, np.nan, labels)) for mask in masks), threads)
    return zip(fitted, masks, strict=True)


def predict_at(model: Predictor, batch: TrackBatch, mask: np.ndarray) -> np.ndarray:
    """The model's figures for the positions in `mask`, from their whole tracks."""
    tracks = np.diff(np.append(0, np.cumsum(mask))[batch.starts]) > 0
    return model.predict(batch.select(tracks))[mask[np.repeat(tracks, np.diff(batch.starts))]]
