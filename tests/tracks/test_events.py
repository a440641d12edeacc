import json
import shutil
import subprocess
from dataclasses import replace
from datetime import date

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

from darkwake.maps.chart import Area
from darkwake.maps.storage import load_chart
from darkwake.tracks import TrackBatch
from darkwake.tracks.events import COLUMNS, EventRules, events_of, find_events

START = pd.Timestamp("2024-03-01 20:00", tz="UTC")
DAKAR = (-17.4408, 14.6824)
NM = 1 / 60.04


def voyage(vessel, legs, every_min=5, dark=None, **columns):
    """Straight legs between (hour, lon, lat), without the positions within `dark`: (from, to)."""
    hours, lons, lats = np.transpose(legs)
    hour = np.arange(hours[0] * 60, hours[-1] * 60 + 1e-6, every_min) / 60
    if dark:
        hour = hour[(hour <= dark[0]) | (hour >= dark[1])]
    leg_kn = Geod(ellps="WGS84").inv(lons[:-1], lats[:-1], lons[1:], lats[1:])[2] / 1852 / np.diff(hours)
    rows = {
        "vessel_id": str(vessel),
        "timestamp": START + pd.to_timedelta(np.round(hour * 3600), unit="s"),
        "lon": (np.interp(hour, hours, lons) + 180) % 360 - 180,
        "lat": np.interp(hour, hours, lats),
        "speed_kn": leg_kn[np.minimum(np.searchsorted(hours, hour, "right"), len(leg_kn)) - 1],
    }
    return pd.DataFrame(rows | columns)


def found(kind, *voyages, **options):
    """Each vessel is in a batch of its own."""
    events = events_of(lambda: map(TrackBatch.from_frame, voyages), kinds=[kind], **options)
    return events.assign(hour=(events["start"] - START) / pd.Timedelta(hours=1))


def meeting(lon=-30.0, lat=0.0, hours=3, apart_m=200, speed_kn=1, **options):
    """Two vessels steam in from north and south, drift east side by side from hour 3, and part."""
    east = lon + hours * speed_kn * NM / np.cos(np.radians(lat))
    for vessel, side in ((1, -1), (2, 1)):
        near, far = lat + side * apart_m / 2 / 1852 * NM, lat + side * 0.5
        yield voyage(
            vessel, [(0, lon, far), (3, lon, near), (3 + hours, east, near), (6 + hours, east, far)], **options
        )


@pytest.mark.parametrize(("lon", "lat"), [(-30.0, 0.0), (179.98, -30.0), (0.0, 72.0)])
def test_an_encounter_is_one_event_across_midnight_batches_and_the_antimeridian(lon, lat):
    (event,) = found("encounter", *meeting(lon, lat, hours=15)).itertuples()
    assert (event.vessel_id, event.other_vessel_id, event.hour, event.hours) == ("1", "2", 3, 15)
    assert (event.lon, event.lat, event.apart_m, event.speed_kn) == pytest.approx(
        (lon, lat, 200, 1), abs=0.01, rel=1e-3
    )


@pytest.mark.parametrize(
    "unlike",
    [
        {"hours": 1.5},
        {"apart_m": 560},
        {"speed_kn": 2.5},
        {"dark": (4, 5.1)},
        {"lon": DAKAR[0], "lat": DAKAR[1] - 4.5 * NM, "speed_kn": 0},
        {"lon": -16.53, "lat": 15.96, "speed_kn": 0},
    ],
)
def test_near_misses_are_no_encounter(unlike):
    assert found("encounter", *meeting(**unlike)).empty


def test_two_hulls_of_one_id_do_not_meet():
    one, other = meeting()
    assert found("encounter", pd.concat([one.assign(hull=0), other.assign(vessel_id="1", hull=1)])).empty


@pytest.mark.parametrize("band_deg", [1.0, 0.001])
def test_encounters_agree_with_comparing_every_pair(monkeypatch, band_deg):
    monkeypatch.setattr("darkwake.tracks.events.encounters._BAND_DEG", band_deg)
    rng, geod = np.random.default_rng(0), Geod(a=6371008.8, f=0)
    places = rng.uniform(0, 0.05, (12, 1, 2)) + np.cumsum(rng.normal(0, 0.0006, (12, 300, 2)), axis=1) - [30, 0]
    fleet = [voyage(v, np.c_[np.arange(300) / 6, path], every_min=10) for v, path in enumerate(places)]
    expected = set()
    for one, other in zip(*np.triu_indices(12, 1), strict=True):
        close = geod.inv(*places[one].T, *places[other].T)[2] <= 500
        for first, stop in np.flatnonzero(np.diff(np.r_[0, close, 0])).reshape(-1, 2):
            expected |= {(str(one), str(other), first, stop - 1 - first)} if stop - first > 12 else set()
    events = found("encounter", *fleet).itertuples()
    assert len(expected) > 3
    assert {(e.vessel_id, e.other_vessel_id, round(e.hour * 6), round(e.hours * 6)) for e in events} == expected


