"""The reception model: what receivers hear of true voyages.

A transponder is heard at irregular intervals. Poor coverage cuts *fades* of half an hour to three hours out of its
reports, and innocent *outages* cut out hours to days. Vessels differ widely in all three.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from darkwake.files import InputError
from darkwake.files.settings import Strict
from darkwake.maps.geodesy import offset, wrap_deg
from darkwake.tracks.batch import TRACK_DEFAULTS, TrackBatch

FADE_H = 0.5
"""The shortest fade. Shorter intervals are the vessel's ordinary reporting."""
OUTAGE_H = 3.0
"""The shortest outage."""
SHORTEST_INTERVAL_S = 60.0
"""The shortest reporting interval that can be asked for."""

_DAY_S = 86400.0
_CLOCKED = 0.1  # Reports this regular follow a clock, so that a loss ends on a later tick of it.
_NOISE_MEMORY_S = 600.0  # A GPS error drifts, so that reports seconds apart imply no wild speed.
_BURN_IN_S = 10 * _DAY_S


@dataclass(frozen=True)
class ClassReception(Strict):
    """How one class of transponder is heard. A spread is the standard deviation of a natural logarithm.

    A rate is per day *heard*: the clock stops during a loss. Vessels' rates follow a gamma distribution, and the
    smaller its shape, the more of the losses fall on a few vessels.
    """

    interval_s: float
    """The median vessel's mean time between ordinary reports."""
    interval_spread: float
    """Of `interval_s`, from vessel to vessel."""
    irregularity: float
    """The median vessel's standard deviation of intervals over their mean: 0 on a clock, over 1 in bursts."""
    irregularity_spread: float
    """Of `irregularity`, from vessel to vessel."""
    bursts: float
    """How closely a short interval goes with irregularity, from 0 to 1: minus the correlation of their logarithms."""
    fades_per_day: float
    """The mean vessel's rate of fades."""
    fade_shape: float
    """The shape of vessels' rates of fades."""
    fade_h: float
    """The median fade."""
    outages_per_day: float
    """The mean vessel's rate of innocent outages at sea."""
    outage_shape: float
    """The shape of vessels' rates of outages."""
    outage_h: float
    """The median outage."""
    outage_spread: float
    """Of an outage's hours beyond the first three, over the whole fleet. Half of its variance is between vessels."""
    heard_share: float
    """The share of outages in which a message without a position gets through."""
    port_silent_share: float
    """The share of stays in port that go unheard."""
    noise_m: float
    """The standard deviation of a position's error, on each axis."""
    floor_share: float = 0.0
    """The share of a vessel's mean interval that each interval lasts at least: near 1 on a clock that misses ticks."""

    def __post_init__(self) -> None:
        for name in (setting.name for setting in fields(self)):
            if not 0 <= getattr(self, name) < np.inf:
                raise InputError(f"The reception setting {name} must be 0 or more, not {getattr(self, name)}.")
        if not (FADE_H < self.fade_h < OUTAGE_H < self.outage_h):
            raise InputError(f"fade_h must lie between {FADE_H} and {OUTAGE_H} hours, and outage_h above that.")
        if min(self.interval_s, self.fade_shape, self.outage_shape) == 0:
            raise InputError("The reception settings interval_s, fade_shape and outage_shape must be above 0.")
        if max(self.bursts, self.heard_share, self.port_silent_share) > 1:
            raise InputError("The reception settings bursts, heard_share and port_silent_share must be 1 or less.")
        if self.floor_share >= 1:
            raise InputError("The reception setting floor_share must be below 1.")


