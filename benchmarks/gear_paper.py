"""The paper's two experiments on Tianchi trips, in 5 folds of 1° blocks, beside the default on the same trips."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from gear_data import moving_tianchi, parser_for
from matplotlib.figure import Figure

from darkwake.detectors.folds import grouped_folds, splits
from darkwake.detectors.gear import GearSettings, Method
from darkwake.detectors.gear.ensemble import MovementClassifier
from darkwake.detectors.gear.examples import examples_of
from darkwake.detectors.gear.movement import movement_features
from darkwake.detectors.gear.paper import fit_paper, paper_features, under_sample
from darkwake.detectors.gear.pictures import draw_confusion, draw_det, draw_roc
from darkwake.detectors.gear.scores import score

SETTINGS = GearSettings(Method.rf, area_deg=1.0)


def parse(description):
    parser = parser_for(description)
    parser.add_argument("--bigru", action="store_true", help="with the BiGRU and the fusions, which take minutes")
    parser.add_argument("--tune", action="store_true", help="search the paper's grids in each fold, which takes hours")
    parser.add_argument("--pictures", type=Path, help="a folder for the pictures")
    arguments = parser.parse_args()
    arguments.methods = [m for m in Method if m.from_paper and (arguments.bigru or "bigru" not in m)]
    if arguments.pictures:
        arguments.pictures.mkdir(parents=True, exist_ok=True)
    return arguments


def compare(examples, trips, rounds, methods, settings):
    """Each method's scores over some rounds, each of which is the rows of `trips` to train on and those to test."""
    batch, label, group = examples.batch, trips["label"].to_numpy(), trips["group"].to_numpy()
    theirs = paper_features(batch, trips, examples.period_s, methods[-1])
    ours = movement_features(batch, trips, examples.period_s)
    chances, tested = {method: [] for method in (*methods, Method.movement)}, []
    for fold, (train, test) in enumerate(rounds):
        fitted = fit_paper(theirs[train], label[train], group[train], examples.classes, settings, methods)
        for method, classifier in fitted.items():
            chances[method].append(classifier.probabilities(theirs[test]))
        default = MovementClassifier.fit(ours[train], label[train], np.ones(len(train)), settings)
        chances[Method.movement].append(default.probabilities(ours[test]))
        tested.append(trips.iloc[test].assign(fold=fold))
    held = {method: np.concatenate(parts) for method, parts in chances.items()}
    return {str(m): score(pd.concat(tested), p, p.argmax(axis=1), examples.classes) for m, p in held.items()}


def by_area(trips):
    return list(splits(grouped_folds(trips["group"], 5, labels=trips["label"])))


def show(title, columns):
    """A table of intervals by method, and the default's ratio to the best of the paper's in the first column."""
    first = {method: figure.value for method, figure in next(iter(columns.values())).items()}
    ours, peer = first.pop("movement"), max(first.values())
    table = pd.DataFrame({name: {m: str(figure) for m, figure in column.items()} for name, column in columns.items()})
    print(
        f"\n{title}\n{table.to_string()}\nDefault {ours:.3f}, best of the paper's {peer:.3f}, ratio {ours / peer:.2f}"
    )


def main():
    arguments = parse(__doc__)
    batch, labels = moving_tianchi(arguments.data)
    settings = replace(SETTINGS, tune=arguments.tune)
    examples = examples_of(batch, labels, settings)
    print("Trips:", examples.account)
    print("With the paper's strict curation:", examples_of(batch, labels, replace(settings, strict=True)).account)

    trips = examples.pieces.iloc[under_sample(examples.pieces["label"].to_numpy(), 260)]
    several = compare(examples, trips, by_area(trips), arguments.methods, settings)
    show(
        "260 trips of each gear: means of the folds",
        {"accuracy": {m: s.over_folds["accuracy"] for m, s in several.items()}},
    )

    examples = examples_of(batch, labels, replace(settings, against_rest="trawl"))
    trips = examples.pieces.sample(900, random_state=0)
    trawl = compare(examples, trips, by_area(trips), arguments.methods, settings)
    show(
        "Trawl against the rest, 900 trips in their own proportions",
        {
            "mAP, mean of the folds": {m: s.over_folds["map"] for m, s in trawl.items()},
            "EER": {m: s.by_class["trawl"]["eer"] for m, s in trawl.items()},
        },
    )
    if arguments.pictures:
        figure = Figure((15, 9.5), layout="constrained")
        top, bottom = figure.subplots(2, 3)
        shown = [m for m in ("rf", "bigru", "rf+bigru", "svm", "mlp") if m in several][:3]
        for ax, method in zip(top, shown, strict=True):
            draw_confusion(ax, several[method].confusion)
            ax.set_title(f"Confusion of {method}")
        draw_roc(bottom[0], several[shown[-1]].curves)
        draw_roc(bottom[1], {m: s.curves["trawl"] for m, s in trawl.items()})
        draw_det(bottom[2], {m: s.curves["trawl"] for m, s in trawl.items()})
        for ax, title in zip(bottom, (f"ROC of {shown[-1]}", "ROC of trawl", "DET of trawl"), strict=True):
            ax.set_title(title)
        figure.savefig(arguments.pictures / "gear_paper.png")


if __name__ == "__main__":
    main()
