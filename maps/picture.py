"""Pictures of a chart."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Trace
from scipy import ndimage
from shapely import Geometry

from darkwake.files import InputError, new_file
from darkwake.maps.chart import Chart
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.outlines import polygons_of
from darkwake.maps.sources import StrPath

SEA, ZONE, LAND, GROUNDS, BORDER, INK = "#eef4f8", "#a9cdf0", "#f5b56b", "#e8308c", "#174a8b", "#33404d"
_AREA_STYLES = {
    "joint": ("Joint regime", "#2e7d5b", ".."),
    "disputed": ("Disputed area", "#7a5aa6", "\\\\"),
    "closed": ("Closed area", "#b3261e", "///"),
}
_MAX_PORT_LABELS = 14


def draw_chart(chart: Chart, ax: Axes, *, month: int | None = None, labels: bool = False) -> None:
    """Draw the blue zone, orange land and pink grounds; `month` counts from 1.

    Everything lies under matplotlib's default z-order, so tracks drawn afterwards are on top. The x axis is in the
    grid's own range: pass longitudes through `chart.grid.unwrap`.
    """
    grid = chart.grid
    extent = (grid.west, grid.east, grid.south, grid.north)
    grounds = chart.grounds if month is None or chart.monthly_grounds is None else chart.monthly_grounds[month - 1]
    # Shore cells take the water's colour, because the land's outline is finer than the cells.
    blue = chart.zone | (chart.land & (chart.border_nm < 0) & ndimage.binary_dilation(chart.zone, iterations=2))
    water, pink = np.where(blue[..., None], to_rgb(ZONE), to_rgb(SEA)), 0.9 * grounds[..., None]
    ax.imshow(water * (1 - pink) + pink * to_rgb(GROUNDS), origin="lower", extent=extent, zorder=0)

    for area in chart.areas:
        if area.kind in _AREA_STYLES:
            _, colour, hatch = _AREA_STYLES[area.kind]
            _fill(ax, area.outline, chart, fill=False, edgecolor=(colour, 0.55), hatch=hatch, linewidth=0.7, zorder=0.2)
        else:
            _fill(ax, area.outline, chart, fill=False, edgecolor="#a5b3c0", linewidth=0.5, zorder=0.1)
    _fill(ax, chart.land_outline, chart, facecolor=LAND, edgecolor="#b9792f", linewidth=0.4, zorder=0.3)
    lines = [shapely.get_coordinates(line) for line in shapely.get_parts(chart.border)]
    ax.add_collection(LineCollection(lines, colors=BORDER, linewidths=1.2, zorder=0.4), autolim=False)
    ax.scatter([port.lon for port in chart.ports], [port.lat for port in chart.ports], 7, INK, linewidths=0, zorder=0.5)

    ax.set(xlim=extent[:2], ylim=extent[2:], aspect=1 / np.cos(np.radians((grid.south + grid.north) / 2)))
    ax.locator_params(steps=[1, 2, 5, 10], axis="both")
    ax.locator_params(nbins=int(np.clip(9 * (grid.columns / grid.rows) / float(ax.get_aspect()), 3, 8)), axis="x")
    ax.xaxis.set_major_formatter(lambda lon, _: degrees_text(wrap_deg(lon), "EW"))
    ax.yaxis.set_major_formatter(lambda lat, _: degrees_text(lat, "NS"))
    if labels:
        _label(chart, ax)


def degrees_text(angle: float, sides: str) -> str:
    angle = round(angle, 4)
    return f"{abs(angle):g}°{sides[int(angle < 0)] if angle % 180 else ''}"


def _fill(ax: Axes, outline: Geometry, chart: Chart, **style: Any) -> None:
    coarse = shapely.simplify(polygons_of(outline), chart.grid.cell_deg / 8, preserve_topology=False)
    rings = shapely.get_rings(shapely.orient_polygons(polygons_of(coarse)))
    trace = Trace.make_compound_path(*(Trace(shapely.get_coordinates(ring), closed=True) for ring in rings))
    ax.add_artist(PathPatch(trace, **style))


def _label(chart: Chart, ax: Axes) -> None:
    """Name the neighbours, then the zone's ports, leaving out any name that would lie on another."""
    grid = chart.grid
    taken: list[Geometry] = []
    width, height = grid.east - grid.west, grid.north - grid.south

    def write(text: str, lon: float, lat: float, centred: bool, **style: Any) -> None:
        length = 0.0095 * max(width, height * float(ax.get_aspect())) * len(text)
        west = min(max(lon - length / 2 * centred, grid.west + 0.01 * width), grid.east - length - 0.01 * width)
        box = shapely.box(west, lat - 0.01 * height, west + length, lat + 0.01 * height)
        if not shapely.intersects(box, taken).any():
            taken.append(box)
            ax.text(west, lat, text, fontsize=8, va="center", parse_math=False, clip_on=True, zorder=0.6, **style)

    for area in chart.areas:
        if area.kind == "neighbour" and area.outline.area > 0.004 * width * height:
            centre = shapely.maximum_inscribed_circle(area.outline.simplify(grid.cell_deg), grid.cell_deg).coords[0]
            write(area.name, centre[0], centre[1], True, color="#5d7083", style="italic")
    own = [port for port in chart.ports if grid.at(chart.zone, port.lon, port.lat)]
    for port in own if len(own) <= _MAX_PORT_LABELS else []:
        write(port.name, port.lon + 0.008 * width, port.lat, False, color=INK)


def show_chart(chart: Chart, out: StrPath, *, month: int | None = None, overwrite: bool = False) -> None:
    """Write a picture of the chart, with names and a legend, in the format of `out`'s extension."""
    if Path(out).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf", "raw", "rgba"}:
        raise InputError(f"Can't draw to {out}. End its name with .png, .jpg, .svg or .pdf.")
    if month is not None and not (1 <= month <= 12 and chart.monthly_grounds is not None):
        raise InputError(
            f"The chart of {chart.name} has no grounds for month {month}. They take dated effort, and 1 to 12."
        )
    with new_file(out, overwrite=overwrite) as scratch:
        figure = Figure(figsize=(9, 9), dpi=130)
        ax = figure.subplots()
        draw_chart(chart, ax, month=month, labels=True)
        title = chart.name + (f", month {month}" if month else "") + (" (approximate)" if chart.approximate else "")
        ax.set_title(title, parse_math=False)
        keys = [
            Patch(facecolor=ZONE, edgecolor=BORDER, label="Zone"),
            Patch(color=GROUNDS, label="Fishing grounds"),
            Patch(color=LAND, label="Land"),
            Line2D([], [], color=INK, marker=".", linestyle="", label="Port"),
        ]
        for kind, (label, colour, hatch) in _AREA_STYLES.items():
            if any(area.kind == kind for area in chart.areas):
                keys.append(Patch(fill=False, edgecolor=colour, hatch=hatch, label=label))
        ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
        notes = "\n".join(textwrap.wrap(" ".join(chart.notes), 140))
        ax.annotate(notes, (0, 0), (0, -26), "axes fraction", "offset points", va="top", fontsize=7, parse_math=False)
        figure.savefig(scratch, bbox_inches="tight")
