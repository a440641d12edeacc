"""`darkwake patrol train` and `darkwake patrol evaluate`."""

from dataclasses import replace
from itertools import count

from darkwake.agents.checkpoints import read_checkpoint
from darkwake.agents.patrol.contest import ContestSettings, Evaluation, contest
from darkwake.agents.patrol.runs import (
    BUNDLED,
    EVALUATION,
    MANIFEST,
    POLICIES,
    POOL,
    PatrolRecipe,
    PatrolRun,
    PatrolRunSource,
    create_patrol_run,
    load_patrol_run,
    load_players,
)
from darkwake.agents.patrol.selfplay import self_play
from darkwake.envs.patrol import PatrolWorld
from darkwake.envs.world import ChartSource
from darkwake.files import InputError, check_free
from darkwake.files.progress import progress
from darkwake.files.settings import changed_by
from darkwake.maps import load_chart
from darkwake.maps.chart import same_waters
from darkwake.workflows.training import RUNS, Folder


def make_patrol_recipe(
    seed: int | None = None, rounds: int | None = None, config: Folder | None = None
) -> PatrolRecipe:
    """The default recipe, changed by a TOML file, and then by the other arguments."""
    recipe = PatrolRecipe()
    if config is not None:
        recipe = changed_by(recipe, config)
    return replace(
        recipe, seed=recipe.seed if seed is None else seed, rounds=recipe.rounds if rounds is None else rounds
    )


def start_patrol_run(
    chart: ChartSource, recipe: PatrolRecipe, out: Folder | None = None, *, overwrite: bool = False
) -> PatrolRun:
    """A run folder with nothing trained yet: `out`, or the next free one under `runs/`."""
    out = out or next(folder for number in count(1) if not (folder := RUNS / f"patrol-{number}").exists())
    check_free(out, overwrite=overwrite)
    world = PatrolWorld(chart, recipe.env)  # refuses settings that the chart can't serve, before anything is written
    return create_patrol_run(out, world.chart, recipe, overwrite=overwrite)


def reopen_patrol_run(
    out: Folder | None = None,
    rounds: int | None = None,
    chart: Folder | None = None,
    seed: int | None = None,
    config: Folder | None = None,
) -> PatrolRun:
    """The run to resume: `out`, or the newest under `runs/`. More `rounds` extend it. The rest may only be repeated."""
    manifests = sorted(RUNS.glob(f"*/{MANIFEST}"), key=lambda path: path.stat().st_mtime)
    if out is None and not manifests:
        raise InputError(f"There is no patrol run under {RUNS}/ to resume. Name one with --out.")
    run = load_patrol_run(out or manifests[-1].parent)
    differences = {
        "--map": chart is not None and not same_waters(load_chart(chart), run.chart),
        "--seed": seed not in (None, run.recipe.seed),
        "--config": config and make_patrol_recipe(run.recipe.seed, run.recipe.rounds, config) != run.recipe,
    }
    for option in (option for option, differs in differences.items() if differs):
        raise InputError(f"{run.folder} was started with another {option}. Leave that out to resume it.")
    if rounds in (None, run.recipe.rounds):
        return run
    if rounds < run.recipe.rounds:
        raise InputError(f"{run.folder} has {run.recipe.rounds} rounds. Give more with --rounds, or leave it out.")
    longer = PatrolRun(run.folder, replace(run.recipe, rounds=rounds))
    if (run.folder / POLICIES).exists():
        learned = run.folder / POOL, run.checkpoint_path("patrol"), run.checkpoint_path("rogue")
        if not all(path.exists() for path in learned):
            raise InputError(f"{run.folder} lacks its pool or its checkpoints, so it can't be trained further.")
        load_players(learned[0]), read_checkpoint(learned[1]), read_checkpoint(learned[2])  # soon the only copies
    for name in (EVALUATION, POLICIES):
        (run.folder / name).unlink(missing_ok=True)
    longer.save_recipe()
    return longer


def finish_patrol_run(run: PatrolRun) -> PatrolRun:
    if not (run.folder / POLICIES).exists():
        with progress("Self-play of patrols and rogues", lasting=True) as report:
            self_play(run, report)
    return run


def train_patrols(
    chart: ChartSource = None, recipe: PatrolRecipe | None = None, out: Folder | None = None, *, overwrite: bool = False
) -> PatrolRun:
    """Train a policy for each role by self-play."""
    return finish_patrol_run(start_patrol_run(chart, recipe or PatrolRecipe(), out, overwrite=overwrite))


def evaluate_patrols(
    model: PatrolRunSource = None,
    settings: ContestSettings | None = None,
    out: Folder | None = None,
    *,
    jobs: int = 1,
    overwrite: bool = False,
) -> Evaluation:
    """Set a run's patrol against the scripted ones. The result goes to `out`, or into the run, where a plan finds it.

    The bundled run is never written to. With `jobs` above 1, a script needs `if __name__ == "__main__":`.
    """
    run = load_patrol_run(model)
    if out is None and run.folder.resolve() != BUNDLED.resolve():
        out = run.folder / EVALUATION
    if out is not None:
        check_free(out, overwrite=overwrite)
    with progress("Training fresh rogues against each patrol", lasting=True) as report:
        evaluation = contest(run, settings or ContestSettings(), jobs, report)
    if out is not None:
        evaluation.save(out, overwrite=overwrite)
    return evaluation
