"""What an episode of the trip task draws: a boat, a home, and one rich ground after another."""

import math

from darkwake.envs.chance import around, happens, pick, uniform
from darkwake.envs.hull import put
from darkwake.envs.records import Record, called, inlined, record_type
from darkwake.envs.routes import nearest_mark, next_mark
from darkwake.envs.sea import OPEN_SEA_CELLS, Sea, cell_at, free_share, range_nm, sin_cos
from darkwake.envs.trip_settings import BORDER_ROGUE, CLOSED_ROGUE, DARK_FISHER, LICENSED, PASSAGE
from darkwake.envs.waters import BARREN, POOL, Waters, liking
from darkwake.maps.geodesy import offset
from darkwake.maps.grid import cell_of, interpolate

GROUND = record_type(
    lon="f8",
    lat="f8",
    radius_nm="f4",
    richness="f4",  # the catch rate while it is untouched, up to 1
    lasts_h="f4",
    stock="f4",  # the share that is left
    secret="?",  # the boat does not want to be seen fishing here
)

TRIP = record_type(
    # The boat.
    role="i4",
    gear="i4",
    top_kn="f4",
    gear_kn="f4",
    hold_h="f4",
    tank_h="f4",
    caution_nm="f4",
    secrecy="f4",  # the share of its grounds that it hides
    patience="f4",  # how long it works a ground, against others with its gear
    rest_h="f4",  # how long it lies to, about once a day
    deepest_m="f4",
    licensed="?",
    poacher="?",  # fishes forbidden waters
    month="i4",
    # The trip so far.
    hold="f4",  # share full
    fuel_h="f4",
    idle_h="f4",  # left of a haul or a rest
    laid_up_h="f4",  # left of its stay at home, between trips
    homebound="?",
    reached="?",  # has been on its present ground
    home="i4",
    ground=GROUND,
    next_ground=GROUND,
    # The way to its goal, which is the ground or home.
    steer_lon="f8",
    steer_lat="f8",
    mark="i4",  # the mark that it steers for; -1 while the goal is in sight
    last_mark="i4",  # the mark nearest the goal; -1 until it is needed
    way_nm="f4",
)

_PASSAGES = 3.5
"""A boat from far away carries fuel for this many passages: out, home with a reserve, and the rest to fish on."""
WORKED_OUT = 0.4
"""The share of a ground's stock that is left when a boat moves on."""


@called
def draw_boat(waters: Waters, boat: Record, trip: Record) -> None:
    rules = waters.rules[0]
    trip.role, trip.gear = pick(boat, waters.role_shares), pick(boat, waters.gear_shares)
    gear = waters.gears[trip.gear]
    if trip.role == PASSAGE:
        trip.top_kn = around(boat, 1.3 * rules.speed_kn, 0.25)
    else:
        trip.top_kn = around(boat, rules.speed_kn * gear.pace, gear.pace_spread)
    trip.gear_kn = min(around(boat, gear.speed_kn, gear.speed_spread), 0.55 * trip.top_kn)
    trip.hold_h = around(boat, rules.hold_h * gear.endurance, 0.4)
    trip.tank_h = around(boat, rules.fuel_h * gear.endurance, 0.25)
    trip.caution_nm = min(around(boat, rules.caution_nm, 0.9), 10 * rules.caution_nm)
    trip.secrecy = min(uniform(boat, 0.4, 1.6), 1.0) if trip.role == DARK_FISHER else 0.0
    trip.patience = around(boat, 1.0, 0.5)
    trip.rest_h = max(uniform(boat, -4.0, 9.0), 0.0) * gear.resting
    trip.deepest_m = around(boat, 600.0, 0.7)
    trip.licensed = trip.role == LICENSED or trip.role == DARK_FISHER or trip.role == CLOSED_ROGUE
    trip.poacher = trip.role == BORDER_ROGUE or trip.role == CLOSED_ROGUE
    trip.month = int(uniform(boat, 0.0, len(waters.grounds)))


