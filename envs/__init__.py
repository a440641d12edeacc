"""One batched world model, and its Gymnasium and Stable-Baselines3 faces. Importing this registers the env ids."""

import gymnasium

from darkwake.envs.rogue import RogueSettings, RogueWeights
from darkwake.envs.trip_settings import ROGUE_ROLES, ROLES, Gear, RoleShares, TripSettings, TripWeights
from darkwake.envs.world import TASKS, World

__all__ = [
    "ROGUE_ROLES",
    "ROLES",
    "TASKS",
    "Gear",
    "RogueSettings",
    "RogueWeights",
    "RoleShares",
    "TripSettings",
    "TripWeights",
    "World",
]

for _task, _name in ((TASKS["rogue"], "RogueFisher"), (TASKS["trip"], "FishingTrip")):
    gymnasium.register(
        _task.env_id,
        entry_point=f"darkwake.envs.single:{_name}Env",
        vector_entry_point=f"darkwake.envs.vector:{_name}VectorEnv",
        max_episode_steps=_task.episode_steps,
    )
