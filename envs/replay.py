"""What a policy would have observed at a real vessel's positions, and been paid, from the environments' own code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from darkwake.envs import rogue, trip
from darkwake.envs.hull import BOAT, put
from darkwake.envs.outfit import TRIP, limit_nm
from darkwake.envs.records import Record, as_records, inlined, kernel, record_type
from darkwake.envs.rogue import RogueSettings
from darkwake.envs.sea import Sea, range_nm, sea_of, sin_cos
from darkwake.envs.trip_settings import BORDER_ROGUE, CATCH, DARK_FISHER, LICENSED, LINE, TERMS
from darkwake.envs.waters import Waters
from darkwake.maps import Chart
from darkwake.maps.geodesy import offset

STEAMING_KN = 5.0
"""From this speed a vessel is taken to be steaming, and below it to be working."""
_GROUND_NM, _AHEAD_NM = 6.0, 15.0

LEG = record_type(
    # One step of a real track. Longitudes are in the grid's own range, and close to each other.
    lon="f8",
    lat="f8",
    to_lon="f8",
    to_lat="f8",
    speed_kn="f4",
    helm="f4",
    ais_on="?",
    idle="?",
    # The step before it.
    last_speed_kn="f4",
    last_course_deg="f4",
    last_ais_on="?",
    # The ground or the port that it is at or bound for, and the one after.
    goal_lon="f8",
    goal_lat="f8",
    goal_nm="f4",
    homebound="?",
    reached="?",
    next_lon="f8",
    next_lat="f8",
    # The boat.
    top_kn="f4",
    gear_kn="f4",
    licensed="?",
    rogue="?",
)


class Fixes(NamedTuple):
    """Positions on the chart, with longitudes in its grid's range."""

    lon: np.ndarray
    lat: np.ndarray
    speed_kn: np.ndarray
    course_deg: np.ndarray


class Traits(NamedTuple):
    """What a track doesn't show about a boat, and a hypothesis has to supply."""

    licensed: bool = False
    poacher: bool = False
    secret: bool = False
    caution_nm: float = 1.5


def rogue_observations(
    chart: Chart, settings: RogueSettings, lon: np.ndarray, lat: np.ndarray, ais_on: np.ndarray
) -> np.ndarray:
    """Observations of the rogue task, without their noise."""
    seen, rules = np.empty((len(lon), len(rogue.OBSERVATIONS)), np.float32), as_records([replace(settings, noise=0.0)])
    _observe_rogue(sea_of(chart), rules, np.zeros(1, BOAT), chart.grid.unwrap(lon), lat, ais_on, seen)
    return seen


@kernel
def _observe_rogue(
    sea: Sea,
    rules: np.ndarray,
    boats: np.ndarray,
    lon: np.ndarray,
    lat: np.ndarray,
    ais_on: np.ndarray,
    seen: np.ndarray,
) -> None:
    for k in range(len(lon)):
        put(sea, boats[0], lon[k], lat[k])
        boats[0].ais_on = ais_on[k]
        rogue.observe(sea, rules[0], boats[0], seen[k])


def _half_way(waters: Waters) -> np.ndarray:
    """One trip, with middling values for what no track shows: the hold, the fuel and the fish."""
    trips = np.zeros(1, TRIP)
    trips["top_kn"], trips["hold"], trips["tank_h"], trips["fuel_h"] = waters.rules[0]["speed_kn"], 0.5, 1.0, 0.6
    for ground in trips["ground"], trips["next_ground"]:
        ground["radius_nm"], ground["richness"], ground["stock"] = _GROUND_NM, 0.8, 0.7
    return trips


def trip_observations(chart: Chart, waters: Waters, fixes: Fixes, traits: Traits) -> np.ndarray:
    """Observations of the trip task for a boat half way through its trip, with AIS on.

    A slow vessel is taken to be on its ground, and a steaming one to be bound for a ground ahead.
    """
    trips = _half_way(waters)
    trips["licensed"], trips["poacher"], trips["caution_nm"] = traits.licensed, traits.poacher, traits.caution_nm
    trips["ground"]["secret"] = traits.secret
    seen = np.empty((len(fixes.lon), len(trip.OBSERVATIONS)), np.float32)
    _observe_trip(sea_of(chart), waters, np.zeros(1, BOAT), trips, fixes, seen)
    return seen


