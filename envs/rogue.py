"""The demonstrator's task: what the boat sees, what its actions mean, and what it is paid."""

import math
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from darkwake.envs.chance import bits, happens, normal, nth_normal, uniform
from darkwake.envs.hull import held, put, sail_or_wait, sail_waiting, sound
from darkwake.envs.records import Record, called, inlined, one_if
from darkwake.envs.sea import OPEN_SEA_CELLS, Sea, range_nm
from darkwake.files.settings import Strict
from darkwake.maps.geodesy import wrap_deg


@dataclass(frozen=True)
class RogueWeights(Strict):
    """What each reward term is multiplied by. The defaults are the demonstrator's."""

    heading: float = 0.2
    speed: float = 1.0
    guidance: float = 0.5
    ais: float = 0.2
    hovering: float = 10.0
    fishing: float = 12.0
    avoidance: float = 0.0


@dataclass(frozen=True)
class RogueSettings(Strict):
    max_speed_kn: float = 12.0
    """The speed of a full throttle."""
    noise: float = 0.02
    """Standard deviation of the noise on each observation, which runs from -1 to 1."""
    guidance_nm: float = 200.0
    """The distance from the zone that counts as 1 in the guidance and hovering terms."""
    avoidance_nm: float = 10.0
    """The range within which another vessel costs something."""
    weights: RogueWeights = field(default_factory=RogueWeights)

    def __post_init__(self) -> None:
        self.require(min(self.max_speed_kn, self.guidance_nm, self.avoidance_nm) > 0, "speed and ranges are above 0")
        self.require(self.noise >= 0, "noise is 0 or more")


TERMS = tuple(term.name for term in fields(RogueWeights))
HEADING, SPEED, GUIDANCE, AIS, HOVERING, FISHING, AVOIDANCE = range(len(TERMS))
OBSERVATIONS = ("latitude", "longitude", "map_value", "ais")
LATITUDE, LONGITUDE, MAP_VALUE, AIS_STATUS = range(len(OBSERVATIONS))
STEP_H = 1.0
EPISODE_STEPS = 200
THROTTLE_TRAVEL = 0.75
"""The throttle is at stop below minus this, and at full above it: a tanh policy never quite reaches -1 or 1."""
ON_GROUND = 0.25
"""The richness from which a cell counts as a fishing ground, in pictures and measures."""


class RogueTask(NamedTuple):
    rules: np.ndarray
    """One record of `RogueSettings`."""
    traffic: np.ndarray
    """(hours, vessels, 2): longitude and latitude of replayed vessels, NaN while absent."""
    orders: np.ndarray
    runs: np.ndarray
    """Room to work in: an `ORDER` and a `RUN` for each boat."""


@inlined
def orders_of(throttle: float, helm: float, switch: float, max_speed_kn: float) -> tuple[float, float, bool]:
    """The speed, course and AIS state that an action asks for."""
    return (held(throttle * (1 / THROTTLE_TRAVEL)) + 1) * 0.5 * max_speed_kn, helm * 180.0, switch > 0


def action_of(speed_kn: np.ndarray, course_deg: np.ndarray, ais_on: np.ndarray, max_speed_kn: float) -> np.ndarray:
    """The inverse of `orders_of`, for arrays."""
    throttle = THROTTLE_TRAVEL * np.clip(2 * speed_kn / max_speed_kn - 1, -1, 1)
    return np.stack([throttle, wrap_deg(course_deg) / 180, np.where(ais_on, 1, -1)], axis=-1).astype(np.float32)


@called
def start(sea: Sea, boat: Record) -> None:
    """Anywhere at sea, which is not up a river or in a creek, on any course, with AIS either way."""
    grid = sea.grid
    boat.clear_cells = 0
    while boat.clear_cells < OPEN_SEA_CELLS:
        lon = grid.west + uniform(boat, 0.0, grid.columns * grid.cell_deg)
        put(sea, boat, lon, grid.south + uniform(boat, 0.0, grid.rows * grid.cell_deg))
    boat.speed_kn, boat.course_deg = 0.0, uniform(boat, 0.0, 360.0)
    boat.ais_on, boat.fishing = happens(boat, 0.5), False


