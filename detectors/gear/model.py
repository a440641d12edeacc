"""A trained gear model: what it says of tracks and trips, and its file."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from darkwake.detectors.gear.network import Network
from darkwake.detectors.gear.profile import WIDTH, RunningGear, is_enough, profiles, tallies_of
from darkwake.detectors.gear.runs import ratio
from darkwake.detectors.gear.settings import UNKNOWN, Method, TripRules
from darkwake.detectors.gear.trips import PASSAGE, SELDOM, SHORT, SPARSE, STILL, find_pieces
from darkwake.detectors.model_files import open_model, write_model
from darkwake.tracks.batch import TrackBatch, to_timestamps

FORMAT_VERSION = 1
BUNDLED_GEAR = Path(__file__).parent / "data" / "gear.model"
UNSURE = "no gear is likely enough"


class Classifier(Protocol):
    def probabilities(self, features: Any) -> np.ndarray:
        """(pieces, classes), from what `features_of` gives for its method."""

    def members(self) -> dict[str, bytes]:
        """Its part of a model file."""


def features_of(method: Method, batch: TrackBatch, pieces: pd.DataFrame, period_s: float) -> Any:
    """What the method's classifier reads. An array of piece numbers indexes it."""
    if method.from_paper:
        from darkwake.detectors.gear.paper import paper_features

        return paper_features(batch, pieces, period_s, method)
    from darkwake.detectors.gear.movement import movement_features

    return movement_features(batch, pieces, period_s)


def pieces_for(method: Method, pieces: pd.DataFrame) -> pd.DataFrame:
    """Those from which a method judges a vessel: the paper's its trips, the profile its spells, the default both."""
    return pieces if method is Method.movement else pieces[pieces["trip"] == method.from_paper]


