"""Find each stretch without positions, and say what the vessel was doing at its two ends."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from darkwake.maps.chart import Chart
from darkwake.maps.geodesy import distance_nm, offset
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast

UNDER_WAY_KN = 3.0
"""From this speed, a vessel is going where its course points."""
STILL_KN = 0.5
"""Below this speed, a vessel may be tied up."""
POLLS = 3.25
"""A silence of up to this many usual intervals is a missed poll or two."""

_PORT_NM = 3.0  # Listed ports are points, often a mile or two from the quay.
_BEACH_NM = 2.0  # Most fishing harbours are in no list, and the bundled coast is this far out.
_APPROACH_NM = 20.0  # To which is added the run between two reports.
_FARTHEST_NM = 45.0
_LINE_NM = 10.0
_VMS_S = 7200.0
_NEIGHBOURS = 5
_FEWEST_INTERVALS = 4


class Ends(NamedTuple):
    """One end of each of some silences. The course points into the silence: at the later end, it is reversed."""

    lon: np.ndarray
    lat: np.ndarray
    speed_kn: np.ndarray
    course_deg: np.ndarray

    def ahead(self, run_nm: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        course = np.radians(self.course_deg)
        return offset(self.lon, self.lat, run_nm * np.sin(course), run_nm * np.cos(course))

    def within_reach(self, usual_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each vessel would be after missing a few reports."""
        return self.ahead(self.speed_kn * (1.2 * usual_s + np.clip(4 * usual_s, 900, 3600)) / 3600)

    def entering(self, chart: Chart | None) -> np.ndarray:
        """Whether each vessel is by the zone's border and not on its way out, which is what going dark looks like."""
        if chart is None:
            return np.zeros(len(self.lon), bool)
        here = chart.grid.between(chart.border_nm, self.lon, self.lat)
        closing = chart.grid.between(chart.border_nm, *self.ahead(1.0)) < here
        by_line = (np.abs(here) <= _LINE_NM) & chart.grid.covers(self.lon, self.lat)
        return by_line & np.where(self.speed_kn >= UNDER_WAY_KN, closing, here > 0)

    def where(self, chosen: np.ndarray) -> "Ends":
        return Ends(*(column[chosen] for column in self))


def ends_of(silences: pd.DataFrame, side: str) -> Ends:
    """The `before` or `after` end of scanned silences. An open silence has its first end twice."""
    return Ends(*(silences[f"{side}_{name}"].to_numpy() for name in Ends._fields))


def scan(batch: TrackBatch, coast: Coast, min_h: float, until_s: float = np.inf) -> pd.DataFrame:
    """Each silence of at least `min_h`, and the one after each track's last position, which ends at `until_s`.

    `usual_s` is how often the vessel reports anyway, and `passage_nm` how far it is shown to have sailed in a silence
    with an end in port (else NaN).
    """
    track, before, after, usual_s = _scan(batch.starts, batch.time_s, min_h * 3600, until_s)
    is_open = after < 0
    columns = {
        "track": track,
        "before": before,
        "after": after,
        "start_s": batch.time_s[before],
        "end_s": np.where(is_open, until_s, batch.time_s[after]),
        "usual_s": np.where(
            np.isnan(usual_s), _VMS_S * (batch.tracks["transponder"] == "VMS").to_numpy()[track], usual_s
        ),
    }
    pair = []
    for side, rows, turn in (("before", before, 0.0), ("after", np.where(is_open, before, after), 180.0 * ~is_open)):
        course_deg = batch.course_deg[rows] + turn
        speed_kn = np.where(np.isnan(course_deg), 0.0, np.nan_to_num(batch.speed_kn[rows]))
        pair.append(Ends(batch.lon[rows], batch.lat[rows], speed_kn, np.nan_to_num(course_deg) % 360))
        columns |= {f"{side}_{name}": column for name, column in pair[-1]._asdict().items()}
    columns["passage_nm"] = _passage_nm(pair[0], pair[1], is_open, columns["usual_s"], coast)
    return pd.DataFrame(columns)


def ashore(lon: np.ndarray, lat: np.ndarray, coast: Coast) -> np.ndarray:
    """Whether a vessel that lies still at each position is in a harbour, listed or not."""
    return (coast.shore_nm(lon, lat) <= _BEACH_NM) | np.isfinite(coast.nearest_port(lon, lat, _PORT_NM)[0])


