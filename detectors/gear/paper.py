"""The paper's classifiers: RF, SVM and MLP on global features, a BiGRU on local ones, and their fusion."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from darkwake.detectors.folds import grouped_folds, splits
from darkwake.detectors.gear.global_features import GLOBAL_FEATURES, global_features
from darkwake.detectors.gear.pen import TIME_FUNCTIONS, TanhScale, time_functions
from darkwake.detectors.gear.settings import GearSettings, Method
from darkwake.detectors.gear.signals import signals_of
from darkwake.detectors.model_files import pack_arrays, pack_estimator, unpack_arrays, unpack_estimator
from darkwake.files import InputError
from darkwake.tracks.batch import TrackBatch

if TYPE_CHECKING:
    from darkwake.detectors.gear.bigru import BiGru

GRIDS: dict[str, dict[str, list[Any]]] = {
    "rf": {"trees": [101, 1001, 10001]},
    "svm": {"c": [100, 10, 1], "gamma": [0.01, 0.1, 0.001]},
    "mlp": {"units": [1000, 100, 10000], "rate": [1e-4, 1e-3, 1e-5]},
}
"""The paper's. The first of each is its best for several classes, and our choice without tuning."""
_TRUSTED = (
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.tree._tree.Tree",
)
_FEWEST_TRIPS = 3


@dataclass(frozen=True, eq=False)
class PaperFeatures:
    whole: np.ndarray
    """The global features: (trips, 100)."""
    local: np.ndarray
    """Each trip's array of time functions, or None where the method reads none."""

    def __getitem__(self, trips: np.ndarray) -> "PaperFeatures":
        return PaperFeatures(self.whole[trips], self.local[trips])


def _parts(method: Method) -> tuple[str, bool]:
    """The method's classifier of global features, if any, and whether it has a BiGRU."""
    return method.removesuffix("bigru").removesuffix("+"), method.endswith("bigru")


def paper_features(batch: TrackBatch, trips: pd.DataFrame, period_s: float, method: Method) -> PaperFeatures:
    whole, local = [], []
    for signals in signals_of(batch, trips, period_s):
        whole.append(global_features(signals))
        local += np.split(time_functions(signals), signals.runs.first[1:]) if _parts(method)[1] else []
    return PaperFeatures(np.concatenate(whole), np.fromiter(local, object) if local else np.full(len(trips), None))


@dataclass(frozen=True, eq=False)
class PaperClassifier:
    scale: TanhScale
    estimator: Any = None
    bigru: "BiGru | None" = None
    chosen: dict[str, float] = field(default_factory=dict)
    """The values from the paper's grid, and in a fusion the `global_weight`."""

    def probabilities(self, features: PaperFeatures) -> np.ndarray:
        if self.bigru is None:
            return self.estimator.predict_proba(self.scale.spread(features.whole))
        local = self.bigru.probabilities(list(features.local))
        if self.estimator is None:
            return local
        weight = self.chosen["global_weight"]
        return weight * self.estimator.predict_proba(self.scale.spread(features.whole)) + (1 - weight) * local

    def members(self) -> dict[str, bytes]:
        members = {
            "scale.safetensors": pack_arrays(asdict(self.scale)),
            "chosen.json": json.dumps(self.chosen).encode(),
        }
        if self.estimator is not None:
            members["estimator.skops"] = pack_estimator(self.estimator)
        if self.bigru is not None:
            members["bigru.safetensors"] = self.bigru.pack()
        return members

    @classmethod
    def unpack(cls, members: dict[str, bytes], method: Method, classes: int) -> "PaperClassifier":
        (kind, has_bigru), estimator, bigru = _parts(method), None, None
        if kind:
            estimator = unpack_estimator(members["estimator.skops"], _TRUSTED)
            _check_estimator(estimator, kind, classes)
        if has_bigru:
            from darkwake.detectors.gear.bigru import BiGru

            bigru = BiGru.unpack(members["bigru.safetensors"], classes)
        scale = TanhScale(**unpack_arrays(members["scale.safetensors"]))
        classifier = cls(scale, estimator, bigru, json.loads(members["chosen.json"]))
        blank = PaperFeatures(np.zeros((1, GLOBAL_FEATURES)), np.zeros((1, 1, len(TIME_FUNCTIONS))))
        classifier.probabilities(blank).reshape(classes)
        return classifier


def _check_estimator(estimator: Any, kind: str, classes: int) -> None:
    """scikit-learn's native code trusts every index and count, so one that leads nowhere must not get past here."""
    if type(estimator) is not {"rf": RandomForestClassifier, "svm": CalibratedClassifierCV, "mlp": MLPClassifier}[kind]:
        raise ValueError(f"its estimator is no {kind}")
    for member in getattr(estimator, "estimators_", ()):
        _check_tree(member)
    for calibrated in getattr(estimator, "calibrated_classifiers_", ()):
        _check_machine(calibrated.estimator, classes)


def _check_tree(member: Any) -> None:
    tree = member.tree_
    if type(member) is not DecisionTreeClassifier or not 0 < tree.node_count <= tree.capacity:
        raise ValueError("its forest holds something that is no tree")
    fork = np.flatnonzero(tree.children_left != -1)
    children, feature = np.array([tree.children_left[fork], tree.children_right[fork]]), tree.feature[fork]
    if not ((children > fork) & (children < tree.node_count) & (feature >= 0) & (feature < GLOBAL_FEATURES)).all():
        raise ValueError("a tree has a branch that leads nowhere")


