"""How much time a position stands for. A gap stands for none."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from darkwake.tracks.batch import TrackBatch

GAP_H = 3.0
"""Two positions that are more than this apart have a gap between them, unless the vessel always reports so rarely."""
_RAREST_H, _LATE, _NEIGHBOURS = 6.5, 1.25, 4


@register_jitable
def counted_hours(apart_h: Any, gap_h: Any = GAP_H) -> Any:
    """The time between two positions that counts: all of it, or none if it is a gap. For scalars, arrays or kernels."""
    return apart_h * (apart_h <= gap_h)


def leg_hours(batch: TrackBatch, gap_h: float | None = None) -> np.ndarray:
    """For each position, the hours that count from it to the next of its track.

    Without `gap_h` the limit is `GAP_H`, but a leg of up to 6.5 h counts where most of the nine around it are about
    as long: that is the schedule of some VMS, and no silence.
    """
    apart_h = np.diff(batch.time_s, append=batch.time_s[-1:]) / 3600
    apart_h[batch.starts[1:][np.diff(batch.starts) > 0] - 1] = 0
    if gap_h is not None:
        return counted_hours(apart_h, gap_h)
    counted_h = counted_hours(apart_h)
    rare = np.flatnonzero((apart_h > GAP_H) & (apart_h <= _RAREST_H))
    track = np.searchsorted(batch.starts, rare, "right")[:, None] - 1
    around = rare[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    own = (around >= batch.starts[track]) & (around < batch.starts[track + 1])
    usual_h = np.median(apart_h.take(around, mode="clip") * own, axis=1)
    counted_h[rare] = counted_hours(apart_h[rare], _LATE * usual_h)
    return counted_h


def halved(legs_h: np.ndarray) -> np.ndarray:
    """Each leg's hours, shared between the positions at its ends."""
    return (legs_h + np.roll(legs_h, 1)) / 2


def position_hours(batch: TrackBatch, gap_h: float | None = None) -> np.ndarray:
    """For each position, the hours that it stands for: half of the leg before it, and half of the leg after."""
    return halved(leg_hours(batch, gap_h))
