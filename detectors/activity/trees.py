"""LightGBM's trees as plain arrays, walked many rows abreast: several times as fast, and no import to wait for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numba
import numpy as np

_ABREAST = 32


class Trees(NamedTuple):
    """A row goes from a node to its `left`, or to the node after that if its feature is over the threshold."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    """A leaf's is itself, and its threshold is infinite."""
    value: np.ndarray
    root: np.ndarray
    """For each tree, like `depth`."""
    depth: np.ndarray

    @classmethod
    def of(cls, booster: Any) -> "Trees":
        """From a fitted `lightgbm.Booster` of one logistic output, whose features had no missing value."""
        nodes: list[tuple[dict[str, Any], int]] = []
        feature, threshold, left, value, roots, depths = [], [], [], [], [], []
        for tree in booster.dump_model()["tree_info"]:
            roots.append(at := len(nodes))
            nodes.append((tree["tree_structure"], 0))
            while at < len(nodes):
                node, depth = nodes[at]
                feature.append(node.get("split_feature", 0))
                threshold.append(node.get("threshold", np.inf))
                value.append(node.get("leaf_value", 0.0))
                left.append(len(nodes) if "threshold" in node else at)
                nodes += [(node[side], depth + 1) for side in ("left_child", "right_child") if side in node]
                at += 1
            depths.append(depth)
        # Rounding down keeps every comparison with a float32 feature as it was.
        single = np.array(threshold, np.float32)
        single = np.where(single > np.array(threshold), np.nextafter(single, np.float32(-np.inf)), single)
        return cls._typed(dict(zip(cls._fields, (feature, single, left, value, roots, depths), strict=True)))

    @classmethod
    def _typed(cls, arrays: Mapping[str, Any]) -> "Trees":
        return cls(*(np.array(arrays[name], "f4" if name in ("threshold", "value") else "u4") for name in cls._fields))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], features: int) -> "Trees":
        """From a file. The kernel checks no index, so each is checked here."""
        trees = cls._typed(arrays)
        count = len(trees.left)
        if (
            {array.shape for array in trees[:4]} != {(count,)}
            or {array.shape for array in trees[4:]} != {(len(trees.root),)}
            or trees.feature.max() >= features
            or (trees.left.astype(np.int64) + (trees.threshold < np.inf)).max() >= count
            or trees.root.max() >= count
            or trees.depth.sum() > count
            or not np.isfinite(trees.value).all()
        ):
            raise ValueError("its trees are not whole")
        return trees

    def probability(self, features: np.ndarray) -> np.ndarray:
        """For each row of features."""
        features = np.require(features, np.float32, "CW")
        score = np.zeros(len(features))
        _walk(self, features.ravel(), np.uint64(features.shape[1]), np.empty(_ABREAST, np.uint32), score)
        return logistic(score)


def logistic(score: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(score / 2)


@numba.njit(cache=True, nogil=True)
def _walk(trees: Trees, features: np.ndarray, width: int, nodes: np.ndarray, score: np.ndarray) -> None:
    """Indices are unsigned, which spares each a test for counting from the end."""
    feature, threshold, left, value = trees.feature, trees.threshold, trees.left, trees.value
    for first in range(0, len(score), _ABREAST):
        count, start = np.uint64(min(_ABREAST, len(score) - first)), np.uint64(first)
        for tree in range(len(trees.root)):
            for row in range(count):
                nodes[row] = trees.root[tree]
            for _ in range(trees.depth[tree]):
                for row in range(count):
                    node = nodes[row]
                    nodes[row] = left[node] + np.uint32(
                        features[(start + row) * width + feature[node]] > threshold[node]
                    )
            for row in range(count):
                score[start + row] += value[nodes[row]]
