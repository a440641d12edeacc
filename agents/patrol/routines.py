"""The scripted patrols that a learned one is set against, and their tuning."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from darkwake.agents.patrol.matches import Sides, Tactics, adapted, play_out
from darkwake.envs.patrol import PatrolWorld
from darkwake.envs.patrol.pilots import Pilot, ScriptedPatrol
from darkwake.files.settings import Strict


@dataclass(frozen=True)
class Routine(Strict):
    """All routines chase and stop suspects alike. They differ in where they look for them."""

    focus: float = 0.0
    """A patch is drawn as a station by its richness to this power."""
    depth_nm: float | None = None
    """Only patches this near the edge of the policed waters are drawn."""
    draws: int = 1
    """The next station is the longest unseen and nearest of this many."""
    patrol: ScriptedPatrol = field(default_factory=ScriptedPatrol)

    def __post_init__(self) -> None:
        self.require(0 <= self.focus <= 32 and 1 <= self.draws <= 256, "focus is 0 to 32, and draws 1 to 256")

    def tactics(self, world: PatrolWorld) -> Tactics:
        inside_nm = -world.patches["limit_nm"]
        near = True if self.depth_nm is None else inside_nm <= max(self.depth_nm, inside_nm.min())
        return Tactics(self.patrol, world.patches["richness"].astype(float) ** self.focus * near, self.draws)

    def changed(self, name: str, value: float) -> "Routine":
        if name in asdict(self.patrol):
            return replace(self, patrol=replace(self.patrol, **{name: value}))
        return replace(self, **{name: value})  # type: ignore[arg-type]


ROUTINES = {
    "random": Routine(),
    "border-sweep": Routine(focus=8, depth_nm=7),
    "effort-weighted": Routine(focus=4),
    "last-gap": Routine(focus=4, patrol=ScriptedPatrol(gap_nm=40)),
}
"""Where tuning starts, and what is used without it."""

_CHASING = {"standoff_nm": (0.0, 4.0, 10.0), "throttle": (0.5, 1.0), "suspicion": (0.2, 0.4), "chase_nm": (12.0, 30.0)}
_STATIONS = {"focus": (2.0, 4.0, 8.0, 16.0), "draws": (1, 2, 6)}
CHOICES: dict[str, dict[str, tuple[float, ...]]] = {
    "random": _CHASING,
    "border-sweep": {"depth_nm": (4.0, 7.0, 12.0), **_STATIONS, **_CHASING},
    "effort-weighted": {**_STATIONS, **_CHASING},
    "last-gap": {"gap_nm": (20.0, 40.0, 60.0), "gap_h": (0.0, 3.0), **_STATIONS, **_CHASING},
}


def kept_against(world: PatrolWorld, sides: Sides, rogue: Pilot, seed: int) -> float:
    """The illegal catch that a rogue keeps, once it has found out where to fish against these sides."""
    sides = {**sides, "rogue": adapted(world, sides, rogue, seed)}
    return float(np.mean([play_out(world, sides, seed + 50 + k)["kept"] for k in range(2)]))


def tuned(
    name: str, world: PatrolWorld, others: Sides, rogue: Pilot, seed: int, report: Callable[[], None] = lambda: None
) -> Routine:
    """Try each of a routine's `CHOICES` in turn, and keep whatever leaves the rogue less. Wrong stops don't count."""
    kept: dict[Routine, float] = {}
    best = ROUTINES[name]
    for setting, values in CHOICES[name].items():
        for routine in (best, *(best.changed(setting, value) for value in values)):
            if routine not in kept:
                kept[routine] = kept_against(world, {**others, "patrol": routine.tactics(world)}, rogue, seed)
                report()
        best = min(kept, key=kept.__getitem__)
    return best
