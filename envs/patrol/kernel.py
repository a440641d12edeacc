"""One step of every world: orders, boardings, fishing, and what each boat is paid."""

import math

import numpy as np

from darkwake.envs.chance import happens, uniform
from darkwake.envs.hull import held, sound
from darkwake.envs.patrol import goals
from darkwake.envs.patrol.meetings import passing, position_at
from darkwake.envs.patrol.senses import limit_at, listen, look
from darkwake.envs.patrol.settings import (
    ARREST,
    ASIDE_BELOW,
    CATCH,
    CONTACT_ABOVE,
    CONTACTS,
    EXPOSURE,
    FINE,
    FORFEIT,
    FUEL,
    GOAL,
    HELM,
    PATROL,
    POACHING,
    ROGUE,
    SEIZURE,
    SILENCE,
    SWITCH,
    THROTTLE,
    WRONG_STOP,
)
from darkwake.envs.patrol.state import Fleets, Theatre
from darkwake.envs.patrol.ways import follow, plot
from darkwake.envs.records import Record, called, inlined, kernel
from darkwake.envs.sea import Sea, range_nm, run_nm
from darkwake.envs.trip import burn_rate, gear_grip, speed_of
from darkwake.envs.waters import BARREN
from darkwake.maps.grid import cell_of

_BERTHED_NM = 0.1
_INSTANT_H = 1e-4


@inlined
def _note_place(sea: Sea, places: np.ndarray, boat: Record, duty: Record) -> None:
    sound(sea, boat)
    row, column = cell_of(sea.grid, boat.lon, boat.lat)
    place = places[row, column]
    duty.here, duty.limit_nm, duty.closed = place.patch, place.limit_nm, place.closed
    duty.exit_lon, duty.exit_lat = place.exit_lon, place.exit_lat


@called
def _appear(sea: Sea, places: np.ndarray, boat: Record, duty: Record, lon: float, lat: float) -> None:
    """Put a boat somewhere, with no past."""
    boat.lon, boat.lat, duty.from_lon, duty.from_lat, boat.speed_kn = lon, lat, lon, lat, 0.0
    duty.absent, duty.fresh, duty.gap_open, duty.switch = False, True, False, True
    duty.silent_h, duty.dark_share, duty.cleared_h, duty.away_h = 0.0, 0.0, 0.0, 0.0
    boat.ais_on, boat.fishing = not duty.outage, False
    _note_place(sea, places, boat, duty)


@inlined
def _other_goal(theatre: Theatre, fleets: Fleets, world: int, k: int, goal: float) -> tuple[bool, float, float]:
    """Whether an agent chooses a goal other than its ground or station, and where that is."""
    if k >= len(theatre.fleet):
        duty = fleets.duties[world, k]
        return goal < ASIDE_BELOW, np.float64(duty.exit_lon), np.float64(duty.exit_lat)
    lookout = fleets.lookouts[world, k]
    if goal < ASIDE_BELOW and lookout.gap >= 0:
        its = fleets.duties[world, lookout.gap]
        return True, np.float64(its.heard_lon), np.float64(its.heard_lat)
    for slot in range(CONTACTS):
        if goal > CONTACT_ABOVE[slot]:
            lookout.target = lookout.contacts[slot]
            return lookout.target >= 0, lookout.lon[slot], lookout.lat[slot]
    return False, 0.0, 0.0


@inlined
def _obey(sea: Sea, theatre: Theatre, fleets: Fleets, world: int, k: int, action: np.ndarray) -> float:
    """Move one boat that is free to move, and give the rate at which it burns fuel."""
    boat, duty = fleets.boats[world, k], fleets.duties[world, k]
    throttle, helm, way, stops = held(action[THROTTLE]), held(action[HELM]), duty.way, duty.homebound
    if duty.homebound:  # the crew takes it home
        throttle, helm = 1.0, 0.0
    else:
        chosen, lon, lat = _other_goal(theatre, fleets, world, k, action[GOAL])
        if chosen:
            way, stops = duty.detour, duty.role != PATROL
            way.lon, way.lat = lon, lat
            plot(sea, theatre, boat, way)
        else:
            duty.detour.mark = -1
    speed_kn = speed_of(throttle, duty.work_kn, duty.top_kn) * (0.5 if duty.role == PATROL and duty.fuel_h <= 0 else 1)
    duty.plotted_deg = follow(sea, boat, way, speed_kn, 180 * helm * abs(helm), theatre.rules[0].step_h, stops)
    return burn_rate(boat.speed_kn, duty.top_kn)


