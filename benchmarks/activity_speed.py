"""Positions a second of CPU time, for features and prediction, beside pandas' rolling windows and LightGBM."""

import argparse
import time
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
from peers import rolling_features
from threadpoolctl import threadpool_limits

from darkwake.detectors.activity import load_activity
from darkwake.detectors.activity.labelled_sets import SETS

BOATS, STEPS = 4096, 100


def follow(model):
    running, rng, place = model.running(BOATS), np.random.default_rng(0), np.zeros((2, BOATS))
    heard = np.ones(BOATS, bool)
    for step in range(STEPS):
        place += rng.uniform(-0.02, 0.03, place.shape)
        running.update(heard, 1200.0 * step, *place, rng.uniform(0, 10, BOATS), 0.0)


def rate(job, count):
    """The better of two runs, of which the first may compile."""
    seconds = []
    for _ in range(2):
        began = time.process_time()
        job()
        seconds.append(time.process_time() - began)
    return count / min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    batch, labels = SETS["gfw"](parser.parse_args().data / "tracks" / "fishing_labels")
    model, known, count = load_activity(), ~np.isnan(labels), len(labels)
    rows = lightgbm.Dataset(rolling_features(batch.to_frame())[known], labels[known] > 0.5)
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, rows)
    with threadpool_limits(1):
        peer = rate(lambda: booster.predict(rolling_features(batch.to_frame()), num_threads=1), count)
        print(f"{'pandas and 100 LightGBM trees':32}{peer:12,.0f} positions a second")
        for name, job in {"predict": model.predict, "predict_causal": model.predict_causal}.items():
            ours = rate(partial(job, batch), count)
            print(f"{name:32}{ours:12,.0f} positions a second; {ours / peer:.1f}x", flush=True)
        print(f"{f'running, {BOATS:,} boats':32}{rate(partial(follow, model), BOATS * STEPS):12,.0f} updates a second")


if __name__ == "__main__":
    main()