# Fitted by scripts/fit_reception.py.
_CLASS_A = ClassReception(
    interval_s=380.0,
    interval_spread=0.84,
    irregularity=1.19,
    irregularity_spread=0.556,
    bursts=0.765,
    fades_per_day=15.7,
    fade_shape=0.661,
    fade_h=0.683,
    outages_per_day=1.12,
    outage_shape=0.244,
    outage_h=4.3,
    outage_spread=1.92,
    heard_share=0.105,
    port_silent_share=0.157,
    noise_m=1.11,
)
_CLASS_B = ClassReception(
    interval_s=462.0,
    interval_spread=0.799,
    irregularity=1.82,
    irregularity_spread=0.649,
    bursts=0.927,
    fades_per_day=72.1,
    fade_shape=0.609,
    fade_h=1.04,
    outages_per_day=14.5,
    outage_shape=1.4,
    outage_h=10.6,
    outage_spread=0.828,
    heard_share=0.138,
    port_silent_share=0.624,
    noise_m=0.989,
)
# Assumed, not fitted: a two-hourly poll, of which about one in thirty is missed.
_VMS = ClassReception(
    interval_s=7200.0,
    interval_spread=0.0,
    irregularity=0.005,
    irregularity_spread=0.0,
    bursts=0.0,
    fades_per_day=0.4,
    fade_shape=1.0,
    fade_h=1.0,
    outages_per_day=0.05,
    outage_shape=0.5,
    outage_h=9.0,
    outage_spread=1.0,
    heard_share=0.0,
    port_silent_share=0.5,
    noise_m=30.0,
)


@dataclass(frozen=True)
class Reception(Strict):
    """How each class of transponder is heard. Change a setting with `dataclasses.replace`."""

    class_a: ClassReception = field(default=_CLASS_A)
    """AIS class A, which ships and large fishing vessels carry. Also stands for an unknown class."""
    class_b: ClassReception = field(default=_CLASS_B)
    """AIS class B: weaker, and often lost by satellites."""
    vms: ClassReception = field(default=_VMS)
    """A fisheries authority's vessel monitoring system."""

    def of(self, transponder: str) -> ClassReception:
        """The settings for `A`, `B` or `VMS`."""
        return {"B": self.class_b, "VMS": self.vms}.get(transponder, self.class_a)

    def by_vessel(self, transponders: Sequence[str] | pd.Series) -> dict[str, np.ndarray]:
        """Each setting as an array, with one value for each of the transponders."""
        which, names = pd.factorize(np.asarray(transponders, object), use_na_sentinel=False)
        return {
            setting.name: np.array([getattr(self.of(name), setting.name) for name in names], float)[which]
            for setting in fields(ClassReception)
        }


@dataclass(frozen=True, eq=False)
class Voyages:
    """What vessels really did, end to end as in a `TrackBatch`.

    A state's speed, course and flags hold until the next state, and the vessel moves evenly between their positions.
    A voyage ends at its last state.
    """

    tracks: pd.DataFrame
    """One row a vessel: `vessel_id` and `transponder`. Other columns are passed on."""
    starts: np.ndarray
    time_s: np.ndarray
    lon: np.ndarray
    lat: np.ndarray
    speed_kn: np.ndarray
    course_deg: np.ndarray
    ais_on: np.ndarray
    in_port: np.ndarray


class Links(NamedTuple):
    """How each vessel is heard: one value a vessel, with the meanings of `ClassReception`."""

    interval_s: np.ndarray
    irregularity: np.ndarray
    fades_per_day: np.ndarray
    fade_h: np.ndarray
    outages_per_day: np.ndarray
    outage_h: np.ndarray
    outage_spread: np.ndarray
    heard_share: np.ndarray
    port_silent_share: np.ndarray
    noise_m: np.ndarray
    floor_share: np.ndarray


def draw_links(transponders: Sequence[str] | pd.Series, reception: Reception, rng: np.random.Generator) -> Links:
    """Draw each vessel's own rates from the spread of its class."""
    of = reception.by_vessel(transponders)
    half_spread = of["outage_spread"] / np.sqrt(2)
    slow, other = rng.standard_normal((2, len(half_spread)))
    bursty = np.sqrt(1 - of["bursts"] ** 2) * other - of["bursts"] * slow
    interval_s = of["interval_s"] * np.exp(of["interval_spread"] * slow)
    return Links(
        interval_s=np.minimum(interval_s, np.maximum(of["interval_s"], 0.7 * FADE_H * 3600)),
        irregularity=np.minimum(of["irregularity"] * np.exp(of["irregularity_spread"] * bursty), 2.0),
        fades_per_day=rng.gamma(of["fade_shape"], of["fades_per_day"] / of["fade_shape"]),
        fade_h=of["fade_h"],
        outages_per_day=rng.gamma(of["outage_shape"], of["outages_per_day"] / of["outage_shape"]),
        outage_h=OUTAGE_H + (of["outage_h"] - OUTAGE_H) * rng.lognormal(0, half_spread),
        outage_spread=half_spread,
        heard_share=of["heard_share"],
        port_silent_share=of["port_silent_share"],
        noise_m=of["noise_m"],
        floor_share=of["floor_share"],
    )


