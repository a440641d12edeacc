"""From scored batches to the tables that an analyst reads."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from darkwake.scoring.incidents import COLUMNS
from darkwake.scoring.methods import Scored
from darkwake.scoring.open_fishing import STRETCH_COLUMNS
from darkwake.scoring.ranker import NOTHING, Ranker
from darkwake.scoring.setting import Setting
from darkwake.tracks.batch import to_timestamps

FEWEST_POSITIONS, SHORTEST_H = 5, 3.0
"""On the chart, for a track to be scored."""
_TOO_LITTLE = f"too little data (it takes {FEWEST_POSITIONS} positions over {SHORTEST_H:.0f} h on the chart)"
_SHOWN_REASONS = 3


class Tables(NamedTuple):
    tracks: pd.DataFrame
    incidents: pd.DataFrame
    silences: pd.DataFrame
    steps: pd.DataFrame | None
    fishing: pd.DataFrame


def _why_not_scored(
    setting: Setting, scored: Scored, last_s: np.ndarray, since_s: float, muted: np.ndarray
) -> np.ndarray:
    """For each track; empty if it is scored. `last_s` counts an open silence as part of the track."""
    count, on_chart = len(scored.scores), setting.on_chart
    times = (
        pd.Series(setting.batch.time_s[on_chart])
        .groupby(setting.track[on_chart])
        .agg(["min", "max", "size"])
        .reindex(range(count))
    )
    brief = (times["size"] < FEWEST_POSITIONS) | (times["max"] - times["min"] < SHORTEST_H * 3600)
    causes = {
        "muted": muted,
        "no usable position in the period": np.diff(setting.batch.starts) == 0,
        "off the chart": times["size"].isna().to_numpy(),
        "not heard in the period": last_s < since_s,
        "declared as a ship that doesn't fish, and not seen at work": scored.no_fisher | np.zeros(count, bool),
        _TOO_LITTLE: brief.to_numpy() | np.isnan(scored.scores),
    }
    return np.select(list(causes.values()), [f"not scored: {cause}" for cause in causes], "")


def batch_tables(setting: Setting, silences: pd.DataFrame, scored: Scored, since_s: float, muted: set[str]) -> Tables:
    batch, count = setting.batch, len(setting.batch.tracks)
    heard = np.diff(batch.starts) > 0

    def at(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        return pd.Series(values[rows[heard]], np.flatnonzero(heard)).reindex(range(count)).to_numpy()

    first, last = batch.starts[:-1], batch.starts[1:] - 1
    dark = silences[(silences["after"] < 0) & (silences["cause"] == "") & setting.on_chart[silences["before"]]]
    dark_now_h = dark.set_index("track")["hours"].reindex(range(count)).to_numpy()
    is_muted = batch.tracks["vessel_id"].isin(muted).to_numpy()
    unscored = _why_not_scored(
        setting, scored, at(last, batch.time_s) + 3600 * np.nan_to_num(dark_now_h), since_s, is_muted
    )
    tracks = batch.tracks.assign(
        score=np.where(unscored == "", scored.scores, np.nan),
        reasons=np.where(unscored == "", "" if scored.reasons is None else scored.reasons, unscored),
        first_s=at(first, batch.time_s),
        last_s=at(last, batch.time_s),
        last_lon=at(last, batch.lon),
        last_lat=at(last, batch.lat),
        dark_now_h=np.where(is_muted | scored.no_fisher, np.nan, dark_now_h),
    )

    def named(table: pd.DataFrame) -> pd.DataFrame:
        about = batch.tracks[["vessel_id", "hull"]].iloc[table["track"]].set_index(table.index)
        return pd.concat([about, table.drop(columns="track")], axis=1)

    incidents = pd.concat(
        [table for table in scored.incidents if len(table)] or [pd.DataFrame(columns=COLUMNS)], ignore_index=True
    )
    track = incidents["track"].to_numpy(int)
    incidents = incidents[(unscored[track] == "") | (incidents["kind"] == "shared_id") & ~is_muted[track]]
    silences = silences.assign(
        open=silences["after"] < 0, score=scored.silence_scores.reindex(silences["before"]).to_numpy()
    )
    steps = None if scored.steps is None else named(scored.steps[unscored[scored.steps["track"]] == ""])
    fishing = pd.concat(scored.fishing or [pd.DataFrame(columns=STRETCH_COLUMNS)], ignore_index=True)
    fishing = fishing[unscored[fishing["track"].to_numpy(int)] == ""]
    return Tables(tracks, named(incidents), named(silences), steps, named(fishing))


def _dated(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(
        **{name: to_timestamps(table[f"{name}_s"].to_numpy(float).round()) for name in ("start", "end")}
    )


def silence_table(silences: pd.DataFrame) -> pd.DataFrame:
    return _dated(silences)[["vessel_id", "hull", "start", "end", "hours", "unexplained_h", "open", "cause", "score"]]


def fishing_table(stretches: pd.DataFrame) -> pd.DataFrame:
    decimals = {"fishing_h": 2, "lon": 5, "lat": 5}
    stretches = _dated(stretches).astype(dict.fromkeys(decimals, float)).round(decimals)
    return stretches[["vessel_id", "hull", "kind", "start", "end", *decimals]].sort_values(
        ["vessel_id", "start", "hull"], ignore_index=True
    )


def incident_table(incidents: pd.DataFrame, tracks: pd.DataFrame, ranker: Ranker | None) -> pd.DataFrame:
    places = ["start_lon", "start_lat", "end_lon", "end_lat"]
    incidents = _dated(incidents).astype(
        dict.fromkeys([*places, "score", "hours", "fishing_h"], float) | {"open": bool, "reason": "str", "gear": "str"}
    )
    incidents["name"] = incidents["vessel_id"].map(tracks.groupby("vessel_id")["name"].first())
    incidents["tier"] = ranker.tiers(incidents["score"].to_numpy()) if ranker else "none"
    incidents = incidents.round({"score": 3, "hours": 1, "fishing_h": 1} | dict.fromkeys(places, 5))
    columns = ["vessel_id", "name", "hull", "kind", "tier", "score", "start", "end", "hours", "open", *places, "reason"]
    incidents = incidents[[*columns, "fishing_h", "gear"]]
    return incidents.sort_values(["score", "vessel_id", "start"], ascending=[False, True, True], ignore_index=True)


def _reasons(incidents: pd.DataFrame) -> pd.Series:
    """Each vessel's strongest incidents, the strongest first, and any doubt about its identity."""
    told = incidents["start"].dt.strftime("%Y-%m-%d %H:%M").astype("str") + ": " + incidents["reason"]
    shown = (incidents.groupby("vessel_id").cumcount() < _SHOWN_REASONS) | (incidents["kind"] == "shared_id")
    reasons = told[shown].groupby(incidents["vessel_id"]).agg("; ".join)
    more = (~shown).groupby(incidents["vessel_id"]).sum()
    return reasons + more.map(lambda count: f"; and {count} more" if count else "").astype("str")


