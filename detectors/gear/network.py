"""A small neural network that scikit-learn fits and NumPy alone runs."""

from dataclasses import dataclass

import numpy as np

from darkwake.detectors.model_files import pack_arrays, unpack_arrays

_EPOCHS, _BATCH = 15, 256


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer of rectified units, and a softmax."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    out: np.ndarray
    out_bias: np.ndarray

    @classmethod
    def fit(
        cls, inputs: np.ndarray, label: np.ndarray, weights: np.ndarray, *, units: int, decay: float, seed: int
    ) -> "Network":
        """Labels count from 0, and each must occur. `decay` weighs the squared weights against a batch's loss."""
        from sklearn.neural_network import MLPClassifier

        size = int(np.clip(len(label) // 20, min(len(label), 8), _BATCH))
        network = MLPClassifier(
            (units,),
            alpha=decay * size / _BATCH,
            batch_size=size,
            learning_rate_init=3e-3,
            random_state=np.random.RandomState(seed),
        )
        epochs = []
        for _ in range(_EPOCHS):
            network.partial_fit(inputs, label, weights / weights.mean(), np.arange(label.max() + 1))
            epochs.append([part.copy() for part in (*network.coefs_, *network.intercepts_)])
        # The last step leans towards the classes of the last batches. The mean of the later epochs does not.
        hidden, out, hidden_bias, out_bias = (np.mean(part, 0) for part in zip(*epochs[_EPOCHS // 3 :], strict=True))
        if out.shape[1] == 1:
            out, out_bias = np.hstack([-out, out]) / 2, np.hstack([-out_bias, out_bias]) / 2
        # Weights that decay to almost nothing become subnormal numbers, which are very slow to multiply.
        return cls(*(np.where(np.abs(part) < 1e-12, 0, part) for part in (hidden, hidden_bias, out, out_bias)))

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        scores = (np.maximum(inputs @ self.hidden + self.hidden_bias, 0) @ self.out + self.out_bias).T.copy()
        odds = np.exp(scores - scores.max(axis=0))
        return (odds / odds.sum(axis=0)).T

    def pack(self) -> bytes:
        return pack_arrays(vars(self))

    @classmethod
    def unpack(cls, member: bytes) -> "Network":
        return cls(**unpack_arrays(member))
