"""The demonstrator's score: how likely the rogue policy finds each hour of a track."""

import numpy as np
import pandas as pd

from darkwake.agents.policy import Policy, mass_between
from darkwake.envs import RogueSettings, rogue
from darkwake.envs.replay import rogue_observations
from darkwake.maps import Chart
from darkwake.maps.geodesy import bearing_deg, distance_nm, wrap_deg
from darkwake.tracks.batch import TrackBatch, starts_of, to_timestamps

BINS = 8
"""Speed and course are each scored as the policy's mass in an eighth of their range."""
FLOOR = 0.02
"""The share of a uniform policy that is mixed in. It bounds the score, where a density would have no bound."""
_STILL_KN = 0.5
_STEP_S = rogue.STEP_H * 3600


def log_ratios(policy: Policy, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """(steps, 3): the log of each action's probability, over what a uniform policy gives it. Courses wrap at south."""
    (mean, std), half = policy.gaussian(observations), 1 / BINS
    throttle, helm, on = actions.T
    # A stopped vessel may have had any throttle below its travel, and one at top speed any above.
    low = np.where(throttle - half <= -rogue.THROTTLE_TRAVEL, -1, throttle - half)
    high = np.where(throttle + half >= rogue.THROTTLE_TRAVEL, 1, throttle + half)
    speed = mass_between(mean[:, 0], std[:, 0], low, high) * 2 / (high - low)
    course = sum(mass_between(mean[:, 1], std[:, 1], helm + turn - half, helm + turn + half) for turn in (-2, 0, 2))
    switch = mass_between(mean[:, 2], std[:, 2], np.minimum(on, 0), np.maximum(on, 0))
    return np.log(FLOOR + (1 - FLOOR) * np.column_stack([speed, course * BINS, switch * 2]))


def _hourly(batch: TrackBatch, silences: pd.DataFrame) -> pd.DataFrame:
    """Each track on the hour from its first position, straight across its silences."""
    heard = np.flatnonzero(np.diff(batch.starts) > 0)
    first_s, last_s = batch.time_s[batch.starts[heard]], batch.time_s[batch.starts[heard + 1] - 1]
    counts = ((last_s - first_s) // _STEP_S).astype(int) + 1
    offsets = starts_of(counts)
    time_s = np.repeat(first_s, counts) + _STEP_S * (np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts))
    place = np.empty(len(time_s))
    for track, first, stop in zip(heard, offsets[:-1], offsets[1:], strict=True):
        rows = np.arange(*batch.starts[track : track + 2])
        place[first:stop] = np.interp(time_s[first:stop], batch.time_s[rows], rows)
    row = place.astype(int)
    ahead, part = np.ceil(place).astype(int), place - row
    dark, unheard = np.zeros((2, len(batch.time_s)), bool)
    dark[silences["before"]] = silences["cause"] == ""
    unheard[silences["before"]] = ~silences["cause"].isin(["", "usual_interval"])
    return pd.DataFrame(
        {
            "track": np.repeat(heard, counts),
            "time_s": time_s,
            "lon": wrap_deg(batch.lon[row] + part * wrap_deg(batch.lon[ahead] - batch.lon[row])),
            "lat": batch.lat[row] + part * (batch.lat[ahead] - batch.lat[row]),
            "ais_on": ~(dark[row] & (part > 0)),
            "known": ~(unheard[row] & (part > 0)),
        }
    )


def step_scores(
    batch: TrackBatch, silences: pd.DataFrame, chart: Chart, settings: RogueSettings, policy: Policy
) -> pd.DataFrame:
    """One row for each hour on the chart, with its (observation, action) pair and its `score`.

    AIS counts as off during a silence with no innocent cause, and hours of other silences are left out. Speed and
    course are unseen in the dark, as is the course of a vessel at rest, so they add nothing there.
    """
    hours = _hourly(batch, silences)
    usable = (np.diff(hours["track"]) == 0) & hours["known"][:-1].to_numpy() & hours["known"][1:].to_numpy()
    rows = np.flatnonzero(usable & chart.grid.covers(hours["lon"][:-1].to_numpy(), hours["lat"][:-1].to_numpy()))
    now, then = hours.iloc[rows], hours.iloc[rows + 1]
    ends = [side[name].to_numpy(copy=True) for side in (now, then) for name in ("lon", "lat")]
    speed_kn, course_deg = distance_nm(*ends) / rogue.STEP_H, bearing_deg(*ends)
    was_on, ais_on = now["ais_on"].to_numpy(copy=True), then["ais_on"].to_numpy()
    observations = rogue_observations(chart, settings, ends[0], ends[1], was_on)
    ratios = log_ratios(policy, observations, rogue.action_of(speed_kn, course_deg, ais_on, settings.max_speed_kn))
    ratios[:, :2] *= (was_on & ais_on)[:, None]
    ratios[:, 1] *= speed_kn >= _STILL_KN
    return pd.DataFrame(
        {
            "track": now["track"].to_numpy(),
            "timestamp": to_timestamps(now["time_s"].to_numpy()),
            "lon": ends[0].round(5),
            "lat": ends[1].round(5),
            "map_value": observations[:, rogue.MAP_VALUE].astype(float).round(3),
            "speed_kn": speed_kn.round(2),
            "course_deg": course_deg.round(1),
            "ais_on": ais_on,
            "score": ratios.sum(axis=1).round(4),
        }
    )
