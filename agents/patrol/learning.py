"""One role's SAC, learning in spells against whoever it is given."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from darkwake.agents.checkpoints import load_checkpoint, policy_of
from darkwake.agents.lean_sac import LeanSAC
from darkwake.agents.patrol.matches import Haunts, Sides, Tactics, deploy
from darkwake.agents.policy import Policy
from darkwake.agents.recipes import SacSettings
from darkwake.agents.training import sac_on
from darkwake.envs.patrol import ROLES, PatrolSettings
from darkwake.envs.patrol.pilots import SCRIPTED, Pilot
from darkwake.envs.patrol.sb3 import PatrolVecEnv
from darkwake.files import InputError
from darkwake.maps import Chart

_GUIDE_NOISE = 0.25
_GUIDED_UPDATES = 1500


class _Practice(PatrolVecEnv):
    """A rogue learns where to fish as it learns how to: every half episode, its grounds are weighed afresh."""

    haunts: Haunts | None = None
    _steps = 0

    def step_wait(self) -> VecEnvStepReturn:
        if self.haunts is None:
            return super().step_wait()
        if self._steps % max(self.world.settings.steps // 2, 1) == 0:
            self.haunts.explore()
        self._steps += 1
        patches, result = self.haunts.patches(), super().step_wait()
        self.haunts.note(patches, result[1])
        return result


class _GuidedSAC(LeanSAC):
    """At first, half of the boats follow a scripted pilot, with noise. Boats that only blunder about meet nothing but
    fines and wrong stops, and learn to keep out of the game."""

    guide: Pilot
    guided_steps = 0

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        actions = super()._sample_action(0, action_noise, n_envs)[1]
        if self.num_timesteps < self.guided_steps:
            guided = 0.9 * self.guide(np.asarray(self._last_obs)[::2])
            actions[::2] = np.tanh(np.arctanh(guided) + _GUIDE_NOISE * torch.randn(guided.shape).numpy())
        return actions, actions


class Learner:
    """`sac.envs` is the number of boats that learn at once, as nearly as whole worlds allow."""

    def __init__(self, role: str, chart: Chart, settings: PatrolSettings, sac: SacSettings, seed: int) -> None:
        worlds = max(round(sac.envs / settings.counts[ROLES.index(role)]), 4)
        self.role, self.env = role, _Practice(role, worlds, chart=chart, settings=settings)
        self.sac = replace(sac, envs=self.env.num_envs, buffer_size=max(sac.buffer_size, self.env.num_envs))
        self.env.haunts = Haunts(self.env.world) if role == "rogue" else None
        model = sac_on(self.env, self.sac, seed, kind=_GuidedSAC)
        assert isinstance(model, _GuidedSAC)
        self.model, model.guide = model, SCRIPTED[role]
        model.guided_steps = min(_GUIDED_UPDATES * self.sac.envs // sac.updates, sac.steps // 2)
        # SB3 would let the rate fall within each spell, and not over all of them.
        rate = self.model.lr_schedule
        self.model.lr_schedule = lambda _: rate(max(1 - self.model.num_timesteps / sac.steps, 0.0))

    def face(self, sides: Sides) -> None:
        self.env.crews = deploy(self.env.world, sides)

    def learn(self, share: float) -> None:
        """Go on until this share of all its steps is done."""
        left = round(share * self.sac.steps) - self.model.num_timesteps
        try:
            if left > 0:
                self.model.learn(left, reset_num_timesteps=False)
        except ValueError as error:  # the env refuses NaN
            if "finite" not in str(error):
                raise
            raise InputError(f"Training the {self.role} policy diverged. Lower its learning_rate.") from None

    def resume(self, checkpoint: Path, seed: int) -> None:
        """A checkpoint has no replay buffer, so the policy plays one episode in each world to refill it."""
        model, steps = self.model, load_checkpoint(self.model, checkpoint)
        model.set_random_seed(seed)
        model.num_timesteps, model.gradient_steps = steps, 0
        model.learn(self.env.world.settings.steps * self.sac.envs, reset_num_timesteps=False)
        model.num_timesteps, model.gradient_steps = steps, self.sac.updates

    @property
    def policy(self) -> Policy:
        return policy_of(self.model)

    @property
    def liking(self) -> np.ndarray:
        return self.env.haunts.liking if self.env.haunts else self.env.world.usual_liking(self.role)

    @property
    def tactics(self) -> Tactics:
        return Tactics(self.policy.act, self.liking)
