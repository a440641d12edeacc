"""Tracks as the steps of an env, with what a skipper was after at each: real and simulated ones both come through."""

import numpy as np
import pandas as pd

from darkwake.envs import TripSettings
from darkwake.envs.replay import LEG
from darkwake.maps import Chart
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg
from darkwake.tracks.batch import TrackBatch, starts_of
from darkwake.tracks.coast import Coast
from darkwake.tracks.reception_fit import loss_bounds_h
from darkwake.tracks.silences_scan import ashore

STOPPED_KN = 0.5
STEAMING_SHARE = 0.55
"""Of the fleet's top speed. No gear of the trip task fishes any faster."""
TOP_QUANTILE = 0.98
STOPPED, WORKING, STEAMING, IN_PORT = range(4)
_GROUND, _PASSAGE, _PORT = range(3)
_SHORTEST_H = 1.0
"""A shorter dash is part of the work on a ground, and a shorter pause is part of a passage."""
_INSIDE_NM, _INSIDE_H = 3.0, 3.0
"""A boat that is heard at work so far inside the zone, for so long, is taken to have a licence."""


def legs_of(
    batch: TrackBatch, step_h: float, usual_h: float | np.ndarray, cuts: np.ndarray | None = None
) -> pd.DataFrame:
    """One row for each `step_h` of each track, which is straight across its silences but ends at each row in `cuts`.

    A leg is `heard` if it lies among reports about `usual_h` apart (one value, or one a position), and `dark` if it
    lies in an outage. `made_kn` and `course_deg` are made good, and `speed_kn` is as reported where the leg is heard.
    `episode` numbers the stretches.
    """
    firsts = np.unique(np.r_[batch.starts, [] if cuts is None else cuts + 1]).astype(np.int64)
    firsts, lasts, step_s = firsts[:-1], firsts[1:] - 1, step_h * 3600
    length_s = batch.time_s[lasts] - batch.time_s[firsts]
    counts, began_s = ((length_s + 1e-3) // step_s).astype(np.int64), np.cumsum(length_s + step_s) - length_s
    episode = np.repeat(np.arange(len(firsts)), counts)
    since_s = (np.arange(len(episode)) - starts_of(counts)[episode]) * step_s
    clock_s = batch.time_s + np.repeat(began_s - batch.time_s[firsts], lasts + 1 - firsts)
    apart_h, rows = np.diff(clock_s, append=np.inf) / 3600, np.arange(len(clock_s))

    def at(share: float, values: np.ndarray) -> np.ndarray:
        ticks_s = began_s[episode] + since_s + share * step_s
        return np.interp(ticks_s, clock_s, values) if len(ticks_s) else ticks_s

    unbroken_lon = np.unwrap(batch.lon, period=360)
    lon, lat = at(0, unbroken_lon), at(0, batch.lat)
    east_deg, north_deg = at(1, unbroken_lon) - lon, at(1, batch.lat) - lat
    east_nm, north_nm = east_deg * NM_PER_DEG * np.cos(np.radians(lat)), north_deg * NM_PER_DEG
    early, middle, late = (at(share, rows) for share in (0.1, 0.5, 0.9))
    fade_h, outage_h = loss_bounds_h(usual_h)
    heard = np.all([(apart_h < fade_h)[place.astype(int)] for place in (early, middle, late)], axis=0)
    made_kn, reported_kn = np.hypot(east_nm, north_nm) / step_h, batch.speed_kn[np.rint(middle).astype(int)]
    return pd.DataFrame(
        {
            "track": (np.searchsorted(batch.starts, firsts, "right") - 1)[episode],
            "episode": episode,
            "time_s": batch.time_s[firsts][episode] + since_s,
            "lon": wrap_deg(lon),
            "lat": lat,
            "east_deg": east_deg,
            "north_deg": north_deg,
            "made_kn": made_kn,
            "speed_kn": np.where(heard & np.isfinite(reported_kn), reported_kn, made_kn),
            "course_deg": np.degrees(np.arctan2(east_nm, north_nm)) % 360,
            "heard": heard,
            "dark": (apart_h >= outage_h)[middle.astype(int)],
        }
    )


def fleet_top_kn(legs: pd.DataFrame) -> float:
    """The median top speed of those boats that are seen to steam."""
    tops_kn = legs[legs["heard"]].groupby("track")["speed_kn"].quantile(TOP_QUANTILE)
    return float(tops_kn[tops_kn >= 0.7 * tops_kn.quantile(0.75)].median())


def before(legs: pd.DataFrame, name: str) -> np.ndarray:
    """A column's value on the leg before; an episode's first leg has its own."""
    return legs[name].to_numpy()[np.arange(len(legs)) - (np.diff(legs["episode"], prepend=-1) == 0)]


def _runs(kind: np.ndarray, episode: np.ndarray) -> np.ndarray:
    """Numbers the runs of one kind."""
    return np.cumsum((np.diff(kind, prepend=-1) != 0) | (np.diff(episode, prepend=-1) != 0)) - 1


def _kinds(doing: np.ndarray, episode: np.ndarray, step_h: float) -> np.ndarray:
    """A ground, a passage or a stay in port, for each leg. An episode's last leg is never a passage: it is the goal."""
    kind = np.select([doing == STEAMING, doing == IN_PORT], [_PASSAGE, _PORT], _GROUND)
    for short, instead in (_PORT, _GROUND), (_PASSAGE, _GROUND), (_GROUND, _PASSAGE):
        run = _runs(kind, episode)
        kind[(kind == short) & (np.bincount(run)[run] * step_h < _SHORTEST_H - 1e-6)] = instead
    kind[(kind == _PASSAGE) & (np.diff(episode, append=-1) != 0)] = _GROUND
    return kind


def _goals(legs: pd.DataFrame, kind: np.ndarray) -> dict[str, np.ndarray]:
    """Each leg's place is the ground or the port where it is, or where its passage ends."""
    episode, lon, lat = legs["episode"].to_numpy(), np.unwrap(legs["lon"], period=360), legs["lat"].to_numpy()
    run = _runs(kind, episode)
    sizes = np.bincount(run)
    firsts = starts_of(sizes)[:-1]
    middle_lon, middle_lat = np.bincount(run, lon) / sizes, np.bincount(run, lat) / sizes
    squares = ((lon - middle_lon[run]) * np.cos(np.radians(lat))) ** 2 + (lat - middle_lat[run]) ** 2
    radius_nm = np.maximum(1.5 * NM_PER_DEG * np.sqrt(np.bincount(run, squares) / sizes), 1.0)
    stay = np.cumsum(kind[firsts] != _PASSAGE) - (kind[firsts] != _PASSAGE)
    stays = np.flatnonzero(kind[firsts] != _PASSAGE)
    goal, then = stays[stay][run], stays[np.minimum(stay + 1, len(stays) - 1)][run]
    then = np.where(episode[firsts[then]] == episode, then, goal)
    return {
        "goal_east_deg": middle_lon[goal] - lon,
        "goal_lat": middle_lat[goal],
        "goal_nm": radius_nm[goal],
        "next_east_deg": middle_lon[then] - lon,
        "next_lat": middle_lat[then],
        "homebound": kind[firsts[goal]] == _PORT,
        "reached": kind == _GROUND,
    }


def _by_track(legs: pd.DataFrame, values: pd.Series, otherwise: float) -> np.ndarray:
    return values.reindex(range(legs["track"].max() + 1)).fillna(otherwise).to_numpy()[legs["track"]]


def with_purpose(legs: pd.DataFrame, coast: Coast, chart: Chart, settings: TripSettings) -> pd.DataFrame:
    """Add what a track doesn't say, as hindsight shows it: what the boat was `doing`, its goal, and its traits."""
    speed_kn, lon, lat, heard = (legs[name].to_numpy() for name in ("speed_kn", "lon", "lat", "heard"))
    steaming_kn = STEAMING_SHARE * settings.speed_kn
    doing = np.select([speed_kn < STOPPED_KN, speed_kn < steaming_kn], [STOPPED, WORKING], STEAMING)
    stops = np.flatnonzero(doing == STOPPED)
    stop = _runs(doing, legs["episode"].to_numpy())[stops]
    _, firsts, which = np.unique(stop, return_index=True, return_inverse=True)
    doing[stops[ashore(lon[stops[firsts]], lat[stops[firsts]], coast)[which]]] = IN_PORT

    # The course of a boat that lies still is noise, so it keeps the one it had.
    course_deg = legs["course_deg"].where(legs["made_kn"] >= STOPPED_KN).groupby(legs["episode"]).ffill()
    legs = legs.assign(doing=doing, course_deg=course_deg.fillna(legs["course_deg"]))
    turn_deg = wrap_deg(legs["course_deg"] - before(legs, "course_deg"))
    helm = np.sign(turn_deg) * np.sqrt(np.minimum(np.abs(turn_deg) / (settings.turn_deg_per_h * settings.step_h), 1))

    border_nm = np.where(chart.grid.covers(lon, lat), chart.grid.between(chart.border_nm, lon, lat), np.nan)
    at_work = heard & (doing == WORKING)
    inside_h = np.bincount(legs["track"], at_work & (border_nm < -_INSIDE_NM)) * settings.step_h
    tops_kn = legs["made_kn"][heard].groupby(legs["track"]).quantile(TOP_QUANTILE)
    top_kn = _by_track(legs, tops_kn[tops_kn > 1.2 * steaming_kn], settings.speed_kn)
    gear_kn = _by_track(legs, legs["made_kn"][at_work].groupby(legs["track"]).median(), steaming_kn / 2)
    return legs.assign(
        helm=helm,
        border_nm=border_nm,
        licensed=(inside_h >= _INSIDE_H)[legs["track"]],
        top_kn=top_kn,
        gear_kn=np.clip(gear_kn, STOPPED_KN, STEAMING_SHARE * top_kn),
        **_goals(legs, _kinds(doing, legs["episode"].to_numpy(), settings.step_h)),
    )


def records_of(legs: pd.DataFrame, chart: Chart, rogue: np.ndarray) -> np.ndarray:
    """Legs with their purpose, as the kernel reads them. `rogue` is for each track."""
    lon = chart.grid.unwrap(legs["lon"].to_numpy())
    values = {
        "lon": lon,
        "to_lon": lon + legs["east_deg"],
        "to_lat": legs["lat"] + legs["north_deg"],
        "speed_kn": np.minimum(legs["made_kn"], legs["top_kn"]),
        "ais_on": ~legs["dark"],
        "idle": legs["doing"].isin([STOPPED, IN_PORT]),
        "last_speed_kn": before(legs, "made_kn"),
        "last_course_deg": before(legs, "course_deg"),
        "last_ais_on": ~before(legs, "dark"),
        "goal_lon": lon + legs["goal_east_deg"],
        "next_lon": lon + legs["next_east_deg"],
        "rogue": rogue[legs["track"]],
    }
    records = np.empty(len(legs), LEG)
    for name in LEG.names or ():
        records[name] = values[name] if name in values else legs[name]
    return records