def hear(
    truth: Voyages,
    reception: Reception,
    rng: np.random.Generator,
    interval_s: float | np.ndarray | None = None,
    **overrides: float | np.ndarray,
) -> TrackBatch:
    """The tracks that receivers hear of true voyages, with times in whole seconds and longitudes from -180 to 180.

    `interval_s` puts reports on a clock, as in a feed that is thinned to one position each interval. Any other field
    of `Links` can be given too, in place of drawing it, as one value or as one a vessel; NaN leaves it as drawn.
    """
    links = draw_links(truth.tracks["transponder"], reception, rng)._asdict()
    if interval_s is not None:
        if np.any(np.asarray(interval_s) < SHORTEST_INTERVAL_S):
            raise InputError(f"The reporting interval must be at least {SHORTEST_INTERVAL_S:.0f} seconds.")
        overrides = {"irregularity": np.where(np.isnan(interval_s), np.nan, 0.02), "interval_s": interval_s} | overrides
    for name, value in overrides.items():
        if name not in links:
            raise TypeError(f"hear() can override {', '.join(links)}, but not {name}.")
        links[name] = np.where(np.isnan(value), links[name], value)
    states = _States(
        np.asarray(truth.starts, np.int64),
        *(np.asarray(column, float) for column in (truth.time_s, truth.lon, truth.lat)),
        *(np.asarray(column, bool) for column in (truth.ais_on, truth.in_port)),
    )
    starts, time_s, heard_starts, heard_s = _report_times(states, Links(**links), rng)
    state, lon, lat = _locate(states, starts, time_s, links["noise_m"], rng)
    speed_kn = np.round(np.asarray(truth.speed_kn, float)[state], 1)
    course_deg = (np.round(np.asarray(truth.course_deg, float) * 10) % 3600 / 10)[state]
    tracks = truth.tracks.assign(**{name: value for name, value in TRACK_DEFAULTS.items() if name not in truth.tracks})
    return TrackBatch(
        tracks.reset_index(drop=True), starts, time_s, lon, lat, speed_kn, course_deg, heard_starts, heard_s
    )


class _States(NamedTuple):
    starts: np.ndarray
    time_s: np.ndarray
    lon: np.ndarray
    lat: np.ndarray
    ais_on: np.ndarray
    in_port: np.ndarray


@njit(cache=True, inline="always")
def _wait_s(per_day: float, rng: np.random.Generator) -> float:
    return rng.standard_exponential() * _DAY_S / per_day if per_day > 1e-12 else np.inf


@njit(cache=True, inline="always")
def _outage_s(median_h: float, spread: float, rng: np.random.Generator) -> float:
    return 3600 * (OUTAGE_H + max(median_h - OUTAGE_H, 0.0) * np.exp(spread * rng.standard_normal()))


@njit(cache=True, inline="always")
def _fade_s(median_h: float, rng: np.random.Generator) -> float:
    """Between the two bounds on a log scale, bent so as to have this median."""
    span = np.log(OUTAGE_H / FADE_H)
    return 3600 * FADE_H * np.exp(span * rng.random() ** -np.log2(np.log(median_h / FADE_H) / span))


@njit(cache=True)
def _outage_left_s(links: Links, vessel: int, rng: np.random.Generator) -> float:
    """What remains of an outage that is under way when the voyage begins."""
    now = -_BURN_IN_S
    while True:
        now += _wait_s(links.outages_per_day[vessel], rng)
        if now >= 0:
            return 0.0
        now += _outage_s(links.outage_h[vessel], links.outage_spread[vessel], rng)
        if now >= 0:
            return now