@called
def _stock(sea: Sea, waters: Waters, boat: Record, trip: Record, ground: Record) -> None:
    """Fill in a ground that has its position."""
    gear = waters.gears[trip.gear]
    row, column = cell_of(sea.grid, ground.lon, ground.lat)
    ground.radius_nm = around(boat, gear.ground_nm, 0.45)
    ground.richness = 0.6 + 0.2 * waters.grounds[trip.month, row, column] + uniform(boat, 0.0, 0.2)
    ground.lasts_h = around(boat, gear.ground_h * trip.patience, 0.6)
    ground.stock, ground.secret = 1.0, happens(boat, trip.secrecy)


@called
def draw_next_ground(sea: Sea, waters: Waters, boat: Record, trip: Record) -> None:
    """One of several places a hop from the present ground, the richer and better liked the likelier."""
    here, there, total = trip.ground, trip.next_ground, 0.0
    there.lon, there.lat = here.lon, here.lat
    for _ in range(8):
        hop_nm = around(boat, waters.gears[trip.gear].hop_nm, 0.6)
        sine, cosine = sin_cos(uniform(boat, 0.0, 360.0))
        lon, lat = offset(here.lon, here.lat, hop_nm * sine, hop_nm * cosine)
        row, column = cell_of(sea.grid, lon, lat)
        if (
            sea.cells[row, column].clear_cells < OPEN_SEA_CELLS
            or waters.conditions[row, column].depth_m > trip.deepest_m
        ):
            continue
        liked = liking(trip.role, sea.cells[row, column].border_nm, waters.limits_nm[1, row, column])
        pull = liked * (BARREN + waters.grounds[trip.month, row, column])
        total += pull
        if pull > 0 and happens(boat, pull / total):
            there.lon, there.lat = lon, lat
    _stock(sea, waters, boat, trip, there)


@called
def _draw_first_ground(sea: Sea, waters: Waters, boat: Record, trip: Record) -> None:
    for _ in range(16):
        place = waters.pools[trip.month, trip.role, int(uniform(boat, 0.0, POOL))]
        trip.ground.lon, trip.ground.lat = place[0], place[1]
        row, column = cell_of(sea.grid, place[0], place[1])
        if waters.conditions[row, column].depth_m <= trip.deepest_m:
            break
    _stock(sea, waters, boat, trip, trip.ground)
    draw_next_ground(sea, waters, boat, trip)


@called
def _draw_home(waters: Waters, boat: Record, trip: Record) -> int:
    """The nearest of a few homes. Boats with a licence favour the zone's ports, and others keep out of them."""
    best, best_nm = 0, math.inf
    for _ in range(8):
        k = int(uniform(boat, 0.0, len(waters.homes)))
        home = waters.homes[k]
        far_nm = range_nm(home.lon, home.lat, trip.ground.lon, trip.ground.lat)
        if home.inside:
            far_nm = far_nm / 2 if trip.licensed else far_nm + 1e4
        if far_nm < best_nm:
            best, best_nm = k, far_nm
    return best


@inlined
def _needs_mark(sea: Sea, waters: Waters, boat: Record, trip: Record) -> bool:
    """Choosing a mark is slow, so a boat keeps its own until it is there or has lost sight of it."""
    if trip.mark < 0:
        return True
    lon, lat = waters.routes.lon[trip.mark], waters.routes.lat[trip.mark]
    there = range_nm(boat.lon, boat.lat, lon, lat) < trip.top_kn * waters.rules[0].step_h
    return there or free_share(sea, boat.lon, boat.lat, lon, lat) < 1


