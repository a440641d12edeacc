"""Pictures of an effort grid: where the effort was, when, and how it moved from month to month."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from darkwake.effort.gridding import EffortGrid
from darkwake.effort.layers import COLOURS, SEA, add_colour_bar, degree_labels, grid_around, heat_map, log_scale
from darkwake.maps.grid import Grid

LABELS = {"fishing_hours": "Apparent fishing hours", "kw_hours": "Effort (kW·h)"}
_MOST_CELLS, _MOST_CELLS_A_PANEL = 600, 200
"""Across a picture. More would be smaller than its pixels, so they are merged."""
_SPARSE, _FEWEST_CELLS = 0.01, 60
"""Where a smaller share of the cells is fished, they are merged further so that they can be seen."""
_TAIL, _LEAST_CELLS = 0.02, 16
_MOST_PANELS, _MOST_BARS, _MOST_TICKS = 12, 7, 12


def _in_view(effort: EffortGrid, *keys: str) -> tuple[pd.DataFrame, str]:
    """The cells to draw, by these keys too, and a title. A few far-off hours must not shrink the rest to a dot."""
    cells = effort.summed(*keys, "lat", "lon")
    hours, inside = cells["fishing_hours"].to_numpy(), np.ones(len(cells), bool)
    grid, *places = grid_around(cells["lon"].to_numpy(), cells["lat"].to_numpy(), effort.options.cell_deg)
    cores = [np.quantile(at, (_TAIL, 1 - _TAIL), weights=hours, method="inverted_cdf") for at in places]
    margin = max(np.ptp(cores, axis=1).max(), _LEAST_CELLS) / 2
    if max(grid.shape) > 8 * margin:
        inside = np.all(
            [(at >= low - margin) & (at <= high + margin) for at, (low, high) in zip(places, cores, strict=True)],
            axis=0,
        )
    beyond = f"\n{hours[~inside].sum():,.1f} h ({hours[~inside].sum() / hours.sum():.1%}) lie beyond this view"
    return cells[inside].reset_index(drop=True), _title(effort) + beyond * (not inside.all())


def _coarse(table: pd.DataFrame, cell_deg: float, most: int) -> tuple[Grid, np.ndarray, np.ndarray]:
    grid, row, column = grid_around(table["lon"].to_numpy(), table["lat"].to_numpy(), cell_deg)
    merged = -(-max(grid.shape) // most)
    while max(grid.shape) > 2 * _FEWEST_CELLS * merged:
        fished = len(np.unique(row // merged * grid.columns + column // merged))
        if fished * merged**2 > _SPARSE * grid.rows * grid.columns:
            break
        merged *= 2
    row, column = row // merged, column // merged
    return Grid(grid.west, grid.south, cell_deg * merged, int(column.max()) + 1, int(row.max()) + 1), row, column


def _layer(shape: tuple[int, int], row: np.ndarray, column: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(row * shape[1] + column, np.nan_to_num(values), shape[0] * shape[1]).reshape(shape)


def _title(effort: EffortGrid) -> str:
    first, last = (time[:10] for time in effort.record["period"].values())
    return f"Apparent fishing effort, {first}" + f" to {last}" * (last != first)


def _label(effort: EffortGrid, measure: str) -> str:
    """Kilowatt-hours that leave out some vessels say so."""
    totals = effort.monthly[effort.measures].sum()
    if measure == "kw_hours" and totals["hours_without_power"] > 0:
        return f"{LABELS[measure]}, from {1 - totals['hours_without_power'] / totals['fishing_hours']:.1%} of the hours"
    return LABELS[measure]


def total_map(effort: EffortGrid, measure: str = "fishing_hours") -> Figure:
    """A heat map of all the effort."""
    cells, title = _in_view(effort)
    grid, row, column = _coarse(cells, effort.options.cell_deg, _MOST_CELLS)
    label = f"{_label(effort, measure)},\nin cells of {grid.cell_deg:.3g}°"
    return heat_map(grid, _layer(grid.shape, row, column, cells[measure].to_numpy()), title=title, label=label)


def _largest(table: pd.DataFrame, group: str, most: int) -> pd.Series:
    """Each row's group, with all but those of most effort as one."""
    order = table.groupby(group)["fishing_hours"].sum().sort_values(ascending=False).index
    kept = order if len(order) <= most else order[: most - 1]
    rest = f"{len(order) - len(kept):,} others"
    names = table[group].where(table[group].isin(kept), rest)
    return names.astype(pd.CategoricalDtype([*kept, rest])).cat.remove_unused_categories()


