"""The paper's two ablations, for trawl against the rest on Tianchi trips: training trips, and the sampling period."""

from dataclasses import replace

import numpy as np
from gear_data import moving_tianchi
from gear_paper import SETTINGS, by_area, compare, parse, show
from matplotlib.figure import Figure

from darkwake.detectors.gear.examples import examples_of
from darkwake.detectors.gear.paper import under_sample

PER_CLASS = (25, 75, 250)
PERIODS_MIN = (10, 20, 40, 70)
FEWEST_SAMPLES = 17
"""At the longest period, as in the paper. The same trips serve for every period."""


def thinned(examples, trips, every):
    """The same trips with only one position in `every`."""
    batch, rows = examples.batch, np.arange(0, len(examples.batch.time_s), every)
    arrays = {name: getattr(batch, name)[rows] for name in ("time_s", "lon", "lat", "speed_kn", "course_deg")}
    batch = replace(batch, **arrays, starts=np.searchsorted(rows, batch.starts), segment=None, receiver=None)
    first, end = (np.searchsorted(rows, trips[side]) for side in ("first", "end"))
    trips = trips.assign(first=first, end=end, start_s=batch.time_s[first], end_s=batch.time_s[end - 1])
    return replace(examples, batch=batch, period_s=examples.period_s * every), trips


def main():
    arguments = parse(__doc__)
    settings = replace(SETTINGS, against_rest="trawl", tune=arguments.tune, period_min=PERIODS_MIN[0])
    examples = examples_of(*moving_tianchi(arguments.data), settings)
    trips, label = examples.pieces, examples.pieces["label"].to_numpy()
    by_count = {}
    for count in PER_CLASS:
        rounds = [
            (train[under_sample(label[train], count, seed)], test[under_sample(label[test], 80)])
            for seed, (train, test) in enumerate(by_area(trips))
        ]
        scores = compare(examples, trips, rounds, arguments.methods, settings)
        by_count[2 * count] = {method: each.over_folds["accuracy"] for method, each in scores.items()}
    show("Accuracy by training trips, on the same 400 held-out trips of each class", by_count)

    trips = trips[trips["end"] - trips["first"] >= FEWEST_SAMPLES * PERIODS_MIN[-1] / PERIODS_MIN[0]]
    trips, by_period = trips.sample(300, random_state=0), {}
    for minutes in PERIODS_MIN:
        sparse = thinned(examples, trips, minutes // PERIODS_MIN[0])
        scores = compare(*sparse, by_area(trips), arguments.methods, settings)
        by_period[minutes] = {method: each.over_folds["map"] for method, each in scores.items()}
    show("mAP by minutes between positions, on the same 300 trips", by_period)

    if arguments.pictures:
        figure = Figure((11, 4.5), layout="constrained")
        panels = ((by_count, "Training trips", "Accuracy"), (by_period, "Minutes between positions", "mAP"))
        for ax, (columns, across, up) in zip(figure.subplots(1, 2), panels, strict=True):
            for k, method in enumerate(scores):
                value, low, high = np.transpose([column[method] for column in columns.values()])
                ax.errorbar(np.arange(len(value)) + 0.02 * k, value, [value - low, high - value], label=method)
            ax.set(xlabel=across, ylabel=up, xticks=range(len(columns)), xticklabels=list(columns))
        figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=8)
        figure.savefig(arguments.pictures / "gear_ablations.png")


if __name__ == "__main__":
    main()
