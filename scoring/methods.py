"""The three ways to score a batch of tracks."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from darkwake.agents.runs import Run
from darkwake.scoring.evidence import dark_spells, evidence_of
from darkwake.scoring.incidents import dark_incidents, identity_incidents, open_incidents
from darkwake.scoring.licences import Licences
from darkwake.scoring.likelihood import step_scores
from darkwake.scoring.ranker import Ranker, is_incident, load_ranker, track_scores
from darkwake.scoring.rules import rule_scores
from darkwake.scoring.setting import Setting
from darkwake.scoring.switch import Switch
from darkwake.scoring.work import no_fisher


@dataclass(frozen=True, eq=False)
class Scored:
    """Tables name a track by its row in the batch, in the column `track`."""

    scores: np.ndarray
    """For each track; NaN where the method can't score it."""
    reasons: np.ndarray | None = None
    """For each track, from a method that has no incidents."""
    silence_scores: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    """Indexed by the row before the silence."""
    incidents: list[pd.DataFrame] = field(default_factory=list)
    steps: pd.DataFrame | None = None
    no_fisher: np.ndarray | bool = False
    """For each track: whether it is left out as another kind of ship."""


class Method(Protocol):
    ranker: Ranker | None
    """Where the method's scores are calibrated, and so have tiers."""

    def __call__(self, setting: Setting, silences: pd.DataFrame, since_s: float) -> Scored:
        """Score what happened from `since_s`. What came before is context."""


class Ratio:
    """How much better a rogue explains each silence than a lawful boat does."""

    def __init__(self, run: Run, licences: Licences | None = None, ranker: Ranker | None = None) -> None:
        self.chart, self.licences = run.chart, licences
        self.ranker: Ranker | None = ranker or load_ranker(run)
        self.switch: Switch | None = Switch(run.chart, run.recipe.trip, run.policy("trip"))

    def __call__(self, setting: Setting, silences: pd.DataFrame, since_s: float) -> Scored:
        assert self.ranker is not None
        other, count = no_fisher(setting), len(setting.batch.tracks)
        spells = dark_spells(setting, silences[~other[silences["track"]]])
        licensed = np.full(len(setting.track), np.nan) if self.licences is None else self.licences.held(setting.batch)
        evidence = evidence_of(setting, spells, self.chart, self.switch, licensed[spells["before"]])
        recent = (spells["end_s"] >= since_s).to_numpy()
        spells, evidence = spells[recent], evidence[recent]
        spells = spells.assign(score=self.ranker.log_ratio(evidence))
        scores = track_scores(spells, spells["score"].to_numpy(), count, self.ranker.thresholds.values())
        notable = is_incident(spells, self.ranker.thresholds["watch"])
        in_sight = open_incidents(setting, self.chart, self.ranker, licensed == 0, since_s)
        for table in in_sight:
            np.maximum.at(scores, table["track"].to_numpy(), table["score"].to_numpy())
        dark = dark_incidents(setting, self.chart, spells[notable], evidence[notable])
        incidents = [dark, *in_sight, identity_incidents(setting, since_s)]
        return Scored(scores, silence_scores=spells.set_index("before")["score"], incidents=incidents, no_fisher=other)


class Likelihood:
    ranker: Ranker | None = None

    def __init__(self, run: Run) -> None:
        self.chart, self.settings, self.policy = run.chart, run.recipe.rogue, run.policy("rogue")

    def __call__(self, setting: Setting, silences: pd.DataFrame, since_s: float) -> Scored:
        steps = step_scores(setting.batch, silences, self.chart, self.settings, self.policy)
        if np.isfinite(since_s):
            steps = steps[steps["timestamp"] >= pd.Timestamp(since_s, unit="s", tz="UTC")]
        tracks = steps.groupby("track").agg(score=("score", "mean"), hours=("score", "size"), on=("ais_on", "sum"))
        told = [
            f"mean likelihood of {hours} hours, {hours - on} of them dark"
            for hours, on in zip(tracks["hours"], tracks["on"], strict=True)
        ]
        tracks = tracks.assign(reason=told).reindex(range(len(setting.batch.tracks)))
        return Scored(tracks["score"].to_numpy(), tracks["reason"].fillna("").to_numpy(object), steps=steps)


class Rules:
    ranker: Ranker | None = None

    def __call__(self, setting: Setting, silences: pd.DataFrame, since_s: float) -> Scored:
        spells = dark_spells(setting, silences)
        return Scored(*rule_scores(setting, spells[spells["end_s"] >= since_s]))
