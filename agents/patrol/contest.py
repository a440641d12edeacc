"""The learned patrol against the scripted ones. Each faces rogues that were freshly trained against it."""

import json
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from darkwake.agents.patrol.matches import SCRIPTED_ROGUES, Tactics, adapted, best_adapted, play_out
from darkwake.agents.patrol.routines import ROUTINES, Routine, tuned
from darkwake.agents.patrol.runs import PatrolRun, load_patrol_run
from darkwake.envs.patrol import PatrolWorld
from darkwake.files import InputError, new_file
from darkwake.files.settings import Strict, fill

FORMAT, VERSION = "darkwake-patrol-evaluation", 1
NONE, LEARNED = "none", "learned"
PATROLS = (LEARNED, *ROUTINES)
STAGES = (0.5, 0.75, 1.0)
"""The shares of a fresh rogue's training after which its return is measured."""
_TUNING_SEEDS, _RIVAL_SEEDS, _RESPONSE_SEEDS, _TEST_SEEDS = 2**32, 2**33, 2**34, 2**40
"""Apart from each other and from training's, which are below 2**32."""
_BOATS = 1280
"""About as many are stepped together."""


@dataclass(frozen=True)
class ContestSettings(Strict):
    seeds: int = 5
    """Fresh rogues for each patrol."""
    episodes: int = 256
    """Test episodes for each of those, rounded up to whole batches."""
    seed: int = 0
    tune: bool = True
    """Whether the scripted patrols are tuned on this chart first. If not, they are `ROUTINES` as they stand."""

    def __post_init__(self) -> None:
        self.require(
            2 <= self.seeds <= 100 and 1 <= self.episodes <= 100_000, "use 2 to 100 seeds, 1 to 100,000 episodes"
        )
        self.require(0 <= self.seed < 2**20, "the seed is from 0 to 1048575")


@dataclass(frozen=True)
class Evaluation(Strict):
    """Figures are means for an episode. An interval is 95%, by Student's t over the seeds."""

    winner: str
    """The patrol that prevents most."""
    best_scripted: str
    ratio: tuple[float, float, float] | None
    """The catch that the learned patrol prevents over the best scripted one's, and its interval. None if the scripted
    one can't be told from no patrol."""
    prevented: dict[str, tuple[float, float, float]]
    """By patrol: the share of the illegal catch kept with no patrol that is not kept now, and its interval."""
    by_seed: dict[str, dict[str, list[float]]]
    """By patrol and figure. `rogue_return_50` and `_75` are from part of the way through the rogue's training."""
    rivals: dict[str, dict[str, float]]
    """By patrol: the same figures with the best paid of the self-play rogue and the scripted ones."""
    routines: dict[str, Routine]
    settings: ContestSettings

    def __post_init__(self) -> None:
        self.require(self.winner in PATROLS and self.routines.keys() == ROUTINES.keys(), "it names an unknown patrol")

    def as_json(self) -> str:
        return (
            json.dumps({"format": FORMAT, "version": VERSION, "basis": "simulation", **asdict(self)}, indent=1) + "\n"
        )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        with new_file(path, overwrite=overwrite) as scratch:
            scratch.write_text(self.as_json(), encoding="utf-8")


def load_evaluation(path: Path) -> Evaluation:
    try:
        values = json.loads(path.read_bytes())
        known = values.pop("format") == FORMAT and values.pop("version") <= VERSION and values.pop("basis")
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. Delete it, or run `darkwake patrol evaluate --overwrite`.") from None
    if not known:
        raise InputError(f"{path} is in a format that this darkwake doesn't read. Upgrade darkwake.")
    return fill(Evaluation, values, str(path))


def interval(values: np.ndarray) -> tuple[float, float, float]:
    from scipy.stats import t

    half = t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean()), float(values.mean() - half), float(values.mean() + half)


def ratio_interval(above: np.ndarray, below: np.ndarray) -> tuple[float, float, float]:
    """Of the means of paired values, by the delta method."""
    ratio = above.mean() / below.mean()
    return interval(ratio + (above - ratio * below) / below.mean())


@lru_cache(maxsize=1)
def _opened(folder: Path, contest: object) -> PatrolRun:
    """Once for each process and contest, since a chart's routes and patches take a second to work out."""
    return load_patrol_run(folder)


