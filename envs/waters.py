"""What trips need from a chart: where each kind of boat may fish, where it likes to, and where it comes from."""

from dataclasses import astuple
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from darkwake.envs.records import as_records, record_type
from darkwake.envs.routes import Routes, nearest_mark, routes_of
from darkwake.envs.sea import OPEN_SEA_CELLS, sea_of
from darkwake.envs.trip_settings import (
    BORDER_ROGUE,
    CLOSED_ROGUE,
    DARK_FISHER,
    ELSEWHERE,
    LICENSED,
    LINE,
    ROLES,
    TripSettings,
)
from darkwake.files import InputError
from darkwake.maps.chart import Area, Chart
from darkwake.maps.geodesy import NM_PER_DEG

FAR_NM = 999.0
"""The distance to a closed area on a chart that has none."""
BARREN = 0.03
"""The pull of water with no recorded effort, against 1 for the richest: effort maps miss dark and small boats."""
POOL = 2048

HOME = record_type(lon="f8", lat="f8", port="?", inside="?")
CONDITIONS = record_type(depth_m="f4", current_east_kn="f4", current_north_kn="f4", wave_m="f4")


class Waters(NamedTuple):
    rules: np.ndarray
    """One record of `TripSettings`."""
    gears: np.ndarray
    gear_shares: np.ndarray
    role_shares: np.ndarray
    limits_nm: np.ndarray
    """(2, rows, columns): distance to where a boat may not fish, negative in there; without a licence, and with."""
    grounds: np.ndarray
    """(1 or 12 months, rows, columns)."""
    conditions: np.ndarray
    """(rows, columns): zero where the chart lacks a layer, or the settings leave it out."""
    pools: np.ndarray
    """(months, roles, POOL, 2): where first grounds are drawn from."""
    homes: np.ndarray
    """Ports, and places on the chart's edge."""
    routes: Routes


@register_jitable
def liking(role: int, border_nm: Any, closed_nm: Any) -> Any:
    """How much a kind of boat wants a ground at a place, before richness. Takes scalars or arrays."""
    lawful = closed_nm > 0
    if role == LICENSED:
        return lawful * (np.exp(-np.abs(border_nm) / 20) + 0.5 * (border_nm < 0))
    if role == LINE:
        return lawful * (border_nm > 0) * np.exp(-np.abs(border_nm) / 7)
    if role == ELSEWHERE:
        return lawful * (border_nm > 3) * (0.1 + np.exp(-np.abs(border_nm) / 30))
    if role == BORDER_ROGUE:
        return lawful * (np.exp(-np.abs(border_nm) / 12) + 0.02 * (border_nm < 0))
    if role == DARK_FISHER:
        return lawful * (border_nm < 0) * 1.0
    if role == CLOSED_ROGUE:
        return (closed_nm < FAR_NM) * np.exp(-np.maximum(closed_nm, 0) / 7)
    return lawful * 1.0


def distance_to(chart: Chart, areas: list[Area]) -> np.ndarray:
    """Each cell's distance to the edge of the areas, negative within them."""
    import shapely
    from scipy.ndimage import distance_transform_edt

    lon, lat = np.meshgrid(*chart.grid.centres())
    within = shapely.contains_xy(shapely.union_all([area.outline for area in areas]), lon, lat)
    if not within.any():
        return np.full(chart.grid.shape, FAR_NM, np.float32)
    cell_nm = chart.grid.cell_deg * NM_PER_DEG
    spacing = cell_nm, cell_nm * np.cos(np.radians(lat[within].mean()))
    outward, inward = (distance_transform_edt(mask, spacing) - cell_nm / 2 for mask in (~within, within))
    return np.minimum(np.where(within, -inward, outward), FAR_NM - 1).astype(np.float32)


@lru_cache(maxsize=4)
def limits_of(chart: Chart) -> np.ndarray:
    """`Waters.limits_nm`. A simulation has no date, so every closed area is closed."""
    closed_nm = distance_to(chart, [area for area in chart.areas if area.kind == "closed"])
    return np.stack([np.minimum(chart.border_nm, closed_nm), closed_nm]).astype(np.float32)


