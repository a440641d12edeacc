"""Where boats start, and where they are bound for: a fisher's ground, a patrol's station or its base."""

import numpy as np

from darkwake.envs.chance import around, happens, uniform
from darkwake.envs.patrol.patches import SPOTS
from darkwake.envs.patrol.settings import CRUISE_SHARE, ROGUE
from darkwake.envs.patrol.state import Theatre
from darkwake.envs.records import Record, called, inlined
from darkwake.envs.sea import range_nm

GROUND_NM, STATION_NM = 3.0, 6.0
"""A boat has reached each when it is this near."""
_THIN = 0.5
"""The stock below which a fisher soon looks for another ground."""
_FISHER_DRAWS = 4
_FORGOTTEN_H = 48.0
"""A patch that no patrol has seen for this long is as good as unseen."""


@inlined
def _draw_patch(boat: Record, liking: np.ndarray) -> int:
    drawn, low, high = uniform(boat, 0.0, 1.0), 0, len(liking) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if drawn < liking[middle] else (middle + 1, high)
    return low


@inlined
def _make_for(spots: np.ndarray, boat: Record, duty: Record, patch: int) -> None:
    spot = spots[patch, int(uniform(boat, 0.0, SPOTS))]
    duty.patch, duty.way.lon, duty.way.lat, duty.way.mark = patch, spot.lon, spot.lat, -1


@called
def next_ground(
    theatre: Theatre, liking: np.ndarray, stock: np.ndarray, boat: Record, duty: Record, draws: int
) -> None:
    """The fullest and nearest of a few patches."""
    best, best_worth = 0, -1.0
    for _ in range(draws):
        patch = _draw_patch(boat, liking)
        about = theatre.patches[patch]
        worth = stock[patch] / (30 + range_nm(boat.lon, boat.lat, about.lon, about.lat))
        if worth > best_worth:
            best, best_worth = patch, worth
    _make_for(theatre.spots, boat, duty, best)


@called
def next_station(
    theatre: Theatre, tally: Record, own: Record, liking: np.ndarray, visits_h: np.ndarray, boat: Record, duty: Record
) -> None:
    """The longest unseen and nearest of a few patches, if possible one that it has the fuel for."""
    best, best_worth, now_h = 0, -1.0, tally.steps * theatre.rules[0].step_h
    for _ in range(tally.draws):
        patch = _draw_patch(boat, liking)
        away_nm = range_nm(boat.lon, boat.lat, theatre.patches[patch].lon, theatre.patches[patch].lat)
        worth = min(now_h - visits_h[patch], _FORGOTTEN_H) / (20 + away_nm)
        if away_nm + theatre.home_nm[own.base, patch] > duty.fuel_h * duty.top_kn:
            worth *= 1e-3
        if worth > best_worth:
            best, best_worth = patch, worth
    visits_h[best] = now_h
    _make_for(theatre.spots, boat, duty, best)


@inlined
def fit_out(own: Record, duty: Record) -> None:
    """A patrol, full of fuel and due to choose a station."""
    duty.top_kn, duty.work_kn, duty.fuel_h = own.speed_kn, CRUISE_SHARE * own.speed_kn, own.endurance_h
    duty.homebound, duty.way.left_nm, duty.held_h = False, 0.0, 0.0


@inlined
def must_go_home(theatre: Theatre, own: Record, boat: Record, duty: Record) -> bool:
    """Whether one more step away would leave too little fuel, with a reserve."""
    about = theatre.patches[duty.here]
    way_nm = range_nm(boat.lon, boat.lat, about.lon, about.lat) + theatre.home_nm[own.base, duty.here]
    return duty.fuel_h < 1.05 * way_nm / duty.top_kn + 3 * theatre.rules[0].step_h


@inlined
def moves_on(rules: Record, stock: np.ndarray, boat: Record, duty: Record) -> int:
    """How many patches a fisher weighs for its next ground now: none while it stays."""
    thin = stock[duty.patch] < _THIN and duty.way.left_nm < GROUND_NM
    return _FISHER_DRAWS * (thin and happens(boat, rules.step_h / 6))


@inlined
def draw_fisher(rules: Record, boat: Record, duty: Record) -> None:
    """Rogues and lawful boats are drawn alike, so that no trait tells them apart."""
    duty.top_kn = around(boat, rules.fisher_kn, 0.1)
    duty.work_kn = min(around(boat, rules.gear_kn, 0.15), 0.7 * duty.top_kn)
    duty.outage = happens(boat, rules.outage_share)
    duty.aboard, duty.alarm, duty.held_h = 0.0, 0.0, 0.0


@inlined
def first_position(ground: Record, duty: Record) -> tuple[float, float]:
    """A lawful boat is on its ground, whose `PLACE` this takes. A rogue is at the nearest way in."""
    if duty.role == ROGUE:
        return np.float64(ground.exit_lon), np.float64(ground.exit_lat)
    return duty.way.lon, duty.way.lat
