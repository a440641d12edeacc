"""Labelled tracks as other feeds would have given them: sparser, without speeds, or a day at a time."""

from typing import NamedTuple

import numpy as np

from darkwake.detectors.activity.fixes import Fixes

_FEEDS = (
    # Minutes between reports, whether speed is reported, whether the track comes in short pieces, share of training.
    (0, True, False, 0.34),
    (0, False, True, 0.14),
    (6, True, True, 0.06),
    (20, True, True, 0.10),
    (20, False, False, 0.06),
    (60, True, False, 0.09),
    (60, False, True, 0.06),
    (120, True, True, 0.08),
    (120, False, False, 0.07),
)
_MEAN_PIECE_S = 36 * 3600


class View(NamedTuple):
    fixes: Fixes
    label: np.ndarray
    weight: np.ndarray
    """0 where there is no label."""
    share: float

    def sample(self, count: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """At most about `count` labelled rows, in order, and weights that make up for those left out."""
        chance = np.minimum(self.weight * (count / self.weight.sum()), 1)
        rows = np.flatnonzero(rng.random(len(chance)) < chance)
        return rows, self.weight[rows] / chance[rows] * min(count / self.weight.sum(), 1)


def _near_labels(fixes: Fixes, labelled: np.ndarray) -> np.ndarray:
    """The rows of stretches that hold a label: across a break, the others have no say."""
    stretch = fixes.stretches()
    return np.flatnonzero(np.bincount(stretch, labelled)[stretch])


def make_views(fixes: Fixes, label: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> list[View]:
    """The tracks as they are, and then as each poorer feed that keeps a label."""
    near = _near_labels(fixes, weight > 0)
    fixes, label, weight = fixes.take(near), label[near], weight[near]
    views = []
    for minutes, has_speed, in_pieces, share in _FEEDS:
        rows = fixes.thinned(60 * minutes, rng.uniform(0, 60 * minutes)) if minutes else np.arange(len(label))
        seen = fixes.take(rows)
        if not has_speed:
            seen = seen._replace(speed_kn=np.full(len(rows), np.nan))
        if in_pieces:
            seen = seen._replace(track=np.cumsum(rng.exponential(_MEAN_PIECE_S, len(rows)) < seen.intervals_s()))
        if weight[rows].any():
            views.append(View(seen, label[rows], weight[rows], share))
    return views
