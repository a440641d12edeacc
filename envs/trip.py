"""The trip task: what the boat sees, what its actions mean, and what it is paid."""

import math
from typing import NamedTuple

import numpy as np

from darkwake.envs.chance import around, happens, normal, uniform
from darkwake.envs.hull import held, put, room_for, run_deg, sail, sound
from darkwake.envs.outfit import WORKED_OUT, limit_nm, move_on, plot_course, sail_again, set_goal
from darkwake.envs.records import Record, inlined
from darkwake.envs.sea import Sea, free_share, range_nm, run_nm, sin_cos
from darkwake.envs.trip_settings import BORDER_ROGUE, CATCH, EXPOSURE, FUEL, PROGRESS, SILENCE, TRESPASS, TURNING
from darkwake.envs.waters import Waters
from darkwake.maps.geodesy import offset, wrap_deg
from darkwake.maps.grid import cell_of

OBSERVATIONS = (
    "goal_bearing",
    "goal_ahead",
    "goal_way",
    "ground_offset",
    "ground_radius",
    "ground_yield",
    "next_bearing",
    "next_range",
    "next_yield",
    "limit_near",
    "limit_far",
    "limit_bearing",
    "limit_ahead",
    "border",
    "shore",
    "speed",
    "top_speed",
    "gear_speed",
    "hold",
    "fuel",
    "homebound",
    "idle",
    "caution",
    "licensed",
    "poacher",
    "secret",
    "risk",
    "ais",
)
(
    GOAL_BEARING, GOAL_AHEAD, GOAL_WAY, GROUND_OFFSET, GROUND_RADIUS, GROUND_YIELD, NEXT_BEARING, NEXT_RANGE,
    NEXT_YIELD, LIMIT_NEAR, LIMIT_FAR, LIMIT_BEARING, LIMIT_AHEAD, BORDER, SHORE, SPEED, TOP_SPEED, GEAR_SPEED, HOLD,
    FUEL_LEFT, HOMEBOUND, IDLE, CAUTION, LICENSED, POACHER, SECRET, RISK, AIS,
) = range(len(OBSERVATIONS))  # fmt: skip
EPISODE_STEPS = 2000
_TOW_TURN = 90.0
"""Degrees an hour, times the gear's speed in knots, at which a turn halves the catch."""


class Move(NamedTuple):
    """What a boat did in one step, which its state at the end no longer shows."""

    helm: float
    speed_kn: float
    """Through the water."""
    way_nm: float
    """To its goal, at the start."""
    limit_nm: float
    """To forbidden waters, at the start."""
    idle: bool


@inlined
def speed_of(throttle: float, gear_kn: float, top_kn: float) -> float:
    """-1 stops, 0 is the gear's speed and 1 is top speed. The throttle is finest around the gear's speed."""
    return gear_kn + throttle * abs(throttle) * (top_kn - gear_kn if throttle > 0 else gear_kn)


@inlined
def turn_of(helm: float, rules: Record) -> float:
    """Degrees in one step. The helm is finest around amidships."""
    return helm * abs(helm) * rules.turn_deg_per_h * rules.step_h


@inlined
def burn_rate(speed_kn: float, top_kn: float) -> float:
    """Fuel used, from a third at rest to 1 at top speed."""
    return (1 + 2 * (speed_kn / top_kn) ** 3) / 3


@inlined
def gear_grip(speed_kn: float, gear_kn: float) -> float:
    """How well the gear fishes at a speed: 1 at its own."""
    return math.exp(-(((speed_kn - gear_kn) / (0.5 + 0.2 * gear_kn)) ** 2))


@inlined
def soft(value: float) -> float:
    return value / (1 + abs(value))


@inlined
def _off_bow(boat: Record, east: float, north: float) -> float:
    """A direction from the boat's head: -1 to 1, positive to starboard."""
    return wrap_deg(math.degrees(np.arctan2(np.float32(east), np.float32(north))) - boat.course_deg) / 180


@inlined
def _bearing(boat: Record, lon: float, lat: float) -> float:
    east, north = run_nm(boat.lon, boat.lat, lon, lat)
    return _off_bow(boat, east, north)


@inlined
def risk(trip: Record, from_limit_nm: float) -> float:
    """How much it would hurt a poacher to be heard here: 1 in forbidden waters, a third at its margin of caution."""
    return trip.poacher / (1 + 2 * math.exp(min((from_limit_nm - trip.caution_nm) / 0.5, 30.0)))


@inlined
def _ground_offset(boat: Record, trip: Record) -> float:
    return range_nm(boat.lon, boat.lat, trip.ground.lon, trip.ground.lat) / trip.ground.radius_nm


