"""Fit the reception model to real tracks, and measure how well it then imitates others."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import optimize, stats

from darkwake.maps.geodesy import distance_nm
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.reception import FADE_H, OUTAGE_H, ClassReception, Reception, Voyages, hear

_MOORED_KN = 0.5
_SAME_BERTH_NM = 1.0
_BIASED = ("interval_s", "fades_per_day")
_PRIOR_SPREAD = 0.7
_FEW = 20  # Reports that a vessel needs before its own interval says anything.


def fit_rates(counts: np.ndarray, days: np.ndarray, prior: tuple[float, float] | None = None) -> tuple[float, float]:
    """The mean and shape of the gamma distribution of vessels' rates, from each one's count of events in its days.

    `prior` is a mean and a shape, which a few vessels hardly move and a fleet overrules.
    """

    # Vessels with the same count in about the same time are weighed once.
    alike = pd.DataFrame({"count": counts, "days": days}).groupby([counts, np.rint(20 * np.log(days + 1e-9))])
    (count, heard_days), weight = alike.mean().to_numpy().T, alike.size().to_numpy()

    def cost(logs: np.ndarray) -> float:
        mean, shape = np.exp(logs)
        pull = 0.0 if prior is None else np.sum((logs - np.log(np.maximum(prior, 1e-6))) ** 2) / (2 * _PRIOR_SPREAD**2)
        return pull - weight @ stats.nbinom.logpmf(count, shape, shape / (shape + mean * heard_days + 1e-12))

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


def _measure(sea: pd.DataFrame) -> dict[str, float]:
    """The settings that a class's intervals at sea show, taken at face value."""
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
    return {
        "interval_s": float(np.exp(log_interval.mean())),
        "interval_spread": float(log_interval.std()),
        "irregularity": float(np.exp(log_irregularity.median())),
        "irregularity_spread": float(stats.median_abs_deviation(log_irregularity, scale="normal")),
        "bursts": float(np.clip(-log_interval.corr(log_irregularity), 0, 1)),
        "fades_per_day": fades_per_day,
        "fade_shape": fade_shape,
        "fade_h": float(sea["hours"][fade].median()),
        "outages_per_day": outages_per_day,
        "outage_shape": outage_shape,
        "outage_h": outage_h,
        "outage_spread": outage_spread,
        "heard_share": float(sea["heard"][outage].mean()),
    }


def imitate(sea: pd.DataFrame, settings: ClassReception, rng: np.random.Generator, vessels: int = 400) -> pd.DataFrame:
    """The `intervals` of simulated vessels that are at sea for as long as these were."""
    span_s = np.resize(sea.groupby("track")["hours"].sum().to_numpy() * 3600, vessels)
    time_s, zero = np.ravel([np.zeros(vessels), span_s], "F"), np.zeros(2 * vessels)
    tracks = pd.DataFrame({"vessel_id": np.arange(vessels).astype(str), "transponder": "A"})
    truth = Voyages(tracks, 2 * np.arange(vessels + 1), time_s, zero, zero, zero, zero, zero == 0, zero != 0)
    return intervals(hear(truth, Reception(class_a=settings), rng)).assign(moored=False)


def fit_class(steps: pd.DataFrame, seed: int = 0) -> ClassReception:
    """The settings of one class, from its vessels' `intervals`."""
    sea, port = steps[~steps["moored"]], steps[steps["moored"]]
    stays = pd.DataFrame({"all": port["hours"], "silent": port["hours"] * (port["hours"] >= OUTAGE_H)})
    stays = stays.groupby(port["track"]).sum().query("all >= 6")
    seen = _measure(sea)
    settings = ClassReception(
        **seen,
        port_silent_share=float((stays["silent"] / stays["all"]).mean()),
        # The difference of two errors has a median length of 1.665 standard deviations.
        noise_m=float(port["moved_nm"][port["hours"] > 1 / 6].median() * 1852 / 1.665),
    )
    # At face value, a long ordinary interval is taken for a fade. So measure simulated tracks in the same way,
    # and correct the settings until those look as the real ones do.
    for _ in range(3):
        made = _measure(imitate(sea, settings, np.random.default_rng(seed)))
        corrected = {name: getattr(settings, name) * np.clip(seen[name] / made[name], 0.8, 1.25) for name in _BIASED}
        settings = replace(settings, **{name: float(value) for name, value in corrected.items()})
    return settings
