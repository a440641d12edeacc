"""Random numbers inside the kernel. Each boat carries its own SplitMix64 stream, so no boat's luck moves another's."""

import math
from statistics import NormalDist

import numpy as np

from darkwake.envs.records import Record, inlined

_QUANTILES = np.array([NormalDist().inv_cdf((k + 0.5) / 1024) for k in range(1024)], np.float32)


@inlined
def bits(boat: Record) -> np.uint64:
    boat.luck += np.uint64(0x9E3779B97F4A7C15)
    mixed = (boat.luck ^ (boat.luck >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inlined
def nth_normal(drawn: np.uint64, n: int) -> float:
    """One of the six independent standard normals that 64 bits hold. They reach 3.3 standard deviations."""
    return _QUANTILES[(drawn >> np.uint64(10 * n)) & np.uint64(1023)]


@inlined
def normal(boat: Record) -> float:
    return nth_normal(bits(boat), 0)


@inlined
def uniform(boat: Record, low: float, high: float) -> float:
    return low + (high - low) * np.int64(bits(boat) >> np.uint64(11)) * 2.0**-53


@inlined
def happens(boat: Record, chance: float) -> bool:
    return uniform(boat, 0.0, 1.0) < chance


@inlined
def around(boat: Record, median: float, spread: float) -> float:
    """A log-normal draw."""
    return median * math.exp(spread * normal(boat))


@inlined
def pick(boat: Record, shares: np.ndarray) -> int:
    """An index, drawn by shares that sum to 1."""
    left = uniform(boat, 0.0, 1.0)
    for k in range(len(shares) - 1):
        left -= shares[k]
        if left < 0:
            return k
    return len(shares) - 1
