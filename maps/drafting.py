"""Drafting a chart from outlines and arrays that are already in memory."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from shapely import Geometry

from darkwake.files import InputError
from darkwake.maps import grounds
from darkwake.maps.border import border_distance_nm, open_water, seaward_border, sort_waters
from darkwake.maps.cells import around, bodies_holding, bounds_of, grid_over, positions
from darkwake.maps.chart import Chart, Port
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import Grid
from darkwake.maps.outlines import Ruler, coast_of, on_sphere, within_bounds

MARGIN_DEG = 1.0
"""The sea that a chart shows around its zone, unless it is given bounds."""
PORT_SNAP_NM = 15.0
"""A port further than this from navigable water is up a river, and left off the chart."""
NO_SHORE_NM = 999.0
"""The distance to land on a chart that has none."""


def draft_chart(name: str, zone: Geometry, land: Geometry, neighbours: Geometry, grid: Grid) -> Chart:
    """A chart with its land, zone and distances, but no ports or grounds yet.

    `zone` has longitudes in the grid's range. `land` and `neighbours` may reach over the whole world.
    """

    def waters_on(grid: Grid) -> tuple:
        ashore = within_bounds(land, bounds_of(grid))
        return sort_waters(zone, ashore, within_bounds(neighbours, bounds_of(grid)), grid), ashore

    # The nearest border may be off the chart, so it is always found on a grid that holds the whole zone.
    whole = grid_over(around(zone, MARGIN_DEG))
    waters, ashore = waters_on(whole)
    if not waters.own.any():
        raise InputError(
            f"{name} has no cell of sea: it lies on land, or is under a mile wide. Check --eez and --land."
        )
    border = seaward_border(zone, waters)
    if border.is_empty:
        raise InputError(f"{name} has land all round it, and so no seaward border. Check --eez and --land.")
    if grid != whole:
        waters, ashore = waters_on(grid)
    if not waters.own.any():
        raise InputError(f"No cell of {name} is on the chart. Check --bounds (west south east north) and --cell-deg.")

    wet = ~waters.dry
    sea = bodies_holding(wet, open_water(wet, grid))
    if not (sea & waters.own).any():
        sea |= bodies_holding(wet, waters.own)
    border_nm = rounded(border_distance_nm(border, waters), 1 / 128)
    shore_nm = np.where(sea, NO_SHORE_NM, 0.0)
    if not (coast := coast_of(ashore, bounds_of(grid))).is_empty:
        shore_nm[sea] = Ruler(coast, grid.cell_deg).distance_nm(*positions(grid, sea), slack=0.005).clip(min=1 / 32)
    return Chart(
        name=name,
        grid=grid,
        land=~sea,
        zone=sea & np.signbit(border_nm),
        border_nm=border_nm,
        shore_nm=rounded(shore_nm, 1 / 32),
        effort_h=np.zeros(grid.shape, np.float32),
        grounds=np.zeros(grid.shape, np.float32),
        zone_outline=zone,
        land_outline=ashore,
        border=border,
    )


def with_ports(chart: Chart, ports: pd.DataFrame) -> Chart:
    """The chart with those of `ports` that lie on it, each at the centre of the nearest navigable cell."""
    ports = ports[chart.grid.covers(ports["lon"], ports["lat"])]
    lon, lat = positions(chart.grid, ~chart.land)
    sea = KDTree(on_sphere(lon, lat), balanced_tree=False, compact_nodes=False)
    away_nm, cell = sea.query(on_sphere(ports["lon"].to_numpy(), ports["lat"].to_numpy()))
    reach_nm = max(PORT_SNAP_NM, chart.grid.cell_deg * NM_PER_DEG)
    moved = [
        Port(name, round(float(lon[k]), 6), round(float(lat[k]), 6))
        for name, k, away in zip(ports["name"], cell, away_nm, strict=True)
        if away <= reach_nm
    ]
    return replace(chart, ports=tuple(dict.fromkeys(moved)))


def with_grounds(chart: Chart, hours: np.ndarray, source_deg: float, monthly_hours: np.ndarray | None = None) -> Chart:
    """The chart with grounds from `hours` that came in cells of `source_deg`. An empty month gets the year's."""
    grid = chart.grid
    roads = _harbours(chart, grounds.ROADS_NM - grounds.HARBOUR_NM)
    fishable = ~chart.land & ~_harbours(chart) & ~grounds.anchorages(hours, chart.shore_nm, roads, grid)
    # A coarse file spreads a port's hours over its whole cell, so hours are ignored further out than grounds are cut.
    counted = fishable & ~_harbours(chart, source_deg * NM_PER_DEG / 2 if source_deg <= 0.1 else 0.0)

    def density(hours: np.ndarray) -> np.ndarray:
        return grounds.density(hours, counted, fishable, grid, source_deg)

    year = density(hours)
    full = grounds.full_richness(year, hours, chart.zone)
    chart = replace(chart, effort_h=hours.astype(np.float32), grounds=rounded(grounds.richness(year, full), 1 / 1024))
    if monthly_hours is None:
        return chart
    # Months share one scale, so that a slack season stays slack.
    seen = monthly_hours.any(axis=(1, 2))
    months = [density(month) * seen.sum() if month.any() else year for month in monthly_hours]
    return replace(chart, monthly_grounds=np.stack([rounded(grounds.richness(m, full), 1 / 1024) for m in months]))


def with_assumed_grounds(chart: Chart) -> Chart:
    """The chart with grounds where fishing is commonest, for want of any effort."""
    assumed = grounds.assumed_richness(chart.shore_nm, chart.depth_m) * (~chart.land & ~_harbours(chart))
    return replace(chart, grounds=rounded(assumed, 1 / 1024))


def _harbours(chart: Chart, further_nm: float = 0.0) -> np.ndarray:
    lon, lat = np.array([(port.lon, port.lat) for port in chart.ports]).reshape(-1, 2).T
    return grounds.near_harbours(chart.grid, lon, lat, grounds.HARBOUR_NM + further_nm)


def rounded(layer: np.ndarray, step: float) -> np.ndarray:
    """A layer in whole steps of a power of two, whose zero bits make the saved chart several times smaller."""
    return (np.rint(layer / step) * step).astype(np.float32)
