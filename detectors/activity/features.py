"""The features of positions, a block at a time, so that memory stays flat however long a track is.

A block has a row for each feature and a column for each position.
"""

from collections.abc import Iterator

import numpy as np

from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.memory import (
    PAST_FEATURES,
    ROOM,
    SPANS_H,
    STRIDE_FEATURES,
    TILE,
    WINDOW_FEATURES,
    blank_memory,
    describe_context,
    describe_past,
    remember_later,
)

BLOCK_ROWS = 4 * TILE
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


def past_features(fixes: Fixes, rows: np.ndarray, stride_h: float) -> Iterator[np.ndarray]:
    """For these rows, which are in order, what a memory of the past alone holds."""
    memory, room = blank_memory(1), np.empty(1, ROOM)
    firsts, owners = np.append(0, rows + 1), np.zeros(BLOCK_ROWS, np.int64)
    for start in range(0, len(rows), BLOCK_ROWS):
        yield describe_past(fixes, firsts[start:], rows[start : start + BLOCK_ROWS], owners, memory, stride_h, room)


def context_features(fixes: Fixes, rows: np.ndarray, stride_h: float) -> Iterator[np.ndarray]:
    """For these rows, which are in order, what lies on both sides. `fixes` must have every speed."""
    # A first pass from the end leaves each tile the memory of all that follows it.
    ends = np.append(rows[TILE - 1 : -1 : TILE], rows[-1:]) + 1
    memory, later, room, heard = blank_memory(1), blank_memory(len(ends)), np.empty(1, ROOM), 0
    remember_later(fixes, ends, later, stride_h)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        yield describe_context(fixes, heard, block, memory, later[start // TILE :], stride_h, room)
        heard = block[-1] + 1