def _check_machine(machine: Any, classes: int) -> None:
    if type(machine) is not SVC or (machine._impl, machine.kernel, machine._sparse) != ("c_svc", "rbf", False):
        raise ValueError("its estimator is no svm")
    vectors = len(machine.support_)
    shapes = {
        "support_": (vectors,),
        "support_vectors_": (vectors, GLOBAL_FEATURES),
        "_n_support": (classes,),
        "_dual_coef_": (classes - 1, vectors),
        "_intercept_": (classes * (classes - 1) // 2,),
        "_probA": (0,),
        "_probB": (0,),
    }
    fitting = all(getattr(machine, name).shape == shape for name, shape in shapes.items())
    if not (fitting and machine._n_support.min() >= 0 and sum(machine._n_support.tolist()) == vectors):
        raise ValueError("its support vectors do not fit together")


def under_sample(label: np.ndarray, most: int | None = None, seed: int = 0) -> np.ndarray:
    """Rows with equally many of each class that occurs: as many as the rarest has, or `most` if that is fewer."""
    classes, counts = np.unique(label, return_counts=True)
    random, count = np.random.default_rng(seed), min(counts.min(), most or len(label))
    return np.sort(np.concatenate([random.choice(np.flatnonzero(label == k), count, replace=False) for k in classes]))


def _fitted(kind: str, values: dict[str, Any], features: np.ndarray, label: np.ndarray, seed: int) -> Any:
    if kind == "rf":
        return RandomForestClassifier(values["trees"], random_state=seed).fit(features, label)
    if kind == "svm":
        machine = SVC(C=values["c"], gamma=values["gamma"])
        return CalibratedClassifierCV(machine, cv=_FEWEST_TRIPS, ensemble=False).fit(features, label)
    network = MLPClassifier((values["units"],), learning_rate_init=values["rate"], random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(features, label)
    del network._optimizer  # It serves only to train further, and would treble the file.
    return network


def _merit(chances: np.ndarray, label: np.ndarray) -> tuple[float, float]:
    """Accuracy, as in the paper, and the likelihood to settle its many ties."""
    return (chances.argmax(axis=1) == label).mean(), np.log(chances[np.arange(len(label)), label] + 1e-6).mean()


def _balanced(rows: np.ndarray, label: np.ndarray, classes: Sequence[str], settings: GearSettings) -> np.ndarray:
    counts = np.bincount(label[rows], minlength=len(classes))
    if counts.min() < _FEWEST_TRIPS:
        raise InputError(
            f"Too few trips of {classes[int(counts.argmin())]}: {counts.min()} are left to train on once some are held "
            f"out, and {settings.method} needs {_FEWEST_TRIPS}. Add more vessels, or use the default method."
        )
    return rows[under_sample(label[rows], settings.per_class, settings.seed)]


def _inner_split(
    label: np.ndarray, group: np.ndarray, classes: Sequence[str], settings: GearSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The paper's 70/30, but by group: of three folds, the one that leaves most of the rarest class to train on."""
    fold = grouped_folds(group, min(3, max(len(set(group)), 2)), settings.seed, labels=label, what=settings.groups)
    train, check = max(splits(fold), key=lambda split: np.bincount(label[split[0]], minlength=len(classes)).min())
    return _balanced(train, label, classes, settings), check[
        under_sample(label[check], settings.per_class, settings.seed)
    ]


def fit_paper(
    features: PaperFeatures,
    label: np.ndarray,
    group: np.ndarray,
    classes: Sequence[str],
    settings: GearSettings,
    methods: Sequence[Method] = (),
) -> dict[Method, PaperClassifier]:
    """Fit the method of `settings`, or several `methods` that share their parts. Tuning sees only these trips."""
    methods, seed = methods or [settings.method], settings.seed
    rows = _balanced(np.arange(len(label)), label, classes, settings)
    scale, bigru, local = TanhScale.fit(features.whole[rows]), None, None
    whole, has_bigru = scale.spread(features.whole), any(_parts(method)[1] for method in methods)
    if settings.tune or has_bigru:
        train, check = _inner_split(label, group, classes, settings)
    if has_bigru:
        from darkwake.detectors.gear.bigru import BiGru

        training, checking = ((list(features.local[part]), label[part]) for part in (train, check))
        bigru = BiGru.fit(training, checking, settings.epochs, seed)
        local = bigru.probabilities(checking[0])

    fitted = {Method.bigru: PaperClassifier(scale, bigru=bigru)}
    for kind in sorted({_parts(method)[0] for method in methods} - {""}):
        values, fusing = {name: grid[0] for name, grid in GRIDS[kind].items()}, f"{kind}+bigru" in methods
        if settings.tune or fusing:
            trials = [
                (each, _fitted(kind, each, whole[train], label[train], seed).predict_proba(whole[check]))
                for each in (ParameterGrid(GRIDS[kind]) if settings.tune else [values])
            ]
            values, chances = max(trials, key=lambda trial: _merit(trial[1], label[check]))
        estimator = _fitted(kind, values, whole[rows], label[rows], seed)
        fitted[Method(kind)] = PaperClassifier(scale, estimator, chosen=values)
        if fusing:
            weight = max(np.arange(101) / 100, key=lambda w: _merit(w * chances + (1 - w) * local, label[check]))
            fitted[Method(f"{kind}+bigru")] = PaperClassifier(
                scale, estimator, bigru, values | {"global_weight": weight}
            )
    return {method: fitted[method] for method in methods}
