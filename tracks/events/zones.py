"""Entries into a chart's zone, and into its closed, joint and disputed areas."""

from datetime import date

import numpy as np
import pandas as pd
import shapely

from darkwake.maps.chart import Area, Chart
from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import PREPARED
from darkwake.tracks.events.rows import between_rows, runs, same_track

_COAST_NM = 2.0  # Within this of land, an outline's coast and the real one disagree.


def find_zone_entries(batch: TrackBatch, chart: Chart) -> pd.DataFrame:
    """An entry runs from the first position inside to the last. A track that begins inside has not entered."""
    lon, joined = chart.grid.unwrap(batch.lon), same_track(batch.starts)
    inside, depth_nm = _in_zone(lon, batch.lat, chart)
    entries = [_entries(batch, inside, joined, chart.name, depth_nm)]
    for area in chart.areas:
        if area.kind != "neighbour":
            inside = _within(area.outline, lon, batch.lat) & _in_force(area, batch.time_s)
            if area.kind != "closed" and inside.any():
                inside = _held_inshore(inside, chart.grid.at(chart.shore_nm, lon, batch.lat) <= _COAST_NM, joined)
            entries.append(_entries(batch, inside, joined, f"{area.name} ({area.kind})"))
    return pd.concat(entries, ignore_index=True)


def _in_zone(lon: np.ndarray, lat: np.ndarray, chart: Chart) -> tuple[np.ndarray, np.ndarray]:
    """The border layer decides, since it puts harbours inside; the outline does where the layer is too coarse."""
    grid, on = chart.grid, chart.grid.covers(lon, lat)
    depth_nm = np.full(len(lon), np.nan)
    depth_nm[on] = -grid.between(chart.border_nm, lon[on], lat[on])
    inside = depth_nm > 0
    close = np.flatnonzero(np.abs(depth_nm) < grid.cell_deg * NM_PER_DEG)
    exact = np.r_[close[grid.at(chart.shore_nm, lon[close], lat[close]) > _COAST_NM], np.flatnonzero(~on)]
    inside[exact] = _within(chart.zone_outline, lon[exact], lat[exact])
    return inside, np.maximum(depth_nm, 0)


def _within(outline: shapely.Geometry, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    west, south, east, north = outline.bounds
    inside = (lon >= west) & (lon <= east) & (lat >= south) & (lat <= north)
    with PREPARED:
        shapely.prepare(outline)
        inside[inside] = shapely.contains_xy(outline, lon[inside], lat[inside])
    return inside


def _in_force(area: Area, time_s: np.ndarray) -> np.ndarray:
    first, last = ((day - date(1970, 1, 1)).days for day in (area.start or date.min, area.end or date.max))
    return (time_s >= first * 86400) & (time_s < (last + 1) * 86400)


def _held_inshore(inside: np.ndarray, inshore: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """A call at a harbour just behind an outline's coast is no exit."""
    decided = np.where(inside | ~inshore | ~joined, np.arange(len(inside)), 0)
    return inside[np.maximum.accumulate(decided)]


def _entries(
    batch: TrackBatch, inside: np.ndarray, joined: np.ndarray, place: str, depth_nm: np.ndarray | None = None
) -> pd.DataFrame:
    first, last = runs(inside, joined)
    details = {"place": place, "open": np.isin(last + 1, batch.starts)}
    details["unseen_h"] = (batch.time_s[first] - batch.time_s[first - 1]) / 3600
    if depth_nm is not None:
        details["inside_nm"] = np.fmax.reduceat(np.where(inside, depth_nm, np.nan), first)
    return between_rows("zone_entry", batch, first, last, **details)[joined[first]]
