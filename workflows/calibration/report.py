"""`calibration.html`: one page that needs no network and runs no script."""

import base64
import io
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reception import OUTAGE_H
from darkwake.workflows.calibration.calibrating import Fit
from darkwake.workflows.calibration.comparison import Shown
from darkwake.workflows.calibration.sample import SPAN_DAYS

_COLOURS = {"real": "#1b1b1b", "before": "#d9822b", "after": "#1769aa"}
_AXES = {
    "speed": ("Speed at sea", "knots", 1.0, (0, 14)),
    "turning": ("Turning", "degrees between two legs", 1.0, (0, 110)),
    "interval": ("Reporting interval", "minutes", 1 / 60, (0.2, 600)),
    "gap length": ("Gap length", "hours", 1.0, (OUTAGE_H, 120)),
}
"""Each measure's title, unit, factor to that unit and range."""
_LOGARITHMS = ("interval", "gap length")
_EXAMPLES, _EXAMPLE_NM = 7, 45.0
_LEVELS = np.linspace(0.002, 0.998, 250)


def _picture(figure: Figure) -> str:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=150)
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _plain(axes: Axes, *logarithmic: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    for axis in logarithmic:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def _distributions(fleets: dict[str, Shown]) -> Figure:
    figure = Figure((11, 2.7), layout="constrained")
    for axes, (name, (title, unit, factor, limits)) in zip(
        figure.subplots(1, 4, sharey=True), _AXES.items(), strict=True
    ):
        for fleet, shown in fleets.items():
            values, weights = shown.spreads[name]
            if len(values):
                at = np.quantile(values, _LEVELS, weights=weights, method="inverted_cdf")
                at = factor * (10**at if name in _LOGARITHMS else at)
                axes.plot(at, _LEVELS, color=_COLOURS[fleet], label=fleet, linewidth=2.4 if fleet == "real" else 1.5)
        axes.set(title=title, xlabel=unit, xscale="log" if name in _LOGARITHMS else "linear", xlim=limits, ylim=(0, 1))
        _plain(axes, *[axes.xaxis] * (name in _LOGARITHMS))
    figure.axes[0].set_ylabel("share at or below")
    figure.axes[0].legend(frameon=False, loc="lower right")
    return figure


def _draw_track(axes: Axes, track: TrackBatch, colour: str) -> None:
    track = track.between(None, track.time_s[0] + SPAN_DAYS * 86400)
    east = np.unwrap(track.lon, period=360) * np.cos(np.radians(track.lat.mean()))
    east, north = (NM_PER_DEG * (values - np.median(values)) for values in (east, track.lat))
    gaps = np.flatnonzero(np.diff(track.time_s) >= 1.5 * OUTAGE_H * 3600) + 1
    axes.plot(np.insert(east, gaps, np.nan), np.insert(north, gaps, np.nan), color=colour, linewidth=0.7)


def _examples(fleets: dict[str, Shown]) -> Figure:
    """Drawn at random from the better heard half, about their own middles: the page gives away no position."""
    figure, random = Figure((11, 4.8), layout="constrained"), np.random.default_rng(0)
    for row, (fleet, shown) in zip(figure.subplots(3, _EXAMPLES), fleets.items(), strict=True):
        sizes = np.diff(shown.tracks.starts)
        chosen = random.permutation(np.flatnonzero(sizes >= max(np.median(sizes), 2)))
        for axes, track in zip(row, chosen, strict=False):
            _draw_track(axes, shown.tracks.select([track]), _COLOURS[fleet])
        for axes in row:
            axes.set(xlim=(-_EXAMPLE_NM, _EXAMPLE_NM), ylim=(-_EXAMPLE_NM, _EXAMPLE_NM), xticks=[], yticks=[], aspect=1)
            axes.spines[:].set_color("#cccccc")
        row[0].set_ylabel(fleet, color=_COLOURS[fleet], fontsize=12)
    return figure


def _rounds(record: dict[str, Any]) -> Figure:
    figure = Figure((4.2, 3.0), layout="constrained")
    start = {term: about["before"] for term, about in record["weights"].items() if about["real_mean"] is not None}
    axes = figure.add_subplot(xlabel="round", ylabel="weight", yscale="log")
    for term, weights in pd.DataFrame([start, *record["rounds"]])[list(start)].items():
        axes.plot(weights, label=term)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set_yticks(
        [
            tick
            for tick in (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
            if np.diff(np.sign(np.subtract(axes.get_ylim(), tick)))
        ]
    )
    _plain(axes, axes.yaxis)
    figure.legend(frameon=False, loc="outside right center", fontsize=9)
    return figure


def _figure(value: float | None) -> str:
    return (
        "n/a"
        if value is None
        else f"{value:,.0f}"
        if abs(value) >= 100
        else f"{value:.3g}"
        if abs(value) >= 1
        else f"{value:.2f}"
    )


def write_report(fit: Fit, fleets: dict[str, Shown], record: dict[str, Any], path: Path) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "data"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["figure"] = _figure
    recipes, transponder = {"before": fit.start.recipe, "after": fit.recipe}, fit.recipe.transponder or "A"
    page = pages.get_template("page.html").render(
        record,
        chart=fit.chart.name,
        trips={when: recipe.trip for when, recipe in recipes.items()},
        trip_days={name: hours / 24 for name, hours in fit.matcher.trips_h.items()},
        transponder=transponder,
        feeds={when: asdict(recipe.reception.of(transponder)) for when, recipe in recipes.items()},
        example_nm=2 * _EXAMPLE_NM,
        pictures={
            "distributions": _picture(_distributions(fleets)),
            "examples": _picture(_examples(fleets)),
            "rounds": _picture(_rounds(record)),
        },
    )
    path.write_bytes(page.encode("utf-8", "replace"))
