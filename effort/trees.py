"""Boosted trees that come out the same on any number of cores."""

from typing import Any

import lightgbm
import numpy as np

from darkwake.detectors.trees import Boosted

# Fits run side by side in threads, which is quicker than sharing the cores within each.
_ALWAYS = {"num_threads": 1, "verbose": -1, "force_col_wise": True}


class Trees:
    """A fitted LightGBM model. `settings` are LightGBM's own; leaves shrink to suit a small table."""

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        rounds: int = 100,
        *,
        weight: np.ndarray | None = None,
        offset: np.ndarray | None = None,
        **settings: Any,
    ) -> None:
        leaf = int(np.clip(len(y) // 12, 2, settings.get("min_data_in_leaf", 20)))
        settings |= _ALWAYS | {"min_data_in_leaf": leaf}
        table = lightgbm.Dataset(x, y, weight=weight, init_score=offset, params=settings)
        booster = lightgbm.train(settings, table, rounds, keep_training_booster=True)  # Or it is written and read back.
        self._boosted, self._gains = Boosted.read(booster.model_to_string()), booster.feature_importance("gain")

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self._boosted.predict(x)

    def gains(self) -> np.ndarray:
        """How much each column's splits improved the fit."""
        return self._gains


def explained(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """R² of each column; NaN where the truth doesn't vary."""
    variance = truth.var(axis=0)
    return 1 - ((truth - predicted) ** 2).mean(axis=0) / np.where(variance > 1e-20, variance, np.nan)
