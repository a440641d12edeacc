"""Real tracks as the (observation, action) pairs of either env, for a researcher's own methods."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.agents.runs import Run, RunSource, load_run
from darkwake.envs import TASKS, rogue, trip
from darkwake.envs.replay import retrace, rogue_observations
from darkwake.envs.trip_settings import EXPOSURE, TERMS, TRESPASS
from darkwake.envs.waters import waters_of
from darkwake.files import InputError
from darkwake.files.progress import progress
from darkwake.scoring.labels import read_labels
from darkwake.tracks import ReadOptions, open_tracks
from darkwake.tracks.batch import TrackBatch, to_timestamps
from darkwake.tracks.coast import Coast
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.reception_fit import LONGEST_H
from darkwake.tracks.silences import find_silences, survey
from darkwake.tracks.writing import track_writer
from darkwake.workflows.calibration.legs import IN_PORT, before, legs_of, records_of, with_purpose
from darkwake.workflows.calibration.sample import track_of

ACTIONS = {"rogue": ("speed", "course", "ais"), "trip": ("throttle", "helm", "ais")}
_FAR_OFF = {trip.LIMIT_NEAR: 1, trip.LIMIT_FAR: 1, trip.BORDER: 1, trip.SHORE: 1}
_FAR_OFF |= {trip.LIMIT_BEARING: 0, trip.LIMIT_AHEAD: 0, trip.RISK: 0}
"""What a boat off the chart observes of it."""
_BATCH_ROWS = 250_000
_READ_OPTIONS = ReadOptions()


def _columns(prefix: str, names: tuple[str, ...], values: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{prefix}_{name}": column for name, column in zip(names, values.astype(np.float32).T, strict=True)}


def _rogue_pairs(run: Run, legs: pd.DataFrame) -> pd.DataFrame:
    """That task observes a position, so legs off the chart are left out."""
    chart, settings = run.chart, run.recipe.rogue
    lon, lat, made_kn, course_deg = (legs[name].to_numpy(copy=True) for name in ("lon", "lat", "made_kn", "course_deg"))
    seen = rogue_observations(chart, settings, lon, lat, ~before(legs, "dark"))
    actions = rogue.action_of(made_kn, course_deg, ~legs["dark"].to_numpy(), settings.max_speed_kn)
    pairs = _columns("observation", rogue.OBSERVATIONS, seen) | _columns("action", ACTIONS["rogue"], actions)
    return pd.DataFrame(pairs)[chart.grid.covers(lon, lat)]


def _trip_pairs(run: Run, legs: pd.DataFrame, coast: Coast, rogues: np.ndarray) -> pd.DataFrame:
    """An episode of that task ends in port, so legs in port are left out."""
    chart, settings = run.chart, run.recipe.trip
    legs = with_purpose(legs, coast, chart, settings)
    records, off_chart = records_of(legs, chart, rogues), legs["border_nm"].isna().to_numpy()
    terms, seen = retrace(chart, waters_of(chart, settings, sailing=False), records, observe=True)
    seen[np.ix_(off_chart, list(_FAR_OFF))] = list(_FAR_OFF.values())
    terms[np.ix_(off_chart, [EXPOSURE, TRESPASS])] = np.nan
    extra_kn = records["speed_kn"] - records["gear_kn"]
    travel_kn = np.where(extra_kn > 0, records["top_kn"] - records["gear_kn"], records["gear_kn"])
    throttle = np.sign(extra_kn) * np.sqrt(np.abs(extra_kn) / travel_kn)  # the inverse of `trip.speed_of`
    actions = np.column_stack([throttle, records["helm"], np.where(records["ais_on"], 1, -1)])
    pairs = _columns("observation", trip.OBSERVATIONS, seen) | _columns("action", ACTIONS["trip"], actions)
    return pd.DataFrame(pairs | _columns("term", TERMS, terms))[legs["doing"] != IN_PORT]


def _steps(
    run: Run, env: str, batch: TrackBatch, silences: pd.DataFrame, coast: Coast, rogues: pd.Series
) -> pd.DataFrame:
    """A silence with an innocent cause ends an episode. Any other is crossed in a straight line, with AIS off."""
    closed = silences[silences["after"] >= 0]
    cuts = closed["before"][~closed["cause"].isin(["", "usual_interval"]) | (closed["hours"] > LONGEST_H)].to_numpy()
    track = track_of(batch)
    usual_h = (
        pd.Series(batch.time_s).groupby(track).diff().groupby(track).transform("median").fillna(0).to_numpy() / 3600
    )
    step_h = rogue.STEP_H if env == "rogue" else run.recipe.trip.step_h
    legs, ids = legs_of(batch, step_h, usual_h, cuts), batch.tracks["vessel_id"]
    if legs.empty:
        return legs
    is_rogue = rogues.reindex(ids, fill_value=False).to_numpy(bool)
    pairs = _rogue_pairs(run, legs) if env == "rogue" else _trip_pairs(run, legs, coast, is_rogue)
    legs = legs.loc[pairs.index]
    about = {
        "vessel_id": ids.array.take(legs["track"].to_numpy()),
        "timestamp": to_timestamps(legs["time_s"].to_numpy()),
        "lon": legs["lon"].round(6),
        "lat": legs["lat"].round(6),
        "episode": np.cumsum((np.diff(legs["episode"], prepend=-1) != 0) | (np.diff(legs.index, prepend=-1) != 1)) - 1,
        "heard": legs["heard"],
        "on_chart": run.chart.grid.covers(legs["lon"], legs["lat"]),
    }
    return pd.DataFrame(about).join(pairs)


def _parts(
    tracks: Sources, model: RunSource, env: str, labels: str | os.PathLike[str] | None, options: ReadOptions
) -> Iterator[pd.DataFrame]:
    if env not in TASKS:
        raise InputError(f"There is no env {env}. Give rogue or trip.")
    run, episodes = load_run(model), 0
    rogues = pd.Series(dtype=bool) if labels is None else read_labels(labels)[0]
    with open_tracks(tracks, options, batch_rows=_BATCH_ROWS) as fleet, progress("Retracing tracks") as report:
        if rogues.any() and not fleet.tracks["vessel_id"].isin(rogues.index[rogues]).any():
            raise InputError(f"None of the confirmed cases in {labels} is among the tracks. Check that the ids match.")
        surveyed, done = survey(fleet.batches(), run.chart, reception=run.recipe.reception), 0
        for batch in (batch for batch in fleet.batches() if len(batch.time_s)):
            steps = _steps(run, env, batch, find_silences(batch, surveyed), surveyed.coast, rogues)
            if len(steps):
                yield steps.assign(episode=steps["episode"] + episodes)
                episodes += steps["episode"].max() + 1
            report((done := done + len(batch.tracks)) / len(fleet.tracks))
    if not episodes:
        where = f"on the chart of {run.chart.name}" if env == "rogue" else "at sea"
        raise InputError(f"No track lasts a whole step {where}. Check the tracks, and that --model has their chart.")


def demonstrations(
    tracks: Sources,
    model: RunSource = None,
    env: str = "trip",
    *,
    labels: str | os.PathLike[str] | None = None,
    read_options: ReadOptions = _READ_OPTIONS,
) -> pd.DataFrame:
    """One row a step, with the columns `observation_*` and `action_*` in the env's order.

    `model` gives the chart and the env's settings. Vessels that `labels` confirms observe as rogues do.
    """
    return pd.concat(_parts(tracks, model, env, labels, read_options), ignore_index=True)


def write_demonstrations(
    tracks: Sources,
    out: str | os.PathLike[str],
    model: RunSource = None,
    env: str = "trip",
    *,
    labels: str | os.PathLike[str] | None = None,
    read_options: ReadOptions = _READ_OPTIONS,
    overwrite: bool = False,
) -> tuple[int, int]:
    """Write `demonstrations` as Parquet or CSV, in memory that stays flat. Gives the numbers of steps and episodes."""
    if not Path(out).name.lower().endswith((".parquet", ".csv", ".csv.gz")):
        raise InputError(f"Can't tell which format to write from {out}. End it in .parquet or .csv.")
    steps = episodes = 0
    with track_writer(out, overwrite=overwrite) as writer:
        for part in _parts(tracks, model, env, labels, read_options):
            writer.write(part)
            steps, episodes = steps + len(part), int(part["episode"].max()) + 1
    return steps, episodes
