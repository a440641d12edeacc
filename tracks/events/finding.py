"""All the events of a fleet, as one table or file."""

import io
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from darkwake.files import InputError, new_file
from darkwake.files.workers import Workers
from darkwake.maps.chart import Chart
from darkwake.maps.storage import load_chart
from darkwake.tracks.batch import TrackBatch, to_timestamps
from darkwake.tracks.coast import Coast
from darkwake.tracks.events.encounters import Encounters, Filed
from darkwake.tracks.events.gaps import ReceptionMap, find_disabling, find_gaps
from darkwake.tracks.events.loitering import find_loitering
from darkwake.tracks.events.ports import find_berths, find_port_visits, with_harbours
from darkwake.tracks.events.rules import KINDS, EventRules
from darkwake.tracks.events.zones import find_zone_entries
from darkwake.tracks.fleet import open_tracks
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.silences import Coverage, Look, look_over, survey_of
from darkwake.tracks.writing import track_writer

_TEXT = ("cause", "place")
_DECIMALS = {"hours": 3, "lon": 5, "lat": 5, "end_lon": 5, "end_lat": 5, "shore_nm": 1, "speed_kn": 2}
_DETAILS = {"unexplained_h": 3, "apart_m": 0, "stopped_h": 3, "unseen_h": 3, "inside_nm": 2}
_ABOUT = ("vessel_id", "hull", "name", "flag", "ship_type")
_OTHER = ("vessel_id", "name", "flag", "ship_type")
COLUMNS = (
    "event",
    *_ABOUT,
    "start",
    "end",
    "open",
    *_DECIMALS,
    *_TEXT,
    *_DETAILS,
    *(f"other_{name}" for name in _OTHER),
)
"""Of the table of events."""
_SUFFIXES = (".csv", ".geojson", ".gpkg", ".parquet")
_DEFAULTS = EventRules()
_Each = Callable[[Callable[[TrackBatch], Any], str], Iterable[Any]]
"""As `Fleet.map`."""