def _passage_nm(first: Ends, last: Ends, is_open: np.ndarray, usual_s: np.ndarray, coast: Coast) -> np.ndarray:
    approach_nm = np.minimum(_APPROACH_NM + np.maximum(first.speed_kn, last.speed_kn) * usual_s / 3600, _FARTHEST_NM)
    moved_nm = distance_nm(first.lon, first.lat, last.lon, last.lat)
    (first_in, first_making), (last_in, last_making) = (_harbour(ends, approach_nm, coast) for ends in (first, last))
    # A boat that is lost on its way in, and found on its way out, was in port in between.
    called = (first_in | first_making) & (last_in | last_making) & (is_open | (moved_nm <= approach_nm))
    return np.where(called, 0.0, np.where(first_in | last_in, moved_nm, np.nan))


def _harbour(ends: Ends, approach_nm: np.ndarray, coast: Coast) -> tuple[np.ndarray, np.ndarray]:
    """Whether each end is in a harbour and not bound for sea, and whether it is making for one that is close by."""
    inside, making = np.zeros((2, len(ends.lon)), bool)
    shore_nm = coast.shore_nm(ends.lon, ends.lat)
    near = shore_nm <= approach_nm
    ends, shore_nm = ends.where(near), shore_nm[near]
    port_nm, _ = coast.nearest_port(ends.lon, ends.lat, _FARTHEST_NM)
    ahead = ends.ahead(0.5)
    port_ahead_nm, _ = coast.nearest_port(*ahead, _FARTHEST_NM)
    under_way = ends.speed_kn >= UNDER_WAY_KN
    to_port = (port_nm <= approach_nm[near]) & (port_ahead_nm < port_nm - 0.35)
    to_beach = (shore_nm <= _BEACH_NM) & (coast.shore_nm(*ends.ahead(_BEACH_NM)) <= shore_nm / 2)
    in_port = (port_nm <= _PORT_NM) & (~under_way | (port_ahead_nm < port_nm))
    inside[near] = in_port | ((shore_nm <= _BEACH_NM) & (ends.speed_kn < 2 * STILL_KN))
    making[near] = (under_way & to_port) | to_beach | (port_nm <= _PORT_NM)
    return inside, making


@njit(cache=True, nogil=True)
def _scan(
    starts: np.ndarray, time_s: np.ndarray, min_s: float, until_s: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    tracks, befores, afters, usuals = [0][:0], [0][:0], [0][:0], [0.0][:0]
    scratch = np.empty(2 * _NEIGHBOURS + 1)
    for track in range(len(starts) - 1):
        first = starts[track]
        stop = first + np.searchsorted(time_s[first : starts[track + 1]], until_s, side="right")
        typical_s = _rare_interval_s(time_s[first:stop], min_s / POLLS)
        for row in range(first, stop):
            if row + 1 == stop or time_s[row + 1] - time_s[row] >= min_s:
                tracks.append(track)
                befores.append(row)
                afters.append(row + 1 if row + 1 < stop else -1)
                nearby_s = _nearby_interval_s(time_s[first:stop], row - first, scratch)
                usuals.append(max(typical_s, min(nearby_s, _VMS_S)) if stop - first > _FEWEST_INTERVALS else np.nan)
    return np.array(tracks), np.array(befores), np.array(afters), np.array(usuals)


@njit(cache=True)
def _rare_interval_s(time_s: np.ndarray, rare_s: float) -> float:
    """The median interval if it is at least `rare_s`, else 0: counting spares most tracks the sort."""
    rare = 0
    for row in range(1, len(time_s)):
        rare += time_s[row] - time_s[row - 1] >= rare_s
    return np.median(time_s[1:] - time_s[:-1]) if 2 * rare >= len(time_s) else 0.0


@njit(cache=True)
def _nearby_interval_s(time_s: np.ndarray, row: int, steps: np.ndarray) -> float:
    """The median of the intervals around the one after `row`: a feed may be dense inshore and two-hourly beyond."""
    first, count = max(row - _NEIGHBOURS, 0), 0
    for k in range(first, min(row + _NEIGHBOURS + 1, len(time_s) - 1)):
        place, count = count, count + 1
        while place and steps[place - 1] > time_s[k + 1] - time_s[k]:
            steps[place], place = steps[place - 1], place - 1
        steps[place] = time_s[k + 1] - time_s[k]
    return steps[(count - 1) // 2] if count else 0.0
