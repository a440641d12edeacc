"""The innocent causes of silence, and how much of a silence each leaves unexplained."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numba import njit

from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.reception import Reception
from darkwake.tracks.silences_area import at_edge
from darkwake.tracks.silences_coverage import Coverage
from darkwake.tracks.silences_range import Rim
from darkwake.tracks.silences_scan import POLLS, ends_of
from darkwake.tracks.silences_time import CUT_S, Feed, Periods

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

_PASSAGE_KN = 6.0


@dataclass(frozen=True, eq=False)
class Survey:
    """What a fleet shows about its export."""

    start_s: float
    end_s: float
    """The export's last message, or the end of its coverage if that is later."""
    reception: Reception
    """With the fleet's own rates and lengths of outages, for each class that has enough vessels."""
    feed: Feed
    edges: np.ndarray
    """For each of `silences_area.Sides`, where the export was cut; NaN if it wasn't."""
    rim: Rim | None
    """Where vessels pass out of the receivers' range, if they are seen to."""
    extracts: bool
    """Whether each track is a window of its own, whose end is no silence."""
    coverage: Coverage
    coast: Coast


def with_vessels(silences: pd.DataFrame, batch: TrackBatch) -> pd.DataFrame:
    """Add `vessel_id`, and `goes_on`: the silence is open, but a later hull carries the id, and may be the same one."""
    track, start_s, ids = silences["track"].to_numpy(), silences["start_s"].to_numpy(), batch.tracks["vessel_id"]
    vessel, latest_s = pd.factorize(ids)[0][track], np.full(len(ids), -np.inf)
    np.maximum.at(latest_s, vessel, start_s)
    goes_on = (silences["after"].to_numpy() < 0) & (start_s < latest_s[vessel])
    return silences.assign(vessel_id=ids.array.take(track), goes_on=goes_on)


def unheard_stretches(batch: TrackBatch, silences: pd.DataFrame) -> pd.DataFrame:
    """Each silence, cut at its messages without a position: `silence`, `start_s`, `end_s`."""
    track, start_s, end_s = (silences[name].to_numpy() for name in ("track", "start_s", "end_s"))
    of, start_s, end_s = _cut(track, start_s, end_s, batch.heard_starts, batch.heard_s)
    return pd.DataFrame({"silence": of, "start_s": start_s, "end_s": end_s})


def explain(silences: pd.DataFrame, stretches: pd.DataFrame, found: Survey, min_h: float) -> pd.DataFrame:
    """`hours`, `unexplained_h` and `cause` for scanned silences."""
    start_s, end_s, usual_s = (silences[name].to_numpy() for name in ("start_s", "end_s", "usual_s"))
    length_s, is_open, chart = end_s - start_s, silences["after"].to_numpy() < 0, found.coast.chart
    of, stretch_s = stretches["silence"].to_numpy(), (stretches["end_s"] - stretches["start_s"]).to_numpy()
    cut_s, down_s, covered = _lost_s(stretches, silences["vessel_id"], found)

    def longest(seconds: np.ndarray) -> np.ndarray:
        most = np.zeros(len(silences))
        np.maximum.at(most, of, seconds)
        return most

    def unless(explained: np.ndarray) -> np.ndarray:
        return np.where(explained, 0.0, length_s)

    unknown = longest(covered) == 0
    unwatched_s = found.feed.nobody.overlap_s(start_s, end_s) * (is_open & unknown)
    vast = (length_s - unwatched_s >= CUT_S) & (
        found.extracts | (found.feed.thin.overlap_s(start_s, end_s) > length_s / 2)
    )
    ended = unknown & (vast | (is_open & found.extracts))
    first, last = ends_of(silences, "before"), ends_of(silences, "after")
    edge = [at_edge(found.edges, ends, usual_s, chart) for ends in (first, last)]
    rim = [
        found.rim.holds(ends, usual_s, found.coast) if found.rim else np.zeros_like(is_open) for ends in (first, last)
    ]
    # What each cause would leave. The first to leave too little to count is the one named.
    left_s = {
        "usual_interval": unless(length_s <= POLLS * usual_s),
        "in_port": np.fmin(length_s, silences["passage_nm"].to_numpy() / _PASSAGE_KN * 3600),
        "heard": np.minimum(longest(stretch_s), unless(silences["goes_on"].to_numpy())),
        "left_area": unless(edge[0] & edge[1]),
        "between_extracts": np.minimum(longest(stretch_s - cut_s), unless(ended) - unwatched_s * ~ended),
        "feed_outage": longest(stretch_s - cut_s - down_s),
        "out_of_range": unless((edge[0] | rim[0]) & (edge[1] | rim[1])),
    }
    left = np.array(list(left_s.values()))
    little = (left < min_h * 3600) | (left <= POLLS * usual_s)
    cause = pd.array([*left_s, ""], "str").take(np.where(little.any(axis=0), little.argmax(axis=0), len(left_s)))
    unexplained_s = np.where(left.min(axis=0) <= POLLS * usual_s, 0.0, left.min(axis=0))
    return pd.DataFrame({"hours": length_s / 3600, "unexplained_h": unexplained_s / 3600, "cause": cause})


def _lost_s(stretches: pd.DataFrame, vessel_id: pd.Series, found: Survey) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The seconds of each stretch that lie in a cut, and in an outage; and whether coverage was given for it."""
    feed, coverage = found.feed, found.coverage
    start_s, end_s = stretches["start_s"].to_numpy(), stretches["end_s"].to_numpy()
    cut_s, down_s, covered = np.zeros((3, len(stretches)))
    groups: list[tuple[np.ndarray, Periods | None]] = [(np.arange(len(stretches)), coverage.fleet)]
    if coverage.vessels:
        rows_of = stretches.groupby(vessel_id.array.take(stretches["silence"])).indices
        groups += [(rows, coverage.vessels[vessel]) for vessel, rows in rows_of.items() if vessel in coverage.vessels]
    for rows, periods in groups:
        # A cut that the fleet shows, in a period that the user says is covered, was an outage.
        cuts = feed.cuts | feed.empty if periods is None else ~periods
        cut_s[rows], covered[rows] = cuts.overlap_s(start_s[rows], end_s[rows]), periods is not None
        down_s[rows] = (cuts | feed.cuts | feed.outages).overlap_s(start_s[rows], end_s[rows]) - cut_s[rows]
    return cut_s, down_s + feed.blind.end_overlap_s(start_s, end_s), covered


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
