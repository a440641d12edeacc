"""Numba's threads, used only while they pay."""

import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numba

_IN_USE = threading.Lock()
"""Numba's threads serve one caller at a time, and don't survive a fork. Whoever finds this taken works alone."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _IN_USE.acquire(blocking=False))
_SPELLS_S = 0.005, 0.06
"""Alone and on threads, a way is judged by its mean over this long, so that one stall of a thread decides nothing."""
_DOUBT_S = 4.0
"""The time in which the slower way's cost is forgotten by a factor of e, so that it gets another try."""
_FIRST_DOUBT_S = 0.02
"""The same for threads that have lost only once, as they do while they wake. It doubles with each further loss."""


def default_threads() -> int:
    """Every core, or `NUMBA_NUM_THREADS` of them. One if `OMP_NUM_THREADS` is 1."""
    return 1 if os.environ.get("OMP_NUM_THREADS") == "1" else numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


class Pacer:
    """Does a short job alone or on threads, whichever has lately been faster. Both must give the same result.

    On a busy machine, waiting for a thread that has lost its core takes many times as long as the job.
    """

    def __init__(self, alone: Callable[..., Any], together: Callable[..., Any]) -> None:
        self._ways, self._cost_s, self._compiled = (alone, together), [0.0, 0.0], [False, False]
        self._together, self._spell_s, self._calls = True, 0.0, 0
        self._doubts_s = [_DOUBT_S, _FIRST_DOUBT_S]

    def __call__(self, *arguments: Any) -> None:
        together = self._together and _IN_USE.acquire(False)
        began = time.perf_counter()
        try:
            self._ways[together](*arguments)
        finally:
            if together:
                _IN_USE.release()
        if not self._compiled[together]:
            self._compiled[together] = True
            return
        self._spell_s += time.perf_counter() - began
        self._calls += 1
        if self._spell_s > _SPELLS_S[self._together]:
            self._judge()

    def _judge(self) -> None:
        tried, other = self._together, not self._together
        self._cost_s[tried] = self._spell_s / self._calls
        self._cost_s[other] *= math.exp(-self._spell_s / self._doubts_s[other])
        self._together, self._spell_s, self._calls = self._cost_s[True] <= self._cost_s[False], 0.0, 0
        if tried:
            self._doubts_s[True] = _FIRST_DOUBT_S if self._together else min(2 * self._doubts_s[True], _DOUBT_S)
