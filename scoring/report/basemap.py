"""The chart as the page draws it: coarse outlines, with longitudes in the grid's own range."""

from typing import Any

import numpy as np
import shapely
from contourpy import contour_generator
from shapely import Geometry

from darkwake.envs.rogue import ON_GROUND
from darkwake.maps import Area, Chart
from darkwake.maps.outlines import polygons_of, within_bounds
from darkwake.maps.world import world_land

STEPS_PER_DEG = 10_000
"""The page's coordinates are whole numbers of these, 11 m each."""
_RICH = 0.6
_NEAR_DEG, _NEAR_TOLERANCE_DEG, _FAR_TOLERANCE_DEG = (10.0, 40.0), 0.02, 0.2
_MOST_CORNERS = 15_000


def packed(values: np.ndarray, scale: float) -> list[int]:
    """Each value as its difference from the one before, in whole steps: a third of the text."""
    return np.diff(np.rint(values * scale).astype(np.int64), prepend=0).tolist()


def _line(line: Geometry) -> list[list[int]]:
    return [packed(axis, STEPS_PER_DEG) for axis in shapely.get_coordinates(line).T]


def polygons(shapes: Any, tolerance_deg: float) -> list[list[list[list[int]]]]:
    """Polygons of rings, each as packed longitudes and latitudes. A very intricate outline is drawn more coarsely."""
    coarse = polygons_of(shapely.simplify(polygons_of(shapes), tolerance_deg, preserve_topology=False))
    if shapely.get_num_coordinates(coarse).sum() > _MOST_CORNERS:
        return polygons(coarse, 2 * tolerance_deg)
    return [[_line(ring) for ring in shapely.get_rings(polygon)] for polygon in coarse]


def _grounds(chart: Chart, richness: float) -> list[Geometry]:
    contours = contour_generator(*chart.grid.centres(), chart.grounds, fill_type="OuterOffset")
    rings = (np.split(points, offsets[1:-1]) for points, offsets in zip(*contours.filled(richness, 2.0), strict=True))
    return [shapely.Polygon(shell, holes) for shell, *holes in rings]


def _land_beyond(chart: Chart, lon: np.ndarray, lat: np.ndarray) -> list[Any]:
    """The world's land round the chart, and all of it, coarsely, if a track goes farther."""
    grid = chart.grid
    box = shapely.box(grid.west, grid.south, grid.east, grid.north)
    near = box.buffer(np.clip(grid.north - grid.south, *_NEAR_DEG), join_style="mitre")
    land = polygons(within_bounds(world_land(), near.bounds).difference(box), _NEAR_TOLERANCE_DEG)
    if not shapely.contains_xy(near, lon, lat).all():
        middle = (grid.west + grid.east) / 2
        coarse = shapely.simplify(polygons_of(world_land()), _FAR_TOLERANCE_DEG, preserve_topology=False)
        world = within_bounds(coarse, (middle - 180, -85, middle + 180, 85))
        land += polygons(world.difference(near), _NEAR_TOLERANCE_DEG)
    return land


def _title(area: Area) -> str:
    kind = {"closed": "Closed area", "joint": "Joint regime", "disputed": "Disputed area"}.get(area.kind, "Neighbour")
    dates = "".join(f" {word} {day}" for word, day in (("from", area.start), ("to", area.end)) if day)
    return f"{kind}{dates}: {area.name}"


def basemap(chart: Chart, lon: np.ndarray, lat: np.ndarray) -> dict[str, Any]:
    """The layers, with land wherever these positions need it."""
    grid, fine_deg = chart.grid, chart.grid.cell_deg / 8
    return {
        "stepsPerDeg": STEPS_PER_DEG,
        "bounds": [[grid.south, grid.west], [grid.north, grid.east]],
        "zone": polygons(chart.zone_outline, fine_deg),
        "border": [_line(line) for line in shapely.get_parts(shapely.simplify(chart.border, fine_deg / 4))],
        "grounds": [polygons(_grounds(chart, richness), 2 * fine_deg) for richness in (ON_GROUND, _RICH)],
        "land": polygons(chart.land_outline, fine_deg) + _land_beyond(chart, grid.unwrap(lon), lat),
        "areas": [
            {"kind": area.kind, "title": _title(area), "outline": polygons(area.outline, fine_deg)}
            for area in chart.areas
        ],
        "ports": [[port.name, round(port.lat, 4), round(port.lon, 4)] for port in chart.ports],
    }
