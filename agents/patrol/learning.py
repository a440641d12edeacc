"""One role's SAC, learning in spells against whoever it is given."""

from dataclasses import replace
from functools import partial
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
from darkwake.envs.patrol.settings import CATCH, POACHING
from darkwake.files import InputError
from darkwake.maps import Chart

_GUIDE_NOISE = 0.25
_GUIDED_SHARE = 0.3
_PATROL_LOOKAHEAD = 6
"""The steps of reward in each of a patrol's targets. One step of a chase or a watch makes too little difference."""


class _Practice(PatrolVecEnv):
    """A rogue learns where to fish as it learns how to: every half episode, its grounds are weighed afresh.

    An `aided` patrol is paid for the catch that it denies, and not its share of all poaching, which is mostly noise.
    """

    haunts: Haunts | None = None
    aided = False
    _steps = 0

    def _denied(self) -> np.ndarray:
        """(worlds, patrols): what the rogues around each patrol could have caught in the step, and did not."""
        world, step, rogues = self.world, self.last_step, self.world.roles["rogue"]
        assert step is not None
        boats, duties, patrols = world.fleets.boats, world.fleets.duties[:, rogues], world.roles["patrol"]
        could = world.patches["richness"][duties["patch"]] * np.take_along_axis(world.fleets.stocks, duties["patch"], 1)
        denied = (could * world.settings.step_h - step.terms[:, rogues, CATCH]) * duties["alarm"] * ~duties["absent"]
        lon, lat = boats["lon"][:, : world.agents], boats["lat"][:, : world.agents]
        apart = np.hypot(lon[:, patrols, None] - lon[:, None, rogues], lat[:, patrols, None] - lat[:, None, rogues])
        nearest = apart.argmin(axis=1)[:, None] == np.arange(world.settings.patrols)[:, None]
        return (nearest * denied[:, None]).sum(axis=2) * ~step.truncated[:, None]

    def step_wait(self) -> VecEnvStepReturn:
        if self.role == "patrol" and self.aided:
            observations, rewards, dones, infos = super().step_wait()
            assert self.last_step is not None
            shared = self.last_step.terms[:, self.world.roles["patrol"], POACHING]
            aid = self.world.weights[POACHING] * (self._denied() - shared)
            return observations, rewards + aid.ravel(), dones, infos
        if self.haunts is None:
            return super().step_wait()
        if self._steps % max(self.world.settings.steps // 2, 1) == 0:
            self.haunts.explore()
        self._steps += 1
        patches, result = self.haunts.patches(), super().step_wait()
        self.haunts.note(patches, result[1])
        return result


class _GuidedSAC(LeanSAC):
    """At first, half of the boats follow a guide, with noise. Boats that only blunder about meet nothing but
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
        self.env.aided = sac.shaping
        self.env.haunts = Haunts(self.env.world) if role == "rogue" else None
        kind: Any = partial(_GuidedSAC, n_steps=_PATROL_LOOKAHEAD if role == "patrol" else 1)
        model = sac_on(self.env, self.sac, seed, kind=kind)
        assert isinstance(model, _GuidedSAC)
        self.model, model.guide = model, SCRIPTED[role]
        model.guided_steps = round(_GUIDED_SHARE * sac.steps)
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
