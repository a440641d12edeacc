"""SAC's gradients for small ReLU networks, in Numba. A batch is split into parts, which threads can share.

A network is a flat array of weights and a table of its layers. Its values are (layers + 1, units, samples).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401 (the BLAS that Numba calls, loaded now so that its threads can be limited)
from numba import njit, prange

from darkwake.agents.policy import LOG_STD_RANGE

LOG_STD_LOW, LOG_STD_HIGH = map(np.float32, LOG_STD_RANGE)
CRITICS, ACTOR = range(2)
"""The two phases of an update."""
CRITIC_LOSS, VALUE, LOG_DENSITY = range(3)
_SQUASH_FLOOR = 1e-6
"""What Stable-Baselines3 adds to the slope of tanh, before its logarithm."""
_GRADIENT_FLOOR = np.float32(1e-16)
"""Keeps a dead unit's moments from becoming subnormal numbers, on which some processors are very slow."""
_HALF_LOG_TAU = 0.5 * math.log(math.tau)
_compiled: Callable[[Callable[..., Any]], Any] = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
)


class Workshop(NamedTuple):
    """The networks, and each part's room to work in."""

    actor: np.ndarray
    actor_layers: np.ndarray
    """(layers, 3): where the layer's weights start, its outputs and its inputs. Its biases follow its weights."""
    critics: np.ndarray
    """(critics, weights), as are `targets`."""
    targets: np.ndarray
    critic_layers: np.ndarray
    actor_gradients: np.ndarray
    """(parts, weights)."""
    critic_gradients: np.ndarray
    """(parts, critics, weights)."""
    room: np.ndarray
    """(parts, critics + 2, layers + 1, units, samples): each critic's values, the actor's, and slopes."""
    sums: np.ndarray
    """(parts, 3): of `CRITIC_LOSS`, `VALUE` and `LOG_DENSITY` over the part's samples."""


class Batch(NamedTuple):
    """Transitions, each array as (samples, values)."""

    observations: np.ndarray
    actions: np.ndarray
    next_observations: np.ndarray
    rewards: np.ndarray
    discounts: np.ndarray
    """0 where the episode was terminated."""
    noise: np.ndarray
    next_noise: np.ndarray


@_compiled
def _forward(weights: np.ndarray, layers: np.ndarray, values: np.ndarray) -> np.ndarray:
    for depth in range(len(layers)):
        start, outputs, inputs = layers[depth]
        biases, floor = start + outputs * inputs, np.float32(0 if depth < len(layers) - 1 else -np.inf)
        np.dot(weights[start:biases].reshape(outputs, inputs), values[depth, :inputs], values[depth + 1, :outputs])
        for unit in range(outputs):
            row, bias = values[depth + 1, unit], weights[biases + unit]
            for k in range(len(row)):
                row[k] = floor if row[k] + bias < floor else row[k] + bias
    return values[len(layers)]


@_compiled
def _backward(
    weights: np.ndarray, layers: np.ndarray, values: np.ndarray, slopes: np.ndarray, gradient: np.ndarray
) -> None:
    """From a loss's slope at the outputs to its `gradient` or, if that is empty, to its slope at the inputs."""
    for depth in range(len(layers) - 1, -1, -1):
        start, outputs, inputs = layers[depth]
        biases, slope = start + outputs * inputs, slopes[depth + 1, :outputs]
        if len(gradient):
            np.dot(slope, values[depth, :inputs].T, gradient[start:biases].reshape(outputs, inputs))
            for unit in range(outputs):
                row, total = slope[unit], np.float32(0)
                for k in range(len(row)):
                    total += row[k]
                gradient[biases + unit] = total
        if depth or not len(gradient):
            np.dot(weights[start:biases].reshape(outputs, inputs).T, slope, slopes[depth, :inputs])
        for unit in range(inputs if depth else 0):
            row, value = slopes[depth, unit], values[depth, unit]
            for k in range(len(row)):
                row[k] = row[k] if value[k] > 0 else np.float32(0)


@_compiled
def _feed(values: np.ndarray, first: int, samples: np.ndarray) -> None:
    """Make (samples, values) a network's inputs, from input `first` on."""
    for value in range(samples.shape[1]):
        for k in range(len(samples)):
            values[0, first + value, k] = samples[k, value]


@_compiled
def draw(actor: np.ndarray, layers: np.ndarray, values: np.ndarray, seen: np.ndarray, noise: np.ndarray) -> Any:
    """The actor's actions for this noise, and the logarithm of their density."""
    _feed(values, np.int64(0), seen)
    output, count = _forward(actor, layers, values), noise.shape[1]
    actions, log_density = np.empty_like(noise), np.empty(len(noise))
    for k in range(len(noise)):
        total, squash = 0.0, 1.0
        for j in range(count):
            log_std = min(max(output[count + j, k], LOG_STD_LOW), LOG_STD_HIGH)
            actions[k, j] = 1 - 2 / (1 + math.exp(2 * np.float64(output[j, k] + math.exp(log_std) * noise[k, j])))
            total += 0.5 * noise[k, j] * noise[k, j] + log_std + _HALF_LOG_TAU
            squash *= 1 - actions[k, j] * actions[k, j] + _SQUASH_FLOOR
            if j % 32 == 31:  # before the product could underflow
                total, squash = total + math.log(squash), 1.0
        log_density[k] = -total - math.log(squash)
    return actions, log_density


