"""How state and settings reach the kernel: as NumPy records, whose fields it reads by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numba import njit

Record = Any
"""One element of a structured array. In a kernel it is a reference, so assigning to a field changes the array."""

# Kernel functions allocate nothing, so they go without Numba's reference counting of arrays.
_LEAN: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
kernel: Callable[[Callable[..., Any]], Any] = njit(cache=True, nogil=True, **_LEAN)
inlined: Callable[[Callable[..., Any]], Any] = njit(forceinline=True, **_LEAN)
called: Callable[[Callable[..., Any]], Any] = njit(**_LEAN)
_ZERO_ONE = np.array([0.0, 1.0])


def record_type(**types: Any) -> np.dtype:
    return np.dtype(list(types.items()), align=True)


def copied(records: np.ndarray) -> np.ndarray:
    """As bytes, which is many times faster than NumPy's copy, field by field."""
    return records.view(np.uint8).copy().view(records.dtype)


def _numbers(settings: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    for field in fields(settings):
        value = getattr(settings, field.name)
        if is_dataclass(value):
            yield from _numbers(value, f"{field.name}_")
        elif isinstance(value, int | float):
            yield prefix + field.name, value


def as_records(settings: Sequence[Any]) -> np.ndarray:
    """One record of floats for each dataclass. A nested `weights.speed` becomes `weights_speed`."""
    rows = [dict(_numbers(each)) for each in settings]
    return np.array([tuple(row.values()) for row in rows], record_type(**dict.fromkeys(rows[0], "f8")))


@inlined
def one_if(flag: bool) -> float:
    """A look-up, because converting a flag compiles to a branch that the processor can't predict."""
    return _ZERO_ONE[np.uintp(flag)]