@inlined
def plot_course(sea: Sea, waters: Waters, boat: Record, trip: Record) -> None:
    """Set the point to steer for, and the distance that is left by sea."""
    if trip.homebound:
        lon, lat, near_nm = waters.homes[trip.home].lon, waters.homes[trip.home].lat, 0.0
    else:
        lon, lat, near_nm = trip.ground.lon, trip.ground.lat, 0.8 * trip.ground.radius_nm
    routes, beyond_nm = waters.routes, 0.0
    trip.steer_lon, trip.steer_lat = lon, lat
    if free_share(sea, boat.lon, boat.lat, lon, lat) == 1:
        trip.mark = -1
    elif _needs_mark(sea, waters, boat, trip):
        if trip.last_mark < 0:
            trip.last_mark = nearest_mark(sea, routes, lon, lat)
        trip.mark = next_mark(sea, routes, boat.lon, boat.lat, trip.last_mark)
    if trip.mark >= 0:
        mark, last = trip.mark, trip.last_mark
        trip.steer_lon, trip.steer_lat = routes.lon[mark], routes.lat[mark]
        beyond_nm = routes.between_nm[mark, last] + range_nm(routes.lon[last], routes.lat[last], lon, lat)
    trip.way_nm = max(range_nm(boat.lon, boat.lat, trip.steer_lon, trip.steer_lat) + beyond_nm - near_nm, 0.0)


@called
def set_goal(sea: Sea, waters: Waters, boat: Record, trip: Record, homebound: bool) -> None:
    trip.homebound, trip.reached, trip.mark, trip.last_mark = homebound, False, -1, -1
    plot_course(sea, waters, boat, trip)


@called
def move_on(sea: Sea, waters: Waters, boat: Record, trip: Record) -> None:
    trip.ground = trip.next_ground
    draw_next_ground(sea, waters, boat, trip)
    set_goal(sea, waters, boat, trip, False)


@called
def _cast_off(sea: Sea, waters: Waters, boat: Record, trip: Record) -> None:
    home = waters.homes[trip.home]
    passage_h = range_nm(home.lon, home.lat, trip.ground.lon, trip.ground.lat) / trip.top_kn
    trip.tank_h = max(trip.tank_h, _PASSAGES * passage_h)
    trip.hold, trip.fuel_h, trip.idle_h, trip.laid_up_h = 0.0, trip.tank_h, 0.0, 0.0
    if trip.role == PASSAGE:
        trip.home = (trip.home + 1 + int(uniform(boat, 0.0, len(waters.homes) - 1))) % len(waters.homes)
    set_goal(sea, waters, boat, trip, trip.role == PASSAGE)


@called
def sail_again(sea: Sea, waters: Waters, boat: Record, trip: Record) -> None:
    """The same boat's next trip, from where its last one ended."""
    _draw_first_ground(sea, waters, boat, trip)
    _cast_off(sea, waters, boat, trip)


@called
def start(sea: Sea, waters: Waters, boat: Record, trip: Record) -> None:
    draw_boat(waters, boat, trip)
    _draw_first_ground(sea, waters, boat, trip)
    trip.home = _draw_home(waters, boat, trip)
    underway = happens(boat, waters.rules[0].underway_share)
    put(sea, boat, waters.homes[trip.home].lon, waters.homes[trip.home].lat)
    if underway:
        sine, cosine = sin_cos(uniform(boat, 0.0, 360.0))
        out_nm = uniform(boat, 0.0, 1.0) * (trip.ground.radius_nm + waters.gears[trip.gear].hop_nm)
        lon, lat = offset(trip.ground.lon, trip.ground.lat, out_nm * sine, out_nm * cosine)
        if cell_at(sea, lon, lat).clear_cells == 0:
            lon, lat = trip.ground.lon, trip.ground.lat
        put(sea, boat, lon, lat)
    _cast_off(sea, waters, boat, trip)
    if underway:
        trip.hold = uniform(boat, 0.0, 0.8)
        trip.fuel_h *= 1 - 0.5 * trip.hold
    boat.speed_kn, boat.course_deg, boat.fishing = 0.0, uniform(boat, 0.0, 360.0), False
    boat.ais_on = not (trip.poacher and limit_nm(sea, waters, trip, boat.lon, boat.lat) < 0)


@inlined
def limit_nm(sea: Sea, waters: Waters, trip: Record, lon: float, lat: float) -> float:
    """The distance to waters where this boat may not fish, negative in them."""
    return interpolate(sea.grid, waters.limits_nm[int(trip.licensed)], lon, lat)
