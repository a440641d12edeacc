"""Folds for validation that keep a vessel, or an area, on one side of every split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from darkwake.files import InputError
from darkwake.maps.geodesy import wrap_deg


def grouped_folds(
    groups: Any, folds: int = 5, seed: int = 0, *, labels: Any = None, what: str = "vessels"
) -> np.ndarray:
    """Each row's fold, from 0. The rows of one group share a fold, and no fold is empty.

    Folds get about the same number of rows, and with `labels`, of each class. Each seed deals the groups differently;
    the order of the rows changes nothing. `what` names the groups in the message for too few of them.
    """
    group, names = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)
    if folds < 2:
        raise InputError(f"Validation needs at least 2 folds, not {folds}.")
    if len(names) < folds:
        remedy = f"Add more {what}" + (f", or ask for {len(names)} folds" if len(names) > 1 else "")
        raise InputError(
            f"Too few {what}: {folds} folds need at least {folds}, so that each is tested on {what} that it was not "
            f"trained on, and the labelled data has {len(names)}. {remedy}."
        )
    label = np.zeros_like(group) if labels is None else pd.factorize(np.asarray(labels), sort=True)[0]
    shares = np.zeros((len(names), label.max() + 1))
    np.add.at(shares, (group, label), 1)
    shares /= shares.sum(axis=0)

    # Large groups go first, so that small ones can even out the folds; the noise makes each seed's deal its own.
    sizes = shares.sum(axis=1) * np.random.default_rng(seed).uniform(0.1, 1, len(names))
    loads, fold_of = np.zeros((folds, shares.shape[1])), np.zeros(len(names), np.int64)
    for each in np.argsort(-sizes):
        fold_of[each] = np.lexsort((loads.sum(axis=1), loads @ shares[each]))[0]
        loads[fold_of[each]] += shares[each]
    return fold_of[group]


def area_blocks(lon: Any, lat: Any, block_deg: float = 1.0) -> np.ndarray:
    """A number for the square of the graticule that each position is in: groups for `grouped_folds`."""
    if not 1e-4 <= block_deg <= 180:
        raise InputError(f"A block must be from 0.0001 to 180 degrees wide, not {block_deg}.")
    column = np.floor(wrap_deg(np.asarray(lon, float)) / block_deg).astype(np.int64)
    return np.floor(np.asarray(lat, float) / block_deg).astype(np.int64) * 2**23 + column


def splits(fold: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training rows and the test rows of each fold in turn."""
    for each in np.unique(fold):
        yield np.flatnonzero(fold != each), np.flatnonzero(fold == each)
