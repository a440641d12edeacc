"""Tell going dark from not being heard.

`survey` learns from a whole fleet when and where its export hears, and how often innocent outages come.
`find_silences` then lists each vessel's silences, with what is left of each once innocent causes are taken out.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from darkwake.maps.chart import Chart
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.reception import OUTAGE_H, ClassReception, Reception
from darkwake.tracks.reception_fit import fit_lengths, fit_rates
from darkwake.tracks.silences_area import NO_EDGES, at_edge, extents_of, find_edges
from darkwake.tracks.silences_causes import CAUSES, Survey, explain, unheard_stretches, with_vessels
from darkwake.tracks.silences_coverage import Coverage, read_coverage
from darkwake.tracks.silences_range import NO_SAMPLE, Sample, find_rim
from darkwake.tracks.silences_scan import POLLS, STILL_KN, UNDER_WAY_KN, Ends, ashore, ends_of, scan
from darkwake.tracks.silences_time import DAY_S, Feed, find_feed, tracks_are_extracts

__all__ = ["CAUSES", "Coverage", "Survey", "find_silences", "look_over", "read_coverage", "survey", "survey_of"]

FLEET = 10
"""So many vessels of a class refine its defaults."""

_STAY_DEG = 0.02
_PRIOR_OUTAGES = 20  # The default lengths weigh as much as this many of the fleet's outages.


class Look(NamedTuple):
    """What a survey needs of one batch. Tracks and silences are counted within it."""

    tracks: pd.DataFrame
    silences: pd.DataFrame
    stretches: pd.DataFrame
    extents: np.ndarray
    sample: Sample
    start_s: float
    end_s: float


def look_over(batch: TrackBatch, coast: Coast) -> Look:
    """The part of a survey that reads positions. Any thread or machine can do it."""
    silences = scan(batch, coast, OUTAGE_H)
    tracks = _describe_tracks(batch, silences, coast)
    return Look(
        tracks,
        with_vessels(silences, batch),
        unheard_stretches(batch, silences),
        extents_of(batch, coast.chart),
        Sample.of(batch),
        min(batch.heard_s.min(initial=np.inf), tracks["first_s"].min()),
        max(batch.heard_s.max(initial=-np.inf), silences["start_s"].max()),
    )


def survey(
    batches: Iterable[TrackBatch],
    chart: Chart | None = None,
    coverage: Coverage | None = None,
    *,
    reception: Reception | None = None,
    ports: pd.DataFrame | None = None,
) -> Survey:
    """One pass over a fleet. Memory grows with its vessels and their silences, and not with its positions."""
    coast = Coast(chart, ports)
    return survey_of((look_over(batch, coast) for batch in batches), coast, coverage, reception)


def survey_of(
    looks: Iterable[Look], coast: Coast, coverage: Coverage | None = None, reception: Reception | None = None
) -> Survey:
    """The survey of a fleet, from a look at each of its batches."""
    sample, coverage, chart = NO_SAMPLE, coverage or Coverage(), coast.chart
    track_tables, silence_tables, stretch_tables, extents = [], [], [], []
    tracks_seen = silences_seen = 0
    start_s, end_s = np.inf, -np.inf
    for look in looks:
        sample = sample.joined(look.sample, tracks_seen)
        extents.append(look.extents)
        track_tables.append(look.tracks)
        silence_tables.append(look.silences.assign(track=look.silences["track"] + tracks_seen))
        stretch_tables.append(look.stretches.assign(silence=look.stretches["silence"] + silences_seen))
        tracks_seen, silences_seen = tracks_seen + len(look.tracks), silences_seen + len(look.silences)
        start_s, end_s = min(start_s, look.start_s), max(end_s, look.end_s)
    found = Survey(start_s, end_s, reception or Reception(), Feed(), NO_EDGES, None, False, coverage, coast)
    if not silences_seen:
        return found
    tracks, silences, stretches = (
        pd.concat(tables, ignore_index=True) for tables in (track_tables, silence_tables, stretch_tables)
    )
    found = replace(
        found,
        feed=find_feed(tracks["first_s"].dropna().to_numpy(), silences),
        end_s=coverage.end_of_export(start_s, end_s),
    )
    silences["end_s"], stretches["end_s"] = (table["end_s"].clip(upper=found.end_s) for table in (silences, stretches))

    unexplained = explain(silences, stretches, found, OUTAGE_H)["cause"] == ""
    found = _with_limits(found, silences[unexplained], np.concatenate(extents), sample)
    silences = silences.join(explain(silences, stretches, found, OUTAGE_H))
    last = silences[silences["after"] < 0]
    span_s = last["start_s"].to_numpy() - tracks["first_s"].to_numpy()[last["track"]]
    lasting = span_s >= min(DAY_S, np.median(span_s))  # Stray ids, heard for a moment, say nothing of the export.
    ends, vanished = ends_of(last, "before"), (last["cause"] == "").to_numpy()
    entering = ends.entering(chart) & (ends.speed_kn >= UNDER_WAY_KN)
    extracts = tracks_are_extracts(span_s[lasting], vanished[lasting], entering[lasting], end_s - start_s)
    return replace(found, extracts=extracts, reception=_refine(found.reception, tracks, silences[_is_outage(silences)]))


def find_silences(
    batch: TrackBatch,
    survey: Survey,
    chart: Chart | None = None,
    min_h: float = OUTAGE_H,
    as_of: float | datetime | None = None,
) -> pd.DataFrame:
    """One row for each stretch of at least `min_h` without a position, in order of track and time.

    The last may be open: it runs to the end of the export, or to `as_of` (seconds since 1970, or a time), after which
    nothing is looked at. `chart` is the survey's unless given.

    | column | meaning |
    |---|---|
    | `track`, `before`, `after` | rows in the batch; `after` is -1 if the silence is open |
    | `start_s`, `end_s`, `hours` | from one position to the next |
    | `unexplained_h` | the longest stretch without any message, less the time that has an innocent cause |
    | `cause` | one of `CAUSES` if less than `min_h` is unexplained, else empty |
    | `outages_per_day` | innocent outages expected of this vessel for each day heard at sea, without this silence |
    """
    if chart is not None and chart is not survey.coast.chart:
        survey = replace(survey, coast=Coast(chart, survey.coast.ports))
    until_s = (
        survey.end_s if as_of is None else pd.Timestamp(as_of).timestamp() if isinstance(as_of, datetime) else as_of
    )
    shortest_h = min(min_h, OUTAGE_H)
    silences = with_vessels(scan(batch, survey.coast, shortest_h, until_s), batch)
    stretches = unheard_stretches(batch, silences)
    explained = silences.join(explain(silences, stretches, survey, OUTAGE_H))

    outage, track = _is_outage(explained).to_numpy(), silences["track"].to_numpy()
    others = np.bincount(track, outage, len(batch.tracks))[track] - outage
    days = _describe_tracks(batch, silences, survey.coast)["heard_days"].to_numpy()[track]
    fleet = survey.reception.by_vessel(batch.tracks["transponder"])
    mean, shape = np.maximum(fleet["outages_per_day"][track], 1e-9), fleet["outage_shape"][track]
    if min_h != OUTAGE_H:
        explained = silences.join(explain(silences, stretches, survey, min_h))
    explained["outages_per_day"] = (shape + others) / (shape / mean + days)
    columns = ["track", "before", "after", "start_s", "end_s", "hours", "unexplained_h", "cause", "outages_per_day"]
    return explained.loc[explained["hours"] >= min_h, columns].reset_index(drop=True)


def _with_limits(found: Survey, silences: pd.DataFrame, extents: np.ndarray, sample: Sample) -> Survey:
    """Add the export's area and the receivers' range, from the silences that nothing else explains."""
    track, usual_s, closed = (
        silences["track"].to_numpy(),
        silences["usual_s"].to_numpy(),
        silences["after"].to_numpy() >= 0,
    )
    first, last, chart = ends_of(silences, "before"), ends_of(silences, "after"), found.coast.chart
    both = Ends(*np.hstack([first, last]))
    edges = find_edges(extents, both, np.tile(usual_s, 2), np.tile(track, 2), chart)
    left = (at_edge(edges, first, usual_s, chart) | at_edge(edges, last, usual_s, chart))[closed]
    rim = find_rim(sample, first.where(closed), last.where(closed), track[closed], left, found.coast)
    return replace(found, edges=edges, rim=rim)


def _is_outage(silences: pd.DataFrame) -> pd.Series:
    """The silences that the reception model's outages stand for."""
    at_sea = silences["cause"].isin(["", "heard"]) & silences["passage_nm"].isna()
    return at_sea & (silences["after"] >= 0) & (silences["hours"] >= OUTAGE_H)


