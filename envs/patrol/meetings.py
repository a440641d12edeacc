"""Boats that come near each other: finding them quickly, and their closest approach within a step."""

import math

import numpy as np

from darkwake.envs.records import Record, inlined, record_type
from darkwake.envs.sea import Sea, sin_cos
from darkwake.maps.geodesy import NM_PER_DEG

_POINT = record_type(vessel="i4", lon="f4", lat="f4", ease="f4", extra_nm="f4")
"""Something to search for. Its score is its distance plus `extra_nm`, over `ease`, and the lowest is the best."""
INDEX = record_type(given=_POINT, sorted=_POINT, strip="i4", start="i4")
"""Room for a search: the points, each one's strip of latitude, and where each strip starts among the sorted points."""
STRIPS_A_POINT = 2


@inlined
def nm_per_deg_east(boat: Record) -> float:
    return NM_PER_DEG * sin_cos(boat.lat)[1]


@inlined
def passing(boat: Record, duty: Record, other: Record, its: Record, reach_nm: float) -> tuple[float, float]:
    """The first and the last share of the step at which two boats were within reach. If never, the first is larger."""
    across = nm_per_deg_east(boat)
    east, north = (its.from_lon - duty.from_lon) * across, (its.from_lat - duty.from_lat) * NM_PER_DEG
    run_east, run_north = (other.lon - boat.lon) * across - east, (other.lat - boat.lat) * NM_PER_DEG - north
    run = run_east * run_east + run_north * run_north + 1e-12
    closest = -(east * run_east + north * run_north) / run
    spare = closest * closest - (east * east + north * north - reach_nm * reach_nm) / run
    if spare < 0:
        return 1.0, 0.0
    return max(closest - math.sqrt(spare), 0.0), min(closest + math.sqrt(spare), 1.0)


@inlined
def position_at(boat: Record, duty: Record, share: float) -> tuple[float, float]:
    return duty.from_lon + share * (boat.lon - duty.from_lon), duty.from_lat + share * (boat.lat - duty.from_lat)


@inlined
def _strip_of(sea: Sea, lat: float, strips: int) -> int:
    return min(max(int((lat - sea.grid.south) * (strips / (sea.grid.rows * sea.grid.cell_deg))), 0), strips - 1)


@inlined
def add_point(index: np.ndarray, count: int, vessel: int, lon: float, lat: float, ease: float, extra_nm: float) -> int:
    point = index[count].given
    point.vessel, point.lon, point.lat, point.ease, point.extra_nm = vessel, lon, lat, ease, extra_nm
    return count + 1


@inlined
def sort_points(sea: Sea, index: np.ndarray, count: int) -> None:
    """Order the points from south to north, to within a strip of the chart, in a time linear in their number."""
    strips = STRIPS_A_POINT * count + 1
    for strip in range(strips):
        index[strip].start = 0
    for k in range(count):
        index[k].strip = _strip_of(sea, index[k].given.lat, strips)
        index[index[k].strip].start += 1
    for strip in range(1, strips):
        index[strip].start += index[strip - 1].start
    for k in range(count):
        strip = index[index[k].strip]
        strip.start -= 1
        index[strip.start].sorted = index[k].given


@inlined
def start_search(sea: Sea, index: np.ndarray, count: int, boat: Record) -> tuple[int, float]:
    """Where among the sorted points a boat's strip begins, and the strips' width in miles.

    A search goes north from there, then south, each until the latitude alone is too far off.
    """
    strips = STRIPS_A_POINT * count + 1
    return index[_strip_of(sea, boat.lat, strips)].start, sea.grid.rows * sea.grid.cell_deg * NM_PER_DEG / strips


@inlined
def miles_north(boat: Record, point: Record) -> np.float32:
    return (np.float32(point.lat) - np.float32(boat.lat)) * np.float32(NM_PER_DEG)


@inlined
def miles_to(boat: Record, point: Record) -> float:
    east = (np.float32(point.lon) - np.float32(boat.lon)) * np.float32(nm_per_deg_east(boat))
    return np.sqrt(east * east + miles_north(boat, point) * miles_north(boat, point))


@inlined
def best_point(sea: Sea, index: np.ndarray, count: int, boat: Record, reach_nm: float, but: int) -> int:
    """The vessel within reach whose distance plus `extra_nm` is least, or -1."""
    best, best_nm, (start, strip_nm) = -1, np.float32(np.inf), start_search(sea, index, count, boat)
    for way in range(1, -2, -2):
        for at in range(start - (way < 0), count if way > 0 else -1, way):
            point = index[np.uintp(at)].sorted
            if way * miles_north(boat, point) - strip_nm > min(best_nm, reach_nm):
                break
            away_nm = miles_to(boat, point)
            better = (away_nm <= reach_nm) & (away_nm + point.extra_nm < best_nm) & (point.vessel != but)
            best, best_nm = point.vessel if better else best, away_nm + point.extra_nm if better else best_nm
    return best
