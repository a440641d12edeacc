"""Roll a pilot out, and keep whole episodes: the truth, and what was broadcast."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from darkwake.agents.scripted import Pilot
from darkwake.envs import World
from darkwake.envs.world import Settings
from darkwake.maps import Chart
from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks.batch import TRACK_DEFAULTS, TrackBatch, starts_of


@dataclass(frozen=True, eq=False)
class Episodes:
    """One whole episode of each boat."""

    boats: np.ndarray
    """(steps + 1, boats) records, from the start."""
    alive: np.ndarray
    """(steps, boats): whether the step belongs to the boat's episode."""
    secret: np.ndarray
    """(steps, boats): whether it was bound for, or on, a ground that it hides."""
    trips: np.ndarray
    """(boats,) records of the boats as they were drawn, in the trip task."""
    terms: np.ndarray
    """(terms, boats): each weighted term, summed over the episode."""
    world: World

    @property
    def mean_return(self) -> float:
        return float(self.terms.sum(axis=0).mean())

    @cached_property
    def fishing(self) -> np.ndarray:
        """(steps, boats): whether the boat truly fished in the step."""
        return self.boats["fishing"][1:] & self.alive

    @cached_property
    def limit_nm(self) -> np.ndarray:
        """(steps, boats): its distance from waters where it may not fish, negative in them."""
        after, world = self.boats[1:], self.world
        if world.waters is None:
            return after["border_nm"]
        unlicensed_nm, licensed_nm = (
            world.chart.grid.between(nm, after["lon"], after["lat"]) for nm in world.waters.limits_nm
        )
        return np.where(self.trips["licensed"], licensed_nm, unlicensed_nm)

    @cached_property
    def illegal(self) -> np.ndarray:
        """(steps, boats): whether it fished in those waters."""
        return self.fishing & (self.limit_nm < 0)

    @cached_property
    def heard(self) -> np.ndarray:
        """(steps, boats): whether it broadcast its position at the end of the step."""
        return self.boats["ais_on"][1:] & self.alive

    @cached_property
    def tracks(self) -> TrackBatch:
        """What was broadcast: a track for each boat. `values.T[heard.T]` lines (steps, boats) values up with it."""
        boat, step = np.nonzero(self.heard.T)
        count = self.heard.shape[1]
        fix = {
            name: self.boats[name][step + 1, boat].astype(float) for name in ("lon", "lat", "speed_kn", "course_deg")
        }
        return TrackBatch(
            tracks=pd.DataFrame({"vessel_id": [f"boat-{k:05}" for k in range(count)], **TRACK_DEFAULTS}),
            starts=starts_of(self.heard.sum(axis=0)),
            time_s=(step + 1) * self.world.step_h * 3600,
            heard_starts=np.zeros(count + 1, np.int64),
            heard_s=np.zeros(0),
            **fix | {"lon": wrap_deg(fix["lon"])},
        )


def roll_out(
    chart: Chart, settings: Settings, pilot_for: Callable[[World], Pilot], count: int, seed: int, **watching: Any
) -> Episodes:
    """The same seed gives the same starts, whatever the pilot. `watching` is `observers` and `observer_weights`."""
    world = World(chart, settings, count, **watching)
    observations, pilot = world.reset(seed), pilot_for(world)
    trips, boats = world.trips.copy(), np.empty((world.task.episode_steps + 1, count), world.boats.dtype)
    alive, secret = np.zeros((2, world.task.episode_steps, count), bool)
    terms, going = np.zeros((len(world.term_names), count)), np.ones(count, bool)
    boats[0] = world.boats
    for steps in range(1, len(boats)):
        secret[steps - 1] = world.trips["ground"]["secret"]
        step = world.step(pilot(observations))
        observations, boats[steps], alive[steps - 1] = step.observations, world.boats, going
        terms += step.terms * going
        going &= ~step.terminated
        if not going.any():
            break
    weights = np.concatenate([world.weights, world.observer_weights])
    return Episodes(boats[: steps + 1], alive[:steps], secret[:steps], trips, terms * weights[:, None], world)


def share(right: Any, among: Any) -> float:
    """Of two masks. NaN if there is nothing to take a share of."""
    return float(right[among].mean()) if among.any() else float("nan")
