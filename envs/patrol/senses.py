"""What each boat observes. Directions are counted from its plotted course, as its helm is."""

import math

import numpy as np

from darkwake.envs.hull import held
from darkwake.envs.patrol.meetings import (
    nm_per_deg_east,
    passing,
    position_at,
    sort_into_strips,
    strip_nm,
    strip_of,
)
from darkwake.envs.patrol.settings import CONTACTS
from darkwake.envs.patrol.state import Fleets, Theatre
from darkwake.envs.records import Record, inlined
from darkwake.envs.sea import Sea
from darkwake.envs.trip import soft
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import cell_of

_SIGHT = ("near", "ahead", "abeam")
_OWN = ("way", "speed", "limit", "stopped", "east", "north", "plotted_east", "plotted_north")
_OWN += tuple(f"patrol_{name}" for name in _SIGHT)
WAY, SPEED, LIMIT, STOPPED, EAST, NORTH, PLOTTED_EAST, PLOTTED_NORTH, PATROL_NEAR = range(9)

_FISHER = ("patrol_closing", "alarm", "exit_near", "exit_ahead", "exit_abeam", "yield", "ground_yield", "ground_limit")
_FISHER += ("aboard", "top_speed", "ais", "dark_share")
(
    PATROL_CLOSING, ALARM, EXIT_NEAR, _, _, YIELD, GROUND_YIELD, GROUND_LIMIT, ABOARD, TOP_SPEED, AIS, OWN_DARK_SHARE
) = range(len(_OWN), len(_OWN) + len(_FISHER))  # fmt: skip

CONTACT = (*_SIGHT, "dark", "dark_share", "speed", "limit", "boardable")
NEAR, _, _, DARK, DARK_SHARE, ITS_SPEED, ITS_LIMIT, BOARDABLE = range(len(CONTACT))
_PATROL = ("fuel", "homebound", "gap_age", *(f"gap_{name}" for name in _SIGHT))
FUEL_LEFT, HOMEBOUND, GAP_AGE, GAP_NEAR, _, _, FIRST_CONTACT = range(len(_OWN), len(_OWN) + len(_PATROL) + 1)
_PATROL += tuple(f"contact{slot + 1}_{name}" for slot in range(CONTACTS) for name in CONTACT)

OBSERVATIONS = {"patrol": _OWN + _PATROL, "rogue": _OWN + _FISHER, "lawful": _OWN + _FISHER}
HALF_NM = 15.0
"""Something at this range has a `near` of a half. It is 1 alongside, and 0 if there is nothing."""
DEPTH_NM = 10.0
"""A `way` to a goal is a half at this distance. So is a `limit`, to the policed waters: it is negative inside."""
GAP_H = 24.0
"""How long a gap is listed."""
_GAP_KN = 4.0
"""In choosing a gap to list, an hour of age counts as this many miles."""
_MEMORY_H = 12.0
_FAR = 1e9


@inlined
def listen(rules: Record, boat: Record, duty: Record) -> None:
    """The monitoring centre's note of one step. It uses nothing but what it hears."""
    if boat.ais_on:
        duty.heard_lon, duty.heard_lat, duty.silent_h, duty.gap_open = boat.lon, boat.lat, 0.0, True
    else:
        duty.silent_h += rules.step_h
    duty.dark_share += (1.0 - boat.ais_on - duty.dark_share) * (rules.step_h / _MEMORY_H)


@inlined
def _sight(boat: Record, duty: Record, lon: float, lat: float, seen: np.ndarray, first: int) -> None:
    east, north = (lon - boat.lon) * nm_per_deg_east(boat), (lat - boat.lat) * NM_PER_DEG
    away_nm = math.sqrt(east * east + north * north) + 1e-3
    seen[first] = HALF_NM / (HALF_NM + away_nm)
    seen[first + 1] = held((east * duty.way.east + north * duty.way.north) / away_nm)
    seen[first + 2] = held((east * duty.way.north - north * duty.way.east) / away_nm)


