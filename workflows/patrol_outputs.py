"""A patrol plan, and its files: routes as GeoJSON and GPX, a map, and the curve."""

import json
import math
import os
import textwrap
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from darkwake.envs.patrol import PatrolSettings
from darkwake.files import new_folder
from darkwake.maps import Chart
from darkwake.maps.geodesy import wrap_deg
from darkwake.workflows.patrol_routes import Route

FORMAT, VERSION = "darkwake-patrol-plan", 1
CAVEAT = "From a simulation, not from observed fishing. Not for navigation: the chart has no shoals or hazards."
_COLOURS = ("#0b2a8f", "#0b7a3b", "#111111", "#7b1fa2", "#00838f", "#8d4e00")
_MOST_PANELS = 6


@dataclass(frozen=True, eq=False)
class Plan:
    chart: Chart
    settings: PatrolSettings
    """Of the simulation, with the planner's boats."""
    patrol: str
    why: str
    """That patrol was used."""
    seed: int
    routes: list[Route]
    curve: pd.DataFrame
    """For each number of `boats`: the share of the illegal catch `prevented`, with a 95% interval over episodes from
    `low` to `high`, and an episode's `illegal_catch`, `arrests`, `lawful_stops` and `rogue_return`."""
    leads: pd.DataFrame | None
    notes: tuple[str, ...]


def _printable(text: str) -> str:
    """XML has no way to hold a control character."""
    return "".join(character if character.isprintable() else " " for character in text)


def _lines(route: Route) -> list[list[list[float]]]:
    """The route's points, cut wherever it crosses the antimeridian."""
    turns = np.floor((route.lon + 180) / 360)
    lines = [[[route.lon[0] - 360 * turns[0], route.lat[0]]]]
    for k in range(1, len(turns)):
        if turns[k] != turns[k - 1]:
            edge, side = 360 * max(turns[k - 1 : k + 1]) - 180, math.copysign(180, turns[k] - turns[k - 1])
            share = (edge - route.lon[k - 1]) / (route.lon[k] - route.lon[k - 1])
            lat = route.lat[k - 1] + share * (route.lat[k] - route.lat[k - 1])
            lines[-1].append([side, lat])
            lines.append([[-side, lat]])
        lines[-1].append([route.lon[k] - 360 * turns[k], route.lat[k]])
    return [np.round(line, 6).tolist() for line in lines]


def _about(route: Route) -> dict[str, Any]:
    times = {"departs_h": round(route.hours[0], 2), "returns_h": round(route.hours[-1], 2)}
    return {
        "boat": route.boat,
        "option": route.option,
        "base": route.base,
        **times,
        "length_nm": round(route.length_nm),
    }


def _write_json(values: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(values, indent=None if "features" in values else 1) + "\n", encoding="utf-8")


def write_geojson(routes: list[Route], path: Path) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "MultiLineString", "coordinates": _lines(route)},
            "properties": {**_about(route), "basis": "simulation"},
        }
        for route in routes
    ]
    _write_json({"type": "FeatureCollection", "description": CAVEAT, "features": features}, path)


def write_gpx(routes: list[Route], path: Path) -> None:
    def add(parent: ElementTree.Element, **texts: str) -> None:
        for tag, text in texts.items():
            ElementTree.SubElement(parent, tag).text = _printable(text)

    gpx = ElementTree.Element("gpx", version="1.1", creator="darkwake", xmlns="http://www.topografix.com/GPX/1/1")
    add(ElementTree.SubElement(gpx, "metadata"), name="Simulated patrol routes", desc=CAVEAT)
    for number, route in enumerate(routes, 1):
        element = ElementTree.SubElement(gpx, "rte")
        add(element, name=f"{route.boat}, option {route.option}", desc=f"From {route.base}. {CAVEAT}")
        for k, (lon, lat, hours) in enumerate(zip(wrap_deg(route.lon.round(6)), route.lat, route.hours, strict=True)):
            point = ElementTree.SubElement(element, "rtept", lat=f"{lat:.6f}", lon=f"{lon:.6f}")
            # Plotters merge waypoints that share a name.
            add(point, name=f"R{number}-{k + 1:02}", desc=f"{hours:.1f} h after the plan's start")
    ElementTree.indent(gpx)
    ElementTree.ElementTree(gpx).write(path, encoding="utf-8", xml_declaration=True)


