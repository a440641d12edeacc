"""Reference returns of SAC, PPO and the scripted policies on both envs, with the settings that `gym.make` gives.

PPO is stock Stable-Baselines3, with SAC's env steps, network, discount and training aids. Each seed has its own 500
unseen starts, the same for every policy, which is paid the env's own reward.
"""

import argparse

import numpy as np
import pandas as pd
import torch
from scipy import stats
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from darkwake.agents import Recipe
from darkwake.agents.checkpoints import policy_of
from darkwake.agents.episodes import roll_out
from darkwake.agents.evaluation import HELD_OUT_SEEDS, measures_of
from darkwake.agents.scripted import scripted_pilot
from darkwake.agents.training import lean_torch, make_sac, training_env
from darkwake.envs import TASKS
from darkwake.maps import load_chart

CHART = load_chart()


def sac(env, recipe, seed):
    policy = policy_of(make_sac(CHART, env, recipe, seed).learn(recipe.steps))
    return lambda _: policy.act


def ppo(env, recipe, seed):
    model = PPO(
        "MlpPolicy",
        VecNormalize(training_env(CHART, env, recipe), norm_obs=False, gamma=recipe.gamma),
        learning_rate=lambda left: 3e-3 * left,
        n_steps=16_384 // recipe.envs,
        batch_size=2048,
        n_epochs=4,
        gamma=recipe.gamma,
        gae_lambda=0.9,
        policy_kwargs={"net_arch": list(recipe.layers), "log_std_init": -0.5},
        seed=seed,
        device="cpu",
    )
    if "latitude" in model.env.unwrapped.world.observation_names:
        with torch.no_grad():
            for network in model.policy.mlp_extractor.children():
                network[0].weight[:, :2] *= recipe.position_gain
    model.learn(recipe.steps)
    return lambda _: lambda observations: model.predict(observations, deterministic=True)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--envs", nargs="+", choices=TASKS, default=list(TASKS))
    arguments = parser.parse_args()
    for task in arguments.envs:
        env, recipe = TASKS[task].settings(), Recipe().sac(task)
        for name, learn in {"scripted": lambda *_: scripted_pilot, "SAC": sac, "PPO": ppo}.items():
            with lean_torch(recipe):
                runs = pd.DataFrame(
                    measures_of(roll_out(CHART, env, learn(env, recipe, seed), 500, HELD_OUT_SEEDS + seed))
                    for seed in range(arguments.seeds)
                )
            returns = runs["mean_return"]
            margin = returns.sem() * stats.t.ppf(0.975, len(runs) - 1) if len(runs) > 1 else np.nan
            print(
                f"{TASKS[task].env_id:26}{name:10}{returns.mean():8.1f} ± {margin:5.1f} "
                f"({returns.min():.0f} to {returns.max():.0f}), ais_correct {runs['ais_correct'].mean():.3f}, "
                f"reached_grounds {runs['reached_grounds'].mean():.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
