"""Rank a user's tracks, and write the result."""

import json
import os
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from darkwake.agents.runs import RunSource, load_run
from darkwake.files import InputError, check_free, new_folder
from darkwake.scoring.labels import against_labels, read_labels
from darkwake.scoring.licences import Licences, read_licences
from darkwake.scoring.methods import Method, meet_fleet, method_for
from darkwake.scoring.record import iso_time, record_of
from darkwake.scoring.results import Ranking, RankOptions
from darkwake.scoring.setting import Setting
from darkwake.scoring.tables import Tables, batch_tables, whole_tables
from darkwake.tracks import Fleet, ReadOptions, open_tracks
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.period_tables import TIME_OF_DAY
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.reading.side_tables import parse_times
from darkwake.tracks.silences import find_silences, look_over, read_coverage, survey_of
from darkwake.tracks.writing import write_csv

_OPTIONS, _READ_OPTIONS = RankOptions(), ReadOptions()
_OPTIONAL_FILES = ("steps.csv", "fishing.csv", "report.html")


def _seconds(
    time: datetime | str | None, option: str, read: ReadOptions, otherwise: float, *, whole_day: bool = False
) -> float:
    if time is None:
        return otherwise
    parsed = parse_times(pd.Series([str(time)]), time_format=read.day_order, where=option).iloc[0]
    if pd.isna(parsed):
        raise InputError(f"{option} is empty. Give a time like 2024-03-15 or 2024-03-15T08:30.")
    return parsed.timestamp() + (86400 - 1e-3) * (whole_day and not re.search(TIME_OF_DAY, str(time)))


def _of_types(tracks: pd.DataFrame, ship_types: tuple[str, ...]) -> np.ndarray:
    wanted = [kind.strip().lower() for kind in ship_types]
    return tracks["ship_type"].replace("", "unknown").str.lower().isin(wanted).to_numpy() | (not wanted)


def _check_fleet(
    fleet: Fleet, options: RankOptions, licences: Licences | None, since_s: float, as_of_s: float
) -> list[str]:
    """Refuse options that miss the tracks altogether, and give notes on those that miss in part."""
    ids, period = set(fleet.tracks["vessel_id"]), " to ".join(iso_time(time_s) or "?" for time_s in fleet.span_s)
    if not ids:
        raise InputError("The tracks hold no vessel. Check that they are the right files.")
    if since_s > fleet.span_s[1] or as_of_s < fleet.span_s[0]:
        raise InputError(f"The tracks run from {period}, outside the period of --since and --as-of. Change those.")
    if not _of_types(fleet.tracks, options.ship_types).any():
        types = ", ".join(sorted(set(fleet.tracks["ship_type"].replace("", "unknown")))[:20])
        raise InputError(f"No vessel has the --ship-type {' or '.join(options.ship_types)}. The tracks have: {types}.")
    notes = [f"No track has the muted id {vessel}." for vessel in options.muted if vessel not in ids]
    return notes + (licences.check(ids, str(options.licences)) if licences else [])


def _shortlist(fleet: Fleet, ids: pd.Series, as_of_s: float) -> TrackBatch:
    batches = fleet.batches(holding=[*ids, fleet.tracks["vessel_id"].iloc[0]])  # One at least, for its columns.
    chosen = (batch.select(batch.tracks["vessel_id"].isin(ids)).between(None, as_of_s) for batch in batches)
    return TrackBatch.from_frame(pd.concat([batch.to_frame() for batch in chosen]))


