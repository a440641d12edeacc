"""Where a vessel probably went while it was dark, from rollouts of the trip policy that fit both ends of the silence.

A rollout lends only its shape: it is turned and moved onto the ends. So the paths know nothing of the border or of the
grounds, and the map neither assumes nor rules out that the vessel entered the zone.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import shapely
from contourpy import contour_generator
from scipy import ndimage

from darkwake.agents.runs import Run
from darkwake.agents.sailing import Sailing, sail_fleet, sampling
from darkwake.maps import Chart
from darkwake.maps.geodesy import NM_PER_DEG, bearing_deg, distance_nm, wrap_deg
from darkwake.maps.outlines import Bounds, within_bounds
from darkwake.maps.world import world_land
from darkwake.scoring.evidence import TOP_KN
from darkwake.tracks.batch import TrackBatch

_BOATS, _DAYS = 256, 10.0
_CANDIDATES, _PATHS, _FEWEST_PATHS, _MOMENTS, _CELLS = 16_000, 400, 25, 64, 112
_HARBOUR_NM = 3.0
"""Land this near an end is let pass: the vessel was heard there, and a chart's coast is coarser than a harbour."""
_FASTEST_KN = 30.0
_TILE_DEG = 5


@dataclass(frozen=True)
class Fit:
    """How closely a rollout must fit, and how far real boats stray from the simulated ones."""

    distance_share: float = 0.12
    """The tolerance on the distance made good, as a share of it."""
    distance_kn: float = 0.05
    """What each hour of silence adds to that tolerance, in nautical miles."""
    speed_kn: float = 1.5
    """The tolerance on the speed at each end."""
    velocity_kn: float = 3.0
    """The tolerance on the speed and course together."""
    stretch: float = 1.05
    """The median factor on a path's departures from the straight line."""
    open_stretch: float = 1.1
    """The same for a silence that has not ended."""
    stretch_spread: float = 0.5
    """The standard deviation of the factor's logarithm."""
    blur: float = 0.3
    """The smoothing of the map, as a share of how far the paths depart from that line."""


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


class _Reach(NamedTuple):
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


