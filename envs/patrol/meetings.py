"""Boats that come near each other: finding them quickly, and their closest approach within a step."""

import math

import numpy as np

from darkwake.envs.records import Record, called, inlined
from darkwake.envs.sea import Sea, sin_cos
from darkwake.maps.geodesy import NM_PER_DEG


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
def strip_of(sea: Sea, lat: float, strips: int) -> int:
    return min(max(int((lat - sea.grid.south) * (strips / (sea.grid.rows * sea.grid.cell_deg))), 0), strips - 1)


@inlined
def strip_nm(sea: Sea, strips: int) -> float:
    return sea.grid.rows * sea.grid.cell_deg * NM_PER_DEG / strips


@called
def sort_into_strips(lats: np.ndarray, sea: Sea, strips: np.ndarray) -> None:
    """Order points from south to north, to within a strip of the chart, in a time that is linear in their number.

    `lats` is NaN for those to leave out. There are as many strips as points. Row 0 of `strips` gets where each strip
    starts in row 1, which gets the points. A search then goes outwards from a boat, until nothing can be nearer.
    """
    starts, order, count = strips[0], strips[1], len(lats)
    for strip in range(count + 1):
        starts[strip] = 0
    for k in range(count):
        if not math.isnan(lats[k]):
            starts[strip_of(sea, lats[k], count)] += 1
    for strip in range(count):
        starts[strip + 1] += starts[strip]
    for k in range(count):
        if not math.isnan(lats[k]):
            strip = strip_of(sea, lats[k], count)
            starts[strip] -= 1
            order[starts[strip]] = k
