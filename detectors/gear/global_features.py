"""The paper's 100 global features of a trip, after the signature features of Fierrez-Aguilar et al.

Each is keyed by its rank in that list. The pen is down while the boat is under 5 kn, and a stroke is one such stretch.
A feature that a trip lacks, such as the time of a third stroke, is NaN.
"""

import numpy as np

from darkwake.detectors.gear.pen import Pen, widest, wrap_rad
from darkwake.detectors.gear.runs import Runs, ratio
from darkwake.detectors.gear.signals import Signals

GLOBAL_FEATURES = 100
AREA_NM = 60.0
"""The side of the "capture area": the same everywhere, so that it says nothing of the home port."""
_ZERO_KN = 0.1
_SHARP_RADIUS_NM = 1.0
_LAST = -1
Features = dict[int, np.ndarray]


def _at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows >= 0, values[rows], np.nan)


class _Signature(Pen):
    """Strokes and local maxima. Each trip's stroke `k` starts at the row `downs[k]`, and ends at `ups[k]`."""

    def __init__(self, signals: Signals, peak_reach: int) -> None:
        super().__init__(signals)
        runs, self.x, self.y = self.runs, signals.x, signals.y
        self.down = signals.pressure > 0
        begins = runs.begins(self.down)
        self.downs = {k: runs.nth(begins & self.down, k) for k in (1, 2, 3)}
        self.ups = {k: runs.nth(np.roll(begins, -1) & self.down, k) for k in (1, 2, _LAST)}
        self.time_h, self.total_h, self.down_h = runs.place * self.hours, runs.counts * self.hours, self.time(self.down)

        first = np.flatnonzero(begins)
        stretches, of_trips = Runs(np.diff(first, append=len(begins))), Runs(np.bincount(runs.run[first]))
        self.strokes = of_trips.sum(self.down[first])
        self.stroked_x, self.stroked_y = (of_trips.sum(stretches.range(v) * self.down[first]) for v in (self.x, self.y))
        self.peaks_x, self.peaks_y = (self._peaks(v, peak_reach) for v in (self.x, self.y))

    def _peaks(self, values: np.ndarray, reach: int) -> np.ndarray:
        peaks = (values >= widest(self.runs, values, reach)) & (self.runs.step(values) > 0)
        peaks[self.runs.last] = False
        return peaks

    def time(self, holds: np.ndarray) -> np.ndarray:
        return self.runs.sum(holds) * self.hours

    def when(self, rows: np.ndarray) -> np.ndarray:
        """The time of these rows, over the time with the pen down."""
        return ratio(_at(self.time_h, rows), self.down_h)

    def heading(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return np.arctan2(_at(self.y, end) - _at(self.y, start), _at(self.x, end) - _at(self.x, start))


def time_features(s: _Signature) -> Features:
    runs, down, up = s.runs, s.down, ~s.down
    during = {
        32: (s.vy > 0) & up,
        38: (np.abs(s.turning) * _SHARP_RADIUS_NM > s.v) & down,
        40: (s.vx > 0) & down,
        41: (s.vx < 0) & up,
        42: (s.vx > 0) & up,
        50: (s.vy < 0) & up,
        58: (s.vx < 0) & down,
        59: (s.vy > 0) & down,
        60: (s.vy < 0) & down,
    }
    highest = {62: -s.vx, 68: s.vx, 82: s.v, 87: -s.vy, 90: s.vy}
    peaks = {79: (s.peaks_x, 1), 88: (s.peaks_x, 2), 89: (s.peaks_x, 3), 94: (s.peaks_y, 3), 100: (s.peaks_y, 2)}
    return {
        1: s.total_h,
        13: _at(s.time_h, s.downs[2]) / s.total_h,
        22: s.down_h / s.total_h,
        52: _at(s.time_h, s.downs[3]) / s.total_h,
        64: s.when(s.downs[2]) - s.when(s.ups[1]),
        81: s.when(s.downs[3]) - s.when(s.ups[2]),
        **{rank: ratio(s.time(holds), s.down_h) for rank, holds in during.items()},
        **{rank: s.when(runs.argmax(values)) for rank, values in highest.items()},
        **{rank: s.when(runs.nth(*peak)) for rank, peak in peaks.items()},
    }


def kinematic_features(s: _Signature) -> Features:
    runs, ax, ay = s.runs, s.rate(s.vx), s.rate(s.vy)
    jx, jy = s.rate(ax), s.rate(ay)
    jerk, mean_v, max_v, max_a = np.sqrt(jx**2 + jy**2), runs.mean(s.v), runs.max(s.v), runs.max(s.a)
    return {
        4: runs.mean(jerk),
        5: runs.std(ay),
        6: runs.std(s.vy),
        9: runs.std(ax),
        10: runs.std(s.vx),
        11: runs.rms(jerk),
        14: ratio(mean_v, runs.max(s.vx)),
        23: ratio(mean_v, runs.max(s.vy)),
        26: ratio(mean_v, max_v),
        29: ratio(runs.rms(s.v), max_v),
        31: ratio(np.abs(runs.sum(s.vx * s.vy)), max_v**2),
        33: runs.sum(np.abs(s.vx) <= _ZERO_KN),
        39: ratio(runs.sum(np.abs(s.across)), max_a),
        44: runs.sum(np.abs(s.vy) <= _ZERO_KN),
        45: ratio(runs.rms(s.a), max_a),
        48: ratio(runs.rms(s.along), max_a),
        69: ratio(runs.rms(s.across), max_a),
        74: s.when(runs.argmax(jx)),
        76: runs.max(jx),
        80: runs.mean(jx),
        83: runs.max(jy),
        85: runs.max(jerk),
        91: s.when(runs.argmax(jerk)),
        92: s.when(runs.argmax(jy)),
        96: runs.mean(jy),
    }


def direction_features(s: _Signature) -> Features:
    runs = s.runs
    octants = runs.histogram(np.floor(s.angle / (np.pi / 4)).astype(np.int64) & 7, 8) / runs.counts
    turn = np.minimum(np.abs(wrap_rad(runs.step(s.angle))) / (np.pi / 4), 3).astype(np.int64)
    return {
        **dict(zip((34, 51, 57, 66, 56, 63, 73, 61), octants, strict=True)),
        **dict(zip((93, 97, 95), runs.histogram(turn, 4)[1:] / runs.counts, strict=True)),
        71: s.heading(s.downs[1], s.downs[2]),
        72: s.heading(s.downs[1], s.ups[2]),
        77: s.heading(s.downs[1], s.ups[_LAST]),
        78: s.heading(s.downs[1], s.ups[1]),
        84: s.heading(s.downs[2], s.ups[2]),
        98: _at(s.angle, s.downs[1]),
        99: _at(s.angle, s.ups[_LAST]),
    }


def _diameter_nm(s: _Signature) -> np.ndarray:
    """The largest distance between the points that lie furthest in eight directions."""
    axes = (s.x, s.y, s.x + s.y, s.x - s.y)
    rows = np.array([s.runs.argmax(sign * axis) for axis in axes for sign in (1, -1)])
    return np.hypot(s.x[rows] - s.x[rows][:, None], s.y[rows] - s.y[rows][:, None]).max(axis=(0, 1))


def geometry_features(s: _Signature) -> Features:
    runs, x, y, dx, dy = s.runs, s.x, s.y, s.stroked_x, s.stroked_y
    west, east, south, north = runs.min(x), runs.max(x), runs.min(y), runs.max(y)
    width, height, worked_nm = east - west, north - south, s.down_h * runs.mean(s.v)
    first_x, first_y, last_x, last_y = (_at(v, rows) for rows in (s.downs[1], s.ups[_LAST]) for v in (x, y))
    rising, falling = s.vx * s.vy > 0, s.vx * s.vy < 0
    quadrant = 2 * (y < runs.spread(south + height / 2)) + (x < runs.spread(west + width / 2))
    return {
        2: s.strokes,
        3: runs.sum(s.vx * runs.shift(s.vx, -1) < 0) + runs.sum(s.vy * runs.shift(s.vy, -1) < 0),
        7: ratio(runs.std(y), dy),
        8: runs.sum(s.peaks_x),
        12: runs.sum(s.peaks_y),
        15: ratio(width * height, dx * dy),
        16: ratio(last_x - east, dx),
        17: ratio(first_x - west, dx),
        18: ratio(last_y - south, dy),
        19: ratio(first_y - south, dy),
        20: ratio(worked_nm, height),
        21: ratio(worked_nm, width),
        24: ratio(last_y - north, dy),
        25: ratio(s.time(rising), s.time(falling)),
        27: ratio(first_y - north, dy),
        28: ratio(last_x - west, dx),
        30: ratio(width * dy, height * dx),
        35: ratio(_at(y, runs.nth(s.peaks_y, 2)) - first_y, dy),
        36: width / AREA_NM,
        37: ratio(first_x - east, dx),
        43: ratio(_at(x, runs.nth(s.peaks_x, 3)) - first_x, dx),
        46: ratio(runs.std(x), dx),
        47: ratio(runs.sum(s.v * rising), runs.sum(s.v * falling)),
        49: ratio(_at(x, runs.nth(s.peaks_x, 2)) - first_x, dx),
        53: ratio(_diameter_nm(s), width * height),
        54: ratio(_at(y, runs.nth(s.peaks_y, 3)) - first_y, dy),
        55: ratio(runs.mean(x) - west, runs.mean(x)),
        67: height / AREA_NM,
        **dict(zip((70, 75, 65, 86), runs.histogram(quadrant, 4) / runs.counts, strict=True)),  # NE, NW, SE, SW
    }


def global_features(signals: Signals, peak_reach: int = 10) -> np.ndarray:
    """(trips, 100), in order of rank. A local maximum is the highest point within `peak_reach` samples."""
    signature = _Signature(signals, peak_reach)
    groups = (time_features, kinematic_features, direction_features, geometry_features)
    features = {rank: values for group in groups for rank, values in group(signature).items()}
    return np.column_stack([features[rank] for rank in range(1, GLOBAL_FEATURES + 1)])