@inlined
def _replay(sea: Sea, theatre: Theatre, boat: Record, duty: Record, vessel: int, hour: float) -> None:
    """Move a replayed vessel evenly between its hourly positions."""
    traffic, share = theatre.traffic, hour - int(hour)
    before, after = traffic[int(hour), vessel], traffic[min(math.ceil(hour), len(traffic) - 1), vessel]
    lon, lat = before[0] + share * (after[0] - before[0]), before[1] + share * (after[1] - before[1])
    was_absent, duty.absent = duty.absent, math.isnan(lon + lat)
    boat.ais_on = not duty.absent
    if not duty.absent:
        duty.from_lon, duty.from_lat = (lon, lat) if was_absent else (boat.lon, boat.lat)
        east, north = run_nm(duty.from_lon, duty.from_lat, lon, lat)
        boat.lon, boat.lat = lon, lat
        boat.speed_kn = math.sqrt(east * east + north * north) / theatre.rules[0].step_h
        boat.course_deg = math.degrees(math.atan2(east, north)) % 360


@inlined
def _board(sea: Sea, theatre: Theatre, fleets: Fleets, world: int, k: int, terms: np.ndarray) -> None:
    """Stop the patrol's target, where the two first came near enough, if that is in the policed waters."""
    rules, tally, target = theatre.rules[0], fleets.tallies[world], fleets.lookouts[world, k].target
    boat, duty = fleets.boats[world, k], fleets.duties[world, k]
    other, its = fleets.boats[world, target], fleets.duties[world, target]
    first, last = passing(boat, duty, other, its, rules.board_nm)
    lon, lat = position_at(other, its, first)
    if first > last or its.absent or its.cleared_h > 0 or limit_at(sea, theatre.places, lon, lat) >= 0:
        return
    boat.lon, boat.lat = position_at(boat, duty, first)
    duty.held_h = rules.inspection_h
    if target < len(terms):  # a replay goes on regardless
        other.lon, other.lat, its.held_h = lon, lat, rules.inspection_h
    if its.role == ROGUE:
        terms[k, ARREST], terms[k, SEIZURE], terms[target, FINE], terms[target, FORFEIT] = (
            1,
            its.aboard,
            -1,
            -its.aboard,
        )
        tally.arrests += 1
        tally.seized += its.aboard
        its.absent, its.gap_open, other.ais_on, its.aboard = True, False, False, 0.0
        its.held_h, its.away_h = 0.0, rules.inspection_h + rules.detention_h + _INSTANT_H
    else:
        terms[k, WRONG_STOP], its.cleared_h = -1, rules.inspection_h + rules.cleared_h + _INSTANT_H
        tally.wrong_stops += 1


@inlined
def _fish(rules: Record, stock: np.ndarray, boat: Record, duty: Record, terms: np.ndarray) -> None:
    """Pay a fisher. Every boat finds the stock as it was before the step, so their order doesn't matter."""
    rogue = duty.role == ROGUE
    free = duty.limit_nm < 0 and (rogue or not duty.closed) and boat.speed_kn > 0 and duty.held_h <= 0
    grip = gear_grip(boat.speed_kn, duty.work_kn) if free and not duty.absent else 0.0
    duty.work_h, boat.fishing = grip * rules.step_h, grip > 0.25
    terms[CATCH] = duty.work_h * (BARREN + boat.ground) / (1 + BARREN) * stock[duty.here]
    duty.aboard = duty.aboard + terms[CATCH] if rogue and duty.limit_nm < 0 else 0.0
    if not duty.absent:
        terms[EXPOSURE] = -duty.work_h * (rogue and duty.switch)
        terms[SILENCE] = (duty.switch - 1.0) * rules.step_h * (1.0 if rogue else 3.0)


