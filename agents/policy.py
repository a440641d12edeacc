"""A trained SAC actor, in NumPy: it acts, and says how likely an action is, without loading torch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from darkwake.files import InputError

LOG_STD_RANGE = -20, 2
"""Stable-Baselines3 holds the actor's log standard deviation to this."""


@dataclass(frozen=True, eq=False)
class Policy:
    """A squashed Gaussian policy. `weights` has the names of Stable-Baselines3's actor, whose layers are ReLU."""

    weights: Mapping[str, np.ndarray]

    def __post_init__(self) -> None:
        layers = [*self._hidden(), "mu", "log_std"]
        if len(layers) < 3 or set(self.weights) != {f"{name}.{part}" for name in layers for part in ("weight", "bias")}:
            raise InputError("the weights are not those of a SAC MlpPolicy with hidden layers and without gSDE")
        if not all(np.isfinite(weight).all() for weight in self.weights.values()):
            raise InputError("the weights are not all finite")

    def _hidden(self) -> list[str]:
        return [f"latent_pi.{2 * k}" for k in range(sum(name.startswith("latent_pi.") for name in self.weights) // 2)]

    def _layer(self, name: str, values: np.ndarray) -> np.ndarray:
        values = values @ self.weights[f"{name}.weight"].T
        values += self.weights[f"{name}.bias"]
        return values

    @property
    def shape(self) -> tuple[int, int]:
        """The number of observations and of actions."""
        return self.weights["latent_pi.0.weight"].shape[1], len(self.weights["mu.bias"])

    def gaussian(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each action, before tanh squashes it."""
        values = np.asarray(observations, np.float32)
        for name in self._hidden():
            values = self._layer(name, values)
            np.maximum(values, 0, out=values)
        return self._layer("mu", values), np.exp(np.clip(self._layer("log_std", values), *LOG_STD_RANGE))

    def act(self, observations: np.ndarray, random: np.random.Generator | None = None) -> np.ndarray:
        """The policy's most typical action or, with `random`, one with speed and helm sampled.

        The switch is never sampled: a skipper who means to be dark does not flicker.
        """
        mean, std = self.gaussian(observations)
        if random is not None:
            mean[:, :2] += std[:, :2] * random.standard_normal((len(mean), 2), np.float32)
        return np.tanh(mean)


def mass_between(mean: np.ndarray, std: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """The probability that a squashed Gaussian falls between two actions. Beyond -1 and 1 there is none."""
    from scipy.special import ndtr

    with np.errstate(divide="ignore"):
        return ndtr((np.arctanh(np.clip(high, -1, 1)) - mean) / std) - ndtr(
            (np.arctanh(np.clip(low, -1, 1)) - mean) / std
        )