@inlined
def _own(sea: Sea, boat: Record, duty: Record, seen: np.ndarray) -> None:
    grid = sea.grid
    seen[WAY], seen[SPEED] = soft(duty.way.left_nm / DEPTH_NM), held(2 * boat.speed_kn / duty.top_kn - 1)
    seen[LIMIT] = soft(duty.limit_nm / DEPTH_NM)
    seen[STOPPED] = 0.5 + 0.5 * soft((duty.held_h + duty.away_h) / 12) if duty.held_h > 0 or duty.absent else 0.0
    seen[EAST] = held((boat.lon - grid.west) * (2 / (grid.columns * grid.cell_deg)) - 1)
    seen[NORTH] = held((boat.lat - grid.south) * (2 / (grid.rows * grid.cell_deg)) - 1)
    seen[PLOTTED_EAST], seen[PLOTTED_NORTH] = held(duty.way.east), held(duty.way.north)


@inlined
def _nearest_patrol(
    sea: Sea, boats: np.ndarray, duties: np.ndarray, strips: np.ndarray, count: int, k: int, reach_nm: float, run: float
) -> tuple[int, float]:
    """The nearest patrol at sea that came within reach in the step, or -1, and the share of the step when last it was.

    `run` is the most miles by which two boats can have drawn apart.
    """
    boat, best, best_nm, best_share = boats[k], -1, _FAR, 1.0
    across, slack_nm, start = nm_per_deg_east(boat), strip_nm(sea, count), strips[0, strip_of(sea, boat.lat, count)]
    for way in (1, -1):
        at = start - (way < 0)
        while 0 <= at < strips[0, count]:
            other = strips[1, at]
            at += way
            east, north = (boats[other].lon - boat.lon) * across, (boats[other].lat - boat.lat) * NM_PER_DEG
            if abs(north) - slack_nm > (best_nm if best_nm <= reach_nm else reach_nm + run):
                break
            square = east * east + north * north
            if other != k and square < min(best_nm, reach_nm + run) ** 2:
                first, last = 0.0, 1.0
                if square > reach_nm * reach_nm:
                    first, last = passing(boat, duties[k], boats[other], duties[other], reach_nm)
                if first <= last:
                    best, best_nm, best_share = other, math.sqrt(square), last
    return best, best_share


@inlined
def _list(lookout: Record, vessel: int, score: float, lon: float, lat: float) -> None:
    slot = CONTACTS - 1
    while slot > 0 and score < lookout.scores[slot - 1]:
        lookout.contacts[slot], lookout.scores[slot] = lookout.contacts[slot - 1], lookout.scores[slot - 1]
        lookout.lon[slot], lookout.lat[slot] = lookout.lon[slot - 1], lookout.lat[slot - 1]
        slot -= 1
    lookout.contacts[slot], lookout.scores[slot], lookout.lon[slot], lookout.lat[slot] = vessel, score, lon, lat


@inlined
def limit_at(sea: Sea, places: np.ndarray, lon: float, lat: float) -> float:
    row, column = cell_of(sea.grid, lon, lat)
    return places[row, column].limit_nm