def _describe_tracks(batch: TrackBatch, silences: pd.DataFrame, coast: Coast) -> pd.DataFrame:
    """For each track: `transponder`, `first_s`, and `heard_days` at sea up to its open silence."""
    count, track = len(batch.tracks), silences["track"].to_numpy()
    is_open, length_s = silences["after"].to_numpy() < 0, (silences["end_s"] - silences["start_s"]).to_numpy()
    first_s, last_s, stops = np.full(count, np.nan), np.full(count, np.nan), batch.starts[:-1].copy()
    first_s[track[is_open]] = batch.time_s[batch.starts[track[is_open]]]
    last_s[track[is_open]], stops[track[is_open]] = silences["start_s"][is_open], silences["before"][is_open] + 1
    lost = ~is_open & (length_s >= OUTAGE_H * 3600) & (length_s > POLLS * silences["usual_s"].to_numpy())
    stayer, row, stay_s = _stays(batch.starts, stops, batch.time_s, batch.lon, batch.lat, batch.speed_kn)
    moored_s = np.bincount(stayer, stay_s * ashore(batch.lon[row], batch.lat[row], coast), count)
    heard_s = np.nan_to_num(last_s - first_s) - np.bincount(track[lost], length_s[lost], count) - moored_s
    columns = {"transponder": batch.tracks["transponder"].to_numpy(), "first_s": first_s}
    return pd.DataFrame(columns | {"heard_days": np.maximum(heard_s, 0) / DAY_S})