@inlined
def _play(sea: Sea, theatre: Theatre, fleets: Fleets, world: int, actions: np.ndarray, terms: np.ndarray) -> None:
    """All boats move before any is stopped, and all are stopped before any fishes."""
    rules, tally, stock, patrols = theatre.rules[0], fleets.tallies[world], fleets.stocks[world], len(theatre.fleet)
    boats, duties, agents, step_h = fleets.boats[world], fleets.duties[world], len(terms), rules.step_h
    outage_ends = step_h / rules.outage_h
    outage_begins = outage_ends * rules.outage_share / (1 - rules.outage_share)
    for k in range(agents):
        boat, duty = boats[k], duties[k]
        duty.from_lon, duty.from_lat, duty.switch = boat.lon, boat.lat, actions[k, SWITCH] > 0
        if k < patrols:
            fleets.lookouts[world, k].target = -1
        else:
            duty.outage ^= happens(boat, outage_ends if duty.outage else outage_begins)
            boat.ais_on = duty.switch and not (duty.outage or duty.absent)
        if duty.absent or duty.held_h > _INSTANT_H:
            boat.speed_kn, burn = 0.0, 0.0 if duty.absent else burn_rate(0.0, duty.top_kn)
        else:
            burn = _obey(sea, theatre, fleets, world, k, actions[k])
        duty.held_h = duty.held_h - step_h if duty.held_h > step_h + _INSTANT_H else 0.0
        duty.away_h, terms[k, FUEL] = max(duty.away_h - step_h, 0.0), -burn * step_h
        duty.fuel_h = max(duty.fuel_h - burn * step_h, 0.0)
    tally.steps += 1
    for k in range(len(boats)):
        duties[k].cleared_h, duties[k].fresh = max(duties[k].cleared_h - step_h, 0.0), False
        if k >= agents:
            _replay(sea, theatre, boats[k], duties[k], k - agents, tally.traffic_h + tally.steps * step_h)

    for k in range(patrols):
        if duties[k].switch and fleets.lookouts[world, k].target >= 0:
            _board(sea, theatre, fleets, world, k, terms)
    for k in range(agents):
        _note_place(sea, theatre.places, boats[k], duties[k])
    taken = 0.0
    for k in range(patrols, agents):
        _fish(rules, stock, boats[k], duties[k], terms[k])
        if duties[k].role == ROGUE:
            taken += terms[k, CATCH]
        else:
            tally.lawful_catch += terms[k, CATCH]
    tally.taken += taken
    for k in range(patrols):
        terms[k, POACHING] = -taken / patrols
    for k in range(patrols, agents):
        stock[duties[k].here] *= 1 - duties[k].work_h / rules.stock_h
    regrowth = np.float32(step_h / rules.regrowth_h)
    for patch in range(len(stock)):
        stock[patch] += regrowth * (np.float32(1) - stock[patch])


@inlined
def _begin(sea: Sea, theatre: Theatre, fleets: Fleets, world: int, agents: int) -> None:
    """Full stocks, and every agent due to come in."""
    tally, rules = fleets.tallies[world], theatre.rules[0]
    tally.steps, tally.skipped, tally.ended, tally.taken, tally.seized = 0, 0, False, 0.0, 0.0
    tally.lawful_catch, tally.arrests, tally.wrong_stops = 0.0, 0.0, 0.0
    tally.traffic_h = int(uniform(fleets.boats[world, 0], 0.0, len(theatre.traffic) - math.ceil(rules.hours)))
    for patch in range(len(theatre.patches)):
        fleets.stocks[world, patch], fleets.visits_h[world, patch] = 1.0, -1e3
    for k in range(fleets.boats.shape[1]):
        boat, duty = fleets.boats[world, k], fleets.duties[world, k]
        duty.absent, duty.away_h, boat.course_deg = True, 0.0, uniform(boat, 0.0, 360.0)
        if k < agents:
            duty.detour.mark = -1
        else:
            _appear(sea, theatre.places, boat, duty, sea.grid.west, sea.grid.south)
            duty.absent = True
            _replay(sea, theatre, boat, duty, k - agents, tally.traffic_h)