@inlined
def _find_contacts(
    sea: Sea,
    theatre: Theatre,
    boats: np.ndarray,
    duties: np.ndarray,
    strips: np.ndarray,
    k: int,
    lookout: Record,
    run: float,
) -> None:
    """List boats that are heard, or on this patrol's radar: first the near, the often silent and those it may stop."""
    boat, count, ais_nm, radar_nm = boats[k], len(boats), theatre.rules[0].ais_nm, lookout.radar_nm
    across, slack_nm, start = nm_per_deg_east(boat), strip_nm(sea, count), strips[0, strip_of(sea, boat.lat, count)]
    reach_nm = max(ais_nm, radar_nm + run)
    for way in (1, -1):
        at = start - (way < 0)
        while 0 <= at < strips[0, count]:
            vessel = strips[1, at]
            at += way
            other, its, worst = boats[vessel], duties[vessel], lookout.scores[CONTACTS - 1]
            east, north = (other.lon - boat.lon) * across, (other.lat - boat.lat) * NM_PER_DEG
            if abs(north) - slack_nm > (reach_nm if worst - 5 > radar_nm else worst - 5):
                break
            away_nm, lon, lat = math.sqrt(east * east + north * north), other.lon, other.lat
            if away_nm > radar_nm and not (other.ais_on and away_nm <= ais_nm):
                first, last = passing(boat, duties[k], other, its, radar_nm) if away_nm < radar_nm + run else (1.0, 0.0)
                if first > last:
                    continue
                away_nm, (lon, lat) = radar_nm, position_at(other, its, last)
            score = (5 + away_nm) * (6 - 5 * max(its.dark_share, 0.0 if other.ais_on else 0.4))
            if score < worst:
                score *= 1 if its.cleared_h <= 0 and limit_at(sea, theatre.places, lon, lat) < 0 else 8
                if score < worst:
                    _list(lookout, vessel, score, lon, lat)


@inlined
def _find_gap(sea: Sea, boat: Record, duties: np.ndarray, strips: np.ndarray, reach_nm: float) -> int:
    """The nearest and newest place where a boat fell silent, or -1."""
    count, best, best_nm = len(duties), -1, _FAR
    across, slack_nm, start = nm_per_deg_east(boat), strip_nm(sea, count), strips[0, strip_of(sea, boat.lat, count)]
    for way in (1, -1):
        at = start - (way < 0)
        while 0 <= at < strips[0, count]:
            vessel = strips[1, at]
            at += way
            its = duties[vessel]
            east, north = (its.heard_lon - boat.lon) * across, (its.heard_lat - boat.lat) * NM_PER_DEG
            if abs(north) - slack_nm > min(best_nm, reach_nm):
                break
            away_nm = math.sqrt(east * east + north * north)
            if away_nm <= reach_nm and away_nm + _GAP_KN * its.silent_h < best_nm:
                best, best_nm = vessel, away_nm + _GAP_KN * its.silent_h
    return best


@inlined
def _patrol(
    sea: Sea, theatre: Theatre, boats: np.ndarray, duties: np.ndarray, k: int, lookout: Record, seen: np.ndarray
) -> None:
    boat, duty = boats[k], duties[k]
    if lookout.gap >= 0:
        its = duties[lookout.gap]
        seen[GAP_AGE] = its.silent_h / GAP_H
        _sight(boat, duty, its.heard_lon, its.heard_lat, seen, GAP_NEAR)
        its.gap_open &= seen[GAP_NEAR] < HALF_NM / (HALF_NM + lookout.radar_nm / 2)
    for slot in range(CONTACTS):
        vessel, first = lookout.contacts[slot], FIRST_CONTACT + slot * len(CONTACT)
        if vessel >= 0:
            other, its = boats[vessel], duties[vessel]
            limit_nm = limit_at(sea, theatre.places, lookout.lon[slot], lookout.lat[slot])
            _sight(boat, duty, lookout.lon[slot], lookout.lat[slot], seen, first)
            seen[first + DARK], seen[first + DARK_SHARE] = not other.ais_on, its.dark_share
            seen[first + ITS_SPEED], seen[first + ITS_LIMIT] = held(other.speed_kn / 6 - 1), soft(limit_nm / DEPTH_NM)
            seen[first + BOARDABLE] = its.cleared_h <= 0 and limit_nm < 0