def find_events(
    sources: Sources,
    out: str | os.PathLike[str] | None = None,
    options: ReadOptions | None = None,
    *,
    chart: Chart | None = None,
    ports: pd.DataFrame | None = None,
    coverage: Coverage | None = None,
    rules: EventRules = _DEFAULTS,
    kinds: Collection[str] = KINDS,
    cluster: str | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Read tracks and find their events, in order of time. `out` is written in the format of its extension.

    Without a `chart`, zone entries are those of the bundled one. The table's `attrs` hold the reader's `notes`.
    `cluster` is the address of a Dask scheduler.
    """
    _check_kinds(kinds)
    if out is not None and Path(out).suffix.lower() not in _SUFFIXES:
        raise InputError(f"Can't tell which format to write from the name {out}. End it in {', '.join(_SUFFIXES)}.")
    with (
        nullcontext() if out is None else new_file(out, overwrite=overwrite) as scratch,
        open_tracks(sources, options or ReadOptions(), cluster=cluster, split=True) as fleet,
    ):
        events = _events(fleet.map, fleet.workers, Coast(chart or load_chart(), ports), coverage, rules, kinds)
        if scratch is not None:
            _write(events, scratch)
    events.attrs["notes"] = fleet.notes
    if chart and fleet.account["kept"] and not chart.grid.covers(events["lon"], events["lat"]).any() and len(events):
        events.attrs["notes"] += [f"No event is on the chart of {chart.name}. Check that --map is the right one."]
    return events


def events_of(
    batches: Callable[[], Iterable[TrackBatch]],
    *,
    chart: Chart | None = None,
    ports: pd.DataFrame | None = None,
    coverage: Coverage | None = None,
    rules: EventRules = _DEFAULTS,
    kinds: Collection[str] = KINDS,
) -> pd.DataFrame:
    """The events of clean tracks. `batches` is called for each of two passes. Zone entries need a `chart`."""
    _check_kinds(kinds)
    workers = Workers()

    def each(function: Callable[[TrackBatch], Any], title: str) -> Iterable[Any]:
        return workers.run(partial(function, batch) for batch in batches())

    return _events(each, workers, Coast(chart, ports), coverage, rules, kinds)


def _events(
    each: _Each, workers: Workers, listed: Coast, coverage: Coverage | None, rules: EventRules, kinds: Collection[str]
) -> pd.DataFrame:
    """Two passes over the batches: for what only the whole fleet shows, then for each vessel's events."""
    reception, berths = ReceptionMap(), [pd.DataFrame(columns=["lon", "lat"], dtype=float)]
    silent = "gap" in kinds or "suspected_disabling" in kinds

    def first_pass(batch: TrackBatch) -> tuple[pd.DataFrame, tuple[ReceptionMap, Look] | None]:
        return find_berths(batch, listed, rules), (ReceptionMap(batch), look_over(batch, listed)) if silent else None

    def looks() -> Iterator[Look]:
        for its_berths, heard in each(first_pass, "Surveying tracks"):
            berths.append(its_berths)
            if heard:
                reception.add(heard[0])
                yield heard[1]

    fleet = survey_of(looks(), listed, coverage)
    coast, chart = with_harbours(listed, pd.concat(berths)), listed.chart
    finders: dict[str, Callable[[TrackBatch], pd.DataFrame]] = {
        "gap": lambda batch: find_gaps(batch, fleet, rules),
        "suspected_disabling": lambda batch: find_disabling(batch, fleet, reception, rules),
        "loitering": lambda batch: find_loitering(batch, coast, rules),
        "port_visit": lambda batch: find_port_visits(batch, coast, rules),
    }
    if chart is not None:
        finders["zone_entry"] = lambda batch: find_zone_entries(batch, chart)

    def second_pass(batch: TrackBatch) -> tuple[pd.DataFrame, list[pd.DataFrame], Filed | None]:
        own = [find(batch) for kind, find in finders.items() if kind in kinds]
        return batch.tracks[list(_ABOUT)], own, encounters.file(batch) if "encounter" in kinds else None

    found, filed, tracks, earlier_tracks = [], [], [pd.DataFrame(columns=_ABOUT)], 0
    with closing(workers.scratch()) as scratch:
        encounters = Encounters(scratch, coast, rules)
        for about, own, ticks in each(second_pass, "Finding events"):
            found += [events.assign(track=events["track"] + earlier_tracks) for events in own]
            filed += [(ticks, earlier_tracks)] if ticks else []
            tracks.append(about)
            earlier_tracks += len(about)
        found.append(encounters.find(filed, workers))
    return _table(pd.concat(found, ignore_index=True), pd.concat(tracks, ignore_index=True), coast)


def _check_kinds(kinds: Collection[str]) -> None:
    for kind in kinds:
        if kind not in KINDS:
            raise InputError(f"There is no event called {kind!r}. Choose among {', '.join(KINDS)}.")


def _table(found: pd.DataFrame, tracks: pd.DataFrame, coast: Coast) -> pd.DataFrame:
    found = found.sort_values(["start_s", "track"], kind="stable", ignore_index=True)
    found = found.reindex(columns=found.columns.union(["open", *_TEXT, *_DETAILS]))
    tracks = tracks.astype(dict.fromkeys(_ABOUT, "str") | {"hull": int})
    own = tracks.iloc[found["track"]].reset_index(drop=True)
    other = tracks[list(_OTHER)].reindex(found["other_track"].fillna(-1).astype(int), fill_value="")
    events = pd.concat([found, own, other.add_prefix("other_").reset_index(drop=True)], axis=1).assign(
        start=to_timestamps(found["start_s"].to_numpy()),
        end=to_timestamps(found["end_s"].to_numpy()),
        hours=(found["end_s"] - found["start_s"]) / 3600,
        open=found["open"].eq(True),
        shore_nm=coast.shore_nm(found["lon"].to_numpy(float), found["lat"].to_numpy(float)),
        **{name: found[name].astype("str").fillna("") for name in ("event", *_TEXT)},
    )
    two_vessels = events["vessel_id"] != events["other_vessel_id"]
    return events.loc[two_vessels, list(COLUMNS)].round(_DECIMALS | _DETAILS).reset_index(drop=True)


def _write(events: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() != ".gpkg":
        with track_writer(path) as writer:
            writer.write(events)
        return
    import geopandas as gpd

    points = gpd.points_from_xy(events["lon"], events["lat"], crs="EPSG:4326")
    times = {name: events[name].dt.as_unit("ms") for name in ("start", "end")}
    # Version 1.3 opens without a warning in the long-term releases of QGIS.
    gpd.GeoDataFrame(events.assign(**times), geometry=points).to_file(
        content := io.BytesIO(), layer="events", driver="GPKG", geometry_type="Point", VERSION="1.3"
    )
    path.write_bytes(content.getbuffer())  # GDAL would not say that the disk is full.
