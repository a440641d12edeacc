"""What the models see of each cell: its covariates, its surroundings and its place."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from darkwake.effort.lattice import Lattice
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import unwrapped

PLAIN, AROUND, CONTRAST = range(3)
"""A value of the cell itself; a mean of its surroundings; how it differs from them, or how uneven they are."""
_NEAR_CELLS, _WIDE_CELLS = 1.5, 5.0
_NODES = 24


@dataclass(frozen=True)
class Inputs:
    x: np.ndarray
    """(cells, columns): the covariates, then the columns that are worked out from them and from the position."""
    covariate_of: np.ndarray
    """For each column, the number of its covariate; -1 for a position."""
    role: np.ndarray
    """For each column: `PLAIN`, `AROUND` or `CONTRAST`."""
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
    depth = [number for number, name in enumerate(smooth) if "depth" in name.lower()][:1]
    moments = np.column_stack([values, values[:, depth] ** 2])
    near, wide = np.empty(moments.shape), np.empty(values.shape)
    for rows, world in views:
        near[rows] = _surroundings(moments[world], place_nm[world], place_nm[rows], _NEAR_CELLS * cell_nm)
        wide[rows] = _surroundings(values[world], place_nm[world], place_nm[rows], _WIDE_CELLS * cell_nm)
    near, roughness = near[:, : len(smooth)], np.sqrt(np.abs(near[:, len(smooth) :] - near[:, depth] ** 2))
    east, north = place_nm.T
    parts: list[tuple[Any, list, int]] = [
        (covariates, names, PLAIN),
        (more, list(more), PLAIN),
        # Trees split along axes, and coasts run every way.
        (np.column_stack([east, north, east + north, east - north]), [None] * 4, PLAIN),
        (near, smooth, AROUND),
        (wide, smooth, AROUND),
        (values - wide, smooth, CONTRAST),
        (roughness, [smooth[number] for number in depth], CONTRAST),
    ]
    x = np.column_stack([columns for columns, _, _ in parts]).astype(np.float32)
    owners, roles = zip(*((name, role) for _, owners, role in parts for name in owners), strict=True)
    covariate_of = np.array([-1 if name is None else names.index(name) for name in owners])
    return Inputs(x, covariate_of, np.array(roles), names, place_nm, cell_nm)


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
