"""A chart as the kernel reads it, and the one test of where a boat can go."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from darkwake.envs.records import Record, called, inlined, one_if, record_type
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
    clear: np.ndarray
    """The cells' `clear_cells` alone, which fit in the processor's cache."""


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
    grid = Grid(float(west), float(south), float(cell_deg), int(columns), int(rows))
    return Sea(grid, cells, cells["clear_cells"].copy())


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


class _Line(NamedTuple):
    """A straight run, in cells from the grid's corner."""

    x: float
    y: float
    across: float
    up: float
    per_cell: float
    """The share of the run that crosses one cell."""


RUN = record_type(
    **dict.fromkeys(_Line._fields, "f8"),
    share="f8",  # how much of it is known to be free
    clear="i4",  # the clear cells there; 0 once the run has ended or is blocked
    next_run="i4",  # for `free_shares`: the run that this place in the queue stands for
)


@inlined
def _set_out(sea: Sea, lon: float, lat: float, to_lon: float, to_lat: float) -> tuple[_Line, int]:
    """The line, and the clear cells at its start."""
    per_deg = 1 / sea.grid.cell_deg
    x, y = (lon - sea.grid.west) * per_deg, (lat - sea.grid.south) * per_deg
    across, up = (to_lon - lon) * per_deg, (to_lat - lat) * per_deg
    on_grid = 0 <= x < sea.grid.columns and 0 <= y < sea.grid.rows
    clear = sea.clear[np.uintp(np.intp(y)), np.uintp(np.intp(x))] if on_grid else 0
    return _Line(x, y, across, up, 1 / max(abs(across), abs(up), 1e-9)), clear


@inlined
def _stride(sea: Sea, line: _Line, share: float, clear: int) -> tuple[float, int]:
    """Go on as far as is surely clear. It has no branch. The edge cells count as land, so it never leaves the grid."""
    ahead = min(share + max(clear - 1.0, 0.99) * line.per_cell, 1.0)
    row, column = np.uintp(np.intp(line.y + share * line.up)), np.uintp(np.intp(line.x + share * line.across))
    to_row, to_column = np.uintp(np.intp(line.y + ahead * line.up)), np.uintp(np.intp(line.x + ahead * line.across))
    clear = sea.clear[to_row, to_column]
    # A diagonal move needs both cells beside it, or it could cut a corner of land.
    free = min(clear, sea.clear[row, to_column], sea.clear[to_row, column]) > 0
    return max(share, ahead * one_if(free)), clear * (free & (ahead < 1.0))


@called
def free_share(sea: Sea, lon: float, lat: float, to_lon: float, to_lat: float) -> float:
    """How much of a straight run a boat makes before land or the chart's edge stops it: 1 if nothing does."""
    (line, clear), share = _set_out(sea, lon, lat, to_lon, to_lat), 0.0
    while clear > 0:
        share, clear = _stride(sea, line, share, clear)
    return share


@inlined
def plan_run(sea: Sea, run: Record, lon: float, lat: float, to_lon: float, to_lat: float) -> None:
    (run.x, run.y, run.across, run.up, run.per_cell), run.clear = _set_out(sea, lon, lat, to_lon, to_lat)
    run.share = 0.0


@called
def free_shares(sea: Sea, runs: np.ndarray) -> None:
    """Set each planned run's `share` to its `free_share`. They take strides in turn, so that their reads overlap."""
    going = np.uintp(0)
    for k in range(np.uintp(len(runs))):
        runs[going].next_run = k
        going += np.uintp(runs[k].clear > 0)
    while going:
        queued, going = going, np.uintp(0)
        for place in range(queued):
            k = np.uintp(runs[place].next_run)  # type: ignore[assignment]
            run = runs[k]
            run.share, run.clear = _stride(sea, run, run.share, run.clear)
            runs[going].next_run = k
            going += np.uintp(run.clear > 0)
