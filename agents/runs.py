"""A run folder: the chart, the recipe and the weights of one training. It stands alone, and holds no pickle."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from darkwake.agents.policy import Policy
from darkwake.agents.recipes import Recipe
from darkwake.envs import TASKS
from darkwake.files import InputError, new_file, new_folder
from darkwake.files.settings import Settings, fill
from darkwake.files.tensors import pack_tensors, read_tensors
from darkwake.maps import Chart, load_chart, save_chart

FORMAT, VERSION = "darkwake-run", 2
BUNDLED = Path(__file__).parent / "data" / "senegal"
MANIFEST, CHART, RANKER, CURVES = "run.json", "map.chart", "ranker.json", "tensorboard"
CALIBRATION = "calibration.json", "calibration.html"


def write_manifest(path: Path, kind: str, number: int, recipe: Any) -> None:
    """Name a folder's format and its version, and every setting of its recipe."""
    manifest = {"format": kind, "version": number, "darkwake": version("darkwake"), "recipe": asdict(recipe)}
    with new_file(path, overwrite=True) as scratch:
        scratch.write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def read_manifest(path: Path, kind: str, number: int, recipe: type[Settings], otherwise: str) -> Settings:
    """The recipe that `write_manifest` wrote, in that version or an earlier one. `otherwise` is the message if none."""
    try:
        manifest = json.loads(path.read_bytes())
        found, its, values = manifest["format"], int(manifest["version"]), dict(manifest["recipe"])
    except (OSError, ValueError, KeyError, TypeError, OverflowError):
        raise InputError(otherwise) from None
    if found != kind or its > number:
        raise InputError(f"{path.parent} has format {found} {its}, and this darkwake reads {number}. Upgrade darkwake.")
    return fill(recipe, values, str(path))


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    recipe: Recipe

    @cached_property
    def chart(self) -> Chart:
        return load_chart(self.folder / CHART)

    @property
    def main_task(self) -> str:
        return "trip" if "trip" in self.recipe.tasks else "rogue"

    def policy_path(self, task: str) -> Path:
        return self.folder / f"{task}.safetensors"

    def checkpoint_path(self, task: str) -> Path:
        return self.folder / f"{task}.checkpoint.safetensors"

    def picture_path(self, task: str) -> Path:
        return self.folder / f"{task}.png"

    def need(self, task: str, path: Path) -> Path:
        """A file that training `task` writes, or the reason why it isn't there."""
        if task not in self.recipe.tasks:
            raise InputError(f"{self.folder} has no {task} policy. Train one with `darkwake train`, without --env.")
        if not path.is_file():
            raise InputError(f"{self.folder} is unfinished. Continue it: darkwake train --resume --out {self.folder}")
        return path

    def policy(self, task: str) -> Policy:
        """The trained policy of `rogue` or `trip`."""
        path = self.need(task, self.policy_path(task))
        try:
            return checked(Policy(read_tensors(path)), task)
        except ValueError as error:
            raise InputError(f"{path} is damaged: {error}. Copy the run again, or train it again.") from None

    def save_policy(self, task: str, policy: Policy) -> None:
        with new_file(self.policy_path(task), overwrite=True) as path:
            path.write_bytes(pack_tensors(policy.weights))

    def save_recipe(self) -> None:
        write_manifest(self.folder / MANIFEST, FORMAT, VERSION, self.recipe)


RunSource = Run | str | os.PathLike[str] | None


def checked(policy: Policy, task: str) -> Policy:
    if policy.shape != (len(TASKS[task].observations), 3):
        raise InputError(f"{policy.shape[0]} observations and {policy.shape[1]} actions don't fit {TASKS[task].env_id}")
    return policy


def run_files() -> list[str]:
    """The names of all that a run folder can hold."""
    run = Run(Path(), Recipe())
    paths = [path(task) for task in TASKS for path in (run.policy_path, run.checkpoint_path, run.picture_path)]
    return [MANIFEST, CHART, RANKER, CURVES, *CALIBRATION, *(path.name for path in paths)]


@contextmanager
def new_run(folder: str | os.PathLike[str], chart: Chart, recipe: Recipe, *, overwrite: bool = False) -> Iterator[Run]:
    """Yield a scratch run, which moves to `folder` if the block ends without an error.

    Overwriting removes an earlier run's files in the same step, and no others.
    """
    obsolete = run_files() if (Path(folder) / MANIFEST).exists() else []
    with new_folder(folder, overwrite=overwrite, obsolete=obsolete) as fresh:
        save_chart(chart, fresh / CHART)
        run = Run(fresh, recipe)
        run.save_recipe()
        yield run


def create_run(folder: str | os.PathLike[str], chart: Chart, recipe: Recipe, *, overwrite: bool = False) -> Run:
    """Start a run folder, with nothing trained yet."""
    with new_run(folder, chart, recipe, overwrite=overwrite):
        return Run(Path(folder), recipe)


def load_run(folder: RunSource = None) -> Run:
    """Open a run folder; with none, the bundled Senegal model."""
    if isinstance(folder, Run):
        return folder
    folder = BUNDLED if folder is None else Path(folder)
    remedy = "Give a folder that `darkwake train` wrote."
    if folder.suffix == ".zip":
        remedy = "Make a run of a Stable-Baselines3 zip with `darkwake train --import-sb3 ZIP`."
    otherwise = f"{folder} is not a run folder: it has no readable {MANIFEST}. {remedy}"
    return Run(folder, read_manifest(folder / MANIFEST, FORMAT, VERSION, Recipe, otherwise))
