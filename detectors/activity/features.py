"""The features of positions, a block at a time, so that memory stays flat however long a track is.

A block has a row for each feature and a column for each position.
"""

from collections.abc import Iterator

import numpy as np

from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.memory import (
    CONTEXT_FEATURES,
    PAST_FEATURES,
    SPANS_H,
    STRIDE_FEATURES,
    WINDOW_FEATURES,
    Memory,
    describe_context,
    describe_past,
    sweep,
)

BLOCK_ROWS = 480
"""A block's memories and features stay in the processor's cache. At a power of two they would crowd into part of it."""
_DWELL = 1 + STRIDE_FEATURES.index("dwell_h")


def feature_names(count: int) -> list[str]:
    """Of the past features or of those of both sides, by their number. Each span repeats the windows' names."""
    windows = list(WINDOW_FEATURES * len(SPANS_H))
    side = [*(f"stride {name}" for name in STRIDE_FEATURES), *windows]
    return ["speed_kn", *side] if count == PAST_FEATURES else ["speed_kn", *side, *side, *windows]


def dwell_h(features: np.ndarray) -> np.ndarray:
    """How long the boat stays on one spot, from past features or from those of both sides."""
    if len(features) == PAST_FEATURES:
        return features[_DWELL]
    return features[_DWELL] + features[PAST_FEATURES - 1 + _DWELL]


def _follow(
    fixes: Fixes, start: int, end: int, wanted: np.ndarray, memory: Memory, out: Memory, stride_h: float, *, back: bool
) -> None:
    """Take one memory through rows `start:end`, and copy it to `out` at the `wanted` ones."""
    slots = np.full(end - start, -1)
    slots[wanted - start] = np.arange(len(wanted))
    rows = np.arange(start, end)
    if back:
        rows, slots = rows[::-1].copy(), slots[::-1].copy()
    sweep(fixes, rows, np.zeros(len(rows), np.int64), memory, slots, out, stride_h)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BLOCK_ROWS] for start in range(0, len(rows), BLOCK_ROWS)]


def past_features(fixes: Fixes, rows: np.ndarray, stride_h: float) -> Iterator[np.ndarray]:
    """For these rows, which are in order, what a memory of the past alone holds."""
    memory, past, start = Memory.blank(1), Memory.blank(BLOCK_ROWS), 0
    for block in _blocks(rows):
        _follow(fixes, start, block[-1] + 1, block, memory, past, stride_h, back=False)
        start, features = block[-1] + 1, np.empty((PAST_FEATURES, len(block)), np.float32)
        describe_past(past, np.arange(len(block)), features)
        yield features


def context_features(fixes: Fixes, rows: np.ndarray, stride_h: float) -> Iterator[np.ndarray]:
    """For these rows, which are in order, what lies on both sides. `fixes` must have every speed."""
    blocks = _blocks(rows)
    # A first pass from the end leaves each block the memory of all that follows it.
    ends, count = np.array([block[-1] + 1 for block in blocks], np.int64), len(fixes.track)
    later = Memory.blank(len(blocks))
    _follow(fixes, 0, count, ends[ends < count], Memory.blank(1), later, stride_h, back=True)
    memory, past, future, start = Memory.blank(1), Memory.blank(BLOCK_ROWS), Memory.blank(BLOCK_ROWS), 0
    for number, (block, end) in enumerate(zip(blocks, ends, strict=True)):
        _follow(fixes, start, end, block, memory, past, stride_h, back=False)
        _follow(fixes, block[0], end, block, later.part(number, number + 1), future, stride_h, back=True)
        start, features = end, np.empty((CONTEXT_FEATURES, len(block)), np.float32)
        describe_context(past, future, features)
        yield features
