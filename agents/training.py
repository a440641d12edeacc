"""Train one task's policy with Stable-Baselines3's SAC, into a run folder."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from threadpoolctl import threadpool_limits
from torch.utils.tensorboard import SummaryWriter

from darkwake.agents.checkpoints import load_checkpoint, policy_of, save_checkpoint
from darkwake.agents.episodes import roll_out
from darkwake.agents.evaluation import judged, measures_of
from darkwake.agents.evaluators import default_evaluators
from darkwake.agents.lean_sac import LeanSAC
from darkwake.agents.recipes import SacSettings
from darkwake.agents.runs import CURVES, Run
from darkwake.agents.shaping import RogueShaping
from darkwake.envs import RogueSettings, TripSettings
from darkwake.envs.sb3 import BoatVecEnv
from darkwake.envs.world import Settings, task_name
from darkwake.files import InputError
from darkwake.maps import Chart

CHECKPOINT_S = 5.0
CURVE_POINTS = 12
_CURVE_EPISODES = 64
_CURVE_SEED = 2**31
"""Beyond any recipe's seed, so that the curves' starts are not training's."""
_REFILL_STEPS = 400
"""Steps of each env that refill the replay buffer on resuming."""


def check_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"--device {name} can't be used: {str(error).splitlines()[0]}. Use --device cpu.") from None


def training_env(chart: Chart, env: Settings, sac: SacSettings, **watching: Any) -> VecEnv:
    """The task's vector env with its training aids. `watching` is `observers` and `observer_weights`."""
    if isinstance(env, TripSettings):
        env = replace(env, underway_share=max(env.underway_share, 0.8))  # or every boat would be outbound at once
    boats = BoatVecEnv(task_name(env), sac.envs, chart, env, None, sac.episode_steps, term_infos=False, **watching)
    return RogueShaping(boats, env) if isinstance(env, RogueSettings) and sac.shaping else boats


def sac_arguments(venv: VecEnv, sac: SacSettings) -> dict[str, Any]:
    return {
        "env": VecNormalize(venv, norm_obs=False, gamma=sac.gamma) if sac.normalise_rewards else venv,
        "learning_rate": lambda left: sac.learning_rate * max(min(2 * left, 1.0), sac.final_rate_share),
        "buffer_size": min(sac.buffer_size, max(sac.steps, _REFILL_STEPS * sac.envs)),
        "learning_starts": sac.random_steps,
        "batch_size": sac.batch_size,
        "gradient_steps": sac.updates,
        "target_entropy": sac.target_entropy,
        "tau": sac.tau,
        "gamma": sac.gamma,
        "ent_coef": f"auto_{float(sac.entropy_weight)!r}",
        "policy_kwargs": {"net_arch": list(sac.layers), "optimizer_kwargs": {"fused": True}},
    }


def sac_on(venv: VecEnv, sac: SacSettings, seed: int, device: str = "cpu", kind: type[SAC] = LeanSAC) -> SAC:
    """A fresh model on any vector env."""
    model = kind("MlpPolicy", **sac_arguments(venv, sac), seed=seed, device=check_device(device))
    model.set_logger(Logger(None, []))
    return model


def make_sac(
    chart: Chart,
    env: Settings,
    sac: SacSettings,
    seed: int,
    device: str = "cpu",
    kind: type[SAC] = LeanSAC,
    **watching: Any,
) -> SAC:
    """A fresh model on the task's `training_env`."""
    model = sac_on(training_env(chart, env, sac, **watching), sac, seed, device, kind)
    if isinstance(env, RogueSettings):
        with torch.no_grad():
            for network in (model.actor.latent_pi, *model.critic.q_networks, *model.critic_target.q_networks):
                next(network.parameters())[:, :2] *= sac.position_gain
    return model


