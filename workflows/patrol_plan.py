"""`darkwake patrol plan`: randomised routes for given boats, and what more or fewer boats would prevent."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from darkwake.agents.patrol.contest import LEARNED, PATROLS, load_evaluation, ratio_interval
from darkwake.agents.patrol.matches import SCRIPTED_ROGUES, Tactics, best_adapted, drawn_to, play_out
from darkwake.agents.patrol.routines import ROUTINES
from darkwake.agents.patrol.runs import EVALUATION, PatrolRun, PatrolRunSource, load_patrol_run
from darkwake.envs.patrol import PatrolBoat, PatrolSettings, PatrolWorld
from darkwake.envs.patrol.patches import patches_of
from darkwake.envs.world import ChartSource
from darkwake.files import InputError, check_free
from darkwake.files.progress import progress
from darkwake.files.settings import Strict
from darkwake.files.workers import in_threads
from darkwake.maps import Chart, load_chart
from darkwake.maps.chart import same_waters
from darkwake.workflows.patrol_inputs import MOST_BOATS, Base, Boats, fleet_of, leads_liking, read_leads
from darkwake.workflows.patrol_outputs import Plan, write_plan
from darkwake.workflows.patrol_routes import draw_routes

LEADS_SHARE = 0.5
"""With a ranking, this share of the rogues' grounds and of the patrols' stations is drawn around its leads."""
_BOATS = 1280
_CURVE_SEED, _CURVE_BATCHES, _CURVE_POINTS = 2**35, 3, 8


@dataclass(frozen=True)
class PlanOptions(Strict):
    routes: int = 3
    """Alternative routes for each boat."""
    up_to: int | None = None
    """The most boats on the curve. By default, two more than there are."""
    patrol: str | None = None
    """`learned` or a scripted patrol's name. By default, the winner."""
    seed: int | None = None
    """Of the routes. It is drawn by default, since routes that can be foreseen are of little use."""

    def __post_init__(self) -> None:
        self.require(1 <= self.routes <= 100, "there are from 1 to 100 routes")
        self.require(self.up_to is None or 1 <= self.up_to <= 2 * MOST_BOATS, f"up_to is from 1 to {2 * MOST_BOATS}")
        self.require(self.patrol in (None, *PATROLS), f"the patrol is one of {', '.join(PATROLS)}")
        self.require(self.seed is None or self.seed >= 0, "the seed is 0 or more")


