"""Small ReLU networks with their gradients and Adam, in NumPy, on the memory of the torch layers that own them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

_GRADIENT_FLOOR = np.float32(1e-16)
"""Keeps a dead unit's moments from becoming subnormal numbers, on which some processors are very slow."""


def _views(flat: np.ndarray, tensors: Sequence[torch.Tensor]) -> list[np.ndarray]:
    parts = np.split(flat, np.cumsum([tensor.numel() for tensor in tensors])[:-1])
    return [part.reshape(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]


def _shared(tensors: Sequence[torch.Tensor]) -> np.ndarray:
    """Move tensors into one flat array, which they go on reading and writing."""
    flat = np.concatenate([tensor.detach().numpy().ravel() for tensor in tensors])
    for tensor, view in zip(tensors, _views(flat, tensors), strict=True):
        tensor.data = torch.from_numpy(view)
    return flat


class Adam:
    """Takes the steps of a torch `Adam`, whose settings and state stay the true ones."""

    def __init__(self, optimiser: torch.optim.Optimizer, parameters: Sequence[torch.Tensor]) -> None:
        states = [optimiser.state[parameter] for parameter in parameters]
        for state, parameter in zip(states, parameters, strict=True):
            if not state:
                state.update(step=torch.zeros(()), exp_avg=0 * parameter.data, exp_avg_sq=0 * parameter.data)
        self.settings = optimiser.param_groups[0]
        self.steps, self.mean, self.square = (
            _shared([state[name] for state in states]) for name in ("step", "exp_avg", "exp_avg_sq")
        )

    def step(self, values: np.ndarray, gradient: np.ndarray) -> None:
        (first, second), steps = self.settings["betas"], float(self.steps[0]) + 1
        self.steps[:] = steps
        gradient = gradient + _GRADIENT_FLOOR
        self.mean += (1 - first) * (gradient - self.mean)
        self.square += (1 - second) * (gradient * gradient - self.square)
        scale = np.sqrt(self.square / (1 - second**steps)) + self.settings["eps"]
        values -= float(self.settings["lr"]) / (1 - first**steps) * self.mean / scale


class Networks:
    """`count` networks of one shape that read the same input. Values are (networks, units, samples).

    Each of `layers` lists its torch modules: one for each network, or several whose outputs go end to end.
    """

    def __init__(self, layers: Sequence[Sequence[nn.Module]], count: int) -> None:
        groups = [[getattr(module, part) for module in layer] for layer in layers for part in ("weight", "bias")]
        self.parameters: list[torch.Tensor] = [parameter for group in groups for parameter in group]
        self.flat = _shared(self.parameters)
        self.gradient = np.zeros_like(self.flat)
        shapes = [torch.cat(group).view(count, -1, group[0][0].numel()) for group in groups]
        values, gradients = _views(self.flat, shapes), _views(self.gradient, shapes)
        self._layers = list(zip(values[::2], values[1::2], strict=True))
        self._gradients = list(zip(gradients[::2], gradients[1::2], strict=True))
        self._room: dict[tuple[str, int, int], np.ndarray] = {}
        self._inputs: list[np.ndarray] = []

    def _buffer(self, use: str, depth: int, samples: int) -> np.ndarray:
        """Room for a layer's output. Fresh arrays of this size would each be mapped and zeroed by the system."""
        if (use, depth, samples) not in self._room:
            self._room[use, depth, samples] = np.zeros((*self._layers[depth][0].shape[:2], samples), np.float32)
        return self._room[use, depth, samples]

    def forward(self, values: np.ndarray) -> np.ndarray:
        """From (inputs, samples). The result holds until the next call."""
        self._inputs, samples = [], values.shape[-1]
        for depth, (weight, bias) in enumerate(self._layers):
            if depth:  # NumPy's maximum is vectorised between two arrays, and not against a number
                np.maximum(values, self._buffer("zeros", depth - 1, samples), out=values)
            self._inputs.append(values)
            values = np.matmul(weight, values, out=self._buffer("values", depth, samples))
            values += bias
        return values

    def backward(self, slope: np.ndarray, *, learning: bool = True) -> np.ndarray:
        """From a loss's slope at the last `forward`'s output to that at the first layer's. Learning fills `gradient`."""
        samples = slope.shape[-1]
        ones = np.ones((samples, 1), np.float32)
        for depth in reversed(range(len(self._layers))):
            weight, inputs = self._layers[depth][0].mT, self._inputs[depth]
            if learning:
                np.matmul(slope, inputs.mT, out=self._gradients[depth][0])
                np.matmul(slope, ones, out=self._gradients[depth][1])
            if depth:
                product = np.multiply if slope.shape[1] == 1 else np.matmul  # matmul is slow at an outer product
                slope = product(weight, slope, out=self._buffer("slope", depth - 1, samples))
                slope *= inputs > 0
        return slope

    def input_slope(self, slope: np.ndarray, first: int) -> np.ndarray:
        """A loss's slope at the inputs from `first` on, summed over the networks."""
        return (self._layers[0][0][..., first:].mT @ self.backward(slope, learning=False)).sum(axis=0)
