"""A boat's path between its decisions.

Each straight leg is cut into short tacks that wander about it, and each corner between two tacks is rounded by blending
their velocities. A blend is never faster than its tacks and stays in their triangle, so it is enough to hold those to
the boat's top speed and off the land.
"""

import math
from typing import NamedTuple

import numpy as np

from darkwake.envs.chance import bits, nth_normal
from darkwake.envs.hull import sin_cos
from darkwake.envs.records import Record, called, inlined, kernel, record_type
from darkwake.envs.sea import Sea, cell_at, free_share
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import cell_of

HELM = record_type(
    luck="u8",  # fixes the wander
    top_kn="f8",
    wander="f8",  # how unsteady the boat is, against the median one
)
FIX = record_type(lon="f8", lat="f8", speed_kn="f8", course_deg="f8", leg="i8")
_CORNER = record_type(time_s="f8", lon="f8", lat="f8", ahead="f8", abeam="f8")

TACKS = 6
"""To a leg. A turn takes as long as one of them."""
RESOLUTION_DEG = 5e-6
"""Of a reported position: about half a metre, and exact both in six decimals and in an AIS message."""
_SURGE_KN, _SURGE_SHARE = 0.08, 0.012  # The spread of a tack's speed: a fixed part, and a share of the leg's.
_SWAY_KN, _SWAY_SHARE = 0.08, 0.02  # The same across the leg.
_MEMORY = 0.5  # The correlation of one tack's wander with the next one's.
_PITCH_KN, _ROLL_KN = 0.2, 0.27  # The spread that waves give one report's velocity, ahead and abeam.


class Paths(NamedTuple):
    """Where some boats were at each decision."""

    helms: np.ndarray
    """One record of `HELM` a boat."""
    time_s: np.ndarray
    """(boats, decisions)."""
    states: np.ndarray
    """(boats, decisions) records of `STATE`."""


@inlined
def _all_sea(sea: Sea, west: float, south: float, east: float, north: float) -> bool:
    bottom, left = cell_of(sea.grid, west, south)
    top, right = cell_of(sea.grid, east, north)
    for row in range(bottom, top + 1):
        for column in range(left, right + 1):
            if sea.cells[row, column].clear_cells == 0:
                return False
    return True


@called
def _draw_wander(helm: Record, speed_kn: float, tacks: np.ndarray) -> None:
    """Each tack's extra knots ahead and abeam. They sum to nothing, so the leg ends where it should."""
    surge = helm.wander * (_SURGE_KN + _SURGE_SHARE * speed_kn)
    sway = helm.wander * (_SWAY_KN + _SWAY_SHARE * speed_kn)
    ahead, abeam, mean_ahead, mean_abeam, fresh = 0.0, 0.0, 0.0, 0.0, 1.0
    for k in range(TACKS):
        drawn = bits(helm)
        ahead = _MEMORY * ahead + fresh * surge * nth_normal(drawn, 0)
        abeam = _MEMORY * abeam + fresh * sway * nth_normal(drawn, 1)
        tacks[k].ahead, tacks[k].abeam, fresh = ahead, abeam, math.sqrt(1 - _MEMORY**2)
        mean_ahead, mean_abeam = mean_ahead + ahead / TACKS, mean_abeam + abeam / TACKS
    for k in range(TACKS):
        tacks[k].ahead -= mean_ahead
        tacks[k].abeam -= mean_abeam


@called
def _lay_leg(sea: Sea, helm: Record, here: Record, there: Record, hours: float, tacks: np.ndarray) -> None:
    """Set the corners of one leg, with as much of its wander as the top speed and the land allow."""
    nm_per_lon = NM_PER_DEG * sin_cos(here.lat)[1]
    east_kn, north_kn = (there.lon - here.lon) * nm_per_lon / hours, (there.lat - here.lat) * NM_PER_DEG / hours
    speed_kn = math.sqrt(east_kn * east_kn + north_kn * north_kn)
    sine, cosine = (east_kn / speed_kn, north_kn / speed_kn) if speed_kn > 0 else (0.0, 0.0)
    lon_per_kn, lat_per_kn = hours / TACKS / nm_per_lon, hours / TACKS / NM_PER_DEG
    near_land = (cell_at(sea, here.lon, here.lat).clear_cells - 1) * sea.grid.cell_deg < (
        helm.top_kn * TACKS * lon_per_kn
    )
    _draw_wander(helm, speed_kn, tacks)
    for scale in (1.0, 0.6, 0.3, 0.0):
        lon, lat, allowed = here.lon, here.lat, True
        for k in range(TACKS):
            tacks[k].lon, tacks[k].lat = lon, lat
            ahead, abeam = speed_kn + scale * tacks[k].ahead, scale * tacks[k].abeam
            lon += (ahead * sine + abeam * cosine) * lon_per_kn
            lat += (ahead * cosine - abeam * sine) * lat_per_kn
            allowed = allowed and ahead * ahead + abeam * abeam < (0.99 * helm.top_kn) ** 2
            allowed = allowed and not (near_land and free_share(sea, tacks[k].lon, tacks[k].lat, lon, lat) < 1)
        if allowed:
            break


@called
def _lay_path(sea: Sea, helm: Record, time_s: np.ndarray, states: np.ndarray, corners: np.ndarray) -> None:
    for leg in range(len(states) - 1):
        seconds, tacks = time_s[leg + 1] - time_s[leg], corners[leg * TACKS : (leg + 1) * TACKS]
        for k in range(TACKS):
            tacks[k].time_s = time_s[leg] + k * seconds / TACKS
        _lay_leg(sea, helm, states[leg], states[leg + 1], seconds / 3600, tacks)
    corners[-1].time_s, corners[-1].lon, corners[-1].lat = time_s[-1], states[-1].lon, states[-1].lat


