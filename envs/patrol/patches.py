"""The waters that are policed, cut into patches. A patch holds a stock, and is where a boat can be bound for."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from darkwake.envs.records import kernel, record_type
from darkwake.envs.routes import routes_of
from darkwake.envs.sea import OPEN_SEA_CELLS, Sea, free_share, sea_of
from darkwake.envs.waters import BARREN, limits_of
from darkwake.files import InputError
from darkwake.maps.chart import Chart, Port
from darkwake.maps.geodesy import NM_PER_DEG, distance_nm
from darkwake.maps.sources import plain

SPOTS = 8
UNKNOWN_MARK = -2
_PATCHES, _SMALLEST_PATCH_NM = 128, 15.0
_SAFE_NM = 5.0
"""How far outside the policed waters a rogue starts, and a way out ends."""
_FARTHEST_BERTH_NM = 30.0

PLACE = record_type(
    patch="i2",  # the nearest
    mark="i2",  # the nearest in sight, or -1
    closed="?",
    limit_nm="f4",  # to the policed waters: the zone and closed areas. Negative in them
    exit_lon="f4",  # the nearest open sea that is safely outside them
    exit_lat="f4",
)
SPOT = record_type(lon="f8", lat="f8")
PATCH = record_type(
    lon="f8",  # of its richest spot
    lat="f8",
    limit_nm="f4",  # at its middle spot, by depth into the policed waters
    richness="f4",  # the mean of its spots
    effort="f4",  # its share of all patches' fishing
    area="f4",  # its share of their sea
    closed="?",
)


class Patches(NamedTuple):
    places: np.ndarray
    """(rows, columns) of `PLACE`."""
    about: np.ndarray
    spots: np.ndarray
    """(patches, SPOTS): places to steer for, the richer the likelier."""


@kernel
def _look_along(sea: Sea, runs: np.ndarray, clear: np.ndarray) -> None:
    for k in range(len(runs)):
        clear[k] = free_share(sea, runs[k, 0], runs[k, 1], runs[k, 2], runs[k, 3]) == 1


def in_sight(sea: Sea, *ends: np.ndarray | float) -> np.ndarray:
    """Whether each straight run from (lon, lat) to (lon, lat) is clear of land. The four arguments broadcast."""
    runs = np.stack(np.broadcast_arrays(*ends), axis=-1, dtype=float)
    clear = np.empty(runs.shape[:-1], bool)
    _look_along(sea, runs.reshape(-1, 4), clear.reshape(-1))
    return clear


def _marks_nm(chart: Chart, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """(positions, marks): the distance from each mark, or infinity if land is in the way."""
    routes = routes_of(chart)
    run = routes.lon, routes.lat, lon[:, None], lat[:, None]
    return np.where(in_sight(sea_of(chart), *run), distance_nm(*run), np.inf)


def sea_miles(chart: Chart, lon: float, lat: float, to_lon: np.ndarray, to_lat: np.ndarray) -> np.ndarray:
    """The way round land from one position to each of several."""
    first_nm = _marks_nm(chart, np.array([lon]), np.array([lat]))[0]
    by_marks = (_marks_nm(chart, to_lon, to_lat) + (routes_of(chart).between_nm + first_nm).min(axis=1)).min(axis=1)
    return np.where(in_sight(sea_of(chart), to_lon, to_lat, lon, lat), distance_nm(lon, lat, to_lon, to_lat), by_marks)


def _spot_cells(cells: np.ndarray, richness: np.ndarray) -> np.ndarray:
    """`SPOTS` of a patch's cells, the richest first. On even ground they are spread over the patch."""
    pull = np.cumsum((richness / richness.max()) ** 6, dtype=float)
    chosen = np.searchsorted(pull, (np.arange(SPOTS) + 0.5) / SPOTS * pull[-1])
    return cells[chosen[np.argsort(-richness[chosen], kind="stable")]]


