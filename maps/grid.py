"""The longitude-latitude grid that all of a chart's layers share, and look-ups on it."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from darkwake.maps.geodesy import wrap_deg


class Grid(NamedTuple):
    """Square cells in degrees. Row 0 is the southernmost. Across the antimeridian, `east` is over 180."""

    west: float
    south: float
    cell_deg: float
    columns: int
    rows: int

    @property
    def east(self) -> float:
        return self.west + self.columns * self.cell_deg

    @property
    def north(self) -> float:
        return self.south + self.rows * self.cell_deg

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The longitude of each column's centre, and the latitude of each row's."""
        return (
            self.west + (np.arange(self.columns) + 0.5) * self.cell_deg,
            self.south + (np.arange(self.rows) + 0.5) * self.cell_deg,
        )

    def unwrap(self, lon: Any) -> Any:
        """Longitudes in the grid's own range: on a chart of Fiji, -178 becomes 182."""
        middle = (self.west + self.east) / 2
        return middle + wrap_deg(lon - middle)

    def covers(self, lon: Any, lat: Any) -> Any:
        """Whether each position is on the grid."""
        lon = self.unwrap(lon)
        return (lon >= self.west) & (lon < self.east) & (lat >= self.south) & (lat < self.north)

    def at(self, layer: np.ndarray, lon: Any, lat: Any) -> np.ndarray:
        """The value of the cell under each position. Off the grid, that of the nearest edge cell."""
        column = np.clip((self.unwrap(np.asarray(lon)) - self.west) / self.cell_deg, 0, self.columns - 1)
        row = np.clip((np.asarray(lat) - self.south) / self.cell_deg, 0, self.rows - 1)
        return layer[row.astype(np.intp), column.astype(np.intp)]

    def between(self, layer: np.ndarray, lon: Any, lat: Any) -> np.ndarray:
        """A smooth layer's value at each position, interpolated between cell centres."""
        lon, lat = self.unwrap(np.asarray(lon, float)), np.asarray(lat, float)
        return _interpolate_all(self, layer, np.ravel(lon), np.ravel(lat)).reshape(lat.shape)


def unwrapped(lon: np.ndarray, gain_deg: float = 1e-6) -> np.ndarray:
    """Longitudes in their narrowest range, so that those around Fiji run from 172 to 184.

    They run across the antimeridian only where that makes the range narrower by more than `gain_deg`.
    """
    lon = np.where(np.abs(lon) > 180, wrap_deg(lon), lon)
    order = np.unique(lon)
    gaps = np.diff(order, append=order[0] + 360)
    return lon if gaps[-1] >= gaps.max() - gain_deg else np.where(lon <= order[gaps.argmax()], lon + 360, lon)


@register_jitable
def cell_of(grid: Grid, lon: float, lat: float) -> tuple[int, int]:
    """For kernels: the row and column under an unwrapped position, held to the grid."""
    row = int((lat - grid.south) / grid.cell_deg)
    column = int((lon - grid.west) / grid.cell_deg)
    return min(max(row, 0), grid.rows - 1), min(max(column, 0), grid.columns - 1)


@register_jitable
def interpolate(grid: Grid, layer: np.ndarray, lon: float, lat: float) -> float:
    """For kernels: the bilinear value at an unwrapped position, held to the grid."""
    y = min(max((lat - grid.south) / grid.cell_deg - 0.5, 0.0), grid.rows - 1.001)
    x = min(max((lon - grid.west) / grid.cell_deg - 0.5, 0.0), grid.columns - 1.001)
    row, column = int(y), int(x)
    up, right = y - row, x - column
    below = layer[row, column] * (1 - right) + layer[row, column + 1] * right
    above = layer[row + 1, column] * (1 - right) + layer[row + 1, column + 1] * right
    return below * (1 - up) + above * up


@njit(cache=True, nogil=True)
def _interpolate_all(grid: Grid, layer: np.ndarray, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    values = np.full(len(lon), np.nan)
    for k in range(len(lon)):
        if np.isfinite(lon[k] + lat[k]):
            values[k] = interpolate(grid, layer, lon[k], lat[k])
    return values
