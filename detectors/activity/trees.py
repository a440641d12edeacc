"""LightGBM's trees as plain arrays, applied to many positions at once: faster, and with no import to wait for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numba
import numpy as np

_ABREAST = 512


class Trees(NamedTuple):
    """Nodes, tree after tree, with each parent before its children."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    """Where a position goes next, or to the node after that if its feature is over the threshold. 0 for a leaf."""
    value: np.ndarray
    starts: np.ndarray
    """Each tree's root, and then the number of nodes."""

    @classmethod
    def of(cls, booster: Any) -> "Trees":
        """From a fitted `lightgbm.Booster` of one logistic output, whose features had no missing value."""
        nodes: list[dict[str, Any]] = []
        left: list[int] = []
        starts = [0]
        for tree in booster.dump_model()["tree_info"]:
            nodes.append(tree["tree_structure"])
            while len(left) < len(nodes):
                node = nodes[len(left)]
                left.append(len(nodes) if "left_child" in node else 0)
                nodes += [node[side] for side in ("left_child", "right_child") if side in node]
            starts.append(len(nodes))
        feature, exact, value = (
            np.array([node.get(key, 0) for node in nodes]) for key in ("split_feature", "threshold", "leaf_value")
        )
        # Rounding down keeps every comparison with a float32 feature as it was.
        threshold = exact.astype(np.float32)
        threshold = np.where(threshold > exact, np.nextafter(threshold, np.float32(-np.inf)), threshold)
        arrays = dict(zip(cls._fields, (feature, threshold, left, value, starts), strict=True))
        return cls.from_arrays(arrays, booster.num_feature())

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], features: int) -> "Trees":
        """Trees on this many features. The kernel checks no index, so each is checked here."""
        trees = cls(*(np.array(arrays[name], "f4" if name in ("threshold", "value") else "u4") for name in cls._fields))
        count = len(trees.left)
        if (
            {array.shape for array in trees[:-1]} != {(count,)}
            or trees.starts.ndim != 1
            or trees.starts[-1] != count
            or (trees.starts[1:] <= trees.starts[:-1]).any()
            or trees.feature.max() >= features
            or trees.left.max() >= max(count - 1, 1)
            or not np.isfinite(trees.value).all()
        ):
            raise ValueError("its trees are not whole")
        return trees

    def plus(self, other: "Trees") -> "Trees":
        """Both sets of trees as one, whose log odds are the sum of theirs."""
        count = np.uint32(len(self.left))
        moved = other._replace(left=other.left + count * (other.left > 0), starts=other.starts[1:] + count)
        return Trees(*map(np.concatenate, zip(self, moved, strict=True)))

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        """For each position. `features` has a row for each feature and a column for each position."""
        score = np.zeros(features.shape[1], np.float32)
        for start in range(0, len(score), _ABREAST):
            block, part = (
                np.require(features[:, start : start + _ABREAST], "f4", ["C", "W"]),
                score[start : start + _ABREAST],
            )
            _sift(*self, block, np.empty(len(part), np.uint32), part)
        return score.astype(float)


def probability(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


@numba.njit(cache=True, nogil=True)
def _sift(
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    starts: np.ndarray,
    features: np.ndarray,
    at: np.ndarray,
    score: np.ndarray,
) -> None:
    """Put every split to every position. That has no branch and takes eight at a time, so it beats a walk down."""
    for tree in range(len(starts) - 1):
        for place in range(len(at)):
            at[place] = starts[tree]
        for node in range(starts[tree], starts[tree + 1]):
            if left[node]:
                here, under, over = np.uint32(node), left[node], np.uint32(left[node] + 1)
                row, limit = feature[node], threshold[node]
                for place in range(len(at)):
                    onward = over if features[row, place] > limit else under
                    at[place] = np.uint32(at[place] + (onward - here) * (at[place] == here))
        for place in range(len(at)):
            score[place] += value[at[place]]
