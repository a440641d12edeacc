"""The paper's classifier of time functions: a bidirectional GRU of 100 units, whose last states give the gear."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
import torch
from torch import nn

from darkwake.detectors.gear.pen import TIME_FUNCTIONS, TanhScale
from darkwake.detectors.model_files import pack_arrays, unpack_arrays

UNITS = 100
LONGEST = 128
"""Samples read at once: about the paper's usual trip. A longer one is learned from in random parts, and judged by the
mean of all its parts."""
_BATCH, _PATIENCE = 32, 5


@contextmanager
def _one_thread() -> Iterator[None]:
    """Steps this small are slower on several threads, and their sums would depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _batches(parts: Sequence[np.ndarray], size: int, jitter: np.ndarray | float = 1.0) -> list[np.ndarray]:
    """The numbers of the parts, in batches of about one length, which need little padding."""
    order = np.argsort(np.array([len(part) for part in parts]) * jitter, kind="stable")
    return [order[k : k + size] for k in range(0, len(order), size)]


class BiGru(nn.Module):
    def __init__(self, scale: TanhScale, classes: int) -> None:
        super().__init__()
        self.scale = scale
        self.onward, self.backward = nn.GRU(len(TIME_FUNCTIONS), UNITS), nn.GRU(len(TIME_FUNCTIONS), UNITS)
        self.out = nn.Linear(2 * UNITS, classes)

    def forward(self, parts: Sequence[np.ndarray]) -> torch.Tensor:
        """Each direction's state is taken where its part ends, which masks the padding without the cost of packing."""
        steps = [torch.from_numpy(self.scale.spread(part)) for part in parts]
        last = torch.tensor([len(part) - 1 for part in parts]), torch.arange(len(parts))
        onward = self.onward(nn.utils.rnn.pad_sequence(steps))[0][last]
        backward = self.backward(nn.utils.rnn.pad_sequence([part.flip(0) for part in steps]))[0][last]
        return self.out(torch.cat([onward, backward], dim=1))

    def probabilities(self, trips: Sequence[np.ndarray]) -> np.ndarray:
        counts = np.array([-(-len(trip) // LONGEST) for trip in trips])
        parts = [part for trip, count in zip(trips, counts, strict=True) for part in np.array_split(trip, count)]
        chances = np.empty((len(parts), self.out.out_features))
        with _one_thread(), torch.no_grad():
            for batch in _batches(parts, 128):
                chances[batch] = self([parts[k] for k in batch]).softmax(dim=1).numpy()
        return np.add.reduceat(chances, np.cumsum(counts) - counts) / counts[:, None]

    @classmethod
    def fit(
        cls,
        training: tuple[Sequence[np.ndarray], np.ndarray],
        checking: tuple[Sequence[np.ndarray], np.ndarray],
        epochs: int,
        seed: int,
    ) -> "BiGru":
        """Each pair is trips and their labels. The weights that are kept are those of the best epoch on `checking`."""
        (trips, label), random = training, np.random.default_rng(seed)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            model = cls(TanhScale.fit(np.concatenate(list(trips))), int(label.max()) + 1)
        optimiser, best = torch.optim.Adam(model.parameters(), 3e-3), {}
        losses: list[float] = []
        while len(losses) < epochs and (not losses or len(losses) - np.argmin(losses) <= _PATIENCE):
            parts = [trip[random.integers(max(len(trip) - LONGEST, 0) + 1) :][:LONGEST] for trip in trips]
            batches = _batches(parts, _BATCH, random.uniform(0.7, 1.3, len(parts)))
            with _one_thread():
                for batch in (batches[k] for k in random.permutation(len(batches))):
                    optimiser.zero_grad()
                    nn.functional.cross_entropy(model([parts[k] for k in batch]), torch.tensor(label[batch])).backward()
                    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                    optimiser.step()
            right = model.probabilities(checking[0])[np.arange(len(checking[1])), checking[1]]
            losses.append(-np.log(right + 1e-6).mean())
            if np.argmin(losses) == len(losses) - 1:
                best = {name: weights.clone() for name, weights in model.state_dict().items()}
        model.load_state_dict(best)
        return model

    def pack(self) -> bytes:
        return pack_arrays({name: weights.numpy() for name, weights in self.state_dict().items()} | asdict(self.scale))

    @classmethod
    def unpack(cls, member: bytes, classes: int) -> "BiGru":
        arrays = unpack_arrays(member)
        model = cls(TanhScale(arrays.pop("mean"), arrays.pop("std")), classes)
        model.load_state_dict({name: torch.tensor(weights) for name, weights in arrays.items()})
        return model