@inlined
def _carry_on(sea: Sea, theatre: Theatre, fleets: Fleets, world: int, k: int) -> None:
    """Bring an agent in or berth it, give it its next goal if one is due, and plot its course."""
    rules, tally, stock = theatre.rules[0], fleets.tallies[world], fleets.stocks[world]
    boat, duty = fleets.boats[world, k], fleets.duties[world, k]
    liking, due = fleets.likings[world, duty.role], duty.absent and duty.away_h <= 2 * _INSTANT_H
    if k < len(theatre.fleet):
        own = theatre.fleet[k]
        if tally.steps == 0 or (duty.homebound and range_nm(boat.lon, boat.lat, own.lon, own.lat) < _BERTHED_NM):
            _appear(sea, theatre.places, boat, duty, own.lon, own.lat)
            goals.fit_out(own, duty)
            duty.away_h = rules.turnaround_h * (uniform(boat, 0.0, 1.0) if tally.steps == 0 else 1.0)
        duty.absent = duty.away_h > 2 * _INSTANT_H
        fleets.visits_h[world, duty.here] = tally.steps * rules.step_h
        if not (duty.homebound or duty.absent) and goals.must_go_home(theatre, own, boat, duty):
            duty.homebound, duty.way.lon, duty.way.lat = True, own.lon, own.lat
        elif not duty.homebound and duty.way.left_nm < max(goals.STATION_NM, boat.speed_kn * rules.step_h):
            goals.next_station(theatre, tally, own, liking, fleets.visits_h[world], boat, duty)
    elif draws := 1 if due else goals.moves_on(rules, stock, boat, duty):
        goals.next_ground(theatre, liking, stock, boat, duty, draws)
        if due:
            goals.draw_fisher(rules, boat, duty)
            row, column = cell_of(sea.grid, duty.way.lon, duty.way.lat)
            lon, lat = goals.first_position(theatre.places[row, column], duty)
            _appear(sea, theatre.places, boat, duty, lon, lat)
    plot(sea, theatre, boat, duty.way)


@kernel
def advance(
    sea: Sea,
    theatre: Theatre,
    fleets: Fleets,
    weights: np.ndarray,
    indexes: np.ndarray,
    stepping: bool,
    actions: np.ndarray,
    observations: np.ndarray,
    outcomes: np.ndarray,
) -> bool:
    """Start a new episode in each world whose last one has ended, and if `stepping`, step the others.

    `outcomes` is (worlds, agents, each term and then the reward). It starts as zeros, as do the observations of each
    world that is to be started or stepped. Gives False, and changes nothing, if an action is not finite.
    """
    finite, rules = True, theatre.rules[0]
    for value in actions.flat:
        finite &= math.isfinite(value)
    for world in range(len(fleets.tallies) if finite else 0):
        tally, terms, rows = fleets.tallies[world], outcomes[world], observations[world]
        if not (stepping or tally.ended):
            continue
        if tally.ended:
            _begin(sea, theatre, fleets, world, len(terms))
        else:
            _play(sea, theatre, fleets, world, actions[world], terms)
            tally.ended = tally.steps + tally.skipped >= round(rules.hours / rules.step_h)
        for k in range(len(terms)):
            _carry_on(sea, theatre, fleets, world, k)
            reward = np.float32(0)
            for term in range(len(weights)):
                reward += weights[term] * terms[k, term]
            terms[k, len(weights)] = reward
        for k in range(len(theatre.fleet), fleets.boats.shape[1]):
            listen(rules, fleets.boats[world, k], fleets.duties[world, k])
        look(sea, theatre, fleets, world, indexes, rows)
    return finite