@pytest.mark.parametrize("begin", [3, 3 + 1 / 3])
def test_loitering_does_not_depend_on_the_clock_s_hours(begin):
    legs = [(begin - 3, 179.5, -30), (begin, 179.98, -30), (begin + 2.5, 180.03, -30), (begin + 5, 180.5, -30)]
    (event,) = found("loitering", voyage(1, legs)).itertuples()
    assert (event.hour, event.hours, event.speed_kn) == pytest.approx((begin, 2.5, 1.04), abs=0.01)


def test_loitering_is_long_offshore_and_seen():
    def drift(lon, hours, **options):
        return voyage(1, [(0, lon, 14), (4, lon, 14.7), (4 + hours, lon, 14.71), (8 + hours, lon, 15.4)], **options)

    assert len(found("loitering", drift(-18.0, 8, every_min=120))) == 1
    for rows in (drift(-18.0, 1.7), drift(-17.75, 8), drift(-18.0, 8, dark=(4.5, 11.5))):
        assert found("loitering", rows).empty


def test_a_gap_is_longer_than_six_hours():
    legs = [(0, -30, 0), (40, -27, 0)]
    assert found("gap", voyage(1, legs, dark=(10, 16))).empty
    (event,) = found("gap", voyage(1, legs, dark=(10, 20))).itertuples()
    assert (event.hours, event.lon, event.end_lon, event.speed_kn, event.open) == (10, -29.25, -28.5, 4.5, False)
    assert found("gap", voyage(1, legs, dark=(10, 20)), rules=EventRules(gap_h=12)).empty


def test_a_gap_stays_open_until_the_vessel_reports_again():
    (event,) = found("gap", voyage(1, [(0, -30, 0), (40, -27, 0)]), voyage(2, [(0, -30, 1), (9, -29, 1)])).itertuples()
    assert (event.vessel_id, event.hours, event.open, np.isnan(event.end_lon)) == ("2", 31, True, True)


def test_disabling_is_long_offshore_well_heard_and_unexplained():
    def suspected(lon=-20.0, dark=(24, 40), heard=(), **options):
        rows = voyage(1, [(0, lon, 14.2), (60, lon, 15.2)], dark=dark, **options)
        static = pd.DataFrame({"vessel_id": "1", "timestamp": START + pd.to_timedelta(list(heard), unit="h")})
        return len(found("suspected_disabling", pd.concat([rows, static])))

    assert suspected() == 1
    assert [suspected(dark=(24, 35)), suspected(lon=-18.0), suspected(every_min=60), suspected(heard=[32])] == [0] * 4


def call(lon, lat, stay_h=10, **options):
    return voyage(
        1, [(0, lon, lat - 0.2), (2, lon, lat), (2 + stay_h, lon, lat), (4 + stay_h, lon, lat - 0.2)], **options
    )


def test_a_port_visit_begins_within_three_km_and_ends_beyond_four():
    (event,) = found("port_visit", call(*DAKAR, every_min=1)).itertuples()
    km_an_hour = 0.1 * 111.2
    assert (event.place, event.stopped_h, event.open) == ("Dakar", 10, False)
    assert (event.hour, event.hour + event.hours) == pytest.approx((2 - 3 / km_an_hour, 12 + 4 / km_an_hour), abs=0.02)


def test_a_silence_in_port_is_a_visit_and_passing_by_is_not():
    assert len(found("port_visit", call(*DAKAR, dark=(1.95, 12.05)))) == 1
    assert found("port_visit", voyage(1, [(0, DAKAR[0], 14.4), (2, *DAKAR), (4, DAKAR[0], 14.4)])).empty


