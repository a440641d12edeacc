"""Vessels from a user's tracks, replayed around the boat."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from darkwake.files import InputError
from darkwake.maps import Chart
from darkwake.tracks import ReadOptions, open_tracks
from darkwake.tracks.batch import TrackBatch, to_timestamps
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.reception import FADE_H, OUTAGE_H

_THINNED_S = 300.0
"""A vessel's first and last position in each such time are kept, so memory doesn't grow with its reporting rate."""
_BUSY = 0.5
"""Tracks are busy in an hour that has this share of the vessels of their busiest hour."""


@dataclass(frozen=True, eq=False)
class Traffic:
    """Positions on the chart, vessel by vessel, with longitudes in its grid's range."""

    start_s: float
    """When the replay starts, in seconds since 1970."""
    clock_s: np.ndarray
    """For each position: the time since the start, plus its vessel's `offsets_s`. It rises through all vessels."""
    offsets_s: np.ndarray
    places: np.ndarray
    """(positions, 2)."""
    notes: tuple[str, ...] = ()

    def at(self, time_s: float) -> np.ndarray:
        """(vessels, 2) at a time since the start. A vessel is NaN from half an hour into a silence to its end."""
        now_s = self.offsets_s + time_s
        after = np.searchsorted(self.clock_s, now_s, side="right")
        before, after = np.maximum(after - 1, 0), np.minimum(after, len(self.clock_s) - 1)
        since_s, gap_s = now_s - self.clock_s[before], self.clock_s[after] - self.clock_s[before]
        joined = (gap_s > 0) & (gap_s < OUTAGE_H * 3600)
        share = np.divide(since_s, gap_s, out=np.zeros(len(gap_s)), where=joined)
        places = self.places[before] + share[:, None] * (self.places[after] - self.places[before])
        places[~(joined | (since_s >= 0) & (since_s < FADE_H * 3600))] = np.nan
        return places

    def hourly(self, hours: int) -> np.ndarray:
        """The rogue env's `traffic`."""
        return np.array([self.at(3600.0 * hour) for hour in range(hours + 1)])


def _on_chart(batch: TrackBatch, chart: Chart, step_s: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are on the chart, their tracks, and whether each is its track's first in a step of time."""
    rows = np.flatnonzero(chart.grid.covers(batch.lon, batch.lat))
    track = np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))[rows]
    return rows, track, (np.diff(track, prepend=-1) != 0) | (np.diff(batch.time_s[rows] // step_s, prepend=-1) != 0)


def _vessels_by_hour(batches: Iterable[TrackBatch], chart: Chart) -> Counter[float]:
    counts: Counter[float] = Counter()
    for batch in batches:
        rows, _, first = _on_chart(batch, chart, 3600)
        hours, vessels = np.unique(batch.time_s[rows[first]] // 3600, return_counts=True)
        counts.update(dict(zip(hours.tolist(), vessels.tolist(), strict=True)))
    return counts


def read_traffic(
    tracks: Sources, chart: Chart, hours: float, start_s: float | None, read_options: ReadOptions
) -> Traffic:
    """The tracks' positions on the chart for some hours from `start_s`; by default, from when they first get busy."""
    margin_s = OUTAGE_H * 3600
    stride_s, vessels, clocks, places = hours * 3600 + 4 * margin_s, 0, [], []
    with open_tracks(tracks, read_options) as fleet:
        counts = _vessels_by_hour(fleet.batches(), chart)
        if not counts:
            raise InputError(f"No track is on the chart of {chart.name}. Give a --map of the tracks' own waters.")
        if start_s is None:
            busy = _BUSY * max(counts.values())
            hour = min(hour for hour, count in counts.items() if count >= busy)
            start_s = 3600 * (hour + (counts[hour + 1] >= busy))  # by the next hour, its vessels have been heard
        for whole in fleet.batches():
            batch = whole.between(start_s - margin_s, start_s + hours * 3600 + margin_s)
            rows, track, first = _on_chart(batch, chart, _THINNED_S)
            kept = first | np.roll(first, -1)
            rows, (present, vessel) = rows[kept], np.unique(track[kept], return_inverse=True)
            clocks.append(batch.time_s[rows] - start_s + (vessels + vessel) * stride_s)
            places.append(np.column_stack([chart.grid.unwrap(batch.lon[rows]), batch.lat[rows]]))
            vessels += len(present)
    if not vessels:
        first_day, last_day = to_timestamps(3600 * np.array([min(counts), max(counts)])).strftime("%Y-%m-%d")
        raise InputError(
            f"No vessel is on the chart in the {hours:.0f} hours from --start. Try from {first_day} to {last_day}."
        )
    return Traffic(
        start_s, np.concatenate(clocks), np.arange(vessels) * stride_s, np.concatenate(places), tuple(fleet.notes)
    )
