"""The bundled fishing detector's recipe in 5 folds by vessel, beside a speed window, and thinned.

Each seed fits five models, in about two minutes of CPU. The docs give the mean of --seeds 0 1 2. Seed 0 also tries
thinned tracks and the model's parts.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from darkwake.detectors.activity import ActivitySettings, activity_scores
from darkwake.detectors.activity.bundling import OPEN_SETS, open_corpus
from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.labelled_sets import SETS
from darkwake.detectors.activity.training import Lessons
from darkwake.detectors.activity.validation import fit_folds, predict_at, vessels_of
from darkwake.detectors.folds import grouped_folds

FOLDS = 5
MINUTES = (5, 15, 30, 60, 120)
DESIGN_SEED = 99
"""It deals the GFW vessels into two halves. The design was first chosen by scores on one alone: see the docs."""


def speed_window(speed_kn, labels):
    """The range of speeds, in tenths of a knot, that gets most of these labels right."""
    known = ~np.isnan(labels)
    tenths = np.rint(10 * speed_kn[known].clip(0, 20)).astype(int)
    gain = np.append(0, np.cumsum(np.bincount(tenths, np.where(labels[known] > 0.5, 1, -1))))
    low, high = np.unravel_index(np.triu(gain - gain[:, None]).argmax(), (len(gain),) * 2)
    return lambda speed_kn: (np.rint(10 * speed_kn) >= low) & (np.rint(10 * speed_kn) < high)


def thinned(batch, minutes):
    """The batch with a position every so many minutes at most, and the rows that it keeps."""
    rows = Fixes.of(batch).thinned(60 * minutes)
    arrays = {name: getattr(batch, name)[rows] for name in ("time_s", "lon", "lat", "speed_kn", "course_deg")}
    return replace(batch, starts=np.searchsorted(rows, batch.starts), segment=None, receiver=None, **arrays), rows


def deal(corpus, seed):
    """Each real set's vessels into folds. The simulated boats are only ever learned from."""
    fold, vessels = np.full(len(corpus.labels), -1), vessels_of(corpus.batch)
    for source in range(len(OPEN_SETS)):
        rows = (corpus.source == source) & ~np.isnan(corpus.labels)
        count = min(FOLDS, len(np.unique(vessels[rows])))
        fold[rows] = grouped_folds(vessels[rows], count, seed, labels=corpus.labels[rows] > 0.5) if count > 1 else 0
    return fold


def out_of_fold(corpus, seed, in_depth):
    """For each variant, a figure for every labelled position that it keeps, from a model that never saw the vessel."""
    batch, everything = corpus.batch, np.arange(len(corpus.labels))
    feeds = {"ours": (batch, everything)}
    if in_depth:
        feeds["ours, no reported speed"] = (replace(batch, speed_kn=np.full(len(everything), np.nan)), everything)
        feeds |= {minutes: thinned(batch, minutes) for minutes in MINUTES}

    def fit(labels):
        lessons = Lessons.of(batch, labels, corpus.weights, ActivitySettings(seed=seed))
        window = speed_window(batch.speed_kn, np.where(corpus.source == 0, labels, np.nan))
        return lessons.fit_context(), lessons.fit_past() if in_depth else None, window

    figures = {}
    for (context, past, window), mask in fit_folds(corpus.labels, deal(corpus, seed), fit):
        runs = {name: (context, *feed) for name, feed in feeds.items()}
        runs["speed window"] = (
            SimpleNamespace(predict=lambda part, inside=window: inside(part.speed_kn)),
            *feeds["ours"],
        )
        if in_depth:
            runs["ours, trees alone"] = (replace(context, network=None), *feeds["ours"])
            runs["ours, causal"] = (past, *feeds["ours"])
        for name, (model, feed, rows) in runs.items():
            p_fishing = figures.setdefault(name, np.full(len(mask), np.nan))
            p_fishing[rows[mask[rows]]] = predict_at(model, feed, mask[rows])
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments = parser.parse_args()
    corpus = open_corpus({name: SETS[name](arguments.data / "tracks" / "fishing_labels") for name in OPEN_SETS})
    labels, known = corpus.labels, ~np.isnan(corpus.labels)
    parts = {name: known & (corpus.source == source) for source, name in enumerate(OPEN_SETS)}
    ids = np.repeat(corpus.batch.tracks["vessel_id"].to_numpy(), np.diff(corpus.batch.starts))[parts["gfw"]]
    half = np.full(len(labels), -1)
    half[parts["gfw"]] = grouped_folds(ids.astype(np.int64), 2, DESIGN_SEED)
    halves = {"gfw, design half": half == 0, "gfw, other half": half == 1}

    rows, thinning = [], []
    for seed in arguments.seeds:
        figures = out_of_fold(corpus, seed, in_depth=seed == 0)
        for part, mask in (parts | halves).items():
            for name, p in figures.items():
                kept = mask & ~np.isnan(p)
                scores = activity_scores(labels[kept], p[kept])
                if name not in MINUTES:
                    rows.append({"set": part, "model": name, "seed": seed} | scores)
                elif part in parts:
                    unthinned = activity_scores(labels[kept], figures["ours"][kept])["accuracy"]
                    thinning.append({"set": part, "minutes": name} | scores | {"same rows, unthinned": unthinned})
        print(f"seed {seed}, gfw:", activity_scores(labels[parts["gfw"]], figures["ours"][parts["gfw"]]), flush=True)
        if thinning and seed == 0:
            print(pd.DataFrame(thinning).round(3).to_string(index=False), flush=True)
    table = pd.DataFrame(rows).groupby(["set", "model"], sort=False)
    means = table.mean().drop(columns="seed").assign(seeds=table.size())
    print(means.round(3).to_string())
    ours, peer = (means.loc[("gfw", name), "accuracy"] for name in ("ours", "speed window"))
    print(f"gfw accuracy: ours {ours:.3f}, speed window {peer:.3f}; {(1 - peer) / (1 - ours):.1f}x fewer errors")


if __name__ == "__main__":
    main()
