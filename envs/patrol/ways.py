"""The way to a goal round land. Goals here change every few steps, so the next mark is looked up, not searched for."""

import math
from functools import lru_cache

import numpy as np

from darkwake.envs.chance import uniform
from darkwake.envs.hull import room_for, sail
from darkwake.envs.patrol.patches import UNKNOWN_MARK, in_sight
from darkwake.envs.patrol.state import Theatre
from darkwake.envs.records import Record, called, inlined
from darkwake.envs.routes import nearest_mark, routes_of
from darkwake.envs.sea import Sea, range_nm, sea_of, sin_cos
from darkwake.maps.chart import Chart
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import cell_of

_ON_COURSE_DEG = 20.0


@lru_cache(maxsize=4)
def hops_of(chart: Chart) -> np.ndarray:
    """(marks, marks): `[last, mark]` is the mark after `mark` on the shortest way to `last`, or negative."""
    from scipy.sparse.csgraph import shortest_path

    routes = routes_of(chart)
    clear = in_sight(sea_of(chart), routes.lon[:, None], routes.lat[:, None], routes.lon, routes.lat)
    # A mile for each leg keeps a boat from turning at marks that lie on one line.
    return shortest_path((routes.between_nm + 1) * (clear & clear.T), "FW", return_predecessors=True)[1].astype(
        np.int32
    )


@inlined
def _centre(sea: Sea, row: int, column: int) -> tuple[float, float]:
    return sea.grid.west + (column + 0.5) * sea.grid.cell_deg, sea.grid.south + (row + 0.5) * sea.grid.cell_deg


@inlined
def _mark_at(sea: Sea, theatre: Theatre, lon: float, lat: float) -> int:
    """The nearest mark in sight of a position's cell, or -1. It is worked out when it is first needed."""
    row, column = cell_of(sea.grid, lon, lat)
    place = theatre.places[row, column]
    if place.mark == UNKNOWN_MARK:
        lon, lat = _centre(sea, row, column)
        place.mark = nearest_mark(sea, theatre.routes, lon, lat)
    return place.mark


@inlined
def _sees(sea: Sea, boat: Record, lon: float, lat: float) -> bool:
    return room_for(sea, boat, lon - boat.lon, lat - boat.lat) == 1


@called
def _round_land(sea: Sea, theatre: Theatre, boat: Record, way: Record) -> float:
    """Steer for the farthest mark in sight on the way. Gives the miles from that mark to the goal."""
    routes, last = theatre.routes, _mark_at(sea, theatre, way.lon, way.lat)
    if way.mark < 0 or last != way.last_mark or not _sees(sea, boat, routes.lon[way.mark], routes.lat[way.mark]):
        way.mark, way.last_mark = _mark_at(sea, theatre, boat.lon, boat.lat), last
    if way.mark < 0 or last < 0:
        way.mark = -1
        return 0.0
    hop = theatre.hops[last, way.mark]
    while hop >= 0 and _sees(sea, boat, routes.lon[hop], routes.lat[hop]):
        way.mark, hop = hop, theatre.hops[last, hop]
    way.steer_lon, way.steer_lat = routes.lon[way.mark], routes.lat[way.mark]
    if range_nm(boat.lon, boat.lat, way.steer_lon, way.steer_lat) < 0.02:  # there, and the next leg grazes the shore
        way.steer_lon, way.steer_lat = (routes.lon[hop], routes.lat[hop]) if hop >= 0 else (way.lon, way.lat)
    return routes.between_nm[last, way.mark] + range_nm(routes.lon[last], routes.lat[last], way.lon, way.lat)


@inlined
def plot(sea: Sea, theatre: Theatre, boat: Record, way: Record) -> None:
    """Set the direction to steer, and the distances left. At the goal, the direction is the bow's."""
    way.steer_lon, way.steer_lat, beyond_nm = way.lon, way.lat, 0.0
    if _sees(sea, boat, way.lon, way.lat):
        way.mark = -1
    else:
        beyond_nm = _round_land(sea, theatre, boat, way)
    east, north = (way.steer_lon - boat.lon) * sin_cos(boat.lat)[1], way.steer_lat - boat.lat
    away_deg = math.sqrt(east * east + north * north)
    way.east, way.north = (east / away_deg, north / away_deg) if away_deg > 1e-8 else sin_cos(boat.course_deg)
    way.turn_nm, way.left_nm = away_deg * NM_PER_DEG, away_deg * NM_PER_DEG + beyond_nm


@inlined
def follow(sea: Sea, boat: Record, way: Record, speed_kn: float, off_deg: float, hours: float, stops: bool) -> float:
    """Sail one straight run, at an angle off the plotted course. Gives that course.

    A boat that is on course doesn't run past a mark, nor past its goal if it `stops` there.
    """
    plotted_deg, on_course = math.degrees(np.arctan2(way.east, way.north)), abs(off_deg) < _ON_COURSE_DEG
    if on_course and (stops or way.mark >= 0):
        speed_kn = min(speed_kn, way.turn_nm / hours)
    course_deg = plotted_deg + off_deg
    for _ in range(2):
        sail(sea, boat, speed_kn, course_deg, hours)
        if boat.speed_kn > 0 or speed_kn < 0.1 or not on_course:
            break
        # A corner of land is in the way after all. Any small move gets the boat clear of it, sooner or later.
        speed_kn, course_deg = min(speed_kn, 0.7 / hours), plotted_deg + uniform(boat, -120.0, 120.0)
    return plotted_deg
