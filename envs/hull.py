"""A boat's state, and how it moves. Every environment's physics is here."""

import numpy as np

from darkwake.envs.records import Record, called, inlined, one_if, record_type
from darkwake.envs.sea import Sea, cell_at, free_share, free_shares, plan_run, sin_cos
from darkwake.maps.geodesy import NM_PER_DEG

BOAT = record_type(
    lon="f8",  # in the grid's own range
    lat="f8",
    luck="u8",  # the state of its random stream
    speed_kn="f4",
    course_deg="f4",
    border_nm="f4",  # at its position; negative inside
    ground="f4",  # richness at its position
    last_course_deg="f4",  # before the step
    last_border_nm="f4",
    steps="i4",
    clear_cells="i2",
    inside="?",
    ais_on="?",
    fishing="?",
    arrived="?",  # it has reached the end of its task
    ended="?",  # its episode is over, and its next step starts another
)

ORDER = record_type(boat="u8", speed_kn="f8", east_deg="f8", north_deg="f8")


@inlined
def sound(sea: Sea, boat: Record) -> None:
    """Note what the chart says at the boat's position."""
    cell = cell_at(sea, boat.lon, boat.lat)
    boat.border_nm, boat.ground = cell.border_nm, cell.ground
    boat.inside, boat.clear_cells = cell.inside, cell.clear_cells


@inlined
def put(sea: Sea, boat: Record, lon: float, lat: float) -> None:
    boat.lon, boat.lat = lon, lat
    sound(sea, boat)


@inlined
def run_deg(boat: Record, east_nm: float, north_nm: float) -> tuple[float, float]:
    return east_nm / (NM_PER_DEG * sin_cos(boat.lat)[1]), north_nm * (1 / NM_PER_DEG)


@inlined
def _may_meet_land(sea: Sea, boat: Record, east_deg: float, north_deg: float) -> bool:
    return max(abs(east_deg), abs(north_deg)) >= (boat.clear_cells - 1) * sea.grid.cell_deg


@inlined
def room_for(sea: Sea, boat: Record, east_deg: float, north_deg: float) -> float:
    """The share of a run that is clear of land."""
    if not _may_meet_land(sea, boat, east_deg, north_deg):
        return 1.0
    return free_share(sea, boat.lon, boat.lat, boat.lon + east_deg, boat.lat + north_deg)


@inlined
def _head(boat: Record, speed_kn: float, course_deg: float, hours: float) -> tuple[float, float]:
    """Turn to a course. Gives the degrees east and north of the whole run."""
    sine, cosine = sin_cos(course_deg)
    boat.course_deg = course_deg - 360.0 * np.floor(course_deg * (1 / 360))
    return run_deg(boat, speed_kn * hours * sine, speed_kn * hours * cosine)


@inlined
def _make_good(boat: Record, speed_kn: float, east_deg: float, north_deg: float, share: float) -> None:
    boat.lon, boat.lat, boat.speed_kn = boat.lon + share * east_deg, boat.lat + share * north_deg, share * speed_kn


@inlined
def sail(sea: Sea, boat: Record, speed_kn: float, course_deg: float, hours: float) -> None:
    """Run on a course until the time is up or land blocks the way. The boat keeps the speed that it made good.

    `sound` has to follow. For many boats, that is much faster as a loop of its own, whose reads can overlap.
    """
    east_deg, north_deg = _head(boat, speed_kn, course_deg, hours)
    _make_good(boat, speed_kn, east_deg, north_deg, room_for(sea, boat, east_deg, north_deg))


@inlined
def sail_or_wait(sea: Sea, boat: Record, speed_kn: float, course_deg: float, hours: float, order: Record) -> bool:
    """As `sail` in open water. A boat that may meet land waits for `sail_waiting`, with its run noted in `order`."""
    east_deg, north_deg = _head(boat, speed_kn, course_deg, hours)
    order.speed_kn, order.east_deg, order.north_deg = speed_kn, east_deg, north_deg
    waits = _may_meet_land(sea, boat, east_deg, north_deg)
    _make_good(boat, speed_kn, east_deg, north_deg, 1 - one_if(waits))
    return waits


@called
def sail_waiting(sea: Sea, boats: np.ndarray, orders: np.ndarray, runs: np.ndarray) -> None:
    """Together, these are much faster than one by one."""
    for k in range(len(orders)):
        order, boat = orders[k], boats[orders[k].boat]
        plan_run(sea, runs[k], boat.lon, boat.lat, boat.lon + order.east_deg, boat.lat + order.north_deg)
    free_shares(sea, runs)
    for k in range(len(orders)):
        order = orders[k]
        _make_good(boats[order.boat], order.speed_kn, order.east_deg, order.north_deg, runs[k].share)


@inlined
def held(value: float) -> float:
    """Held between -1 and 1."""
    return min(max(value, -1.0), 1.0)
