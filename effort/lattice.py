"""The size of a table's cells, found from their centres, and the grid that holds them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from darkwake.files import InputError
from darkwake.maps.cells import MAX_CELLS
from darkwake.maps.effort import Cells, spread
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import Grid, unwrapped
from darkwake.maps.outlines import on_sphere

_FINEST_DEG = 1e-3
_FEWEST_LINES = 10


@dataclass(frozen=True)
class Lattice:
    """Cells of one size, in degrees."""

    width_deg: float
    height_deg: float
    regular: bool = True
    """Whether they lie in rows and columns of the graticule. Those of a projected grid don't."""

    def __str__(self) -> str:
        return f"{'' if self.regular else 'about '}{self.width_deg:.4g} by {self.height_deg:.4g} degrees"

    def grid_over(self, lon: np.ndarray, lat: np.ndarray, parts: int = 1) -> Grid:
        """A grid of square cells that just holds these ones, with `parts` to the shorter side of each."""
        lon, size = unwrapped(lon), min(self.width_deg, self.height_deg) / parts
        columns = int(np.ceil((np.ptp(lon) + self.width_deg) / size - 0.1))
        rows = int(np.ceil((np.ptp(lat) + self.height_deg) / size - 0.1))
        if rows * columns > MAX_CELLS:
            raise InputError(
                f"Cells of {self} from longitude {lon.min():g} to {lon.max():g} and latitude {lat.min():g} to "
                f"{lat.max():g} make a map of {rows * columns:,}, and the limit is {MAX_CELLS:,}. "
                "Check for a stray position, or use larger cells."
            )
        west, south = lon.min() - self.width_deg / 2, lat.min() - self.height_deg / 2
        return Grid(round(float(west), 7), round(float(south), 7), size, columns, rows)

    def layer(self, lon: np.ndarray, lat: np.ndarray, values: np.ndarray, grid: Grid) -> np.ndarray:
        """The cells' values on a grid, shared by area so that their total is kept; NaN where there is no cell."""
        west, south = lon - self.width_deg / 2, lat - self.height_deg / 2
        total, cover = (
            spread(Cells(west, south, self.width_deg, self.height_deg, amount), grid).toarray()
            for amount in (values.astype(float), np.ones(len(lon)))
        )
        return np.where(cover > 0, total, np.nan)


def step_deg(values: np.ndarray) -> float | None:
    """The spacing of the evenly spaced lines that all the values lie on, if there are any."""
    distinct = np.unique(values)
    gaps = np.diff(distinct)
    gaps = gaps[gaps > _FINEST_DEG / 10]
    if not len(gaps):
        return None
    if step := _step_before_rounding(distinct):
        return step
    for guess in np.median(gaps[gaps < 1.3 * gaps.min()]) / np.arange(1, 4):
        step = np.ptp(distinct) / np.rint(gaps / guess).sum()
        steps = (distinct - distinct[0]) / step
        if step >= _FINEST_DEG * 0.99 and np.abs(steps - np.rint(steps)).max() < 0.07:
            return round(float(step), 3 if abs(step - round(step, 3)) < 1e-6 else 9)
    return None


def _step_before_rounding(distinct: np.ndarray) -> float | None:
    """The spacing of lines that were saved with too few decimals, as centres of 15.025 are as 15.02 or 15.03."""
    units = (unit for unit in (0.1, 0.01, 0.001) if np.abs(distinct / unit - np.rint(distinct / unit)).max() < 0.02)
    unit = next(units, np.inf)
    gaps = np.diff(distinct)
    single = gaps[gaps < 1.6 * gaps.min()]
    if len(single) < _FEWEST_LINES or gaps.min() < 3.5 * unit or np.ptp(single) < unit / 2:
        return None
    lines = np.append(0, np.rint(gaps / single.mean()).cumsum())
    step, first = np.polyfit(lines, distinct, 1)
    if np.abs(first + step * lines - distinct).max() > 0.8 * unit:
        return None
    return round(float(step), 3 if abs(step - round(step, 3)) * lines[-1] < unit / 2 else 9)


def regular_lattice(lon: np.ndarray, lat: np.ndarray) -> Lattice | None:
    """The lattice of rows and columns that the positions lie on, if they do."""
    width, height = step_deg(unwrapped(lon)), step_deg(lat)
    width, height = (height if np.ptp(lon) == 0 else width), (width if np.ptp(lat) == 0 else height)
    return Lattice(width, height) if width and height else None


def lattice_of(lon: np.ndarray, lat: np.ndarray) -> Lattice:
    """The cells of these distinct centres. Off a lattice, they are squares as wide as the usual gap to a neighbour."""
    points = on_sphere(lon, lat)
    apart_deg = float(np.median(KDTree(points).query(points, [2])[0])) / NM_PER_DEG
    regular = regular_lattice(lon, lat)
    # Any positions with three decimals lie on a lattice of 0.001 degrees, which says nothing of their cells.
    if regular and regular.height_deg > apart_deg / 8:
        return regular
    return Lattice(apart_deg / max(float(np.cos(np.radians(np.mean(lat)))), 0.05), apart_deg, regular=False)
