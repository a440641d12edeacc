"""A trip read as a signature: the pen's kinematics, the paper's 27 time functions, and its tanh normalisation."""

from dataclasses import dataclass

import numpy as np

from darkwake.detectors.gear.runs import Runs
from darkwake.detectors.gear.signals import Signals

TIME_FUNCTIONS = (
    *("x", "y", "pressure", "angle", "velocity", "log_radius", "acceleration"),
    *("x'", "y'", "pressure'", "angle'", "velocity'", "log_radius'", "acceleration'"),
    *("course", "speed", "course'", "speed'", "x''", "y''", "velocity_ratio_5"),
    *("step_angle", "step_angle'", "step_sine", "step_cosine", "length_ratio_5", "length_ratio_7"),
)
"""A boat's reported course and speed stand in for the pen's azimuth and altitude."""
TANH_SLOPE = 0.01
_TINY = 1e-3  # In knots, radians an hour or miles: it keeps a ratio finite when a boat lies still or runs straight.


def wrap_rad(angle: np.ndarray) -> np.ndarray:
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


def widest(runs: Runs, values: np.ndarray, reach: int) -> np.ndarray:
    """The highest value within `reach` samples of each."""
    covered = 0
    while covered < reach:
        by = min(2 * covered + 1, reach - covered)
        values, covered = np.maximum(values, np.maximum(runs.shift(values, by), runs.shift(values, -by))), covered + by
    return values


class Pen:
    """Velocity, direction and acceleration at each sample, in miles, hours and radians anticlockwise from east."""

    def __init__(self, signals: Signals) -> None:
        self.runs, self.hours = signals.runs, signals.period_s / 3600
        self.vx, self.vy = self.rate(signals.x), self.rate(signals.y)
        self.v, self.angle = np.sqrt(self.vx**2 + self.vy**2), np.arctan2(self.vy, self.vx)
        self.turning = self.angle_rate(self.angle)
        self.along, self.across = self.rate(self.v), self.v * self.turning
        self.a = np.sqrt(self.along**2 + self.across**2)

    def rate(self, values: np.ndarray) -> np.ndarray:
        """The derivative, by regression over five samples."""
        near, far = (self.runs.shift(values, by) - self.runs.shift(values, -by) for by in (1, 2))
        return (near + 2 * far) / (10 * self.hours)

    def angle_rate(self, angle: np.ndarray) -> np.ndarray:
        return self.rate(self.runs.cumsum(wrap_rad(self.runs.step(angle))))


def time_functions(signals: Signals) -> np.ndarray:
    """The local features: float32 (samples, `TIME_FUNCTIONS`)."""
    pen, runs, x, y = Pen(signals), signals.runs, signals.x, signals.y
    pressure, speed = signals.pressure, signals.speed_kn
    log_radius = np.log((pen.v + _TINY) / (np.abs(pen.turning) + _TINY))
    course = wrap_rad(np.radians(np.nan_to_num(signals.course_deg)))
    east, north = runs.shift(x, 1) - x, runs.shift(y, 1) - y
    step_angle, path = np.arctan2(north, east), runs.cumsum(np.hypot(runs.step(x), runs.step(y)))

    def length_ratio(reach: int) -> np.ndarray:
        width = widest(runs, x, reach) + widest(runs, -x, reach)
        return (runs.shift(path, reach) - runs.shift(path, -reach)) / (width + 10 * _TINY)

    functions = [
        *(x, y, pressure, pen.angle, pen.v, log_radius, pen.a),
        *(pen.vx, pen.vy, pen.rate(pressure), pen.turning, pen.along, pen.rate(log_radius), pen.rate(pen.a)),
        *(course, speed, pen.angle_rate(course), pen.rate(speed), pen.rate(pen.vx), pen.rate(pen.vy)),
        -widest(runs, -pen.v, 2) / (widest(runs, pen.v, 2) + _TINY),
        *(step_angle, pen.angle_rate(step_angle), np.sin(step_angle), np.cos(step_angle)),
        *(length_ratio(2), length_ratio(3)),
    ]
    return np.stack(functions, axis=1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class TanhScale:
    """The tanh estimator, from the mean and standard deviation of each feature in training."""

    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> "TanhScale":
        known = np.ma.masked_invalid(features.astype(float))
        std = known.std(axis=0).filled(0)
        return cls(known.mean(axis=0).filled(0), np.where(std > 1e-9, std, 1))

    def normalised(self, features: np.ndarray) -> np.ndarray:
        """From 0 to 1, as in the paper. An undefined feature takes the mean's place, 0.5."""
        return 0.5 * (np.tanh(TANH_SLOPE * np.nan_to_num((features - self.mean) / self.std)) + 1)

    def spread(self, features: np.ndarray) -> np.ndarray:
        """The same, stretched about 0 for a classifier. Left within 0.5 ± 0.005, it makes the SVM's kernel constant."""
        return ((2 * self.normalised(features) - 1) / TANH_SLOPE).astype(np.float32)
