"""What calibration gains: a hidden reward recovered, realism on unseen boats, and the ranking's average precision.

Each part starts from an uncalibrated model, which has `FishingTrip-v0`'s own settings. Runs are kept in `--runs`, and
used again if they are there.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from ranking_quality import figures, read_split, tiers
from realism import FLEETS, measure

from darkwake.agents import Recipe, load_run
from darkwake.agents.checkpoints import policy_of
from darkwake.agents.episodes import roll_out
from darkwake.agents.recipes import TRIP_SAC
from darkwake.agents.runs import new_run
from darkwake.agents.synthetic import generate
from darkwake.agents.training import lean_torch, make_sac
from darkwake.envs import TripSettings, TripWeights
from darkwake.maps import load_chart
from darkwake.scoring import rank_tracks
from darkwake.workflows.calibration import calibrate, fit_fleet
from darkwake.workflows.calibration.realism import distances
from darkwake.workflows.training import finish_run

CONTROL = TripSettings(weights=TripWeights(turning=1.92)), 4_096_000
"""What calibration would give if tracks told it nothing: its prior's weights, trained for as many steps."""
EPISODES = 1000
RELATIVE = "catch", "fuel", "turning"
KINDS = {"": 0.1, ", lawful only": 0.0}


def trained(folder, trip, seed, steps=TRIP_SAC.steps):
    """A run with its trip policy, and no curves. `finish_run` adds the ranker."""
    if not (folder / "trip.safetensors").exists():
        recipe = Recipe(seed, ("trip",), trip=trip, trip_sac=replace(TRIP_SAC, steps=steps))
        with new_run(folder, load_chart(), recipe, overwrite=True) as run, lean_torch(recipe.trip_sac):
            model = make_sac(run.chart, trip, recipe.trip_sac, seed)
            run.save_policy("trip", policy_of(model.learn(recipe.trip_sac.steps)))
    return load_run(folder)


def uncalibrated(runs, seed):
    return finish_run(trained(runs / f"uncalibrated-{seed}", TripSettings(), seed))


def fitted(folder, tracks, start, seed, **options):
    """As `calibrate`, without the ranker and the report."""
    if not folder.exists():
        fit = fit_fleet(tracks, start, seed=seed, **options)
        with new_run(folder, fit.chart, fit.recipe) as run:
            run.save_policy("trip", fit.policy)
    return load_run(folder)


def hidden_weights(seed):
    """Catch and progress, and then fuel and turning as shares of progress: each even on a log scale."""
    low, high = np.log([[1.5, 1.2, 0.05, 0.1], [4.5, 3.0, 0.7, 2.0]])
    catch, progress, fuel, turning = np.exp(np.random.default_rng(seed).uniform(low, high)).tolist()
    return catch, progress, fuel * progress, turning * progress


def recovery(arguments, scratch):
    """The tracks are all that calibration gets: with their outages, a few rogues, and no gears or labels."""
    start, control, rows = (
        uncalibrated(arguments.runs, 0),
        trained(arguments.runs / "control", CONTROL[0], 0, CONTROL[1]),
        {},
    )
    for seed in arguments.seeds:
        hidden = TripSettings(weights=TripWeights(*arguments.hidden or hidden_weights(seed)))
        true = trained(arguments.runs / f"hidden-{seed}", hidden, seed + 100)
        fleet = generate(scratch / f"{seed}.parquet", model=true, vessels=1000, days=5, rogue_share=0.05, seed=seed)
        recovered = fitted(arguments.runs / f"recovered-{seed}", fleet.tracks, start, seed)
        returns = {}
        for name, run in ("true", true), ("start", start), ("control", control), ("recovered", recovered):
            act = run.policy("trip").act
            returns[name] = roll_out(true.chart, hidden, lambda _, act=act: act, EPISODES, 2**32).mean_return
        rows[seed] = {"true return": returns["true"]} | {
            name: returns[name] / returns["true"] for name in [*returns][1:]
        }
        for name, weights in ("true", hidden.weights), ("found", recovered.recipe.trip.weights):
            rows[seed] |= {f"{name} {term}": getattr(weights, term) / weights.progress for term in RELATIVE}
    print("\nReturns under the hidden weights, of the true policy's (target: 0.95 or more); weights, of progress's")
    print(pd.DataFrame(rows).round(3).to_string())


