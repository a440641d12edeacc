"""The last step of the traits: from matching a fleet's means to matching its whole distributions of speed and turning.

No trait governs one part of a distribution alone, so this is the method of simulated moments. One fleet of boats with
scattered traits shows how each trait bends each curve, and Gauss-Newton steps then move all the traits together.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from darkwake.envs import Gear
from darkwake.tracks.batch import TrackBatch
from darkwake.workflows.calibration.realism import enough, speeds, turns
from darkwake.workflows.calibration.traits import RANGES

_LEEWAY = {
    "share": 0.7,
    "pace": 0.1,
    "pace_spread": 0.3,
    "speed_kn": 0.2,
    "speed_spread": 0.4,
    "hop_nm": 0.5,
    "ground_h": 0.4,
    "endurance": 0.4,
    "set_h": 0.6,
    "haul_h": 0.5,
    "drift_kn": 0.3,
    "yaw": 0.3,
    "abouts_per_h": 1.0,
}
"""The prior's standard deviation of each trait's logarithm, about the value that its own habit gave."""
_SHARE, _MOST_STEPS = 0, 3.0
_SPEEDS_KN, _TURNS_DEG = np.arange(0.25, 14, 0.4), np.arange(3.0, 180, 5)
_TOLERANCE = 0.02
"""The error at each point of a curve that is not worth moving a trait by its leeway for, however many spans show it."""
_VARIANTS = 32

Hearing = Callable[[tuple[Gear, ...]], TrackBatch]
"""Simulates a lawful fleet with these gears. Each track has its `gear`."""


class _Curves(NamedTuple):
    """A group's mean share at or below each speed and then each turn, and that mean's variance."""

    mean: np.ndarray
    variance: np.ndarray


def _by_track(batch: TrackBatch, longest_h: float) -> pd.DataFrame:
    """Each track's curves; NaN where it has too few values."""
    curves = []
    for values, points in (enough(speeds(batch)), _SPEEDS_KN), (enough(turns(batch, longest_h)), _TURNS_DEG):
        cells = values.index * (len(points) + 1) + np.searchsorted(points, values)
        below = np.bincount(cells, minlength=len(batch.tracks) * (len(points) + 1)).reshape(-1, len(points) + 1)
        below = below.cumsum(axis=1)
        curves.append(below[:, :-1] / np.where(below[:, -1:], below[:, -1:], np.nan))
    return pd.DataFrame(np.hstack(curves))


def _pooled(curves: pd.DataFrame) -> _Curves:
    return _Curves(curves.mean().to_numpy(), (curves.var() / curves.count()).to_numpy())


def _moved(gear: Gear, steps: np.ndarray) -> Gear:
    """`steps` are in leeways."""
    changes: dict[str, Any] = {}
    for (name, leeway), step in zip(_LEEWAY.items(), steps, strict=True):
        value = np.clip(getattr(gear, name), *RANGES[name])
        changes[name] = float(np.clip(value * np.exp(leeway * step), *RANGES[name]))
    return replace(gear, **changes)


def _steps_to(gear: Gear, start: Gear) -> np.ndarray:
    """The inverse of `_moved`, within the traits' ranges."""
    ends = [np.array([np.clip(getattr(each, name), *RANGES[name]) for name in _LEEWAY]) for each in (gear, start)]
    return np.log(ends[0] / ends[1]) / list(_LEEWAY.values())


def _slopes(gears: tuple[Gear, ...], hear: Hearing, longest_h: float, random: np.random.Generator) -> list[np.ndarray]:
    """For each gear, (points, traits): how far a leeway of each trait lifts each point of the curves."""
    scatter = random.choice([-1.0, 1.0], (_VARIANTS, len(_LEEWAY)))
    scatter = np.vstack([scatter, -scatter])
    origins = [gear for gear in gears for _ in scatter]
    moved = map(_moved, origins, np.tile(scatter, (len(gears), 1)))
    variants = tuple(replace(variant, name=str(n), share=1.0) for n, variant in enumerate(moved))
    batch = hear(variants)
    which = batch.tracks["gear"].astype(int).to_numpy()
    gear_of, steps = which // len(scatter), np.array(list(map(_steps_to, variants, origins)))[which]
    curves, slopes = _by_track(batch, longest_h), []
    for k in range(len(gears)):
        x, y = steps[gear_of == k], curves[gear_of == k]
        x, y = x - x.mean(axis=0), (y - y.mean()).fillna(0.0).to_numpy()
        slopes.append(np.linalg.solve(x.T @ x + 5 * np.eye(len(_LEEWAY)), x.T @ y).T)
    return slopes


def _solved(slopes: np.ndarray, real: _Curves, made: _Curves, steps: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The steps from the start that best close the gap, under their prior. `made` is where `steps` led."""
    from scipy.optimize import lsq_linear

    weight = np.nan_to_num((_TOLERANCE**2 + real.variance + made.variance) ** -0.5)
    wanted = np.nan_to_num(real.mean - made.mean) + slopes @ steps
    system = np.vstack([weight[:, None] * slopes, np.eye(len(steps))]), np.r_[weight * wanted, 0 * steps]
    return lsq_linear(*system, bounds=(bounds[0], bounds[1] + 1e-9)).x


def _mixed(gears: tuple[Gear, ...], slopes: list[np.ndarray], made: list[_Curves]) -> tuple[np.ndarray, _Curves]:
    """The whole fleet's slopes, in each gear's traits in turn, and its curves."""
    shares = np.array([gear.share for gear in gears]) / sum(gear.share for gear in gears)
    means, variances = np.nan_to_num(np.swapaxes(made, 0, 1))
    whole = _Curves(shares @ means, shares**2 @ variances)
    for own, mean in zip(slopes, means, strict=True):
        own[:, _SHARE] = _LEEWAY["share"] * (mean - whole.mean)
    return np.hstack([share * own for share, own in zip(shares, slopes, strict=True)]), whole


def fit_shapes(
    first: tuple[Gear, ...],
    real: TrackBatch,
    names: pd.Series | None,
    hear: Hearing,
    longest_h: float,
    rounds: int,
    random: np.random.Generator,
) -> tuple[Gear, ...]:
    """Where `names` gives the real tracks' gears, each gear is fitted to its own. Otherwise their mix is fitted."""
    seen, gears, steps = _by_track(real, longest_h), first, np.zeros((len(first), len(_LEEWAY)))
    farthest = np.full(len(_LEEWAY), _MOST_STEPS)
    bounds = np.array([[_steps_to(_moved(gear, side * farthest), gear) for gear in first] for side in (-1, 1)])
    for done in range(rounds):
        if done % 3 == 0:
            slopes = _slopes(gears, hear, longest_h, random)
        batch = hear(tuple(replace(gear, share=1.0) for gear in gears))
        curves = _by_track(batch, longest_h)
        made = [_pooled(curves[batch.tracks["gear"] == gear.name]) for gear in gears]
        if names is None:
            every, whole = _mixed(gears, slopes, made)
            best = _solved(every, _pooled(seen), whole, steps.ravel(), bounds.reshape(2, -1)).reshape(steps.shape)
        else:
            own = [_pooled(seen[names == gear.name]) for gear in gears]
            best = np.array(list(map(_solved, slopes, own, made, steps, bounds.swapaxes(0, 1))))
        steps += (best - steps) / (1.25 + done / 3)
        gears = tuple(map(_moved, first, steps))
    return gears