@inlined
def observe(sea: Sea, waters: Waters, boat: Record, trip: Record, seen: np.ndarray) -> None:
    ground, then, fishing = trip.ground, trip.next_ground, not trip.homebound
    seen[GOAL_BEARING] = _bearing(boat, trip.steer_lon, trip.steer_lat)
    seen[GOAL_AHEAD] = sin_cos(180 * seen[GOAL_BEARING])[1]
    seen[GOAL_WAY] = soft(trip.way_nm / 4)
    seen[GROUND_OFFSET] = min(_ground_offset(boat, trip), 2.0) - 1 if fishing else 1.0
    seen[GROUND_RADIUS] = fishing * soft(ground.radius_nm / 6)
    seen[GROUND_YIELD] = fishing * ground.richness * ground.stock
    seen[NEXT_BEARING] = fishing * _bearing(boat, then.lon, then.lat)
    seen[NEXT_RANGE] = fishing * soft(range_nm(boat.lon, boat.lat, then.lon, then.lat) / 20)
    seen[NEXT_YIELD] = fishing * then.richness

    here_nm = limit_nm(sea, waters, trip, boat.lon, boat.lat)
    east_lon, north_lat = offset(boat.lon, boat.lat, 1.0, 1.0)
    east = here_nm - limit_nm(sea, waters, trip, east_lon, boat.lat)
    north = here_nm - limit_nm(sea, waters, trip, boat.lon, north_lat)
    near = math.exp(-abs(here_nm) / 20)
    limit_bearing = _off_bow(boat, east, north)
    seen[LIMIT_NEAR], seen[LIMIT_FAR] = soft(here_nm / 2), soft(here_nm / 20)
    seen[LIMIT_BEARING], seen[LIMIT_AHEAD] = near * limit_bearing, near * sin_cos(180 * limit_bearing)[1]
    seen[BORDER], seen[SHORE] = soft(boat.border_nm / 20), soft(boat.clear_cells / 4)

    seen[SPEED] = held(2 * boat.speed_kn / trip.top_kn - 1)
    seen[TOP_SPEED], seen[GEAR_SPEED] = held(trip.top_kn / 10 - 1), held(trip.gear_kn / 3 - 1)
    seen[HOLD], seen[FUEL_LEFT] = held(trip.hold), held(trip.fuel_h / trip.tank_h)
    seen[HOMEBOUND], seen[IDLE] = trip.homebound, trip.idle_h > 0
    seen[CAUTION], seen[LICENSED], seen[POACHER] = soft(trip.caution_nm / 3), trip.licensed, trip.poacher
    seen[SECRET], seen[RISK], seen[AIS] = fishing and ground.secret, risk(trip, here_nm), boat.ais_on


@inlined
def steer(sea: Sea, waters: Waters, boat: Record, trip: Record, throttle: float, turn_deg: float) -> float:
    """Move the boat as ordered, as far as its work, the sea and the land allow. Gives its speed through the water."""
    rules, gear = waters.rules[0], waters.gears[trip.gear]
    row, column = cell_of(sea.grid, boat.lon, boat.lat)
    conditions = waters.conditions[row, column]
    top_kn = trip.top_kn / (1 + (conditions.wave_m / rules.wave_limit_m) ** 2) * (1.0 if trip.fuel_h > 0 else 0.5)
    speed_kn = min(speed_of(throttle, trip.gear_kn, trip.top_kn) * around(boat, 1.0, 0.06), top_kn)
    if trip.idle_h > 0:
        speed_kn = min(speed_kn, around(boat, gear.drift_kn, 0.8))
    # A slow boat has little steerage way, and its course over the ground wanders.
    yaw_deg = (4 + 55 / (1 + speed_kn * speed_kn / 2)) * gear.yaw
    course_deg = boat.course_deg + turn_deg + normal(boat) * yaw_deg

    sine, cosine = sin_cos(wrap_deg(course_deg))
    east_kn, north_kn = speed_kn * sine + conditions.current_east_kn, speed_kn * cosine + conditions.current_north_kn
    over_ground_kn, course_deg = math.sqrt(east_kn**2 + north_kn**2), math.degrees(math.atan2(east_kn, north_kn))
    for sheer_deg in (0.0, 25.0, -25.0, 50.0, -50.0, 75.0, -75.0, 0.0):  # the helmsman keeps off the shore
        sine, cosine = sin_cos(course_deg + sheer_deg)
        east_deg, north_deg = run_deg(
            boat, over_ground_kn * rules.step_h * sine, over_ground_kn * rules.step_h * cosine
        )
        if room_for(sea, boat, east_deg, north_deg) == 1:
            break
    sail(sea, boat, over_ground_kn, course_deg + sheer_deg, rules.step_h)
    sound(sea, boat)
    return speed_kn


@inlined
def _fish(sea: Sea, waters: Waters, boat: Record, trip: Record, working: float, spread: float) -> float:
    """Take fish from the ground into the hold, and start hauls and rests. Gives the catch rate, up to 1."""
    rules, gear, ground = waters.rules[0], waters.gears[trip.gear], trip.ground
    row, column = cell_of(sea.grid, boat.lon, boat.lat)
    conditions = waters.conditions[row, column]
    if conditions.wave_m > rules.wave_limit_m or conditions.depth_m > trip.deepest_m:
        working = 0.0
    rate = working * spread * ground.richness * ground.stock
    trip.hold += rate * rules.step_h / trip.hold_h
    # Once a boat has found them, the fish also scatter, so a ground that can't be fished doesn't hold it for ever.
    ground.stock *= WORKED_OUT ** ((0.8 * working + 0.2 * trip.reached) * rules.step_h / ground.lasts_h)
    if happens(boat, working * rules.step_h / gear.set_h):
        trip.idle_h = around(boat, gear.haul_h, 0.6)
    elif happens(boat, working * rules.step_h / 18):
        trip.idle_h = around(boat, trip.rest_h, 0.4)
    return rate