def _refine(default: Reception, tracks: pd.DataFrame, outages: pd.DataFrame) -> Reception:
    counts = np.bincount(outages["track"], minlength=len(tracks))

    def refined(settings: ClassReception, of_class: pd.Series) -> ClassReception:
        chosen = (of_class & (tracks["heard_days"] > 0)).to_numpy()
        if chosen.sum() < FLEET:
            return settings
        prior = settings.outages_per_day, settings.outage_shape
        per_day, shape = fit_rates(counts[chosen], tracks["heard_days"].to_numpy()[chosen], prior)
        hours = outages["hours"].to_numpy()[chosen[outages["track"]]]
        lengths = np.array([settings.outage_h, settings.outage_spread])
        if len(hours):
            lengths += (fit_lengths(hours) - lengths) * len(hours) / (len(hours) + _PRIOR_OUTAGES)
        outage_h, spread = lengths.tolist()
        return replace(settings, outages_per_day=per_day, outage_shape=shape, outage_h=outage_h, outage_spread=spread)

    is_b, is_vms = tracks["transponder"] == "B", tracks["transponder"] == "VMS"
    return Reception(
        refined(default.class_a, ~is_b & ~is_vms), refined(default.class_b, is_b), refined(default.vms, is_vms)
    )


@njit(cache=True, nogil=True)
def _stays(
    starts: np.ndarray, stops: np.ndarray, time_s: np.ndarray, lon: np.ndarray, lat: np.ndarray, speed_kn: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each place where a vessel was heard lying still: the track, a row there, and the seconds."""
    tracks, rows, seconds = [0][:0], [0][:0], [0.0][:0]
    for track in range(len(stops)):
        place = -1
        for row in range(starts[track], stops[track] - 1):
            step_s = time_s[row + 1] - time_s[row]
            if speed_kn[row] < STILL_KN and step_s < OUTAGE_H * 3600:
                if place < 0 or abs(lon[row] - lon[place]) + abs(lat[row] - lat[place]) > _STAY_DEG:
                    place = row
                    tracks.append(track)
                    rows.append(row)
                    seconds.append(0.0)
                seconds[-1] += step_s
    return np.array(tracks), np.array(rows), np.array(seconds)
