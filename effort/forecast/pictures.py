"""Pictures of a forecast and of its validation."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, roc_curve

from darkwake.effort.forecast.forecasting import Forecast
from darkwake.effort.layers import heat_map
from darkwake.maps.grid import Grid


def draw_forecast(forecast: Forecast, grid: Grid, layers: Mapping[str, np.ndarray]) -> Figure:
    """A map of the year, or of each quarter of it."""
    names = list(layers)
    groups = [names[start : start + 3] for start in range(0, len(names), 3)]
    panels = {
        " to ".join(dict.fromkeys([group[0], group[-1]])): np.mean([layers[name] for name in group], axis=0)
        for group in groups
    }
    scale = PowerNorm(0.5, 0, float(np.nanmax(list(panels.values()))))
    label = forecast.unit.replace("$", r"\$")
    return heat_map(grid, panels, title="Expected catch per unit effort", label=label, scale=scale)


def draw_validation(forecast: Forecast) -> Figure:
    """In the test years: each classifier's ROC curve, the chosen one's confusion matrix, and zeros against effort."""
    figure = Figure(figsize=(12, 3.9), dpi=110, layout="constrained")
    curves, matrix, zeros = figure.subplots(1, 3)
    _draw_curves(curves, forecast)
    _draw_confusion(matrix, forecast)
    table = forecast.zeros_by_effort
    for name in ("observed", "model", "climatology"):
        zeros.plot(range(1, len(table) + 1), table[name], "o-", label=name)
    zeros.set(title="Rows without a catch", xlabel="quarter of effort, least first", ylabel="share", ylim=(0, None))
    zeros.set_xticks(range(1, len(table) + 1))
    zeros.legend(fontsize=8, frameon=False)
    figure.suptitle(f"Held-out records of {forecast.periods['test']}")
    return figure


def _draw_curves(ax: Axes, forecast: Forecast) -> None:
    best = forecast.test_labels == len(forecast.cuts)
    ax.plot([0, 1], [0, 1], color="0.7", linewidth=0.8)
    if 0 < best.mean() < 1:
        for number, ((name, repaired), scores) in enumerate(forecast.test_scores.items()):
            style: dict = {"color": f"C{number // 2}", "linestyle": "--" if repaired else "-", "linewidth": 1}
            ax.plot(*roc_curve(best, scores[:, -1])[:2], label=name + ", repaired" * repaired, **style)
        ax.legend(fontsize=8, frameon=False, loc="lower right")
    ax.set(title="ROC of the highest class", xlabel="false positive rate", ylabel="true positive rate", aspect=1)


def _draw_confusion(ax: Axes, forecast: Forecast) -> None:
    classes = range(len(forecast.cuts) + 1)
    predicted = forecast.test_scores[forecast.choice].argmax(axis=1)
    counts = confusion_matrix(forecast.test_labels, predicted, labels=classes)
    ax.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        ax.text(column, row, f"{count:,}", ha="center", va="center", color="w" if count > 0.6 * counts.max() else "k")
    name, repaired = forecast.choice
    ax.set(title=name + ", repaired" * repaired, xlabel="predicted class", ylabel="recorded class")
    ax.set(xticks=classes, yticks=classes)