def _grounds(chart: Chart) -> np.ndarray:
    return np.ascontiguousarray(chart.grounds[None] if chart.monthly_grounds is None else chart.monthly_grounds, "f4")


@lru_cache(maxsize=4)
def _pools(chart: Chart) -> np.ndarray:
    """NaN for a role that has nowhere to fish on this chart."""
    rows, columns = np.nonzero(sea_of(chart).cells["clear_cells"] >= OPEN_SEA_CELLS)
    lons, lats = chart.grid.centres()
    grounds = _grounds(chart)[:, rows, columns]
    pools = np.full((len(grounds), len(ROLES), POOL, 2), np.nan)
    for role in range(len(ROLES)):
        liked = liking(role, chart.border_nm[rows, columns], limits_of(chart)[1, rows, columns])
        for month in range(len(grounds) if liked.any() else 0):
            pull = np.cumsum(liked * (BARREN + grounds[month]), dtype=float)
            chosen = np.searchsorted(pull, (np.arange(POOL) + 0.5) / POOL * pull[-1])
            pools[month, role] = np.column_stack([lons[columns[chosen]], lats[rows[chosen]]])
    return pools


@lru_cache(maxsize=4)
def _homes(chart: Chart) -> np.ndarray:
    sea, grid = sea_of(chart), chart.grid
    lons, lats = grid.centres()
    places = [(port.lon, port.lat, True) for port in chart.ports]
    for along in np.linspace(0.05, 0.95, 8):
        row, column = int(along * grid.rows), int(along * grid.columns)
        places += [(lons[c], lats[r], False) for r, c in ((row, 2), (row, -3), (2, column), (-3, column))]
    homes = [
        (lon, lat, port, grid.at(chart.border_nm, lon, lat) < 0)
        for lon, lat, port in places
        if grid.at(sea.cells["clear_cells"], lon, lat) > 0 and nearest_mark(sea, routes_of(chart), lon, lat) >= 0
    ]
    if not homes:
        raise InputError(f"The chart of {chart.name} has no port and no sea at its edge. Build it with wider --bounds.")
    return np.array(homes, HOME)


def _conditions(chart: Chart, settings: TripSettings) -> np.ndarray:
    conditions = np.zeros(chart.grid.shape, CONDITIONS)
    if settings.depth_limits:
        if chart.depth_m is None:
            raise InputError(f"The chart of {chart.name} has no depth. Build it with --depth, or drop depth_limits.")
        conditions["depth_m"] = np.nan_to_num(chart.depth_m)
    used = {"current_east_kn": settings.current, "current_north_kn": settings.current, "wave_m": settings.weather}
    for name in used.keys() & chart.layers.keys():
        conditions[name] = np.nan_to_num(chart.layers[name]) * used[name]
    return conditions


def waters_of(chart: Chart, settings: TripSettings, *, sailing: bool = True) -> Waters:
    """Without `sailing` it is quick, and serves only to observe and to pay: it has no pools, homes or routes."""
    role_shares = np.array(astuple(settings.roles), float)
    if sailing:
        pools, homes, routes = _pools(chart), _homes(chart), routes_of(chart)
        role_shares *= np.isfinite(pools[0, :, 0, 0])
    else:
        pools, homes, routes = (
            np.zeros((0, 0, 0, 2)),
            np.zeros(0, HOME),
            Routes(np.zeros(0), np.zeros(0), np.zeros((0, 0))),
        )
    if not role_shares.any():
        raise InputError(f"No boat of the chosen roles has anywhere to fish on the chart of {chart.name}.")
    gears = as_records(settings.gears)
    return Waters(
        rules=as_records([settings]),
        gears=gears,
        gear_shares=gears["share"] / gears["share"].sum(),
        role_shares=role_shares / role_shares.sum(),
        limits_nm=limits_of(chart),
        grounds=_grounds(chart),
        conditions=_conditions(chart, settings),
        pools=pools,
        homes=homes,
        routes=routes,
    )
