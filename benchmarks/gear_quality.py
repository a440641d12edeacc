"""The default gear model against speed statistics, on the Tianchi tracks that move, in the same folds of 1° blocks."""

import lightgbm
import numpy as np
import pandas as pd
from gear_data import moving_tianchi, parser_for
from sklearn.metrics import recall_score

from darkwake.detectors.folds import grouped_folds, splits
from darkwake.detectors.gear import GearSettings
from darkwake.detectors.gear.examples import examples_of
from darkwake.detectors.gear.runs import Runs
from darkwake.detectors.gear.training import cross_validate

DESIGN_SEED = 1000
"""This deals the blocks into two halves. The default method was designed on the first alone."""


def speed_statistics(batch):
    """Each track's moments and quantiles of speed, its share of positions in ten bands, and its mean change."""
    runs, speed = Runs(np.diff(batch.starts)), batch.speed_kn
    quantiles = pd.Series(speed).groupby(runs.run).quantile([0.1, 0.25, 0.5, 0.75, 0.9, 1]).unstack().to_numpy().T
    shares = runs.histogram(np.searchsorted([0.5, 1, 2, 3, 4, 5, 6, 8, 10], speed), 10) / runs.counts
    columns = [runs.mean(speed), runs.std(speed), *quantiles, *shares, runs.mean(np.abs(runs.step(speed)))]
    return pd.DataFrame(np.transpose(columns), batch.tracks["vessel_id"])


def baseline(statistics, label, fold):
    """Boosted trees, with the classes made equally likely in the same way as ours."""
    said, (classes, number) = np.empty(len(label), object), np.unique(label, return_inverse=True)
    parameters = {"objective": "multiclass", "num_class": len(classes), "num_leaves": 15, "max_bin": 63}
    for train, test in splits(fold):
        rows = lightgbm.Dataset(statistics[train], number[train])
        trees = lightgbm.train(parameters | {"num_threads": 1, "verbose": -1}, rows, 40)
        said[test] = classes[(trees.predict(statistics[test]) / np.bincount(number[train])).argmax(axis=1)]
    return said


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the folds")
    parser.add_argument("--fold-by", default="area", choices=["area", "vessel"])
    parser.add_argument("--method", default="movement")
    arguments = parser.parse_args()
    batch, labels = moving_tianchi(arguments.data)
    statistics, results = speed_statistics(batch), []
    for seed in arguments.seeds:
        settings = GearSettings(arguments.method, area_deg=1.0 if arguments.fold_by == "area" else None, seed=seed)
        validation = cross_validate(examples := examples_of(batch, labels, settings), settings)
        held = validation.held_out
        assert len(held) == len(batch.tracks), "every track that moves counts, and an unknown is wrong"
        label = held["label"].to_numpy(object)
        theirs = baseline(statistics.loc[held["vessel_id"]].to_numpy(), label, held["fold"].to_numpy())
        parts = {"all": np.ones(len(held), bool)}
        if arguments.fold_by == "area":
            parts["unseen in design"] = grouped_folds(held["group"], 2, DESIGN_SEED, labels=label) == 1
        for part, rows in parts.items():
            ours, peer = (
                recall_score(label[rows], said[rows], labels=list(examples.classes), average="macro")
                for said in (held["gear"].to_numpy(object), theirs)
            )
            results.append((part, seed, rows.sum(), ours, peer, ours / peer))
        print(f"Seed {seed}, {held['group'].nunique()} groups:", validation.vessels.confusion, sep="\n")
        print("By track:", *(f"{name} {figure};" for name, figure in validation.vessels.overall.items()))
        print("By trip:", *(f"{name} {figure};" for name, figure in validation.trips.overall.items()))
        print(
            "Trawl, by track:", *(f"{name} {figure};" for name, figure in validation.vessels.by_class["trawl"].items())
        )
    table = pd.DataFrame(results, columns=["blocks", "seed", "tracks", "ours", "speed statistics", "ratio"])
    print("\nBalanced accuracy:", table.round(3).to_string(index=False), sep="\n")
    print(table.drop(columns="seed").groupby("blocks").mean().round(3))


if __name__ == "__main__":
    main()
