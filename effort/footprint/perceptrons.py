"""The cascaded multilayer perceptrons of Russo et al. (2019)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from darkwake.detectors.folds import grouped_folds
from darkwake.effort.covariates import scaled
from darkwake.effort.footprint.inputs import Inputs

MOST_HIDDEN = 10
_VALIDATION_FOLDS = 5
_STEPS, _BATCH, _CHECK_EVERY, _LEARNING_RATE = 1000, 256, 25, 0.04
_SMALL_TABLE_STEPS = 300


class Cascade:
    """The first network predicts all segments. Then one for each sees the first's predictions for the other segments.

    Inputs and outputs are scaled from 0 to 1, and all units are sigmoid. Each stage's size and its stopping point are
    chosen on a fifth of the training blocks.
    """

    def __init__(self, inputs: Inputs, y: np.ndarray, blocks: np.ndarray, seed: int) -> None:
        self._like, self._top = pd.DataFrame(inputs.covariates), np.maximum(y.max(axis=0), 1e-9)
        folds = min(_VALIDATION_FOLDS, len(np.unique(blocks)))
        held = grouped_folds(blocks, max(folds, 2), seed, what="blocks") == 0
        x, wanted, segments = self._scaled(inputs.x), torch.tensor(y / self._top, dtype=torch.float32), y.shape[1]
        chance = torch.Generator().manual_seed(seed)
        self._first = _fit(x, wanted[None], torch.ones(1, x.shape[1]), held, chance)
        self._second, self.choices = None, {"first_hidden": [self._first.hidden]}
        if segments > 1:
            sees = torch.cat([torch.ones(segments, x.shape[1]), 1 - torch.eye(segments)], dim=1)
            self._second = _fit(torch.cat([x, self._first(x)[0]], dim=1), wanted.T[..., None], sees, held, chance)
            self.choices["second_hidden"] = [self._second.hidden]

    def _scaled(self, x: np.ndarray) -> torch.Tensor:
        return torch.tensor(scaled(pd.DataFrame(x[:, : self._like.shape[1]]), self._like))

    def links(self, x: np.ndarray) -> np.ndarray:
        """What the second stage is told: the first's predictions, from 0 to 1."""
        return self._first(self._scaled(x))[0].numpy() if self._second else np.empty((len(x), 0))

    def respond(self, x: np.ndarray, links: np.ndarray) -> np.ndarray:
        if self._second is None:
            return self._first(self._scaled(x))[0].numpy() * self._top
        both = torch.cat([self._scaled(x), torch.tensor(links, dtype=torch.float32)], dim=1)
        return self._second(both)[..., 0].T.numpy() * self._top

    def predict(self, inputs: Inputs) -> np.ndarray:
        return self.respond(inputs.x, self.links(inputs.x))

    def first_stage(self, inputs: Inputs) -> np.ndarray:
        return self._first(self._scaled(inputs.x))[0].numpy() * self._top


@dataclass(frozen=True)
class _Networks:
    """Networks side by side. The leading axes of each tensor are the networks'."""

    weights: list[torch.Tensor]
    """Into the hidden layer, its biases, out of it, and the outputs' biases."""
    sees: torch.Tensor
    """(..., inputs, 1): 0 for an input that a network must not see."""
    units: torch.Tensor
    """(..., hidden, 1): 0 for a hidden unit that it doesn't have."""

    @property
    def hidden(self) -> int:
        return int(self.units.sum())

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        into, bias, out, out_bias = self.weights
        return torch.sigmoid(torch.sigmoid((x - 0.5) @ (into * self.sees) + bias) @ (out * self.units) + out_bias)


def _fit(x: torch.Tensor, y: torch.Tensor, sees: torch.Tensor, held: np.ndarray, chance: torch.Generator) -> _Networks:
    """Train a network of every size for each of `y` (networks, cells, outputs), and keep the size that is best."""
    shape, outputs = (MOST_HIDDEN, len(y)), y.shape[2]
    weights = [
        torch.randn(*shape, x.shape[1], MOST_HIDDEN, generator=chance) / max(x.shape[1], 1) ** 0.5,
        torch.zeros(*shape, 1, MOST_HIDDEN),
        0.3 * torch.randn(*shape, MOST_HIDDEN, outputs, generator=chance),
        torch.logit(y.mean(dim=1, keepdim=True), 1e-3).expand(*shape, 1, outputs).clone(),
    ]
    units = torch.ones(MOST_HIDDEN, MOST_HIDDEN).tril()[:, None, :, None]
    networks = _Networks([weight.requires_grad_() for weight in weights], sees[..., None], units)
    optimiser = torch.optim.Adam(weights, _LEARNING_RATE, fused=True)
    training, checked = torch.tensor(np.flatnonzero(~held)), torch.tensor(np.flatnonzero(held))
    checked = checked[:: len(checked) // 2000 + 1]
    best, least = [weight.detach().clone() for weight in weights], torch.full(shape, torch.inf)
    for step in range(1, (_STEPS if len(training) > _BATCH else _SMALL_TABLE_STEPS) + 1):
        rows = training[torch.randint(len(training), (min(_BATCH, len(training)),), generator=chance)]
        optimiser.zero_grad()
        ((networks(x[rows]) - y[:, rows]) ** 2).mean(dim=(2, 3)).sum().backward()
        optimiser.step()
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                loss = ((networks(x[checked]) - y[:, checked]) ** 2).mean(dim=(2, 3))
                better, least = loss < least, torch.minimum(loss, least)
                for kept, weight in zip(best, weights, strict=True):
                    kept[better] = weight[better]
    size = int(least.mean(dim=1).argmin())
    return _Networks([weight[size] for weight in best], networks.sees, units[size])
