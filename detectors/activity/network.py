"""The sequence model: dilated convolutions along a track, run in NumPy.

A position's neighbours are not the rows beside it but the nearest fixes a stride away. So the network sees some
five hours or more either way even if the boat reports every few seconds, and still judges every position.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from darkwake.detectors.activity.fixes import BREAK_H, TOP_KN, Fixes
from darkwake.detectors.activity.trees import logistic
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg

LAYERS = 6
"""Layer `k` looks 2**k strides either way."""
_OWN, _LEG = 4, 6
INPUTS = _OWN + 2 * _LEG
REVERSED = (*range(_OWN), *range(_OWN + _LEG, INPUTS), *range(_OWN, _OWN + _LEG))
"""The order of the inputs for a track sailed backwards."""
_BLOCK_ROWS = 8192


def neighbours(fixes: Fixes, stride_h: float) -> tuple[np.ndarray, np.ndarray]:
    """The row a stride before each, and after. The row past the last stands for none, and is its own neighbour."""
    count, interval_s = len(fixes.track), fixes.intervals_s()
    stride_ms, broken = round(stride_h * 3.6e6), interval_s > BREAK_H * 3600
    stretch = np.append(np.cumsum(broken), -1)
    clock_ms = np.cumsum(np.rint(np.where(broken, 0, interval_s) * 1000).astype(np.int64))
    before = np.searchsorted(clock_ms, clock_ms - stride_ms, "right") - 1
    after = np.searchsorted(clock_ms, clock_ms + stride_ms)
    before, after = (np.where(stretch[rows] == stretch[:-1], rows, count) for rows in (before, after))
    return np.append(before, count), np.append(after, count)


def inputs(fixes: Fixes, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each fix its speed and turn, and the legs to its two neighbours. The row past the last is zeros."""
    count = len(fixes.track)
    speed = np.minimum(fixes.speed_kn, TOP_KN).astype(np.float32)
    out, legs = np.zeros((INPUTS, count + 1), np.float32), []
    for start, links in ((_OWN, before[:-1]), (_OWN + _LEG, after[:-1])):
        known = links < count
        other = np.where(known, links, np.arange(count))
        mid_lat = np.radians((fixes.lat[other] + fixes.lat) / 2).astype(np.float32)
        east = (wrap_deg(fixes.lon[other] - fixes.lon) * NM_PER_DEG).astype(np.float32) * np.cos(mid_lat)
        north = ((fixes.lat[other] - fixes.lat) * NM_PER_DEG).astype(np.float32)
        hours = np.where(known, np.abs(fixes.time_s[other] - fixes.time_s) / 3600, 1).astype(np.float32)
        made_good = np.minimum(np.sqrt(east**2 + north**2) / hours, TOP_KN)
        under_way = made_good / (made_good + 0.1)
        out[start : start + _LEG, :-1] = [
            made_good / 5 - 0.8,
            under_way - 0.7,
            np.log(hours * 4) / 2,
            np.log(1 + np.abs(speed[other] - speed)) - 0.4,
            np.minimum(made_good / ((speed[other] + speed) / 2 + 0.2), 2) - 0.7,
            np.zeros(count, np.float32),
        ]
        out[start : start + _LEG, :-1] *= known
        out[start + _LEG - 1, :-1] = ~known
        legs.append((east, north, made_good / (made_good + 0.3)))
    (east, north, moving), (next_east, next_north, next_moving) = legs
    along = -(east * next_east + north * next_north)
    turn = np.arctan2(np.abs(east * next_north - north * next_east), along + 1e-12) * (2 / np.pi)
    out[:_OWN, :-1] = [
        speed / 5 - 0.9,
        speed / (speed + 0.3) - 0.7,
        turn - 0.4,
        turn * (moving + next_moving) / 2 - 0.2,
    ]
    return out.T


class Network(NamedTuple):
    """Weights, with inputs down and outputs across."""

    entry: np.ndarray
    entry_bias: np.ndarray
    layers: np.ndarray
    """For each layer, three square matrices: for the neighbour before, the fix itself, and the neighbour after."""
    layer_biases: np.ndarray
    exit: np.ndarray
    exit_bias: np.ndarray

    @staticmethod
    def shapes(width: int) -> list[tuple[int, ...]]:
        return [(INPUTS, width), (width,), (LAYERS, 3, width, width), (LAYERS, width), (width,), (1,)]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Network":
        network = cls(*(np.array(arrays[name], np.float32) for name in cls._fields))
        whole = [array.shape for array in network] == cls.shapes(len(network.exit))
        if not (whole and all(np.isfinite(array).all() for array in network)):
            raise ValueError("its network is not whole")
        return network

    def _scores(self, fixes: Fixes, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        state = np.maximum(inputs(fixes, before, after) @ self.entry + self.entry_bias, 0)
        for (earlier, own, later), bias in zip(self.layers, self.layer_biases, strict=True):
            state[-1] = 0
            change = state @ own
            change += state.take(before, axis=0) @ earlier
            change += state.take(after, axis=0) @ later
            change += bias
            state += np.maximum(change, 0, out=change)
            before, after = before[before], after[after]
        return state[:-1] @ self.exit + self.exit_bias

    def probability(self, fixes: Fixes, stride_h: float) -> np.ndarray:
        """For each of `fixes`, which must have every speed. Blocks overlap by all that the network can see."""
        count = len(fixes.track)
        before, after = neighbours(fixes, stride_h)
        score, start, size = np.empty(count), 0, _BLOCK_ROWS
        # The furthest row that any row on the near side of each one links to.
        earliest = np.minimum.accumulate(np.minimum(before[:-1], np.arange(count))[::-1])[::-1]
        latest = np.maximum.accumulate(np.where(after[:-1] < count, after[:-1], np.arange(count)))
        while start < count:
            end = min(start + size, count)
            low, high = start, end - 1
            for _ in range(2**LAYERS):
                low, high = earliest[low], latest[high]
            rows = high + 1 - low
            links = (np.append(side[low : high + 1] - low, rows) for side in (before, after))
            within = [np.where((side < 0) | (side > rows), rows, side) for side in links]
            score[start:end] = self._scores(fixes.take(slice(low, high + 1)), *within)[start - low : end - low]
            start, size = end, max(_BLOCK_ROWS, 4 * (rows - (end - start)))
        return logistic(score)
