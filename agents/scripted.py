"""Boats that follow fixed rules: the yardstick for the learned ones."""

from collections.abc import Callable

import numpy as np

from darkwake.envs import RogueSettings, TripSettings, World, rogue, trip
from darkwake.envs.routes import routes_of, steer_for
from darkwake.envs.sea import Sea
from darkwake.maps.geodesy import bearing_deg, distance_nm

Pilot = Callable[[np.ndarray], np.ndarray]
"""From a batch of observations to a batch of actions."""


def zone_pay(sea: Sea) -> np.ndarray:
    """What each cell pays in the rogue task. All of the zone that a boat can reach is just above 0, even if barren."""
    cells = sea.cells
    return (cells["ground"] + 1e-6) * cells["inside"] * (cells["clear_cells"] > 0)


class ScriptedRogue:
    """Steams round land to the ground that pays most over the hours left, and sits there. Dark inside, lit outside.

    It reads the boat's true position and the whole chart, which the learned policy never sees.
    """

    def __init__(self, world: World, settings: RogueSettings) -> None:
        self.world, self.speed_kn = world, settings.max_speed_kn
        self.routes, self.goals = routes_of(world.chart), np.zeros((world.size, 2))
        pay = zone_pay(world.sea)
        # The best cell of each block of ten by ten is a candidate.
        rows, columns = np.unravel_index(np.argsort(-pay, axis=None)[: np.count_nonzero(pay)], pay.shape)
        best = np.sort(np.unique(rows // 10 * pay.shape[1] + columns // 10, return_index=True)[1])[:1000]
        lons, lats = world.chart.grid.centres()
        self.places, self.pay = np.column_stack([lons[columns[best]], lats[rows[best]]]), pay[rows[best], columns[best]]

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        boats = self.world.boats
        here, fresh = np.column_stack([boats["lon"], boats["lat"]]), boats["steps"] == 0
        if fresh.any():
            passage_h = distance_nm(here[fresh, :1], here[fresh, 1:], *self.places.T) / self.speed_kn
            self.goals[fresh] = self.places[np.argmax(self.pay * (rogue.EPISODE_STEPS - passage_h), axis=1)]
        points = np.empty_like(here)
        steer_for(self.world.sea, self.routes, here, self.goals, points)
        away_nm = distance_nm(*here.T, *points.T)
        course_deg = np.where(away_nm > 0.2, bearing_deg(*here.T, *points.T), boats["course_deg"])
        return rogue.action_of(np.where(away_nm > 0.2, away_nm, 0), course_deg, ~boats["inside"], self.speed_kn)


class ScriptedSkipper:
    """Steams to its ground, works it at the gear's speed, and turns back at its edge or at forbidden waters.

    A rogue is dark within a step's run of its margin of caution, and on a ground that it hides.
    """

    def __init__(self, world: World, settings: TripSettings) -> None:
        self.world, self.settings = world, settings

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        seen, trips = observations.T, self.world.trips
        on_ground = seen[trip.GROUND_OFFSET] < -0.1
        near = seen[trip.LIMIT_NEAR]
        limit_nm = 2 * near / np.maximum(1 - np.abs(near), 1e-6)
        run_nm = np.where(on_ground, trips["gear_kn"], trips["top_kn"]) * self.settings.step_h
        next_limit_nm = limit_nm - run_nm * np.maximum(seen[trip.LIMIT_AHEAD], 0)
        off_bow = np.where(seen[trip.GROUND_OFFSET] < -0.25, 0, seen[trip.GOAL_BEARING])
        shy = ~trips["poacher"] & trips["reached"] & (next_limit_nm < 0.3)
        off_bow = np.where(shy, seen[trip.LIMIT_BEARING] - np.sign(seen[trip.LIMIT_BEARING]), off_bow)
        turn = np.clip(off_bow * 180 / (self.settings.turn_deg_per_h * self.settings.step_h), -1, 1)
        hidden = trips["poacher"] & (next_limit_nm < trips["caution_nm"]) | (seen[trip.SECRET] > 0) & on_ground
        return np.column_stack([~on_ground, np.sign(turn) * np.sqrt(np.abs(turn)), np.where(hidden, -1, 1)])


def scripted_pilot(world: World) -> Pilot:
    if isinstance(world.settings, RogueSettings):
        return ScriptedRogue(world, world.settings)
    return ScriptedSkipper(world, world.settings)