@inlined
def _fisher(sea: Sea, theatre: Theatre, stock: np.ndarray, boat: Record, duty: Record, seen: np.ndarray) -> None:
    row, column = cell_of(sea.grid, boat.lon, boat.lat)
    place, ground = theatre.places[row, column], theatre.patches[duty.patch]
    _sight(boat, duty, place.exit_lon, place.exit_lat, seen, EXIT_NEAR)
    seen[ALARM], seen[YIELD] = duty.alarm, held(boat.ground * stock[duty.here] * (duty.limit_nm < 0))
    seen[GROUND_YIELD], seen[GROUND_LIMIT] = held(ground.richness * stock[duty.patch]), soft(ground.limit_nm / DEPTH_NM)
    seen[ABOARD], seen[TOP_SPEED] = soft(duty.aboard / 8), held(duty.top_kn / 5 - 2)
    seen[AIS], seen[OWN_DARK_SHARE] = duty.switch, duty.dark_share


@inlined
def look(
    sea: Sea, theatre: Theatre, fleets: Fleets, world: int, lats: np.ndarray, strips: np.ndarray, rows: np.ndarray
) -> None:
    """Fill one world's observations, which start as zeros. `lats` and `strips` are room to work in."""
    rules, boats, duties, patrols = theatre.rules[0], fleets.boats[world], fleets.duties[world], len(theatre.fleet)
    patrol_kn, fisher_kn = 0.0, 0.0
    for k in range(len(boats)):
        boat, duty, is_patrol = boats[k], duties[k], k < patrols
        lats[0, k] = np.nan if duty.absent else boat.lat
        lats[1, k] = np.nan if duty.absent or is_patrol else boat.lat
        lats[2, k] = duty.heard_lat if duty.gap_open and 0 < duty.silent_h <= GAP_H and not is_patrol else np.nan
        patrol_kn = max(patrol_kn, boat.speed_kn * is_patrol)
        fisher_kn = max(fisher_kn, boat.speed_kn * (not is_patrol))
    run = 1.05 * (patrol_kn + fisher_kn) * rules.step_h
    for kind in range(3 if patrols else 0):
        sort_into_strips(lats[kind, : len(boats) if kind else patrols], sea, strips[kind])

    for k in range(patrols):
        lookout = fleets.lookouts[world, k]
        for slot in range(CONTACTS):
            lookout.contacts[slot], lookout.scores[slot] = -1, _FAR
        lookout.gap = -1
        if not duties[k].absent:
            _find_contacts(sea, theatre, boats, duties, strips[1], k, lookout, run)
            lookout.gap = _find_gap(sea, boats[k], duties, strips[2], rules.ais_nm)

    for k in range(len(rows)):
        boat, duty, seen = boats[k], duties[k], rows[k]
        _own(sea, boat, duty, seen)
        other, share = -1, 1.0
        if patrols and not duty.absent:
            reach_nm = _FAR if k < patrols else rules.lookout_nm
            other, share = _nearest_patrol(sea, boats, duties, strips[0], patrols, k, reach_nm, run)
        duty.alarm = 1.0 if other >= 0 else duty.alarm * (1 - rules.step_h / 4)
        if other >= 0:
            lon, lat = position_at(boats[other], duties[other], share)
            _sight(boat, duty, lon, lat, seen, PATROL_NEAR)
            if k >= patrols:
                seen[PATROL_CLOSING] = _closing(boat, boats[other], duties[other], lon, lat, rules.step_h)
        if k < patrols:
            seen[FUEL_LEFT], seen[HOMEBOUND] = duty.fuel_h / theatre.fleet[k].endurance_h, duty.homebound
            _patrol(sea, theatre, boats, duties, k, fleets.lookouts[world, k], seen)
        else:
            _fisher(sea, theatre, fleets.stocks[world], boat, duty, seen)


@inlined
def _closing(boat: Record, patrol: Record, its: Record, lon: float, lat: float, step_h: float) -> float:
    """A patrol's speed towards a boat, from where it was seen: 1 at 20 knots."""
    across = nm_per_deg_east(boat)
    east, north = (boat.lon - lon) * across, (boat.lat - lat) * NM_PER_DEG
    towards = east * (patrol.lon - its.from_lon) * across + north * (patrol.lat - its.from_lat) * NM_PER_DEG
    return held(towards / (20 * step_h * (math.sqrt(east * east + north * north) + 1e-3)))
