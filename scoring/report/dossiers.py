"""The evidence on each vessel of the shortlist: its track, silences and incidents, and its dark-path maps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely

from darkwake.files.progress import progress
from darkwake.maps import Chart
from darkwake.scoring.dark_maps import DarkMap
from darkwake.scoring.dark_paths import DarkPaths
from darkwake.scoring.report.basemap import STEPS_PER_DEG, packed, polygons
from darkwake.scoring.results import Ranking
from darkwake.scoring.setting import Setting
from darkwake.tracks.batch import TrackBatch

SHARES = (0.9, 0.7, 0.5, 0.25)
"""The regions of a dark-path map, widest first."""
LONGEST_MAPPED_H = 60 * 24.0
_POSITIONS, _SILENCES, _MAPS = (60_000, 300, 6000), (3000, 20, 400), (200, 1, 20)
"""What the page has room for: in all, and the least and most for one vessel."""
_ORDINARY_MAPS, _SHOWN_INCIDENTS = 3, 40
_CLOSE_UP_H, _CLOSE_UP = 48.0, 10.0
"""This near an incident, a thinned track keeps so many times more of its positions."""


@dataclass(frozen=True, eq=False)
class Dossier:
    vessel: dict[str, Any]
    """Its row of the ranking."""
    incidents: list[dict[str, Any]]
    """The strongest, in order of time. `silence` is the place of a dark one in `silences`, and else None."""
    silences: list[dict[str, Any]]
    """Those that are drawn, in order of time. `kind` is `incident`, `unexplained` or `innocent`."""
    counts: dict[str, int]
    """`positions` and `drawn_positions`, `hulls`, `silences`, and the `innocent` ones among those."""
    drawing: dict[str, Any]
    """For the page's script."""


