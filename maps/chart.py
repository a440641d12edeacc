"""A chart: one zone with its land, ports, depth and fishing grounds, on one grid."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
from shapely import Geometry

from darkwake.maps.grid import Grid


@dataclass(frozen=True)
class Port:
    """A harbour, moved to the nearest navigable cell. Its longitude is in the grid's own range."""

    name: str
    lon: float
    lat: float


@dataclass(frozen=True)
class Area:
    """A named polygon beside or within the zone, with longitudes in the grid's own range."""

    name: str
    kind: str
    """`neighbour`, `joint`, `disputed` or `closed`."""
    outline: Geometry
    start: date | None = None
    """A closed area's first closed day; None if it has always been closed."""
    end: date | None = None
    """A closed area's last closed day; None if it stays closed."""


@dataclass(frozen=True, eq=False)
class Chart:
    """Layers have the grid's shape, with row 0 in the south. Outlines have longitudes in the grid's own range."""

    name: str
    grid: Grid
    land: np.ndarray
    """bool: where a boat can't go. All other cells are connected to the open sea."""
    zone: np.ndarray
    """bool: navigable cells of the zone."""
    border_nm: np.ndarray
    """float32: distance to the zone's seaward border (never its coast), negative inside."""
    shore_nm: np.ndarray
    """float32: distance to land, 0 on it."""
    effort_h: np.ndarray
    """float32: the fishing hours that the chart was built from, in each cell."""
    grounds: np.ndarray
    """float32: richness from 0 to 1, inside and outside the zone; smooth, and 0 on land and in ports."""
    zone_outline: Geometry
    land_outline: Geometry
    border: Geometry
    """The seaward border, as lines."""
    monthly_grounds: np.ndarray | None = None
    """float32, (12, rows, columns): `grounds` for January to December, where the effort had dates."""
    depth_m: np.ndarray | None = None
    """float32: depth, positive at sea."""
    layers: dict[str, np.ndarray] = field(default_factory=dict)
    """float32 layers by name. Environments use `current_east_kn`, `current_north_kn` and `wave_m`."""
    ports: tuple[Port, ...] = ()
    areas: tuple[Area, ...] = ()
    approximate: bool = False
    """Whether the border was drawn by us, and not taken from an official file."""
    notes: tuple[str, ...] = ()
    """What a reader of results should know about this chart, and the credits for its data."""
    flags: tuple[str, ...] = ()
    """The ISO alpha-3 codes of the zone's territories and their sovereigns, where the zone file gave them."""


def same_waters(one: Chart, other: Chart) -> bool:
    """Whether what was learned on one chart holds on the other."""
    layers = "land", "border_nm", "grounds"
    return one.grid == other.grid and all(np.array_equal(getattr(one, name), getattr(other, name)) for name in layers)
