"""A footprint's folder: tables, the GeoTIFF, pictures and the report."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.effort.covariates import describe
from darkwake.effort.footprint.harbours import names_segment
from darkwake.effort.footprint.pictures import draw_footprint, draw_validation
from darkwake.effort.footprint.predicting import Footprint
from darkwake.effort.layers import write_geotiff
from darkwake.effort.validation_page import Part, Picture, as_text, write_report
from darkwake.files import new_folder
from darkwake.maps.sources import StrPath
from darkwake.tracks.writing import write_csv

_SCORES = (
    "r2 is R² on log(1 + effort) of the tracked fleet, in blocks that the model was not trained on; r2_min and r2_max "
    "are over the repeats. The baseline is boosted trees on the environment alone, on the same folds. "
    "unexplained_ratio is the variance that the model leaves over that which the baseline leaves. total_ratio is the "
    "predicted total over the observed: a fit to logarithms falls short, so add up the _mean columns for a total."
)
_SENSITIVITY = (
    "Each input is moved up and down by 10% to 50% of its range, in held-out cells. The bars show how much the mean "
    "squared error rises. Inputs that tell the same thing share the credit."
)


def save_footprint(footprint: Footprint, out: StrPath, *, overwrite: bool = False) -> None:
    """Write `predicted.csv`, `footprint.tif`, `cells.csv`, the pictures and the report into the folder `out`."""
    predicted, lattice = footprint.predicted, footprint.lattice
    lon, lat = predicted["lon"].to_numpy(), predicted["lat"].to_numpy()
    grid = lattice.grid_over(lon, lat)
    layers = {name: lattice.layer(lon, lat, predicted[name].to_numpy(), grid) for name in footprint.segments}
    extrapolated = {name: lattice.layer(lon, lat, _beyond(footprint, name), grid) > 0 for name in footprint.segments}
    effort = predicted.columns.drop(["lon", "lat", "extrapolated", "outside"])
    with new_folder(out, overwrite=overwrite) as folder:
        write_csv(predicted.astype(dict.fromkeys(effort, np.float32)), folder / "predicted.csv")
        write_csv(footprint.cells, folder / "cells.csv")
        write_geotiff(folder / "footprint.tif", grid, layers)
        draw_footprint(grid, layers, extrapolated).savefig(folder / "footprint.png")
        draw_validation(footprint).savefig(folder / "validation.png")
        _write_report(footprint, folder)


def _beyond(footprint: Footprint, segment: str) -> np.ndarray:
    """Where one segment's map extrapolates: the size of another segment's fleet is no reason."""
    others = [name for name in footprint.segments if name != segment]
    reasons = footprint.predicted["outside"].str.split("; ").explode()
    theirs = [why for why in reasons.unique() if any(names_segment(name, why.removeprefix("fi_")) for name in others)]
    return (~reasons.isin(["", *theirs])).groupby(level=0).any().to_numpy()


def summary(footprint: Footprint) -> str:
    """What the command prints."""
    lines = [*describe(footprint.covariates, footprint.left_out), *footprint.notes, _method(footprint)]
    return "\n".join([*lines, as_text(footprint.validation.scores), *_findings(footprint)])


def _method(footprint: Footprint) -> str:
    settings, (width, height) = footprint.settings, footprint.block_deg
    return (
        f"Validation of {settings.model} on {len(footprint.cells):,} cells: blocks of {width:.3g} by {height:.3g} "
        f"degrees, {settings.folds} folds, repeats: {settings.repeats}."
    )


def _findings(footprint: Footprint) -> list[str]:
    predicted, scores = footprint.predicted, footprint.validation.scores
    causes = predicted["outside"][predicted["extrapolated"]].str.split("; ").explode().value_counts()
    why = f", mostly in {', '.join(causes.index[:3])}" if len(causes) else ""
    beyond = predicted["extrapolated"].sum()
    lines = [f"Cells predicted: {len(predicted):,}, of which {beyond:,} leave the training range{why}."]
    if weak := list(scores["target"][scores["r2"] < 0.1]):
        lines.append(f"Don't rely on {', '.join(weak)} away from the training cells: held-out blocks show no skill.")
    if footprint.kappa is not None:
        lines.append(f"Weighted kappa against the independent map: {footprint.kappa:.2f}.")
    return lines


def _write_report(footprint: Footprint, folder: Path) -> None:
    validation, effort = footprint.validation, footprint.cells[footprint.segments]
    correlations = effort.corr().rename_axis("segment").reset_index(allow_duplicates=True)
    chosen = "; ".join(f"{name} {', '.join(map(str, values))}" for name, values in footprint.choices.items())
    agreement: list[Part] = []
    if footprint.confusion is not None:
        classes = [f"class {number + 1}" for number in range(len(footprint.confusion))]
        agreement = [
            "Cells by their class of effort in the independent map (rows) and in the prediction (columns).",
            pd.DataFrame(footprint.confusion, classes, classes).reset_index(names=""),
        ]
    sections: dict[str, list[Part]] = {
        "Prediction": [_findings(footprint), Picture("footprint.png", "Predicted effort in each cell")],
        "What was used": [[*describe(footprint.covariates, footprint.left_out), *footprint.notes]],
        "Validation": [_method(footprint), validation.scores, _SCORES, f"Chosen within the training cells: {chosen}."],
        "Held-out cells and sensitivity": [_SENSITIVITY, Picture("validation.png", "Held-out cells, and sensitivity")],
        "Correlations between segments": ["Pearson's, of observed effort.", correlations] * (effort.shape[1] > 1),
        "Against the independent map": agreement,
    }
    figures = {
        "settings": asdict(footprint.settings),
        "covariates": footprint.covariates,
        "left_out": footprint.left_out,
        "notes": footprint.notes,
        "block_deg": footprint.block_deg,
        "choices": footprint.choices,
        "scores": validation.scores,
        "correlations": correlations,
        "kappa": footprint.kappa,
        "confusion": None if footprint.confusion is None else footprint.confusion.tolist(),
        "sensitivity": validation.sensitivity,
    }
    write_report(folder, "Fleet footprint", sections, figures)