def _draw_map(plan: Plan, path: Path) -> None:
    """A panel for each of the first options."""
    from matplotlib.figure import Figure

    from darkwake.maps import draw_chart

    options, grid, boats = min(plan.routes[-1].option, _MOST_PANELS), plan.chart.grid, plan.settings.patrols
    lon, lat = (np.concatenate([getattr(route, name) for route in plan.routes]) for name in ("lon", "lat"))
    squeeze = math.cos(math.radians(lat.mean()))
    height = max(np.ptp(lat), 0.6 * np.ptp(lon) * squeeze) + 0.6
    width = max(np.ptp(lon) + 0.6, 0.6 * height / squeeze)
    middle, columns = ((lon.min() + lon.max()) / 2, (lat.min() + lat.max()) / 2), min(options, 3)
    rows, panel_in = math.ceil(options / columns), 4.2 * height / (width * squeeze)
    figure = Figure(figsize=(max(4.6 * columns, 7), rows * panel_in + 1.5 + 0.08 * boats), layout="constrained")
    for option in range(options):
        axes = figure.add_subplot(rows, columns, option + 1)
        draw_chart(plan.chart, axes)
        keys = []
        for k, route in enumerate(plan.routes[option * boats :][:boats]):
            colour, style = _COLOURS[k % len(_COLOURS)], ("-", "--", ":")[k // len(_COLOURS) % 3]
            keys += axes.plot(route.lon, route.lat, style, color=colour, linewidth=1.2, marker=".", markersize=3)
            axes.plot(route.lon[0], route.lat[0], "s", color="white", markeredgecolor="black", zorder=5)
        names = [_printable(f"{route.boat[:40]} ({route.base[:30]})") for route in plan.routes[:boats]]
        if plan.leads is not None and len(plan.leads):
            keys += axes.plot(grid.unwrap(plan.leads["lon"]), plan.leads["lat"], "x", color="#c40000", mew=2, zorder=6)
            names.append("Leads, where last heard")
        axes.set(
            xlim=(middle[0] - width / 2, middle[0] + width / 2), ylim=(middle[1] - height / 2, middle[1] + height / 2)
        )
        axes.locator_params(nbins=4, axis="x")
        axes.set_title(f"Option {option + 1}")
    legend = figure.legend(keys, names, loc="outside lower center", ncols=columns + 1, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    title = f"Simulated patrol routes: {plan.chart.name}, {plan.patrol} patrol"
    figure.suptitle("\n".join([_printable(title), *textwrap.wrap(CAVEAT, 75 * columns)]), parse_math=False, fontsize=11)
    figure.savefig(path, dpi=120)


def _draw_curve(plan: Plan, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure, curve, settings = Figure(figsize=(7.5, 4.8), layout="constrained"), plan.curve, plan.settings
    axes, yours = figure.add_subplot(), curve[curve["boats"] == settings.patrols]
    axes.fill_between(curve["boats"], curve["low"], curve["high"], color=_COLOURS[0], alpha=0.18, label="95% interval")
    axes.plot(curve["boats"], curve["prevented"], "o-", color=_COLOURS[0])
    axes.plot(yours["boats"], yours["prevented"], "o", color="#e07b00", markersize=11, label="Your boats")
    axes.set(xlabel="Patrol boats", ylabel="Illegal catch prevented", xticks=curve["boats"])
    axes.set_ylim(min(curve["low"].min(), 0), 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", frameon=False)
    fleet = f"{settings.rogues} rogues that adapt, among {settings.lawful} lawful boats, over {settings.hours:g} hours"
    title = _printable(f"Simulation: {plan.chart.name}, {plan.patrol} patrol")
    axes.set_title(f"{title}\n{fleet}", parse_math=False, fontsize=11)
    figure.savefig(path, dpi=130)


def write_plan(plan: Plan, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    record = {
        "format": FORMAT,
        "version": VERSION,
        "darkwake": version("darkwake"),
        "basis": "simulation",
        "chart": plan.chart.name,
        **{name: getattr(plan, name) for name in ("patrol", "why", "seed")},
        "notes": [CAVEAT, *plan.notes, *plan.chart.notes],
        "routes": [_about(route) for route in plan.routes],
        "settings": asdict(plan.settings),
    }
    with new_folder(out, overwrite=overwrite) as folder:
        write_geojson(plan.routes, folder / "routes.geojson")
        write_gpx(plan.routes, folder / "routes.gpx")
        _draw_map(plan, folder / "map.png")
        plan.curve.to_csv(folder / "curve.csv", index=False)
        _draw_curve(plan, folder / "curve.png")
        _write_json(record, folder / "plan.json")
