"""How soon SAC learns the demonstrator's task: ours beside SBX and stock Stable-Baselines3, all on our batched env.

Each run is a process of its own, on the same aids, network and initial gain. The policy is measured every 200 updates
with the clock stopped. `--tune` tries every candidate for every learner, on other seeds than those reported.
"""

import time

BEGAN = time.perf_counter()

import argparse  # noqa: E402
import json  # noqa: E402
import statistics  # noqa: E402
import subprocess  # noqa: E402
import sys  # noqa: E402
import tempfile  # noqa: E402
from dataclasses import replace  # noqa: E402
from pathlib import Path  # noqa: E402

TARGETS = {"of_scripted": 0.95, "ais_correct": 0.95, "reached_grounds": 0.9}
CANDIDATES = {
    "recipe": {},
    "small batches": {"envs": 512, "steps": 512_000, "batch_size": 256, "tau": 0.25, "gamma": 0.92},
    "long rounds": {"envs": 2048, "updates": 8},
    "delayed actor": {"policy_delay": 2},  # only SBX has this
}
TUNED = {"ours": "small batches", "sbx": "small batches", "sb3": "recipe"}
"""The quickest candidates. Stock SAC's time goes by its number of updates, which is least with the recipe."""


def sbx_model(chart, env, sac, seed, policy_delay):
    import jax
    import sbx

    from darkwake.agents.training import sac_arguments, training_env

    arguments = sac_arguments(training_env(chart, env, sac), sac) | {"policy_kwargs": {"net_arch": list(sac.layers)}}
    model = sbx.SAC("MlpPolicy", **arguments, policy_delay=policy_delay, seed=seed)

    def gained(weights):
        def gain(path, values):
            first = "['Dense_0']['kernel']" in jax.tree_util.keystr(path)
            return values.at[..., :2, :].multiply(sac.position_gain) if first else values

        return jax.tree_util.tree_map_with_path(gain, weights)

    actor, critics = model.policy.actor_state, model.policy.qf_state
    model.policy.actor_state = actor.replace(params=gained(actor.params))
    model.policy.qf_state = critics.replace(params=gained(critics.params), target_params=gained(critics.params))
    return model


def sbx_policy(model):
    import numpy as np

    from darkwake.agents import Policy

    layers = model.policy.actor_state.params["params"]
    names = [*(f"latent_pi.{2 * k}" for k in range(len(layers) - 2)), "mu", "log_std"]
    parts = {"weight": "kernel", "bias": "bias"}
    return Policy(
        {
            f"{name}.{ours}": np.array(layers[f"Dense_{k}"][theirs]).T
            for k, name in enumerate(names)
            for ours, theirs in parts.items()
        }
    )


def run(learner, candidate, seed, chart_file):
    """Seconds to the bar from the process's start, and from the end of the first round of updates."""
    from stable_baselines3 import SAC
    from stable_baselines3.common.callbacks import BaseCallback

    from darkwake.agents import Recipe
    from darkwake.agents.checkpoints import policy_of
    from darkwake.agents.evaluation import HELD_OUT_SEEDS, evaluate_policy
    from darkwake.agents.lean_sac import LeanSAC
    from darkwake.agents.training import lean_torch, make_sac
    from darkwake.maps import load_chart

    changes, chart, env = dict(CANDIDATES[candidate]), load_chart(chart_file), Recipe().rogue
    policy_delay = changes.pop("policy_delay", 1)
    sac = replace(Recipe().rogue_sac, **changes)
    times = {"with_start_up": float("inf"), "without": float("inf")}

    class Stopwatch(BaseCallback):
        stopped_s, started_s, checked = 0.0, None, 0

        def _on_step(self):
            now, updates = time.perf_counter(), self.model._n_updates
            now_s = now - BEGAN - self.stopped_s
            if updates and self.started_s is None:
                self.started_s = now_s
            if updates < max(self.checked + 200, 1000):
                return True
            policy, self.checked = (sbx_policy if learner == "sbx" else policy_of)(self.model), updates
            measures = evaluate_policy(policy, chart, env, 500, HELD_OUT_SEEDS)
            measures["of_scripted"] = measures["mean_return"] / measures["scripted_return"]
            if all(measures[name] >= target for name, target in TARGETS.items()):
                times.update(with_start_up=now_s, without=now_s - self.started_s, updates=updates)
            self.stopped_s += time.perf_counter() - now
            return "updates" not in times

    with lean_torch(sac):
        if learner == "sbx":
            model = sbx_model(chart, env, sac, seed, policy_delay)
        else:
            model = make_sac(chart, env, sac, seed, kind=LeanSAC if learner == "ours" else SAC)
        model.learn(sac.steps, Stopwatch(), log_interval=None)
    print(json.dumps(times))


def medians(learner, candidate, seeds, chart_file):
    command = [sys.executable, __file__, "--run", learner, candidate]
    runs = [json.loads(subprocess.check_output([*command, str(seed), chart_file])) for seed in seeds]
    result = {name: statistics.median(each[name] for each in runs) for name in ("without", "with_start_up")}
    each = ", ".join(f"{each['without']:.1f} ({each.get('updates', 'never')})" for each in runs)
    print(
        f"{learner:5}{candidate:15}{result['without']:6.1f} s, with start-up{result['with_start_up']:6.1f} s; "
        f"each seed (updates): {each}",
        flush=True,
    )
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tune", nargs="+", choices=TUNED, metavar="LEARNER")
    arguments = parser.parse_args()

    from real_charts import senegal

    from darkwake.maps import save_chart

    with tempfile.TemporaryDirectory() as scratch:
        save_chart(senegal(arguments.data), chart_file := f"{scratch}/senegal.chart")
        for learner in arguments.tune or ():
            for candidate, changes in CANDIDATES.items():
                if learner == "sbx" or "policy_delay" not in changes:
                    medians(learner, candidate, range(100, 100 + arguments.seeds), chart_file)
        if not arguments.tune:
            ours, *peers = (medians(*choice, range(arguments.seeds), chart_file) for choice in TUNED.items())
            medians("ours", "recipe", range(arguments.seeds), chart_file)  # slower to the bar, but ends higher
            for name in ours:
                print(f"{name}: {min(peer[name] for peer in peers) / ours[name]:.2f}x sooner than the faster peer")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        run(sys.argv[2], sys.argv[3], int(sys.argv[4]), sys.argv[5])
    else:
        main()
