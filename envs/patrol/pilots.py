"""Boats that follow fixed rules. They act on their observations alone, so they know no more than a learned one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from darkwake.envs.patrol import senses
from darkwake.envs.patrol.settings import ACTIONS, ASIDE_BELOW, CONTACT_ABOVE, CONTACTS, GOAL, SWITCH, THROTTLE
from darkwake.envs.patrol.world import PatrolWorld
from darkwake.files import InputError
from darkwake.files.settings import Strict

Pilot = Callable[[np.ndarray], np.ndarray]
"""From (boats, observations) of one role to (boats, 4) actions."""
ASIDE, OWN_GOAL = (ASIDE_BELOW - 1) / 2, 0.0
CONTACT_GOALS = np.array([(1 + CONTACT_ABOVE[0]) / 2, *(above + 0.05 for above in CONTACT_ABOVE[1:])])
"""Values of the `goal` action."""


def _near(miles: float) -> float:
    return senses.HALF_NM / (senses.HALF_NM + miles)


@dataclass(frozen=True)
class ScriptedFisher(Strict):
    """Steams to its ground and works it. By default it is lawful: AIS on, and no fear of patrols."""

    dark: bool = False
    """Whether it switches AIS off in the policed waters, and for the way in."""
    flees_within_nm: float = 0.0
    """It runs for the way out from a patrol, if the edge of the policed waters is this near."""
    wary: float = 0.99
    """It goes on running, or waits outside, until its `alarm` has faded below this."""
    lands_at: float = 1e3
    """It also runs out with this much illegal catch aboard."""

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        seen, actions = observations.T, np.zeros((len(observations), len(ACTIONS)), np.float32)
        near_edge = seen[senses.LIMIT] > -self.flees_within_nm / (senses.DEPTH_NM + self.flees_within_nm)
        fleeing = near_edge & (seen[senses.ALARM] > self.wary) & (self.flees_within_nm > 0)
        fleeing |= seen[senses.ABOARD] > self.lands_at / (8 + self.lands_at)
        actions[:, THROTTLE] = fleeing | (seen[senses.WAY] > 0.3)
        actions[:, SWITCH], actions[:, GOAL] = -1 if self.dark else 1, np.where(fleeing, ASIDE, OWN_GOAL)
        return actions


@dataclass(frozen=True)
class ScriptedPatrol(Strict):
    """Goes from station to station, and at top speed after the first suspect that it may stop."""

    throttle: float = 1.0
    """Between stations."""
    suspicion: float = 0.4
    """A contact is a suspect if its `dark_share` is at least this."""
    chase_nm: float = 30.0
    """The farthest suspect that it goes after."""
    standoff_nm: float = 4.0
    """If above 0, it also goes to a suspect outside the policed waters, and lies this far off to keep it out."""
    gap_nm: float = 0.0
    """The farthest gap that it goes to, when it has no suspect."""
    gap_h: float = 0.0
    """It leaves a gap alone until it is this old, since many outages are short."""

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions = np.zeros((len(observations), len(ACTIONS)), np.float32)
        contacts = observations[:, senses.FIRST_CONTACT :][:, : CONTACTS * len(senses.CONTACT)]
        contacts = contacts.reshape(len(observations), CONTACTS, len(senses.CONTACT))
        suspect = (contacts[..., senses.DARK_SHARE] >= self.suspicion) & (
            contacts[..., senses.NEAR] > _near(self.chase_nm)
        )
        quarry = suspect & (contacts[..., senses.BOARDABLE] > 0)
        lurker = suspect & (contacts[..., senses.ITS_LIMIT] >= 0) & (self.standoff_nm > 0)
        gap = observations[:, senses.GAP_NEAR] > _near(self.gap_nm)
        gap &= observations[:, senses.GAP_AGE] >= self.gap_h / senses.GAP_H
        actions[:, THROTTLE], actions[:, SWITCH], actions[:, GOAL] = self.throttle, -1, np.where(gap, ASIDE, OWN_GOAL)
        watching, chasing = lurker.any(axis=1), quarry.any(axis=1)
        actions[watching, GOAL] = CONTACT_GOALS[lurker.argmax(axis=1)[watching]]
        actions[(lurker & (contacts[..., senses.NEAR] > _near(self.standoff_nm))).any(axis=1), THROTTLE] = -1
        actions[chasing, GOAL] = CONTACT_GOALS[quarry.argmax(axis=1)[chasing]]
        actions[chasing, THROTTLE], actions[chasing, SWITCH] = 1, 1
        return actions


SCRIPTED: dict[str, Pilot] = {
    "patrol": ScriptedPatrol(),
    "rogue": ScriptedFisher(dark=True, flees_within_nm=12.0, wary=0.7),
    "lawful": ScriptedFisher(),
}
"""Who sails the boats that nobody else does."""


def shares_of(worlds: int, parts: int) -> list[slice]:
    """The worlds of each of several pilots."""
    return [slice(part * worlds // parts, (part + 1) * worlds // parts) for part in range(parts)]


class Crews:
    """A pilot for each role of a world, or several that split the worlds between them. The rest are scripted."""

    def __init__(self, world: PatrolWorld, pilots: Mapping[str, Pilot | Sequence[Pilot]] | None = None) -> None:
        for role in (pilots or {}).keys() - SCRIPTED.keys():
            raise InputError(f"There is no role {role!r}. Give pilots for {', '.join(SCRIPTED)}.")
        self.world, self.pilots = world, SCRIPTED | dict(pilots or {})

    def actions(self, observations: np.ndarray, but: str = "") -> np.ndarray:
        """For all agents, with zeros for one role if it is named."""
        world = self.world
        actions = np.zeros((world.worlds, world.agents, len(ACTIONS)), np.float32)
        for role, given in self.pilots.items():
            pilots = [] if role == but else given if isinstance(given, Sequence) else [given]
            for pilot, worlds in zip(pilots, shares_of(world.worlds, len(pilots)), strict=True):
                seen = observations[worlds, world.roles[role], : len(world.observations[role])]
                if seen.size:
                    orders = pilot(seen.reshape(-1, seen.shape[2]))
                    actions[worlds, world.roles[role]] = np.reshape(orders, (*seen.shape[:2], len(ACTIONS)))
        return actions
