"""What each boat observes. Directions are counted from its plotted course, as its helm is."""

import math

import numpy as np

from darkwake.envs.hull import held
from darkwake.envs.patrol.meetings import (
    add_point,
    best_point,
    miles_north,
    miles_to,
    nm_per_deg_east,
    passing,
    position_at,
    sort_points,
    start_search,
)
from darkwake.envs.patrol.settings import CONTACTS
from darkwake.envs.patrol.state import Fleets, Theatre
from darkwake.envs.records import Record, inlined
from darkwake.envs.sea import Sea
from darkwake.envs.trip import soft
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import cell_of

_SIGHT = ("near", "ahead", "abeam")
_OWN: tuple[str, ...] = ("way", "speed", "limit", "stopped", "east", "north", "plotted_east", "plotted_north")
_OWN += tuple(f"patrol_{name}" for name in _SIGHT)
WAY, SPEED, LIMIT, STOPPED, EAST, NORTH, PLOTTED_EAST, PLOTTED_NORTH, PATROL_NEAR = range(9)

_FISHER: tuple[str, ...] = ("patrol_closing", "alarm", *(f"exit_{name}" for name in _SIGHT))
_FISHER += ("yield", "ground_yield", "ground_limit", "aboard", "top_speed", "ais", "dark_share")
(
    PATROL_CLOSING, ALARM, EXIT_NEAR, _, _, YIELD, GROUND_YIELD, GROUND_LIMIT, ABOARD, TOP_SPEED, AIS, OWN_DARK_SHARE
) = range(len(_OWN), len(_OWN) + len(_FISHER))  # fmt: skip

CONTACT = (*_SIGHT, "dark", "dark_share", "speed", "limit", "boardable")
NEAR, _, _, DARK, DARK_SHARE, ITS_SPEED, ITS_LIMIT, BOARDABLE = range(len(CONTACT))
_PATROL: tuple[str, ...] = ("fuel", "homebound", "gap_age", *(f"gap_{name}" for name in _SIGHT))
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
_UNBOARDABLE = 1 / 8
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
    east, north = np.float32((lon - boat.lon) * nm_per_deg_east(boat)), np.float32((lat - boat.lat) * NM_PER_DEG)
    away_nm = np.sqrt(east * east + north * north) + np.float32(1e-3)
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
    sea: Sea, boats: np.ndarray, duties: np.ndarray, index: np.ndarray, count: int, k: int, sight_nm: float, run: float
) -> tuple[int, float]:
    """The nearest patrol in sight, else one that was during the step, or -1; and when in the step it last was."""
    boat = boats[k]
    nearest = best_point(sea, index, count, boat, sight_nm + run, k)
    if nearest < 0 or miles_to(boat, boats[nearest]) <= sight_nm:
        return nearest, 1.0
    start, strip_nm = start_search(sea, index, count, boat)
    for way in range(1, -2, -2):
        for at in range(start - (way < 0), count if way > 0 else -1, way):
            point = index[at].sorted
            if way * miles_north(boat, point) - strip_nm > sight_nm + run:
                break
            if point.vessel != k and miles_to(boat, point) < sight_nm + run:
                first, last = passing(boat, duties[k], boats[point.vessel], duties[point.vessel], sight_nm)
                if first <= last:
                    return int(point.vessel), last
    return -1, 1.0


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
def _interest(boat: Record, duty: Record) -> float:
    """Up to 1, for a boat that has long been silent and has not been cleared."""
    return (1 if duty.cleared_h <= 0 else _UNBOARDABLE) / (6 - 5 * max(duty.dark_share, 0.0 if boat.ais_on else 0.4))