@inlined
def _rates(corner: Record, then: Record) -> tuple[float, float]:
    """Degrees east and north each second."""
    per_s = 1 / (then.time_s - corner.time_s)
    return (then.lon - corner.lon) * per_s, (then.lat - corner.lat) * per_s


@inlined
def _round(sea: Sea, before: Record, corner: Record, after: Record, time_s: float, fix: Record) -> None:
    """Place a boat that is nearer to this corner than to any other. Beside land, the corner stays sharp."""
    (east, north), (next_east, next_north) = _rates(before, corner), _rates(corner, after)
    since_s, half_s = time_s - corner.time_s, min(corner.time_s - before.time_s, after.time_s - corner.time_s) / 2
    west_lon, east_lon = min(before.lon, corner.lon, after.lon), max(before.lon, corner.lon, after.lon)
    south_lat, north_lat = min(before.lat, corner.lat, after.lat), max(before.lat, corner.lat, after.lat)
    if abs(since_s) < half_s and _all_sea(sea, west_lon, south_lat, east_lon, north_lat):
        turned = (since_s + half_s) / (2 * half_s)
        turned_s = turned * turned * half_s
    else:
        turned, turned_s = 1.0 * (since_s >= 0), max(since_s, 0.0)
    fix.lon = corner.lon + east * since_s + (next_east - east) * turned_s
    fix.lat = corner.lat + north * since_s + (next_north - north) * turned_s
    east = (east + (next_east - east) * turned) * sin_cos(fix.lat)[1]
    north += (next_north - north) * turned
    fix.speed_kn = math.sqrt(east * east + north * north) * NM_PER_DEG * 3600
    fix.course_deg = math.degrees(math.atan2(east, north))


@kernel
def _locate(
    sea: Sea, paths: Paths, starts: np.ndarray, time_s: np.ndarray, corners: np.ndarray, fixes: np.ndarray
) -> None:
    for boat in range(len(starts) - 1):
        _lay_path(sea, paths.helms[boat], paths.time_s[boat], paths.states[boat], corners)
        k = 0
        for row in range(starts[boat], starts[boat + 1]):
            while k < len(corners) - 2 and corners[k + 1].time_s <= time_s[row]:
                k += 1
            nearest = k + (2 * time_s[row] > corners[k].time_s + corners[k + 1].time_s)
            nearest, fix = min(max(nearest, 1), len(corners) - 2), fixes[row]
            _round(sea, corners[nearest - 1], corners[nearest], corners[nearest + 1], time_s[row], fix)
            fix.leg = k // TACKS
            if fix.speed_kn == 0:
                fix.course_deg = paths.states[boat, fix.leg].course_deg


def locate(sea: Sea, paths: Paths, starts: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """A true `FIX` for each time. Boat `k` has `time_s[starts[k]:starts[k + 1]]`, in order. Any times give one path."""
    corners, fixes = np.empty((paths.states.shape[1] - 1) * TACKS + 1, _CORNER), np.empty(len(time_s), FIX)
    _locate(sea, paths._replace(helms=paths.helms.copy()), starts, time_s, corners, fixes)
    return fixes


@inlined
def _snap(degrees: float) -> float:
    return np.rint(degrees / RESOLUTION_DEG) / round(1 / RESOLUTION_DEG)


@inlined
def _within(degrees: float, first_deg: float, cell: int, cell_deg: float) -> float:
    low = first_deg + cell * cell_deg
    return _snap(min(max(degrees, low + 2 * RESOLUTION_DEG), low + cell_deg - 2 * RESOLUTION_DEG))


@inlined
def _rock(helm: Record, fix: Record) -> None:
    """A report gives the velocity of one moment, which waves move faster than a position can show."""
    drawn, swell = bits(helm), helm.wander * fix.speed_kn / (fix.speed_kn + 0.7)
    ahead, abeam = fix.speed_kn + swell * _PITCH_KN * nth_normal(drawn, 0), swell * _ROLL_KN * nth_normal(drawn, 1)
    fix.speed_kn = min(math.sqrt(ahead * ahead + abeam * abeam), helm.top_kn - 0.05)
    fix.course_deg += math.degrees(math.atan2(abeam, ahead))


@kernel
def blur(
    sea: Sea,
    helms: np.ndarray,
    starts: np.ndarray,
    time_s: np.ndarray,
    error_deg: tuple[np.ndarray, np.ndarray],
    fixes: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Turn true fixes into reported ones, given their errors east and north in degrees of a great circle.

    An error never puts a boat ashore. A report is not `kept` if its error would imply more than the top speed since
    the one before, which happens only between reports that are seconds apart.
    """
    grid, margin = sea.grid, RESOLUTION_DEG / 2
    for boat in range(len(starts) - 1):
        last, deg_per_s = -1, 0.999 * helms[boat].top_kn / NM_PER_DEG / 3600
        for row in range(starts[boat], starts[boat + 1]):
            fix = fixes[row]
            _rock(helms[boat], fix)
            shrink = sin_cos(fix.lat)[1]
            lon, lat = _snap(fix.lon + error_deg[0][row] / shrink), _snap(fix.lat + error_deg[1][row])
            if not _all_sea(sea, lon - margin, lat - margin, lon + margin, lat + margin):
                up, across = cell_of(grid, fix.lon, fix.lat)
                lon, lat = _within(lon, grid.west, across, grid.cell_deg), _within(lat, grid.south, up, grid.cell_deg)
            fix.lon, fix.lat, kept[row] = lon, lat, True
            if last >= 0:
                run = ((lon - fixes[last].lon) * shrink) ** 2 + (lat - fixes[last].lat) ** 2
                kept[row] = run <= (deg_per_s * (time_s[row] - time_s[last])) ** 2
            last = row if kept[row] else last
