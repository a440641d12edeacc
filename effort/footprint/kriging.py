"""The default model: boosted trees, and then kriging of what they miss in the training cells."""

import numpy as np
import pandas as pd
from scipy.linalg import solve
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from darkwake.effort.footprint.inputs import PLAIN, Inputs
from darkwake.effort.trees import Trees

RANGE_CELLS = 4.0
"""Residuals this many cells apart are correlated by 1/e."""
NUGGETS = (0.1, 0.4, 1.5, 6.0, 50.0)
"""The variance of a cell's own noise, over that which it shares. The one that best predicts left-out cells is used."""
_TREES: dict = {"learning_rate": 0.08, "extra_trees": True, "min_data_in_leaf": 30}
_ROUNDS = 150
_MOST_ROWS = 30_000
_QUIET_CELLS, _QUIET_SHARE = 3, 0.2
_LIKENESS_COVARIATES = 5
_UNLIKE_COVARIATES, _UNLIKE_TREND = 3.0, 0.6
"""In ranges: how far apart the covariates' extremes put two cells, and a standard deviation of the trees' value."""
_NEIGHBOURS = 16
_TILE_CELLS = 10


class Kriging:
    """One model for each segment, of log effort. None of them sees another's effort."""

    def __init__(self, inputs: Inputs, y: np.ndarray, blocks: np.ndarray, seed: int) -> None:
        self._segments = [_Segment(inputs, column, seed) for column in y.T]
        self.choices = {"nugget": [segment.nugget for segment in self._segments]}

    def links(self, x: np.ndarray) -> np.ndarray:
        return np.empty((len(x), 0))

    def respond(self, x: np.ndarray, links: np.ndarray) -> np.ndarray:
        return np.column_stack([segment.trend(x) for segment in self._segments])

    def predict(self, inputs: Inputs) -> np.ndarray:
        return np.column_stack([segment.predict(inputs) for segment in self._segments])


def _thinned(inputs: Inputs, y: np.ndarray, chance: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows that the trees learn from, and their weights. A large table's empty water needs only a sample."""
    east, north = np.floor(inputs.place_nm / (_QUIET_CELLS * inputs.cell_nm)).T
    quiet = pd.Series(y).groupby([east, north]).transform("max").to_numpy() == 0
    odds = np.where(quiet & (quiet.sum() > 2000), _QUIET_SHARE, 1.0)
    rows = np.flatnonzero(chance.random(len(y)) < odds * min(_MOST_ROWS / odds.sum(), 1))
    return rows, 1 / odds[rows]


class _Segment:
    def __init__(self, inputs: Inputs, y: np.ndarray, seed: int) -> None:
        chance = np.random.default_rng(seed)
        rows, weight = _thinned(inputs, y, chance)
        # Surroundings help, but also let trees learn the training cells by heart, so a second set goes without.
        self._plain, x = inputs.role == PLAIN, inputs.x[rows]
        self._full, self._bare = (
            Trees(columns, y[rows], _ROUNDS, weight=weight, seed=seed, feature_fraction=share, **_TREES)
            for columns, share in ((x, 0.3), (x[:, self._plain], 0.4))
        )
        self._std, self._most = y.std() + 1e-9, y.max()

        # Cells are neighbours if they are near, and alike in the trees' value and the covariates that matter most.
        gains = pd.Series(self._full.gains()).groupby(inputs.covariate_of).sum().drop(-1)
        gains = gains[gains > 0].nlargest(_LIKENESS_COVARIATES)
        self._weights = _UNLIKE_COVARIATES * np.sqrt(gains / gains.sum())
        self._sorted = {column: np.sort(inputs.x[:, column]) for column in gains.index}
        trend = self.trend(inputs.x)
        self._points = self._place(inputs, trend)
        self._tree = KDTree(self._points, balanced_tree=False)
        self._residuals = (y - trend) / self._spread(trend)
        self.nugget = self._best_nugget(chance.permutation(rows)[:300])

    def trend(self, x: np.ndarray) -> np.ndarray:
        return (self._full.predict(x) + self._bare.predict(x[:, self._plain])) / 2

    def _spread(self, trend: np.ndarray) -> np.ndarray:
        """Errors are small where the trees expect no fishing, so a hot spot doesn't bleed into such water."""
        return np.sqrt(np.maximum(trend, 0) + 0.07 * self._std)

    def _place(self, inputs: Inputs, trend: np.ndarray) -> np.ndarray:
        ranks = [
            np.searchsorted(known, inputs.x[:, column]) / len(known) * self._weights[column]
            for column, known in self._sorted.items()
        ]
        return np.column_stack(
            [inputs.place_nm / (RANGE_CELLS * inputs.cell_nm), _UNLIKE_TREND * trend / self._std, *ranks]
        )

    def _neighbours(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._tree.query(points, range(1, min(_NEIGHBOURS, self._tree.n) + 1))

    def _best_nugget(self, rows: np.ndarray) -> float:
        apart, near = (found[:, 1:] for found in self._neighbours(self._points[rows]))
        points = self._points[near]
        among = np.exp(-np.linalg.norm(points[:, :, None] - points[:, None], axis=-1))

        def error(nugget: float) -> float:
            weights = np.linalg.solve(among + nugget * np.eye(near.shape[1]), np.exp(-apart)[..., None])[..., 0]
            return float(np.mean((self._residuals[rows] - (weights * self._residuals[near]).sum(axis=1)) ** 2))

        return min(NUGGETS, key=error)

    def predict(self, inputs: Inputs) -> np.ndarray:
        """A tile of cells shares all their neighbours, so that the middle of a gap hears from each of its sides."""
        trend = self.trend(inputs.x)
        points, residuals = self._place(inputs, trend), np.zeros(len(inputs.x))
        near = self._neighbours(points)[1]
        east, north = np.floor(inputs.place_nm / (_TILE_CELLS * inputs.cell_nm)).T
        for tile in pd.Series(east).groupby([east, north]).indices.values():
            for rows in np.array_split(tile, len(tile) // 400 + 1):
                known = np.unique(near[rows])
                among = np.exp(-cdist(self._points[known], self._points[known])) + self.nugget * np.eye(len(known))
                weights = solve(among, self._residuals[known], assume_a="pos", check_finite=False)
                residuals[rows] = np.exp(-cdist(points[rows], self._points[known])) @ weights
        return np.clip(trend + self._spread(trend) * residuals, 0, self._most)
