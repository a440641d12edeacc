"""Sums, extremes and neighbours within runs of rows, so that a feature of every trip at once reads as one formula."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from darkwake.tracks.batch import starts_of


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return above / np.where(np.abs(below) > 1e-12, below, np.nan)


class Runs:
    """Runs of rows, end to end, none of them empty. Methods take a value for each row."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = np.asarray(counts, np.int64)
        starts = starts_of(self.counts)
        self.first, self.last, self.rows = starts[:-1], starts[1:] - 1, np.arange(starts[-1])
        self._neighbours: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def run(self) -> np.ndarray:
        """The run that each row is in."""
        return self.spread(np.arange(len(self)))

    @cached_property
    def place(self) -> np.ndarray:
        """Each row's place in its run, from 0."""
        return self.rows - self.spread(self.first)

    def spread(self, of_runs: np.ndarray) -> np.ndarray:
        """Each run's value, on each of its rows."""
        return np.repeat(of_runs, self.counts)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.first, dtype=np.float64)

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.first)

    def min(self, values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, self.first)

    def range(self, values: np.ndarray) -> np.ndarray:
        return self.max(values) - self.min(values)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / self.counts

    def rms(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(self.mean(values * values))

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - self.spread(self.mean(values))

    def std(self, values: np.ndarray) -> np.ndarray:
        return self.rms(self.centred(values))

    def cumsum(self, values: np.ndarray) -> np.ndarray:
        total = np.cumsum(values)
        return total - self.spread(total[self.first] - values[self.first])

    def argmax(self, values: np.ndarray) -> np.ndarray:
        """The first row at which each run has its highest value."""
        return self.nth(values == self.spread(self.max(values)), 1)

    def nth(self, holds: np.ndarray, number: int) -> np.ndarray:
        """The row at which something holds for the `number`th time in each run, or last for -1; -1 if it does not."""
        rows = np.append(np.flatnonzero(holds), len(holds))
        if number < 0:
            found = rows[np.searchsorted(rows, self.last + 1) - 1]
        else:
            found = rows.take(np.searchsorted(rows, self.first) + number - 1, mode="clip")
        return np.where((found >= self.first) & (found <= self.last), found, -1)

    def shift(self, values: np.ndarray, by: int) -> np.ndarray:
        """The value `by` rows later. A run's end values are repeated beyond it."""
        if by not in self._neighbours:
            limit, end = (np.minimum, self.last) if by > 0 else (np.maximum, self.first)
            self._neighbours[by] = limit(self.rows + by, self.spread(end))
        return values.take(self._neighbours[by])

    def step(self, values: np.ndarray) -> np.ndarray:
        """The change since the row before; 0 on a run's first."""
        return values - self.shift(values, -1)

    def begins(self, values: np.ndarray) -> np.ndarray:
        """Whether each row is its run's first, or differs from the one before."""
        return (values != self.shift(values, -1)) | (self.place == 0)

    def histogram(self, bins: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
        """Each run's total in each bin: (count, runs)."""
        return np.bincount(self.run * count + bins, weights, len(self) * count).reshape(-1, count).T

    def slices(self) -> Iterator[slice]:
        return map(slice, self.first.tolist(), (self.last + 1).tolist())
