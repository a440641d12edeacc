"""What a game is asked for, and the chart, world and model that this comes to."""

import os
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from darkwake.agents.policy import Policy
from darkwake.agents.runs import Run, RunSource, load_run
from darkwake.envs import ROLES, TASKS, RoleShares
from darkwake.envs.world import ChartSource, Settings
from darkwake.files import InputError
from darkwake.files.settings import Strict
from darkwake.maps import Chart, load_chart
from darkwake.scoring.ranker import Ranker, load_ranker

VOYAGE_SUFFIXES = (".csv", ".parquet", ".geojson")
"""Not NMEA, whose ids are nine digits and so could be a real vessel's."""


@dataclass(frozen=True)
class PlayOptions(Strict):
    env: str | None = None
    """`rogue` or `trip`. By default `rogue`, unless a role is given or only the trip policy fits the chart."""
    role: str | None = None
    """In the trip env, one of `ROLES`; `border_rogue` by default."""
    seed: int | None = None
    """Of the first voyage, as in `env.reset`; drawn by default. Each new voyage takes the next."""
    start: datetime | str | None = None
    """When each voyage starts, in UTC. By default, when the replayed tracks get busy, or else today."""
    out: str | os.PathLike[str] = "voyage.csv"
    """Where a voyage is saved. If the name is taken, a number is added to it."""

    def __post_init__(self) -> None:
        if self.env not in (None, *TASKS):
            raise InputError(f"There is no env {self.env!r}. Give {' or '.join(TASKS)}.")
        if self.role not in (None, *ROLES):
            raise InputError(f"There is no role {self.role!r}. Give one of {', '.join(ROLES)}.")
        if self.role is not None and self.env == "rogue":
            raise InputError("Only the trip env has roles. Leave out --role, or give --env trip.")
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
    settings: Settings
    policy: Policy | None
    no_policy: str
    """Why there is none; else empty."""
    ranker: Ranker | None
    no_ranker: str


def _same(one: Chart, other: Chart) -> bool:
    layers = "land", "border_nm", "grounds"
    return one.grid == other.grid and all(np.array_equal(getattr(one, name), getattr(other, name)) for name in layers)


def stage_of(chart: ChartSource, model: RunSource, options: PlayOptions) -> Stage:
    """The trip policy sees only what is around its boat, so it sails any chart. The rest needs the model's own."""
    run = load_run(model)
    given = run.chart if chart is None else chart if isinstance(chart, Chart) else load_chart(chart)
    own, tasks = _same(given, run.chart), run.recipe.tasks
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