@contextmanager
def lean_torch(sac: SacSettings) -> Iterator[None]:
    """Small networks spend their time on overhead: a second thread and torch's argument checks only add to it."""
    threads, checks = torch.get_num_threads(), torch.distributions.Distribution._validate_args
    torch.set_num_threads(1 if max(sac.layers) <= 128 else threads)
    torch.distributions.Distribution.set_default_validate_args(False)
    try:
        with threadpool_limits(torch.get_num_threads(), "blas"):
            yield
    finally:
        torch.set_num_threads(threads)
        torch.distributions.Distribution.set_default_validate_args(checks)


class _Keeper(BaseCallback):
    """Between updates: reports progress, writes the curves, and saves checkpoints."""

    model: SAC

    def __init__(self, run: Run, task: str, curves: SummaryWriter, report: Callable[[float], None]) -> None:
        super().__init__()
        self.run, self.task, self.curves, self.report = run, task, curves, report
        self.steps, self.saved_at, self.point = run.recipe.sac(task).steps, time.monotonic(), -1
        self.evaluators = default_evaluators()

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        self.report(self.model.num_timesteps / self.steps)
        if self.model.num_timesteps * CURVE_POINTS // self.steps > self.point:
            self._draw_curves()
        if time.monotonic() - self.saved_at > CHECKPOINT_S:
            save_checkpoint(self.model, self.run.checkpoint_path(self.task))
            self.saved_at = time.monotonic()

    def _on_training_end(self) -> None:
        self._draw_curves()

    def _draw_curves(self) -> None:
        steps, policy = self.model.num_timesteps, policy_of(self.model)
        self.point = steps * CURVE_POINTS // self.steps
        episodes = roll_out(
            self.run.chart, self.run.recipe.env(self.task), lambda _: policy.act, _CURVE_EPISODES, _CURVE_SEED
        )
        for name, value in measures_of(episodes).items():
            group = "return" if name == "mean_return" else "reward_terms" if name.startswith("term_") else "behaviour"
            self.curves.add_scalar(f"{group}/{name.removeprefix('term_')}", value, steps)
        for name, value in judged(episodes, self.evaluators).items():
            self.curves.add_scalar(f"monitoring/{name}", value, steps)
        for name, value in self.model.logger.name_to_value.items():
            self.curves.add_scalar(name, value, steps)
        self.curves.flush()


def refill(model: SAC, sac: SacSettings) -> None:
    """Fill the replay buffer of a resumed model, by its own policy."""
    model.gradient_steps, model.learning_starts = 0, 0
    model.learn(max(_REFILL_STEPS * sac.envs, 8 * sac.batch_size))
    model.gradient_steps = sac.updates


def train_policy(run: Run, task: str, device: str = "cpu", report: Callable[[float], None] = lambda _: None) -> None:
    """Train up to the recipe's steps, from the run's checkpoint if it has one. `report` is told the share done."""
    sac, checkpoint = run.recipe.sac(task), run.checkpoint_path(task)
    with lean_torch(sac):
        model, done = make_sac(run.chart, run.recipe.env(task), sac, run.recipe.seed, device), 0
        if checkpoint.exists():
            done = load_checkpoint(model, checkpoint)
            model.set_random_seed((run.recipe.seed + done) % 2**31)
            refill(model, sac)
            model.num_timesteps = done
        # `purge_step` hides the points that a killed run wrote after its last checkpoint.
        with SummaryWriter(str(run.folder / CURVES / task), purge_step=done or None) as curves:
            try:
                model.learn(sac.steps - done, _Keeper(run, task, curves, report), reset_num_timesteps=not done)
            except KeyboardInterrupt:
                save_checkpoint(model, checkpoint)
                raise
            except ValueError as error:  # the env and the policy both refuse NaN
                if all(weights.isfinite().all() for weights in model.actor.parameters()) and "finite" not in str(error):
                    raise
                raise InputError(f"Training the {task} policy diverged. Lower its learning_rate.") from None
    save_checkpoint(model, checkpoint)
    run.save_policy(task, policy_of(model))