def rank_tracks(
    tracks: Sources,
    model: RunSource = None,
    options: RankOptions = _OPTIONS,
    read_options: ReadOptions = _READ_OPTIONS,
    method: Method | None = None,
    *,
    cluster: str | None = None,
) -> Ranking:
    """Rank files, folders, globs or a DataFrame with a run; by default the bundled Senegal model.

    `method` is a way of scoring of your own, in place of the one that `options` names. `cluster` is the address of
    a Dask scheduler.
    """
    run = load_run(model)
    since_s, as_of_s = (
        _seconds(options.since, "--since", read_options, -np.inf),
        _seconds(options.as_of, "--as-of", read_options, np.inf, whole_day=True),
    )
    if since_s > as_of_s:
        raise InputError("--since is later than --as-of. Swap them.")
    licences = None if options.licences is None else read_licences(options.licences, read_options)
    coverage = None if options.coverage is None else read_coverage(options.coverage, read_options)
    labels = None if options.labels is None else read_labels(options.labels)
    method = method or method_for(run, options, licences)

    # A batch for each core does better than two cores on one small product.
    with open_tracks(tracks, read_options, cluster=cluster) as fleet, threadpool_limits(1, "blas"):
        notes = fleet.notes + _check_fleet(fleet, options, licences, since_s, as_of_s)
        notes += meet_fleet(method, fleet.tracks)
        coast, cut_short = Coast(run.chart), as_of_s < fleet.span_s[1]

        def known(batch: TrackBatch) -> TrackBatch:
            return batch.between(None, as_of_s) if cut_short else batch

        looks = fleet.map(lambda batch: look_over(known(batch), coast), "Surveying tracks")
        surveyed = survey_of(looks, coast, coverage, run.recipe.reception)
        end_s = min(as_of_s, max(surveyed.end_s, fleet.span_s[1]))

        def score(batch: TrackBatch) -> Tables:
            batch = known(batch.select(_of_types(batch.tracks, options.ship_types)) if options.ship_types else batch)
            setting, silences = Setting.of(batch, run.chart), find_silences(batch, surveyed, as_of=end_s)
            return batch_tables(setting, silences, method(setting, silences, since_s), since_s, set(options.muted))

        tables = whole_tables(list(fleet.map(score, "Scoring tracks")), method.ranker)
        vessels = tables["vessels"]
        shortlist = _shortlist(fleet, vessels.dropna(subset="score")["vessel_id"].head(options.shortlist), as_of_s)

    if vessels["reasons"].str.contains("off the chart").all():
        notes.append(f"No track is on the chart of {run.chart.name}. Train a model on a chart of your own zone.")
    record = record_of(fleet, run, options, read_options, method.ranker, max(since_s, fleet.span_s[0]), end_s)
    record["notes"] = notes
    if labels is not None:
        record["labels"] = against_labels(vessels, *labels, str(options.labels))
    return Ranking(**tables, shortlist=shortlist, record=record, run=run)


def write_ranking(
    ranking: Ranking, out: str | os.PathLike[str], *, report: bool = True, overwrite: bool = False
) -> None:
    """Write the tables and `record.json` into a folder, and unless told not to, `report.html`."""
    from darkwake.scoring.report import write_incidents_geojson, write_report

    earlier = _OPTIONAL_FILES if (Path(out) / "record.json").exists() else ()  # They would pass for this ranking's.
    with new_folder(out, overwrite=overwrite, obsolete=earlier) as folder:
        write_csv(ranking.vessels, folder / "ranking.csv")
        write_csv(ranking.incidents, folder / "incidents.csv")
        write_incidents_geojson(ranking.incidents, folder / "incidents.geojson")
        write_csv(ranking.silences.round({"hours": 2, "unexplained_h": 2, "score": 3}), folder / "silences.csv")
        if ranking.steps is not None:
            write_csv(ranking.steps, folder / "steps.csv")
        if ranking.fishing is not None:
            write_csv(ranking.fishing, folder / "fishing.csv")
        (folder / "record.json").write_text(json.dumps(ranking.record, indent=2) + "\n", encoding="utf-8")
        if report:
            write_report(ranking, folder / "report.html")


def rank(
    tracks: Sources,
    out: str | os.PathLike[str],
    model: RunSource = None,
    options: RankOptions = _OPTIONS,
    read_options: ReadOptions = _READ_OPTIONS,
    *,
    report: bool = True,
    cluster: str | None = None,
    overwrite: bool = False,
) -> Ranking:
    """`darkwake rank`: `rank_tracks`, then `write_ranking`."""
    check_free(out, overwrite=overwrite)
    ranking = rank_tracks(tracks, model, options, read_options, cluster=cluster)
    write_ranking(ranking, out, report=report, overwrite=overwrite)
    return ranking
