"""A fitted detector: it judges whole tracks with hindsight, or follows boats as they report."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from darkwake.detectors.activity import paper
from darkwake.detectors.activity.features import BLOCK_ROWS, context_features, dwell_h, past_features
from darkwake.detectors.activity.fixes import Fixes
from darkwake.detectors.activity.memory import CONTEXT_FEATURES, PAST_FEATURES, ROOM, blank_memory, describe_past
from darkwake.detectors.activity.network import Network
from darkwake.detectors.model_files import open_model, pack_arrays, unpack_arrays, write_model
from darkwake.detectors.trees import Trees, probability
from darkwake.tracks.batch import TrackBatch

BUNDLED = Path(__file__).parent / "data" / "default.activity"
KIND = "fishing activity"
FORMAT_VERSION = 1
REST_H = 3.0
"""A boat that dwells on one spot for this long is at rest: moored, or at anchor."""
RESTING_P = 0.1
"""The most that a boat at rest gets, unless the model's labels had such boats fishing."""
NETWORK_SHARE = 0.4
"""Of the log odds. The trees have the rest."""
_REMEDY = "Give a file that `darkwake activity train` wrote, or none for the bundled model."


def _judged(trees: Trees, blocks: Iterable[np.ndarray], rests: bool) -> tuple[np.ndarray, np.ndarray]:
    """The trees' log odds for each position, and the highest probability that it may be given."""
    parts = [(trees.log_odds(block), dwell_h(block) >= REST_H) for block in blocks]
    log_odds, resting = map(np.concatenate, zip((np.empty(0), np.empty(0, bool)), *parts, strict=True))
    return log_odds, np.where(resting & rests, RESTING_P, 1.0)


@dataclass(frozen=True, eq=False)
class Past:
    """Trees on what came before a position."""

    trees: Trees
    stride_h: float
    rests: bool

    def judge(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        log_odds, most = _judged(self.trees, blocks, self.rests)
        return np.minimum(probability(log_odds), most)

    def predict(self, batch: TrackBatch) -> np.ndarray:
        return self.judge(past_features(Fixes.of(batch), np.arange(len(batch.time_s)), self.stride_h))


@dataclass(frozen=True, eq=False)
class Context:
    """Trees and a sequence model, both on what lies either side of a position."""

    trees: Trees
    network: Network | None
    stride_h: float
    rests: bool

    def predict(self, batch: TrackBatch) -> np.ndarray:
        fixes = Fixes.of(batch).with_speeds()
        blocks = context_features(fixes, np.arange(len(fixes.track)), self.stride_h)
        log_odds, most = _judged(self.trees, blocks, self.rests)
        if self.network is not None:
            log_odds = log_odds + NETWORK_SHARE * (self.network.log_odds(fixes, self.stride_h) - log_odds)
        return np.minimum(probability(log_odds), most)


class Running:
    """The probability that each of some boats is fishing, from what it has reported so far. 0 until it is heard."""

    def __init__(self, past: Past, boats: int) -> None:
        self._past, self._memory, self._p = past, blank_memory(boats), np.zeros(boats)
        self._track, self._room = np.zeros(boats, np.int64), np.empty(1, ROOM)

    def restart(self, mask: Any) -> None:
        """Forget these boats."""
        self._memory["time_s"][mask] = np.nan
        self._p[mask] = 0

    def _features(self, fixes: Fixes, boats: np.ndarray) -> np.ndarray:
        return describe_past(fixes, boats, boats, boats, self._memory, self._past.stride_h, self._room)

    def update(self, heard: Any, time_s: Any, lon: Any, lat: Any, speed_kn: Any, course_deg: Any = None) -> np.ndarray:
        """Take a report from each boat that is `heard`, and give every boat's probability: the others keep their last.

        Each argument has a value for every boat, or one for all. A speed may be NaN. Turns are taken from the
        positions, so the course is not needed.
        """
        values = np.empty((4, len(self._p)))
        values[0], values[1], values[2], values[3] = time_s, lon, lat, speed_kn
        values[3, values[3] < 0] = np.nan
        fixes = Fixes(self._track, *values)
        boats = np.flatnonzero(np.logical_and(heard, np.isfinite(values[:3]).all(axis=0)))
        starts = range(0, len(boats), BLOCK_ROWS)
        self._p[boats] = self._past.judge(self._features(fixes, boats[at : at + BLOCK_ROWS]) for at in starts)
        return self._p.copy()


@dataclass(frozen=True, eq=False)
class ActivityModel:
    """Tells fishing from everything else that a fishing boat does."""

    hindsight: Context | paper.Paper
    past: Past
    card: Mapping[str, Any]
    """What it was trained on and how it did, as JSON."""

    def predict(self, batch: TrackBatch) -> np.ndarray:
        """The probability of fishing at each position. A track's figures never depend on the other tracks."""
        return self.hindsight.predict(batch)

    def predict_causal(self, batch: TrackBatch) -> np.ndarray:
        """The same from each position and those before it alone: what `running` gives as the positions arrive."""
        return self.past.predict(batch)

    def running(self, boats: int) -> Running:
        """The causal model, ready to follow this many boats."""
        return Running(self.past, boats)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        hindsight = self.hindsight
        parts = {"trees": hindsight.trees.arrays(), "past": self.past.trees.arrays()}
        about = {"method": "paper", "stride_h": self.past.stride_h, "past_rests": self.past.rests, "card": self.card}
        if isinstance(hindsight, Context):
            about |= {"method": "context", "rests": hindsight.rests}
            if hindsight.network is not None:
                parts["network"] = hindsight.network._asdict()
        members = {f"{name}.safetensors": pack_arrays(part) for name, part in parts.items()}
        write_model(path, KIND, FORMAT_VERSION, about, members, overwrite=overwrite)


def load_activity(path: str | os.PathLike[str] | None = None) -> ActivityModel:
    """A saved detector, or the bundled one."""
    with open_model(BUNDLED if path is None else path, KIND, FORMAT_VERSION, _REMEDY) as file:
        parts = {name.removesuffix(".safetensors"): unpack_arrays(member) for name, member in file.members.items()}
        about, stride_h = file.about, float(file.about["stride_h"])
        if not 1e-3 < stride_h < 1:
            raise ValueError(f"its stride is {stride_h} hours")
        hindsight: Context | paper.Paper
        if about["method"] == "paper":
            hindsight = paper.Paper(Trees.from_arrays(parts["trees"], len(paper.FEATURES)))
        else:
            network = Network.from_arrays(parts["network"]) if "network" in parts else None
            hindsight = Context(
                Trees.from_arrays(parts["trees"], CONTEXT_FEATURES), network, stride_h, bool(about["rests"])
            )
        past = Past(Trees.from_arrays(parts["past"], PAST_FEATURES), stride_h, bool(about["past_rests"]))
        return ActivityModel(hindsight, past, dict(about["card"]))
