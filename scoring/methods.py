"""The three ways to score a batch of tracks."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import pandas as pd

from darkwake.agents.runs import Run
from darkwake.files import InputError
from darkwake.scoring.evidence import dark_spells, evidence_of
from darkwake.scoring.flags import Flags, are_mmsis, home_flags
from darkwake.scoring.incidents import FOREIGN, dark_incidents, identity_incidents
from darkwake.scoring.licences import Licences
from darkwake.scoring.likelihood import step_scores
from darkwake.scoring.open_fishing import open_fishing
from darkwake.scoring.ranker import Ranker, is_incident, load_ranker, track_scores
from darkwake.scoring.results import RankOptions
from darkwake.scoring.rules import rule_scores
from darkwake.scoring.setting import Setting
from darkwake.scoring.switch import Switch
from darkwake.scoring.work import Detectors, no_fisher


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
    fishing: list[pd.DataFrame] = field(default_factory=list)
    """The stretches of apparent fishing that make up incidents."""


class Method(Protocol):
    ranker: Ranker | None
    """Where the method's scores are calibrated, and so have tiers."""

    def __call__(self, setting: Setting, silences: pd.DataFrame, since_s: float) -> Scored:
        """Score what happened from `since_s`. What came before is context."""


class Ratio:
    """How much better a rogue explains each silence than a lawful boat does."""

    def __init__(
        self,
        run: Run,
        licences: Licences | None = None,
        ranker: Ranker | None = None,
        detectors: Detectors | None = None,
        flags: Flags | None = None,
    ) -> None:
        self.chart, self.licences, self.reception = run.chart, licences, run.recipe.reception
        self.detectors, self.flags = detectors or Detectors(), flags or Flags(home_flags(run.chart))
        self.ranker: Ranker | None = ranker or load_ranker(run)
        self.switch: Switch | None = Switch(run.chart, run.recipe.trip, run.policy("trip"))

    def __call__(self, setting: Setting, silences: pd.DataFrame, since_s: float) -> Scored:
        assert self.ranker is not None
        other, count = no_fisher(setting, self.detectors), len(setting.batch.tracks)
        spells = dark_spells(setting, silences[~other[silences["track"]]])
        licensed = np.full(len(setting.track), np.nan) if self.licences is None else self.licences.held(setting.batch)
        evidence = evidence_of(setting, spells, self.chart, self.switch, licensed[spells["before"]])
        recent = (spells["end_s"] >= since_s).to_numpy()
        spells, evidence = spells[recent], evidence[recent]
        spells = spells.assign(score=self.ranker.log_ratio(evidence))
        scores = track_scores(spells, spells["score"].to_numpy(), count, self.ranker.thresholds.values())
        notable = is_incident(spells, self.ranker.thresholds["watch"])
        if self.licences is None:
            barred, kind = self.flags.foreign(setting.batch.tracks)[setting.track], FOREIGN
        else:
            barred, kind = licensed == 0, "unlicensed_fishing"
        in_sight, fishing = open_fishing(setting, self.chart, self.ranker, self.detectors, barred, kind, since_s)
        for table in in_sight:
            np.maximum.at(scores, table["track"].to_numpy(), table["score"].to_numpy())
        dark = dark_incidents(setting, self.chart, spells[notable], evidence[notable])
        incidents = [dark, *in_sight, identity_incidents(setting, since_s)]
        silence_scores = spells.set_index("before")["score"]
        return Scored(scores, silence_scores=silence_scores, incidents=incidents, no_fisher=other, fishing=fishing)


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


def method_for(run: Run, options: RankOptions, licences: Licences | None) -> Method:
    """The method that the options name. An option that it would pass over is refused."""
    given = {"licences": options.licences, "home-flag": options.home_flags}
    given |= {"activity-model": options.activity_model, "gear-model": options.gear_model}
    if options.method != "ratio":
        for option in (option for option, value in given.items() if value):
            raise InputError(f"--method {options.method} does not use --{option}. Leave one of them out.")
        return Likelihood(run) if options.method == "likelihood" else Rules()
    if options.licences and options.home_flags:
        raise InputError("With --licences, only the list says who may fish, so --home-flag has no use. Leave one out.")
    detectors = Detectors.load(options.activity_model, options.gear_model)
    return Ratio(run, licences, detectors=detectors, flags=Flags(home_flags(run.chart, options.home_flags)))


def meet_fleet(method: Method, tracks: pd.DataFrame) -> list[str]:
    """Settle what only the whole fleet can show, before any batch is scored, and give notes for the user."""
    if not isinstance(method, Ratio) or method.licences is not None or (tracks["flag"] == "").all():
        return []
    if not method.flags.home:
        return [
            f"The chart doesn't say whose zone {method.chart.name} is, so no flag was taken for foreign. "
            "Give --home-flag, or --licences."
        ]
    method.flags = replace(method.flags, mmsis=are_mmsis(tracks["vessel_id"]))
    return [] if method.flags.mmsis else ["The ids don't look like real MMSIs, so none was taken for a foreign flag."]
