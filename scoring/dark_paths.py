"""Where a vessel probably went while it was dark, from rollouts of the trip policy that fit both ends of the silence.

A rollout lends only its shape: it is turned and moved onto the ends. So the paths know nothing of the border or of the
grounds, and the map neither assumes nor rules out that the vessel entered the zone.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from darkwake.agents.runs import Run
from darkwake.agents.sailing import Sailing, sail_fleet, sampling
from darkwake.maps import Chart
from darkwake.maps.geodesy import NM_PER_DEG, bearing_deg, distance_nm, wrap_deg
from darkwake.scoring.dark_maps import DarkMap, Fix, Plane, Reach, heat_map
from darkwake.scoring.evidence import TOP_KN
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reception import OUTAGE_H

_BOATS, _DAYS = 256, 10.0
_CANDIDATES, _PATHS, _FEWEST_PATHS, _MOMENTS = 3000, 300, 25, 64
_FASTEST_KN = 30.0
_HABIT_H, _HABIT_REACH_H, _HABIT_PRIOR, _HEARD_SHARE = 48.0, 240.0, 3, 0.7
"""Habits come from stretches up to so long, and so near. The library weighs as much as a few of them."""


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
    stretch_spread: float = 0.45
    """Each path's departures from the straight line get a factor of their own. This is its logarithm's spread."""
    open_stretch: float = 1.15
    """The median factor where the silence has not ended. Where it has, the vessel's own habits set it."""
    habit: float = 0.7
    """How much of the difference between the vessel's own departures and the library's is carried into the factor."""
    blur: float = 0.3
    """The smoothing of the map, as a share of how far the paths depart from that line."""


