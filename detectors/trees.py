"""LightGBM's trees as plain arrays, applied to many rows at once: faster, and with no import to wait for.

LightGBM trusts every index in a model's text, so a saved model is read here, checked, and never handed to it.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numba
import numpy as np

_ABREAST = 512
_AT_ONCE = 4
_CATEGORICAL, _NAN_GOES_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8  # The bits of a `decision_type`.
_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "regression": lambda scores: scores,
    "poisson": np.exp,
    "binary sigmoid:1": lambda scores: 1 / (1 + np.exp(-scores)),
    "multiclass": lambda scores: (odds := np.exp(scores - scores.max(axis=0))) / odds.sum(axis=0),
}


@dataclass(frozen=True, eq=False)
class Trees:
    """Nodes, tree after tree, with each parent before its children."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    """Where a row goes next, or to the node after that if its feature is over the threshold. 0 for a leaf."""
    value: np.ndarray
    starts: np.ndarray
    """Each tree's root, and then the number of nodes."""

    @classmethod
    def of(cls, booster: Any) -> "Trees":
        """In single precision, from a fitted `lightgbm.Booster` of one output whose features had no missing value."""
        model = Boosted.read(booster.model_to_string())
        trees = model.trees.for_singles
        return replace(trees, feature=trees.feature % np.uint32(model.features), value=trees.value.astype(np.float32))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], features: int, kind: str = "f4") -> "Trees":
        """Trees on this many features. The kernel checks no index, so each is checked here."""
        kinds = {"feature": "u4", "threshold": kind, "left": "u4", "value": kind, "starts": "u4"}
        trees = cls(**{name: np.array(arrays[name], each) for name, each in kinds.items()})
        count, forks = len(trees.left), np.flatnonzero(trees.left)
        if (
            {array.shape for array in (trees.feature, trees.threshold, trees.left, trees.value)} != {(count,)}
            or trees.starts.ndim != 1
            or trees.starts[-1] != count
            or (trees.starts[1:] <= trees.starts[:-1]).any()
            or trees.feature.max() >= features
            or (trees.left[forks] <= forks).any()
            or (trees.left[forks] >= trees.starts[np.searchsorted(trees.starts, forks, "right")] - 1).any()
            or not np.isfinite(trees.value).all()
        ):
            raise ValueError("its trees are not whole")
        return trees

    def arrays(self) -> dict[str, np.ndarray]:
        """What `from_arrays` takes."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def for_singles(self) -> "Trees":
        """The same trees for float32 features. Rounding down keeps every comparison as it was."""
        limit = np.finfo(np.float32).max
        rounded = self.threshold.clip(-limit, np.nextafter(limit, 0)).astype(np.float32)
        lower = np.nextafter(rounded, np.float32(-np.inf))
        return replace(self, threshold=np.where(rounded > self.threshold, lower, rounded))

    @cached_property
    def _forks(self) -> tuple[np.ndarray, np.ndarray]:
        """The forks in rows of `_AT_ONCE`, and each tree's first row. Its root, which does nothing twice, fills up."""
        forks = np.flatnonzero(self.left)
        before = np.searchsorted(forks, self.starts)
        counts = np.diff(before)
        firsts = np.append(0, np.cumsum(-(-counts // _AT_ONCE)))
        table = np.repeat(self.starts[:-1], np.diff(firsts) * _AT_ONCE)
        table[np.arange(len(forks)) + np.repeat(firsts[:-1] * _AT_ONCE - before[:-1], counts)] = forks
        return table.reshape(-1, _AT_ONCE), firsts

    def plus(self, other: "Trees") -> "Trees":
        """Both sets of trees as one, whose log odds are the sum of theirs."""
        count = np.uint32(len(self.left))
        moved = replace(other, left=other.left + count * (other.left > 0), starts=other.starts[1:] + count)
        return Trees(*map(np.concatenate, zip(self.arrays().values(), moved.arrays().values(), strict=True)))

    def sums(self, features: np.ndarray, outputs: int) -> np.ndarray:
        """(outputs, rows), from (features, rows). The trees take the outputs in turn."""
        scores = np.empty((outputs, features.shape[1]))
        for start in range(0, features.shape[1], _ABREAST):
            block = np.require(features[:, start : start + _ABREAST], self.threshold.dtype, ["C", "W"])
            part = np.zeros((outputs, block.shape[1]), self.value.dtype)
            _sift(self.feature, self.threshold, self.left, self.value, self.starts, *self._forks, block, part)
            scores[:, start : start + _ABREAST] = part
        return scores

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        """For each position. `features` has a row for each feature and a column for each position."""
        return self.sums(features, 1)[0]


@dataclass(frozen=True, eq=False)
class Boosted:
    """A whole model, which predicts what LightGBM does."""

    trees: Trees
    """On each feature twice. A missing value is under every threshold in the first, and over it in the second."""
    features: int
    outputs: int
    objective: str

    @classmethod
    def read(cls, text: str) -> "Boosted":
        """From LightGBM's text. Raises `ValueError` or `LookupError` if that is damaged, or has categories."""
        if not (text.startswith("tree\n") and "\nend of trees" in text and text.endswith("\n")):
            raise ValueError("its trees are not whole")
        head, _, body = text.partition("\nend of trees")[0].partition("\nTree=")
        about = dict(re.findall(r"\n(\w+)=(.*)", head))
        features, outputs = int(about["max_feature_idx"]) + 1, int(about["num_tree_per_iteration"])
        trees = Trees.from_arrays(_nodes(body, features), 2 * features, "f8")
        count = len(trees.starts) - 1
        if count != len(about["tree_sizes"].split()) or outputs < 1 or count % outputs:
            raise ValueError("some of its trees are missing")
        return cls(trees, features, outputs, about["objective"].partition(" num_class")[0])

    def scores(self, x: np.ndarray) -> np.ndarray:
        """(outputs, rows): the raw scores of (rows, features)."""
        if x.shape[1] != self.features:
            raise ValueError(f"its trees are for {self.features} features, not {x.shape[1]}")
        trees, scores = (
            self.trees.for_singles if x.dtype == np.float32 else self.trees,
            np.empty((self.outputs, len(x))),
        )
        for start in range(0, len(x), _ABREAST):
            block = x[start : start + _ABREAST].T.astype(trees.threshold.dtype, order="C")
            scores[:, start : start + _ABREAST] = trees.sums(np.vstack([block, np.fmin(block, np.inf)]), self.outputs)
        return scores

    def predict(self, x: np.ndarray) -> np.ndarray:
        """A value for each row of `x`, or a row of probabilities if there are several classes."""
        values = _LINKS[self.objective](self.scores(x))
        return values[0] if self.outputs == 1 else values.T


def _nodes(body: str, features: int) -> dict[str, np.ndarray]:
    """The arrays of `Trees`. A tree's root comes first, and then the two children of each of its forks in turn."""

    def column(name: str, kind: type) -> np.ndarray:
        return np.array(" ".join(re.findall(rf"\n{name}=(.*)", body)).split(), kind)

    leaves, leaf_value = column("num_leaves", np.int64), column("leaf_value", float)
    feature, decision, threshold = (
        column("split_feature", np.int64),
        column("decision_type", np.int64),
        column("threshold", float),
    )
    children = np.array([column("left_child", np.int64), column("right_child", np.int64)]).T
    if not (
        features < 2**30
        and 1 <= leaves.min() <= leaves.max() <= len(leaf_value) == leaves.sum()
        and len(feature) == len(decision) == len(threshold) == len(children) == (leaves - 1).sum()
        and ((feature >= 0) & (feature < features) & (decision & (_CATEGORICAL | _ZERO_IS_MISSING) == 0)).all()
    ):
        raise ValueError("its trees are not whole")
    first_leaf = np.cumsum(leaves) - leaves
    first_fork = first_leaf - np.arange(len(leaves))
    starts = np.append(first_leaf + first_fork, (2 * leaves - 1).sum())
    # What each node is, in LightGBM's terms: a fork of its tree from 0 up, or a leaf from -1 down.
    own = np.insert(children.ravel(), 2 * first_fork, np.where(leaves > 1, 0, -1))
    tree, is_fork = np.repeat(np.arange(len(leaves)), 2 * leaves - 1), own >= 0
    if ((own < -leaves[tree]) | (own >= leaves[tree] - 1)).any():
        raise ValueError("a tree has a branch that leads nowhere")
    nodes = {name: np.zeros(len(own)) for name in ("feature", "threshold", "left", "value")}
    fork = (first_fork[tree] + own)[is_fork]
    nan_goes_right = np.where(decision & _NAN_IS_MISSING, decision & _NAN_GOES_LEFT == 0, threshold < 0)
    nodes["feature"][is_fork] = (feature + features * nan_goes_right)[fork]
    nodes["threshold"][is_fork] = np.minimum(threshold, np.finfo(float).max)[fork]
    nodes["left"][is_fork] = (starts[tree] + 1 + 2 * own)[is_fork]
    nodes["value"][~is_fork] = leaf_value[(first_leaf[tree] + ~own)[~is_fork]]
    return nodes | {"starts": starts}


def probability(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


@numba.njit(inline="always")
def _onward(at: Any, fork: tuple[Any, Any, Any], value: float) -> Any:
    node, limit, under = fork
    return np.uint32(under + np.uint32(value > limit)) if at == node else at


@numba.njit(cache=True, nogil=True)
def _sift(
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    starts: np.ndarray,
    forks: np.ndarray,
    firsts: np.ndarray,
    features: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Put every fork to every row. That has no branch and takes eight rows at a time, so it beats a walk down."""
    at = np.empty(features.shape[1], np.uint32)
    for tree in range(len(starts) - 1):
        root, output = starts[tree], tree % len(scores)
        for row in range(len(at)):
            at[row] = root
        for group in range(firsts[tree], firsts[tree + 1]):
            a, b, c, d = forks[group, 0], forks[group, 1], forks[group, 2], forks[group, 3]
            fork_a, fork_b = (a, threshold[a], left[a]), (b, threshold[b], left[b])
            fork_c, fork_d = (c, threshold[c], left[c]), (d, threshold[d], left[d])
            of_a, of_b, of_c, of_d = feature[a], feature[b], feature[c], feature[d]
            for row in range(len(at)):
                here = _onward(_onward(at[row], fork_a, features[of_a, row]), fork_b, features[of_b, row])
                at[row] = _onward(_onward(here, fork_c, features[of_c, row]), fork_d, features[of_d, row])
        for row in range(len(at)):
            scores[output, row] += value[at[row]]
