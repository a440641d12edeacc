"""From a user's map files to a chart."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from darkwake.files import InputError
from darkwake.maps import drafting, world
from darkwake.maps.cells import MAX_LATITUDE, around, bounds_of, cells_under, grid_over
from darkwake.maps.chart import Chart
from darkwake.maps.effort import Effort, read_effort
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.outlines import Bounds, in_one_piece, merged, within_bounds
from darkwake.maps.ports import read_ports
from darkwake.maps.rasters import KNOTS_PER_M_S, read_depth, read_layer
from darkwake.maps.sources import StrPath
from darkwake.maps.vectors import POLYGONS, read_shapes
from darkwake.maps.zones import OTHER_STATES, areas_around, pick_zone, read_closed_areas, read_zones

SCANT_HOURS = 100.0
"""With fewer fishing hours than this in each square degree, a zone's grounds are those of a few boats."""


def build_chart(
    eez: StrPath,
    zone: str | int | Sequence[str | int] | None = None,
    *,
    land: StrPath | None = None,
    effort: StrPath | Sequence[StrPath] = (),
    ports: StrPath | None = None,
    depth: StrPath | None = None,
    closed: StrPath | None = None,
    layers: Mapping[str, StrPath] | None = None,
    bounds: Bounds | None = None,
    cell_deg: float | None = None,
) -> Chart:
    """Build the chart of one zone, or of several joined, from a Marine Regions file.

    `zone` is an MRGID, a name or an ISO code. Without `land` or `ports`, the bundled world ones are used; without
    `effort`, the grounds are assumed. `bounds` are west, south, east and north. The chart's `notes` say what a reader
    of results should know.
    """
    zones = read_zones(eez)
    wanted: list = [zone] if isinstance(zone, str | int) or not zone else list(zone)
    own = zones.index.isin([row for one in wanted for row in pick_zone(zones, one or None, eez).index])
    name = " and ".join(zones["name"][own].unique())
    outline = in_one_piece(zones["geometry"][own].to_numpy())
    if outline.is_empty or outline.bounds[2] - outline.bounds[0] > 355:
        raise InputError(f"{name} in {eez} has no area, or circles the globe. Give a zone that a flat chart can hold.")
    whole = around(outline, drafting.MARGIN_DEG)
    grid = grid_over(whole if bounds is None else _beside(bounds, outline), cell_deg)

    # Read the quick files first, so that a bad one is refused at once.
    effort_files = [effort] if isinstance(effort, str | os.PathLike) else list(effort)
    closed_areas = read_closed_areas(closed, bounds_of(grid)) if closed else []
    port_list = read_ports(ports) if ports else world.world_ports()
    hours = read_effort(effort_files, grid) if effort_files else None
    if hours:
        _check_reach(hours, outline, name, effort_files)
    ashore, notes = _land(land, whole)

    # An area that lies on top of the zone, as a joint regime does, says nothing about where the zone ends.
    beside = zones["geometry"][~own & (zones["kind"] != "joint")].to_numpy()
    chart = drafting.draft_chart(name, outline, ashore, beside, grid)
    chart = drafting.with_ports(chart, port_list)
    if ports and not chart.ports:
        raise InputError(f"No port in {ports} is on the chart's coast. Check that lon and lat are not swapped in it.")
    states = zones.loc[own, ["iso", "sovereign_iso", *OTHER_STATES]].melt()["value"].dropna()
    chart = replace(
        chart,
        flags=tuple(states.str.upper().unique()),
        areas=(*areas_around(zones[~own], bounds_of(grid)), *closed_areas),
        depth_m=read_depth(depth, chart) if depth else None,
        layers=dict(_layer(layer, path, chart) for layer, path in (layers or {}).items()),
    )
    chart, effort_notes = _with_effort(chart, hours)
    if not outline.within(shapely.box(*bounds_of(grid))):
        effort_notes.append("Part of the zone is off the chart.")
    source = "Marine Regions (CC BY 4.0), whose lines have no legal value" if zones["mrgid"][own].notna().all() else ""
    credits = [f"Zone: {Path(eez).name}{', from ' * bool(source)}{source}.", *notes]
    credits.append(f"Ports: {Path(ports).name}." if ports else world.PORTS_CREDIT)
    if effort_files:
        more = f" and {len(effort_files) - 3} more" if len(effort_files) > 3 else ""
        credits.append(f"Effort: {', '.join(Path(path).name for path in effort_files[:3])}{more}.")
    return replace(chart, notes=(*effort_notes, *credits))