@njit(cache=True, nogil=True)
def _report_times(
    states: _States, links: Links, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """When each vessel's positions, and its messages without one, are heard."""
    starts, heard_starts = np.zeros_like(states.starts), np.zeros_like(states.starts)
    times, heard = [0.0][:0], [0.0][:0]
    time_s, ais_on, in_port = states.time_s, states.ais_on, states.in_port
    for vessel in range(len(starts) - 1):
        state, last = states.starts[vessel], states.starts[vessel + 1] - 1
        interval, variance = links.interval_s[vessel], max(links.irregularity[vessel], 1e-4) ** 2
        clocked, floor = variance <= _CLOCKED**2, interval * links.floor_share[vessel]
        variance /= (1 - links.floor_share[vessel]) ** 2
        to_fade, to_outage = _wait_s(links.fades_per_day[vessel], rng), _wait_s(links.outages_per_day[vessel], rng)
        port_silent = rng.random() < links.port_silent_share[vessel]
        if state <= last:
            now = np.ceil(time_s[state] + rng.random() * interval)
            now += 0.0 if in_port[state] else np.ceil(_outage_left_s(links, vessel, rng))
        while state <= last and now <= time_s[last]:
            while state < last and time_s[state + 1] <= now:
                state += 1
                if in_port[state] and not in_port[state - 1]:
                    port_silent = rng.random() < links.port_silent_share[vessel]
            if ais_on[state] and not (in_port[state] and port_silent):
                times.append(now)
            step = floor + (interval - floor) * variance * rng.standard_gamma(1 / variance)
            to_fade -= step
            if to_fade < 0:
                to_fade, lost = _wait_s(links.fades_per_day[vessel], rng), _fade_s(links.fade_h[vessel], rng)
                step = step + interval * max(lost // interval, 1.0) if clocked else max(step, lost)
            to_outage -= 0.0 if in_port[state] else step
            if to_outage < 0:
                to_outage = _wait_s(links.outages_per_day[vessel], rng)
                lost = _outage_s(links.outage_h[vessel], links.outage_spread[vessel], rng)
                step = step + interval * np.ceil(lost / interval) if clocked else max(step, lost)
                message = np.ceil(now + rng.random() * (step - 1))
                if rng.random() < links.heard_share[vessel] and message <= time_s[last]:
                    then = state + np.searchsorted(time_s[state : last + 1], message, side="right") - 1
                    if ais_on[then] and not in_port[then]:
                        heard.append(message)
            now += max(np.rint(step), 1.0)
        starts[vessel + 1], heard_starts[vessel + 1] = len(times), len(heard)
    return starts, np.array(times), heard_starts, np.array(heard)


@njit(cache=True, nogil=True)
def _locate(
    states: _States, starts: np.ndarray, time_s: np.ndarray, noise_m: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The state that holds at each report, and the position reported."""
    held, lon, lat = np.empty(len(time_s), np.int64), np.empty(len(time_s)), np.empty(len(time_s))
    true_s, true_lon, true_lat = states.time_s, states.lon, states.lat
    for vessel in range(len(starts) - 1):
        state, last = states.starts[vessel], states.starts[vessel + 1] - 1
        noise_nm, east_nm, north_nm, before_s = noise_m[vessel] / 1852, 0.0, 0.0, -np.inf
        for row in range(starts[vessel], starts[vessel + 1]):
            while state < last and true_s[state + 1] <= time_s[row]:
                state += 1
            to = min(state + 1, last)
            share = (time_s[row] - true_s[state]) / (true_s[to] - true_s[state]) if to > state else 0.0
            kept = 1 / (1 + (time_s[row] - before_s) / _NOISE_MEMORY_S)
            fresh_nm = noise_nm * np.sqrt(1 - kept * kept)
            east_nm = kept * east_nm + fresh_nm * rng.standard_normal()
            north_nm = kept * north_nm + fresh_nm * rng.standard_normal()
            x = true_lon[state] + share * wrap_deg(true_lon[to] - true_lon[state])
            x, lat[row] = offset(x, true_lat[state] + share * (true_lat[to] - true_lat[state]), east_nm, north_nm)
            lon[row], held[row], before_s = wrap_deg(x), state, time_s[row]
    return held, lon, lat
