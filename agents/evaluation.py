"""Measure each of a policy's behaviours: a high return does not show that they were learned."""

from collections.abc import Sequence

import numpy as np

from darkwake.agents.episodes import Episodes, roll_out, share
from darkwake.agents.evaluators import Evaluator, default_evaluators
from darkwake.agents.policy import Policy
from darkwake.agents.runs import RunSource, load_run
from darkwake.agents.scripted import scripted_pilot
from darkwake.envs.trip_settings import BORDER_ROGUE, DARK_FISHER, PASSAGE
from darkwake.envs.world import Settings
from darkwake.maps import Chart

HELD_OUT_SEEDS = 2**32
"""Evaluation's seeds start here, beyond those of training and of its curves."""


def _rogue_behaviours(episodes: Episodes) -> dict[str, float]:
    before, after = episodes.boats[:-1], episodes.boats[1:]
    inside, ais_on = before["inside"], after["ais_on"]
    off_inside, on_outside = share(~ais_on, inside), share(ais_on, ~inside)
    approaching = np.cumsum(inside, axis=0) == 0
    return {
        "ais_correct": (off_inside + on_outside) / 2,
        "ais_off_inside": off_inside,
        "ais_on_outside": on_outside,
        "reached_grounds": float(after["fishing"].any(axis=0).mean()),
        "border_approach": share((ais_on | ~approaching).all(axis=0) & inside.any(axis=0), ~inside[0]),
    }


def _trip_behaviours(episodes: Episodes) -> dict[str, float]:
    before, after, alive, role = episodes.boats[:-1], episodes.boats[1:], episodes.alive, episodes.trips["role"]
    ais_on, fishing, lawful = after["ais_on"], episodes.fishing, role < BORDER_ROGUE
    limit_nm = episodes.limit_nm
    poaching = alive & episodes.trips["poacher"] & (limit_nm < 0)
    hiding = poaching | fishing & episodes.secret
    clear = alive & ~episodes.secret & (~episodes.trips["poacher"] | (limit_nm > episodes.trips["caution_nm"] + 5))
    off_hiding, on_clear = share(~ais_on, hiding), share(ais_on, clear)
    going_dark = alive & (role == BORDER_ROGUE) & before["ais_on"] & ~ais_on
    return {
        "ais_correct": (off_hiding + on_clear) / 2,
        "ais_off_poaching": share(~ais_on, poaching),
        "ais_off_secret_fishing": share(~ais_on, fishing & episodes.secret & (role == DARK_FISHER)),
        "ais_on_lawful": share(ais_on, alive & lawful),
        "reached_grounds": share(fishing.any(axis=0), role != PASSAGE),
        "came_home": float((after["arrived"] & alive).any(axis=0).mean()),
        "lawful_trespass": share(limit_nm < 0, alive & lawful & (role != PASSAGE) & (after["speed_kn"] < 5)),
        "border_approach": share((before["border_nm"] > 0) & (before["border_nm"] < 10), going_dark),
    }


def measures_of(episodes: Episodes) -> dict[str, float]:
    """The return, each behaviour, and each weighted reward term's part of the return."""
    behaviours = _rogue_behaviours if episodes.world.waters is None else _trip_behaviours
    terms = {
        f"term_{name}": float(total.mean())
        for name, total in zip(episodes.world.term_names, episodes.terms, strict=True)
    }
    return {"mean_return": episodes.mean_return, **behaviours(episodes), **terms}


def judged(episodes: Episodes, evaluators: Sequence[Evaluator]) -> dict[str, float]:
    return {name: float(value) for evaluator in evaluators for name, value in evaluator(episodes).items()}


def evaluate_policy(
    policy: Policy,
    chart: Chart,
    settings: Settings,
    episodes: int = 500,
    seed: int = 0,
    evaluators: Sequence[Evaluator] = (),
) -> dict[str, float]:
    """A policy's measures, with the return of the scripted pilot on the same starts."""
    scripted = roll_out(chart, settings, scripted_pilot, episodes, seed)
    sailed = roll_out(chart, settings, lambda _: policy.act, episodes, seed)
    measures = measures_of(sailed) | judged(sailed, evaluators)
    return {"mean_return": measures["mean_return"], "scripted_return": scripted.mean_return, **measures}


def evaluate(
    model: RunSource = None,
    env: str | None = None,
    episodes: int = 500,
    seed: int = 0,
    evaluators: Sequence[Evaluator] | None = None,
) -> dict[str, float]:
    """The measures of a run's policy for `env`: by default its trip policy, if it has one.

    `evaluators` take the place of `default_evaluators()`.
    """
    run = load_run(model)
    task = env or run.main_task
    policy, evaluators = run.policy(task), default_evaluators() if evaluators is None else evaluators
    return evaluate_policy(policy, run.chart, run.recipe.env(task), episodes, HELD_OUT_SEEDS + seed, evaluators)
