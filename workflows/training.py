"""Train everything that a chart needs, into one run folder that can be resumed."""

import os
import re
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

from darkwake.agents.checkpoints import read_checkpoint, read_sb3_zip
from darkwake.agents.picture import draw_tracks
from darkwake.agents.recipes import DEMONSTRATOR_SAC, Recipe
from darkwake.agents.runs import MANIFEST, RANKER, Run, checked, create_run, load_run
from darkwake.agents.sailing import sampling
from darkwake.agents.training import check_device, train_policy
from darkwake.envs import TASKS, TripSettings, World
from darkwake.envs.world import ChartSource
from darkwake.files import InputError
from darkwake.files.progress import progress
from darkwake.files.settings import changed_by
from darkwake.maps import Chart, load_chart
from darkwake.maps.chart import same_waters
from darkwake.scoring.fitting import fit_ranker
from darkwake.scoring.rehearsal import OwnFeed
from darkwake.scoring.switch import Switch

RUNS = Path("runs")
Folder = str | os.PathLike[str]


def _with_steps(recipe: Recipe, steps: int | None) -> Recipe:
    if steps is None:
        return recipe
    return replace(
        recipe, rogue_sac=replace(recipe.rogue_sac, steps=steps), trip_sac=replace(recipe.trip_sac, steps=steps)
    )


def make_recipe(
    env: str | None = None,
    seed: int | None = None,
    steps: int | None = None,
    config: Folder | None = None,
    *,
    demonstrator: bool = False,
    base: Recipe | None = None,
) -> Recipe:
    """The default recipe, or `base`, or the demonstrator's, changed by a TOML file, and then by the other arguments."""
    if demonstrator and env == "trip":
        raise InputError("The demonstrator's recipe is for --env rogue. Leave out --env trip or --demonstrator.")
    recipe = base or Recipe()
    if demonstrator:
        recipe = replace(recipe, tasks=("rogue",), rogue_sac=DEMONSTRATOR_SAC)
    if config is not None:
        recipe = changed_by(recipe, config)
    recipe = replace(recipe, tasks=(env,) if env else recipe.tasks, seed=recipe.seed if seed is None else seed)
    return _with_steps(recipe, steps)


def _free_folder(chart: Chart) -> Path:
    stem = re.sub(r"\W+", "-", chart.name.lower()).strip("-")[:40] or "run"
    return next(folder for number in count(1) if not (folder := RUNS / f"{stem}-{number}").exists())


def start_run(chart: ChartSource, recipe: Recipe, out: Folder | None = None, *, overwrite: bool = False) -> Run:
    """A run folder with nothing trained yet: `out`, or the next free one under `runs/`."""
    chart = chart if isinstance(chart, Chart) else load_chart(chart)
    for task in recipe.tasks:
        World(chart, recipe.env(task))  # refuses settings that the chart can't serve, before anything is written
    return create_run(out or _free_folder(chart), chart, recipe, overwrite=overwrite)


def reopen_run(out: Folder | None = None, steps: int | None = None) -> Run:
    """The run to resume: `out`, or the newest under `runs/`. More `steps` extend its policies."""
    manifests = sorted(RUNS.glob(f"*/{MANIFEST}"), key=lambda path: path.stat().st_mtime)
    if out is None and not manifests:
        raise InputError(f"There is no run under {RUNS}/ to resume. Name one with --out.")
    run = load_run(out or manifests[-1].parent)
    longer = Run(run.folder, _with_steps(run.recipe, steps))
    changed = [task for task in run.recipe.tasks if longer.recipe.sac(task) != run.recipe.sac(task)]
    for task in changed:
        if run.policy_path(task).exists() and not run.checkpoint_path(task).exists():
            raise InputError(f"{run.folder} has no checkpoint of its {task} policy, so that can't be trained further.")
        if run.policy_path(task).exists() and longer.recipe.sac(task).steps < run.recipe.sac(task).steps:
            raise InputError(f"The {task} policy has had {run.recipe.sac(task).steps:,} steps. Give more with --steps.")
        if run.checkpoint_path(task).exists():
            read_checkpoint(run.checkpoint_path(task))  # it is about to be the only copy of the policy
    for task in changed:
        for path in (run.policy_path(task), run.picture_path(task), *([run.folder / RANKER] if task == "trip" else [])):
            path.unlink(missing_ok=True)
    if changed:
        longer.save_recipe()
    return longer


