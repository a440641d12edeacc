"""Estimated against labelled fishing hours, on vessels that the detector did not train on, beside a speed window.

None of the labelled sets gives engine power, so there are no kW·h and no power bands here.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.detectors.activity import QUICK, ActivitySettings, fit_activity, load_activity
from darkwake.detectors.activity.labelled_sets import SETS
from darkwake.detectors.folds import grouped_folds
from darkwake.effort import EffortOptions
from darkwake.effort.agreement import agreement
from darkwake.effort.tally import Counting
from darkwake.tracks import TrackBatch

BAD_LABELS = "224082260"
"""Over half of its fishing is labelled at under 0.3 kn."""
WINDOW_KN = (1.0, 5.0)


def track_of(batch):
    return np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))


def scores(batch, labels, given):
    tally = Counting(EffortOptions())(batch, 1.0 * given, labels)
    errors = agreement(tally.moments, tally.compared).set_index("per")
    day, cell = errors.loc["vessel-day"], errors.loc["cell"]
    return {
        "vessels": batch.tracks["vessel_id"].iloc[track_of(batch)[~np.isnan(labels)]].nunique(),
        "days": day["count"],
        "labelled h": day["labelled"],
        "estimated h": day["estimated"],
        "MAE a day": day["mae"],
        "R2 of days": day["r2"],
        "MAE a cell": cell["mae"],
        "R2 of cells": cell["r2"],
    }


def out_of_fold(batch, labels, settings):
    track, found = track_of(batch), np.zeros(len(labels))
    fold = grouped_folds(batch.tracks["vessel_id"], 5)
    for each in range(5):
        tested = fold == each
        model = fit_activity(batch.select(~tested), labels[~tested[track]], settings=settings)
        found[tested[track]] = model.predict(batch.select(tested))
    return found


def two_hourly(batch, labels):
    """Labelled effort from the position nearest to each even hour, against that from all of them."""
    frame = batch.to_frame().assign(label=labels, slot=np.rint(batch.time_s / 7200))
    frame["off_s"] = np.abs(batch.time_s - 7200 * frame["slot"])
    thin = frame.loc[frame.groupby(["vessel_id", "hull", "slot"])["off_s"].idxmin()]
    counting = Counting(EffortOptions())
    tallies = (counting(batch, labels), counting(TrackBatch.from_frame(thin), thin["label"].to_numpy()))
    cells = [tally.cells.groupby(["row", "column"])["fishing_hours"].sum() for tally in tallies]
    full, rare = pd.concat(cells, axis=1).fillna(0).to_numpy().T
    r2 = 1 - np.mean((rare - full) ** 2) / full.var()
    print(
        f"\nTwo-hourly positions keep {rare.sum() / full.sum():.0%} of the labelled hours, with R2 {r2:.2f} over cells."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--folds", choices=["none", "quick", "full"], default="quick", help="refit on GFW's vessels")
    arguments = parser.parse_args()
    folder, rows = arguments.data / "tracks" / "fishing_labels", {}
    for name in ["pybossa", "france", *["gfw"] * (arguments.folds != "none")]:
        batch, labels = SETS[name](folder)
        labels = np.where((batch.tracks["vessel_id"] == BAD_LABELS).to_numpy()[track_of(batch)], np.nan, labels)
        if name == "gfw":
            found = out_of_fold(batch, labels, QUICK if arguments.folds == "quick" else ActivitySettings())
        else:
            found = load_activity().predict(batch)
        window = (batch.speed_kn >= WINDOW_KN[0]) & (batch.speed_kn < WINDOW_KN[1])
        rows[name, "detector"], rows[name, "speed window"] = scores(batch, labels, found), scores(batch, labels, window)
        rows[name, "detector"]["window's MAE / ours"] = (
            rows[name, "speed window"]["MAE a day"] / rows[name, "detector"]["MAE a day"]
        )
        if name == "pybossa":
            thinned = batch, labels
    print(pd.DataFrame(rows).T.round(2).to_string(na_rep=""))
    two_hourly(*thinned)


if __name__ == "__main__":
    main()
