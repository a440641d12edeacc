"""A patrol run folder: the chart, the recipe and the policies of one self-play. It stands alone, with no pickle."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from darkwake.agents.patrol.matches import Tactics
from darkwake.agents.policy import Policy
from darkwake.agents.recipes import SacSettings
from darkwake.agents.runs import CHART, CURVES, read_manifest, write_manifest
from darkwake.envs.patrol import ACTIONS, OBSERVATIONS, ROLES, PatrolSettings
from darkwake.envs.patrol.patches import liking_at, patches_of
from darkwake.files import InputError, new_file, new_folder
from darkwake.files.settings import Strict
from darkwake.files.tensors import pack_tensors, read_tensors
from darkwake.maps import Chart, load_chart, save_chart

FORMAT, VERSION = "darkwake-patrol-run", 1
BUNDLED = Path(__file__).parent / "data" / "senegal"
MANIFEST, POLICIES, POOL, EVALUATION = "patrol.json", "policies.safetensors", "pool.safetensors", "evaluation.json"

_SAC = SacSettings(
    envs=384,
    updates=3,
    layers=(64, 64),
    learning_rate=3e-3,
    final_rate_share=0.1,
    gamma=0.97,
    tau=0.03,
    buffer_size=400_000,
    random_steps=4000,
    entropy_weight=0.01,
    target_entropy=-4.0,
)
PATROL_SAC = replace(_SAC, steps=96_000, envs=192, gamma=0.95, shaping=True)
ROGUE_SAC, LAWFUL_SAC, RESPONSE_SAC = (replace(_SAC, steps=steps) for steps in (153_600, 384_000, 768_000))


@dataclass(frozen=True)
class PatrolRecipe(Strict):
    seed: int = 0
    rounds: int = 20
    """In each, the rogue learns against the patrols so far, and then the patrol against the rogues."""
    opponents: int = 4
    """How many from the pool a learner meets in a round: the latest, and others drawn at random."""
    env: PatrolSettings = field(default_factory=PatrolSettings)
    patrol_sac: SacSettings = PATROL_SAC
    """Its `steps` are those of one round, as are the rogue's. `shaping` pays it for the catch that it denies."""
    rogue_sac: SacSettings = ROGUE_SAC
    lawful_sac: SacSettings = LAWFUL_SAC
    """Lawful boats learn once, before the first round."""
    response_sac: SacSettings = RESPONSE_SAC
    """For each fresh rogue of an evaluation."""

    def __post_init__(self) -> None:
        self.require(0 <= self.seed < 2**31, "the seed is from 0 to 2147483647")
        self.require(
            1 <= self.rounds <= 1000 and 1 <= self.opponents <= 4, "use 1 to 1000 rounds, and 1 to 4 opponents"
        )
        self.require(min(self.env.patrols, self.env.rogues) >= 1, "self-play takes at least one patrol and one rogue")
        plain = (sac.episode_steps is None and sac.position_gain == 1 for sac in self._sacs)
        self.require(all(plain), "episode_steps and position_gain are not for the patrol game")

    @property
    def _sacs(self) -> tuple[SacSettings, ...]:
        return self.patrol_sac, self.rogue_sac, self.lawful_sac, self.response_sac

    def sac(self, role: str) -> SacSettings:
        """With the steps of all rounds."""
        sac = self._sacs[ROLES.index(role)]
        return sac if role == "lawful" else replace(sac, steps=sac.steps * self.rounds)


class Player(NamedTuple):
    """What is saved of a role's learning."""

    policy: Policy
    haunts: np.ndarray
    """(places, 3): a longitude, a latitude and a weight. They are its liking, and fit any cut of the waters."""

    @classmethod
    def of(cls, policy: Policy, chart: Chart, liking: np.ndarray) -> "Player":
        patches = patches_of(chart).about
        return cls(policy, np.column_stack([patches["lon"], patches["lat"], liking / liking.sum()]))

    def tactics(self, chart: Chart) -> Tactics:
        return Tactics(self.policy.act, liking_at(chart, *self.haunts.T), draws=1)


