"""What the models see of each cell: its covariates, its surroundings and its place."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from darkwake.effort.lattice import Lattice, unwrapped
from darkwake.maps.geodesy import NM_PER_DEG

_SURROUNDINGS_CELLS = (1.5, 5.0)
_NODES = 24


@dataclass(frozen=True)
class Inputs:
    x: np.ndarray
    """(cells, columns): the covariates, then the columns that are worked out from them and from the position."""
    covariate_of: np.ndarray
    """For each column, the number of its covariate; -1 for a position."""
    names: list[str]
    """Of the covariates."""
    place_nm: np.ndarray
    """(cells, 2): east and north."""
    cell_nm: float

    @property
    def covariates(self) -> np.ndarray:
        return self.x[:, : len(self.names)]

    def take(self, rows: np.ndarray) -> "Inputs":
        return replace(self, x=self.x[rows], place_nm=self.place_nm[rows])

    def without(self, names: list[str]) -> np.ndarray:
        """The columns of the other covariates."""
        others = [number for number, name in enumerate(self.names) if name not in names]
        return self.x[:, np.isin(self.covariate_of, others)]


def flat_nm(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Positions on a flat map that is true at their middle latitude."""
    narrowing = np.cos(np.radians((lat.min() + lat.max()) / 2))
    return np.column_stack([unwrapped(lon) * narrowing, lat]) * NM_PER_DEG


def make_inputs(
    covariates: pd.DataFrame,
    smooth: list[str],
    more: pd.DataFrame,
    place_nm: np.ndarray,
    lattice: Lattice,
    views: list[tuple[np.ndarray, np.ndarray]],
) -> Inputs:
    """`smooth` names the covariates whose surroundings count, and `more` has further columns under covariates' names.

    Each of `views` marks some cells, and the cells that surround those.
    """
    names, cell_nm = list(covariates), lattice.height_deg * NM_PER_DEG
    values = covariates[smooth].to_numpy(float)
    around = np.empty((len(place_nm), len(smooth) * len(_SURROUNDINGS_CELLS)))
    for rows, world in views:
        means = [
            _surroundings(values[world], place_nm[world], place_nm[rows], k * cell_nm) for k in _SURROUNDINGS_CELLS
        ]
        around[rows] = np.column_stack(means)
    east, north = place_nm.T
    # Trees split along axes, and coasts run every way.
    x = np.column_stack([covariates, around, more, east, north, east + north, east - north]).astype(np.float32)
    owners = [names.index(name) for name in (*names, *smooth * len(_SURROUNDINGS_CELLS), *more)]
    return Inputs(x, np.array([*owners, -1, -1, -1, -1]), names, place_nm, cell_nm)


def _surroundings(values: np.ndarray, at_nm: np.ndarray, around_nm: np.ndarray, sigma_nm: float) -> np.ndarray:
    """A Gaussian mean of the known values. They are first pooled in squares, so that a wide one costs no more."""
    east, north = np.floor(at_nm / sigma_nm).T
    node = pd.factorize(east + 1j * north)[0]
    pool = sparse.csr_array((np.ones(len(node)), (node, np.arange(len(node)))))
    centres = pool @ at_nm / pool.sum(axis=1)[:, None]
    apart_nm, near = KDTree(centres).query(around_nm, range(1, min(_NODES, len(centres)) + 1))
    weights = np.exp(-0.5 * (apart_nm / sigma_nm) ** 2).ravel()
    starts = np.arange(len(near) + 1) * near.shape[1]
    blend = sparse.csr_array((weights, near.ravel(), starts), shape=(len(near), len(centres)))
    total, count = (blend @ (pool @ part) for part in (np.nan_to_num(values), 1.0 * ~np.isnan(values)))
    return total / np.where(count > 0, count, np.nan)
