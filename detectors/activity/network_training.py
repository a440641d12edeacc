"""Fit the sequence model with torch. Nothing else in the detector imports it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.nn import functional

from darkwake.detectors.activity.network import REVERSED, Network, inputs, neighbours
from darkwake.detectors.activity.views import View

WIDTH = 24
_STRIDES = 160
"""In one training sequence."""
_SEQUENCES_A_STEP = 24
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP_STEPS = 8e-3, 0.05, 20


class _Pool(NamedTuple):
    """The views end to end, and sequences as rows of them."""

    inputs: np.ndarray
    real: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    sequences: np.ndarray


def _chains(before: np.ndarray, after: np.ndarray, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each seed row, `_STRIDES` rows that are each other's neighbours and have it somewhere in the middle half."""
    reach = _STRIDES * 3 // 4
    chain = np.empty((2 * reach + 1, len(seeds)), np.int64)
    chain[reach] = seeds
    for step in range(reach):
        chain[reach - step - 1], chain[reach + step + 1] = before[chain[reach - step]], after[chain[reach + step]]
    starts = rng.integers(0, len(chain) - _STRIDES + 1, (len(seeds), 1))
    return np.take_along_axis(chain.T, starts + np.arange(_STRIDES), axis=1)


def _pool(views: Sequence[View], count: int, stride_h: float, rng: np.random.Generator) -> _Pool:
    parts, offset = [], 0
    shares = np.array([view.share for view in views])
    for view, drawn in zip(views, rng.multinomial(count, shares / shares.sum()), strict=True):
        fixes = view.fixes.with_speeds()
        before, after = neighbours(fixes, stride_h)
        seeds = rng.choice(len(view.weight), drawn, p=view.weight / view.weight.sum())
        chains, used = _chains(before, after, seeds, rng), np.zeros(len(before), bool)
        used[chains] = True
        rows = np.flatnonzero(used)
        label, weight = (np.append(values, 0)[rows].astype(np.float32) for values in (view.label, view.weight))
        real = (rows < len(fixes.track)).astype(np.float32)
        parts.append((inputs(fixes, before, after)[rows], real, label, weight, offset + np.cumsum(used)[chains] - 1))
        offset += len(rows)
    return _Pool(*map(np.concatenate, zip(*parts, strict=True)))


def scores(weights: Sequence[torch.Tensor], sequences: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    """What `Network` computes, for sequences whose neighbours are side by side. `real` is 0 beyond a track's ends."""
    entry, entry_bias, layers, layer_biases, exit_weights, exit_bias = weights
    state = (sequences @ entry + entry_bias).relu().transpose(1, 2)
    for number, (layer, bias) in enumerate(zip(layers, layer_biases, strict=True)):
        state = state * real[:, None]
        kernel = layer.permute(2, 1, 0)
        state = state + functional.conv1d(state, kernel, bias, padding=2**number, dilation=2**number).relu()
    return (state * exit_weights[:, None]).sum(dim=1) + exit_bias


def _fit(pool: _Pool, steps: int, rng: np.random.Generator) -> Network:
    """Every other sequence is sailed backwards, which doubles what a few labelled trips can teach."""
    shapes = Network.shapes(WIDTH)
    fans_in = (shapes[0][0], shapes[0][0], 3 * WIDTH, 3 * WIDTH, WIDTH, WIDTH)
    weights = [
        torch.tensor(rng.uniform(-1, 1, shape) / np.sqrt(fan_in), dtype=torch.float32, requires_grad=True)
        for shape, fan_in in zip(shapes, fans_in, strict=True)
    ]
    optimiser = torch.optim.AdamW(weights, weight_decay=_WEIGHT_DECAY, fused=True)
    for step, chosen in enumerate(rng.permutation(len(pool.sequences)).reshape(steps, -1)):
        rows = pool.sequences[chosen]
        rows[::2] = rows[::2, ::-1]
        sequences, weight = pool.inputs[rows], pool.weight[rows]
        sequences[::2] = sequences[::2][..., REVERSED]
        # Sequences are drawn by weight already, and labels side by side say much the same.
        weight *= np.sqrt((weight > 0).sum(axis=1, keepdims=True)) / weight.sum(axis=1, keepdims=True)
        loss = functional.binary_cross_entropy_with_logits(
            scores(weights, torch.from_numpy(sequences), torch.from_numpy(pool.real[rows])),
            torch.from_numpy(pool.label[rows]),
            torch.from_numpy(weight / weight.sum()),
            reduction="sum",
        )
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1 - step / steps, (step + 1) / _WARM_UP_STEPS)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
    return Network(*(weight.detach().numpy() for weight in weights))


def fit_network(views: Sequence[View], steps: int, stride_h: float, rng: np.random.Generator) -> Network:
    """On one core, so that the weights don't depend on how many there are, and folds can be fitted side by side."""
    torch.get_num_threads()  # torch sets a thread's own limit on first use, which would undo ours.
    with threadpool_limits(1, "openmp"):
        return _fit(_pool(views, steps * _SEQUENCES_A_STEP, stride_h, rng), steps, rng)
