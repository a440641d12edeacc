"""Labelled examples without a labelled case: the policy's voyages, heard through many draws of the reception model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from darkwake.agents.sailing import Sailing
from darkwake.envs.waters import limits_of
from darkwake.maps import Chart
from darkwake.scoring.evidence import dark_spells, evidence_of
from darkwake.scoring.setting import Setting
from darkwake.scoring.switch import Switch
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reception import OUTAGE_H, ClassReception, Reception, hear
from darkwake.tracks.silences import find_silences, survey

DAYS = 8.0
_SURVEYED_ROGUES = 0.1
"""Rogues are rare in a real fleet, so only this share of them is let into the survey of a simulated one."""
_LISTED = {"licensed": 1.0, "dark_fisher": 0.6, "closed_rogue": 0.7}
"""The chance that a licence list has a boat of each role; 0.15 for the others. A licence alone proves nothing."""
_OWN_SHARE = 0.6
"""Of a calibrated run's fleets, so many are heard as its own was. The rest keep it ready for other feeds."""
_POOR_PER_DAY, _POOR_EXCESS_H = 0.7, 4.0
"""A poor feed has at least so many outages, and the median one lasts so much longer than the shortest."""


class OwnFeed(NamedTuple):
    """How a calibrated run's fleet is heard."""

    reception: Reception
    transponder: str


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """One simulated fleet, as ranking would see it."""

    evidence: pd.DataFrame
    spells: pd.DataFrame
    """As `dark_spells`, with the hours for which AIS was truly off (`dark_h`), and of them `poaching_h`."""
    lawful: np.ndarray
    """For each track."""
    days: np.ndarray
    """For each track, from its first position to its last."""


def _between(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _like_own(own: OwnFeed, random: np.random.Generator, poor: bool) -> ClassReception:
    """The calibrated fleet's feed in a better or a worse month."""
    settings = own.reception.of(own.transponder)
    per_day = settings.outages_per_day * _between(random, 0.5, 2.0)
    excess_h = (settings.outage_h - OUTAGE_H) * _between(random, 0.5, 2.0)
    if poor:
        per_day, excess_h = max(per_day, _POOR_PER_DAY), max(excess_h, _POOR_EXCESS_H)
    return replace(settings, outages_per_day=per_day, outage_h=OUTAGE_H + excess_h)


def _draw_feed(
    own: OwnFeed | None, random: np.random.Generator, poor: bool
) -> tuple[ClassReception, str, float | None]:
    """A feed, its transponder and its clock. A user's may be better or worse than the fitted ones, in any way."""
    if own is not None and random.random() < _OWN_SHARE:
        return _like_own(own, random, poor), own.transponder, None
    fitted, transponder = Reception(), str(random.choice(["A", "B", "VMS"], p=[0.85, 0.075, 0.075]))
    settings = fitted.of(transponder)
    if poor or transponder != "A" or random.random() < 0.85:
        settings = replace(
            settings,
            fades_per_day=settings.fades_per_day * _between(random, 0.05, 1.0),
            outages_per_day=_between(random, _POOR_PER_DAY if poor else 0.1, 3.0),
            outage_shape=_between(random, 0.3, 3.0),
            outage_h=OUTAGE_H + _between(random, _POOR_EXCESS_H if poor else 1.5, 25.0),
            outage_spread=random.uniform(0.8, 1.7),
        )
    return settings, transponder, None if transponder == "VMS" or random.random() < 0.5 else _between(random, 300, 3600)


def _extract(sailing: Sailing, boats: np.ndarray, random: np.random.Generator) -> Sailing:
    """Some boats over some of the days. One rogue in five is careless, and leaves AIS on in some dark spells."""
    steps = sailing.states.shape[1]
    length = int(steps * random.uniform(0.4, 1.0))
    first = random.integers(steps - length + 1)
    states, about = sailing.states[boats, first : first + length], sailing.boats.iloc[boats].reset_index(drop=True)
    spell = np.cumsum(np.diff(states["ais_on"], prepend=True), axis=1)
    careless = random.random((len(boats), 1)) < 0.2
    states["ais_on"] |= careless & np.take_along_axis(random.random((len(boats), length + 1)) < 0.3, spell, axis=1)
    states["ais_on"] |= ~about["rogue"].to_numpy()[:, None]
    return Sailing(about, states, sailing.step_h)


def _with_speed_noise(batch: TrackBatch, random: np.random.Generator) -> TrackBatch:
    """A report gives the speed of one moment, where the simulation has the mean of a step."""
    spread = np.repeat(random.uniform(0, 0.3, len(batch.tracks)), np.diff(batch.starts))
    return replace(
        batch, speed_kn=np.abs(batch.speed_kn + spread * (1 + batch.speed_kn / 2) * random.standard_normal(len(spread)))
    )


def _poaching(fleet: Sailing, chart: Chart) -> np.ndarray:
    """(boats, steps): whether it is fishing in the dark, where it may not or on a ground that it hides."""
    states, limits_nm = fleet.states, limits_of(chart)
    unlicensed_nm, licensed_nm = (chart.grid.at(layer, states["lon"], states["lat"]) for layer in limits_nm)
    forbidden = np.where(fleet.boats[["licensed"]], licensed_nm, unlicensed_nm) < 0
    return states["fishing"] & ~states["ais_on"] & (forbidden | (fleet.boats[["role"]] == "dark_fisher").to_numpy())


def _hours_within(spells: pd.DataFrame, holds: np.ndarray, step_h: float) -> np.ndarray:
    """For each silence, the hours for which something held in truth."""
    hours, track = np.cumsum(holds, axis=1) * step_h, spells["track"].to_numpy()
    first, last = np.minimum(spells[["start_s", "end_s"]].to_numpy().T / 3600 / step_h, holds.shape[1] - 1).astype(int)
    return hours[track, last] - hours[track, first]


def rehearse(
    sailing: Sailing,
    boats: np.ndarray,
    chart: Chart,
    switch: Switch | None,
    random: np.random.Generator,
    own: OwnFeed | None = None,
    *,
    poor: bool,
) -> Rehearsal:
    """A `poor` feed has frequent, long outages."""
    fleet, (feed, transponder, interval_s) = _extract(sailing, boats, random), _draw_feed(own, random, poor)
    tracks = pd.DataFrame({"vessel_id": np.arange(len(boats)).astype(str), "transponder": transponder})
    batch = _with_speed_noise(hear(fleet.voyages(tracks), Reception(feed, feed, feed), random, interval_s), random)
    rogue = fleet.boats["rogue"].to_numpy()
    mostly_lawful = batch.select(~rogue | (random.random(len(boats)) < _SURVEYED_ROGUES))
    surveyed = survey([mostly_lawful], chart, reception=own.reception if own else None)
    setting = Setting.of(batch, chart, dated=False)
    spells = dark_spells(setting, find_silences(batch, surveyed))

    track = spells["track"].to_numpy()
    spells["dark_h"] = _hours_within(spells, ~fleet.states["ais_on"], fleet.step_h)
    spells["poaching_h"] = _hours_within(spells, _poaching(fleet, chart), fleet.step_h)
    listed = random.random(len(boats)) < fleet.boats["role"].map(_LISTED).fillna(0.15).to_numpy()
    licensed = listed[track] * (1.0 if random.random() < 0.3 else np.nan)
    heard = np.diff(batch.starts) > 0
    days = np.zeros(len(boats))
    days[heard] = (batch.time_s[batch.starts[1:][heard] - 1] - batch.time_s[batch.starts[:-1][heard]]) / 86400
    return Rehearsal(evidence_of(setting, spells, chart, switch, licensed), spells, ~rogue, days)
