"""A boat's state, and how it moves. Every environment's physics is here."""

import numpy as np

from darkwake.envs.records import Record, inlined, record_type
from darkwake.envs.sea import Sea, cell_at, free_share, sin_cos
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

_ZERO_ONE = np.array([0.0, 1.0])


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
def room_for(sea: Sea, boat: Record, east_deg: float, north_deg: float) -> float:
    """The share of a run that is clear of land."""
    if max(abs(east_deg), abs(north_deg)) < (boat.clear_cells - 1) * sea.grid.cell_deg:
        return 1.0
    return free_share(sea, boat.lon, boat.lat, boat.lon + east_deg, boat.lat + north_deg)


@inlined
def sail(sea: Sea, boat: Record, speed_kn: float, course_deg: float, hours: float) -> None:
    """Run on a course until the time is up or land blocks the way. The boat keeps the speed that it made good.

    `sound` has to follow. For many boats, that is much faster as a loop of its own, whose reads can overlap.
    """
    sine, cosine = sin_cos(course_deg)
    east_deg, north_deg = run_deg(boat, speed_kn * hours * sine, speed_kn * hours * cosine)
    share = room_for(sea, boat, east_deg, north_deg)
    boat.lon, boat.lat = boat.lon + share * east_deg, boat.lat + share * north_deg
    boat.speed_kn = share * speed_kn
    boat.course_deg = course_deg - 360.0 * np.floor(course_deg * (1 / 360))


@inlined
def held(value: float) -> float:
    """Held between -1 and 1."""
    return min(max(value, -1.0), 1.0)


@inlined
def one_if(flag: bool) -> float:
    """A look-up, because converting a flag compiles to a branch that the processor can't predict."""
    return _ZERO_ONE[np.uintp(flag)]
