"""A chart as the kernel reads it, and the one test of where a boat can go."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from darkwake.envs.records import Record, called, inlined, record_type
from darkwake.files import InputError
from darkwake.maps.chart import Chart
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import Grid, cell_of

CELL = record_type(
    clear_cells="i2",  # cells to the nearest land or edge of the chart, by king's moves; 0 on land
    inside="?",  # in the zone
    border_nm="f4",
    ground="f4",
)
OPEN_SEA_CELLS = 3
"""How far from land the open sea begins."""
_SINES = np.sin(np.linspace(0, 2.5 * np.pi, 1281))


class Sea(NamedTuple):
    """The layers that every step reads, side by side in memory."""

    grid: Grid
    cells: np.ndarray


@lru_cache(maxsize=4)
def sea_of(chart: Chart) -> Sea:
    from scipy.ndimage import distance_transform_cdt

    water = np.pad(~chart.land[1:-1, 1:-1], 1)
    cells = np.zeros(chart.grid.shape, CELL)
    cells["clear_cells"] = distance_transform_cdt(water, metric="chessboard")
    if not (cells["clear_cells"][chart.zone] >= OPEN_SEA_CELLS).any():
        raise InputError(f"The chart of {chart.name} has no open sea in its zone. Build it with smaller cells.")
    cells["inside"] = chart.border_nm < 0
    cells["border_nm"] = chart.border_nm
    cells["ground"] = chart.grounds
    west, south, cell_deg, columns, rows = chart.grid
    return Sea(Grid(float(west), float(south), float(cell_deg), int(columns), int(rows)), cells)


@inlined
def sin_cos(angle_deg: float) -> tuple[float, float]:
    """Sine and cosine of an angle within two turns of zero, good to 5e-6. The library's would be half of a step."""
    place = angle_deg * (1024 / 360) + 2048
    whole = int(place)
    part, k = place - whole, np.uintp(whole & 1023)
    sine = _SINES[k] + part * (_SINES[k + np.uintp(1)] - _SINES[k])
    k += np.uintp(256)
    return sine, _SINES[k] + part * (_SINES[k + np.uintp(1)] - _SINES[k])


@inlined
def cell_at(sea: Sea, lon: float, lat: float) -> Record:
    row, column = cell_of(sea.grid, lon, lat)
    return sea.cells[np.uintp(row), np.uintp(column)]


@inlined
def run_nm(lon: float, lat: float, to_lon: float, to_lat: float) -> tuple[float, float]:
    """Miles east and north from one position to another, by plane sailing."""
    return (to_lon - lon) * NM_PER_DEG * sin_cos((lat + to_lat) / 2)[1], (to_lat - lat) * NM_PER_DEG


@inlined
def range_nm(lon: float, lat: float, to_lon: float, to_lat: float) -> float:
    east, north = run_nm(lon, lat, to_lon, to_lat)
    return math.sqrt(east * east + north * north)


@called
def free_share(sea: Sea, lon: float, lat: float, to_lon: float, to_lat: float) -> float:
    """How much of a straight run a boat makes before land or the chart's edge stops it: 1 if nothing does."""
    per_deg = 1 / sea.grid.cell_deg
    x, y = (lon - sea.grid.west) * per_deg, (lat - sea.grid.south) * per_deg
    across, up = (to_lon - lon) * per_deg, (to_lat - lat) * per_deg
    share, per_cell = 0.0, 1 / max(abs(across), abs(up), 1e-9)
    if not (0 <= x < sea.grid.columns and 0 <= y < sea.grid.rows):
        return 0.0
    row, column = np.uintp(y), np.uintp(x)
    clear = sea.cells[row, column].clear_cells
    while clear > 0:
        # The edge cells count as land, so a stride never leaves the grid.
        ahead = min(share + max(clear - 1.0, 0.99) * per_cell, 1.0)
        to_row, to_column = np.uintp(np.intp(y + ahead * up)), np.uintp(np.intp(x + ahead * across))
        # A diagonal move needs both cells beside it, or it could cut a corner of land.
        corners = min(sea.cells[row, to_column].clear_cells, sea.cells[to_row, column].clear_cells)
        clear = sea.cells[to_row, to_column].clear_cells
        if min(corners, clear) == 0:
            break
        if ahead == 1.0:
            return 1.0
        share, row, column = ahead, to_row, to_column
    return share
