"""A fleet's influence on each cell, and the way from its tracked part's effort to the whole's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from darkwake.effort.footprint.harbours import Harbours
from darkwake.effort.trees import Trees

RANGES_NM = (8, 12, 18, 27, 40, 60, 90, 135)
"""A harbour's pull falls by e over one of these."""
CREDIBLE_VESSELS = 3.0
"""With this many tracked vessels, half of a harbour's other vessels are taken to fish just where those do."""
_NEAR_AND_FAR_NM = (15, 60)
_STRAY_SHARE = 0.02


@dataclass(frozen=True)
class Fleet:
    harbours: Harbours
    distance_nm: np.ndarray
    """(harbours, cells) by sea, and at least half a cell."""
    power: float

    def influence(self, vessels: pd.DataFrame) -> pd.DataFrame:
        """The paper's index, for each segment: the sum over harbours of vessels / distance ** power."""
        return pd.DataFrame((vessels.to_numpy().T @ self.distance_nm**-self.power).T, columns="fi_" + vessels.columns)

    def reach(self) -> pd.DataFrame:
        """The tracked vessels within a short and a long run, under the name of their segment's influence."""
        tracked = self.harbours.tracked
        parts = [(tracked.to_numpy().T @ np.exp(-self.distance_nm / nm)).T for nm in _NEAR_AND_FAR_NM]
        return pd.concat([pd.DataFrame(part, columns="fi_" + tracked.columns) for part in parts], axis=1)

    def whole(
        self, segment: str, predicted: np.ndarray, observed: np.ndarray, environment: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """The segment's effort in every cell, from that `predicted` for its tracked vessels.

        Each untracked vessel fishes as long as a tracked one. Where its harbour has tracked vessels it goes where they
        go; where it has few or none, it goes by a gravity model: good ground, near home. `observed` is NaN where
        unknown. `weight` is 0 for a cell that is listed twice, so that no water counts double.
        """
        vessels, tracked = (table[segment].to_numpy(float) for table in (self.harbours.vessels, self.harbours.tracked))
        known = ~np.isnan(observed)
        pull = np.exp(-self.distance_nm / self._range_nm(tracked, observed, known, weight))
        expected = _blurred(tracked @ _shares(pull, weight))
        offset = np.log(expected * observed[known].sum() / expected[known].sum())
        settings: dict = {"objective": "poisson", "num_leaves": 8, "min_data_in_leaf": 50, "feature_fraction": 0.5}
        scale = observed[known].mean()
        ground = Trees(
            environment[known], observed[known] / scale, 40, offset=offset[known] - np.log(scale), **settings
        )
        shares = _shares(pull, weight, ground.predict(environment))

        expected = tracked @ shares
        per_vessel = (predicted * weight).sum() / (expected * weight).sum()
        untracked = np.maximum(vessels - tracked, 0)
        following = untracked * tracked / (tracked + CREDIBLE_VESSELS)
        extra = (following @ shares) * predicted / _blurred(expected) + (untracked - following) @ shares * per_vessel
        if extra.any():
            extra *= per_vessel * ((untracked @ shares) * weight).sum() / (extra * weight).sum()
        kept = (np.minimum(vessels, tracked) @ shares + 1e-30) / (expected + 1e-30)
        return predicted * kept + extra

    def _range_nm(self, tracked: np.ndarray, observed: np.ndarray, known: np.ndarray, weight: np.ndarray) -> float:
        """The range under which the observed effort is likeliest."""

        def likelihood(range_nm: float) -> float:
            expected = _blurred(tracked @ _shares(np.exp(-self.distance_nm / range_nm), weight))[known]
            return float(observed[known] @ np.log(expected / expected.sum()))

        return max(RANGES_NM, key=likelihood)


def _shares(pull: np.ndarray, weight: np.ndarray, ground: np.ndarray | float = 1.0) -> np.ndarray:
    """(harbours, cells): where a vessel spends its time. One from a far harbour spends most of it in other waters."""
    liking = pull * np.float32(ground)
    return liking * (pull.max(axis=1) / np.maximum(liking @ weight, 1e-30))[:, None]


def _blurred(expected: np.ndarray) -> np.ndarray:
    """With a little effort everywhere, for the vessels that stray and those that the table lacks."""
    return expected + _STRAY_SHARE * expected.mean() + 1e-30
