"""Fit the reception model to real tracks, and measure how well it then imitates others."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, ndtri, xlog1py

from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reception import FADE_H, OUTAGE_H, ClassReception, Reception, Voyages, hear

LONGEST_H = 240.0
"""A longer silence is taken for a cut in the data, and not for an outage."""

_MOORED_KN = 0.5
_STILL_KN = 0.05  # A moored boat that reports more may be adrift, and its drift is no error of position.
_SAME_BERTH_NM = 1.0
_BIASED = ("interval_s", "fades_per_day")
_PRIOR_CASES = 4
_UNFADED = 0.25  # In the poorest feed, so many of a vessel's intervals are still ordinary ones.
_QUARTILE = 0.6745  # Of the standard normal distribution.
_PRIOR_SPREAD = 0.7
_FEW = 20  # Reports that a vessel needs before its own interval says anything.


def fit_rates(counts: np.ndarray, days: np.ndarray, prior: tuple[float, float] | None = None) -> tuple[float, float]:
    """The mean and shape of the gamma distribution of vessels' rates, from each one's count of events in its days.

    `prior` is a mean and a shape, which a few vessels hardly move and a fleet overrules.
    """
    from scipy import optimize

    # Vessels with the same count in about the same time are weighed once.
    alike = pd.DataFrame({"count": counts, "days": days}).groupby([counts, np.rint(20 * np.log(days + 1e-9))])
    (count, heard_days), weight = alike.mean().to_numpy().T, alike.size().to_numpy()

    def cost(logs: np.ndarray) -> float:
        mean, shape = np.exp(logs)
        pull = 0.0 if prior is None else np.sum((logs - np.log(np.maximum(prior, 1e-6))) ** 2) / (2 * _PRIOR_SPREAD**2)
        # The negative binomial, written out: importing scipy.stats would add half a second to every ranking.
        chance = shape / (shape + mean * heard_days + 1e-12)
        ways = gammaln(shape + count) - gammaln(count + 1) - gammaln(shape)
        return pull - weight @ (ways + shape * np.log(chance) + xlog1py(count, -chance))

    start = np.log([(counts.sum() + 0.5) / (days.sum() + 1.0), 1.0])
    mean, shape = np.exp(optimize.minimize(cost, start, bounds=[(-9.0, 6.0), (-3.0, 3.0)]).x)
    return float(mean), float(shape)


def fit_lengths(hours: np.ndarray) -> tuple[float, float]:
    """The median of outages, and the spread that matches their upper tail."""
    median, long = np.quantile(hours, [0.5, 0.95])
    excess = max(median - OUTAGE_H, 0.1)
    return float(OUTAGE_H + excess), float(np.log(max(long - OUTAGE_H, excess) / excess) / ndtri(0.95))


def intervals(batch: TrackBatch) -> pd.DataFrame:
    """For each position and the next: `track`, the first's `row`, `hours`, `moved_nm`, `moored` and `still`, and
    whether it was `heard` in between."""
    track = np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))
    before = np.flatnonzero((track[1:] == track[:-1]) & (np.diff(batch.time_s) > 0))
    after = before + 1
    hours = (batch.time_s[after] - batch.time_s[before]) / 3600
    moved_nm = distance_nm(batch.lon[before], batch.lat[before], batch.lon[after], batch.lat[after])
    speed_kn = np.fmax(batch.speed_kn[before], batch.speed_kn[after])
    heard = np.zeros(len(before), bool)
    for k in np.flatnonzero(hours >= OUTAGE_H):
        times = batch.heard_s[batch.heard_starts[track[before[k]]] : batch.heard_starts[track[before[k]] + 1]]
        heard[k] = np.any((times > batch.time_s[before[k]] + 600) & (times < batch.time_s[after[k]] - 600))
    # Over hours, even a drifting boat leaves its place: one that did not was tied up, whatever its speed at the ends.
    moored = (moved_nm < _SAME_BERTH_NM) & ((speed_kn < _MOORED_KN) | (hours >= OUTAGE_H))
    flags = {"moored": moored, "still": speed_kn < _STILL_KN, "heard": heard}
    return pd.DataFrame({"track": track[before], "row": before, "hours": hours, "moved_nm": moved_nm} | flags)


def usual_interval_h(steps: pd.DataFrame, share: float = 0.5) -> float:
    """The interval under which this share of the median vessel's `intervals` lie."""
    return float(steps.groupby("track")["hours"].quantile(share).median())


def loss_bounds_h(usual_h: Any) -> tuple[Any, Any]:
    """The shortest intervals that show a fade and an outage. Where reports are rare, one missed is only a fade."""
    return np.maximum(FADE_H, 1.5 * usual_h), np.maximum(OUTAGE_H, 2.5 * usual_h)


