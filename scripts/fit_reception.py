"""Fit the reception model's defaults to raw AIS messages, and check the fit on vessels that it has not seen.

python scripts/fit_reception.py --data FOLDER
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import wasserstein_distance

from darkwake.tracks import open_tracks
from darkwake.tracks.reception import OUTAGE_H, Reception
from darkwake.tracks.reception_fit import fit_class, imitate, intervals

MESSAGES = "tracks/unlabelled/gfw_raw_messages_jan2021.parquet"


def read_classes(path: Path) -> dict[str, pd.DataFrame]:
    """The intervals of each class. Ids that several hulls share are left out: which hull fell silent is uncertain."""
    with open_tracks(path, batch_rows=10**8) as fleet:
        (batch,) = fleet.batches()
    own = ~batch.tracks["shared_id"] & (batch.tracks["hull"] == 0)
    return {kind: intervals(batch.select(own & (batch.tracks["transponder"] == kind))) for kind in "AB"}


def distances(one: pd.DataFrame, other: pd.DataFrame) -> list[float]:
    """Wasserstein distances between the log10 of all intervals at sea, and between those of outages."""
    hours = [steps.loc[~steps["moored"], "hours"] for steps in (one, other)]
    return [wasserstein_distance(*(np.log10(h[h >= least]) for h in hours)) for least in (0, OUTAGE_H)]


def held_out(steps: pd.DataFrame, splits: int) -> pd.DataFrame:
    """Fit on half of the vessels; then how far the other half lies from simulated tracks, and from that first half."""
    rng, vessels, rows = np.random.default_rng(0), steps["track"].unique(), []
    for _ in range(splits):
        fitted = steps["track"].isin(rng.choice(vessels, len(vessels) // 2, replace=False))
        known, unseen = steps[fitted], steps[~fitted]
        made = imitate(unseen[~unseen["moored"]], fit_class(known), rng)
        rows.append([distances(made, unseen), distances(known, unseen)])
    table = pd.DataFrame(np.mean(rows, axis=0).T, ["interval", "gap length"], ["simulated", "other real vessels"])
    return table.assign(ratio=table["simulated"] / table["other real vessels"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help=f"the folder that holds {MESSAGES}")
    parser.add_argument("--splits", type=int, default=10, help="random halves to check on")
    arguments = parser.parse_args()
    for kind, steps in read_classes(arguments.data / MESSAGES).items():
        outages = (~steps["moored"] & (steps["hours"] >= OUTAGE_H)).sum()
        print(f"\nClass {kind}: {steps['track'].nunique()} vessels, {len(steps):,} intervals, {outages} outages at sea")
        settings = pd.DataFrame({"fitted": asdict(fit_class(steps)), "default": asdict(Reception().of(kind))})
        print(settings.to_string(float_format="{:.3g}".format))
        if arguments.splits:
            print("Distance from unseen vessels, in log10 units:")
            print(held_out(steps, arguments.splits).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
