"""Simulated boats that are slow, and only sometimes fishing: moored, at anchor, on a slow passage, or towing.

The public labels have few slow boats that are not fishing, and a detector that has never met one accuses them all.
These report at the intervals of real tracks, and the tows share their noise, so that only the motion tells them apart.
"""

import numpy as np
import pandas as pd

from darkwake.maps.geodesy import offset
from darkwake.tracks.batch import TrackBatch, to_timestamps

_M_PER_NM = 1852.0
_MOST_FIXES = 700
_LONGEST_INTERVAL_H = 4.0
_SPELLS = {
    # Its chance, its least and most hours, and its least and most knots.
    "lying": (0.24, (4, 48), (0, 0)),
    "slow passage": (0.40, (5, 72), (0.7, 6.5)),
    "steaming": (0.11, (4, 24), (7, 14)),
    "towing": (0.25, (8, 72), (2.3, 4.6)),
}


def _meander(hours: np.ndarray, period_h: float, rng: np.random.Generator) -> np.ndarray:
    """A wander of about 1 either way, which forgets itself in `period_h`."""
    knots = np.arange(0, hours[-1] + 2 * period_h, period_h)
    return np.interp(hours, knots, rng.normal(size=len(knots)))


def _lying(hours: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Offsets in miles, as east + i north, and speeds: alongside, or swinging to wind and tide."""
    cable_nm = rng.choice([0, rng.uniform(20, 250)]) / _M_PER_NM
    tide = rng.choice([0, 1]) * 2 * np.pi * hours / 12.4
    swing = tide + rng.uniform(0.2, 1.5) * _meander(hours, rng.uniform(0.2, 3), rng)
    speed_kn = np.abs(rng.normal(0, rng.choice([0, 0.03, 0.1, 0.2, 0.35, 0.5]), len(hours)))
    return cable_nm * np.exp(1j * swing), speed_kn


def _under_way(
    hours: np.ndarray, usual_kn: float, towing: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The same for a boat that alters course a little at a waypoint now and then, or a lot after each tow."""
    clock_h, roughness = np.arange(0, hours[-1] + 0.1, 0.05), rng.choice([0, 0.3, 1, 1.5])
    speed_kn = usual_kn * (1 + 0.06 * roughness * _meander(clock_h, rng.uniform(1, 6), rng))
    if towing:
        tow_h = max(min(np.exp(rng.uniform(np.log(0.7), np.log(9))), hours[-1] / 3), 0.5)
        turns_h = np.cumsum(tow_h * rng.uniform(0.7, 1.3, int(hours[-1] / tow_h * 1.5) + 2))
        turns_deg = rng.choice([-1, 1], len(turns_h)) * rng.uniform(rng.choice([60, 120, 180]), 180, len(turns_h))
        tow = np.searchsorted(turns_h, clock_h)
        hauling = turns_h[tow] - clock_h < rng.choice([0, 0.2, 0.4])
        speed_kn, course_deg = np.where(hauling, 0.4 * speed_kn, speed_kn), np.cumsum(turns_deg)[tow]
        if rng.random() < 0.2:  # Round and round, instead of to and fro.
            course_deg = np.interp(clock_h, np.append(0, turns_h), 120.0 * np.arange(len(turns_h) + 1))
    else:
        course_deg = roughness * np.cumsum((rng.random(len(clock_h)) < 0.05 / 12) * rng.normal(0, 15, len(clock_h)))
    course_deg += rng.uniform(0, 360) + 3 * roughness * _meander(clock_h, rng.uniform(0.3, 3), rng)
    place = np.cumsum(0.05 * speed_kn * np.exp(1j * np.radians(course_deg)))
    error_kn = rng.normal(0, rng.choice([0, 0.1, 0.25, 0.4]), len(hours))
    return np.interp(hours, clock_h, place), np.abs(np.interp(hours, clock_h, speed_kn) + error_kn)


def _boat(intervals_s: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    intervals_h = np.clip(intervals_s / 3600, 1 / 3600, _LONGEST_INTERVAL_H)
    spells, since_h, here = [], 0.0, 0j
    for kind in rng.choice(list(_SPELLS), rng.integers(1, 4), p=[spell[0] for spell in _SPELLS.values()]):
        _, lasts_h, speeds_kn = _SPELLS[kind]
        hours = np.cumsum(intervals_h)
        hours = hours[hours <= np.exp(rng.uniform(*np.log(lasts_h)))]
        usual_kn, towing = rng.uniform(*speeds_kn), kind == "towing"
        place, speed_kn = _under_way(hours, usual_kn, towing, rng) if usual_kn else _lying(hours, rng)
        spell = {"hours": since_h + hours, "place": here + place, "speed_kn": speed_kn.round(1), "label": float(towing)}
        spells.append(pd.DataFrame(spell))
        since_h, here = since_h + hours[-1], here + place[-1]
    rows = pd.concat(spells, ignore_index=True)
    place = rows.pop("place").to_numpy()
    error_nm = rng.normal(0, rng.choice([0, 3, 10, 30]) / _M_PER_NM, (2, len(place)))
    lon, lat = offset(0.0, 0.0, place.real + error_nm[0], place.imag + error_nm[1])
    return rows.assign(timestamp=to_timestamps(np.round(rows.pop("hours").to_numpy() * 3600)), lon=lon, lat=lat)


def make_contrasts(
    intervals_s: np.ndarray, weights: np.ndarray, boats: int, seed: int = 0
) -> tuple[TrackBatch, np.ndarray]:
    """Tracks and their labels. Each boat reports at a run of `intervals_s`, from a start that is drawn by weight."""
    rng = np.random.default_rng(seed)
    starts = rng.choice(len(weights), boats, p=weights / weights.sum())
    rows = pd.concat(
        _boat(intervals_s.take(start + np.arange(_MOST_FIXES), mode="wrap"), rng).assign(
            vessel_id=f"simulated {boat:06}"
        )
        for boat, start in enumerate(starts)
    )
    return TrackBatch.from_frame(rows), rows["label"].to_numpy()
