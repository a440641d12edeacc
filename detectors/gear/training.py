"""From labelled tracks to a gear model, and its validation on vessels or areas that it has not seen."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from darkwake.detectors.folds import grouped_folds, splits
from darkwake.detectors.gear.examples import Examples, examples_of
from darkwake.detectors.gear.model import Classifier, GearModel, features_of, pieces_for, pooled, verdicts
from darkwake.detectors.gear.network import Network
from darkwake.detectors.gear.profile import profile_examples
from darkwake.detectors.gear.scores import Scores, score
from darkwake.detectors.gear.settings import UNKNOWN, GearSettings, Method
from darkwake.files import InputError, new_files
from darkwake.files.progress import progress
from darkwake.files.workers import side_by_side
from darkwake.tracks.labelled import read_labelled
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.reader import Sources

_DEFAULTS, _READ_DEFAULTS = GearSettings(), ReadOptions()
_PROFILES_A_PIECE, _MOST_PROFILES = 40, 20_000


@dataclass(frozen=True, eq=False)
class Validation:
    vessels: Scores
    trips: Scores
    held_out: pd.DataFrame
    """A row for each gear of each vessel: `vessel_id`, `group`, `fold`, the `label`, the `gear` said, and `p_CLASS`."""


@dataclass(frozen=True, eq=False)
class Trained:
    model: GearModel
    validation: Validation | None
    notes: list[str]
    """What the user should be told."""


def _require_each_class(examples: Examples, label: np.ndarray, problem: str) -> None:
    for missing in np.setdiff1d(np.arange(len(examples.classes)), label)[:1]:
        raise InputError(f"Too few vessels of {examples.classes[missing]}: {problem}. Add more, or leave it out.")


def _fit_network(examples: Examples, pieces: pd.DataFrame, settings: GearSettings) -> Network:
    count = min(_PROFILES_A_PIECE * len(pieces), _MOST_PROFILES)
    inputs, piece = profile_examples(examples.batch, pieces, count, settings.trips, settings.seed)
    label, weights = pieces["label"].to_numpy()[piece], pieces["weight"].to_numpy()[piece]
    _require_each_class(examples, label, f"none is under way for {settings.trips.shortest_h:g} h with a known speed")
    return Network.fit(
        inputs, label, weights / np.bincount(label, weights)[label], units=32, decay=0.3, seed=settings.seed
    )


def _fit_classifier(
    examples: Examples, pieces: pd.DataFrame, features: Any, settings: GearSettings
) -> Classifier | None:
    label, method = pieces["label"].to_numpy(), settings.method
    if method.from_paper:
        from darkwake.detectors.gear.paper import fit_paper

        return fit_paper(features, label, pieces["group"].to_numpy(), examples.classes, settings)[method]
    if method is Method.movement:
        from darkwake.detectors.gear.ensemble import MovementClassifier

        return MovementClassifier.fit(features, label, pieces["weight"].to_numpy(), settings)
    return None


def _fit(examples: Examples, features: Any, rows: np.ndarray, settings: GearSettings) -> GearModel:
    pieces = examples.pieces.iloc[rows]
    fit_classifier = partial(_fit_classifier, examples, pieces, features[rows], settings)
    fit_network = partial(_fit_network, examples, pieces, settings)
    if settings.method.from_paper:  # Those share out the cores themselves, and an interrupt must reach a long fit.
        classifier, network = fit_classifier(), fit_network()
    else:
        for library in ("sklearn.neural_network", *["lightgbm"] * (settings.method is Method.movement)):
            import_module(library)  # Two threads that import parts of one package can deadlock.
        classifier, network = side_by_side(fit_classifier, fit_network)
    return GearModel(
        examples.classes, settings.method, settings.trips, examples.period_s, settings.unsure_below, network, classifier
    )


def _fold_count(examples: Examples, settings: GearSettings) -> int:
    return int(np.clip(examples.cases["group"].nunique(), 2, 5)) if settings.folds is None else settings.folds


def folds_of(examples: Examples, settings: GearSettings) -> np.ndarray:
    """Each case's fold. Every fold leaves some of each class to train on."""
    cases, what, folds = examples.cases, settings.groups, _fold_count(examples, settings)
    fold = grouped_folds(cases["group"], folds, settings.seed, labels=cases["label"], what=what)
    for each in range(folds):
        left = examples.pieces["label"].to_numpy()[fold[examples.pieces["case"]] != each]
        _require_each_class(examples, left, f"those that can be judged are all in one fold of {what}")
    return fold


