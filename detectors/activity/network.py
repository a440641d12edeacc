"""The sequence model: dilated convolutions along a track, run in NumPy.

A position's neighbours are not the rows beside it but the nearest fixes a stride away. So the network sees some
eight hours or more either way even if the boat reports every few seconds, and still judges every position.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from darkwake.detectors.activity.fixes import TOP_KN, Fixes
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg

LAYERS = 6
"""Layer `k` looks 2**k strides either way."""
_WIDER_BENDS = (2, 3)
"""The reach of a bend doubles this often, and then this often again: to 4 strides, and to 32."""
_REACH = 2**LAYERS + 2 ** sum(_WIDER_BENDS)
_OWN, _LEG = 6, 6
INPUTS = _OWN + 2 * _LEG
REVERSED = (*range(_OWN), *range(_OWN + _LEG, INPUTS), *range(_OWN, _OWN + _LEG))
"""The order of the inputs for a track sailed backwards."""
_BLOCK_ROWS = 4096
_PRODUCT_ROWS = 128


def neighbours(fixes: Fixes, stride_h: float) -> tuple[np.ndarray, np.ndarray]:
    """The row a stride before each, and after. The row past the last stands for none, and is its own neighbour."""
    count, stride_ms, clock_ms = len(fixes.track), round(stride_h * 3.6e6), fixes.clock_ms()
    stretch = np.append(fixes.stretches(), -1)
    before = np.searchsorted(clock_ms, clock_ms - stride_ms, "right") - 1
    after = np.searchsorted(clock_ms, clock_ms + stride_ms)
    before, after = (np.where(stretch[rows] == stretch[:-1], rows, count) for rows in (before, after))
    return np.append(before, count), np.append(after, count)


def _plane_nm(fixes: Fixes) -> np.ndarray:
    """Each fix as east + i north, by adding up the legs."""
    mid_lat = np.radians(fixes.lat - np.diff(fixes.lat, prepend=0) / 2).astype(np.float32)
    east_deg = np.cumsum(wrap_deg(np.diff(fixes.lon, prepend=0)) * np.cos(mid_lat))
    return NM_PER_DEG * (east_deg + 1j * fixes.lat)


def _bend(back: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """From 0 where the two offsets lie straight opposite, or one is nothing, to 1 where the track doubles back."""
    both_nm2 = np.abs(back) * np.abs(ahead)
    return np.sqrt(np.maximum(both_nm2 + back.real * ahead.real + back.imag * ahead.imag, 0) / (2 * both_nm2 + 1e-8))


def inputs(fixes: Fixes, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each fix its speed, the track's bend there at three scales, and its two legs; then a row of zeros.

    Each is shifted and scaled to lie around 0.
    """
    count, place = len(fixes.track), _plane_nm(fixes)
    speed = np.minimum(fixes.speed_kn, TOP_KN).astype(np.float32)
    out = np.zeros((INPUTS, count + 1), np.float32)
    reaches = [np.where(links[:-1] < count, links[:-1], np.arange(count)) for links in (before, after)]
    offsets, moving = [(place[other] - place).astype(np.complex64) for other in reaches], np.zeros(count, np.float32)
    for start, other, offset in zip((_OWN, _OWN + _LEG), reaches, offsets, strict=True):
        known, other_speed = other != np.arange(count), speed[other]
        hours = np.where(known, np.abs(fixes.time_s[other] - fixes.time_s) / 3600, 1).astype(np.float32)
        made_good = np.minimum(np.abs(offset) / hours, TOP_KN)
        moving += made_good / (made_good + 0.3) / 2
        leg = out[start : start + _LEG, :-1]
        leg[0], leg[1] = made_good / 5 - 0.8, made_good / (made_good + 0.1) - 0.7
        leg[2], leg[3] = np.log(hours * 4) / 2, np.log(1 + np.abs(other_speed - speed)) - 0.4
        leg[4] = np.minimum(made_good / ((other_speed + speed) / 2 + 0.2), 2) - 0.7
        leg *= known
        leg[5] = ~known
    own, bend = out[:_OWN, :-1], _bend(*offsets)
    own[0], own[1], own[2], own[3] = (
        speed / 5 - 0.9,
        speed / (speed + 0.3) - 0.7,
        2 * bend - 0.5,
        2 * bend * moving - 0.3,
    )
    for row, doublings in enumerate(_WIDER_BENDS, 4):
        for _ in range(doublings):
            reaches = [other[other] for other in reaches]
        own[row] = 2 * np.sqrt(_bend(*((place[other] - place).astype(np.complex64) for other in reaches))) - 1
    return out.T


def _product(rows: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`rows @ weights + bias`, in parts too small for BLAS to share among its threads.

    Those wait for each other in a busy loop, and on cores that have other work that takes ten times as long.
    """
    whole, out = len(rows) - len(rows) % _PRODUCT_ROWS, np.empty((len(rows), len(bias)), np.float32)
    parts = out[:whole].reshape(-1, _PRODUCT_ROWS, len(bias))
    np.matmul(rows[:whole].reshape(-1, _PRODUCT_ROWS, len(weights)), weights, out=parts)
    parts += np.tile(bias, (_PRODUCT_ROWS, 1))
    out[whole:] = rows[whole:] @ weights + bias
    return out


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
        state = _product(inputs(fixes, before, after), self.entry, self.entry_bias)
        zeros, seen = np.zeros_like(state), np.column_stack([before, np.arange(len(state)), after])
        np.maximum(state, zeros, out=state)
        for weights, bias in zip(self.layers, self.layer_biases, strict=True):
            state[-1] = 0
            change = _product(state.take(seen, axis=0).reshape(len(state), -1), np.vstack(weights), bias)
            state += np.maximum(change, zeros, out=change)
            seen[:, 0], seen[:, 2] = before, after = before[before], after[after]
        return _product(state[:-1], self.exit[:, None], self.exit_bias)[:, 0]

    def log_odds(self, fixes: Fixes, stride_h: float) -> np.ndarray:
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
            for _ in range(_REACH):
                low, high = earliest[low], latest[high]
            rows = high + 1 - low
            links = (np.append(side[low : high + 1] - low, rows) for side in (before, after))
            within = [np.where((side < 0) | (side > rows), rows, side) for side in links]
            score[start:end] = self._scores(fixes.take(slice(low, high + 1)), *within)[start - low : end - low]
            start, size = end, max(_BLOCK_ROWS, 4 * (rows - (end - start)))
        return score
