"""Patrol boats, rogues and lawful fishers in one world: the model behind `darkwake.envs.patrol_v0`."""

from darkwake.envs.patrol.senses import OBSERVATIONS
from darkwake.envs.patrol.settings import ACTIONS, ROLES, TERMS, PatrolBoat, PatrolSettings, PatrolWeights
from darkwake.envs.patrol.world import PatrolWorld

__all__ = ["ACTIONS", "OBSERVATIONS", "ROLES", "TERMS", "PatrolBoat", "PatrolSettings", "PatrolWeights", "PatrolWorld"]