def _arena(run: PatrolRun, name: str, routine: Routine | None) -> tuple[PatrolWorld, dict[str, Tactics]]:
    """A batch of worlds, and everyone's tactics but the rogues'."""
    settings = replace(run.recipe.env, patrols=0) if name == NONE else run.recipe.env
    world = PatrolWorld(run.chart, settings, max(_BOATS // sum(run.recipe.env.counts), 2))
    sides = {role: tactics for role, tactics in run.tactics().items() if role != "rogue"}
    return world, sides | ({"patrol": routine.tactics(world)} if routine else {})


def _rogue_pilots(run: PatrolRun) -> list[Any]:
    return [run.players["rogue"].policy.act, *SCRIPTED_ROGUES]


def _tested(world: PatrolWorld, sides: dict[str, Tactics], episodes: int, seed: int) -> dict[str, float]:
    batches = [play_out(world, sides, _TEST_SEEDS + seed * 2**17 + k) for k in range(-(-episodes // world.worlds))]
    return {name: float(np.mean([batch[name] for batch in batches])) for name in batches[0]}


def _tune(run: PatrolRun, settings: ContestSettings, name: str) -> Routine:
    world, sides = _arena(run, name, ROUTINES[name])
    seed = _TUNING_SEEDS + 1000 * settings.seed
    return tuned(name, world, sides, best_adapted(world, sides, _rogue_pilots(run), seed).pilot, seed)


def _rival(run: PatrolRun, settings: ContestSettings, name: str, routine: Routine | None) -> dict[str, float]:
    world, sides = _arena(run, name, routine)
    rogue = best_adapted(world, sides, _rogue_pilots(run), _RIVAL_SEEDS + 1000 * settings.seed)
    return _tested(world, sides | {"rogue": rogue}, settings.episodes, 100 * settings.seed)


def respond(run: PatrolRun, settings: ContestSettings, name: str, routine: Routine | None, k: int) -> dict[str, float]:
    """Train a rogue from new weights against one patrol, and test the two. Every patrol meets the same seeds.

    Its first steps are guided by the run's own rogue. With a scripted guide it ends weaker than that one.
    """
    from darkwake.agents.patrol.learning import Learner
    from darkwake.agents.training import lean_torch

    (world, sides), sac, seed = _arena(run, name, routine), run.recipe.response_sac, 100 * settings.seed + k
    figures = {}
    with lean_torch(sac):
        learner = Learner("rogue", run.chart, world.settings, sac, 2**31 + seed)
        learner.face(sides)
        learner.model.guide = run.players["rogue"].policy.act
        for share in STAGES[:-1]:
            learner.learn(share)
            so_far = _tested(world, sides | {"rogue": learner.tactics}, 1, seed)
            figures[f"rogue_return_{share * 100:.0f}"] = so_far["rogue_return"]
        learner.learn(1.0)
        rogue = adapted(world, sides, learner.policy.act, _RESPONSE_SEEDS + 10 * seed)
        return _tested(world, sides | {"rogue": rogue}, settings.episodes, seed) | figures


def _do(folder: Path, contest: object, job: tuple[Any, ...]) -> Any:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return job[0](_opened(folder, contest), *job[1:])


@contextmanager
def _processes(jobs: int) -> Iterator[Callable[..., Iterator[Any]]]:
    if jobs == 1:
        yield map
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def _summary(by_seed: dict[str, dict[str, list[float]]]) -> dict[str, Any]:
    unpatrolled = np.array(by_seed[NONE]["kept"])
    if unpatrolled.mean() <= 0:
        raise InputError("With no patrol the rogues catch nothing, so there is nothing to prevent. Give more `hours`.")
    saved = {name: unpatrolled - by_seed[name]["kept"] for name in PATROLS}
    best = max(ROUTINES, key=lambda name: saved[name].mean())
    return {
        "winner": max(PATROLS, key=lambda name: saved[name].mean()),
        "best_scripted": best,
        "ratio": ratio_interval(saved[LEARNED], saved[best]) if interval(saved[best])[1] > 0 else None,
        "prevented": {name: ratio_interval(saved[name], unpatrolled) for name in PATROLS},
    }


def contest(
    run: PatrolRun, settings: ContestSettings, jobs: int = 1, report: Callable[[float], None] = lambda _: None
) -> Evaluation:
    """The result doesn't depend on `jobs`, the number of processes. `report` is told the share done."""
    names, do = (NONE, *PATROLS), partial(_do, run.folder, os.urandom(8))
    _arena(run, LEARNED, None)[0].reset()  # a damaged run is refused here, and the kernel is compiled only once
    total, results = len(ROUTINES) * settings.tune + len(names) * (1 + settings.seeds), list[Any]()
    with _processes(jobs) as mapped:

        def each(work: list[tuple[Any, ...]]) -> list[Any]:
            for result in mapped(do, work):
                results.append(result)
                report(len(results) / total)
            return results[-len(work) :]

        routines = dict(ROUTINES)
        if settings.tune:
            routines = dict(zip(ROUTINES, each([(_tune, settings, name) for name in ROUTINES]), strict=True))
        fresh = each(
            [(respond, settings, name, routines.get(name), k) for name in names for k in range(settings.seeds)]
        )
        rivals = dict(zip(names, each([(_rival, settings, name, routines.get(name)) for name in names]), strict=True))
    by_seed = {
        name: {figure: [one[figure] for one in fresh[at * settings.seeds :][: settings.seeds]] for figure in fresh[0]}
        for at, name in enumerate(names)
    }
    return Evaluation(**_summary(by_seed), by_seed=by_seed, rivals=rivals, routines=routines, settings=settings)
