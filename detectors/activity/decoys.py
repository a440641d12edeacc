"""Simulated boats that are slow but not fishing: moored, at anchor, or on a slow passage.

The public labels have few of these, and a detector that has never met one takes any slow boat for a fishing one.
"""

import numpy as np
import pandas as pd

from darkwake.maps.geodesy import offset
from darkwake.tracks.batch import TrackBatch, to_timestamps

_M_PER_NM = 1852.0
_INTERVALS_MIN = (1, 3, 5, 10, 15, 30, 60)
_MOST_FIXES = 600


def _meander(hours: np.ndarray, period_h: float, rng: np.random.Generator) -> np.ndarray:
    """A wander of about 1 either way, which forgets itself in `period_h`."""
    knots = np.arange(0, hours[-1] + 2 * period_h, period_h)
    return np.interp(hours, knots, rng.normal(size=len(knots)))


def _lying(hours: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Offsets in miles, as east + i north, and speeds: alongside, or swinging to wind and tide."""
    cable_nm = rng.choice([0, rng.uniform(20, 180)]) / _M_PER_NM
    swing = rng.choice([0, 1]) * 2 * np.pi * hours / 12.4 + rng.uniform(0.2, 1.5) * _meander(
        hours, rng.uniform(0.2, 3), rng
    )
    speed_kn = np.abs(rng.normal(0, rng.choice([0, 0.03, 0.1, 0.2, 0.35]), len(hours)))
    return cable_nm * np.exp(1j * swing), speed_kn


def _passage(hours: np.ndarray, usual_kn: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The same under way, holding a course but for the set of the current and a waypoint now and then."""
    interval_h, roughness = np.diff(hours, prepend=0), rng.choice([0, 0.3, 1, 1.5])
    speed_kn = usual_kn * (1 + 0.06 * roughness * _meander(hours, rng.uniform(1, 6), rng))
    waypoints = (rng.random(len(hours)) < interval_h / 12) * rng.normal(0, 15, len(hours))
    course_deg = rng.uniform(0, 360) + roughness * (
        np.cumsum(waypoints) + 3 * _meander(hours, rng.uniform(0.3, 3), rng)
    )
    place = np.cumsum(speed_kn * interval_h * np.exp(1j * np.radians(course_deg)))
    return place, np.abs(speed_kn + rng.normal(0, rng.choice([0, 0.1, 0.25]), len(hours)))


def _boat(rng: np.random.Generator) -> pd.DataFrame:
    interval_h, irregular = rng.choice(_INTERVALS_MIN) / 60, rng.choice([0, 0.3, 0.8])
    times, places, speeds = [np.zeros(1)], [np.zeros(1, complex)], []
    for kind in rng.choice(["lying", "slow", "steaming"], rng.integers(1, 4), p=[0.35, 0.5, 0.15]):
        count = min(int(np.exp(rng.uniform(np.log(6), np.log(72))) / interval_h), _MOST_FIXES)
        hours = np.cumsum(interval_h * rng.lognormal(0, irregular, count))
        usual_kn = rng.uniform(1.5, 6.5) if kind == "slow" else rng.uniform(7, 14)
        place, speed_kn = _lying(hours, rng) if kind == "lying" else _passage(hours, usual_kn, rng)
        times.append(times[-1][-1] + hours)
        places.append(places[-1][-1] + place)
        speeds.append(speed_kn)
    hours, place = np.concatenate(times[1:]), np.concatenate(places[1:])
    error_nm = rng.normal(0, rng.choice([0, 3, 10, 30]) / _M_PER_NM, (2, len(place)))
    lon, lat = offset(0.0, 0.0, place.real + error_nm[0], place.imag + error_nm[1])
    columns = {"timestamp": to_timestamps(np.round(hours * 3600)), "lon": lon, "lat": lat}
    return pd.DataFrame(columns | {"speed_kn": np.concatenate(speeds).round(1)})


def make_decoys(boats: int, seed: int = 0) -> TrackBatch:
    """Tracks on which no position is fishing."""
    rng = np.random.default_rng(seed)
    return TrackBatch.from_frame(pd.concat(_boat(rng).assign(vessel_id=f"decoy {boat}") for boat in range(boats)))