def test_ports_are_the_user_s_then_the_world_s_then_any_berth_by_the_shore():
    ports = pd.DataFrame({"name": ["Terminal", "Môle 10"], "lon": [180.0, DAKAR[0] + 0.01], "lat": [-30, DAKAR[1]]})
    assert found("port_visit", call(179.99, -30)).empty
    assert found("port_visit", call(179.99, -30), ports=ports)["place"].tolist() == ["Terminal"]
    assert found("port_visit", call(*DAKAR), ports=ports)["place"].tolist() == ["Môle 10"]
    (mbour,) = found("port_visit", call(-16.975, 14.405))["place"]
    assert mbour.startswith("unlisted")


def test_zone_entries_match_the_outline_and_leaving_port_is_none():
    chart = load_chart()
    rows = voyage(1, [(0, -21.2, 15), (20, -19, 15), (40, -21.2, 15), (80, *DAKAR), (90, *DAKAR), (99, -18, 14)])
    inside = shapely.contains_xy(chart.zone_outline, rows["lon"], rows["lat"]) & (rows.index < 60 * 12)
    entered = rows["timestamp"][np.diff(inside.astype(int), prepend=0) == 1]
    events = found("zone_entry", rows, chart=chart)
    assert events["start"].tolist() == entered.tolist() and events["open"].tolist() == [False, True]
    assert found("zone_entry", rows[rows.index > 70 * 12], chart=chart).empty


def test_a_closed_area_is_entered_only_while_it_is_closed():
    box = Area("Nursery", "closed", shapely.box(-18.6, 14, -18.4, 15), date(2024, 3, 3), date(2024, 3, 3))
    rows = voyage(1, [(0, -19, 14.5), (24, -18, 14.5), (48, -19, 14.5), (72, -18, 14.5)])
    (event,) = found("zone_entry", rows, chart=replace(load_chart(), areas=(box,))).itertuples()
    assert (event.place, event.start.day) == ("Nursery (closed)", 3)
    assert event.hours == pytest.approx(0.2 * 24, abs=0.15)


@pytest.fixture
def days(tmp_path):
    """An encounter, cut at midnight into two files."""
    rows = pd.concat(meeting(name="=HYPERLINK(1)"))
    (folder := tmp_path / "days").mkdir()
    for day, part in rows.groupby(rows["timestamp"].dt.day):
        part.to_csv(folder / f"{day}.csv", index=False)
    return folder


def test_the_command_joins_files_and_keeps_names_as_text(darkwake, days, tmp_path):
    result = darkwake("tracks", "events", days, "--out", tmp_path / "events.csv")
    events = pd.read_csv(tmp_path / "events.csv")
    assert result.status == 0 and "1  encounter" in result.out
    assert events[["event", "hours"]].to_numpy().tolist() == [["loitering", 3], ["encounter", 3], ["loitering", 3]]
    assert set(events["name"]) == {"'=HYPERLINK(1)"}


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
@pytest.mark.parametrize(("kind", "count"), [("encounter", 1), ("gap", 0)])
def test_map_files_open_in_gdal(days, tmp_path, suffix, kind, count):
    out = tmp_path / f"events{suffix}"
    assert list(find_events(days, out, kinds=[kind])) == list(COLUMNS)
    layer = gpd.read_file(out)
    assert layer.get_coordinates().to_numpy().tolist() == [[-30, 0]] * count
    if suffix == ".geojson":
        assert len(json.loads(out.read_text())["features"]) == count
    if shutil.which("ogrinfo"):
        info = subprocess.run(["ogrinfo", "-so", "-al", out], capture_output=True, text=True, check=True)
        assert f"Feature Count: {count}" in info.stdout and not info.stderr


def test_a_rule_can_be_set(darkwake, days, tmp_path):
    result = darkwake(
        "tracks", "events", days, "--out", tmp_path / "e.csv", "--rule", "encounter_m=100", "--only", "encounter"
    )
    assert result.status == 0 and pd.read_csv(tmp_path / "e.csv").empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "events.shp"], ".gpkg"),
        (["--rule", "gap=3"], "no such setting"),
        (["--rule", "gap_h=-1"], "gap_h"),
        (["--rule", "gap_h"], "needs a name and a number"),
        (["--only", "fishing"], "no event called"),
        (["--map", "nowhere.chart"], "no chart file"),
    ],
)
def test_bad_options_leave_no_output(darkwake, days, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = darkwake("tracks", "events", days, "--out", "events.csv", *arguments)
    assert result.status == 2 and message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["days"]


def test_sokone_has_its_two_known_gaps(data):
    events = find_events(data / "tracks/west_africa/senegal_663092000_SOKONE_2021.jsonl")
    assert events[["event", "hours"]].round(1).to_numpy().tolist() == [["gap", 67.5], ["gap", 28.3]]
