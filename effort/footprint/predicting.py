"""From cells and harbours to a validated footprint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from darkwake.effort.covariates import is_number
from darkwake.effort.footprint.cells import CellTable, read_cells, read_new_cells
from darkwake.effort.footprint.harbours import read_harbours
from darkwake.effort.footprint.kriging import Kriging
from darkwake.effort.footprint.layers import hours_in_cells, read_land
from darkwake.effort.footprint.settings import FootprintSettings, Layers
from darkwake.effort.footprint.validation import Fit, Model, Validation, agreement, blocks_of, deal, summarise, trials
from darkwake.effort.footprint.waters import Waters, gather
from darkwake.effort.lattice import Lattice
from darkwake.effort.sheets import TableLike
from darkwake.files import InputError
from darkwake.files.progress import progress
from darkwake.files.workers import in_threads
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.sources import StrPath

_OUT_OF_REACH_NM = 300.0
_MOSTLY_UNSEEN = 2.0
"""Where the whole fleet has this many times the tracked part's influence, most of the effort was never observed."""


@dataclass(frozen=True)
class Footprint:
    predicted: pd.DataFrame
    """`lon`, `lat`, each target, its `_mean` and `_tracked`, `extrapolated` and `outside`."""
    segments: list[str]
    lattice: Lattice
    """Of the predicted cells."""
    cells: pd.DataFrame
    """The training cells: `lon`, `lat`, the covariates and the segments' effort."""
    covariates: list[str]
    left_out: dict[str, str]
    """The table's other columns, and why each is no covariate."""
    validation: Validation
    block_deg: tuple[float, float]
    choices: dict[str, Any]
    """What the final model chose on its own validation cells."""
    kappa: float | None
    confusion: np.ndarray | None
    notes: list[str]
    settings: FootprintSettings


def predict_footprint(
    cells: TableLike,
    targets: str | Sequence[str],
    *,
    harbours: TableLike | None = None,
    predict: TableLike | None = None,
    layers: Layers | None = None,
    compare: StrPath | None = None,
    settings: FootprintSettings | None = None,
) -> Footprint:
    """Learn the effort in the `targets` columns of `cells`, validate on held-out blocks, and predict the whole fleet's.

    `cells` and `predict` are tables, rasters or the polygons of a study area. `compare` is an independent map of
    effort, in any form that `map build` takes.
    """
    settings, layers = settings or FootprintSettings(), layers or Layers()
    if settings.fleet and harbours is None:
        raise InputError("--fleet names a column of the harbours. Give --harbours too.")
    land = read_land(layers)
    training = read_cells(cells, [targets] if isinstance(targets, str) else targets, layers, land, settings)
    new = None if predict is None else read_new_cells(predict, training, layers, land)
    wanted, segments = new or training, list(training.targets)
    ports = None if harbours is None else read_harbours(harbours, segments, settings.fleet)
    independent = hours_in_cells(compare, wanted.lon, wanted.lat, wanted.lattice) if compare else None
    waters = gather(training, new, ports, land, settings)
    notes = [*training.notes, *(new.notes if new else ()), *(ports.notes if ports else ()), *waters.notes]

    known = np.flatnonzero(training.targets.notna().all(axis=1))
    blocks, block_deg = blocks_of(training.lon[known], training.lat[known], settings)
    if tuple(block_deg) != tuple(settings.block_deg):
        notes.append("The area is small, so validation holds out smaller blocks than were asked for.")
    model, fitted, validation = _learn(waters, training, known, blocks, settings)
    tracked, whole = _for_fleets(model, fitted, waters, training, settings, notes)

    apart_nm = KDTree(waters.inputs.place_nm[known]).query(waters.inputs.place_nm[waters.wanted])[0]
    to_mean = _mean_factors(waters, training.targets.iloc[known], known, fitted, validation, apart_nm)
    area = wanted.lattice.width_deg * wanted.lattice.height_deg
    area /= training.lattice.width_deg * training.lattice.height_deg
    if wanted.lattice != training.lattice:
        notes.append(
            f"The cells to predict are {wanted.lattice}, and the training cells {training.lattice}: effort is "
            f"multiplied by {area:.3g}, the ratio of their areas."
        )
    kinds = {"": whole, "_mean": whole * to_mean} | ({} if np.allclose(whole, tracked) else {"_tracked": tracked})
    predicted = pd.DataFrame({"lon": wanted.lon, "lat": wanted.lat})
    for suffix, values in kinds.items():
        table = pd.DataFrame(values * area * training.targets.iloc[known].any().to_numpy(), columns=segments)
        if training.total:
            table.insert(0, training.total, table.sum(axis=1))
        predicted = predicted.join(table.add_suffix(suffix).drop(columns=list(predicted), errors="ignore"))
    outside = _outside(waters, known, apart_nm > block_deg[1] * NM_PER_DEG + waters.inputs.cell_nm)
    predicted = predicted.assign(extrapolated=outside != "", outside=outside)

    kappa, confusion = None, None
    if independent is not None:
        covered = ~np.isnan(independent)
        kappa, confusion = agreement(predicted[segments].sum(axis=1).to_numpy()[covered], independent[covered])
    table = pd.DataFrame({"lon": training.lon, "lat": training.lat}).join(waters.table).join(training.targets)
    return Footprint(
        predicted=predicted,
        segments=segments,
        lattice=wanted.lattice,
        cells=table.iloc[known].reset_index(drop=True),
        covariates=list(waters.table),
        left_out=training.left_out | dict.fromkeys(waters.missing, "missing from the cells to predict"),
        validation=validation,
        block_deg=(float(block_deg[0]), float(block_deg[1])),
        choices=model.choices,
        kappa=kappa,
        confusion=confusion,
        notes=notes,
        settings=settings,
    )