@kernel
def _observe_trip(
    sea: Sea, waters: Waters, boats: np.ndarray, trips: np.ndarray, fixes: Fixes, seen: np.ndarray
) -> None:
    boat, voyage = boats[0], trips[0]
    for k in range(len(seen)):
        put(sea, boat, fixes.lon[k], fixes.lat[k])
        boat.speed_kn, boat.course_deg, boat.ais_on = fixes.speed_kn[k], fixes.course_deg[k], True
        steaming = boat.speed_kn >= STEAMING_KN
        voyage.gear_kn = 3.0 if steaming else max(boat.speed_kn, 0.6)
        ahead_nm = _AHEAD_NM if steaming else 0.3 * _GROUND_NM
        sine, cosine = sin_cos(boat.course_deg)
        voyage.steer_lon, voyage.steer_lat = offset(boat.lon, boat.lat, ahead_nm * sine, ahead_nm * cosine)
        voyage.ground.lon, voyage.ground.lat = voyage.steer_lon, voyage.steer_lat
        voyage.next_ground.lon, voyage.next_ground.lat = offset(
            boat.lon, boat.lat, 2 * _AHEAD_NM * sine, 2 * _AHEAD_NM * cosine
        )
        voyage.way_nm = max(ahead_nm - 0.8 * _GROUND_NM, 0.0)
        trip.observe(sea, waters, boat, voyage, seen[k])


def retrace(chart: Chart, waters: Waters, legs: np.ndarray, *, observe: bool) -> tuple[np.ndarray, np.ndarray]:
    """The trip task's reward terms for each `LEG` and, if asked for, the observations at their starts."""
    terms = np.zeros((len(legs), len(TERMS)), np.float32)
    seen = np.empty((len(legs) * observe, len(trip.OBSERVATIONS)), np.float32)
    _retrace(sea_of(chart), waters, np.zeros(1, BOAT), _half_way(waters), legs, terms, seen)
    return terms, seen


@inlined
def _take_on(rules: Record, leg: Record, voyage: Record) -> None:
    """A rogue with a licence hides the grounds that it works, and one without is a poacher."""
    voyage.top_kn, voyage.gear_kn, voyage.caution_nm = leg.top_kn, leg.gear_kn, rules.caution_nm
    voyage.licensed, voyage.poacher = leg.licensed, leg.rogue and not leg.licensed
    if leg.rogue:
        voyage.role = DARK_FISHER if leg.licensed else BORDER_ROGUE
    else:
        voyage.role = LICENSED if leg.licensed else LINE
    voyage.ground.secret = voyage.role == DARK_FISHER
    voyage.homebound, voyage.reached, voyage.idle_h = leg.homebound, leg.reached, leg.idle
    voyage.steer_lon = voyage.ground.lon = leg.goal_lon
    voyage.steer_lat = voyage.ground.lat = leg.goal_lat
    voyage.ground.radius_nm, voyage.next_ground.lon, voyage.next_ground.lat = leg.goal_nm, leg.next_lon, leg.next_lat


@inlined
def _way_nm(leg: Record, lon: float, lat: float) -> float:
    return max(range_nm(lon, lat, leg.goal_lon, leg.goal_lat) - (0.0 if leg.homebound else 0.8 * leg.goal_nm), 0.0)


@kernel
def _retrace(
    sea: Sea,
    waters: Waters,
    boats: np.ndarray,
    trips: np.ndarray,
    legs: np.ndarray,
    terms: np.ndarray,
    seen: np.ndarray,
) -> None:
    boat, voyage = boats[0], trips[0]
    for k in range(len(legs)):
        leg = legs[k]
        _take_on(waters.rules[0], leg, voyage)
        put(sea, boat, leg.lon, leg.lat)
        boat.speed_kn, boat.course_deg, boat.ais_on = leg.last_speed_kn, leg.last_course_deg, leg.last_ais_on
        voyage.way_nm = _way_nm(leg, leg.lon, leg.lat)
        if len(seen):
            trip.observe(sea, waters, boat, voyage, seen[k])
        move = trip.Move(
            leg.helm, leg.speed_kn, voyage.way_nm, limit_nm(sea, waters, voyage, leg.lon, leg.lat), leg.idle
        )
        boat.lon, boat.lat, boat.ais_on = leg.to_lon, leg.to_lat, leg.ais_on
        voyage.way_nm = _way_nm(leg, leg.to_lon, leg.to_lat)
        working, spread = trip.pay(sea, waters, boat, voyage, move, terms[k])
        terms[k, CATCH] = working * spread * voyage.ground.richness * voyage.ground.stock
