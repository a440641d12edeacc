"""Tell going dark from not being heard.

`survey` learns from a whole fleet when and where its export hears, and how often innocent outages come.
`find_silences` then lists each vessel's silences, with what is left of each once innocent causes are taken out.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd
from numba import njit

from darkwake.maps.chart import Chart
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.reception import OUTAGE_H, ClassReception, Reception
from darkwake.tracks.reception_fit import fit_lengths, fit_rates
from darkwake.tracks.silences_coverage import Coverage, read_coverage
from darkwake.tracks.silences_place import Footprint, Reach, find_reach
from darkwake.tracks.silences_scan import POLLS, STILL_KN, ashore, ends_of, scan
from darkwake.tracks.silences_time import CUT_S, DAY_S, Feed, Periods, find_feed, tracks_are_extracts

__all__ = ["CAUSES", "Coverage", "Survey", "find_silences", "read_coverage", "survey"]

CAUSES = {
    "usual_interval": "the vessel always reports this rarely",
    "between_extracts": "the export does not cover this time",
    "feed_outage": "the whole feed was down",
    "heard": "messages without a position show that AIS was on",
    "in_port": "the vessel was in port",
    "left_area": "the vessel left the export's area",
    "out_of_range": "the vessel sailed out of the receivers' range",
}
"""Each innocent cause, in plain words."""

FLEET = 10
"""So many vessels of a class refine its defaults."""

_PASSAGE_KN = 6.0
_STAY_DEG = 0.02
_PRIOR_OUTAGES = 20  # The default lengths weigh as much as this many of the fleet's outages.


@dataclass(frozen=True, eq=False)
class Survey:
    """What a fleet shows about its export."""

    start_s: float
    end_s: float
    """The export's last message, or the end of its coverage if that is later."""
    reception: Reception
    """With the fleet's own rates and lengths of outages, for each class that has enough vessels."""
    feed: Feed
    reach: Reach
    extracts: bool
    """Whether each track is a window of its own, whose end is no silence."""
    coverage: Coverage
    coast: Coast


def survey(
    batches: Iterable[TrackBatch],
    chart: Chart | None = None,
    coverage: Coverage | None = None,
    *,
    reception: Reception | None = None,
    ports: pd.DataFrame | None = None,
) -> Survey:
    """One pass over a fleet. Memory grows with its vessels and their silences, and not with its positions."""
    coast, footprint, coverage = Coast(chart, ports), Footprint(chart), coverage or Coverage()
    track_tables, silence_tables, stretch_tables = [], [], []
    tracks_seen = silences_seen = 0
    start_s, end_s = np.inf, -np.inf
    for batch in batches:
        silences = scan(batch, coast, OUTAGE_H)
        stretches = _unheard_stretches(batch, silences)
        footprint.add(batch)
        track_tables.append(_describe_tracks(batch, silences, coast))
        silence_tables.append(_with_vessels(silences, batch).assign(track=silences["track"] + tracks_seen))
        stretch_tables.append(stretches.assign(silence=stretches["silence"] + silences_seen))
        tracks_seen, silences_seen = tracks_seen + len(batch.tracks), silences_seen + len(silences)
        start_s = min(start_s, track_tables[-1]["first_s"].min(), batch.heard_s.min(initial=np.inf))
        end_s = max(end_s, silences["start_s"].max(), batch.heard_s.max(initial=-np.inf))
    found = Survey(start_s, end_s, reception or Reception(), Feed(), Reach(), False, coverage, coast)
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

    unexplained = _explain(silences, stretches, found, OUTAGE_H)["cause"] == ""
    found = replace(found, reach=find_reach(footprint, silences[unexplained], coast))
    silences = silences.join(_explain(silences, stretches, found, OUTAGE_H))
    last = silences[silences["after"] < 0]
    span_s = last["start_s"].to_numpy() - tracks["first_s"].to_numpy()[last["track"]]
    lasting = span_s >= min(DAY_S, np.median(span_s))  # Stray ids, heard for a moment, say nothing of the export.
    extracts = tracks_are_extracts(span_s[lasting], (last["cause"] == "").to_numpy()[lasting], end_s - start_s)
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
    silences = _with_vessels(scan(batch, survey.coast, shortest_h, until_s), batch)
    stretches = _unheard_stretches(batch, silences)
    explained = silences.join(_explain(silences, stretches, survey, OUTAGE_H))

    outage, track = _is_outage(explained).to_numpy(), silences["track"].to_numpy()
    others = np.bincount(track, outage, len(batch.tracks))[track] - outage
    days = _describe_tracks(batch, silences, survey.coast)["heard_days"].to_numpy()[track]
    fleet = survey.reception.by_vessel(batch.tracks["transponder"])
    mean, shape = np.maximum(fleet["outages_per_day"][track], 1e-9), fleet["outage_shape"][track]
    if min_h != OUTAGE_H:
        explained = silences.join(_explain(silences, stretches, survey, min_h))
    explained["outages_per_day"] = (shape + others) / (shape / mean + days)
    columns = ["track", "before", "after", "start_s", "end_s", "hours", "unexplained_h", "cause", "outages_per_day"]
    return explained.loc[explained["hours"] >= min_h, columns].reset_index(drop=True)


