"""A fleet's true movements over some days: trips of the trip task, one after another."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from darkwake.agents.policy import Policy
from darkwake.agents.scripted import Pilot
from darkwake.envs import ROLES, TripSettings, World
from darkwake.envs.records import record_type
from darkwake.envs.trip_settings import BORDER_ROGUE
from darkwake.maps import Chart
from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks.reception import Voyages

STATE = record_type(
    lon="f8",  # in the grid's own range
    lat="f8",
    speed_kn="f4",  # these hold until the next state
    course_deg="f4",
    ais_on="?",
    fishing="?",
    laid_up="?",  # at home between trips: in port, or beyond the chart's edge
    in_port="?",
)
_UNDERWAY_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Sailing:
    boats: pd.DataFrame
    """One row a boat: `role`, `rogue`, `gear`, `licensed`, `top_kn`, `gear_kn` and `caution_nm`."""
    states: np.ndarray
    """(boats, steps) records of `STATE`."""
    step_h: float

    def voyages(self, tracks: pd.DataFrame, start_s: float = 0.0) -> Voyages:
        """For the reception model. `tracks` gives each boat's `vessel_id` and `transponder`."""
        count, steps = self.states.shape
        flat = self.states.reshape(-1)
        return Voyages(
            tracks=tracks,
            starts=np.arange(count + 1) * steps,
            time_s=np.tile(start_s + np.arange(steps) * self.step_h * 3600, count),
            lon=wrap_deg(flat["lon"]),
            lat=flat["lat"],
            speed_kn=flat["speed_kn"],
            course_deg=flat["course_deg"],
            ais_on=flat["ais_on"] & (flat["in_port"] | ~flat["laid_up"]),
            in_port=flat["in_port"],
        )


def sampling(policy: Policy) -> Callable[[World], Pilot]:
    """A learned policy as the pilot of a fleet, sampled with the luck of the world's seed."""

    def pilot_for(world: World) -> Pilot:
        random = np.random.default_rng(int(world.boats["luck"][0]))
        return lambda observations: policy.act(observations, random)

    return pilot_for


def sail_fleet(
    chart: Chart,
    settings: TripSettings,
    pilot_for: Callable[[World], Pilot],
    count: int,
    days: float,
    seed: int | np.random.Generator,
) -> Sailing:
    """Most boats are part of the way through a trip at the start, as in any extract of a real fleet."""
    world = World(chart, replace(settings, continuous=True, underway_share=_UNDERWAY_SHARE), count)
    assert world.waters is not None
    observations, boats, trips = world.reset(seed), world.boats, world.trips
    pilot = pilot_for(world)
    states = np.zeros((round(days * 24 / settings.step_h) + 1, count), STATE)
    for now in states:
        now["lon"], now["lat"], now["laid_up"] = boats["lon"], boats["lat"], trips["laid_up_h"] > 0
        now["in_port"] = now["laid_up"] & world.waters.homes["port"][trips["home"]]
        observations = world.step(pilot(observations)).observations
        for name in ("speed_kn", "course_deg", "ais_on", "fishing"):
            now[name] = boats[name]
    about = pd.DataFrame(
        {
            "role": np.array(ROLES)[trips["role"]],
            "rogue": trips["role"] >= BORDER_ROGUE,
            "gear": np.array([gear.name for gear in settings.gears])[trips["gear"]],
            **{name: trips[name] for name in ("licensed", "top_kn", "gear_kn", "caution_nm")},
        }
    )
    return Sailing(about, np.ascontiguousarray(states.T), settings.step_h)
