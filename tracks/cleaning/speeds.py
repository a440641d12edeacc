"""Catch speeds in another unit than knots, by comparing them with the positions on straight, steady runs."""

from collections.abc import Sequence

import numpy as np

from darkwake.files import InputError
from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.cleaning.assembly import Cleaned
from darkwake.tracks.cleaning.reach import kernel
from darkwake.tracks.reading.columns import Layout
from darkwake.tracks.reading.options import KNOTS_PER_UNIT

LEAST_RUNS = 8
TOLERANCE = 1.12
"""A factor smaller than this is put down to turns and rounding. Miles an hour are 1.15 times knots."""
_RUNS_A_TRACK = 30
"""No more are taken from one track, so that a vessel with a faulty log can't speak for a fleet."""
_RUNS_A_TABLE = 3000


@kernel
def _steady_runs(
    starts: np.ndarray, time_s: np.ndarray, lon: np.ndarray, lat: np.ndarray, speed_kn: np.ndarray, tables: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Reported speed over speed made good, and the table, for runs of two legs of at least three minutes each."""
    ratios = np.empty(len(time_s) // 2)
    sources, count = np.empty(len(ratios), np.int32), 0
    for track in range(len(starts) - 1):
        a, end, taken = starts[track], starts[track + 1], 0
        while a < end - 2:
            b = a + 1
            while b < end - 2 and time_s[b] - time_s[a] < 180:
                b += 1
            c = b + 1
            while c < end - 1 and time_s[c] - time_s[b] < 180:
                c += 1
            taken = taken if tables[a] == tables[max(a - 1, 0)] == tables[c] else 0
            hours = (time_s[c] - time_s[a]) / 3600
            mean_kn = (speed_kn[a] + speed_kn[b] + speed_kn[c]) / 3
            steady = max(abs(speed_kn[a] - mean_kn), abs(speed_kn[b] - mean_kn), abs(speed_kn[c] - mean_kn))
            if taken < _RUNS_A_TRACK and steady < 0.1 * mean_kn and 0.1 <= hours <= 4.5 and tables[a] == tables[c]:
                run_nm = distance_nm(lon[a], lat[a], lon[c], lat[c])
                legs_nm = distance_nm(lon[a], lat[a], lon[b], lat[b]) + distance_nm(lon[b], lat[b], lon[c], lat[c])
                if run_nm > 2 * hours and run_nm > 0.99 * legs_nm:
                    ratios[count], sources[count] = mean_kn * hours / legs_nm, tables[a]
                    count, taken = count + 1, taken + 1
            a = c
    return ratios[:count], sources[:count]


def speed_ratios(cleaned: Cleaned) -> dict[int, np.ndarray]:
    """For each table, reported speed over speed made good on a sample of steady runs."""
    batch = cleaned.batch
    ratios, tables = _steady_runs(batch.starts, batch.time_s, batch.lon, batch.lat, cleaned.reported_kn, cleaned.tables)
    order = tables.argsort(kind="stable")
    numbers, firsts = np.unique(tables[order], return_index=True)
    parts = np.split(ratios[order], firsts[1:])
    return {int(number): part[:: 1 + len(part) // _RUNS_A_TABLE] for number, part in zip(numbers, parts, strict=False)}


def check_speeds(name: str, layout: Layout, ratios: Sequence[np.ndarray]) -> list[str]:
    """Refuse a table whose speeds are off by a constant factor. If its unit was stated, only give a note."""
    sample = np.concatenate(ratios)
    if len(sample) < LEAST_RUNS:
        return []
    low, factor, high = np.quantile(sample, [0.25, 0.5, 0.75])
    margin = TOLERANCE**0.7
    off = (factor > TOLERANCE and low > margin) or (factor < 1 / TOLERANCE and high < 1 / margin)
    if not off or high / low > max(factor, 1 / factor) ** 0.5:
        return []
    unit = layout.speed_unit
    knots = KNOTS_PER_UNIT[unit] / factor
    likely = min(KNOTS_PER_UNIT, key=lambda known: abs(np.log(KNOTS_PER_UNIT[known] / knots)))
    text = f"{name}: the reported speeds, read as {unit}, are {factor:.2f} times those that the positions give."
    if abs(np.log(KNOTS_PER_UNIT[likely] / knots)) < 0.1:
        text += f" They look like {likely}: pass --speed-unit {likely}."
    else:
        text += " Check the times, or pass --speed-unit derive to take speed from the positions."
    if not layout.speed_unit_stated:
        raise InputError(f"{text} To keep them as they are, pass --speed-unit {unit}.")
    return [text]