class DarkPaths:
    """A library of rollouts: all the boats' steps at sea, end to end, so that a silence of any length has stretches."""

    def __init__(self, sailing: Sailing, chart: Chart, seed: int = 0, fit: Fit | None = None) -> None:
        self.chart, self.seed, self.fit, self.step_h = chart, seed, fit or Fit(), sailing.step_h
        now, then = sailing.states[:, :-1], sailing.states[:, 1:]
        east_deg = wrap_deg(then["lon"] - now["lon"]) * np.cos(np.radians(now["lat"]))
        steps_nm = NM_PER_DEG * (then["lat"] - now["lat"] + 1j * east_deg)
        steps_nm = steps_nm[~now["laid_up"] & ~then["laid_up"] & (np.abs(steps_nm) < _FASTEST_KN * self.step_h)]
        self._velocity, self._place = steps_nm / self.step_h, np.cumulative_sum(steps_nm, include_initial=True)
        self._speed_kn, self._noise = np.abs(self._velocity), np.random.default_rng(seed).gumbel(size=len(steps_nm))

    @classmethod
    def of(cls, run: Run, seed: int = 0) -> Self:
        """From a fleet of every role, lawful and rogue, under the run's trip policy."""
        sailing = sail_fleet(run.chart, run.recipe.trip, sampling(run.policy("trip")), _BOATS, _DAYS, seed)
        return cls(sailing, run.chart, seed)

    def _after(self, steps: np.ndarray) -> np.ndarray:
        """The library's place after whole steps. Past its end it starts again."""
        laps, step = np.divmod(steps, len(self._velocity))
        return laps * self._place[-1] + self._place[step]

    def _at(self, steps: np.ndarray) -> np.ndarray:
        whole = steps.astype(np.int64)
        return self._after(whole) + (steps - whole) * self.step_h * self._velocity.take(whole, mode="wrap")

    def _best_stretches(
        self, plane: Plane, ends: list[Fix], end_nm: float | None, steps: float, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Stretches in order of fit: the first step, the turn that lays it on the plane, and whether to mirror it."""
        fit, count = self.fit, len(self._velocity)
        offsets = [-1, int(steps)][: len(ends)]
        # The whole library is sifted by speeds and distance, and what is left is fitted by direction too.
        # Gumbel noise turns each sort into a draw, in proportion to a Gaussian likelihood.
        misfit = -2 * self._noise
        for fix, offset in zip(ends, offsets, strict=True):
            if np.isfinite(fix.speed_kn):
                misfit = misfit + ((np.roll(self._speed_kn, -offset) - fix.speed_kn) / fit.speed_kn) ** 2
        tolerance_nm, sieve = fit.distance_share * ((end_nm or 0) + 1) + fit.distance_kn * steps * self.step_h, misfit
        if end_nm is not None:
            made_good_nm = np.abs(self._after(np.arange(count) + round(steps)) - self._place[:-1])
            sieve = misfit + ((made_good_nm - end_nm) / tolerance_nm) ** 2
        first = np.argpartition(sieve, min(_CANDIDATES, count - 1))[:_CANDIDATES]

        # Each clue is a vector: the stretches' own, the vessel's, and the tolerance.
        clues = [
            (self._velocity[(first + offset) % count], plane.velocity(fix), fit.velocity_kn)
            for fix, offset in zip(ends, offsets, strict=True)
        ]
        if end_nm is not None:
            clues.append((self._at(first + steps) - self._place[first], end_nm, tolerance_nm))
        mirrored = random.random(len(first)) < 0.5
        scaled = [(np.where(mirrored, own.conj(), own) / by, seen / by) for own, seen, by in clues if np.isfinite(seen)]
        # The turn of least squares; any turn where no clue has a direction.
        pull = sum((seen * own.conj() for own, seen in scaled), 1e-6 * np.exp(2j * np.pi * random.random(len(first))))
        turn = pull / np.abs(pull)
        order = np.argsort(sum((np.abs(own * turn - seen) ** 2 for own, seen in scaled), misfit[first]))
        return first[order], turn[order], mirrored[order]

    def _roaming(self, batch: TrackBatch, before: int, after: int, hours: float) -> float:
        """How much more than the library's boats this one departs from a straight line, when it is heard."""
        track, hours = np.searchsorted(batch.starts, before, "right"), min(hours, _HABIT_H)
        sides = {before: slice(batch.starts[track - 1], before + 1), after: slice(after, batch.starts[track])}
        line, own = np.linspace(0, 1, 13), []
        for anchor, side in sides.items():
            time_h = (batch.time_s[side] - batch.time_s[anchor]) / 3600
            starts_h = np.arange(max(time_h[0], -_HABIT_REACH_H), min(time_h[-1], _HABIT_REACH_H) - hours, hours / 2)
            moments_h = starts_h[:, None] + hours * line
            row = np.interp(moments_h, time_h, np.arange(len(time_h))).astype(int).clip(max=len(time_h) - 2)
            heard = (time_h[row + 1] - time_h[row] <= OUTAGE_H).mean(axis=1) >= _HEARD_SHARE
            places = Plane(batch.lon[anchor], batch.lat[anchor], 0.0).places(batch.lon[side], batch.lat[side])
            own.append(np.interp(moments_h[heard], time_h, places))
        first = np.linspace(0, len(self._velocity), 1000)[:, None]
        made_good_nm, departure = _shapes(np.concatenate(own), line)
        usual_nm, usual = _shapes(self._at(first + hours / self.step_h * line), line)
        tenths = np.array_split(np.argsort(usual_nm), 10)
        means_nm, means = ([each[tenth].mean() for tenth in tenths] for each in (usual_nm, usual))
        expected = np.interp(made_good_nm, means_nm, means)
        return float(np.exp(self.fit.habit * (departure - expected).sum() / (len(departure) + _HABIT_PRIOR)))

    def map_between(self, batch: TrackBatch, before: int, after: int, hours: float) -> DarkMap | None:
        """The map between two rows of a track, scaled to the vessel's own habits. `after` is -1 for an open silence."""
        if after < 0:
            return self.map(Fix.of(batch, before), None, hours)
        return self.map(Fix.of(batch, before), Fix.of(batch, after), hours, self._roaming(batch, before, after, hours))

    def map(self, start: Fix, end: Fix | None, hours: float, roaming: float = 1.0) -> DarkMap | None:
        """The map of one silence; `end` is None if it is open. There is none where too few rollouts fit.

        Its longitudes run on from the start's, in the range of the chart's grid.
        """
        start = start._replace(lon=float(self.chart.grid.unwrap(start.lon)))
        random, steps, ends = np.random.default_rng(self.seed), hours / self.step_h, [start, *([end] if end else [])]
        end_nm = None if end is None else float(distance_nm(*start[:2], *end[:2]))
        course_deg = np.nan_to_num(start.course_deg) if end is None else bearing_deg(*start[:2], *end[:2])
        plane, needed_kn = Plane(start.lon, start.lat, float(course_deg)), (end_nm or 0) / hours
        if needed_kn > _FASTEST_KN:
            return None
        top_kn = max(TOP_KN, 1.15 * min(np.nanmax([needed_kn, *(fix.speed_kn for fix in ends)]), _FASTEST_KN))
        reach = Reach(plane, self.chart, min(top_kn * hours, 170 * NM_PER_DEG), end_nm)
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
                fitted = end_nm * line + (shapes - shapes[:, -1:] * line) * factor * roaming
            fitted = fitted[_run_nm(fitted)[:, 0] <= reach.run_nm * 1.001, 1:-1]
            paths = np.concatenate([paths, fitted[reach.allows(fitted).all(axis=1)]])
            if len(paths) >= _PATHS / 3:
                break
        if len(paths) < _FEWEST_PATHS:
            return None
        return heat_map(paths, reach, (end_nm or 0) * moments, self.fit.blur)


def _shapes(paths: np.ndarray, line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each path's distance made good, and the logarithm of its mean departure from the straight line."""
    made_good = paths[:, -1:] - paths[:, :1]
    return np.abs(made_good[:, 0]), np.log(0.5 + np.abs(paths - paths[:, :1] - made_good * line).mean(axis=1))


def _run_nm(paths: np.ndarray) -> np.ndarray:
    return np.abs(np.diff(paths)).sum(axis=1, keepdims=True) + 1e-9
