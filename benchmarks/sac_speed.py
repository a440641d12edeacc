"""How soon our recipe learns the demonstrator's task, beside Stable-Baselines3's default SAC on the same env."""

import argparse
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from real_charts import senegal
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import BaseCallback

from darkwake.agents import Recipe
from darkwake.agents.checkpoints import policy_of
from darkwake.agents.evaluation import HELD_OUT_SEEDS, evaluate_policy
from darkwake.agents.training import lean_torch, make_sac

RECIPE = Recipe()
TARGETS = {"of_scripted": 0.95, "ais_correct": 0.95, "reached_grounds": 0.9}


def measure(model, chart):
    measures = evaluate_policy(policy_of(model), chart, RECIPE.rogue, 500, HELD_OUT_SEEDS)
    measures["of_scripted"] = measures["mean_return"] / measures["scripted_return"]
    return {name: round(measures[name], 3) for name in (*TARGETS, "border_approach")}


class Stopwatch(BaseCallback):
    """Measures the policy every so often, with the clock stopped, and notes when it first meets all three targets."""

    def __init__(self, chart, every_s, limit_s=np.inf):
        super().__init__()
        self.chart, self.every_s, self.limit_s = chart, every_s, limit_s
        self.began, self.checked_s, self.met_s = time.perf_counter(), 0, np.inf

    @property
    def seconds(self):
        return time.perf_counter() - self.began

    def _on_step(self):
        now_s = self.seconds
        if now_s - self.checked_s >= self.every_s and self.met_s == np.inf:
            measures, self.checked_s = measure(self.model, self.chart), now_s
            if all(measures[name] >= target for name, target in TARGETS.items()):
                self.met_s = now_s
            self.began = time.perf_counter() - now_s
        return now_s < self.limit_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    chart, met_s = senegal(arguments.data), []
    make_sac(chart, RECIPE.rogue, RECIPE.rogue_sac, 0).learn(5000)  # compiles the kernel, for both sides
    for seed in range(arguments.seeds):
        with lean_torch(RECIPE.rogue_sac):
            watch = Stopwatch(chart, 2)
            model = make_sac(chart, RECIPE.rogue, RECIPE.rogue_sac, seed).learn(RECIPE.rogue_sac.steps, watch)
        met_s.append(watch.met_s)
        print(
            f"seed {seed}: met after {watch.met_s:.1f} s, ended after {watch.seconds:.1f} s with",
            measure(model, chart),
            flush=True,
        )
    median_s = np.median(met_s)
    watch = Stopwatch(chart, 10, limit_s=20 * min(median_s, 60))
    peer = SAC("MlpPolicy", gym.make("darkwake/RogueFisher-v0", chart=chart), seed=0).learn(500_000, watch)
    print(f"default SAC: after {watch.seconds:.0f} s and {peer.num_timesteps:,} steps,", measure(peer, chart))
    ratio = f"{watch.met_s / median_s:.1f}x" if watch.met_s < np.inf else f"over {watch.limit_s / median_s:.0f}x"
    print(f"our median, {median_s:.1f} s, is {ratio} sooner")


if __name__ == "__main__":
    main()
