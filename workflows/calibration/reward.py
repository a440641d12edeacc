"""One step of maximum-entropy inverse RL.

If skippers choose a trajectory with a probability that grows as the exponential of its reward, the slope of the tracks'
log-likelihood in a weight is that term's mean over the real boats, less its mean under the soft-optimal policy.
"""

from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from darkwake.envs import TripWeights
from darkwake.workflows.calibration.habits import Conduct

MOVEMENT = ("catch", "progress", "fuel", "turning")
LAWFUL = (*MOVEMENT, "trespass")
ROGUE = ("silence", "exposure")
"""Only confirmed cases move these. A lawful boat's silences are reception's, so none can make going dark cheap."""
_ENTROPY_RANGE = -3.5, -0.5
_DEAREST = {("fuel", "progress"): 0.7, ("turning", "progress"): 2.0, ("turning", "catch"): 1.2}
"""Of one weight against another. With dearer fuel a boat never shows its top speed, so that a thrifty fleet can't be
told from a slow one. With dearer turning it would rather lie still than set a course, or leave its ground than turn."""
_USUAL_HELM = 0.8
"""The prior's weight of turning, of the dearest."""
_SMALL_GAP = {"catch": 0.008, "progress": 0.006, "fuel": 0.002, "turning": 0.004}
_SMALL_GAP |= dict.fromkeys(("trespass", *ROGUE), 0.02)
"""For each term, the gap in its mean that a doubled weight about closes. It puts the slopes on one scale."""
_PRIOR = {
    "catch": 1.5,
    "progress": 1.5,
    "trespass": 1.0,
    "silence": 1.0,
    "exposure": 1.0,
    "fuel": 0.25,
    "turning": 0.5,
}
"""How hard each weight is drawn back to its start. A boat that is paid too little for its work stops doing it."""


class Gap(NamedTuple):
    """A term's mean for each step."""

    real: float
    made: float
    error: float
    """The standard error of their difference."""


class Reward(NamedTuple):
    """Only the weights over the temperature matter, so their common scale is kept as the policy's entropy."""

    weights: TripWeights
    entropy: float


def _standard_error(*samples: pd.Series) -> float:
    return float(np.sqrt(sum(np.nan_to_num(sample.var()) / len(sample) for sample in samples)))


def movement_gaps(real: Conduct, made: Conduct) -> dict[str, Gap]:
    """Means within each kind of boat and thing that it does, weighed as the real fleet's time is.

    How the time is shared is the traits' business, and it varies so much between boats that it would drown the rest.
    """
    strata = ["kind", "doing", "reached"]
    seen, simulated = (each.terms.join(each.habits["kind"], on="track").dropna(subset="kind") for each in (real, made))
    totals = [terms.groupby(strata)["legs"].sum() for terms in (seen, simulated)]
    weight = (totals[0] + 0 * totals[1]).dropna()
    gaps = {}
    for term in MOVEMENT:
        means, variance = [], 0.0
        for terms, total in zip((seen, simulated), totals, strict=True):
            share = terms["legs"] * terms.join((weight / total / weight.sum()).rename("by"), on=strata)["by"]
            within = terms[term] - terms.groupby(strata)[term].transform("mean")
            means.append(float((share * terms[term]).sum()))
            variance += ((share * within).groupby(terms["track"]).sum() ** 2).sum()
        gaps[term] = Gap(means[0], means[1], float(np.sqrt(variance)))
    return gaps


def span_gaps(real: Conduct, made: Conduct, terms: tuple[str, ...]) -> dict[str, Gap]:
    """Of terms that need the chart, over the spans that show them."""
    pairs = {term: (real.habits[term].dropna(), made.habits[term].dropna()) for term in terms}
    return {
        term: Gap(float(seen.mean()), float(simulated.mean()), _standard_error(seen, simulated))
        for term, (seen, simulated) in pairs.items()
        if min(len(seen), len(simulated)) >= 3
    }


def _dearest(term: str, weights: pd.Series, start: pd.Series) -> float:
    """A starting model that is beyond a bound may stay there."""
    bounds = ((pay, times) for (cost, pay), times in _DEAREST.items() if cost == term)
    return float(min(max(times, start[term] / max(start[pay], 1e-9)) * weights[pay] for pay, times in bounds))


def ascend(reward: Reward, first: Reward, gaps: dict[str, Gap], step: float) -> Reward:
    """Move the logarithm of each weight up the slope, by at most `step`, under a prior centred on the `first`."""
    weights, start = pd.Series(asdict(reward.weights)), pd.Series(asdict(first.weights))
    # Helm that is too slight to show under a boat's yaw leaves no mark, so tracks bound its price only from above. A
    # policy for a dear helm loses little where it is cheap, and the reverse loses much: so the prior is a dear one.
    centre = start.copy()
    centre["turning"] = max(start["turning"], _USUAL_HELM * _dearest("turning", weights, start))
    slopes = pd.Series(0.0, weights.index)
    for term in (term for term in gaps if start[term] > 0):
        pull = np.tanh((gaps[term].real - gaps[term].made) / (_SMALL_GAP[term] + gaps[term].error))
        slopes[term] = pull - _PRIOR[term] * np.log(weights[term] / centre[term])
    # Catch and progress keep their geometric mean. Raising both would be lowering the temperature, which for the two
    # actions that it governs takes away as many nats.
    scale = step * slopes[["catch", "progress"]].mean()
    slopes[["catch", "progress"]] -= scale / step
    weights *= np.exp(step * slopes)
    for term in ("fuel", "turning"):
        weights[term] = min(weights[term], _dearest(term, weights, start))
    # A rogue that minds silence more than being seen never goes dark, and there would be nothing to rank.
    weights["silence"] = min(weights["silence"], max(weights["exposure"] / 2, start["silence"]))
    low, high = min(_ENTROPY_RANGE[0], first.entropy), max(_ENTROPY_RANGE[1], first.entropy)
    return Reward(replace(reward.weights, **weights.to_dict()), float(np.clip(reward.entropy - scale, low, high)))
