"""Pictures of a footprint and of its validation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from darkwake.effort.footprint.predicting import Footprint
from darkwake.effort.layers import heat_map, log_scale
from darkwake.maps.grid import Grid

_INPUTS_SHOWN = 8


def draw_footprint(grid: Grid, layers: Mapping[str, np.ndarray], extrapolated: Mapping[str, np.ndarray]) -> Figure:
    """A map for each segment, hatched where the model extrapolates."""
    scale = log_scale(*layers.values())
    faint = scale.vmin or 0.0
    shown = {name: np.where(layer >= faint, layer, np.nan) for name, layer in layers.items()}
    title = "Predicted effort" + "\n(hatched: beyond the training range)" * any(map(np.any, extrapolated.values()))
    figure = heat_map(grid, shown, title=title, label="effort in a cell", scale=scale)
    lon, lat = (
        edge + (np.arange(2 * count + 2) - 0.5) * grid.cell_deg / 2
        for edge, count in ((grid.west, grid.columns), (grid.south, grid.rows))
    )
    for ax, cells in zip(figure.axes, extrapolated.values(), strict=False):
        if cells.any():
            marked = np.pad(np.kron(cells, np.ones((2, 2))), 1)
            hatching = ax.contourf(lon, lat, marked, [0.5, 1.5], colors="none", hatches=["////"], zorder=1.5)
            hatching.set(hatchcolor="#2b7bba", hatch_linewidth=0.5)
    return figure


def draw_validation(footprint: Footprint) -> Figure:
    """For each segment, held-out predictions against what was observed, and the inputs that matter most."""
    validation, count = footprint.validation, len(footprint.segments)
    figure = Figure(figsize=(10, 3.1 * count + 0.2), dpi=110, layout="constrained")
    rows = figure.subplots(count, 2, squeeze=False, width_ratios=[2, 3])
    for number, (name, (left, right)) in enumerate(zip(footprint.segments, rows, strict=True)):
        observed, predicted = footprint.cells[name].to_numpy(), validation.held_out["model"][0, :, number]
        top = max(observed.max(), predicted.max(), 1) + 1
        few = len(observed) < 1000
        left.plot(observed + 1, predicted + 1, ".", markersize=6 if few else 2, alpha=0.8 if few else 0.2)
        left.plot([1, top], [1, top], color="0.3", linewidth=0.8)
        left.set(xscale="log", yscale="log", xlabel="1 + observed", ylabel="1 + predicted, held out")
        for axis in (left.xaxis, left.yaxis):
            axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
            axis.set_minor_formatter("")
        left.set_title(f"{name}: R² {validation.scores['r2'][number]:.2f}", fontsize=10, parse_math=False)
        _draw_sensitivity(right, validation.sensitivity[validation.sensitivity["target"] == name])
    return figure


def _draw_sensitivity(ax: Axes, rises: pd.DataFrame) -> None:
    table = rises.pivot_table("mse_increase", "input", "level").clip(lower=0)
    table = table.loc[table.sum(axis=1).nlargest(_INPUTS_SHOWN).index[::-1]]
    for level, rise in table.items():
        start, colour = table.cumsum(axis=1)[level] - rise, colormaps["Blues"](0.15 + 1.6 * level)
        ax.barh(range(len(table)), rise, left=start, color=colour, label=f"±{level:.0%}")
    ax.set_yticks(range(len(table)), [name[:32] for name in table.index], parse_math=False, fontsize=9)
    ax.set_xlabel("rise in mean squared error, stacked")
    if len(table):
        ax.legend(fontsize=8, loc="lower right", frameon=False)
