"""Apparent fishing in plain sight where it is forbidden, which no lawful policy does and no rogue one either."""

from functools import lru_cache

import numpy as np
import pandas as pd
import shapely

from darkwake.effort.hours import leg_hours
from darkwake.maps import Chart
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.scoring.incidents import FOREIGN, incidents_between
from darkwake.scoring.ranker import Ranker
from darkwake.scoring.setting import Setting
from darkwake.scoring.work import WORK_H, Detectors, Work, declared_other

LISTED_H, OPEN_WATCH_H, OPEN_INSPECT_H = WORK_H / 2, WORK_H, 3 * WORK_H
"""Hours of apparent fishing in forbidden waters that make an incident, and that earn each tier."""
STRETCH_COLUMNS = ["track", "kind", "start_s", "end_s", "fishing_h", "lon", "lat"]
_HARBOUR_NM = 3.0
_CLOSED_MARGIN_NM = 1.0
_BREAK_H = 24.0
_FOREIGN_REACH = 0.1
"""How far a foreign flag's score can rise from `watch` towards `inspect`: it may well hold a licence."""


def margin_nm(chart: Chart) -> float:
    """How far the true border may be from the chart's."""
    return 3.0 if chart.approximate else 1.0


@lru_cache(maxsize=4)
def _shared_waters(chart: Chart) -> bytes:
    """Joint and disputed areas, where another state's licence may hold, with the margin around them.

    As WKB, since two threads can't query one geometry at once.
    """
    outlines = [area.outline for area in chart.areas if area.kind in ("joint", "disputed")]
    shortest_deg_nm = NM_PER_DEG * np.cos(np.radians(max(-chart.grid.south, chart.grid.north)))
    coarse = shapely.simplify(shapely.union_all(outlines), chart.grid.cell_deg / 10)
    return shapely.buffer(coarse, margin_nm(chart) / shortest_deg_nm).wkb


def _forbidden(setting: Setting, chart: Chart, barred: np.ndarray, since_s: float) -> tuple[np.ndarray, np.ndarray]:
    """The positions at which fishing would be a reason: in the zone while `barred` from it, and in a closed area."""
    batch = setting.batch
    judged = ~declared_other(setting)[setting.track] & (batch.time_s >= since_s)
    in_zone = judged & barred & (setting.border_nm < -margin_nm(chart))
    closed = judged & (setting.closed_nm < -_CLOSED_MARGIN_NM)
    if in_zone.any():
        lon, lat = chart.grid.unwrap(batch.lon[in_zone]), batch.lat[in_zone]
        in_zone[in_zone] = ~shapely.contains_xy(shapely.from_wkb(_shared_waters(chart)), lon, lat)
    for among in in_zone, closed:
        among[among] = chart.grid.at(chart.shore_nm, batch.lon[among], batch.lat[among]) > _HARBOUR_NM
    return in_zone, closed


def _scores(hours: np.ndarray, kind: str, ranker: Ranker) -> np.ndarray:
    watch, inspect = ranker.thresholds["watch"], ranker.thresholds["inspect"]
    if kind == FOREIGN:
        return watch + (inspect - watch) * _FOREIGN_REACH * (1 - OPEN_WATCH_H / hours)
    return watch + (inspect - watch) * np.log(hours / OPEN_WATCH_H) / np.log(OPEN_INSPECT_H / OPEN_WATCH_H)


def _where(setting: Setting, chart: Chart, kind: str, rows: np.ndarray) -> str:
    batch = setting.batch
    if kind == "closed_area_fishing":
        row = rows[setting.closed_nm[rows].argmin()]
        place = shapely.Point(chart.grid.unwrap(batch.lon[row]), batch.lat[row])
        day = pd.Timestamp(batch.time_s[row], unit="s").date()
        closed = [area for area in chart.areas if area.kind == "closed"]
        area = min(closed, key=lambda it: (not (it.start or day) <= day <= (it.end or day), it.outline.distance(place)))
        return f"in a closed area ({' '.join(area.name.replace(';', ',').split())})"
    where = f"up to {-setting.border_nm[rows].min():.0f} nm inside the zone"
    if kind == FOREIGN:
        return f"{where}, under a foreign flag ({batch.tracks['flag'].iat[setting.track[rows[0]]]})"
    return f"{where}, without a listed licence"


def _runs(setting: Setting, work: Work, among: np.ndarray, least_h: float) -> list[np.ndarray]:
    """The rows of each run of fishing among these positions that adds up to `least_h`. A day without any ends a run."""
    rows = np.flatnonzero(work.fishing & among)
    runs = np.split(rows, np.flatnonzero(np.diff(setting.clock_h[rows]) > _BREAK_H) + 1)
    return [run for run in runs if work.hours[run].sum() >= least_h]


def _incidents(setting: Setting, chart: Chart, ranker: Ranker, work: Work, kind: str, runs: list) -> pd.DataFrame:
    first, last = (np.array([run[end] for run in runs]) for end in (0, -1))
    hours, gears = np.array([work.hours[run].sum() for run in runs]), work.gears(setting.track[first])
    caveat = ", perhaps with a licence" if kind == FOREIGN else ""
    reason = [
        f"{each:,.0f} h of apparent fishing with AIS on (apparent gear: {gear}), "
        f"{_where(setting, chart, kind, run)}{caveat}"
        for each, gear, run in zip(hours, gears, runs, strict=True)
    ]
    score = _scores(hours, kind, ranker)
    return incidents_between(setting, first, last, kind=kind, score=score, reason=reason, fishing_h=hours, gear=gears)


def _stretches(setting: Setting, work: Work, kind: str, rows: np.ndarray) -> pd.DataFrame:
    """The unbroken stretches of these rows, each with the time that its positions stand for and where it began."""
    batch, legs_h = setting.batch, leg_hours(setting.batch)
    begins = np.append(True, (np.diff(rows) > 1) | (legs_h[rows[:-1]] == 0))
    first, last = rows[begins], rows[np.roll(begins, -1)]
    start_s, end_s = batch.time_s[first] - 1800 * legs_h[first - 1], batch.time_s[last] + 1800 * legs_h[last]
    columns = (setting.track[first], kind, start_s, end_s, (end_s - start_s) / 3600, batch.lon[first], batch.lat[first])
    return pd.DataFrame(dict(zip(STRETCH_COLUMNS, columns, strict=True)))


def open_fishing(
    setting: Setting,
    chart: Chart,
    ranker: Ranker,
    detectors: Detectors,
    barred: np.ndarray,
    zone_kind: str,
    since_s: float,
) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """Tables of incidents, and of the stretches of fishing that make them up.

    `barred` marks the positions of vessels that are not known to be free to fish the zone, for the reason `zone_kind`.
    """
    in_zone, closed = _forbidden(setting, chart, barred, since_s)
    work = Work(setting, detectors, in_zone | closed, LISTED_H)
    incidents, stretches = [], []
    for kind, among in (zone_kind, in_zone), ("closed_area_fishing", closed):
        if work.fishing.any() and (runs := _runs(setting, work, among, OPEN_WATCH_H if kind == FOREIGN else LISTED_H)):
            incidents.append(_incidents(setting, chart, ranker, work, kind, runs))
            stretches.append(_stretches(setting, work, kind, np.concatenate(runs)))
    return incidents, stretches