def _blended(seen: dict[str, tuple[float, int]], prior: ClassReception | None) -> dict[str, float]:
    """Each setting from its measured value and the number of cases behind that, of which the prior counts as a few."""
    if prior is None:
        return {name: float(np.nan_to_num(value)) for name, (value, _) in seen.items()}
    blended = {}
    for name, (value, cases) in seen.items():
        blended[name] = usual = getattr(prior, name)
        if np.isfinite(value):
            blended[name] = float(usual + (value - usual) * cases / (cases + _PRIOR_CASES))
    return blended


def _measure(sea: pd.DataFrame, bounds_h: tuple[float, float], prior: ClassReception | None) -> dict[str, float]:
    """The settings that a class's intervals at sea show, taken at face value."""
    hours = sea["hours"]
    ordinary, fade, outage = hours < bounds_h[0], hours.between(*bounds_h, "left"), hours >= bounds_h[1]
    totals = {"fades": fade, "outages": outage, "ordinary_h": hours * ordinary, "heard_h": hours * ~outage}
    vessels = pd.DataFrame(totals).groupby(sea["track"]).sum()
    own = (hours[ordinary] * 3600).groupby(sea["track"]).agg(["mean", "std", "size"]).query(f"size >= {_FEW}")
    log_interval, log_irregularity = np.log(own["mean"]), np.log(np.maximum(own["std"] / own["mean"], 1e-3))
    rates: dict[str, float] = {}
    for kind, heard_h in ("fade", "ordinary_h"), ("outage", "heard_h"):
        names = f"{kind}s_per_day", f"{kind}_shape"
        usual = (getattr(prior, names[0]), getattr(prior, names[1])) if prior else None
        counts, days = vessels[f"{kind}s"].to_numpy(), vessels[heard_h].to_numpy() / 24
        mean, shape = fit_rates(counts, days, usual)
        # Where hardly any is seen, a prior could otherwise keep its mean by giving all the losses to unseen vessels.
        most = 2 * np.mean(counts / (days + 0.01)) + 1 / (days.sum() + 1) if prior else mean
        rates |= dict(zip(names, (float(min(mean, most)), shape), strict=True))
    outage_h, outage_spread = fit_lengths(hours[outage].to_numpy()) if outage.any() else (np.nan, np.nan)
    varied = len(own) > 2 and min(log_interval.std(), log_irregularity.std()) > 1e-9
    deviation = (log_irregularity - log_irregularity.median()).abs().median()
    return rates | _blended(
        {
            "interval_s": (np.exp(log_interval.mean()), own["size"].sum()),
            "interval_spread": (log_interval.std(), len(own) - 1),
            "irregularity": (np.exp(log_irregularity.median()), own["size"].sum()),
            "irregularity_spread": (deviation / _QUARTILE, len(own) - 1),
            "bursts": (np.clip(-log_interval.corr(log_irregularity), 0, 1) if varied else np.nan, len(own) - 2),
            "fade_h": (np.clip(hours[fade].median(), 1.01 * FADE_H, 0.99 * OUTAGE_H), fade.sum()),
            "outage_h": (outage_h, outage.sum()),
            "outage_spread": (outage_spread, outage.sum()),
            "heard_share": (sea["heard"][outage].mean(), outage.sum()),
        },
        prior,
    )


def imitate(
    sea: pd.DataFrame, settings: ClassReception, rng: np.random.Generator, vessels: int = 400, most_h: float = np.inf
) -> pd.DataFrame:
    """The `intervals` of simulated vessels that are at sea for as long as these were, up to `most_h`."""
    span_s = np.resize(sea.groupby("track")["hours"].sum().clip(upper=most_h).to_numpy() * 3600, vessels)
    time_s, zero = np.ravel([np.zeros(vessels), span_s], "F"), np.zeros(2 * vessels)
    tracks = pd.DataFrame({"vessel_id": np.arange(vessels).astype(str), "transponder": "A"})
    truth = Voyages(tracks, 2 * np.arange(vessels + 1), time_s, zero, zero, zero, zero, zero == 0, zero != 0)
    return intervals(hear(truth, Reception(class_a=settings), rng)).assign(moored=False)


