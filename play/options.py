"""What a game is asked for, and the chart, world and model that this comes to."""

import os
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from darkwake.agents.patrol.matches import Tactics
from darkwake.agents.patrol.runs import PatrolRun, is_patrol_run, load_patrol_run
from darkwake.agents.runs import Run, RunSource, load_run
from darkwake.envs import ROLES, TASKS, RoleShares, TripSettings, rogue
from darkwake.envs.patrol import PatrolSettings
from darkwake.envs.patrol.pilots import SCRIPTED, Pilot
from darkwake.envs.world import ChartSource, Settings
from darkwake.files import InputError
from darkwake.files.settings import Strict
from darkwake.maps import Chart, load_chart
from darkwake.maps.chart import same_waters
from darkwake.play.episode import Agent
from darkwake.scoring.ranker import Ranker, load_ranker

VOYAGE_SUFFIXES = (".csv", ".parquet", ".geojson")
"""Not NMEA, whose ids are nine digits and so could be a real vessel's."""
SEATS = ("patrol", "rogue")
"""The roles that can be played in the patrol env."""


@dataclass(frozen=True)
class PlayOptions(Strict):
    env: str | None = None
    """`rogue`, `trip` or `patrol`. By default `rogue`, unless the role or the model is of another."""
    role: str | None = None
    """In the trip env, one of `ROLES`; `border_rogue` by default. In the patrol env, one of `SEATS`."""
    seed: int | None = None
    """Of the first voyage, as in `env.reset`; drawn by default. Each new voyage takes the next."""
    start: datetime | str | None = None
    """When each voyage starts, in UTC. By default, when the replayed tracks get busy, or else today."""
    out: str | os.PathLike[str] = "voyage.csv"
    """Where a voyage is saved. If the name is taken, a number is added to it."""

    def __post_init__(self) -> None:
        roles = {None: (*ROLES, *SEATS), "rogue": (), "trip": ROLES, "patrol": SEATS}
        if self.env not in roles:
            raise InputError(f"There is no env {self.env!r}. Give rogue, trip or patrol.")
        if self.role is not None and self.env == "rogue":
            raise InputError("The rogue env has no roles. Leave out --role, or give --env trip or --env patrol.")
        if self.role not in (None, *roles[self.env]):
            where = f" in the {self.env} env" if self.env else ""
            raise InputError(f"There is no role {self.role!r}{where}. Give one of {', '.join(roles[self.env])}.")
        if self.seed is not None and self.seed < 0:
            raise InputError(f"--seed is 0 or more, not {self.seed}.")
        if Path(self.out).suffix.lower() not in VOYAGE_SUFFIXES:
            raise InputError(f"Can't save a voyage as {self.out}. End the name in {', '.join(VOYAGE_SUFFIXES)}.")


@dataclass(frozen=True, eq=False)
class Stage:
    """The chart and settings of a game, with the parts of a model that hold there."""

    run: Run
    chart: Chart
    task: str
    settings: Settings | PatrolSettings
    policy: Agent | None
    no_policy: str
    """Why there is none; else empty."""
    ranker: Ranker | None
    no_ranker: str
    tactics: dict[str, Tactics] = field(default_factory=dict)
    """In the patrol env: of the other boats."""

    @property
    def hours(self) -> float:
        """Of the longest episode."""
        if isinstance(self.settings, PatrolSettings):
            return self.settings.hours
        step_h = self.settings.step_h if isinstance(self.settings, TripSettings) else rogue.STEP_H
        return TASKS[self.task].episode_steps * step_h


class _Piloted(NamedTuple):
    act: Pilot


def _chart_of(chart: ChartSource, run: Run | PatrolRun) -> Chart:
    return run.chart if chart is None else chart if isinstance(chart, Chart) else load_chart(chart)


def stage_of(chart: ChartSource, model: RunSource, options: PlayOptions) -> Stage:
    """The trip policy sees only what is around its boat, so it sails any chart. The rest needs the model's own."""
    run = load_run(model)
    given = _chart_of(chart, run)
    own, tasks = same_waters(given, run.chart), run.recipe.tasks
    task = options.env or ("rogue" if own and "rogue" in tasks and options.role is None else "trip")
    roles = RoleShares(**{role: float(role == (options.role or "border_rogue")) for role in ROLES})
    trip = replace(run.recipe.trip, roles=roles, continuous=False, underway_share=0.0)
    settings = run.recipe.rogue if task == "rogue" else replace(trip, depth_limits=trip.depth_limits and own)

    def missing(what: str, task: str, fits: bool) -> str:
        if not fits:
            return f"No {what}: the model is for another chart. Make one with `darkwake train --map`."
        return "" if task in tasks else f"No {what}: the model has no {task} policy. Train it without --env."

    no_policy, no_ranker = missing("agent", task, own or task == "trip"), missing("score", "trip", own)
    policy, ranker = None if no_policy else run.policy(task), None if no_ranker else load_ranker(run)
    return Stage(run, run.chart if own else given, task, settings, policy, no_policy, ranker, no_ranker)


def fleet_stage_of(chart: ChartSource, model: RunSource | PatrolRun, options: PlayOptions) -> Stage:
    """The boats are a patrol run's on its own chart, and scripted on any other. A rogue is scored if a ranker fits."""
    if options.env not in (None, "patrol") or options.role not in (None, *SEATS):
        raise InputError(f"{model} is a patrol run. Play it with --role patrol or --role rogue, and no other --env.")
    if isinstance(model, PatrolRun) or (not isinstance(model, Run) and is_patrol_run(model)):
        run, patrols = load_run(), load_patrol_run(model)
        given = _chart_of(chart, patrols)
    else:
        run, patrols = load_run(model), load_patrol_run()
        given = _chart_of(chart, run)
    role, own = options.role or "patrol", same_waters(given, patrols.chart)
    settings, tactics = (patrols.recipe.env, patrols.tactics(given)) if own else (PatrolSettings(), {})
    agent = _Piloted(tactics[role].pilot if own else SCRIPTED[role])
    scored = role == "rogue" and "trip" in run.recipe.tasks and same_waters(given, run.chart)
    no_ranker = "" if scored or role == "patrol" else "No score: give a --model of this chart, from `darkwake train`."
    return Stage(run, given, "patrol", settings, agent, "", load_ranker(run) if scored else None, no_ranker, tactics)
