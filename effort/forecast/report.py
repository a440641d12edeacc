"""A forecast's folder: tables, the GeoTIFF, pictures and the report."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from darkwake.effort.covariates import describe
from darkwake.effort.forecast.forecasting import Forecast
from darkwake.effort.forecast.pictures import draw_forecast, draw_validation
from darkwake.effort.layers import grid_around, write_geotiff
from darkwake.effort.validation_page import Part, Picture, as_text, write_report
from darkwake.files import new_folder
from darkwake.maps.effort import RATE_UNIT
from darkwake.maps.sources import StrPath
from darkwake.tracks.writing import write_csv

_RATES = (
    "Lower is better, but for spearman. deviance is Tweedie's with power 1.5, and mae the mean absolute error, of the "
    "catch rate; zero_brier is the squared error of the chance of any catch. The model is told each row's effort and "
    "fleet. The climatology is the mean of the same cell and calendar month in earlier years."
)
_CLASSES = (
    "Only training labels are ever repaired. The classifier, and whether to repair, are chosen by validation_accuracy; "
    "the other measures are of the test years, whose labels are as recorded."
)
_NOISE = (
    "A row is suspect if a model that never saw it confidently puts it in another class. Most such rows are just good "
    "or bad luck: suspects.csv is a list for review, and no evidence of misreporting."
)
_SCREENING = (
    "The classifiers keep a covariate if its correlation with the catch rate has p of at most 0.05 and its variance "
    "inflation factor is under 10. The model of catch rates uses them all."
)


def save_forecast(forecast: Forecast, out: StrPath, *, overwrite: bool = False) -> None:
    """Write `forecast.csv`, `forecast.tif`, `gridded.csv`, `suspects.csv`, the pictures and the report into `out`."""
    predicted = forecast.predicted
    grid, row, column = grid_around(predicted["lon"].to_numpy(), predicted["lat"].to_numpy(), forecast.cell_deg)
    names = predicted["year"].astype(str)
    if "month" in predicted:
        names += predicted["month"].map("-{:02d}".format)
    layers = {}
    for name, rows in predicted.groupby(names).indices.items():
        layers[str(name)] = layer = np.full(grid.shape, np.nan, np.float32)
        layer[row[rows], column[rows]] = predicted["cpue"].iloc[rows]
    with new_folder(out, overwrite=overwrite) as folder:
        write_csv(predicted.astype({"cpue": np.float32, "p_catch": np.float32}), folder / "forecast.csv")
        write_csv(forecast.gridded, folder / "gridded.csv")
        write_csv(forecast.suspects, folder / "suspects.csv")
        write_geotiff(folder / "forecast.tif", grid, layers, unit=RATE_UNIT)
        draw_forecast(forecast, grid, layers).savefig(folder / "forecast.png")
        draw_validation(forecast).savefig(folder / "validation.png")
        _write_report(forecast, folder)


def summary(forecast: Forecast) -> str:
    """What the command prints."""
    lines = [*_inputs(forecast), _method(forecast), as_text(forecast.rate_scores), as_text(forecast.class_scores)]
    return "\n".join([*lines, *_findings(forecast)])


def _inputs(forecast: Forecast) -> list[str]:
    return [forecast.notes[0], *describe(forecast.covariates, forecast.left_out), *forecast.notes[1:]]


def _method(forecast: Forecast) -> str:
    return (
        "Choices: trained on {training}, validated on {validation}. Scores: on {test}, trained on all before.".format(
            **forecast.periods
        )
    )


def _findings(forecast: Forecast) -> list[str]:
    (name, repaired), deviance = forecast.choice, forecast.rate_scores["deviance"]
    gain = 1 - deviance[0] / max(deviance[1:].min(), 1e-30)
    verdict = f"{gain:.0%} less deviance than" if gain > 0 else "no less deviance than"
    why = (
        "as asked"
        if forecast.settings.repair != "auto"
        else f"as validation showed {'a' if repaired else 'no'} clear gain"
    )
    cuts = ", ".join(f"{cut:.3g}" for cut in forecast.cuts)
    return [
        f"On later records, the model of catch rates has {verdict} the best climatology.",
        f"Classes are cut at {cuts} {forecast.unit}, and forecast by {name}; labels were {'' if repaired else 'not '}"
        f"repaired, {why}.",
        f"suspects.csv lists {len(forecast.suspects):,} records for review, the least likely first.",
    ]


def _write_report(forecast: Forecast, folder: Path) -> None:
    sections: dict[str, list[Part]] = {
        "Forecast": [_findings(forecast), Picture("forecast.png", "Expected catch per unit effort")],
        "What was used": [[*_inputs(forecast), _method(forecast)]],
        "Catch rates": [forecast.rate_scores, _RATES, "The share of zeros, by effort:", forecast.zeros_by_effort],
        "Classes": [forecast.class_scores, _CLASSES, Picture("validation.png", "ROC curves, confusion and zeros")],
        "Noise among zero and non-zero catches": [forecast.noise, _NOISE],
        "Screening": [forecast.screening, _SCREENING] if len(forecast.screening) else [],
    }
    shown = ("unit", "cell_deg", "periods", "covariates", "left_out", "notes")
    tables = ("rate_scores", "zeros_by_effort", "class_scores", "noise", "screening")
    figures = {name: getattr(forecast, name) for name in (*shown, *tables)}
    chosen = {"classifier": forecast.choice[0], "repaired": forecast.choice[1], "cuts": forecast.cuts.tolist()}
    write_report(folder, "Catch forecast", sections, {"settings": asdict(forecast.settings), **chosen, **figures})