class DarkPaths:
    """A library of rollouts: all the boats' steps at sea, end to end, so that a silence of any length has stretches."""

    def __init__(self, sailing: Sailing, chart: Chart, seed: int = 0, fit: Fit | None = None) -> None:
        self.chart, self.seed, self.fit, self.step_h = chart, seed, fit or Fit(), sailing.step_h
        now, then = sailing.states[:, :-1], sailing.states[:, 1:]
        east_deg = wrap_deg(then["lon"] - now["lon"]) * np.cos(np.radians(now["lat"]))
        steps_nm = NM_PER_DEG * (then["lat"] - now["lat"] + 1j * east_deg)
        steps_nm = steps_nm[~now["laid_up"] & ~then["laid_up"] & (np.abs(steps_nm) < _FASTEST_KN * self.step_h)]
        self._velocity, self._place = steps_nm / self.step_h, np.cumulative_sum(steps_nm, include_initial=True)

    @classmethod
    def of(cls, run: Run, seed: int = 0) -> Self:
        """From a fleet of every role, lawful and rogue, under the run's trip policy."""
        sailing = sail_fleet(run.chart, run.recipe.trip, sampling(run.policy("trip")), _BOATS, _DAYS, seed)
        return cls(sailing, run.chart, seed)

    def _at(self, steps: np.ndarray) -> np.ndarray:
        """The library's place after a number of steps, which need not be whole. Past its end it starts again."""
        whole = steps.astype(np.int64)
        laps, step = np.divmod(whole, len(self._velocity))
        return laps * self._place[-1] + self._place[step] + (steps - whole) * self.step_h * self._velocity[step]

    def _best_stretches(
        self, plane: Plane, ends: list[Fix], end_nm: float | None, steps: float, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Stretches in order of fit: the first step, the turn that lays it on the plane, and whether to mirror it."""
        first, fit = random.integers(len(self._velocity), size=_CANDIDATES), self.fit
        velocities = self._velocity[np.stack([first - 1, first + int(steps)])[: len(ends)] % len(self._velocity)]
        # Each clue is a vector: the stretches' own, the vessel's, and the tolerance.
        clues = [(own, plane.velocity(fix), fit.velocity_kn) for own, fix in zip(velocities, ends, strict=True)]
        if end_nm is not None:
            tolerance_nm = fit.distance_share * (end_nm + 1) + fit.distance_kn * steps * self.step_h
            clues.append((self._at(first + steps) - self._place[first], end_nm, tolerance_nm))
        mirrored = random.random(_CANDIDATES) < 0.5
        clues = [(np.where(mirrored, own.conj(), own) / by, seen / by) for own, seen, by in clues if np.isfinite(seen)]
        # The turn of least squares; any turn where no clue has a direction.
        pull = sum((seen * own.conj() for own, seen in clues), 1e-6 * np.exp(2j * np.pi * random.random(_CANDIDATES)))
        turn = pull / np.abs(pull)
        misfit = sum(np.abs(own * turn - seen) ** 2 for own, seen in clues)
        for own, fix in zip(velocities, ends, strict=True):
            misfit += np.nan_to_num((np.abs(own) - fix.speed_kn) / fit.speed_kn) ** 2
        # Gumbel noise turns the sort into a draw, in proportion to a Gaussian likelihood.
        order = np.argsort(misfit / 2 - random.gumbel(size=_CANDIDATES))
        return first[order], turn[order], mirrored[order]

    def map(self, start: Fix, end: Fix | None, hours: float) -> DarkMap | None:
        """The map of one silence; `end` is None if it is open. There is none where too few rollouts fit."""
        random, steps, ends = np.random.default_rng(self.seed), hours / self.step_h, [start, *([end] if end else [])]
        end_nm = None if end is None else float(distance_nm(*start[:2], *end[:2]))
        course_deg = np.nan_to_num(start.course_deg) if end is None else bearing_deg(*start[:2], *end[:2])
        plane, needed_kn = Plane(start.lon, start.lat, float(course_deg)), (end_nm or 0) / hours
        if needed_kn > _FASTEST_KN:
            return None
        top_kn = max(TOP_KN, 1.15 * min(np.nanmax([needed_kn, *(fix.speed_kn for fix in ends)]), _FASTEST_KN))
        reach = _Reach(plane, self.chart, min(top_kn * hours, 170 * NM_PER_DEG), end_nm)
        stretches = self._best_stretches(plane, ends, end_nm, steps, random)
        moments, paths = (np.arange(_MOMENTS) + 0.5) / _MOMENTS, np.zeros((0, _MOMENTS), complex)
        for tried in slice(0, _PATHS), slice(_PATHS, 5 * _PATHS):
            first, turn, mirrored = (each[tried, None] for each in stretches)
            shapes = self._at(first + steps * np.r_[0, moments, 1]) - self._place[first]
            shapes = np.where(mirrored, shapes.conj(), shapes) * turn
            factor = random.lognormal(0, self.fit.stretch_spread, first.shape)
            if end_nm is None:
                fitted = shapes * np.minimum(factor * self.fit.open_stretch, reach.run_nm / _run_nm(shapes))
            else:
                line = np.r_[0, moments, 1]
                fitted = end_nm * line + (shapes - shapes[:, -1:] * line) * factor * self.fit.stretch
            fitted = fitted[_run_nm(fitted)[:, 0] <= reach.run_nm * 1.001, 1:-1]
            paths = np.concatenate([paths, fitted[reach.allows(fitted).all(axis=1)]])
            if len(paths) >= _PATHS / 3:
                break
        return self._heat(paths, reach, (end_nm or 0) * moments) if len(paths) >= _FEWEST_PATHS else None

    def _heat(self, paths: np.ndarray, reach: _Reach, line_nm: np.ndarray) -> DarkMap:
        """Paths that roam are few and far apart, so each quarter of them, by departure, has its own blur."""
        departure_nm = np.abs(paths - line_nm).mean(axis=1)
        quarters = np.array_split(np.argsort(departure_nm), 4)
        blurs_nm = [max(self.fit.blur * float(np.median(departure_nm[quarter])), 0.1) for quarter in quarters]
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


def _run_nm(paths: np.ndarray) -> np.ndarray:
    return np.abs(np.diff(paths)).sum(axis=1, keepdims=True) + 1e-9
