"""Build real zones' charts, train all that each needs, and measure the policies. Other benchmarks take these runs."""

import argparse
import time
from pathlib import Path

from real_charts import EFFORT, real_chart

from darkwake.agents import Recipe, evaluate
from darkwake.workflows.training import train


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("runs"), help="gets a run ZONE-SEED for each zone and seed")
    parser.add_argument("--zones", nargs="+", choices=["Senegal", *EFFORT], default=list(EFFORT))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    arguments = parser.parse_args()
    for zone in arguments.zones:
        chart = real_chart(arguments.data, zone)
        for seed in arguments.seeds:
            began = time.perf_counter()
            run = train(chart, Recipe(seed=seed), arguments.out / f"{zone.lower()}-{seed}", overwrite=True)
            print(f"{run.folder.name}: {time.perf_counter() - began:.0f} s")
            for task in run.recipe.tasks:
                measures = evaluate(run, task, episodes=300)
                shown = [name for name in ("ais_correct", "reached_grounds", "came_home") if name in measures]
                share = measures["mean_return"] / measures["scripted_return"]
                print(
                    f"  {task}: {share:.2f} of scripted,",
                    *(f"{name} {measures[name]:.2f}" for name in shown),
                    flush=True,
                )


if __name__ == "__main__":
    main()
