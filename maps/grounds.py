"""From fishing hours to the richness of fishing grounds."""

import numpy as np
from scipy import ndimage

from darkwake.maps.cells import cell_nm
from darkwake.maps.geodesy import NM_PER_DEG, distance_nm
from darkwake.maps.grid import Grid

HARBOUR_NM = 4.0
"""Hours this near a port are boats at the quay or in the roads, which AIS often takes for fishing."""
ANCHORAGE_SHORE_NM = 3.0
"""An anchorage is a spike of hours this near the shore, or within `ROADS_NM` of a port."""
ROADS_NM = 12.0
ANCHORAGE_SPIKE = 8.0
"""A spike has this many times the mean hours of the water around it, and is among the hottest tenth of cells."""
SMOOTHING_NM = 3.0
FAINT = 0.05
"""Richness below this is a passing boat, and no ground."""


def near_harbours(
    grid: Grid, lon: np.ndarray, lat: np.ndarray, reach_nm: float | np.ndarray = HARBOUR_NM
) -> np.ndarray:
    """The cells within `reach_nm` of any of the positions."""
    near = np.zeros(grid.shape, bool)
    cell_lon, cell_lat = grid.centres()
    for x, y, reach in np.broadcast(lon, lat, np.maximum(reach_nm, cell_nm(grid)[0])):
        rows = np.abs(cell_lat - y) * NM_PER_DEG <= reach
        near[rows] |= distance_nm(x, y, cell_lon, cell_lat[rows, None]) <= reach
    return near


def anchorages(hours: np.ndarray, shore_nm: np.ndarray, roads: np.ndarray, grid: Grid) -> np.ndarray:
    """The cells of harbours and anchorages that show in the hours themselves, whether or not a list has them."""
    if not hours.any():
        return np.zeros(grid.shape, bool)
    sea = shore_nm > 0
    spikes = hours >= np.quantile(hours[hours > 0], 0.9)
    spikes &= (roads | (shore_nm <= ANCHORAGE_SHORE_NM)) & (hours > ANCHORAGE_SPIKE * _smooth(hours, sea, grid, 10.0))
    (lon, lat), (rows, columns) = grid.centres(), np.nonzero(spikes)
    return near_harbours(grid, lon[columns], lat[rows], HARBOUR_NM / 2)


def density(hours: np.ndarray, counted: np.ndarray, fishable: np.ndarray, grid: Grid, source_deg: float) -> np.ndarray:
    """Smooth hours per unit of area in `fishable` cells, from those in `counted` cells of a file of `source_deg`."""
    per_area = hours / np.cos(np.radians(grid.centres()[1]))[:, None]
    fished = per_area[counted & (hours > 0)]
    if not fished.size:
        return np.zeros(grid.shape)
    capped = np.minimum(per_area, np.quantile(fished, 0.995, method="lower"))
    return _smooth(capped, counted, grid, max(SMOOTHING_NM, source_deg * NM_PER_DEG / 2)) * fishable


def full_richness(density: np.ndarray, hours: np.ndarray, zone: np.ndarray) -> float:
    """The density that counts as 1: that of the best 2% of fished water, or the zone's best if that is less."""
    fished = density[(hours > 0) & (density > 0)]
    if not fished.size:
        return 1.0
    best = float(np.quantile(fished, 0.98))
    return min(best, float(density[zone].max())) if hours[zone & (density > 0)].any() else best


def richness(density: np.ndarray, full: float) -> np.ndarray:
    """From 0 to 1. Effort spans orders of magnitude, so its square root keeps the lesser grounds in sight."""
    return np.clip((np.sqrt(density / full) - FAINT) / (1 - FAINT), 0, 1)


def assumed_richness(shore_nm: np.ndarray, depth_m: np.ndarray | None) -> np.ndarray:
    """For a chart without effort: the shelf, or without depth the water some 15 nm offshore."""
    if depth_m is not None and (shelf := np.clip(1.5 - depth_m / 400, 0, 1) * (shore_nm > 0)).any():
        return shelf
    return richness(np.exp(-(((shore_nm - 15) / 10) ** 2)), 1.0) if shore_nm.min() < 40 else np.full_like(shore_nm, 0.5)


def _smooth(layer: np.ndarray, counted: np.ndarray, grid: Grid, sigma_nm: float) -> np.ndarray:
    """A Gaussian mean over the `counted` cells, so that land doesn't thin out a coastal ground."""
    sigma = sigma_nm / np.array(cell_nm(grid))
    weight = ndimage.gaussian_filter(counted.astype(np.float32), sigma, truncate=3)
    return ndimage.gaussian_filter((layer * counted).astype(np.float32), sigma, truncate=3) / np.maximum(weight, 0.05)