def group_maps(effort: EffortGrid, group: str) -> Figure:
    """Heat maps of the hours of each `month` (or year, in a long period), `gear` or `vessel_id`, on one scale."""
    cells, title = _in_view(effort, group)
    if group == "month":
        names = cells[group] if cells[group].nunique() <= 2 * _MOST_PANELS else cells[group].str[:4]
    else:
        names = _largest(cells, group, _MOST_PANELS)
    grid, row, column = _coarse(cells, effort.options.cell_deg, _MOST_CELLS_A_PANEL)
    hours, layers = cells["fishing_hours"].to_numpy(), {}
    for name, panel in cells.groupby(names):
        rows = panel.index
        layers[f"{str(name)[:30]}: {hours[rows].sum():,.0f} h"] = _layer(
            grid.shape, row[rows], column[rows], hours[rows]
        )
    label = f"{LABELS['fishing_hours']}, in cells of {grid.cell_deg:.3g}°"
    return heat_map(grid, layers, title=title, label=label)


def _months(effort: EffortGrid) -> pd.Index:
    """From the first with effort to the last, with those between that have none: a closed season must show."""
    return pd.period_range(effort.monthly["month"].min(), effort.monthly["month"].max(), freq="M").astype("str")


def _month_axis(ax: Axes, months: pd.Index) -> None:
    step = next((step for step in (1, 2, 3, 6) if len(months) <= step * _MOST_TICKS), 12 * (len(months) // 144 + 1))
    ticks = np.flatnonzero(pd.PeriodIndex(months, freq="M").asi8 % step == 0)
    ax.set_xticks(ticks, months[ticks], fontsize=8)
    ax.set_xlim(-0.5, len(months) - 0.5)


def monthly_plot(effort: EffortGrid) -> Figure:
    """The effort of each month, stacked by gear or vessel if it was split by those."""
    months, measures = _months(effort), [name for name in effort.measures if name in LABELS]
    figure = Figure(figsize=(10, 1 + 3 * len(measures)), dpi=130, layout="constrained")
    axes = figure.subplots(len(measures), sharex=True, squeeze=False).ravel()
    group = next((group for group in effort.groups if group != "month"), None)
    table = effort.summed("month", *[group] if group else [])
    parts = dict(list(table.groupby(_largest(table, group, _MOST_BARS)))) if group else {"": table}
    for ax, measure in zip(axes, measures, strict=True):
        below = np.zeros(len(months))
        for rows in parts.values():
            values = rows.groupby("month")[measure].sum().reindex(months, fill_value=0).to_numpy()
            ax.bar(range(len(months)), values, min(0.8, 0.25 * len(months)), below, zorder=2)
            below = below + values
        ax.set_ylim(0, 1.05 * below.max() or 1)
        ax.set_ylabel(_label(effort, measure).replace(", ", ",\n"))
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        ax.grid(axis="y", alpha=0.25)
        _month_axis(ax, months)
    if group:
        names = [f" {name[:30]}" for name in parts]  # A legend drops a name that starts with an underscore.
        legend = axes[0].legend(axes[0].containers, names, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.suptitle(_title(effort))
    return figure


def latitude_longitude_plot(effort: EffortGrid) -> Figure:
    """Each month's hours by latitude and by longitude, with their median: how the fleet follows the seasons."""
    months, (cells, title) = _months(effort), _in_view(effort, "month")
    grid, row, column = _coarse(cells, effort.options.cell_deg, _MOST_CELLS_A_PANEL)
    month, hours = months.get_indexer(cells["month"]), cells["fishing_hours"].to_numpy()
    figure = Figure(figsize=(10, 7.5), dpi=130, layout="constrained")
    axes = figure.subplots(2, sharex=True)
    layers = [
        _layer((count, len(months)), at, month, hours) for count, at in zip(grid.shape, (row, column), strict=True)
    ]
    scale = log_scale(*layers)
    for ax, layer, first, sides in zip(axes, layers, (grid.south, grid.west), ("NS", "EW"), strict=True):
        extent = (-0.5, len(months) - 0.5, first, first + len(layer) * grid.cell_deg)
        image = ax.imshow(layer, COLOURS, scale, aspect="auto", interpolation="nearest", origin="lower", extent=extent)
        middle = (layer.cumsum(axis=0) >= layer.sum(axis=0) / 2).argmax(axis=0)
        median = np.where(layer.any(axis=0), first + (middle + 0.5) * grid.cell_deg, np.nan)
        ax.plot(median, "o--", color="#12a4b8", markeredgecolor="white", linewidth=1.2, label="Median")
        ax.set(facecolor=SEA, ylabel="Latitude" if sides == "NS" else "Longitude")
        degree_labels(ax.yaxis, sides)
        _month_axis(ax, months)
    axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    add_colour_bar(figure, image, axes, f"{LABELS['fishing_hours']} a month, in bands of {grid.cell_deg:.3g}°")
    figure.suptitle(title)
    return figure
