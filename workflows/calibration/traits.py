"""One step of the traits towards a real fleet's.

Each trait is paired with a habit that it governs. The habit is measured on real and on simulated tracks alike, and the
trait moves by their ratio, so whatever the measurement gets wrong cancels.
"""

from collections.abc import Callable
from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from darkwake.envs import ROGUE_ROLES, ROLES, Gear, RoleShares, TripSettings

OTHER = "other"
"""The gear of the boats whose own is unknown or rare, where some are known."""
_LEAST_SPANS, _LEAST_SHARE, _MOST_GEARS = 10, 0.03, 12
_WORKING_KN = (1.4, 2.1, 3.0)
"""Where no gear is known, these mean speeds at work part a fleet into kinds."""
_PRIOR_SPANS = 1.0
"""A starting value holds a trait back as much as this many real spans would."""
_LEAST_CALLS, _LONGEST_TRIP_H, _EPISODE_ENDURANCE = 5, 30 * 24, 1.6


class Trait(NamedTuple):
    habit: Callable[[pd.DataFrame], float]
    """Of some spans. It grows with the trait."""
    gain: float
    """About the trait's relative change for each relative change of the habit."""
    low: float
    high: float


def _odds(shares: pd.Series) -> float:
    return (shares.mean() + 0.005) / (1.005 - shares.mean())


def _per(hours: str, events: str) -> Callable[[pd.DataFrame], float]:
    return lambda spans: spans[hours].sum() / (spans[events].sum() + 1)


def trip_h(spans: pd.DataFrame) -> float:
    """Where hardly a port call is seen, the tracks may leave ports out: only weeks unbroken at sea then count."""
    calls, sea_h = spans["calls"].sum(), spans["sea_h"].sum()
    if calls >= max(_LEAST_CALLS, sea_h / _LONGEST_TRIP_H):
        return sea_h / calls
    least_h = sea_h / max(calls + spans["resumes"].sum(), 1)
    return least_h if least_h > _LONGEST_TRIP_H / 2 else np.nan


def within_an_episode(settings: TripSettings) -> TripSettings:
    """With trips short enough to train and to judge a policy on. It sees only how full its hold is, so it sails any."""
    gears = tuple(replace(gear, endurance=min(gear.endurance, _EPISODE_ENDURANCE)) for gear in settings.gears)
    return replace(settings, gears=gears)


TRAITS = {
    "pace": Trait(lambda spans: spans["steaming_kn"].mean(), 1.0, 0.6, 1.4),
    "pace_spread": Trait(lambda spans: np.log(spans["steaming_kn"]).std(), 0.7, 0.05, 0.4),
    "speed_kn": Trait(lambda spans: spans["working_kn"].mean(), 1.2, 0.55, 6.0),
    "speed_spread": Trait(lambda spans: np.log(spans["working_kn"]).std(), 0.7, 0.05, 0.5),
    "hop_nm": Trait(lambda spans: _odds(spans["steaming_share"]), 0.8, 2.0, 60.0),
    "ground_h": Trait(_per("ground_h", "grounds"), 0.8, 3.0, 100.0),
    "ground_nm": Trait(lambda spans: spans["ground_nm"].median(), 0.7, 2.0, 25.0),
    "set_h": Trait(_per("work_h", "stops"), 0.8, 1.0, 50.0),
    "resting": Trait(lambda spans: _odds(spans["stopped_share"]), 0.8, 0.1, 10.0),
    "drift_kn": Trait(lambda spans: spans["drift_kn"].mean(), 1.0, 0.1, 0.45),
    "endurance": Trait(trip_h, 0.8, 0.5, 10.0),
    "yaw": Trait(lambda spans: _odds(spans["unsteady_share"]), 1.2, 0.1, 1.6),
    "abouts_per_h": Trait(lambda spans: _odds(spans["sharp_share"]), 1.2, 0.01, 1.5),
}
RANGES = {name: (trait.low, trait.high) for name, trait in TRAITS.items()}
RANGES |= {"haul_h": (0.2, 6.0), "share": (_LEAST_SHARE / 10, np.inf)}
_SPEEDS = ("pace", "speed_kn")
_SLACK = 0.3
"""Before the weights are learned, a habit other than a speed may be off by so much of itself before its trait moves.
Several traits could stand in for a weight, so they take only what the reward can't explain."""


def named_gears(names: pd.Series) -> pd.Series:
    """Each span's gear, or `OTHER`."""
    common = names[names != ""].value_counts().head(_MOST_GEARS)
    return names.where(names.isin(common.index[common >= _LEAST_SPANS]), OTHER)


def first_gears(real: pd.DataFrame, gears: tuple[Gear, ...]) -> tuple[Gear, ...]:
    """For each named gear of the real spans, the starting one of the same name, or else the nearest in speed."""
    found = []
    for name, spans in real.groupby("gear"):
        speed_kn = np.nan_to_num(spans["working_kn"].mean(), nan=gears[0].speed_kn)
        like = min(gears, key=lambda gear: (gear.name != name, abs(np.log(gear.speed_kn / speed_kn))))
        found.append(replace(like, name=str(name), share=len(spans) / len(real), speed_kn=float(speed_kn)))
    return tuple(found)


def kinds_of(habits: pd.DataFrame, *, named: bool) -> pd.Series:
    """What a span is compared within: its gear if gears are named, or else its speed at work. NaN if it never works."""
    kinds = habits["gear"] if named else pd.Series(np.digitize(habits["working_kn"], _WORKING_KN), habits.index)
    return kinds.where(habits["working_kn"].notna())


