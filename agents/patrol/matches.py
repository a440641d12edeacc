"""How a role plays, whole episodes of one side against another, and rogues that find out where fishing pays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from darkwake.envs.patrol import PatrolWorld
from darkwake.envs.patrol.pilots import SCRIPTED, Crews, Pilot, ScriptedFisher, shares_of
from darkwake.envs.patrol.world import STATION_DRAWS

TALLIES = ("taken", "seized", "arrests", "wrong_stops", "lawful_catch")
SCRIPTED_ROGUES = (
    SCRIPTED["rogue"],
    ScriptedFisher(dark=True, flees_within_nm=12.0, wary=0.7, lands_at=4.0),
    ScriptedFisher(dark=True),
)
"""One that runs from a patrol, one that also takes its catch out early, and one that does neither."""
_ROUNDS = 6
_EXPLORING = 0.2
_MEMORY = 0.75
_DOUBT_H = 100.0
"""A patch is taken to pay nothing for this many hours, beside those in which it has been tried."""
_SOFTNESS = 0.05
"""A patch is liked e times more for paying this much more an hour, as a share of a usual ground's richness."""


@dataclass(frozen=True, eq=False)
class Tactics:
    """How the boats of one role play: who steers, and where they are sent."""

    pilot: Pilot
    liking: np.ndarray | None = None
    """A weight for each patch as a ground or a station. The world's usual one if None."""
    draws: int = STATION_DRAWS
    """A patrol takes the best of this many stations: with more it sweeps, with fewer it wanders."""


Sides = Mapping[str, Tactics | Sequence[Tactics]]
"""By role. Several tactics split the worlds between them."""


def deploy(world: PatrolWorld, sides: Sides) -> Crews:
    """Send each role where its tactics say, and give its pilots."""
    listed = {role: [given] if isinstance(given, Tactics) else list(given) for role, given in sides.items()}
    for role, several in listed.items():
        for tactics, worlds in zip(several, shares_of(world.worlds, len(several)), strict=True):
            world.prefer(role, world.usual_liking(role) if tactics.liking is None else tactics.liking, worlds)
            if role == "patrol":
                world.fleets.tallies["draws"][worlds] = tactics.draws
    return Crews(world, {role: [tactics.pilot for tactics in several] for role, several in listed.items()})


class Haunts:
    """What an hour bound for each patch has paid rogues lately, with its passage, fines and detention."""

    def __init__(self, world: PatrolWorld) -> None:
        self.world, self.richness = world, world.patches["richness"].astype(float)
        self.paid, self.hours = np.zeros((2, len(world.patches)))
        self._scale = _SOFTNESS * np.average(self.richness, weights=world.usual_liking("rogue"))

    def patches(self) -> np.ndarray:
        """Those that the rogues are bound for now."""
        return self.world.fleets.duties["patch"][:, self.world.roles["rogue"]].flatten()

    def note(self, patches: np.ndarray, rewards: np.ndarray) -> None:
        self.paid += np.bincount(patches, rewards.ravel(), len(self.paid))
        self.hours += np.bincount(patches, minlength=len(self.paid)) * self.world.settings.step_h

    @property
    def liking(self) -> np.ndarray:
        pay = self.paid / (self.hours + _DOUBT_H)
        liking = self.richness * np.exp((pay - pay.max()) / self._scale)
        return liking / liking.sum()

    def explore(self) -> None:
        """Send most rogues where it has paid and some anywhere, and let the past fade."""
        self.world.prefer("rogue", (1 - _EXPLORING) * self.liking + _EXPLORING * self.richness / self.richness.sum())
        self.paid *= _MEMORY
        self.hours *= _MEMORY


def _episode(world: PatrolWorld, crews: Crews, seed: int, haunts: Haunts | None = None) -> np.ndarray:
    """(worlds, agents): the returns."""
    observations, returns = world.reset(seed), np.zeros((world.worlds, world.agents))
    for _ in range(world.settings.steps):
        patches = haunts.patches() if haunts else None
        observations, rewards, *_ = world.step(crews.actions(observations))
        returns += rewards
        if haunts and patches is not None:
            haunts.note(patches, rewards[:, world.roles["rogue"]])
    return returns


def play_out(world: PatrolWorld, sides: Sides, seed: int) -> dict[str, np.ndarray]:
    """One episode in each world: its `TALLIES`, the illegal catch `kept`, and the mean return of each role's boats."""
    returns, tallies = _episode(world, deploy(world, sides), seed), world.fleets.tallies
    results = {name: tallies[name].astype(float) for name in TALLIES}
    means = {
        role: returns[:, agents].sum(axis=1) / max(agents.stop - agents.start, 1)
        for role, agents in world.roles.items()
    }
    return {
        "kept": results["taken"] - results["seized"],
        **results,
        **{f"{role}_return": means[role] for role in means},
    }


def adapted(world: PatrolWorld, sides: Sides, pilot: Pilot, seed: int, rounds: int = _ROUNDS) -> Tactics:
    """A rogue that steers as before, and has learned where to fish against these opponents."""
    haunts, crews = Haunts(world), deploy(world, {**sides, "rogue": Tactics(pilot)})
    for round_ in range(rounds):
        haunts.explore()
        _episode(world, crews, seed + round_, haunts)
    return Tactics(pilot, haunts.liking)


def best_adapted(
    world: PatrolWorld, sides: Sides, pilots: Sequence[Pilot], seed: int, rounds: int = _ROUNDS
) -> Tactics:
    """Of several rogues, each `adapted`, the best paid."""
    rogues = [adapted(world, sides, pilot, seed, rounds) for pilot in pilots]
    if len(rogues) == 1:
        return rogues[0]
    return max(rogues, key=lambda rogue: play_out(world, {**sides, "rogue": rogue}, seed + 99)["rogue_return"].mean())


def drawn_to(tactics: Tactics, world: PatrolWorld, role: str, liking: np.ndarray, share: float) -> Tactics:
    """The same tactics, with a share of the boats sent by another liking."""
    own = world.usual_liking(role) if tactics.liking is None else tactics.liking
    return replace(tactics, liking=(1 - share) * own / own.sum() + share * liking / liking.sum())