def _learn(
    waters: Waters, training: CellTable, known: np.ndarray, blocks: np.ndarray, settings: FootprintSettings
) -> tuple[Model, np.ndarray, Validation]:
    """The model of all the known cells, its effort for the tracked fleet in every cell, and its validation."""
    fit: Fit = Kriging
    if settings.model == "perceptrons":
        from darkwake.effort.footprint.perceptrons import Cascade

        fit = Cascade
    effort, inputs, folds = training.targets.iloc[known], waters.inputs.take(known), deal(blocks, settings)
    y = np.log1p(effort.to_numpy())
    plain = waters.table.drop(columns=list(waters.whole)).select_dtypes("number")
    environment = np.column_stack([plain, np.zeros(len(plain))])[known]

    def final() -> tuple[Model, np.ndarray]:
        model = fit(inputs, y, blocks, settings.seed)
        return model, np.expm1(model.predict(waters.inputs))

    jobs: list[Any] = [final, *trials(fit, inputs, environment, y, blocks, folds, settings.seed)]
    results = []
    with progress("Validating the footprint") as tell, threadpool_limits(1):
        for result in in_threads(jobs):
            results.append(result)
            tell(len(results) / len(jobs))
    model, fitted = results[0]
    return model, fitted, summarise(results[1:], effort, training.total, inputs.names, folds)


def _for_fleets(
    model: Model, fitted: np.ndarray, waters: Waters, cells: CellTable, settings: FootprintSettings, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The effort of the tracked fleet and of the whole, in the cells to predict."""
    rows, fleet, whole = waters.wanted, waters.fleet, fitted.copy()
    if settings.model == "perceptrons":
        inputs = waters.inputs.take(rows)
        x = inputs.x.copy()
        x[:, [inputs.names.index(name) for name in waters.whole]] = waters.whole.iloc[rows]
        if not np.allclose(x, inputs.x, equal_nan=True):
            notes.append(
                "Perceptrons are given the whole fleet's influence, but a sigmoid doesn't grow in step with it."
            )
        return fitted[rows], np.expm1(model.predict(replace(inputs, x=x)))
    observed = cells.targets.where(cells.targets.notna().all(axis=1), axis=0).reindex(range(len(fitted)))
    for number, target in enumerate(cells.targets):
        if fleet and (segment := fleet.harbours.segment_of.get(target)) and observed[target].any():
            vessels, tracked = fleet.harbours.vessels[segment], fleet.harbours.tracked[segment]
            if not tracked[fleet.distance_nm.min(axis=1) < _OUT_OF_REACH_NM].any():
                notes.append(f"No harbour near the cells has tracked vessels of {target}, so it is not scaled up.")
            elif not vessels.equals(tracked):
                effort = observed[target].to_numpy()
                whole[:, number] = fleet.whole(segment, fitted[:, number], effort, waters.environment, waters.weight)
        whole[:, number] *= waters.growth(target)
        growth = whole[rows, number].sum() / max(fitted[rows, number].sum(), 1e-30)
        if not np.allclose(whole[rows, number], fitted[rows, number]):
            notes.append(f"{target} is for the fleet asked for: {growth:.2f} times the tracked vessels' effort.")
    return fitted[rows], whole[rows]


def _mean_factors(
    waters: Waters,
    effort: pd.DataFrame,
    known: np.ndarray,
    fitted: np.ndarray,
    validation: Validation,
    apart_nm: np.ndarray,
) -> np.ndarray:
    """A fit to log effort falls short of the total, and more so away from the training cells: what makes up for it."""
    place_nm, held = waters.inputs.place_nm[known], validation.folds[0] == 0
    held_nm = np.median(KDTree(place_nm[~held]).query(place_nm[held])[0])
    guesses = np.array([fitted[known], validation.held_out["model"].mean(axis=0)[:, : effort.shape[1]]])
    near, far = np.clip(effort.sum().to_numpy() / np.maximum(guesses.sum(axis=1), 1e-30), 0.2, 5)
    return near + (far - near) * np.sqrt(np.minimum(apart_nm / held_nm, 1))[:, None]


def _outside(waters: Waters, known: np.ndarray, far: np.ndarray) -> np.ndarray:
    """For each cell to predict, the inputs in which it is unlike every training cell."""
    asked, names = (
        waters.table.assign(**waters.whole).iloc[waters.wanted],
        np.where(far, "position; ", "").astype(object),
    )
    for name, seen in waters.table.iloc[known].items():
        if is_number(seen):
            slack = 0.01 * (seen.max() - seen.min())
            beyond = (asked[name] < seen.min() - slack) | (asked[name] > seen.max() + slack)
            if name in waters.whole:
                beyond |= asked[name] > _MOSTLY_UNSEEN * waters.table[name].iloc[waters.wanted]
        else:
            beyond = asked[name].notna() & ~asked[name].isin(seen)
        names[beyond.to_numpy()] += f"{name}; "
    return np.array([text.removesuffix("; ") for text in names])
