"""Average precision on the semi-synthetic border benchmark, for trained runs, with baselines and an ablation."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from darkwake.agents import load_run
from darkwake.agents.sailing import sampling
from darkwake.agents.scripted import scripted_pilot
from darkwake.scoring import RankOptions, rank_tracks
from darkwake.scoring.fitting import fit_ranker
from darkwake.scoring.labels import average_precision
from darkwake.scoring.methods import Ratio


def read_split(data, split):
    """The path of its tracks, and its labels."""
    tracks = data / "ranking" / f"border_{split}.parquet"
    return tracks, pd.read_csv(tracks.with_name(f"{tracks.stem}_labels.csv"), dtype={"mmsi": str}, index_col="mmsi")


def figures(labels, rankings):
    """Means over rankings of the same boats. The interval resamples the boats."""
    scores = [
        ranking.vessels.set_index("vessel_id")["score"].reindex(labels.index).fillna(-99).to_numpy()
        for ranking in rankings
    ]
    rogue, random = labels["rogue"].to_numpy(), np.random.default_rng(0)

    def precision(weights):
        return np.mean([average_precision(rogue, each, weights) for each in scores])

    resampled = [precision(random.multinomial(len(rogue), np.full(len(rogue), 1 / len(rogue)))) for _ in range(1000)]
    rare = np.where(rogue, 0.01 / rogue.mean(), 0.99 / (1 - rogue.mean()))
    row = {"AP": precision(None), "low": np.quantile(resampled, 0.025), "high": np.quantile(resampled, 0.975)}
    row["ROC AUC"] = np.mean([roc_auc_score(rogue, each) for each in scores])
    row |= {
        kind: precision(1.0 * (~rogue | (labels["kind"] == kind)).to_numpy())
        for kind in sorted(set(labels["kind"][rogue]))
    }
    return row | {"AP, 1 in 100": precision(rare)}


def tiers(labels, rankings):
    """The share of each kind at each tier or above, and precision if 1 boat in 100 were a rogue."""
    table = pd.concat([ranking.vessels.join(labels, on="vessel_id") for ranking in rankings])
    listed = pd.DataFrame({"inspect": table["tier"] == "inspect", "watch": table["tier"] != "none"})
    recall, alarms = listed[table["rogue"]].mean(), listed[~table["rogue"]].mean()
    lawful_days = (table["last_seen"] - table["first_seen"])[~table["rogue"]].sum() / pd.Timedelta("1D")
    summary = {
        "recall": recall,
        "precision": listed[table["rogue"]].sum() / listed.sum(),
        "precision, 1 in 100": 0.01 * recall / (0.01 * recall + 0.99 * alarms),
        "false alarms per 1,000 days": 1000 * listed[~table["rogue"]].sum() / lawful_days,
    }
    return pd.concat([listed.groupby(table["kind"].to_numpy()).mean(), pd.DataFrame(summary).T])


def ablated(run, pilot_for):
    """The ratio method, fitted to a pilot's voyages without the policy's per-step likelihoods."""
    method = Ratio(
        run, ranker=fit_ranker(run.chart, run.recipe.trip, pilot_for, None, run.recipe.ranker, run.recipe.seed)
    )
    method.switch = None
    return method


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, help="run folders, such as one for each seed")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=["dev", "test"], default="dev", help="study dev, and only report test")
    parser.add_argument("--ablation", action="store_true", help="refits two rankers for each run")
    arguments = parser.parse_args()
    tracks, labels = read_split(arguments.data, arguments.split)
    runs = [load_run(folder) for folder in arguments.runs or [None]]

    rankings = {"ratio": [rank_tracks(tracks, run) for run in runs]}
    rankings |= {f"  {run.folder.name}": [each] for run, each in zip(runs, rankings["ratio"], strict=True)}
    rankings["ratio, bundled model"] = [rank_tracks(tracks)]
    if arguments.ablation:
        rankings["learned voyages only"] = [
            rank_tracks(tracks, run, method=ablated(run, sampling(run.policy("trip")))) for run in runs
        ]
        rankings["scripted voyages only"] = [
            rank_tracks(tracks, run, method=ablated(run, scripted_pilot)) for run in runs
        ]
    rankings["rules"] = [rank_tracks(tracks, runs[0], RankOptions("rules"))]
    if demonstrators := [run for run in runs if "rogue" in run.recipe.tasks]:
        rankings["likelihood"] = [rank_tracks(tracks, run, RankOptions("likelihood")) for run in demonstrators]
    print(pd.DataFrame({name: figures(labels, each) for name, each in rankings.items()}).T.round(3).to_string())
    for name in "ratio", "ratio, bundled model":
        print(f"\n{name}", tiers(labels, rankings[name]).round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