def _room(limits: tuple[int, int, int], vessels: int) -> int:
    return int(np.clip(limits[0] // vessels, *limits[1:]))


def _seconds(times: pd.Series) -> np.ndarray:
    return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _located(silences: pd.DataFrame, incidents: pd.DataFrame, setting: Setting) -> pd.DataFrame:
    """Silences with their rows in the batch and their kind, the most telling first.

    A slow reporter's usual interval is left out, and so is the time after an extract's end.
    """
    ended = silences["open"] & (silences["cause"] == "between_extracts")
    batch, silences = setting.batch, silences[~ended & (silences["cause"] != "usual_interval")]
    start_s, before = _seconds(silences["start"]), np.zeros(len(silences), int)
    for track, hull in enumerate(batch.tracks["hull"]):
        own, (first, stop) = (silences["hull"] == hull).to_numpy(), batch.starts[track : track + 2]
        before[own] = first + np.searchsorted(batch.time_s[first:stop], start_s[own] + 0.5, "right") - 1
    dark = incidents[incidents["kind"].str.startswith("dark")]
    keys, dark_keys = (pd.MultiIndex.from_frame(table[["hull", "start"]]) for table in (silences, dark))
    after = np.where(silences["open"], -1, before + 1)
    silences = silences.assign(
        kind=np.select([keys.isin(dark_keys), silences["cause"] == ""], ["incident", "unexplained"], "innocent"),
        before=before,
        after=after,
        start_nm=setting.border_nm[before],
        end_nm=np.where(after < 0, np.nan, setting.border_nm[after]),
        on_chart=setting.on_chart[before] | setting.on_chart[after] & (after >= 0),
    )
    return silences.sort_values(["score", "on_chart", "unexplained_h"], ascending=False, kind="stable")


def _thinned(setting: Setting, silences: pd.DataFrame, incidents: pd.DataFrame, room: int) -> np.ndarray:
    """Rows to draw: even in time, denser on the chart and near incidents, and with the ends of each silence."""
    batch = setting.batch
    if len(batch.time_s) <= room:
        return np.arange(len(batch.time_s))
    near = np.zeros(len(batch.time_s), bool)
    for start_s, end_s in zip(_seconds(incidents["start"]), _seconds(incidents["end"]), strict=True):
        near |= np.minimum(np.abs(batch.time_s - start_s), np.abs(batch.time_s - end_s)) < _CLOSE_UP_H * 3600
    heard_s = np.clip(np.diff(batch.time_s, prepend=0), 1, 3600)
    weight = np.cumsum(heard_s * np.where(near, _CLOSE_UP, np.where(setting.on_chart, 1, 0.3)))
    spread = np.searchsorted(weight, np.linspace(0, weight[-1], room))
    ends = [batch.starts[:-1], batch.starts[1:] - 1, silences["before"], silences["after"][~silences["open"]]]
    return np.unique(np.concatenate([spread, *ends]))


def _fishing(time_s: np.ndarray, stretches: pd.DataFrame | None) -> list[int]:
    """The places among these times at which apparent fishing in forbidden waters starts and stops, in turn."""
    if stretches is None or stretches.empty:
        return []
    begun = np.searchsorted(np.sort(_seconds(stretches["start"])), time_s + 0.5)
    ended = np.searchsorted(np.sort(_seconds(stretches["end"])), time_s - 0.5)
    return np.flatnonzero(np.diff(begun > ended, prepend=False, append=False)).tolist()


def _hulls(
    setting: Setting, chart: Chart, rows: np.ndarray, silences: pd.DataFrame, fishing: pd.DataFrame | None
) -> list[dict[str, Any]]:
    batch, hulls = setting.batch, []
    for track, hull in enumerate(batch.tracks["hull"]):
        own = rows[setting.track[rows] == track]
        hulls.append(
            {
                "hull": hull,
                "time": packed(batch.time_s[own], 1),
                "lon": packed(chart.grid.unwrap(batch.lon[own]), STEPS_PER_DEG),
                "lat": packed(batch.lat[own], STEPS_PER_DEG),
                "speed": _listed(batch.speed_kn[own], 1),
                "border": _listed(setting.border_nm[own], 1),
                "breaks": np.flatnonzero(np.isin(own, silences["before"])).tolist(),
                "fishing": _fishing(batch.time_s[own], None if fishing is None else fishing[fishing["hull"] == hull]),
            }
        )
    return hulls


def _listed(values: np.ndarray, decimals: int) -> list[float | None]:
    return [None if value != value else value for value in np.round(values.astype(float), decimals).tolist()]


def _steps(steps: pd.DataFrame, room: int) -> list[list[Any]]:
    """Times and scores: each hour's, or on a long track the mean of several."""
    hours = -(-len(steps) // room)
    means = steps["score"].groupby(_seconds(steps["timestamp"]) // (3600 * hours)).mean()
    means = means.reindex(means.index.union(means.index[:-1] + 1))  # An empty hour breaks the line.
    return [((means.index + 0.5) * 3600 * hours).tolist(), _listed(means.to_numpy(), 2)]


def _figures(found: DarkMap, chart: Chart, silence: dict[str, Any]) -> dict[str, Any]:
    """What the fitting paths say. `closed_share` is None where no area was closed at the time."""
    grid, first, last = chart.grid, silence["start"].date(), silence["end"].date()
    inside = grid.covers(found.lon, found.lat) & grid.at(chart.zone, found.lon, found.lat)
    closed = [
        shapely.contains_xy(area.outline, grid.unwrap(found.lon), found.lat).any(axis=1)
        for area in chart.areas
        if area.kind == "closed" and (area.start or first) <= last and (area.end or last) >= first
    ]
    return {
        "paths": len(found.lon),
        "zone_share": inside.any(axis=1).mean(),
        "zone_h": inside.mean() * silence["hours"],
        "closed_share": np.any(closed, axis=0).mean() if closed else None,
        "area_nm2": found.area_nm2(),
        "reachable_nm2": found.reachable_nm2,
    }


def _draw(silence: dict[str, Any], batch: TrackBatch, chart: Chart, paths: DarkPaths | None) -> dict[str, Any]:
    """The silence for the page's script. With `paths` it gets a map's `figures`, or `unmapped` to say why not."""
    rows = [row for row in (silence["before"], silence["after"]) if row >= 0]
    drawn = {name: silence[name].timestamp() for name in ("start", "end")} | {"kind": silence["kind"]}
    drawn["score"] = None if pd.isna(silence["score"]) else round(silence["score"], 2)
    drawn["ends"] = np.column_stack([batch.lat[rows], chart.grid.unwrap(batch.lon[rows])]).round(4).tolist()
    if paths is None:
        return drawn
    if silence["hours"] > LONGEST_MAPPED_H:
        silence["unmapped"] = "in so long a time, the vessel could have been anywhere"
    elif found := paths.map_between(batch, silence["before"], silence["after"], silence["hours"]):
        silence["figures"] = _figures(found, chart, silence)
        tolerance_deg = min(np.ptp(found.ahead_nm), np.ptp(found.abeam_nm)) / 60 / 400
        drawn["regions"] = [polygons(found.region(share), tolerance_deg) for share in SHARES]
    else:
        silence["unmapped"] = "too few simulated paths join its ends by sea in the time"
    return drawn


def _dossier(
    ranking: Ranking, vessel: dict[str, Any], tables: list[Any], paths: DarkPaths | None, vessels: int
) -> Dossier:
    chart, (incidents, silences, steps, fishing) = ranking.run.chart, tables
    batch = ranking.shortlist.select(ranking.shortlist.tracks["vessel_id"] == vessel["vessel_id"])
    setting = Setting.of(batch, chart)
    silences = _located(silences, incidents, setting)
    counts = {"silences": len(silences), "innocent": int((silences["kind"] == "innocent").sum())}
    silences = silences[(np.arange(len(silences)) < _room(_SILENCES, vessels)) | silences["open"]]
    worth = silences[(silences["kind"] != "innocent") & silences["on_chart"]]
    place = np.arange(len(worth))
    telling = (place < _room(_MAPS, vessels)) & ((worth["kind"] == "incident") | (place < _ORDINARY_MAPS))
    mapped = worth["before"][telling | worth["open"]].tolist()
    told = silences.sort_values(["start", "hull"]).to_dict("records")
    drawn = [_draw(silence, batch, chart, paths if silence["before"] in mapped else None) for silence in told]

    incidents = incidents[(np.arange(len(incidents)) < _SHOWN_INCIDENTS) | incidents["score"].isna()]
    places = {(silence["hull"], silence["start"]): k for k, silence in enumerate(told)}
    listed = [
        row | {"silence": places.get((row["hull"], row["start"])) if row["kind"].startswith("dark") else None}
        for row in incidents.sort_values("start").to_dict("records")
    ]
    rows = _thinned(setting, silences, incidents.dropna(subset="score"), _room(_POSITIONS, vessels))
    drawing = {
        "hulls": _hulls(setting, chart, rows, silences, fishing),
        "silences": drawn,
        "strongest": next((k for k, silence in enumerate(told) if [silence["before"]] == mapped[:1]), None),
        "inSight": [
            {"start": row["start"].timestamp(), "end": row["end"].timestamp(), "score": row["score"]}
            for row in listed
            if not row["kind"].startswith("dark") and pd.notna(row["score"])
        ],
        "steps": _steps(steps, _room(_POSITIONS, vessels)) if steps is not None and len(steps) else None,
    }
    counts |= {"positions": len(batch.time_s), "drawn_positions": len(rows), "hulls": len(batch.tracks)}
    return Dossier(vessel, listed, told, counts, drawing)


def _about(tables: list[pd.DataFrame | None], ids: Any) -> list[Any]:
    return [None if table is None else table[table["vessel_id"].isin(ids)] for table in tables]


def dossiers(ranking: Ranking, listed: pd.DataFrame) -> list[Dossier]:
    """One for each of these rows of the ranking. A run without a trip policy gives no dark-path maps."""
    tables = _about([ranking.incidents, ranking.silences, ranking.steps, ranking.fishing], listed["vessel_id"])
    needed = (tables[1]["cause"] == "").any() and ranking.run.policy_path("trip").is_file()
    with progress("Drawing the report") as report:
        paths, found = DarkPaths.of(ranking.run) if needed else None, list[Dossier]()
        for vessel in listed.to_dict("records"):
            report(len(found) / len(listed))
            found.append(_dossier(ranking, vessel, _about(tables, [vessel["vessel_id"]]), paths, len(listed)))
    return found
