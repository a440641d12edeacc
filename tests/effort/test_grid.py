"""Made-up boats whose hours can be worked out by hand."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from sklearn.metrics import mean_absolute_error, r2_score

from darkwake.effort import EffortOptions, cells, grid_effort, measure_effort, position_hours
from darkwake.effort.tally import Counting, add_up
from darkwake.maps import load_chart
from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks import TrackBatch

START = pd.Timestamp("2024-03-01", tz="UTC")


def boat(name, hours, lon, lat, fishing=1, start=START):
    hours = np.asarray(hours, float)
    places = {"timestamp": start + pd.to_timedelta(hours, "h").round("s"), "lon": wrap_deg(lon + 0 * hours), "lat": lat}
    return pd.DataFrame({"vessel_id": name, **places, "fishing": fishing})


def trawler(name, lon=-17.6, lat=15.0, start=START, minutes=10, days=2):
    """Tows to and fro at about 3 kn."""
    hours = np.arange(0, days * 24 + 1e-9, minutes / 60)
    lon, lat = np.random.default_rng(0).normal([lon, lat], 0.001, (len(hours), 2)).T
    return boat(name, hours, lon + 0.1 * np.sin(hours / 1.6), lat + 0.2 * np.cos(hours / 6), start=start)


def measured(*boats, **options):
    return measure_effort(pd.concat(boats), EffortOptions(fishing_column="fishing", **options))


def hours_by(effort, *keys):
    return effort.cells.groupby(list(keys) if len(keys) > 1 else keys[0])["fishing_hours"].sum().to_dict()


@pytest.mark.parametrize(
    ("hours", "gap_h", "total"),
    [
        ([0, 1, 2, 12, 13], None, 3),
        (range(0, 26, 2), None, 24),
        ([0, 2, 4, 8, 10], None, 6),
        (range(0, 52, 4), None, 48),
        ([*range(0, 28, 4), *range(32, 60, 4)], None, 48),
        ([0, 0.2, 0.4, 5.4, 10.4, 15.4, 15.6, 15.8], None, 0.8),
        (range(0, 96, 12), None, 0),
        (range(0, 96, 12), 12, 84),
        (range(0, 26, 2), 1, 0),
        ([0], None, 0),
    ],
)
def test_a_gap_counts_for_nothing_but_a_vms_schedule_is_no_gap(hours, gap_h, total):
    batch = TrackBatch.from_frame(pd.concat([boat("a", hours, 0, 0), boat("b", np.add(hours, max(hours) + 1), 0, 0)]))
    assert np.add.reduceat(position_hours(batch, gap_h), batch.starts[:-1]) == pytest.approx([total, total])


def test_a_leg_is_cut_at_the_antimeridian_and_at_the_new_year():
    eve = pd.Timestamp("2023-12-31 22:30", tz="UTC")
    effort = measured(boat("a", [0, 2], np.array([179.95, 180.15]), -17.01, start=eve), by=("month",))
    old, new = {179.9375: 0.5, -179.9375: 1}, {-179.9375: 0.25, -179.8125: 0.25}
    expected = {(month, lon): h for month, part in (("2023-12", old), ("2024-01", new)) for lon, h in part.items()}
    assert hours_by(effort, "month", "lon") == pytest.approx(expected)
    assert set(effort.cells["lat"]) == {-17.0625}


def test_fishing_is_not_smeared_along_the_run_to_the_grounds():
    effort = measured(boat("a", [0, 2, 4], np.array([0.01, 0.3, 0.6]), 0.7, fishing=[0, 1, 0]), cell_deg=0.1)
    assert hours_by(effort, "lon", "lat") == pytest.approx({(0.35, 0.75): 2})


@pytest.mark.parametrize("cell_deg", [0.005, 1 / 12, 5])
def test_cells_match_a_fine_sampling_of_the_legs_and_lose_no_hour(cell_deg, monkeypatch):
    monkeypatch.setattr(cells, "_PIECES", 100)
    random = np.random.default_rng(0)
    hours = np.cumsum(random.uniform(0.1, 2.5, 60)).round(1)
    lon, lat = np.cumsum(random.normal(0, 0.02, (2, 60)), axis=1) + np.array([[180], [0]])
    batch = TrackBatch.from_frame(boat("a", hours, lon, lat, start=START - pd.Timedelta("40h")))
    found = Counting(EffortOptions(cell_deg))(batch, np.ones(60)).cells
    assert found["fishing_hours"].sum() == pytest.approx(np.ptp(hours), rel=1e-12)
    fine = np.arange(hours[0] + 5e-4, hours[-1], 1e-3)
    row, column = np.floor(np.array([np.interp(fine, hours, lat), np.interp(fine, hours, lon) + 180]) / cell_deg)
    places = {"month": 649 + (fine >= 40), "row": row, "column": column % round(360 / cell_deg)}
    sampled = pd.DataFrame(places).astype(int).value_counts() / 1000
    assert found.set_index(cells.PLACE)["fishing_hours"].sub(sampled, fill_value=0).abs().max() < 0.005


def test_batches_add_up_to_the_whole_in_any_process():
    tracks = pd.concat([trawler(name, -17.6 + k / 10, days=1) for k, name in enumerate("abc")])
    register = pd.DataFrame({"power_kw": [100, np.nan, 400], "gear": ["x", "x", "y"], "note": ""}, list("abc"))
    counting = pickle.loads(pickle.dumps(Counting(EffortOptions(by=("gear",)), register=register)))
    batch = TrackBatch.from_frame(tracks)
    whole, parts = (
        add_up(counting(part, np.ones(len(part.lon))) for part in map(batch.select, split)).cells
        for split in ([[0, 1, 2]], [[0], [], [1, 2]])
    )
    pd.testing.assert_frame_equal(whole, parts)
    assert whole[["fishing_hours", "kw_hours", "hours_without_power"]].sum().tolist() == pytest.approx([72, 12000, 24])


def test_errors_against_labels_are_those_of_scikit_learn(tmp_path):
    random, powers = np.random.default_rng(1), {"a": 50, "b": 200, "c": 250, "d": 900, "e": np.nan}
    pd.Series(powers).rename_axis("vessel_id").rename("kW").to_csv(tmp_path / "fleet.csv")
    hours = np.arange(0, 120.0)
    tracks = pd.concat([boat(name, hours, 0.01 + k / 8 + hours / 1e4, 0.05) for k, name in enumerate(powers)])
    truth = random.choice([0, 1, np.nan], len(tracks), p=[0.4, 0.5, 0.1])
    tracks = tracks.assign(truth=truth, fishing=np.clip(np.nan_to_num(truth) + random.normal(0, 0.4, len(truth)), 0, 1))
    effort = measured(tracks, label="truth", vessels=tmp_path / "fleet.csv")
    errors = effort.errors.set_index(["measure", "power", "per"])

    tracks = tracks.assign(h=np.tile([0.5, *[1] * 118, 0.5], 5), kw=tracks["vessel_id"].map(powers))
    tracks = tracks.dropna(subset="truth")
    tracks = tracks.assign(labelled=tracks["truth"] * tracks["h"], found=(tracks["fishing"] > 0.5) * tracks["h"])
    units = {"position": ["timestamp"], "vessel-day": [tracks["timestamp"].dt.day.to_numpy()], "cell": []}
    for per, keys in units.items():
        pairs = tracks.groupby(["vessel_id", *keys]).agg({"labelled": "sum", "found": "sum", "kw": "first"})
        middling = pairs[pairs["kw"].between(100, 300)]
        for key, (labelled, found) in {
            ("fishing_hours", "all"): (pairs["labelled"], pairs["found"]),
            ("kw_hours", "100 to 300 kW"): (middling["labelled"] * middling["kw"], middling["found"] * middling["kw"]),
        }.items():
            expected = [mean_absolute_error(labelled, found), r2_score(labelled, found)]
            assert errors.loc[(*key, per), ["mae", "r2"]].tolist() == pytest.approx(expected)


def test_the_detector_counts_the_trawler_and_not_the_passage_the_harbour_or_a_tanker():
    hours = np.arange(0, 48, 1 / 6)
    tracks = [
        trawler("trawler"),
        trawler("vms", minutes=120),
        trawler("tanker").assign(ship_type="tanker"),
        boat("passage", hours, -20, 5 + hours / 6),
        boat("moored", hours, -17.43, 14.68),
    ]
    effort = measure_effort(pd.concat(tracks), EffortOptions(by=("vessel", "gear")))
    found = hours_by(effort, "vessel_id")
    assert found.keys() == {"trawler", "vms"} and min(found.values()) > 36
    assert "1 vessel (tanker)" in effort.record["notes"][0]
    assert effort.vessels.set_index("vessel_id")["gear_from"][["trawler", "tanker"]].tolist() == ["model", ""]


def test_the_command_writes_one_total_everywhere_and_feeds_a_monthly_chart(darkwake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    august = pd.Timestamp("2024-08-10", tz="UTC")
    pd.concat([trawler("001", 179.9, -10), trawler("=2", -179.3, -11, august, days=1)]).to_csv("ais.csv", index=False)
    (tmp_path / "fleet.csv").write_text("Vessel;Power (hp);Gear\n1;1000;$trawl_{$\n")
    arguments = ["effort", "grid", "ais.csv", "--fishing-column", "fishing", "--by", "month,gear"]
    result = darkwake(*arguments, "--vessels", "fleet.csv", "--out", "out")
    assert result.status == 0 and "72.0 hours of apparent fishing and 35,794 kW·h" in result.out
    assert "No power is known for 1 vessel (=2). Their 24.0 fishing hours, 33% of all" in result.err
    table, vessels = (pd.read_csv(f"out/{name}.csv", dtype={"vessel_id": str}) for name in ("effort", "vessels"))
    for rows in table, vessels:
        assert rows[["fishing_hours", "kw_hours"]].sum().tolist() == pytest.approx([72, 48 * 745.7])
    assert vessels["vessel_id"].tolist() == ["001", "'=2"] and vessels["note"][1] == "not in the vessel table"
    assert json.loads((tmp_path / "out" / "effort.json").read_text())["totals"]["fishing_hours"] == 72
    with rasterio.open("out/fishing_hours.tif") as raster:
        assert raster.descriptions == ("2024-03 $trawl_{$", "2024-08 unknown") and raster.width < 16
        assert raster.read().sum(axis=(1, 2)) == pytest.approx([48, 24])
        best = table.loc[table["fishing_hours"].idxmax()]
        assert max(next(raster.sample([(best["lon"] % 360, best["lat"])]))) == pytest.approx(best["fishing_hours"])
    pictures = {"fishing_hours", "kw_hours", "by_month", "by_gear", "monthly", "latitude_longitude"}
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == pictures

    (tmp_path / "zone.geojson").write_text(shapely.to_geojson(shapely.box(179.2, -11.6, 181.2, -9.4)))
    for name in "fishing_hours.tif", "effort.csv":
        build = ["map", "build", "--eez", "zone.geojson", "--cell-deg", 0.05, "--effort", f"out/{name}"]
        assert darkwake(*build, "--out", "zone.chart", "--overwrite").status == 0
        chart = load_chart("zone.chart")
        assert chart.effort_h.sum() == pytest.approx(72, rel=1e-5)
        for month, fished in (3, [True, False]), (8, [False, True]):
            grounds = chart.grid.at(chart.monthly_grounds[month - 1], [179.9, -179.3], [-10, -11])
            assert (grounds > 0.2).tolist() == fished

    idle = trawler("001").assign(fishing=0)
    grid_effort(idle, "out", EffortOptions(fishing_column="fishing"), overwrite=True)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"effort.csv", "vessels.csv", "effort.json"}


def test_one_file_follows_its_extension_and_words_can_be_labels(tmp_path):
    tracks = boat("a", range(5), 0.05, 0.05, fishing=["Steaming", "dredge", "dredge", "", "Steaming"])
    effort = grid_effort(tracks, tmp_path / "a.tif", EffortOptions(fishing_column="fishing", fishing=("Dredge",)))
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.read().tolist() == [[[2]]] and tuple(raster.bounds) == (0, 0, 0.125, 0.125)
    assert effort.record["notes"] == ["1.0 hours have no value in fishing, and don't count as fishing."]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by", "flag"], "--by takes month, gear, vessel"),
        (["--cell-deg", "0.07"], "must divide 90"),
        (["--cell-deg", "1/0"], "not a number"),
        (["--fishing-column", "absent"], "absent"),
        (["--fishing-column", "lat"], "can't tell whether these are fishing"),
        (["--fishing", "hauling"], "name that with --fishing-column"),
        (["--activity-model", "ais.csv"], "activity train"),
        (["--vessels", "ais.csv"], "one of power"),
        (["--out", "out.xlsx"], "Name a folder"),
        (["--out", "ais.csv"], "is an input"),
        (["--out", "."], "--overwrite"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(darkwake, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    trawler("a", days=0.5).to_csv("ais.csv", index=False)
    refused = darkwake("effort", "grid", "ais.csv", "--out", "out", *options)
    assert refused.status == 2 and cause in refused.err and len(list(tmp_path.iterdir())) == 1


def test_the_vessel_table_is_never_replaced_by_a_result(darkwake, tmp_path):
    trawler("a").to_csv(tmp_path / "ais.csv", index=False)
    (table := tmp_path / "vessels.csv").write_text(text := "vessel_id,power_kw,owner\na,100,b\n")
    ran = darkwake("effort", "grid", tmp_path / "ais.csv", "--vessels", table, "--out", tmp_path, "--overwrite")
    assert (ran.status, "vessels.csv is an input" in ran.err, table.read_text()) == (2, True, text)


def test_ship_types_in_words_are_left_out_as_their_codes_are():
    others = ["Crude Oil Tanker", "GENERAL_CARGO", "Container Ship", "DRY_BULK", "Fish Carrier", "Yacht", "non_fishing"]
    others += ["Research/Survey Vessel", "Fishery Research Vessel", "Offshore Supply Ship", "Fishery Patrol Vessel"]
    fishers = ["Reefer Trawler", "Offshore longliner", "Dredger", "Fish Factory", "other"]
    effort = measure_effort(pd.concat(trawler(kind, days=0.5).assign(ship_type=kind) for kind in others + fishers))
    assert set(effort.vessels.query("fishing_hours > 0")["vessel_id"]) == set(fishers)