def splits(data):
    """For each split of a real fleet: its tracks, the rows that calibration sees, its options, and days to generate."""
    tianchi = pd.read_parquet(data / "tracks/gear_labels/tianchi2020_round2.parquet").rename(
        columns={"id": "vessel_id"}
    )
    tianchi["time"] = pd.to_datetime("2019" + tianchi["time"], format="%Y%m%d %H:%M:%S")
    # An id is five days of a boat that has no id of its own, so the halves are squares of sea, where the tracks lie.
    middle = tianchi.groupby("vessel_id")[["lon", "lat"]].transform("median")
    yield "tianchi", tianchi, (middle // 0.5).sum(axis=1) % 2 == 0, {"gear": "gear"}, 5
    jiggers = pd.read_parquet(data / FLEETS["jiggers"])
    for left_out in sorted(jiggers["ssvid"].unique()):
        yield f"jiggers-without-{left_out}", jiggers, jiggers["ssvid"] != left_out, {}, 30


def realism(arguments, scratch):
    """Fleets are generated with the defaults, and so with 10% of rogues, and then again with none."""
    seed = arguments.seeds[0]
    start = uncalibrated(arguments.runs, seed)
    for name, tracks, known, options, days in splits(arguments.data):
        seen, unseen = scratch / f"{name}-seen.parquet", scratch / f"{name}-unseen.parquet"
        tracks[known].to_parquet(seen)
        tracks[~known].to_parquet(unseen)
        fleets = {"the real boats that it saw": measure(seen)}
        run = fitted(arguments.runs / f"{name}-{seed}", seen, start, seed, **options)
        for (when, model), (kind, share) in product([("uncalibrated", start), ("calibrated", run)], KINDS.items()):
            size = {"vessels": 7500 // days, "days": days, "rogue_share": share}
            made = generate(scratch / "made.parquet", model=model, seed=seed, overwrite=True, **size)
            fleets[when + kind] = measure(made.tracks)
        for half, real in ("unseen", measure(unseen)), ("seen", fleets["the real boats that it saw"]):
            table = pd.DataFrame({fleet: distances(spreads, real) for fleet, spreads in fleets.items()}).T
            for kind in KINDS:
                table.loc[f"ratio{kind}"] = table.loc[f"calibrated{kind}"] / table.loc[f"uncalibrated{kind}"]
            print(f"\nDistances from the {half} boats of {name} (target on unseen boats: ratios of 0.5 or less)")
            print(table.round(3).to_string(), flush=True)


def ranking(arguments, scratch):
    """Calibration never sees a label, nor a track of the test."""
    (tracks, labels), runs = read_split(arguments.data, arguments.split), {"uncalibrated": [], "calibrated": []}
    for seed in arguments.seeds:
        start, folder = uncalibrated(arguments.runs, seed), arguments.runs / f"calibrated-{seed}"
        if not folder.exists():
            began_s, began_cpu_s = time.perf_counter(), time.process_time()
            calibrate(read_split(arguments.data, "dev")[0], folder, start, seed=seed)
            took_s, cpu_s = time.perf_counter() - began_s, time.process_time() - began_cpu_s
            print(f"Calibrating took {took_s:.0f} s, and {cpu_s:.0f} s of CPU (target: 900 s or less)")
        runs["uncalibrated"].append(start)
        runs["calibrated"].append(load_run(folder))
    rankings = {name: [rank_tracks(tracks, run) for run in each] for name, each in runs.items()}
    rows = {name: figures(labels, each) for name, each in rankings.items()}
    for name, each in rankings.items():
        rows |= {
            f"  {name}, seed {seed}": figures(labels, [one]) for seed, one in zip(arguments.seeds, each, strict=True)
        }
    print(f"\nborder_{arguments.split}, semi-synthetic (target on the test: 0.75 or more)")
    print(pd.DataFrame(rows).T.round(3).to_string())
    print(f"Ratio of the average precisions: {np.divide(rows['calibrated']['AP'], rows['uncalibrated']['AP']):.3f}")
    for name, each in rankings.items():
        print(f"\n{name}", tiers(labels, each).round(3).to_string(), sep="\n")


def main():
    parts = {part.__name__: part for part in (recovery, realism, ranking)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="ranking")
    parser.add_argument("--data", type=Path, required=True, help="the folder of real data")
    parser.add_argument("--runs", type=Path, help="where runs are kept; a temporary folder by default")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="realism uses the first")
    parser.add_argument("--hidden", type=float, nargs=4, help="catch, progress, fuel and turning; drawn by default")
    parser.add_argument("--split", choices=["dev", "test"], default="dev", help="study dev, and only report test")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.runs = arguments.runs or Path(scratch)
        parts[arguments.part](arguments, Path(scratch))


if __name__ == "__main__":
    main()
