"""The default method's features: how a boat moves at each speed, for how long, and whether it comes back.

None is a position, a compass direction or a time of day.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from darkwake.detectors.gear.runs import Runs, ratio
from darkwake.detectors.gear.settings import STILL_KN
from darkwake.detectors.gear.signals import Signals, signals_of
from darkwake.files.workers import in_threads
from darkwake.tracks.batch import TrackBatch

MOVEMENT_FEATURES = 430
BANDS = ("still", "drift", "slow", "tow", "steam")
_BAND_KN = np.array([STILL_KN, 1.3, 2.4, 5.0])
_SPEED_KN = np.array([0.1, STILL_KN, 0.8, 1.3, 1.8, 2.4, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10.5])
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
_CELL_NM = 0.4
Features = Iterator[tuple[str, np.ndarray]]


class _Motion:
    """What several groups of features share. Each array has a value for each sample."""

    def __init__(self, signals: Signals) -> None:
        self.signals, self.runs, self.hours = signals, signals.runs, signals.period_s / 3600
        self.speed, self.x, self.y = signals.speed_kn, signals.x, signals.y
        self.east, self.north = self.runs.step(self.x), self.runs.step(self.y)
        self.step_nm = np.sqrt(self.east**2 + self.north**2)
        self.path_nm = self.runs.cumsum(self.step_nm)
        self.band = np.where(signals.heard, np.searchsorted(_BAND_KN, self.speed, "right"), len(BANDS))
        self.at_sea = signals.heard & (self.net_nm(3)[0] > 0.25)
        self._slot = self.runs.run * (len(BANDS) + 1) + np.where(self.at_sea, self.band, len(BANDS))
        self.in_band = self._totals(None)
        self.sea_samples = self.in_band.sum(axis=0)

    def lag(self, hours: float) -> int:
        return max(round(hours / self.hours), 1)

    def net_nm(self, hours: float) -> tuple[np.ndarray, np.ndarray]:
        """Over a window about each sample: the distance between its ends, and the distance sailed."""
        half = self.lag(hours / 2)
        east, north, path = (
            self.runs.shift(v, half) - self.runs.shift(v, -half) for v in (self.x, self.y, self.path_nm)
        )
        return np.sqrt(east**2 + north**2), path

    def _totals(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._slot, values, len(self.runs) * (len(BANDS) + 1)).reshape(len(self.runs), -1).T[:-1]

    def band_means(self, values: np.ndarray) -> np.ndarray:
        return ratio(self._totals(values), self.in_band)

    def by_band(self, name: str, values: np.ndarray) -> Features:
        return zip((f"{name}_{band}" for band in BANDS), self.band_means(values), strict=True)

    def mean(self, values: np.ndarray, where: np.ndarray) -> np.ndarray:
        return ratio(self.runs.sum(values * where), self.runs.sum(where))

    def quantiles(
        self, name: str, values: np.ndarray, where: np.ndarray, shares: tuple[float, ...] = _QUANTILES
    ) -> Features:
        """Of values from 0 to 1,000."""
        run, counts = self.runs.run[where], self.runs.sum(where).astype(np.int64)
        ordered = np.append(np.sort(run * 1024 + np.minimum(values[where], 1000)) - run * 1024, np.nan)
        for share in shares:
            row = np.cumsum(counts) - counts + (share * counts).astype(np.int64)
            yield f"{name}_q{share * 100:.0f}", ordered[np.where(counts > 0, row, -1)].round(6)


def _speeds(m: _Motion) -> Features:
    runs, speed = m.runs, m.speed
    yield "sea_h", m.sea_samples * m.hours
    yield "sea_share", m.sea_samples / runs.counts
    shares = runs.histogram(np.searchsorted(_SPEED_KN, speed, "right"), len(_SPEED_KN) + 1, m.at_sea)
    yield from zip((f"share_from_{kn:g}kn" for kn in (0, *_SPEED_KN)), ratio(shares, m.sea_samples), strict=True)
    yield from zip((f"share_{band}" for band in BANDS), ratio(m.in_band, m.sea_samples), strict=True)
    yield from m.quantiles("speed", speed, m.at_sea)
    yield from m.quantiles("work_speed", speed, m.at_sea & (m.band > 0) & (m.band < 4))
    yield from m.quantiles("steam_speed", speed, m.at_sea & (m.band == 4))
    yield from m.quantiles("made_good", m.step_nm / m.hours, m.at_sea)
    off = speed - runs.spread(np.nan_to_num(m.mean(speed, m.at_sea)))
    variance = m.mean(off**2, m.at_sea)
    yield "speed_std", np.sqrt(variance)
    for hours in (1 / 6, 1 / 3, 0.5, 1, 2, 3, 6, 12, 24):
        within = m.at_sea & (runs.place >= m.lag(hours))
        yield f"speed_echo_{hours:.2g}h", ratio(m.mean(off * runs.shift(off, -m.lag(hours)), within), variance)
    change = np.abs(runs.step(speed))
    yield from m.quantiles("speed_change", change, m.at_sea)
    yield from m.by_band("speed_change", change)
    yield from m.by_band("steady", change < 0.35)
    yield from m.by_band("made_good", m.step_nm / m.hours)
    yield from m.by_band("speed_error", np.abs(m.step_nm / m.hours - (speed + runs.shift(speed, -1)) / 2))


def _turns(m: _Motion) -> Features:
    runs, length = m.runs, np.maximum(m.step_nm, 1e-9)
    east, north = m.east / length, m.north / length
    lags = {"1": 1, "2": 2, "4": 4} | {f"{hours:g}h": m.lag(hours) for hours in (1.5, 3, 6, 12)}
    for name, lag in lags.items():
        yield from m.by_band(f"onward_{name}", east * runs.shift(east, lag) + north * runs.shift(north, lag))
    onward = east * runs.shift(east, 1) + north * runs.shift(north, 1)
    yield from m.by_band("reversing", onward < -0.7)
    yield from m.by_band("holding", onward > 0.97)
    course = np.radians(np.nan_to_num(m.signals.course_deg)).astype(np.float32)
    yield from m.by_band("course_onward", np.cos(runs.step(course)))
    yield from m.by_band("course_true", np.sin(course) * east + np.cos(course) * north)
    axis = np.hypot(m.band_means(east**2 - north**2), m.band_means(2 * east * north))
    yield from zip((f"one_axis_{band}" for band in BANDS), axis, strict=True)
    way = np.hypot(m.band_means(east), m.band_means(north))
    yield from zip((f"one_way_{band}" for band in BANDS), way, strict=True)
    swerve_kn = np.sqrt(runs.step(m.east) ** 2 + runs.step(m.north) ** 2) / m.hours
    for band, name in enumerate(BANDS):
        yield from m.quantiles(f"swerve_{name}", swerve_kn, m.at_sea & (m.band == band), (0.25, 0.5, 0.75))
    for hours in (1, 3, 8):
        net_nm, path_nm = m.net_nm(hours)
        yield from m.by_band(f"straight_{hours}h", net_nm / (path_nm + 0.05))
        yield from m.quantiles(f"net_nm_{hours}h", net_nm, m.at_sea)


def _bouts(m: _Motion) -> Features:
    """Unbroken stretches at one kind of speed, and what follows what."""
    runs, count = m.runs, len(BANDS) + 1
    band = np.where(m.at_sea, m.band, len(BANDS))
    follows = runs.histogram(runs.shift(band, -1) * count + band, count**2).reshape(count, count, -1)
    for before, name in enumerate(BANDS):
        for after, other in enumerate(BANDS):
            yield f"{name}_then_{other}", ratio(follows[before, after], m.in_band[before])
    kinds = {name: band == k for k, name in enumerate(BANDS)}
    kinds |= {"idle": band <= 1, "haul": band <= 2, "work": (band == 2) | (band == 3), "sea": m.at_sea}
    for name, holds in kinds.items():
        first = np.flatnonzero(runs.begins(holds))
        bouts, hours = Runs(np.bincount(runs.run[first])), np.diff(first, append=len(holds)) * holds[first] * m.hours
        yield f"{name}_bouts_a_day", ratio(bouts.sum(holds[first]) * 24, m.sea_samples * m.hours)
        yield f"{name}_bout_h", ratio(bouts.sum(hours**2), bouts.sum(hours))
        yield f"{name}_longest_h", bouts.max(hours)


def _sailed(m: _Motion) -> Features:
    """Bouts again, by the speed that the positions give. A reported speed is that of one instant, swell and all."""
    for hours in (1 / 3, 1):
        speed = m.net_nm(hours)[1] / (2 * m.lag(hours / 2) * m.hours)
        sailed = _Motion(replace(m.signals, speed_kn=speed))
        features = chain(
            _bouts(sailed),
            sailed.by_band("speed_change", np.abs(m.runs.step(speed))),
            sailed.by_band("reported", m.speed),
            sailed.by_band("speed_error", np.abs(m.speed - speed)),
        )
        yield from ((f"sailed_{hours:.2g}h_{name}", values) for name, values in features)


def _grounds(m: _Motion) -> Features:
    """The size and shape of the water worked, and returns to the same spot, as to a net that was set."""
    runs = m.runs
    working = m.at_sea & (m.band < 4)
    for name, where in (("sea", m.at_sea), ("work", working)):
        x, y = (v - runs.spread(np.nan_to_num(m.mean(v, where))) for v in (m.x, m.y))
        xx, yy, xy = (m.mean(v, where) for v in (x * x, y * y, x * y))
        lopsided = np.hypot(xx - yy, 2 * xy)
        yield f"{name}_length_nm", np.sqrt((xx + yy + lopsided) / 2)
        yield f"{name}_breadth_nm", np.sqrt(np.maximum(xx + yy - lopsided, 0) / 2).round(6)
        yield f"{name}_lopsided", ratio(lopsided, xx + yy)
    yield from m.quantiles("from_grounds_nm", np.sqrt(x * x + y * y), working)
    column, row = (np.floor(v / _CELL_NM + 0.5).astype(np.int64) & 0xFFFF for v in (m.x, m.y))
    cell, cells = pd.factorize(runs.run << 32 | column << 16 | row)
    yield "cells_an_hour", ratio(runs.sum(m.at_sea / np.bincount(cell)[cell]), m.sea_samples * m.hours)
    entered = np.bincount(cell, runs.begins(cell), len(cells))[cell]
    yield from m.by_band("visits", np.log(entered))
    for name, among in (("idle", m.band <= 1), ("fast", m.band >= 3)):
        yield from m.by_band(f"also_{name}", np.bincount(cell, among, len(cells))[cell] > among)


def _days(m: _Motion) -> Features:
    """How firmly each speed keeps to its time of day, and in which order they come. The hour itself is left out, so a
    wrong time zone changes nothing."""
    angle = (m.runs.place * (m.hours * np.pi / 12)).astype(np.float32)
    cos, sin = m.band_means(np.cos(angle)), m.band_means(np.sin(angle))
    yield from zip((f"daily_{band}" for band in BANDS), np.hypot(cos, sin), strict=True)
    for one, other in (*pairwise(range(len(BANDS))), (1, 4), (0, 4), (1, 3)):
        yield f"daily_with_{BANDS[one]}_{BANDS[other]}", cos[one] * cos[other] + sin[one] * sin[other]
        yield f"daily_after_{BANDS[one]}_{BANDS[other]}", cos[one] * sin[other] - sin[one] * cos[other]


def _features_of(signals: Signals) -> tuple[list[str], np.ndarray]:
    motion = _Motion(signals)
    features = {name: v for group in (_speeds, _turns, _bouts, _sailed, _grounds, _days) for name, v in group(motion)}
    return list(features), np.array(list(features.values()), np.float32).T


def movement_features(batch: TrackBatch, pieces: pd.DataFrame, period_s: float) -> np.ndarray:
    """float32, one row a piece. NaN where the boat never did what a feature describes."""
    return movement_table(batch, pieces, period_s).to_numpy()


def movement_table(batch: TrackBatch, pieces: pd.DataFrame, period_s: float) -> pd.DataFrame:
    """The same, with the features' names."""
    parts = list(in_threads(partial(_features_of, signals) for signals in signals_of(batch, pieces, period_s)))
    return pd.DataFrame(np.concatenate([values for _, values in parts]), pieces.index, parts[0][0])
