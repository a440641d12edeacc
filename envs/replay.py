"""What a policy would have observed at a real vessel's positions, from the environments' own code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from darkwake.envs import rogue, trip
from darkwake.envs.hull import BOAT, put
from darkwake.envs.outfit import TRIP
from darkwake.envs.records import as_records, kernel
from darkwake.envs.rogue import RogueSettings
from darkwake.envs.sea import Sea, sea_of, sin_cos
from darkwake.envs.waters import Waters
from darkwake.maps import Chart
from darkwake.maps.geodesy import offset

STEAMING_KN = 5.0
"""From this speed a vessel is taken to be steaming, and below it to be working."""
_GROUND_NM, _AHEAD_NM = 6.0, 15.0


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


def trip_observations(chart: Chart, waters: Waters, fixes: Fixes, traits: Traits) -> np.ndarray:
    """Observations of the trip task for a boat half way through its trip, with AIS on.

    A slow vessel is taken to be on its ground, and a steaming one to be bound for a ground ahead.
    """
    trips, rules = np.zeros(1, TRIP), waters.rules[0]
    trips["licensed"], trips["poacher"], trips["caution_nm"] = traits.licensed, traits.poacher, traits.caution_nm
    trips["top_kn"], trips["hold"], trips["tank_h"], trips["fuel_h"] = rules["speed_kn"], 0.5, 1.0, 0.6
    for ground in trips["ground"], trips["next_ground"]:
        ground["radius_nm"], ground["richness"], ground["stock"], ground["secret"] = _GROUND_NM, 0.8, 0.7, traits.secret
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