@_compiled
def _appraise(critics: np.ndarray, layers: np.ndarray, room: np.ndarray, seen: np.ndarray, done: np.ndarray) -> Any:
    """Run every critic, and give which of them is lowest for each sample."""
    lowest, last = np.zeros(len(seen), np.int64), len(layers)
    for critic in range(len(critics)):
        _feed(room[critic], np.int64(0), seen)
        _feed(room[critic], seen.shape[1], done)
        value = _forward(critics[critic], layers, room[critic])[0]
        for k in range(len(seen)):
            lowest[k] = critic if value[k] < room[lowest[k], last, 0, k] else lowest[k]
    return lowest


@_compiled
def _critics_part(shop: Workshop, batch: Batch, weight: float, part: int) -> None:
    room, layers, last, samples = shop.room[part], shop.critic_layers, len(shop.critic_layers), len(batch.rewards)
    first, stop = part * room.shape[-1], (part + 1) * room.shape[-1]
    then = batch.next_observations[first:stop]
    later, aim = draw(shop.actor, shop.actor_layers, room[-2], then, batch.next_noise[first:stop])
    lowest = _appraise(shop.targets, layers, room, then, later)
    for k in range(len(aim)):
        later_value = room[lowest[k], last, 0, k] - weight * aim[k]
        aim[k] = batch.rewards[first + k, 0] + batch.discounts[first + k, 0] * later_value

    _appraise(shop.critics, layers, room, batch.observations[first:stop], batch.actions[first:stop])
    loss = 0.0
    for critic in range(len(shop.critics)):
        for k in range(len(aim)):
            error = room[critic, last, 0, k] - aim[k]
            room[-1, last, 0, k], loss = error / samples, loss + 0.5 * error * error
        _backward(shop.critics[critic], layers, room[critic], room[-1], shop.critic_gradients[part, critic])
    shop.sums[part, CRITIC_LOSS] = loss


@_compiled
def _actor_part(shop: Workshop, batch: Batch, weight: float, part: int) -> None:
    room, layers, last, samples = shop.room[part], shop.critic_layers, len(shop.critic_layers), len(batch.rewards)
    first, stop = part * room.shape[-1], (part + 1) * room.shape[-1]
    seen, noise, slopes = batch.observations[first:stop], batch.noise[first:stop], room[-1]
    actions, log_density = draw(shop.actor, shop.actor_layers, room[-2], seen, noise)
    lowest, count = _appraise(shop.critics, layers, room, seen, actions), actions.shape[1]
    value_slope, value, density = np.zeros(actions.shape), 0.0, 0.0
    for critic in range(len(shop.critics)):
        for k in range(len(seen)):
            slopes[last, 0, k] = lowest[k] == critic
        _backward(shop.critics[critic], layers, room[critic], slopes, shop.actor[:0])
        for k in range(len(seen)):
            for j in range(count):
                value_slope[k, j] += slopes[0, seen.shape[1] + j, k]

    output, slope = room[-2, len(shop.actor_layers)], slopes[len(shop.actor_layers)]
    for k in range(len(seen)):
        value, density = value + room[lowest[k], last, 0, k], density + log_density[k]
        for j in range(count):
            tanh_slope, log_std = 1 - actions[k, j] * actions[k, j], output[count + j, k]
            at_mean = (2 * weight * actions[k, j] / (tanh_slope + _SQUASH_FLOOR) - value_slope[k, j]) * tanh_slope
            at_log_std = at_mean * math.exp(log_std) * noise[k, j] - weight
            slope[j, k] = at_mean / samples
            slope[count + j, k] = at_log_std / samples if LOG_STD_LOW <= log_std <= LOG_STD_HIGH else 0.0
    _backward(shop.actor, shop.actor_layers, room[-2], slopes, shop.actor_gradients[part])
    shop.sums[part, VALUE], shop.sums[part, LOG_DENSITY] = value, density


@_compiled
def _work(shop: Workshop, batch: Batch, weight: float, phase: int, start: int, stop: int) -> None:
    for part in range(start, stop):
        if phase == CRITICS:
            _critics_part(shop, batch, weight, part)
        else:
            _actor_part(shop, batch, weight, part)


def work_alone(shop: Workshop, batch: Batch, weight: float, phase: int) -> None:
    """Fill in each part's gradients and sums for a phase. `weight` is the entropy's."""
    _work(shop, batch, weight, phase, 0, len(shop.room))


@njit(cache=True, parallel=True)
def work_together(shop: Workshop, batch: Batch, weight: float, phase: int) -> None:
    for part in prange(len(shop.room)):
        _work(shop, batch, weight, phase, np.int64(part), np.int64(part) + 1)


@_compiled
def adam_step(values: np.ndarray, gradients: np.ndarray, moments: np.ndarray, settings: np.ndarray) -> None:
    """By the sum of (parts, values) gradients. `settings`: the two decays, their corrections, the rate and epsilon."""
    first, second, first_made, second_made, rate, epsilon = settings
    total, mean, square, one = gradients[0], moments[0], moments[1], np.float32(1)
    for part in range(1, len(gradients)):
        for k in range(len(values)):
            total[k] += gradients[part, k]
    for k in range(len(values)):
        slope = total[k] + _GRADIENT_FLOOR
        mean[k] += (one - first) * (slope - mean[k])
        square[k] += (one - second) * (slope * slope - square[k])
        values[k] -= rate / first_made * mean[k] / (np.sqrt(square[k] / second_made) + epsilon)