@dataclass(frozen=True, eq=False)
class GearModel:
    classes: tuple[str, ...]
    method: Method
    rules: TripRules
    period_s: float
    unsure_below: float
    network: Network
    """It reads profiles. Every model has one, for boats that are still at sea and for tracks that are seldom heard."""
    classifier: Classifier | None = None
    card: dict[str, Any] = field(default_factory=dict)
    """What it was trained on, and how well it did."""

    def predict(self, batch: TrackBatch) -> pd.DataFrame:
        """One row for each of the batch's tracks, in order: `vessel_id`, `gear`, `p_CLASS` for each class, the `hours`
        at sea that were heard, and a `note` on why the gear is "unknown". With too little to judge, `p_` is NaN."""
        return self._by_owner(batch, np.arange(len(batch.tracks)), batch.tracks["vessel_id"].to_numpy())

    def predict_vessels(self, batch: TrackBatch) -> pd.DataFrame:
        """As `predict`, with one row for an id that several hulls use."""
        return self._by_owner(batch, *pd.factorize(batch.tracks["vessel_id"].to_numpy()))

    def predict_trips(self, batch: TrackBatch) -> pd.DataFrame:
        """As `predict`, with one row a `trip`, and its `start` and `end`. A vessel that made none has one row."""
        pieces = find_pieces(batch, self.rules)
        trips, ids = pieces[pieces["trip"]], batch.tracks["vessel_id"].to_numpy()
        chances, cause = self.judge(batch, trips)
        table = self._table(ids[trips["track"]], chances, trips["hours"].to_numpy(), cause)
        for place, name in enumerate(("start", "end"), 1):
            table.insert(place, name, to_timestamps(trips[f"{name}_s"].to_numpy().round()))
        table = table.sort_values(["vessel_id", "start"])
        table.insert(1, "trip", (table.groupby("vessel_id").cumcount() + 1).astype("Int64"))
        idle = self.predict_vessels(batch.select(~batch.tracks["vessel_id"].isin(table["vessel_id"]).to_numpy()))
        return pd.concat([table, idle]).sort_values("vessel_id", kind="stable", ignore_index=True)

    def running(self, boats: int) -> RunningGear:
        """The causal form, which hears a number of boats one report at a time."""
        return RunningGear(self.network, self.rules, boats)

    def name(self, chances: np.ndarray) -> np.ndarray:
        """The gear for each row of probabilities: "unknown" where they are NaN, level or not high enough."""
        return np.array([*self.classes, UNKNOWN], object)[verdicts(chances, self.unsure_below)]

    def judge(self, batch: TrackBatch, pieces: pd.DataFrame, features: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Each piece's probabilities, and the cause where they are NaN. `features` are those of the pieces that are
        fit to judge, if they have been worked out already."""
        chances, cause = np.full((len(pieces), len(self.classes)), np.nan), pieces["cause"].to_numpy(object, copy=True)
        fit = np.flatnonzero(cause == "")
        if self.classifier is not None and len(fit):
            if features is None:
                features = features_of(self.method, batch, pieces.iloc[fit], self.period_s)
            chances[fit] = self.classifier.probabilities(features)
            fit = fit[pieces["interval_s"].to_numpy()[fit] > SPARSE * self.period_s]
        tallies = tallies_of(batch, pieces["first"].to_numpy()[fit], pieces["end"].to_numpy()[fit])
        enough = is_enough(tallies, self.rules)
        chances[fit] = np.where(enough[:, None], self.network.probabilities(profiles(tallies)), np.nan)
        cause[fit[~enough]] = SHORT
        return chances, cause

    def _by_owner(self, batch: TrackBatch, owner_of_track: np.ndarray, ids: np.ndarray) -> pd.DataFrame:
        pieces = find_pieces(batch, self.rules)
        spells, used = pieces[~pieces["trip"]], pieces_for(self.method, pieces)
        chances, cause = self.judge(batch, used)
        owner, spell_owner = owner_of_track[used["track"]], owner_of_track[spells["track"]]
        note = np.full(len(ids), SHORT, object)
        note[spell_owner[spells["cause"] == STILL]] = STILL
        note[spell_owner[spells["cause"] != STILL]] = SHORT
        for weightier in (SELDOM, PASSAGE):
            note[owner[cause == weightier]] = weightier
        hours = np.bincount(spell_owner, spells["hours"], len(ids))
        return self._table(ids, pooled(chances, used["hours"].to_numpy(), owner, len(ids)), hours, note)

    def _table(self, ids: np.ndarray, chances: np.ndarray, hours: np.ndarray, cause: np.ndarray) -> pd.DataFrame:
        gear = self.name(chances)
        note = np.where(np.isnan(chances[:, 0]), cause, np.where(gear == UNKNOWN, UNSURE, ""))
        columns = {f"p_{name}": chances[:, k] for k, name in enumerate(self.classes)}
        table = pd.DataFrame({"vessel_id": ids, "gear": gear, **columns, "hours": hours.astype(float), "note": note})
        return table.astype(dict.fromkeys(("vessel_id", "gear", "note"), "str"))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        about = {name: getattr(self, name) for name in ("classes", "method", "period_s", "unsure_below", "card")}
        members = {"profile.safetensors": self.network.pack(), **(self.classifier.members() if self.classifier else {})}
        write_model(path, "gear", FORMAT_VERSION, about | {"rules": asdict(self.rules)}, members, overwrite=overwrite)


def verdicts(chances: np.ndarray, unsure_below: float) -> np.ndarray:
    """The number of each row's likeliest class, or one past the last for "unknown"."""
    best = chances.max(axis=1)
    return np.where((best >= unsure_below) & (best > chances.min(axis=1)), chances.argmax(axis=1), chances.shape[1])


def pooled(chances: np.ndarray, hours: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    """The mean of the judged pieces of each owner, by their hours; NaN for one that has none."""
    judged, totals = ~np.isnan(chances[:, 0]), np.zeros((count, chances.shape[1]))
    np.add.at(totals, owner[judged], chances[judged] * hours[judged, None])
    return ratio(totals, totals.sum(axis=1, keepdims=True))


def load_gear(path: str | os.PathLike[str] | None = None) -> GearModel:
    """Read a model that `darkwake gear train` wrote; without a path, the bundled one."""
    remedy = "Make one with `darkwake gear train`."
    with open_model(BUNDLED_GEAR if path is None else path, "gear", FORMAT_VERSION, remedy) as stored:
        about, classifier = stored.about, None
        classes, method = tuple(map(str, about["classes"])), Method(about["method"])
        network = Network.unpack(stored.members["profile.safetensors"])
        if network.probabilities(np.zeros((1, WIDTH))).shape != (1, len(classes)) or not about["period_s"] >= 60:
            raise ValueError("its parts do not fit together")
        if method is not Method.profile:
            classifier = _load_classifier(method, stored.members, len(classes))
        rules, unsure_below = TripRules(**about["rules"]), float(about["unsure_below"])
        return GearModel(classes, method, rules, about["period_s"], unsure_below, network, classifier, about["card"])


def _load_classifier(method: Method, members: dict[str, bytes], classes: int) -> Classifier:
    if method.from_paper:
        from darkwake.detectors.gear.paper import PaperClassifier

        return PaperClassifier.unpack(members, method, classes)
    from darkwake.detectors.gear.ensemble import MovementClassifier

    return MovementClassifier.unpack(members, classes)