def vessel_table(
    tracks: pd.DataFrame, incidents: pd.DataFrame, silences: pd.DataFrame, ranker: Ranker | None
) -> pd.DataFrame:
    """An id takes the score of its highest hull, and the last position of its latest."""
    best = (
        tracks.sort_values(["score", "hull"], ascending=[False, True])
        .drop_duplicates("vessel_id")
        .set_index("vessel_id")
    )
    latest = tracks.sort_values("last_s", ascending=False).drop_duplicates("vessel_id").set_index("vessel_id")
    vessels = best[["score", "reasons", "name", "flag", "ship_type"]].join(
        latest[["last_lon", "last_lat", "dark_now_h"]]
    )
    vessels["first_seen"] = to_timestamps(tracks.groupby("vessel_id")["first_s"].min()[vessels.index].to_numpy())
    vessels["last_seen"] = to_timestamps(latest["last_s"][vessels.index].to_numpy())
    vessels["incidents"] = incidents["vessel_id"].value_counts().reindex(vessels.index, fill_value=0)
    vessels["tier"] = ranker.tiers(vessels["score"].to_numpy()) if ranker else "none"
    if ranker:
        judged = silences.dropna(subset="score")["vessel_id"].value_counts().reindex(vessels.index, fill_value=0)
        quiet = judged.map(
            lambda count: (
                f"{count} unexplained silence{'s' * (count > 1)}, such as lawful boats have too"
                if count
                else "no unexplained silence"
            )
        )
        told = _reasons(incidents).reindex(vessels.index)
        unscored = (vessels["reasons"] + "; " + told).fillna(vessels["reasons"])
        vessels["reasons"] = told.fillna(quiet).where(vessels["score"].notna(), unscored)
        vessels["score"] = vessels["score"].clip(lower=NOTHING)
    vessels["percentile"] = 100 * (vessels["score"].rank(method="min") - 1) / max(vessels["score"].count() - 1, 1)
    vessels = vessels.reset_index().sort_values(["score", "vessel_id"], ascending=[False, True], ignore_index=True)
    vessels["rank"] = pd.Series(vessels.index + 1, dtype="Int64").where(vessels["score"].notna())
    columns = ["rank", "vessel_id", "score", "tier", "reasons", "name", "flag", "ship_type", "percentile", "incidents"]
    vessels = vessels.round({"score": 4, "percentile": 1, "dark_now_h": 1, "last_lon": 5, "last_lat": 5})
    return vessels[[*columns, "first_seen", "last_seen", "last_lon", "last_lat", "dark_now_h"]]


def whole_tables(parts: list[Tables], ranker: Ranker | None) -> dict[str, Any]:
    """The tables of a `Ranking`, by their names there, from those of every batch."""
    hulls, found, silences, steps, fishing = (
        None if tables[0] is None else pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True)
    )
    incidents, silences = incident_table(found, hulls, ranker), silence_table(silences)
    vessels = vessel_table(hulls, incidents, silences, ranker)
    tables = {"vessels": vessels, "incidents": incidents, "silences": silences, "steps": steps}
    return tables | {"fishing": None if fishing is None or fishing.empty else fishing_table(fishing)}
