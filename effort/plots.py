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
_MOST_PANELS, _MOST_LINES, _MOST_TICKS = 12, 7, 12


def _coarse(table: pd.DataFrame, cell_deg: float, most: int) -> tuple[Grid, np.ndarray, np.ndarray]:
    grid, row, column = grid_around(table["lon"].to_numpy(), table["lat"].to_numpy(), cell_deg)
    merged = -(-max(grid.shape) // most)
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
    cells = effort.summed("lat", "lon")
    grid, row, column = _coarse(cells, effort.options.cell_deg, _MOST_CELLS)
    label = f"{_label(effort, measure)}, in cells of {grid.cell_deg:.3g}°"
    return heat_map(grid, _layer(grid.shape, row, column, cells[measure].to_numpy()), title=_title(effort), label=label)


def _largest(table: pd.DataFrame, group: str, most: int) -> pd.Series:
    """Each row's group, with all but those of most effort as one."""
    order = table.groupby(group)["fishing_hours"].sum().sort_values(ascending=False).index
    kept = order if len(order) <= most else order[: most - 1]
    rest = f"{len(order) - len(kept):,} others"
    names = table[group].where(table[group].isin(kept), rest)
    return names.astype(pd.CategoricalDtype([*kept, rest])).cat.remove_unused_categories()


def group_maps(effort: EffortGrid, group: str) -> Figure:
    """Heat maps of the hours of each `month` (or year, in a long period), `gear` or `vessel_id`, on one scale."""
    cells = effort.summed(group, "lat", "lon")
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
    return heat_map(grid, layers, title=_title(effort), label=label)


def _months(effort: EffortGrid) -> pd.Index:
    """From the first with effort to the last, with those between that have none: a closed season must show."""
    return pd.period_range(effort.monthly["month"].min(), effort.monthly["month"].max(), freq="M").astype("str")


def _month_axis(ax: Axes, months: pd.Index) -> None:
    step = next((step for step in (1, 2, 3, 6) if len(months) <= step * _MOST_TICKS), 12 * (len(months) // 144 + 1))
    ticks = np.flatnonzero(pd.PeriodIndex(months, freq="M").asi8 % step == 0)
    ax.set_xticks(ticks, months[ticks], fontsize=8)
    ax.set_xlim(-0.5, len(months) - 0.5)


def monthly_plot(effort: EffortGrid) -> Figure:
    """The effort of each month, with a line for each gear or vessel if it was split by those."""
    months, measures = _months(effort), [name for name in effort.measures if name in LABELS]
    figure = Figure(figsize=(10, 1 + 3 * len(measures)), dpi=130, layout="constrained")
    axes = figure.subplots(len(measures), sharex=True, squeeze=False).ravel()
    lines = {"All": effort.summed("month")}
    for group in [group for group in effort.groups if group != "month"][:1]:
        table = effort.summed("month", group)
        lines |= {f" {str(name)[:30]}": rows for name, rows in table.groupby(_largest(table, group, _MOST_LINES))}
    for ax, measure in zip(axes, measures, strict=True):
        for name, rows in lines.items():
            style = {"color": "black", "linewidth": 2.2} if name == "All" else {"linewidth": 1.2}
            values = rows.groupby("month")[measure].sum().reindex(months, fill_value=0).to_numpy()
            ax.plot(values, marker="o", markersize=3.5, label=name, clip_on=False, **style)
        ax.set_ylim(bottom=0)
        ax.set_ylabel(_label(effort, measure).replace(", ", ",\n"))
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        ax.grid(alpha=0.25)
        _month_axis(ax, months)
    if len(lines) > 1:
        for text in axes[0].legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False).get_texts():
            text.set_parse_math(False)
    figure.suptitle(_title(effort))
    return figure


def latitude_longitude_plot(effort: EffortGrid) -> Figure:
    """Each month's hours by latitude and by longitude, with their median: how the fleet follows the seasons."""
    months, cells = _months(effort), effort.summed("month", "lat", "lon")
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
    figure.suptitle(_title(effort))
    return figure
