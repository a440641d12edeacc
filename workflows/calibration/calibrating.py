"""`darkwake calibrate`: from a fleet's tracks to a run folder of its own."""

import json
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from darkwake.agents.policy import Policy
from darkwake.agents.recipes import Recipe
from darkwake.agents.runs import CALIBRATION, Run, RunSource, load_run, new_run
from darkwake.envs.waters import waters_of
from darkwake.envs.world import ChartSource
from darkwake.files import InputError, check_free
from darkwake.files.progress import progress
from darkwake.maps import Chart, load_chart
from darkwake.maps.chart import same_waters
from darkwake.tracks import ReadOptions
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.reception_fit import fit_reception
from darkwake.workflows.calibration.matching import Matcher
from darkwake.workflows.calibration.sample import Sample, draw_sample
from darkwake.workflows.calibration.settings import CalibrationSettings

_SETTINGS, _READ_OPTIONS = CalibrationSettings(), ReadOptions()


@dataclass(frozen=True, eq=False)
class Fit:
    """A simulator that is fitted to a fleet, and its policy."""

    start: Run
    chart: Chart
    sample: Sample
    matcher: Matcher
    recipe: Recipe
    policy: Policy


@dataclass(frozen=True, eq=False)
class Calibrated:
    run: Run
    record: dict[str, Any]
    """What `calibration.json` holds: the counts, the notes, the distances before and after, and the weights."""
    report: Path
    notes: list[str]
    """What the user should be told: the reader's notes, and then the record's."""


def _judge(start: Run, chart: Chart) -> Run:
    """The model that sets suspects aside. One that knows closed areas can't score a chart without any."""
    had, has = (any(area.kind == "closed" for area in each.areas) for each in (start.chart, chart))
    return load_run() if had and not has else start


def fit_fleet(
    tracks: Sources,
    model: RunSource = None,
    *,
    chart: ChartSource = None,
    labels: str | os.PathLike[str] | None = None,
    gear: str | None = None,
    seed: int = 0,
    settings: CalibrationSettings = _SETTINGS,
    read_options: ReadOptions = _READ_OPTIONS,
) -> Fit:
    """Fit the reception, the traits, the rewards and the trip policy. It writes nothing, and fits no ranker."""
    start = load_run(model)
    recipe = replace(start.recipe, seed=seed, ranker=settings.ranker or start.recipe.ranker)
    policy, random = start.policy("trip"), np.random.default_rng(seed)
    chart = start.chart if chart is None else chart if isinstance(chart, Chart) else load_chart(chart)
    waters_of(chart, recipe.trip)  # refuses settings that the chart can't serve, before the tracks are read
    sample = draw_sample(tracks, _judge(start, chart), chart, settings.spans, random, labels, gear, read_options)
    transponder = str(sample.intervals.groupby("transponder")["span"].nunique().idxmax())
    recipe = replace(recipe, reception=fit_reception(sample.intervals, recipe.reception, seed), transponder=transponder)
    matcher = Matcher(sample, chart, recipe, settings.boats, random)

    from darkwake.workflows.calibration.learning import learn  # a refusal doesn't wait for torch

    with progress("Learning the reward and the traits", lasting=True) as report:
        policy = learn(matcher, chart, policy, recipe.trip_sac, settings, seed, report)
    sac = replace(recipe.trip_sac, target_entropy=matcher.reward.entropy)
    return Fit(start, chart, sample, matcher, replace(recipe, trip=matcher.settings, trip_sac=sac), policy)


def calibrate(
    tracks: Sources,
    out: str | os.PathLike[str],
    model: RunSource = None,
    *,
    chart: ChartSource = None,
    labels: str | os.PathLike[str] | None = None,
    gear: str | None = None,
    seed: int = 0,
    settings: CalibrationSettings = _SETTINGS,
    read_options: ReadOptions = _READ_OPTIONS,
    overwrite: bool = False,
) -> Calibrated:
    """Fit a model to ordinary tracks, and write it with its report as the run folder `out`, whole or not at all.

    It starts from `model`, by default the bundled one, on that model's chart unless `chart` is given. `labels` is a
    table of confirmed cases, and `gear` names the tracks' column of gears.
    """
    if Path(out).is_file():
        raise InputError(f"{out} is a file. Give a folder name.")
    check_free(out, overwrite=overwrite)
    fit = fit_fleet(
        tracks, model, chart=chart, labels=labels, gear=gear, seed=seed, settings=settings, read_options=read_options
    )

    from darkwake.workflows.calibration.comparison import compare, record_of
    from darkwake.workflows.calibration.report import write_report
    from darkwake.workflows.training import finish_run

    record_name, report_name = CALIBRATION
    with new_run(out, fit.chart, fit.recipe, overwrite=overwrite) as run:
        run.save_policy("trip", fit.policy)
        # The demonstrator's task has none of the fitted settings, so its policy is trained only for another chart.
        if fit.start.policy_path("rogue").exists() and same_waters(fit.chart, fit.start.chart):
            shutil.copyfile(fit.start.policy_path("rogue"), run.policy_path("rogue"))
        fleets = compare(fit)
        record = record_of(fit, fleets)
        (run.folder / record_name).write_text(json.dumps(record, indent=1, allow_nan=False) + "\n", encoding="utf-8")
        write_report(fit, fleets, record, run.folder / report_name)
        finish_run(run)
    return Calibrated(load_run(out), record, Path(out) / report_name, fit.sample.reading_notes + fit.sample.notes)