def validation_of(examples: Examples, fold: np.ndarray, chances: np.ndarray, settings: GearSettings) -> Validation:
    """Score each piece's held-out probabilities, by trip and pooled by vessel."""
    cases, classes = examples.cases.assign(fold=fold), examples.classes
    pieces = examples.pieces.assign(fold=fold[examples.pieces["case"]])
    used, trip = pieces_for(settings.method, pieces), pieces["trip"].to_numpy()
    by_case = pooled(chances[used.index], used["hours"].to_numpy(), used["case"].to_numpy(), len(cases))
    said, names = verdicts(by_case, settings.unsure_below), np.array([*classes, UNKNOWN])
    held_out = cases[["vessel_id", "group", "fold"]].assign(label=names[cases["label"]], gear=names[said])
    return Validation(
        score(cases, by_case, said, classes),
        score(pieces[trip], chances[trip], verdicts(chances[trip], settings.unsure_below), classes),
        held_out.join(pd.DataFrame(by_case, columns=[f"p_{name}" for name in classes])),
    )


def cross_validate(
    examples: Examples, settings: GearSettings, features: Any = None, done: Callable[[int], None] = lambda folds: None
) -> Validation:
    """Everything that is fitted or tuned is so within each fold. `done` is told how many folds are."""
    fold, pieces = folds_of(examples, settings), examples.pieces
    features = _features(examples, settings) if features is None else features
    chances = np.full((len(pieces), len(examples.classes)), np.nan)
    for number, (train, test) in enumerate(splits(fold[pieces["case"]]), 1):
        model = _fit(examples, features, train, settings)
        chances[test] = model.judge(examples.batch, pieces.iloc[test], features[test])[0]
        done(number)
    return validation_of(examples, fold, chances, settings)


def _features(examples: Examples, settings: GearSettings) -> Any:
    if settings.method is Method.profile:
        return np.zeros((len(examples.pieces), 0))
    return features_of(settings.method, examples.batch, examples.pieces, examples.period_s)


def fit_gear(examples: Examples, settings: GearSettings = _DEFAULTS) -> Trained:
    """Validate, then fit on everything. `examples` come from `examples_of` with the same settings."""
    folds, validation = _fold_count(examples, settings), None
    # The networks' products are so small that BLAS's threads would only wait for each other.
    with progress("Training") as report, threadpool_limits(None if settings.method.from_paper else 1, "blas"):
        features = _features(examples, settings)
        if folds:
            validation = cross_validate(examples, settings, features, lambda done: report(done / (folds + 1)))
        model = _fit(examples, features, np.arange(len(examples.pieces)), settings)
    counts = np.bincount(examples.cases["label"].to_numpy()[examples.pieces["case"].unique()]).tolist()
    card = {"settings": asdict(settings), "vessels": dict(zip(examples.classes, counts, strict=True))}
    card |= {"trips": examples.account, "chosen": getattr(model.classifier, "chosen", {})}
    if validation:
        card["validation"] = {"folds": folds, "of": settings.groups}
        card["validation"] |= {"vessels": validation.vessels.to_dict(), "trips": validation.trips.to_dict()}
    return Trained(replace(model, card=card), validation, examples.notes)


def report_beside(out: str | os.PathLike[str]) -> Path:
    return Path(f"{Path(out)}.html")


def train_gear(
    sources: Sources,
    label: str,
    out: str | os.PathLike[str],
    settings: GearSettings = _DEFAULTS,
    options: ReadOptions = _READ_DEFAULTS,
    *,
    overwrite: bool = False,
) -> Trained:
    """Learn the gear in the column `label`. Write the model to `out`, and its report to `out` plus `.html`."""
    from darkwake.detectors.gear.report import report_page

    with new_files([out, report_beside(out)], overwrite=overwrite) as (model_path, page):
        labelled, fleet = read_labelled(sources, [label], options)
        files = f" of {fleet.files[0]}{' and the other files' * (len(fleet.files) > 1)}" if fleet.files else ""
        examples = examples_of(labelled.batch, labelled.cells[label], settings, f"The column {label}{files}")
        trained = fit_gear(replace(examples, notes=[*fleet.notes, *examples.notes]), settings)
        trained.model.save(model_path)
        page.write_text(report_page(trained, Path(out).name), encoding="utf-8")
    return trained
