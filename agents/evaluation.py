"""Roll a pilot out, and measure each behaviour: a high return does not show that they were learned."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from darkwake.agents.policy import Policy
from darkwake.agents.runs import RunSource, load_run
from darkwake.agents.scripted import Pilot, scripted_pilot
from darkwake.envs import World
from darkwake.envs.trip_settings import BORDER_ROGUE, DARK_FISHER, PASSAGE
from darkwake.envs.world import Settings
from darkwake.maps import Chart

HELD_OUT_SEEDS = 2**32
"""Evaluation's seeds start here, beyond those of training and of its curves."""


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


def roll_out(chart: Chart, settings: Settings, pilot_for: Callable[[World], Pilot], count: int, seed: int) -> Episodes:
    """The same seed gives the same starts, whatever the pilot."""
    world = World(chart, settings, count)
    observations, pilot = world.reset(seed), pilot_for(world)
    trips, boats = world.trips.copy(), np.empty((world.task.episode_steps + 1, count), world.boats.dtype)
    alive, secret = np.zeros((2, world.task.episode_steps, count), bool)
    terms, going = np.zeros((len(world.weights), count)), np.ones(count, bool)
    boats[0] = world.boats
    for steps in range(1, len(boats)):
        secret[steps - 1] = world.trips["ground"]["secret"]
        step = world.step(pilot(observations))
        observations, boats[steps], alive[steps - 1] = step.observations, world.boats, going
        terms += step.terms * going
        going &= ~step.terminated
        if not going.any():
            break
    return Episodes(boats[: steps + 1], alive[:steps], secret[:steps], trips, terms * world.weights[:, None], world)


def _share(right: np.ndarray, among: np.ndarray) -> float:
    return float(right[among].mean()) if among.any() else float("nan")


def _rogue_behaviours(episodes: Episodes) -> dict[str, float]:
    before, after = episodes.boats[:-1], episodes.boats[1:]
    inside, ais_on = before["inside"], after["ais_on"]
    off_inside, on_outside = _share(~ais_on, inside), _share(ais_on, ~inside)
    approaching = np.cumsum(inside, axis=0) == 0
    return {
        "ais_correct": (off_inside + on_outside) / 2,
        "ais_off_inside": off_inside,
        "ais_on_outside": on_outside,
        "reached_grounds": float(after["fishing"].any(axis=0).mean()),
        "border_approach": _share((ais_on | ~approaching).all(axis=0) & inside.any(axis=0), ~inside[0]),
    }


def _trip_behaviours(episodes: Episodes) -> dict[str, float]:
    before, after, alive, role = episodes.boats[:-1], episodes.boats[1:], episodes.alive, episodes.trips["role"]
    ais_on, fishing, lawful = after["ais_on"], after["fishing"] & alive, role < BORDER_ROGUE
    world = episodes.world
    assert world.waters is not None
    unlicensed_nm, licensed_nm = (
        world.chart.grid.between(nm, after["lon"], after["lat"]) for nm in world.waters.limits_nm
    )
    limit_nm = np.where(episodes.trips["licensed"], licensed_nm, unlicensed_nm)
    poaching = alive & episodes.trips["poacher"] & (limit_nm < 0)
    hiding = poaching | fishing & episodes.secret
    clear = alive & ~episodes.secret & (~episodes.trips["poacher"] | (limit_nm > episodes.trips["caution_nm"] + 5))
    off_hiding, on_clear = _share(~ais_on, hiding), _share(ais_on, clear)
    going_dark = alive & (role == BORDER_ROGUE) & before["ais_on"] & ~ais_on
    return {
        "ais_correct": (off_hiding + on_clear) / 2,
        "ais_off_poaching": _share(~ais_on, poaching),
        "ais_off_secret_fishing": _share(~ais_on, fishing & episodes.secret & (role == DARK_FISHER)),
        "ais_on_lawful": _share(ais_on, alive & lawful),
        "reached_grounds": _share(fishing.any(axis=0), role != PASSAGE),
        "came_home": float((after["arrived"] & alive).any(axis=0).mean()),
        "lawful_trespass": _share(limit_nm < 0, alive & lawful & (role != PASSAGE) & (after["speed_kn"] < 5)),
        "border_approach": _share((before["border_nm"] > 0) & (before["border_nm"] < 10), going_dark),
    }


def measures_of(episodes: Episodes) -> dict[str, float]:
    """The return, each behaviour, and each weighted reward term's part of the return."""
    behaviours = _rogue_behaviours if episodes.world.waters is None else _trip_behaviours
    terms = {
        f"term_{name}": float(total.mean())
        for name, total in zip(episodes.world.task.terms, episodes.terms, strict=True)
    }
    return {"mean_return": episodes.mean_return, **behaviours(episodes), **terms}


def evaluate_policy(
    policy: Policy, chart: Chart, settings: Settings, episodes: int = 500, seed: int = 0
) -> dict[str, float]:
    """A policy's measures, with the return of the scripted pilot on the same starts."""
    scripted = roll_out(chart, settings, scripted_pilot, episodes, seed)
    measures = measures_of(roll_out(chart, settings, lambda _: policy.act, episodes, seed))
    return {"mean_return": measures["mean_return"], "scripted_return": scripted.mean_return, **measures}


def evaluate(model: RunSource = None, env: str | None = None, episodes: int = 500, seed: int = 0) -> dict[str, float]:
    """The measures of a run's policy for `env`: by default its trip policy, if it has one."""
    run = load_run(model)
    task = env or run.main_task
    return evaluate_policy(run.policy(task), run.chart, run.recipe.env(task), episodes, HELD_OUT_SEEDS + seed)