@lru_cache(maxsize=4)
def patches_of(chart: Chart) -> Patches:
    """Squares of the grid, about `_PATCHES` of them. A closed area's part of a square is a patch of its own."""
    from scipy.ndimage import distance_transform_edt

    grid, (limit_nm, closed_nm) = chart.grid, limits_of(chart)
    lon, lat = np.meshgrid(*grid.centres())
    open_sea = sea_of(chart).cells["clear_cells"] >= OPEN_SEA_CELLS
    policed = open_sea & (limit_nm < 0)
    spacing = grid.cell_deg * NM_PER_DEG * np.array([1, math.cos(math.radians(lat[policed].mean()))])
    sides = np.ceil(max(math.sqrt(policed.sum() * spacing.prod() / _PATCHES), _SMALLEST_PATCH_NM) / spacing).astype(int)
    rows, columns = np.nonzero(policed)
    keys = 2 * (rows // sides[0] * grid.columns + columns // sides[1]) + (closed_nm[policed] < 0)
    order = np.argsort(keys, kind="stable")
    squares = np.split(np.flatnonzero(policed)[order], np.flatnonzero(np.diff(keys[order])) + 1)

    richness = (BARREN + chart.grounds).ravel()
    cells = np.array([_spot_cells(square, richness[square]) for square in squares])
    spots = np.zeros(cells.shape, SPOT)
    spots["lon"], spots["lat"] = lon.flat[cells], lat.flat[cells]
    marks_nm = _marks_nm(chart, spots["lon"].ravel(), spots["lat"].ravel()).reshape(*cells.shape, -1)
    # No way leads to a spot that no mark sees, as in a lagoon.
    reached = np.isfinite(marks_nm.min(axis=-1)).all(axis=1)
    if not reached.any():
        raise InputError(f"No way by sea leads into the zone of {chart.name}. Build its chart with smaller cells.")
    squares, cells, spots = [squares[k] for k in np.flatnonzero(reached)], cells[reached], spots[reached]

    about, label = np.zeros(len(cells), PATCH), np.full(grid.shape, -1)
    about["lon"], about["lat"], about["closed"] = (
        spots["lon"][:, 0],
        spots["lat"][:, 0],
        closed_nm.flat[cells[:, 0]] < 0,
    )
    about["limit_nm"], about["richness"] = np.median(limit_nm.flat[cells], axis=1), richness[cells].mean(axis=1)
    for patch, square in enumerate(squares):
        label.flat[square], about["effort"][patch], about["area"][patch] = patch, richness[square].sum(), len(square)
    for share in about["effort"], about["area"]:
        share /= share.sum()

    def nearest(among: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(distance_transform_edt(~among, spacing, return_distances=False, return_indices=True))

    places = np.zeros(grid.shape, PLACE)
    exits = nearest(open_sea & (limit_nm >= min(_SAFE_NM, limit_nm[open_sea].max())))
    places["patch"], places["closed"], places["limit_nm"] = label[nearest(label >= 0)], closed_nm < 0, limit_nm
    places["exit_lon"], places["exit_lat"], places["mark"] = lon[exits], lat[exits], UNKNOWN_MARK
    return Patches(places, about, spots)


def liking_at(chart: Chart, lon: np.ndarray, lat: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each patch, the summed weights of the positions that it is nearest to."""
    places, about, _ = patches_of(chart)
    return np.bincount(chart.grid.at(places["patch"], lon, lat), weights, len(about))


def _berth(chart: Chart, name: str, lon: float, lat: float) -> Port | None:
    """The nearest cell of water from which a way leads to the open sea, if there is one close by."""
    lon = float(chart.grid.unwrap(lon))
    rows, columns = np.nonzero(sea_of(chart).cells["clear_cells"])
    lons, lats = chart.grid.centres()
    away_nm = distance_nm(lon, lat, lons[columns], lats[rows])
    near = np.flatnonzero(away_nm <= _FARTHEST_BERTH_NM)
    near = near[np.argsort(away_nm[near])]
    for part in np.array_split(near, len(near) // 64 + 1):
        lon_at, lat_at = lons[columns[part]], lats[rows[part]]
        for k in np.flatnonzero(np.isfinite(_marks_nm(chart, lon_at, lat_at)).any(axis=1)):
            return Port(name, float(lon_at[k]), float(lat_at[k]))
    return None


def _usual_base(chart: Chart) -> Port:
    about = patches_of(chart).about

    def remoteness(port: Port) -> tuple[bool, float]:
        abroad = chart.grid.at(chart.border_nm, port.lon, port.lat) >= 0
        return bool(abroad), float(distance_nm(port.lon, port.lat, about["lon"], about["lat"]) @ about["effort"])

    for port in sorted(chart.ports, key=remoteness):
        if not remoteness(port)[0] and (berth := _berth(chart, port.name, port.lon, port.lat)):
            return berth
    inmost = about[about["limit_nm"].argmin()]
    return Port("Anchorage", float(inmost["lon"]), float(inmost["lat"]))


@lru_cache(maxsize=256)
def base_of(chart: Chart, base: str | tuple[float, float] | None) -> Port:
    """Where a patrol lies between its sorties. A zone without a port gets an anchorage in its middle."""
    if base is None:
        return _usual_base(chart)
    if isinstance(base, str):
        port = next((port for port in chart.ports if plain(port.name) == plain(base)), None)
        if port is None:
            known = ", ".join(port.name for port in chart.ports[:30]) or "none"
            raise InputError(f"The chart of {chart.name} has no port {base!r}. Give a position, or one of: {known}.")
    else:
        port = Port("{:.3f}, {:.3f}".format(*base), *base)
    berth = _berth(chart, port.name, port.lon, port.lat)
    if berth is None:
        raise InputError(
            f"The base {port.name} is over {_FARTHEST_BERTH_NM:.0f} nm from any sea on the chart of {chart.name}. "
            "Give its longitude first, then its latitude, with west and south negative."
        )
    return berth
