"""What the bundled model learns from."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from darkwake.detectors.activity.contrasts import make_contrasts
from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.labelled_sets import LabelledSet
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.labelled import join_batches

SHARES = {"gfw": 0.75, "italy": 0.085, "scotland": 0.03, "ireland": 0.005, "simulated": 0.13}
"""Of the training weight. Only the sets with an open licence are here."""
OPEN_SETS = tuple(SHARES)[:-1]
_SIMULATED_BOATS = 800


class Corpus(NamedTuple):
    batch: TrackBatch
    labels: np.ndarray
    weights: np.ndarray
    source: np.ndarray
    """For each position, its set's place in `SHARES`."""


def open_corpus(sets: Mapping[str, LabelledSet]) -> Corpus:
    """The open sets end to end, and then simulated boats."""
    batches, labels = [sets[name].batch for name in OPEN_SETS], [sets[name].labels for name in OPEN_SETS]
    known = [~np.isnan(label) for label in labels]
    weights = [SHARES[name] * rows / rows.sum() for name, rows in zip(OPEN_SETS, known, strict=True)]
    intervals_s = Fixes.of(join_batches(batches)).intervals_s()
    simulated, label = make_contrasts(intervals_s, np.concatenate(weights), _SIMULATED_BOATS)
    counts = np.diff(simulated.starts)
    each = np.repeat(counts**-0.5, counts)
    weights.append(SHARES["simulated"] * each / each.sum())
    source = np.repeat(np.arange(len(SHARES)), [len(weight) for weight in weights])
    return Corpus(
        join_batches([*batches, simulated]), np.concatenate([*labels, label]), np.concatenate(weights), source
    )