def _reshared(
    shares: pd.Series, makers: pd.Series, made: pd.Series, real: pd.Series, step: float, least: pd.Series
) -> pd.Series:
    """A step of expectation-maximisation: each maker's share grows as the kinds that it makes are too few."""
    wanted = (real.value_counts().reindex(made.dropna().unique(), fill_value=0) + 0.5) / (real.count() + 0.5)
    times = made.map(wanted / made.value_counts(normalize=True)).astype(float).groupby(makers).mean()
    moved = np.maximum(shares * times.reindex(shares.index).fillna(1.0) ** step, least)
    return moved * shares.sum() / moved.sum()


def fit_gears(
    gears: tuple[Gear, ...],
    first: tuple[Gear, ...],
    real: pd.DataFrame,
    made: pd.DataFrame,
    step: float,
    *,
    named: bool,
    slack: bool,
) -> tuple[Gear, ...]:
    """Spans have their `kind`, and simulated ones their `gear`. A gear answers for each kind as it makes that kind."""
    # Kinds that are told apart by their speed say nothing of how that speed is spread.
    names = [name for name in TRAITS if named or name != "speed_spread"]
    real_habits, made_habits = (
        pd.DataFrame(
            {kind: [TRAITS[name].habit(spans) for name in names] for kind, spans in each.groupby("kind")}, names
        )
        for each in (real, made)
    )
    errors = np.log((real_habits + 1e-3) / (made_habits + 1e-3)).clip(-1, 1)
    loose = ~errors.index.isin(_SPEEDS) & slack
    errors[loose] -= errors[loose].clip(-_SLACK, _SLACK)
    # Kinds may be told apart by their speed, and then only the fleet as a whole shows whether that is too low.
    within = (errors.loc["speed_kn"] * real["kind"].value_counts(normalize=True)).sum()
    errors.loc["speed_kn"] += np.log(real["working_kn"].mean() / made["working_kn"].mean()) - within
    # A gear's part of the real spans of each kind.
    parts = pd.crosstab(made["gear"], made["kind"], normalize="columns") * real["kind"].value_counts()
    parts = parts.reindex([gear.name for gear in gears], columns=errors.columns).fillna(0.0)
    shares = pd.Series({gear.name: gear.share for gear in gears})
    shares = _reshared(shares, made["gear"], made["kind"], real["kind"], step, _LEAST_SHARE * shares.sum() + 0 * shares)
    fitted = []
    for gear, start in zip(gears, first, strict=True):
        changes: dict[str, Any] = {"share": float(shares[gear.name])}
        for name, (_, gain, low, high) in ((name, TRAITS[name]) for name in names):
            spans = parts.loc[gear.name] * errors.loc[name].notna()
            value, usual = (max(getattr(each, name), low) for each in (gear, start))
            error = (spans * errors.loc[name]).sum() - _PRIOR_SPANS * np.log(value / usual) / gain / 4
            changes[name] = float(
                np.clip(value * np.exp(step * gain * error / (spans.sum() + _PRIOR_SPANS)), low, high)
            )
        fitted.append(replace(gear, **changes))
    return tuple(fitted)


def _places(habits: pd.DataFrame) -> pd.Series:
    """Where a span works: NaN if off the chart, or nowhere."""
    places = np.select([habits["licensed"] > 0, habits["line_share"] > 0.5], ["inside", "line"], "outside")
    return pd.Series(places, habits.index).where(habits["line_share"].notna())


def _only_passing(habits: pd.DataFrame) -> pd.Series:
    """Whether a span's vessel is never seen to fish. A fishing boat's long passages are left to `hop_nm`."""
    steaming = habits["steaming_share"].groupby(habits["vessel"]).transform("mean")
    return (steaming > 0.95).where(habits["steaming_share"].notna())


def fit_roles(
    settings: TripSettings, first: RoleShares, real: pd.DataFrame, made: pd.DataFrame, step: float, *, rogue: bool
) -> TripSettings:
    """The mix of the lawful roles, or of the rogues'. None dies out: the ranker has to know every kind of boat."""
    shares, least = pd.Series(astuple(settings.roles), ROLES), pd.Series(astuple(first), ROLES) / 3
    if rogue:
        choices = [(list(ROGUE_ROLES), lambda habits: habits["licensed"])]
    else:
        lawful, least["passage"] = [role for role in ROLES if role not in ROGUE_ROLES], least["passage"] / 5
        choices = [(lawful, _only_passing)]
        choices.append(([role for role in lawful if role != "passage"], _places))
    for roles, kinds in choices:
        if kinds(real).count() >= (3 if rogue else _LEAST_SPANS) and shares[roles].sum() > 0:
            shares[roles] = _reshared(shares[roles], made["role"], kinds(made), kinds(real), step, least[roles])
    return replace(settings, roles=RoleShares(**shares.to_dict()))


def fit_caution(settings: TripSettings, first_nm: float, cases: pd.DataFrame, made: pd.DataFrame, step: float) -> float:
    """The margin at which poachers go dark, from how near to the zone each is ever heard."""
    real_nm, made_nm = (habits["nearest_nm"].dropna().clip(-3, 20) for habits in (cases, made))
    if min(len(real_nm), len(made_nm)) == 0:
        return settings.caution_nm
    error_nm = len(real_nm) * (real_nm.median() - made_nm.median()) + 2 * (first_nm - settings.caution_nm)
    return float(np.clip(settings.caution_nm + step * error_nm / (len(real_nm) + 2), 0.3, 15.0))