def fit_class(steps: pd.DataFrame, seed: int = 0, prior: ClassReception | None = None) -> ClassReception:
    """The settings of one class, from its vessels' `intervals`. What they show too little of stays near `prior`."""
    sea, port = steps[~steps["moored"]], steps[steps["moored"]]
    bounds_h = loss_bounds_h(usual_interval_h(sea, _UNFADED))
    stays = pd.DataFrame({"all": port["hours"], "silent": port["hours"] * (port["hours"] >= bounds_h[1])})
    stays = stays.groupby(port["track"]).sum().query("all >= 6")
    moved_m = 1852 * port["moved_nm"][(port["hours"] > 1 / 6) & port["still"]]
    moored = {
        "port_silent_share": ((stays["silent"] / stays["all"]).mean(), len(stays)),
        # The difference of two errors has a median length of 1.665 standard deviations.
        "noise_m": (moved_m.median() / 1.665, len(moved_m)),
    }
    seen = _measure(sea, bounds_h, prior)
    settings = ClassReception(**seen, **_blended(moored, prior))
    # At face value, a long ordinary interval is taken for a fade. So measure simulated tracks in the same way,
    # and correct the settings until those look as the real ones do.
    for _ in range(3):
        made = _measure(imitate(sea, settings, np.random.default_rng(seed)), bounds_h, prior)
        times = {name: np.clip(seen[name] / made[name], 0.8, 1.25) for name in _BIASED}
        settings = replace(settings, **{name: float(getattr(settings, name) * times[name]) for name in _BIASED})
    return settings


def _whole_lengths(sea: pd.DataFrame, settings: ClassReception, prior: ClassReception) -> ClassReception:
    """Refit the outages' lengths to their whole distribution, allowing for the long ones that a track's end hides."""
    from scipy import optimize, stats

    least_h = loss_bounds_h(usual_interval_h(sea, _UNFADED))[1]
    seen = np.log(sea["hours"][sea["hours"] >= least_h].to_numpy())
    spans_h = np.quantile(sea.groupby("track")["hours"].sum(), np.linspace(0.05, 1, 20))
    normals = ndtri((np.arange(40) + 0.5) / 40)

    def distance(guess: np.ndarray) -> float:
        factors = np.exp(guess[1] / np.sqrt(2) * normals)
        hours = OUTAGE_H + np.exp(guess[0]) * np.outer(factors, factors)  # by vessel, and by its outage
        # A vessel with long outages has time for fewer of them.
        often = 1 / (1 + settings.outages_per_day / 24 * np.minimum(hours, spans_h.mean()).mean(axis=1, keepdims=True))
        weights = often * np.maximum(spans_h - hours[..., None], 0).mean(axis=-1) * (hours <= LONGEST_H) + 1e-9
        return stats.wasserstein_distance(seen, np.log(np.maximum(hours, least_h)).ravel(), None, weights.ravel())

    if len(seen) < _FEW:
        return settings
    # Short tracks can't tell outages of days from outages of months, so the fit stays near to what was seen.
    start = np.array([np.log(settings.outage_h - OUTAGE_H), settings.outage_spread])
    bounds = [(start[0] - 0.5, start[0] + 0.5), (0.7 * start[1], 1.2 * start[1])]
    log_excess, spread = optimize.minimize(distance, start, method="Nelder-Mead", bounds=bounds, tol=1e-3).x
    fitted = {"outage_h": (OUTAGE_H + np.exp(log_excess), len(seen)), "outage_spread": (spread, len(seen))}
    return replace(settings, **_blended(fitted, prior))


def _whole_intervals(sea: pd.DataFrame, settings: ClassReception, seed: int) -> ClassReception:
    """Refit the ordinary intervals to their whole distribution, if another shape than the gamma's is clearly nearer."""
    levels = (np.arange(200) + 0.5) / 200

    def quantiles(steps: pd.DataFrame) -> np.ndarray:
        sizes = np.bincount(steps["track"])[steps["track"]]
        weights = np.minimum(sizes / _FEW, 1) / sizes
        return np.quantile(np.log(steps["hours"]), levels, weights=weights, method="inverted_cdf")

    seen, longest_h = quantiles(sea), 150 * settings.interval_s / 3600

    def errors(guess: ClassReception) -> np.ndarray:
        return seen - quantiles(imitate(sea, guess, np.random.default_rng(seed), 1000, longest_h))

    best, least = settings, 0.7 * np.abs(errors(settings)).mean()
    for floor_share, times in product((0.03, 0.1, 0.2, 0.4, 0.7, 0.9), (1.0, 1.4)):
        guess = replace(settings, floor_share=floor_share, irregularity=times * settings.irregularity)
        guess = replace(guess, interval_s=float(guess.interval_s * np.exp(np.median(errors(guess)).clip(-0.4, 0.4))))
        if (distance := np.abs(errors(guess)).mean()) < least:
            best, least = guess, distance
    return best


def fit_reception(steps: pd.DataFrame, prior: Reception, seed: int = 0) -> Reception:
    """A fleet's own reception, from its `intervals` with their `transponder`. A class that it lacks stays as it was."""
    classes = {}
    for name, transponder in ("class_a", "A"), ("class_b", "B"), ("vms", "VMS"):
        own, usual = steps[steps["transponder"] == transponder], prior.of(transponder)
        if len(sea := own[~own["moored"]]) >= 10 * _FEW:
            classes[name] = _whole_intervals(sea, _whole_lengths(sea, fit_class(own, seed, usual), usual), seed)
    return replace(prior, **classes)