class _Trials:
    """Simulations of the planner's waters, with rogues that have found out where to fish against each patrol."""

    def __init__(self, chart: Chart, settings: PatrolSettings, run: PatrolRun | None, leads: np.ndarray | None) -> None:
        self.chart, self.settings, self.leads = chart, settings, leads
        self.learned = run.tactics(chart) if run else {}
        # The self-play rogue has only met patrols, and is too timid where there are few or none.
        self.rogues = [SCRIPTED_ROGUES[0], self.learned["rogue"].pilot if run else SCRIPTED_ROGUES[1]]
        self.evaluation = (
            load_evaluation(run.folder / EVALUATION) if run and (run.folder / EVALUATION).exists() else None
        )

    def _led(self, tactics: Tactics, world: PatrolWorld, role: str) -> Tactics:
        return tactics if self.leads is None else drawn_to(tactics, world, role, self.leads, LEADS_SHARE)

    def patrol(self, name: str, world: PatrolWorld) -> Tactics:
        routines = self.evaluation.routines if self.evaluation else ROUTINES
        return self._led(self.learned["patrol"] if name == LEARNED else routines[name].tactics(world), world, "patrol")

    def results(self, name: str, boats: int) -> dict[str, np.ndarray]:
        worlds = max(_BOATS // sum(self.settings.counts), 2)
        world = PatrolWorld(self.chart, replace(self.settings, patrols=boats), worlds)
        sides = {**self.learned, "patrol": self.patrol(name, world)}
        sides["rogue"] = self._led(best_adapted(world, sides, self.rogues, _CURVE_SEED), world, "rogue")
        batches = [play_out(world, sides, _CURVE_SEED + 100 + k) for k in range(_CURVE_BATCHES)]
        return {figure: np.concatenate([batch[figure] for batch in batches]) for figure in batches[0]}

    def each(
        self, trials: Sequence[tuple[str, int]], report: Callable[[float], None]
    ) -> Iterator[dict[str, np.ndarray]]:
        """The `results` of each patrol and number of boats. They share nothing, so they run side by side."""
        with threadpool_limits(1, "blas"):
            for done, results in enumerate(in_threads(partial(self.results, *trial) for trial in trials), 1):
                yield results
                report(done / len(trials))

    def winner(self, report: Callable[[float], None]) -> tuple[str, str]:
        """The patrol to use, and why."""
        if self.evaluation:
            return self.evaluation.winner, "it won the model's evaluation"
        names = PATROLS if self.learned else tuple(ROUTINES)
        trials = [(name, self.settings.patrols) for name in names]
        kept = [results["kept"].mean() for results in self.each(trials, report)]
        further = "`darkwake patrol evaluate` tests them properly" if self.learned else "none has learned this chart"
        return names[np.argmin(kept)], f"it won a quick trial of {len(names)} patrols; {further}"

    def curve(self, name: str, most: int, report: Callable[[float], None]) -> pd.DataFrame:
        spread = np.linspace(1, most, min(most, _CURVE_POINTS)).round().astype(int).tolist()
        counts, rows, unpatrolled = sorted({0, *spread, min(self.settings.patrols, most)}), [], np.zeros(0)
        for boats, results in zip(counts, self.each([(name, boats) for boats in counts], report), strict=True):
            unpatrolled = unpatrolled if boats else results["kept"]
            if unpatrolled.mean() <= 0:
                raise InputError(f"No rogue reaches a ground of {self.chart.name} in {self.settings.hours:g} hours.")
            prevented = ratio_interval(unpatrolled - results["kept"], unpatrolled)
            means = (results[figure].mean() for figure in ("kept", "arrests", "wrong_stops", "rogue_return"))
            rows.append((boats, *prevented, *means))
        columns = ["boats", "prevented", "low", "high", "illegal_catch", "arrests", "lawful_stops", "rogue_return"]
        return pd.DataFrame(rows, columns=columns).round(3).assign(basis="simulation")


def _chart_and_run(chart: ChartSource, model: PatrolRunSource) -> tuple[Chart, PatrolRun | None]:
    """A run's policies know only its own chart. Without one that fits, every boat is scripted."""
    run = load_patrol_run(model)
    given = run.chart if chart is None else chart if isinstance(chart, Chart) else load_chart(chart)
    if same_waters(given, run.chart):
        return given, run
    if model is not None:
        raise InputError(f"{run.folder} was trained on another chart than --map. Leave out one of the two.")
    return given, None


def make_plan(
    boats: Boats = None,
    bases: Sequence[Base] = (),
    ranking: str | os.PathLike[str] | None = None,
    chart: ChartSource = None,
    model: PatrolRunSource = None,
    options: PlanOptions | None = None,
) -> Plan:
    """`boats` is a number, a table's file or a list of `PatrolBoat`. A base is a port's name, or (lon, lat)."""
    options, (chart, run) = options or PlanOptions(), _chart_and_run(chart, model)
    if options.patrol == LEARNED and run is None:
        raise InputError(f"No patrol has learned the chart of {chart.name}. Make one: darkwake patrol train --map MAP")
    usual = run.recipe.env if run else PatrolSettings()
    fleet: tuple[PatrolBoat, ...] = fleet_of(boats, bases, usual.fleet)
    leads = None if ranking is None else read_leads(ranking)
    settings, notes = replace(usual, patrols=len(fleet), boats=fleet), list[str]()
    world, liking = PatrolWorld(chart, settings), None
    if leads is not None:
        liking, near = leads_liking(leads, patches_of(chart).about)
        notes.append(
            f"{near.sum()} of the ranking's {len(leads)} leads are recent and near the zone. "
            + ("Half of the stations are drawn around them." if near.any() else "The ranking changes nothing.")
        )
        leads, liking = leads[near], liking if near.any() else None
    trials = _Trials(chart, settings, run, liking)
    with progress("Choosing the patrol") as report:
        name, why = (options.patrol, "you chose it") if options.patrol else trials.winner(report)
    seed = secrets.randbelow(10**9) if options.seed is None else options.seed
    routes = draw_routes(world, trials.patrol(name, world), options.routes, seed, notes)
    with progress("Simulating more and fewer boats") as report:
        curve = trials.curve(name, options.up_to or len(fleet) + 2, report)
    return Plan(chart, settings, name, why, seed, routes, curve, leads, tuple(notes))


def plan_patrols(
    out: str | os.PathLike[str],
    boats: Boats = None,
    bases: Sequence[Base] = (),
    ranking: str | os.PathLike[str] | None = None,
    chart: ChartSource = None,
    model: PatrolRunSource = None,
    options: PlanOptions | None = None,
    *,
    overwrite: bool = False,
) -> Plan:
    """Make a plan, and write it to the folder `out`."""
    check_free(out, overwrite=overwrite)
    plan = make_plan(boats, bases, ranking, chart, model, options)
    write_plan(plan, out, overwrite=overwrite)
    return plan
