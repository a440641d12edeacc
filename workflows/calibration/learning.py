"""One SAC follows the reward as it moves, so that no round of inverse RL has to train a policy afresh.

Traits are fitted before and after, with settled policies: they would chase the wobbles of one that is learning.
"""

from collections.abc import Callable
from dataclasses import astuple, replace

import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import BaseCallback

from darkwake.agents.checkpoints import policy_of
from darkwake.agents.policy import Policy
from darkwake.agents.recipes import SacSettings
from darkwake.agents.training import lean_torch, make_sac
from darkwake.envs.sb3 import BoatVecEnv
from darkwake.maps import Chart
from darkwake.workflows.calibration.matching import Matcher
from darkwake.workflows.calibration.settings import CalibrationSettings
from darkwake.workflows.calibration.traits import within_an_episode

_WARM_ROUNDS = 2
"""A run keeps its actor but need not keep its critics. For so many rounds they catch up, and the actor is held."""
_WEIGHT_STEP, _TRAIT_STEP = 0.4, 0.8
_REWARD_SHARE = 0.45
"""Of the time, for the progress bar."""
_SMOOTH_EVERY, _SMOOTH_SHARE = 10, 0.06
"""Boats are simulated with a running mean of the actor. The wobble of its updates would pass for a skipper's."""


class _Follower(BaseCallback):
    """Holds a round after each `round_updates`. The reward is linear in its terms, so past steps are paid anew."""

    model: SAC

    def __init__(
        self,
        matcher: Matcher,
        start: Policy,
        settings: CalibrationSettings,
        every: int,
        report: Callable[[float], None],
    ) -> None:
        super().__init__()
        self.matcher, self.rounds, self.every, self.report = matcher, settings.rounds, every, report
        self.start = {name: torch.tensor(weight) for name, weight in start.weights.items()}
        self.smoothed = {name: weight.copy() for name, weight in start.weights.items()}

    def _on_training_start(self) -> None:
        boats, buffer = self.training_env.unwrapped, self.model.replay_buffer
        assert isinstance(boats, BoatVecEnv) and buffer is not None
        self.boats, self.buffer = boats, buffer
        self.terms = np.zeros((*buffer.rewards.shape, len(boats.world.weights)), np.float32)

    def _on_step(self) -> bool:
        self.terms[self.buffer.pos] = self.boats.terms.T
        if self.n_calls % _SMOOTH_EVERY == 0:
            for name, weight in policy_of(self.model).weights.items():
                self.smoothed[name] += _SMOOTH_SHARE * (weight - self.smoothed[name])
        return True

    def _on_rollout_start(self) -> None:
        rounds, steps = divmod(self.n_calls, self.every)
        if rounds < _WARM_ROUNDS:
            self.model.actor.load_state_dict(self.start)
        if steps == 0 and 0 <= (done := (rounds - _WARM_ROUNDS) / self.rounds) < 1:
            self.matcher.fit_reward(Policy(self.smoothed), _WEIGHT_STEP * min(1.0, 1.8 * (1 - done) + 0.1))
            self.boats.world.weights[:] = astuple(self.matcher.reward.weights)
            self.buffer.rewards[:] = self.terms @ self.boats.world.weights
            self.model.target_entropy = self.matcher.reward.entropy
            self.report(_REWARD_SHARE * done)


class _Reporter(BaseCallback):
    def __init__(self, report: Callable[[int], None]) -> None:
        super().__init__()
        self.report = report

    def _on_step(self) -> bool:
        self.report(self.num_timesteps)
        return True


def learn(
    matcher: Matcher,
    chart: Chart,
    start: Policy,
    sac: SacSettings,
    settings: CalibrationSettings,
    seed: int,
    report: Callable[[float], None],
) -> Policy:
    """Fit the matcher's traits and reward, and give the policy that is soft-optimal for them."""
    every = -(-settings.round_updates // sac.updates)
    layers = tuple(
        len(bias) for name, bias in sorted(start.weights.items()) if name.startswith("latent") and bias.ndim == 1
    )
    steps = (_WARM_ROUNDS + settings.rounds) * every * sac.envs
    sac = replace(sac, steps=steps, layers=layers, random_steps=0)
    with lean_torch(sac):
        matcher.time_trips(start)
        for _ in range(settings.first_rounds):
            matcher.fit_traits(start, _TRAIT_STEP, slack=True)
        model = make_sac(chart, within_an_episode(matcher.settings), sac, seed)
        model.learn(steps, _Follower(matcher, start, settings, every, report))
        # By the time the weights settle, the learning rate has fallen too far for the policy to catch up with them.
        steps = -(-settings.final_updates // sac.updates) * sac.envs
        policy = policy_of(model.learn(steps, _Reporter(lambda done: report(_REWARD_SHARE * (1 + done / steps)))))
        matcher.time_trips(policy)
        for done in range(settings.last_rounds):
            matcher.fit_traits(policy, _TRAIT_STEP / (1 + done / 3))
        matcher.fit_shapes(policy, settings.shape_rounds)
    return policy