def save_players(players: Mapping[str, Player], path: Path) -> None:
    """A name is a role, or a role, a space and a round."""
    tensors = {f"{name}/{key}": values for name, one in players.items() for key, values in one.policy.weights.items()}
    with new_file(path, overwrite=True) as scratch:
        scratch.write_bytes(pack_tensors(tensors | {f"{name}/haunts": one.haunts for name, one in players.items()}))


def load_players(path: Path) -> dict[str, Player]:
    try:
        parts: dict[str, dict[str, np.ndarray]] = {}
        for key, values in read_tensors(path).items():
            name, part = key.split("/")
            parts.setdefault(name, {})[part] = values
        players = {}
        for name, weights in parts.items():
            haunts = weights.pop("haunts").reshape(-1, 3)
            players[name] = Player(Policy(weights), haunts)
            seen = np.zeros((1, len(OBSERVATIONS[name.split()[0]])))
            sound = np.isfinite(haunts).all() and haunts[:, 2].min() >= 0 < haunts[:, 2].sum()
            if not sound or players[name].policy.act(seen).shape != (1, len(ACTIONS)):
                raise ValueError(f"its {name} doesn't fit patrol_v0")
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}. Copy the run again, or train it again.") from None
    return players


@dataclass(frozen=True, eq=False)
class PatrolRun:
    folder: Path
    recipe: PatrolRecipe

    @cached_property
    def chart(self) -> Chart:
        return load_chart(self.folder / CHART)

    @cached_property
    def players(self) -> dict[str, Player]:
        """By role. A world without lawful boats has no policy for them."""
        path = self.folder / POLICIES
        if not path.is_file():
            raise InputError(
                f"{self.folder} is unfinished. Go on with: darkwake patrol train --resume --out {self.folder}"
            )
        players = load_players(path)
        if not {"patrol", "rogue"} <= players.keys() <= set(ROLES):
            raise InputError(f"{path} is damaged: it lacks a role. Copy the run again, or train it again.")
        return players

    def tactics(self, chart: Chart | None = None) -> dict[str, Tactics]:
        """Of each role, on the run's chart or on a variant of it."""
        return {role: player.tactics(chart or self.chart) for role, player in self.players.items()}

    def checkpoint_path(self, role: str) -> Path:
        return self.folder / f"{role}.checkpoint.safetensors"

    def save_recipe(self) -> None:
        write_manifest(self.folder / MANIFEST, FORMAT, VERSION, self.recipe)


PatrolRunSource = PatrolRun | str | os.PathLike[str] | None


def is_patrol_run(folder: object) -> bool:
    return isinstance(folder, PatrolRun) or (isinstance(folder, str | os.PathLike) and Path(folder, MANIFEST).exists())


def create_patrol_run(
    folder: str | os.PathLike[str], chart: Chart, recipe: PatrolRecipe, *, overwrite: bool = False
) -> PatrolRun:
    """Start a run folder. Overwriting removes an earlier patrol run's files, and no others."""
    run = PatrolRun(Path(folder), recipe)
    if not is_patrol_run(folder) and (run.folder / CHART).exists():
        raise InputError(f"{folder} holds another kind of run, which needs its {CHART}. Choose another --out.")
    files = [POLICIES, POOL, EVALUATION, CURVES, *(run.checkpoint_path(role).name for role in ROLES)]
    with new_folder(folder, overwrite=overwrite, obsolete=files * is_patrol_run(folder)) as fresh:
        save_chart(chart, fresh / CHART)
        PatrolRun(fresh, recipe).save_recipe()
    return run


def load_patrol_run(folder: PatrolRunSource = None) -> PatrolRun:
    """Open a patrol run; with none, the bundled one of Senegal."""
    if isinstance(folder, PatrolRun):
        return folder
    folder = BUNDLED if folder is None else Path(folder)
    otherwise = f"{folder} is not a patrol run: it has no readable {MANIFEST}. "
    otherwise += "Give a folder that `darkwake patrol train` wrote."
    return PatrolRun(folder, read_manifest(folder / MANIFEST, FORMAT, VERSION, PatrolRecipe, otherwise))