def _beside(bounds: Bounds, outline: shapely.Geometry) -> Bounds:
    """The user's bounds in the zone's range of longitudes. East may be less than west, across the antimeridian."""
    west, south, east, north = bounds
    width = east - west + 360 * (east < west)
    if not (0 < width <= (360 if west < east else 180) and -90 <= south < north <= 90):
        raise InputError(
            f"--bounds {west:g} {south:g} {east:g} {north:g} is no box. Give west south east north, in degrees."
        )
    middle = (outline.bounds[0] + outline.bounds[2]) / 2
    west += 360 * round((middle + wrap_deg(west + width / 2 - middle) - (west + width / 2)) / 360)
    if not outline.intersects(shapely.box(west, south, west + width, north)):
        raise InputError(
            f"--bounds miss the zone, which spans {_span(outline)}. Give west south east north, in degrees."
        )
    return west, max(south, -MAX_LATITUDE), west + width, min(north, MAX_LATITUDE)


def _span(outline: shapely.Geometry) -> str:
    west, south, east, north = outline.bounds
    return f"longitudes {west:.1f} to {east:.1f} and latitudes {south:.1f} to {north:.1f}"


def _land(path: StrPath | None, bounds: Bounds) -> tuple[shapely.Geometry | np.ndarray, list[str]]:
    """The user's land, and the bundled land too if theirs leaves much out: that would pass for foreign sea."""
    if path is None:
        return world.world_land(), [world.LAND_CREDIT]
    shapes, grid = read_shapes(path, POLYGONS, "land file")["geometry"].to_numpy(), grid_over(bounds, 0.1)
    theirs, ours = (cells_under(within_bounds(land, bounds), grid) for land in (shapes, world.world_land()))
    if (theirs & ~ours).sum() > 0.8 * (~ours).sum():
        raise InputError(f"{path} covers most of the sea, so it is not land. Check --land, or leave it out.")
    if (ours & ~theirs).sum() <= 0.1 * ours.sum():
        return shapes, [f"Land: {Path(path).name}."]
    return np.append(shapes, world.world_land()), [
        f"Land: {Path(path).name}, which has only part of it, and Natural Earth."
    ]


def _layer(name: str, path: StrPath, chart: Chart) -> tuple[str, np.ndarray]:
    """A layer under the name that environments know it by: currents given in m/s become knots."""
    if name.endswith("_ms"):
        return f"{name.removesuffix('_ms')}_kn", read_layer(path, chart) * np.float32(KNOTS_PER_M_S)
    return name, read_layer(path, chart, knots=name.endswith("_kn"))


def _check_reach(effort: Effort, outline: shapely.Geometry, name: str, files: list) -> None:
    if not effort.hours.any() or (
        effort.all_rasters and not within_bounds(effort.extent, outline.bounds).intersects(outline)
    ):
        raise InputError(
            f"{', '.join(map(str, files[:3]))} has no fishing hours in or near {name}'s zone. It spans "
            f"{_span(effort.extent)}, and the zone {_span(outline)}. Give effort that covers the zone."
        )


def _with_effort(chart: Chart, effort: Effort | None) -> tuple[Chart, list[str]]:
    if effort is None:
        where = "on the shelf" if chart.depth_m is not None else "about 15 nm offshore"
        return drafting.with_assumed_grounds(chart), [
            f"No effort was given, so the grounds are assumed to lie {where}."
        ]
    # Hours in a harbour are no fishing, whether or not the user's own list has that harbour.
    masking = replace(chart, ports=chart.ports + drafting.with_ports(chart, world.world_ports()).ports)
    chart = replace(
        drafting.with_grounds(masking, effort.hours, effort.source_deg, effort.monthly_hours), ports=chart.ports
    )
    notes, inside = [], float(effort.hours[chart.zone].sum())
    if effort.rates:
        chart = replace(chart, effort_h=np.zeros_like(chart.effort_h))
        notes.append("The grounds follow a map of catch rates, so the chart has no fishing hours.")
    elif inside < SCANT_HOURS * chart.zone.sum() * chart.grid.cell_deg**2:
        notes.append(
            f"The zone has almost no effort ({inside:,.0f} hours), so its grounds say little of where fish are."
        )
    if not chart.grounds[chart.zone].any():
        assumed = drafting.with_assumed_grounds(chart).grounds * chart.zone
        monthly = None if chart.monthly_grounds is None else chart.monthly_grounds + assumed
        chart = replace(chart, grounds=chart.grounds + assumed, monthly_grounds=monthly)
        notes.append("The effort shows no ground in the zone, so those there are assumed.")
    covered = cells_under(within_bounds(merged(effort.extent), bounds_of(chart.grid)), chart.grid)[chart.zone].mean()
    if effort.all_rasters and covered < 0.99:
        notes.append(f"The effort covers {covered:.0%} of the zone; the rest has no grounds.")
    return chart, notes
