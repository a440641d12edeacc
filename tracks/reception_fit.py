"""Fit the reception model to real tracks, and measure how well it then imitates others."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import optimize, stats

from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reception import FADE_H, OUTAGE_H, ClassReception, Reception

_MOORED_KN = 0.5
_SAME_BERTH_NM = 1.0
_FEW = 20  # Reports that a vessel needs before its own interval says anything.


def fit_rates(counts: np.ndarray, days: np.ndarray, prior: tuple[float, float] | None = None) -> tuple[float, float]:
    """The mean and shape of the gamma distribution of vessels' rates, from each one's count of events in its days.

    `prior` is a mean and a shape, which a few vessels hardly move and a fleet overrules.
    """

    def cost(logs: np.ndarray) -> float:
        mean, shape = np.exp(logs)
        pull = (
            0.0 if prior is None else np.sum((logs - np.log(np.maximum(prior, 1e-6))) ** 2 / [2 * 0.7**2, 2 * 0.7**2])
        )
        return pull - stats.nbinom.logpmf(counts, shape, shape / (shape + mean * days + 1e-12)).sum()

    start = np.log([(counts.sum() + 0.5) / (days.sum() + 1.0), 1.0])
    mean, shape = np.exp(optimize.minimize(cost, start, bounds=[(-9.0, 6.0), (-3.0, 3.0)]).x)
    return float(mean), float(shape)


def fit_lengths(hours: np.ndarray) -> tuple[float, float]:
    """The median of outages, and the spread that matches their upper tail."""
    median, long = np.quantile(hours, [0.5, 0.95])
    excess = max(median - OUTAGE_H, 0.1)
    return float(OUTAGE_H + excess), float(np.log(max(long - OUTAGE_H, excess) / excess) / stats.norm.ppf(0.95))


def intervals(batch: TrackBatch) -> pd.DataFrame:
    """One row for each pair of successive positions: `track`, `hours`, `moved_nm`, `moored`, and `heard` in between."""
    track = np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))
    before = np.flatnonzero((track[1:] == track[:-1]) & (np.diff(batch.time_s) > 0))
    after = before + 1
    hours = (batch.time_s[after] - batch.time_s[before]) / 3600
    moved_nm = distance_nm(batch.lon[before], batch.lat[before], batch.lon[after], batch.lat[after])
    stopped = np.fmax(batch.speed_kn[before], batch.speed_kn[after]) < _MOORED_KN
    heard = np.zeros(len(before), bool)
    for k in np.flatnonzero(hours >= OUTAGE_H):
        times = batch.heard_s[batch.heard_starts[track[before[k]]] : batch.heard_starts[track[before[k]] + 1]]
        heard[k] = np.any((times > batch.time_s[before[k]] + 600) & (times < batch.time_s[after[k]] - 600))
    # Over hours, even a drifting boat leaves its place: one that did not was tied up, whatever its speed at the ends.
    moored = (moved_nm < _SAME_BERTH_NM) & (stopped | (hours >= OUTAGE_H))
    columns = {"track": track[before], "hours": hours, "moved_nm": moved_nm, "moored": moored, "heard": heard}
    return pd.DataFrame(columns)


def fit_class(steps: pd.DataFrame) -> ClassReception:
    """The settings of one class, from its vessels' `intervals`."""
    sea, port = steps[~steps["moored"]], steps[steps["moored"]]
    ordinary, fade, outage = (
        sea["hours"] < FADE_H,
        sea["hours"].between(FADE_H, OUTAGE_H, "left"),
        sea["hours"] >= OUTAGE_H,
    )
    totals = {
        "fades": fade,
        "outages": outage,
        "ordinary_h": sea["hours"] * ordinary,
        "heard_h": sea["hours"] * ~outage,
    }
    vessels = pd.DataFrame(totals).groupby(sea["track"]).sum()
    own = (sea["hours"][ordinary] * 3600).groupby(sea["track"]).agg(["mean", "std", "size"]).query(f"size >= {_FEW}")
    log_interval, log_irregularity = np.log(own["mean"]), np.log(own["std"] / own["mean"])
    fades_per_day, fade_shape = fit_rates(vessels["fades"].to_numpy(), vessels["ordinary_h"].to_numpy() / 24)
    outages_per_day, outage_shape = fit_rates(vessels["outages"].to_numpy(), vessels["heard_h"].to_numpy() / 24)
    outage_h, outage_spread = fit_lengths(sea["hours"][outage].to_numpy())
    stays = pd.DataFrame({"all": port["hours"], "silent": port["hours"] * (port["hours"] >= OUTAGE_H)})
    stays = stays.groupby(port["track"]).sum().query("all >= 6")
    # Two errors' difference has a median length of 1.665 standard deviations.
    noise_m = port["moved_nm"][port["hours"] > 1 / 6].median() * 1852 / 1.665
    return ClassReception(
        interval_s=float(np.exp(log_interval.mean())),
        interval_spread=float(log_interval.std()),
        irregularity=float(np.exp(log_irregularity.median())),
        irregularity_spread=float(stats.median_abs_deviation(log_irregularity, scale="normal")),
        fades_per_day=fades_per_day,
        fade_shape=fade_shape,
        fade_h=float(sea["hours"][fade].median()),
        outages_per_day=outages_per_day,
        outage_shape=outage_shape,
        outage_h=outage_h,
        outage_spread=outage_spread,
        heard_share=float(sea["heard"][outage].mean()),
        port_silent_share=float((stays["silent"] / stays["all"]).mean()),
        noise_m=float(noise_m),
    )


def fit_reception(steps: pd.DataFrame, transponders: pd.Series) -> Reception:
    """Fit both AIS classes to `intervals`, given each track's transponder. VMS keeps its defaults."""
    kind = transponders.to_numpy()[steps["track"]]
    return replace(Reception(), class_a=fit_class(steps[kind == "A"]), class_b=fit_class(steps[kind == "B"]))
