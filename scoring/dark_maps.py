"""The geometry of a silence: its ends, what was within reach, and the map that paths through it make."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import shapely
from contourpy import contour_generator
from scipy import ndimage

from darkwake.maps import Chart
from darkwake.maps.geodesy import NM_PER_DEG, bearing_deg, distance_nm
from darkwake.maps.outlines import Bounds, within_bounds
from darkwake.maps.world import world_land
from darkwake.tracks.batch import TrackBatch

_CELLS, _TILE_DEG = 112, 5
_HARBOUR_NM = 3.0
"""Land this near an end is let pass: the vessel was heard there, and a chart's coast is coarser than a harbour."""


class Fix(NamedTuple):
    """One end of a silence. Speed and course may be NaN."""

    lon: float
    lat: float
    speed_kn: float = np.nan
    course_deg: float = np.nan

    @classmethod
    def of(cls, batch: TrackBatch, row: int) -> Self:
        return cls(*(float(getattr(batch, name)[row]) for name in cls._fields))


class Plane(NamedTuple):
    """An azimuthal equidistant plane. A place is complex: nautical miles ahead on a course, and to starboard of it."""

    lon: float
    lat: float
    course_deg: float

    def places(self, lon: np.ndarray | float, lat: np.ndarray | float) -> np.ndarray:
        turn = np.radians(bearing_deg(self.lon, self.lat, lon, lat) - self.course_deg)
        return distance_nm(self.lon, self.lat, lon, lat) * np.exp(1j * turn)

    def positions(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes are within 180 degrees of the plane's own, and so not wrapped."""
        arc, course = np.radians(np.abs(places) / NM_PER_DEG), np.angle(places) + np.radians(self.course_deg)
        sin, cos, out, up = np.sin(np.radians(self.lat)), np.cos(np.radians(self.lat)), np.sin(arc), np.cos(arc)
        height = np.clip(sin * up + cos * out * np.cos(course), -1, 1)
        east = np.arctan2(np.sin(course) * out * cos, up - sin * height)
        return self.lon + np.degrees(east), np.degrees(np.arcsin(height))

    def velocity(self, fix: Fix) -> complex:
        return fix.speed_kn * np.exp(1j * np.radians(fix.course_deg - self.course_deg))


@dataclass(frozen=True, eq=False)
class DarkMap:
    """The time that the fitting paths spend in each place."""

    lon: np.ndarray
    """(paths, moments), at even times through the silence; not wrapped."""
    lat: np.ndarray
    plane: Plane
    ahead_nm: np.ndarray
    """The centres of the rows of `level` on the plane; `abeam_nm` has those of its columns."""
    abeam_nm: np.ndarray
    level: np.ndarray
    """For each cell, the share of the time that is spent in it and in likelier cells. The 90% region is up to 0.9."""
    reachable_nm2: float
    """The ellipse that the vessel could have reached at top speed; a circle if the silence is open."""

    def holds(self, lon: np.ndarray, lat: np.ndarray, share: float = 0.9) -> np.ndarray:
        """Whether each position is in the smallest region with this share of the time."""
        places = self.plane.places(lon, lat)
        axes = (places.real, self.ahead_nm), (places.imag, self.abeam_nm)
        cells = [(along - centres[0]) / (centres[1] - centres[0]) for along, centres in axes]
        return ndimage.map_coordinates(self.level, cells, order=1, cval=1.0) <= share

    def area_nm2(self, share: float = 0.9) -> float:
        return float((self.level <= share).sum() * np.diff(self.ahead_nm)[0] * np.diff(self.abeam_nm)[0])

    def region(self, share: float = 0.9) -> shapely.Geometry:
        """The same region as polygons, in longitudes that run on from the silence's start."""
        contours = contour_generator(self.abeam_nm, self.ahead_nm, self.level, fill_type="OuterOffset")
        polygons = []
        for points, offsets in zip(*contours.filled(-1.0, share), strict=True):
            shell, *holes = np.split(np.column_stack(self.plane.positions(points @ [1j, 1])), offsets[1:-1])
            polygons.append(shapely.Polygon(shell, holes))
        return shapely.MultiPolygon(polygons)


@lru_cache(maxsize=32)
def _land_within(bounds: Bounds) -> shapely.Geometry:
    land = within_bounds(world_land(), bounds)
    shapely.prepare(land)
    return land


def _ashore(chart: Chart, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """By the chart where it reaches, and by the world's coarse land beyond."""
    off = ~chart.grid.covers(lon, lat)
    ashore = chart.grid.at(chart.land, lon, lat)
    if off.any():
        places = np.stack([lon[off], lat[off]])
        corners = np.r_[places.min(axis=1) // _TILE_DEG, places.max(axis=1) // _TILE_DEG + 1] * _TILE_DEG
        ashore[off] = shapely.contains_xy(_land_within(tuple(corners)), *places)
    return ashore


class Reach(NamedTuple):
    """Where a vessel can be, on a plane that starts at the silence's start and points at its end."""

    plane: Plane
    chart: Chart
    run_nm: float
    end_nm: float | None

    def allows(self, places: np.ndarray) -> np.ndarray:
        out_nm = np.abs(places)
        back_nm = np.zeros_like(out_nm) if self.end_nm is None else np.abs(places - self.end_nm)
        harbour = (out_nm < _HARBOUR_NM) | (back_nm < _HARBOUR_NM) & (self.end_nm is not None)
        return (out_nm + back_nm <= self.run_nm) & (harbour | ~_ashore(self.chart, *self.plane.positions(places)))

    @property
    def area_nm2(self) -> float:
        if self.end_nm is None:
            return np.pi * self.run_nm**2
        return np.pi * self.run_nm * np.sqrt(self.run_nm**2 - self.end_nm**2) / 4


def heat_map(paths: np.ndarray, reach: Reach, line_nm: np.ndarray, blur: float) -> DarkMap:
    """Paths are smoothed by a share, `blur`, of their departure from the straight line: those that roam are sparse."""
    departure_nm = np.abs(paths - line_nm).mean(axis=1)
    quarters = np.array_split(np.argsort(departure_nm), 4)
    blurs_nm = [max(blur * float(np.median(departure_nm[quarter])), 0.1) for quarter in quarters]
    margin_nm = np.array([-2, 2]) * blurs_nm[-1]
    spans = [np.quantile(axis, [0.005, 0.995]) + margin_nm for axis in (paths.real, paths.imag)]
    time = np.zeros((_CELLS, _CELLS))
    for quarter, blur_nm in zip(quarters, blurs_nm, strict=True):
        counts, *edges = np.histogram2d(paths[quarter].real.ravel(), paths[quarter].imag.ravel(), _CELLS, spans)
        cells = [max(blur_nm / (edge[1] - edge[0]), 0.7) for edge in edges]
        time += ndimage.gaussian_filter(counts, cells, mode="constant")
    ahead_nm, abeam_nm = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    time *= reach.allows(ahead_nm[:, None] + 1j * abeam_nm)
    order, level = np.argsort(-time, axis=None), np.empty(time.shape)
    level.flat[order] = np.cumsum(time.flat[order]) / time.sum()
    return DarkMap(*reach.plane.positions(paths), reach.plane, ahead_nm, abeam_nm, level, reach.area_nm2)