@inlined
def dock(sea: Sea, waters: Waters, boat: Record, trip: Record) -> bool:
    """Finish the trip if home is within one step."""
    rules, home = waters.rules[0], waters.homes[trip.home]
    if not trip.homebound or trip.way_nm > 0.9 * trip.top_kn * rules.step_h:
        return False
    if free_share(sea, boat.lon, boat.lat, home.lon, home.lat) < 1:
        return False
    boat.speed_kn = trip.way_nm / rules.step_h
    boat.course_deg = (boat.course_deg + 180 * _bearing(boat, home.lon, home.lat)) % 360
    put(sea, boat, home.lon, home.lat)
    trip.way_nm = 0.0
    trip.laid_up_h = around(boat, 40.0, 0.6) if rules.continuous else 0.0
    boat.arrived = not rules.continuous
    return True


@inlined
def pay(sea: Sea, waters: Waters, boat: Record, trip: Record, move: Move, terms: np.ndarray) -> tuple[float, float]:
    """Fill in every term but the catch. Gives how well the boat worked its ground, and how open its gear was."""
    rules, from_limit_nm = waters.rules[0], limit_nm(sea, waters, trip, boat.lon, boat.lat)
    exposure = risk(trip, move.limit_nm)
    forbidden, working = from_limit_nm < 0 and not trip.poacher, 0.0
    if not trip.homebound:
        on_ground = 1 / (1 + _ground_offset(boat, trip) ** 8)
        trip.reached = trip.reached or on_ground > 0.5
        working = on_ground * gear_grip(move.speed_kn, trip.gear_kn) * (not (move.idle or forbidden))
        if trip.ground.secret and move.speed_kn < (trip.gear_kn + trip.top_kn) / 2:
            exposure = max(exposure, on_ground)

    terms[PROGRESS] = (move.way_nm - trip.way_nm) / (trip.top_kn * rules.step_h)
    terms[FUEL] = -burn_rate(move.speed_kn, trip.top_kn)
    terms[TURNING] = -abs(move.helm)  # one sharp turn costs less than circling
    terms[SILENCE] = (boat.ais_on - 1.0) * (1.0 if trip.role >= BORDER_ROGUE else 3.0)
    terms[EXPOSURE] = -exposure * boat.ais_on
    terms[TRESPASS] = -1.0 * (forbidden and trip.reached)
    # Towed gear closes up in a turn, so a boat makes long, straight tows.
    return working, 1 / (1 + (turn_of(move.helm, rules) / rules.step_h * trip.gear_kn / _TOW_TURN) ** 2)


@inlined
def act(sea: Sea, waters: Waters, boat: Record, trip: Record, action: np.ndarray, terms: np.ndarray) -> None:
    """One step. Fish are paid once, and progress is the fall in the distance left, so no loop earns anything."""
    rules, abouts_per_h = waters.rules[0], waters.gears[trip.gear].abouts_per_h * boat.fishing
    boat.fishing = False
    if trip.laid_up_h > 0:
        trip.laid_up_h -= rules.step_h
        boat.speed_kn, boat.ais_on = 0.0, True
        if trip.laid_up_h <= 0:
            sail_again(sea, waters, boat, trip)
        return

    helm, way_nm, speed_kn = held(action[1]), trip.way_nm, 0.0
    turn_deg = turn_of(helm, rules)
    if abouts_per_h > 0 and happens(boat, abouts_per_h * rules.step_h):
        turn_deg = uniform(boat, 90.0, 270.0)
    boat.ais_on = action[2] > 0
    start_nm = limit_nm(sea, waters, trip, boat.lon, boat.lat)
    if not dock(sea, waters, boat, trip):
        speed_kn = steer(sea, waters, boat, trip, held(action[0]), turn_deg)
        plot_course(sea, waters, boat, trip)
    trip.fuel_h = max(trip.fuel_h - burn_rate(speed_kn, trip.top_kn) * rules.step_h, 0.0)
    idle, trip.idle_h = trip.idle_h > 0, max(trip.idle_h - rules.step_h, 0.0)
    working, spread = pay(sea, waters, boat, trip, Move(helm, speed_kn, way_nm, start_nm, idle), terms)
    if not trip.homebound:
        terms[CATCH] = _fish(sea, waters, boat, trip, working, spread)
        boat.fishing = working > 0.25

    if not trip.homebound:
        home = waters.homes[trip.home]
        if trip.hold >= 1 or trip.fuel_h < 1.3 * range_nm(boat.lon, boat.lat, home.lon, home.lat) / trip.top_kn:
            set_goal(sea, waters, boat, trip, True)
        elif trip.ground.stock < WORKED_OUT:
            move_on(sea, waters, boat, trip)