@inlined
def observe(sea: Sea, rules: Record, boat: Record, seen: np.ndarray) -> None:
    grid, drawn = sea.grid, bits(boat)
    north = (boat.lat - grid.south) * (2 / (grid.rows * grid.cell_deg)) - 1
    east = (boat.lon - grid.west) * (2 / (grid.columns * grid.cell_deg)) - 1
    seen[LATITUDE] = held(north + rules.noise * nth_normal(drawn, 0))
    seen[LONGITUDE] = held(east + rules.noise * nth_normal(drawn, 1))
    seen[MAP_VALUE] = held(one_if(boat.inside) * (boat.ground + 1.0) - 1.0 + rules.noise * nth_normal(drawn, 2))
    seen[AIS_STATUS] = held(2.0 * one_if(boat.ais_on) - 1.0 + rules.noise * nth_normal(drawn, 3))


@called
def act(sea: Sea, task: RogueTask, boats: np.ndarray, actions: np.ndarray, start: np.uintp, stop: np.uintp) -> None:
    """Move each boat whose episode has not ended."""
    max_speed_kn, waiting = task.rules[0].max_speed_kn, start
    for k in range(start, stop):
        boat, order = boats[k], task.orders[waiting]
        if not boat.ended:
            speed_kn, course_deg, boat.ais_on = orders_of(
                actions[k, 0], held(actions[k, 1]), actions[k, 2], max_speed_kn
            )
            boat.last_course_deg, boat.last_border_nm, order.boat = boat.course_deg, boat.border_nm, k
            waiting += np.uintp(sail_or_wait(sea, boat, speed_kn, course_deg, STEP_H, order))
    sail_waiting(sea, boats, task.orders[start:waiting], task.runs[start:waiting])
    for k in range(start, stop):
        sound(sea, boats[k])


@called
def _crowding(task: RogueTask, world: np.ndarray, vessel: int) -> float:
    """Summed over other vessels, replayed or in the same world: 1 alongside, falling to 0 at `avoidance_nm`."""
    boat, reach_nm, total = world[vessel], task.rules[0].avoidance_nm, 0.0
    for other in range(len(world)):
        if other != vessel:
            total += max(0.0, 1 - range_nm(boat.lon, boat.lat, world[other].lon, world[other].lat) / reach_nm)
    if len(task.traffic):
        now = task.traffic[(boat.steps + 1) % len(task.traffic)]
        for other in range(len(now)):
            apart_nm = range_nm(boat.lon, boat.lat, now[other, 0], now[other, 1])
            if apart_nm < reach_nm:
                total += 1 - apart_nm / reach_nm
    return total


@called
def pay(task: RogueTask, boats: np.ndarray, vessels: int, terms: np.ndarray, start: int, stop: int) -> None:
    """Fill in each boat's column of terms. The switch is judged where it was thrown, the catch where the boat is."""
    per_nm = 1 / task.rules[0].guidance_nm
    for k in range(start, stop):
        boat = boats[k]
        if boat.ended:
            continue
        ais_on, outside = one_if(boat.ais_on), one_if(boat.last_border_nm >= 0)
        turn_deg, richness = abs(boat.course_deg - boat.last_course_deg), boat.ground * one_if(boat.inside)
        away, was_away = max(boat.border_nm * per_nm, 0.0), max(boat.last_border_nm * per_nm, 0.0)
        boat.fishing = richness >= ON_GROUND
        terms[HEADING, k] = -0.5 * math.radians(min(turn_deg, 360.0 - turn_deg))
        terms[SPEED, k] = 1e-4 * boat.speed_kn * boat.speed_kn
        terms[GUIDANCE, k] = 1 - away
        terms[AIS, k] = ais_on * (2 * outside - 1)
        terms[HOVERING, k] = ais_on * outside * max(was_away - away, 0.0)
        terms[FISHING, k] = richness * (1 + 0.5 * normal(boat))
    for k in range(np.intp(start), np.intp(stop if vessels > 1 or len(task.traffic) else start)):
        if not boats[k].ended:
            first = k - k % vessels
            terms[AVOIDANCE, k] = -_crowding(task, boats[first : first + vessels], k - first)