def check_same(
    run: Run, chart: Folder | None, env: str | None, seed: int | None, config: Folder | None, *, demonstrator: bool
) -> None:
    """Options may be repeated on resuming, but not changed."""
    # The options are laid over the run's own recipe, as the defaults may have changed since it was started.
    asked = _with_steps(make_recipe(env, seed, None, config, demonstrator=demonstrator, base=run.recipe), 1)
    had = _with_steps(run.recipe, 1)
    differences = {
        "--map": chart is not None and not same_waters(load_chart(chart), run.chart),
        "--env": env is not None and asked.tasks != had.tasks,
        "--seed": seed is not None and asked.seed != had.seed,
        "--config or --demonstrator": (config or demonstrator)
        and replace(asked, tasks=had.tasks, seed=had.seed) != had,
    }
    for option in (option for option, differs in differences.items() if differs):
        raise InputError(f"{run.folder} was started with another {option}. Leave that out to resume it.")


def finish_run(run: Run, device: str = "cpu") -> Run:
    """Do whatever the run still lacks."""
    for task in run.recipe.tasks:
        if not run.policy_path(task).exists():
            with progress(f"Training SAC on {TASKS[task].env_id}", lasting=True) as report:
                train_policy(run, task, device, report)
        if not run.picture_path(task).exists():
            draw_tracks(run, task, run.picture_path(task))
    if "trip" in run.recipe.tasks and not (run.folder / RANKER).exists():
        recipe, policy = run.recipe, run.policy("trip")
        with progress("Fitting the ranker to its voyages", lasting=True) as report:
            switch = Switch(run.chart, recipe.trip, policy)
            own = OwnFeed(recipe.reception, recipe.transponder) if recipe.transponder else None
            pilot_for = sampling(policy)
            fit_ranker(run.chart, recipe.trip, pilot_for, switch, recipe.ranker, recipe.seed, report, own).save(run)
    return run


def train(
    chart: ChartSource = None,
    recipe: Recipe | None = None,
    out: Folder | None = None,
    *,
    device: str = "cpu",
    overwrite: bool = False,
) -> Run:
    """Train both policies and the ranker, or what `recipe` asks for."""
    check_device(device)
    return finish_run(start_run(chart, recipe or Recipe(), out, overwrite=overwrite), device)


def import_sb3(
    zip_file: Folder, chart: ChartSource, recipe: Recipe, out: Folder | None = None, *, overwrite: bool = False
) -> Run:
    """A run around the actor in a Stable-Baselines3 zip. Its number of observations tells which env it is for."""
    policy = read_sb3_zip(Path(zip_file))
    task = next((name for name in recipe.tasks if len(TASKS[name].observations) == policy.shape[0]), recipe.tasks[0])
    try:
        checked(policy, task)
    except InputError as error:
        raise InputError(f"{zip_file} can't be imported: its {error}. Train it on one of darkwake's envs.") from None
    # It was trained on the env, so what the recipe leaves at its default is the env's own, and not our fitted one.
    usual, plain = Recipe().trip, TripSettings()
    own = {name: getattr(plain, name) for name in asdict(usual) if getattr(recipe.trip, name) == getattr(usual, name)}
    run = start_run(chart, replace(recipe, tasks=(task,), trip=replace(recipe.trip, **own)), out, overwrite=overwrite)
    run.save_policy(task, policy)
    return run
