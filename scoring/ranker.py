"""The ratio estimator: boosted trees that tell a rogue's silences from innocent ones, and the tiers' thresholds."""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from darkwake.agents.runs import RANKER, Run
from darkwake.detectors.trees import Boosted
from darkwake.files import InputError, new_file
from darkwake.scoring.evidence import CONTEXT_H

VERSION = 1
TIERS = ("inspect", "watch", "none")
_DOUBTFUL = -1.5
NOTHING = -12.0
"""The lowest score, which a vessel with no unexplained silence has."""


@dataclass(frozen=True, eq=False)
class Ranker:
    trees: str
    """LightGBM's text form."""
    thresholds: dict[str, float]
    """The score from which a vessel is `inspect`, and `watch`."""
    false_alarms_per_1000_days: dict[str, float]
    """The rate that each threshold was set for."""

    @cached_property
    def model(self) -> tuple[Boosted, list[str]]:
        """The checked trees, and the names of the evidence that they take."""
        model, names = Boosted.read(self.trees), re.findall(r"\nfeature_names=(.*)", self.trees)[0].split()
        if (len(names), 1) != (model.features, model.outputs):
            raise ValueError("its trees are not a ranker's")
        return model, names

    def log_ratio(self, evidence: pd.DataFrame) -> np.ndarray:
        """For each silence: how much better going dark explains it than an innocent outage does, as a natural log."""
        if evidence.empty:
            return np.zeros(0)
        model, names = self.model
        return np.maximum(model.scores(evidence[names].to_numpy(float))[0], NOTHING)

    def tiers(self, scores: np.ndarray) -> np.ndarray:
        return np.select([scores >= self.thresholds[tier] for tier in TIERS[:2]], TIERS[:2], TIERS[2])

    def save(self, run: Run) -> None:
        fields: dict[str, object] = {
            "thresholds": self.thresholds,
            "false_alarms_per_1000_days": self.false_alarms_per_1000_days,
        }
        fields |= {"trees": self.trees, "trees_crc32": zlib.crc32(self.trees.encode())}
        with new_file(run.folder / RANKER, overwrite=True) as path:
            path.write_text(json.dumps({"version": VERSION, **fields}, indent=1), encoding="utf-8")


def load_ranker(run: Run) -> Ranker:
    path = run.need("trip", run.folder / RANKER)
    try:
        fields = json.loads(path.read_bytes())
        if fields.pop("version") == VERSION:
            if fields.pop("trees_crc32") != zlib.crc32(fields["trees"].encode()):
                raise ValueError
            tiers = {
                name: {tier: float(fields[name][tier]) for tier in TIERS[:2]} for name in fields.keys() - {"trees"}
            }
            ranker = Ranker(fields["trees"], **tiers)
            _ = ranker.model
            return ranker
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. Delete it, and run: darkwake train --resume --out {run.folder}") from None
    raise InputError(f"{path} is from a later darkwake. Upgrade darkwake.")


def best_of_periods(spells: pd.DataFrame, scores: np.ndarray) -> pd.Series:
    """The best score in each period of a track that has silences. A period is one context long, from a silence."""
    period, last_track, opened_s = np.zeros(len(spells), int), -1, 0.0
    for k, (track, start_s) in enumerate(zip(spells["track"].tolist(), spells["start_s"].tolist(), strict=True)):
        if track != last_track or start_s - opened_s > CONTEXT_H * 3600:
            period[k], last_track, opened_s = 1, track, start_s
    return pd.Series(scores).groupby([spells["track"].to_numpy(), np.cumsum(period)]).max().droplevel(1)


def track_scores(spells: pd.DataFrame, scores: np.ndarray, tracks: int, thresholds: Iterable[float]) -> np.ndarray:
    """The ratio, averaged over a track's periods with silences, but never below the tier that its best period earns.

    Days with AIS on change nothing. More periods of innocent outages don't raise the mean, as they would a sum or a
    maximum, and they can't bury an incident either. Tiers are rates for each day, so they allow for length already.
    """
    periods = best_of_periods(spells, scores)
    mean, best = np.log(np.exp(periods).groupby(level=0).mean()), periods.groupby(level=0).max()
    for threshold in thresholds:
        mean = mean.where(best < threshold, np.maximum(mean, threshold + 1e-3 * (1 + best - threshold)))
    return mean.reindex(range(tracks), fill_value=NOTHING).to_numpy(copy=True)


def is_incident(spells: pd.DataFrame, watch: float) -> np.ndarray:
    """Silences that going dark explains better than an outage does, and doubtful ones beside one that earns a tier."""
    scores, strong = spells["score"].to_numpy(), spells.loc[spells["score"] >= watch, ["track", "start_s", "score"]]
    beside = pd.merge_asof(
        spells[["track", "start_s"]].reset_index(drop=True).reset_index().sort_values("start_s"),
        strong.sort_values("start_s"),
        on="start_s",
        by="track",
        tolerance=CONTEXT_H * 3600,
        direction="nearest",
    )
    return (scores >= min(0.0, watch)) | beside.sort_values("index")["score"].notna().to_numpy() & (scores >= _DOUBTFUL)
