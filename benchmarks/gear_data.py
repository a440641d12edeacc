"""The Tianchi tracks, as the gear benchmarks use them."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.detectors.gear.runs import Runs
from darkwake.tracks.labelled import read_labelled

MOVES_DEG = 0.02


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    return parser


def moving_tianchi(data):
    """The tracks that span 0.02 degrees or more after cleaning, each with its `gear`, and the gear of each position."""
    rows = pd.read_parquet(data / "tracks" / "gear_labels" / "tianchi2020_round2.parquet")
    which, times = pd.factorize(rows["time"])
    rows["time"] = pd.to_datetime("2019" + times, format="%Y%m%d %H:%M:%S")[which]  # The file gives no year.
    labelled, _ = read_labelled(rows, ["gear"])
    batch, runs = labelled.batch, Runs(np.diff(labelled.batch.starts))
    batch.tracks["gear"] = labelled.cells["gear"].to_numpy()[runs.first]
    moves = np.maximum(runs.range(batch.lon), runs.range(batch.lat)) >= MOVES_DEG
    batch = batch.select(moves & (batch.tracks["hull"] == 0).to_numpy())
    return batch, batch.tracks["gear"].astype("category").repeat(np.diff(batch.starts))