@inlined
def _find_contacts(
    sea: Sea,
    theatre: Theatre,
    boats: np.ndarray,
    duties: np.ndarray,
    index: np.ndarray,
    count: int,
    k: int,
    lookout: Record,
    run: float,
) -> None:
    """List boats that are heard, or on this patrol's radar: first the near, the often silent and those it may stop."""
    boat, ais_nm, radar_nm = boats[k], theatre.rules[0].ais_nm, lookout.radar_nm
    reach_nm = max(ais_nm, radar_nm + run)
    start, strip_nm = start_search(sea, index, count, boat)
    for way in range(1, -2, -2):
        for at in range(start - (way < 0), count if way > 0 else -1, way):
            point, worst = index[np.uintp(at)].sorted, lookout.scores[CONTACTS - 1]
            if way * miles_north(boat, point) - strip_nm > min(worst + run, reach_nm):
                break
            away_nm = miles_to(boat, point)
            if (max(min(away_nm, radar_nm), away_nm - run) + point.extra_nm >= worst * point.ease) | (
                away_nm > reach_nm
            ):
                continue
            other, its = boats[point.vessel], duties[point.vessel]
            lon, lat = other.lon, other.lat
            if away_nm > radar_nm and not (other.ais_on and away_nm <= ais_nm):
                first, last = passing(boat, duties[k], other, its, radar_nm) if away_nm < radar_nm + run else (1.0, 0.0)
                if first > last:
                    continue
                away_nm, (lon, lat) = radar_nm, position_at(other, its, last)
            outside = its.cleared_h <= 0 and limit_at(sea, theatre.places, lon, lat) >= 0
            score = (away_nm + point.extra_nm) / (point.ease * (_UNBOARDABLE if outside else 1))
            if score < worst:
                _list(lookout, point.vessel, score, lon, lat)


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
def _fisher(theatre: Theatre, stock: np.ndarray, boat: Record, duty: Record, seen: np.ndarray) -> None:
    ground = theatre.patches[duty.patch]
    _sight(boat, duty, duty.exit_lon, duty.exit_lat, seen, EXIT_NEAR)
    seen[ALARM], seen[YIELD] = duty.alarm, held(boat.ground * stock[duty.here] * (duty.limit_nm < 0))
    seen[GROUND_YIELD], seen[GROUND_LIMIT] = held(ground.richness * stock[duty.patch]), soft(ground.limit_nm / DEPTH_NM)
    seen[ABOARD], seen[TOP_SPEED] = soft(duty.aboard / 8), held(duty.top_kn / 5 - 2)
    seen[AIS], seen[OWN_DARK_SHARE] = duty.switch, duty.dark_share


@inlined
def look(sea: Sea, theatre: Theatre, fleets: Fleets, world: int, indexes: np.ndarray, rows: np.ndarray) -> None:
    """Fill one world's observations, which start as zeros. `indexes` is room to work in."""
    rules, boats, duties, patrols = theatre.rules[0], fleets.boats[world], fleets.duties[world], len(theatre.fleet)
    patrol_kn, fisher_kn, at_sea, boats_seen, gaps = 0.0, 0.0, 0, 0, 0
    for k in range(patrols):
        if not duties[k].absent:
            at_sea = add_point(indexes[0], at_sea, k, boats[k].lon, boats[k].lat, 1.0, 0.0)
            patrol_kn = max(patrol_kn, boats[k].speed_kn)
    for k in range(patrols, len(boats) if at_sea else 0):
        boat, duty = boats[k], duties[k]
        if not duty.absent:
            boats_seen = add_point(indexes[1], boats_seen, k, boat.lon, boat.lat, _interest(boat, duty), 5.0)
            fisher_kn = max(fisher_kn, boat.speed_kn)
        if duty.gap_open and 0 < duty.silent_h <= GAP_H:
            gaps = add_point(indexes[2], gaps, k, duty.heard_lon, duty.heard_lat, 1.0, _GAP_KN * duty.silent_h)
    run = 1.05 * (patrol_kn + fisher_kn) * rules.step_h
    for kind, count in enumerate((at_sea, boats_seen, gaps)):
        sort_points(sea, indexes[kind], count)

    for k in range(patrols):
        lookout = fleets.lookouts[world, k]
        for slot in range(CONTACTS):
            lookout.contacts[slot], lookout.scores[slot] = -1, _FAR
        lookout.gap = -1
        if not duties[k].absent:
            _find_contacts(sea, theatre, boats, duties, indexes[1], boats_seen, k, lookout, run)
            lookout.gap = best_point(sea, indexes[2], gaps, boats[k], rules.ais_nm, -1)

    for k in range(len(rows)):
        boat, duty, seen = boats[k], duties[k], rows[k]
        _own(sea, boat, duty, seen)
        other, share = -1, 1.0
        if at_sea and not duty.absent:
            sight_nm = rules.ais_nm if k < patrols else rules.lookout_nm
            other, share = _nearest_patrol(sea, boats, duties, indexes[0], at_sea, k, sight_nm, run)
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
            _fisher(theatre, fleets.stocks[world], boat, duty, seen)


@inlined
def _closing(boat: Record, patrol: Record, its: Record, lon: float, lat: float, step_h: float) -> float:
    """A patrol's speed towards a boat, from where it was seen: 1 at 20 knots."""
    across = nm_per_deg_east(boat)
    east, north = (boat.lon - lon) * across, (boat.lat - lat) * NM_PER_DEG
    towards = east * (patrol.lon - its.from_lon) * across + north * (patrol.lat - its.from_lat) * NM_PER_DEG
    return held(towards / (20 * step_h * (math.sqrt(east * east + north * north) + 1e-3)))
