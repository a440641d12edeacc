"""Incidents: dated things that a vessel apparently did, each with its reason in plain words."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from darkwake.envs.rogue import ON_GROUND
from darkwake.maps import Chart
from darkwake.maps.outlines import EARTH_RADIUS_NM, on_sphere
from darkwake.scoring.evidence import TOP_KN
from darkwake.scoring.setting import Setting

FOREIGN = "foreign_fishing"
KINDS = {
    "dark_at_border": "Apparently went dark to enter the zone",
    "dark_in_zone": "Apparently went dark to fish",
    "dark_at_closed_area": "Apparently went dark to enter a closed area",
    "unlicensed_fishing": "Apparently fished in the zone without a licence",
    FOREIGN: "Apparently fished in the zone under a foreign flag",
    "closed_area_fishing": "Apparently fished in a closed area",
    "shared_id": "Its id is apparently used by several hulls at once",
}
COLUMNS = [
    "track",
    "kind",
    "start_s",
    "end_s",
    "hours",
    "start_lon",
    "start_lat",
    "end_lon",
    "end_lat",
    "open",
    "score",
    "reason",
    "fishing_h",
    "gear",
]


def incidents_between(setting: Setting, first: np.ndarray, last: np.ndarray, **columns: object) -> pd.DataFrame:
    """Incidents that run from one row of the batch to another; a `last` of -1 leaves one open."""
    batch, ended = setting.batch, np.where(last >= 0, 1.0, np.nan)
    table = pd.DataFrame({"track": setting.track[first], "start_s": batch.time_s[first], "end_s": batch.time_s[last]})
    table = table.assign(start_lon=batch.lon[first], start_lat=batch.lat[first], open=last < 0)
    table = table.assign(end_lon=batch.lon[last] * ended, end_lat=batch.lat[last] * ended)
    table = table.assign(hours=(table["end_s"] - table["start_s"]) / 3600, fishing_h=np.nan, gear="")
    return table.assign(**columns)[COLUMNS]


@lru_cache(maxsize=4)
def _grounds(chart: Chart) -> np.ndarray:
    """Up to a thousand places on the zone's grounds, as (3, places) of `on_sphere`."""
    rows, columns = np.nonzero(chart.zone & (chart.grounds >= ON_GROUND))
    lons, lats = chart.grid.centres()
    some = np.random.default_rng(0).permutation(len(rows))[:1000]
    return on_sphere(lons[columns[some]], lats[rows[some]]).T.copy()


def _time(hours: float) -> str:
    return f"{hours:.0f} h" if hours < 96 else f"{hours / 24:.0f} days"


def _place(line_nm: float, line: str) -> str:
    if math.isnan(line_nm):
        return "off the chart"
    return line if abs(line_nm) < 0.5 else f"{abs(line_nm):.0f} nm {'outside' if line_nm > 0 else 'inside'} {line}"


def _way_by_ground_nm(chart: Chart, points: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """From each silence's first end to the nearest ground, and on to its other. `points` is (2, silences, 3)."""
    ways = [np.zeros(0)]
    for first in range(0, points.shape[1], 128):
        legs_nm = np.sqrt(np.abs(2 * (EARTH_RADIUS_NM**2 - points[:, first : first + 128] @ _grounds(chart))))
        ways.append(np.min(legs_nm[0] + legs_nm[1] * counted[first : first + 128, None], axis=1, initial=np.inf))
    return np.concatenate(ways)


def _reason(told: Any) -> str:
    """From a row of the figures that `dark_incidents` works out."""
    line = "a closed area's edge" if told.kind == "dark_at_closed_area" else "the border"
    start, end = _place(told.start_nm, line), _place(told.end_nm, line)
    reason = f"dark {_time(told.hours)}{'' if told.ended else ' so far'}, from {start}"
    if told.ended:
        reason += " and back" if end == start else f" to {end.removesuffix(f' {line}') if line in start else end}"
    if told.on_ground_h >= 1:
        reason += f", with {_time(told.on_ground_h)} to spare on a ground"
    elif told.inside_h >= 1:
        reason += f", with {_time(told.inside_h)} to spare inside"
    if told.kind == "dark_in_zone" and told.steaming_share >= 0.4:
        reason += f", and steaming for {told.steaming_share:.0%} of the time heard in the zone"
    if told.hours - told.unexplained_h >= 1:
        reason += f" ({_time(told.hours - told.unexplained_h)} of the silence have an innocent cause)"
    return reason


def dark_incidents(setting: Setting, chart: Chart, spells: pd.DataFrame, evidence: pd.DataFrame) -> pd.DataFrame:
    """An incident for each of these scored silences. Time to spare is what is left after steaming there and back."""
    first, last, hours = (spells[name].to_numpy() for name in ("before", "after", "unexplained_h"))
    ended = last >= 0
    ends = np.array([first, np.where(ended, last, first)])
    border_nm, closed_nm = setting.border_nm[ends], setting.closed_nm[ends]
    closed = (closed_nm.max(axis=0) < 10) & ~(np.abs(closed_nm).max(axis=0) > np.abs(border_nm).max(axis=0))
    kind = np.select([closed, np.fmin(*border_nm) < -3], ["dark_at_closed_area", "dark_in_zone"], "dark_at_border")
    line_nm, points = (
        np.where(closed, closed_nm, border_nm),
        on_sphere(setting.batch.lon[ends], setting.batch.lat[ends]),
    )
    outside_nm = np.fmax(line_nm, 0)
    shortest_nm = np.maximum(outside_nm[0] + outside_nm[1] * ended, np.linalg.norm(points[0] - points[1], axis=-1))
    figures = spells[["hours", "unexplained_h"]].assign(
        kind=kind,
        ended=ended,
        start_nm=line_nm[0],
        end_nm=line_nm[1],
        on_ground_h=np.where(closed, 0, hours - _way_by_ground_nm(chart, points, ended) / TOP_KN),
        inside_h=hours - shortest_nm / TOP_KN,
        steaming_share=evidence["steaming_share_inside"].to_numpy(),
    )
    kept = {name: spells[name].to_numpy() for name in ("end_s", "hours", "score")}
    return incidents_between(
        setting, first, last, **kept, kind=kind, reason=[_reason(told) for told in figures.itertuples()]
    )


def identity_incidents(setting: Setting, since_s: float) -> pd.DataFrame:
    """One for each id that several hulls share. It carries no score: a badly set transponder does the same."""
    batch, tracks = setting.batch, setting.batch.tracks.assign(rows=np.diff(setting.batch.starts))
    hulls = tracks[tracks["shared_id"] & (tracks["rows"] > 0)].groupby("vessel_id")
    second = hulls.nth(1)
    first, last = batch.starts[second.index], batch.starts[second.index + 1] - 1
    reason = [
        f"identity: apparently {count} hulls use this id, some at the same time"
        for count in second["vessel_id"].map(hulls.size())
    ]
    table = incidents_between(setting, first, last, kind="shared_id", score=np.nan, reason=reason)
    return table[table["end_s"] >= since_s]
