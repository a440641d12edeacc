"""The validation's pictures: a confusion matrix, ROC curves and DET curves."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from darkwake.detectors.gear.runs import ratio
from darkwake.detectors.gear.scores import Curve

_DET_TICKS = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8])
_DASHES = ("-", "--", ":", "-.")
_MOST_POINTS = 600
_Corner = Literal["lower right", "upper right"]


def _label(name: str) -> str:
    """A user's text as it stands: Matplotlib would read a pair of dollars as a formula."""
    return (name if len(name) <= 24 else f"{name[:23]}…").replace("$", r"\$")


def draw_confusion(ax: Axes, confusion: pd.DataFrame) -> None:
    counts = confusion.to_numpy()
    shares, size = np.nan_to_num(ratio(counts, counts.sum(axis=1, keepdims=True))), min(10, 60 / len(counts))
    ax.pcolormesh(*(np.arange(n + 1) - 0.5 for n in counts.shape[::-1]), shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        if count:
            share = shares[row, column]
            colour = "white" if share > 0.55 else "black"
            ax.text(column, row, f"{count:,}\n{share:.0%}", ha="center", va="center", color=colour, size=size)
    ax.set_xticks(range(counts.shape[1]), list(map(_label, confusion.columns)), rotation=30, ha="right")
    ax.set_yticks(range(len(counts)), list(map(_label, confusion.index)))
    ax.set(title="Confusion", xlabel="Said", ylabel="Label", ylim=(len(counts) - 0.5, -0.5))


def _draw_curves(ax: Axes, curves: Mapping[str, tuple[np.ndarray, np.ndarray]], corner: _Corner) -> None:
    lines = []
    for k, (x, y) in enumerate(curves.values()):
        some = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
        lines += ax.plot(x[some], y[some], color=f"C{k % 10}", linestyle=_DASHES[k // 10 % len(_DASHES)])
    ax.legend(lines, list(curves), loc=corner, fontsize=min(9, 120 / len(curves)))
    ax.axline((0, 0), slope=1, color="grey", linestyle=":", linewidth=1)
    ax.grid(alpha=0.25)


def draw_roc(ax: Axes, curves: Mapping[str, Curve]) -> None:
    named = {f"{_label(name)}, AUC {c.roc_auc:.3f}": (c.false_alarms, c.hits) for name, c in curves.items()}
    _draw_curves(ax, named, "lower right")
    ax.set(title="ROC", xlabel="False alarms", ylabel="Hits", xlim=(-0.01, 1), ylim=(0, 1.01))


def draw_det(ax: Axes, curves: Mapping[str, Curve]) -> None:
    """On normal scales. A curve crosses the dotted line at its equal error rate; smaller rates lie along the edge."""

    def scaled(rates: np.ndarray) -> np.ndarray:
        return ndtri(np.clip(rates, 0.002, 0.999))

    named = {f"{_label(n)}, EER {c.eer:.1%}": (scaled(c.false_alarms), scaled(1 - c.hits)) for n, c in curves.items()}
    _draw_curves(ax, named, "upper right")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(ndtri(_DET_TICKS), [f"{100 * tick:g}" for tick in _DET_TICKS])
    ax.set(title="DET", xlabel="False alarms, %", ylabel="Misses, %", xlim=(-2.95, 1.1), ylim=(-2.95, 1.1))
