"""The default classifier: the mean of boosted trees and a network, on the movement features."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from darkwake.detectors.gear.movement import MOVEMENT_FEATURES
from darkwake.detectors.gear.network import Network
from darkwake.detectors.gear.settings import GearSettings
from darkwake.detectors.model_files import pack_arrays, unpack_arrays
from darkwake.detectors.trees import Boosted
from darkwake.files.workers import side_by_side

_TREES = {
    "objective": "multiclass",
    "learning_rate": 0.06,
    "num_leaves": 20,
    "extra_trees": True,
    "feature_fraction": 0.1,
    "max_bin": 31,
    "lambda_l2": 10,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


def _ranks(features: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Each feature by its place among the training quantiles, with a spread of about 1; 0 where it is undefined."""
    ranks = np.empty(features.shape, np.float32)
    for k, edges in enumerate(map(np.unique, quantiles)):
        ranks[:, k] = np.interp(features[:, k], edges, np.linspace(-1.7, 1.7, len(edges)) * (len(edges) > 1))
    return np.nan_to_num(ranks)


@dataclass(frozen=True, eq=False)
class MovementClassifier:
    trees: str
    """LightGBM's text."""
    network: Network
    quantiles: np.ndarray
    shares: np.ndarray
    """Of each class in training. Dividing by them makes every class equally likely beforehand; weighting rare classes
    up instead only has their few boats learned by heart."""

    @classmethod
    def fit(
        cls, features: np.ndarray, label: np.ndarray, weights: np.ndarray, settings: GearSettings
    ) -> "MovementClassifier":
        import lightgbm

        weights, leaf = weights / weights.mean(), int(np.clip(len(label) // 80, 2, 50))
        parameters = _TREES | {"num_class": int(label.max()) + 1, "min_data_in_leaf": leaf, "seed": settings.seed}
        table = lightgbm.Dataset(features, label, weight=weights)
        quantiles = pd.DataFrame(features).quantile(np.linspace(0, 1, 17)).fillna(0).to_numpy().T
        trees, network = side_by_side(
            partial(lightgbm.train, parameters, table, settings.trees, keep_training_booster=True),
            partial(Network.fit, _ranks(features, quantiles), label, weights, units=96, decay=3.0, seed=settings.seed),
        )
        return cls(trees.model_to_string(), network, quantiles, np.bincount(label, weights) / len(label))

    @cached_property
    def _boosted(self) -> Boosted:
        return Boosted.read(self.trees)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        by_trees = self._boosted.predict(features)
        odds = np.array([by_trees, self.network.probabilities(_ranks(features, self.quantiles))]) / self.shares
        return (odds / odds.sum(axis=2, keepdims=True)).mean(axis=0)

    def members(self) -> dict[str, bytes]:
        return {
            "trees.txt": self.trees.encode(),
            "network.safetensors": self.network.pack(),
            "scales.safetensors": pack_arrays({"quantiles": self.quantiles, "shares": self.shares}),
        }

    @classmethod
    def unpack(cls, members: dict[str, bytes], classes: int) -> "MovementClassifier":
        network, scales = Network.unpack(members["network.safetensors"]), unpack_arrays(members["scales.safetensors"])
        classifier = cls(members["trees.txt"].decode(), network, **scales)
        if len(classifier.quantiles) != MOVEMENT_FEATURES:
            raise ValueError("its parts do not fit together")
        classifier.probabilities(np.zeros((1, MOVEMENT_FEATURES), np.float32)).reshape(classes)
        return classifier