def _with_vessels(silences: pd.DataFrame, batch: TrackBatch) -> pd.DataFrame:
    """Add `vessel_id`, and `goes_on`: the silence is open, but a later hull carries the id, and may be the same one."""
    vessel_id = batch.tracks["vessel_id"].to_numpy(object)[silences["track"]]
    latest_s = (
        silences["start_s"].groupby(pd.factorize(batch.tracks["vessel_id"])[0][silences["track"]]).transform("max")
    )
    return silences.assign(vessel_id=vessel_id, goes_on=(silences["after"] < 0) & (silences["start_s"] < latest_s))


def _unheard_stretches(batch: TrackBatch, silences: pd.DataFrame) -> pd.DataFrame:
    """Each silence, cut at its messages without a position: `silence`, `start_s`, `end_s`."""
    columns = (silences[name].to_numpy() for name in ("track", "start_s", "end_s"))
    return pd.DataFrame(
        dict(zip(("silence", "start_s", "end_s"), _cut(*columns, batch.heard_starts, batch.heard_s), strict=True))
    )


def _explain(silences: pd.DataFrame, stretches: pd.DataFrame, found: Survey, min_h: float) -> pd.DataFrame:
    """`hours`, `unexplained_h` and `cause` for scanned silences."""
    start_s, end_s, usual_s = (silences[name].to_numpy() for name in ("start_s", "end_s", "usual_s"))
    length_s, is_open, chart = end_s - start_s, silences["after"].to_numpy() < 0, found.coast.chart
    of, stretch_s = stretches["silence"].to_numpy(), (stretches["end_s"] - stretches["start_s"]).to_numpy()
    cut_s, down_s, covered = _lost_s(stretches, silences["vessel_id"].to_numpy()[of], found)

    def longest(seconds: np.ndarray) -> np.ndarray:
        most = np.zeros(len(silences))
        np.maximum.at(most, of, seconds)
        return most

    def unless(explained: np.ndarray) -> np.ndarray:
        return np.where(explained, 0.0, length_s)

    unknown = longest(covered) == 0
    vast = (length_s >= CUT_S) & (found.extracts | (found.feed.thin.overlap_s(start_s, end_s) > length_s / 2))
    ended = unknown & (vast | (is_open & found.extracts))
    first, last = ends_of(silences, "before"), ends_of(silences, "after")
    edge = [found.reach.at_edge(ends, usual_s, chart) for ends in (first, last)]
    rim = [found.reach.at_rim(ends, chart) for ends in (first, last)]
    # What each cause would leave. The first to leave too little to count is the one named.
    left_s = {
        "usual_interval": unless(length_s <= POLLS * usual_s),
        "in_port": np.fmin(length_s, silences["passage_nm"].to_numpy() / _PASSAGE_KN * 3600),
        "heard": np.minimum(longest(stretch_s), unless(silences["goes_on"].to_numpy())),
        "left_area": unless(edge[0] & edge[1]),
        "between_extracts": np.minimum(longest(stretch_s - cut_s), unless(ended)),
        "feed_outage": longest(stretch_s - cut_s - down_s),
        "out_of_range": unless((edge[0] | rim[0]) & (edge[1] | rim[1])),
    }
    left = np.array(list(left_s.values()))
    little = (left < min_h * 3600) | (left <= POLLS * usual_s)
    cause = np.where(little.any(axis=0), np.array(list(left_s))[little.argmax(axis=0)], "")
    unexplained_s = np.where(left.min(axis=0) <= POLLS * usual_s, 0.0, left.min(axis=0))
    return pd.DataFrame({"hours": length_s / 3600, "unexplained_h": unexplained_s / 3600, "cause": cause})


def _lost_s(stretches: pd.DataFrame, vessel_id: np.ndarray, found: Survey) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The seconds of each stretch that lie in a cut, and in an outage; and whether coverage was given for it."""
    feed, coverage = found.feed, found.coverage
    start_s, end_s = stretches["start_s"].to_numpy(), stretches["end_s"].to_numpy()
    cut_s, down_s, covered = np.zeros((3, len(stretches)))
    groups: list[tuple[np.ndarray, Periods | None]] = [(np.arange(len(stretches)), coverage.fleet)]
    if coverage.vessels:
        rows_of = stretches.groupby(vessel_id).indices
        groups += [(rows, coverage.vessels[vessel]) for vessel, rows in rows_of.items() if vessel in coverage.vessels]
    for rows, periods in groups:
        # A cut that the fleet shows, in a period that the user says is covered, was an outage.
        cuts = feed.cuts | feed.empty if periods is None else ~periods
        cut_s[rows], covered[rows] = cuts.overlap_s(start_s[rows], end_s[rows]), periods is not None
        down_s[rows] = (cuts | feed.cuts | feed.outages).overlap_s(start_s[rows], end_s[rows]) - cut_s[rows]
    return cut_s, down_s + feed.blind.end_overlap_s(start_s, end_s), covered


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
def _cut(
    track: np.ndarray, start_s: np.ndarray, end_s: np.ndarray, heard_starts: np.ndarray, heard_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stretches of under half an hour are left out, but for each silence's last."""
    of, starts, ends = [0][:0], [0.0][:0], [0.0][:0]
    for k in range(len(track)):
        times, since = heard_s[heard_starts[track[k]] : heard_starts[track[k] + 1]], start_s[k]
        for time in times[np.searchsorted(times, since, side="right") : np.searchsorted(times, end_s[k])]:
            if time - since >= 1800:
                of.append(k)
                starts.append(since)
                ends.append(time)
            since = time
        of.append(k)
        starts.append(since)
        ends.append(end_s[k])
    return np.array(of), np.array(starts), np.array(ends)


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
