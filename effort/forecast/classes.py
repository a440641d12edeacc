"""Classes of catch rate: the paper's three classifiers and its measures, and confident learning of wrong labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from scipy.special import softmax
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from darkwake.effort.trees import Trees

FOLDS = 4
_SVM_ROWS, _FOREST_ROWS = 3000, 15_000
Scorer = Callable[[np.ndarray], np.ndarray]
"""From features to (rows, classes) of scores that add up to 1. The highest is the class."""
Classifier = Callable[[np.ndarray, np.ndarray, int, int], Scorer]
"""From features in order of time, labels, the number of classes and a seed."""


def class_cuts(cpue: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """A class holds the rates above one cut and up to the next. Where zeros fill several quantiles, they are one."""
    cuts = np.unique(np.quantile(cpue, quantiles, method="lower"))
    return cuts[cuts < cpue.max()]


def boosted_trees(x: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Scorer:
    kind: dict = {"objective": "multiclass", "num_class": classes} if classes > 2 else {"objective": "binary"}
    leaves = int(np.clip(len(x) // 150, 4, 31))
    trees = Trees(x, labels, 80, num_leaves=leaves, max_bin=63, seed=seed, **kind)
    return trees.predict if classes > 2 else lambda x: np.column_stack([1 - (high := trees.predict(x)), high])


def random_forest(x: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Scorer:
    forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=seed)
    forest.fit(x[-_FOREST_ROWS:], labels[-_FOREST_ROWS:])
    return lambda x: forest.predict_proba(x) @ np.eye(classes)[forest.classes_]


def svm(x: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Scorer:
    """On the latest rows only, as its time grows with their square."""
    x, labels = x[-_SVM_ROWS:], labels[-_SVM_ROWS:]
    if np.ptp(labels) == 0:
        return lambda x: np.eye(classes)[np.full(len(x), labels[0])]
    machine = SVC().fit(x, labels)

    def scores(x: np.ndarray) -> np.ndarray:
        margins = machine.decision_function(x)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return softmax(margins, axis=1) @ np.eye(classes)[machine.classes_]

    return scores


CLASSIFIERS: dict[str, Classifier] = {"boosted trees": boosted_trees, "random forest": random_forest, "SVM": svm}


@dataclass(frozen=True)
class Noise:
    suspect: np.ndarray
    """Whether each row's label is confidently another class's."""
    repaired: np.ndarray
    """The labels, with each suspect one changed to the likeliest class."""
    belief: np.ndarray
    """The probability of each row's own label, from a model that never saw the row."""


def find_noise(
    x: np.ndarray, labels: np.ndarray, classes: int, seed: int = 0, classifier: Classifier = boosted_trees
) -> Noise:
    """Confident learning, on cross-validated probabilities."""
    fold, chances = np.random.default_rng(seed).permutation(len(x)) % FOLDS, np.empty((len(x), classes))
    for held in (fold == each for each in range(FOLDS)):
        chances[held] = classifier(x[~held], labels[~held], classes, seed)(x[held])
    suspect = np.zeros(len(x), bool)
    if np.bincount(labels, minlength=classes).min() >= FOLDS:
        suspect = find_label_issues(labels, chances, filter_by="confident_learning", n_jobs=1)
    return Noise(suspect, np.where(suspect, chances.argmax(axis=1), labels), chances[np.arange(len(x)), labels])


def noise_table(cpue: np.ndarray, suspect: np.ndarray) -> pd.DataFrame:
    """How the suspect rows divide between zero and non-zero catches."""
    kinds = {"zero": cpue == 0, "not zero": cpue > 0, "all": np.ones(len(cpue), bool)}
    table = pd.DataFrame(
        [(name, rows.sum(), suspect[rows].sum()) for name, rows in kinds.items()], columns=["catch", "rows", "suspect"]
    )
    return table.assign(suspect_share=table["suspect"] / table["rows"], of_all_suspect=table["suspect"] / suspect.sum())


def measures(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """Precision, recall and F1 are of the high class, or with more than two, the mean over classes. So is AUC."""
    predicted, judged = scores.argmax(axis=1), [1] if scores.shape[1] == 2 else list(range(scores.shape[1]))
    parts = metrics.precision_recall_fscore_support(labels, predicted, labels=judged, average="macro", zero_division=0)
    areas = [metrics.roc_auc_score(labels == k, scores[:, k]) for k in judged if 0 < (labels == k).mean() < 1]
    found = dict(zip(("precision", "recall", "f1"), map(float, parts[:3]), strict=True))
    return {"accuracy": float((predicted == labels).mean()), **found, "auc": float(np.mean(areas or [np.nan]))}


def clear_gain(right_before: np.ndarray, right_after: np.ndarray, cell: np.ndarray) -> bool:
    """Whether accuracy rose by over two standard errors, with the rows of one cell counted as dependent."""
    change = right_after * 1.0 - right_before
    return bool(change.sum() > 2 * np.sqrt((np.bincount(cell, change - change.mean()) ** 2).sum()))
