"""From a user's files to a model, and from files and a model to a probability for each position."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.labels import check_labels, parse_labels
from darkwake.detectors.activity.metrics import activity_scores
from darkwake.detectors.activity.model import ActivityModel, load_activity
from darkwake.detectors.activity.paper import paper_features
from darkwake.detectors.activity.training import DEFAULT, ActivitySettings, Lessons, fit_activity
from darkwake.detectors.activity.validation import Predictor, fit_folds, labelled_folds, predict_at, vessels_of
from darkwake.detectors.folds import area_blocks
from darkwake.files import InputError, check_free
from darkwake.files.progress import progress
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.fleet import Fleet, open_tracks
from darkwake.tracks.labelled import Labelled, read_labelled
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.writing import Encoder, Piece, track_writer

METHODS = ("context", "paper")
FOLDS = 5
_READING = ReadOptions()


class Trained(NamedTuple):
    model: ActivityModel
    """Its `card` says how the labels were read, and how it did in validation."""
    fleet: Fleet


class Predicted(NamedTuple):
    fishing: int
    """The positions that are more likely fishing than not."""
    fleet: Fleet


def _groups(labelled: Labelled, group: str | None, area_deg: float | None) -> tuple[np.ndarray, str]:
    """What folds keep together, and the word for it."""
    vessels = vessels_of(labelled.batch)
    if area_deg is not None:
        return area_blocks(labelled.batch.lon, labelled.batch.lat, area_deg), "areas"
    if group is None:
        return vessels, "vessels"
    codes = labelled.cells[group].cat.codes.to_numpy()
    return np.where(codes < 0, -1 - vessels, codes), f"groups of {group}"


def _fitters(
    batch: TrackBatch, groups: np.ndarray, method: str, settings: ActivitySettings
) -> tuple[Callable[[np.ndarray], Predictor], Callable[[np.ndarray], ActivityModel]]:
    """From labels: only what validation judges, and a whole model."""
    if method == "context":
        whole = partial(fit_activity, batch, settings=settings)
        return lambda labels: Lessons.of(batch, labels, None, settings).fit_context(), whole
    from darkwake.detectors.activity.paper_training import fit_paper, fit_tuned

    table, whole = paper_features(batch), partial(fit_paper, batch, groups=groups, settings=settings)
    return lambda labels: fit_tuned(table, labels, groups, settings)[0], whole


def _folds(labels: np.ndarray, groups: np.ndarray, folds: int | None, seed: int, what: str) -> np.ndarray:
    if folds == 0:
        return np.full(len(labels), -1)
    if (count := len(pd.unique(groups[~np.isnan(labels)]))) < 2:
        raise InputError(
            f"Too few {what}: all the labels are of one, and a detector must be tested on others. Label more, split "
            "by a column such as the trip (--group COLUMN) or by place (--area DEGREES), or pass --folds 0 to train "
            "without validation."
        )
    return labelled_folds(labels, groups, min(FOLDS, count) if folds is None else folds, seed, what)


def train_activity(
    sources: Sources,
    label: str,
    out: str | os.PathLike[str],
    options: ReadOptions = _READING,
    *,
    fishing: Sequence[str] = (),
    ignore: Sequence[str] = (),
    method: str = "context",
    folds: int | None = None,
    group: str | None = None,
    area_deg: float | None = None,
    settings: ActivitySettings = DEFAULT,
    overwrite: bool = False,
) -> Trained:
    """Validate a detector on the column `label`, then fit it to all the labels and save it.

    Folds keep each vessel together, or each value of the column `group`, or each square of `area_deg`. There are 5,
    or as many as there are vessels; 0 skips validation. `parse_labels` explains `fishing` and `ignore`.
    """
    if method not in METHODS:
        raise InputError(f"--method {method} is no method. Give {' or '.join(METHODS)}.")
    if group is not None and area_deg is not None:
        raise InputError("Folds can follow --group or --area, not both. Leave one out.")
    if Path(out).is_dir():
        raise InputError(f"{out} is a folder, and a model is one file. Give a name such as fleet.activity.")
    check_free(out, overwrite=overwrite)
    labelled, fleet = read_labelled(sources, [label] if group is None else [label, group], options)
    batch, where = labelled.batch, str(fleet.files[0]) if len(fleet.files) == 1 else "The tracks"
    labels, reading = parse_labels(labelled.cells[label], fishing, ignore, where=f"{where}, column {label}")
    groups, what = _groups(labelled, group, area_deg)
    try:
        known = check_labels(labels, None, len(labels))[1] > 0
        fold = _folds(labels, groups, folds, settings.seed, what)
    except InputError as error:
        raise InputError(f"{where}, column {label}: {error} {reading}") from None

    fit_fold, fit_whole = _fitters(batch, groups, method, settings)
    p_fishing, count = np.full(len(labels), np.nan), int(fold.max()) + 1
    with progress("Training") as report:
        for done, (fitted, mask) in enumerate(fit_folds(labels, fold, fit_fold), 1):
            p_fishing[mask] = predict_at(fitted, batch, mask)
            report(done / (count + 1))
        model = fit_whole(labels)
    card: dict[str, Any] = {"method": method, "label": label, "labels": reading}
    card["vessels"] = len(pd.unique(vessels_of(batch)[known]))
    card["usual_interval_s"] = Fixes.of(batch).usual_interval_s(known)
    if count:
        card["validation"] = {"folds": count, "of": what} | activity_scores(labels, p_fishing)
    model = replace(model, card=card | dict(model.card))
    model.save(out, overwrite=overwrite)
    return Trained(model, fleet)


def _judge(model: ActivityModel, encoder: Encoder, causal: bool, batch: TrackBatch) -> tuple[Piece, int]:
    p_fishing = (model.predict_causal(batch) if causal else model.predict(batch)).round(4)
    return encoder.encode_positions(batch, {"p_fishing": p_fishing}), int((p_fishing > 0.5).sum())


def predict_activity(
    sources: Sources,
    out: str | os.PathLike[str],
    model: ActivityModel | str | os.PathLike[str] | None = None,
    options: ReadOptions = _READING,
    *,
    causal: bool = False,
    cluster: str | None = None,
    overwrite: bool = False,
) -> Predicted:
    """Write the clean tracks with `p_fishing`, in the format of `out`'s extension. The model is the bundled one."""
    if Encoder.of(out).suffix in (".nmea", ".nm4"):
        raise InputError(f"{out}: NMEA has no place for p_fishing. Write .csv, .parquet or .geojson.")
    detector, fishing = model if isinstance(model, ActivityModel) else load_activity(model), 0
    with (
        track_writer(out, overwrite=overwrite) as writer,
        open_tracks(sources, options, cluster=cluster, split=True) as fleet,
    ):
        for piece, count in fleet.map(partial(_judge, detector, writer.encoder, causal), "Detecting fishing"):
            writer.append(piece)
            fishing += count
    return Predicted(fishing, fleet)
