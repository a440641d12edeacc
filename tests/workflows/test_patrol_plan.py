import json
from dataclasses import replace
from functools import partial

import gpxpy
import numpy as np
import pandas as pd
import pytest
import shapely
from shapely.affinity import translate

from darkwake.envs.patrol import PatrolBoat
from darkwake.files import InputError
from darkwake.maps import Port, save_chart
from darkwake.workflows import patrol_plan
from darkwake.workflows.patrol_inputs import read_boats
from darkwake.workflows.patrol_plan import PlanOptions, make_plan

ODD = '<b>&"$x_1$" =Fatou\x07'


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(patrol_plan, "_BOATS", 100)
    monkeypatch.setattr(patrol_plan, "_CURVE_BATCHES", 1)
    monkeypatch.setattr(patrol_plan, "best_adapted", partial(patrol_plan.best_adapted, rounds=1))


@pytest.fixture(scope="module")
def dateline(square):
    """The square, with the antimeridian through its zone, and a reef there that is too thin for the grid."""
    east, reef = 178.7, shapely.box(1.402, 0.7, 1.406, 1.3)
    outlines = {name: translate(getattr(square, name), east) for name in ("zone_outline", "border")}
    land = translate(shapely.union(square.land_outline, reef), east)
    ports = (Port("Harbour", 1.79 + east, 1.01),)
    return replace(square, grid=square.grid._replace(west=east), land_outline=land, ports=ports, areas=(), **outlines)


def test_a_plan_across_the_antimeridian_keeps_off_land_and_keeps_text_as_text(dateline, darkwake, tmp_path):
    save_chart(dateline, tmp_path / "map.chart")
    boats = {
        "Name": [ODD, "Second"],
        "Base": ["harbour", "179.0,0.6"],
        "Speed (kn)": [20, None],
        "endurance_h": [12, 15],
    }
    pd.DataFrame(boats).to_csv(tmp_path / "boats.csv", index=False, sep=";")
    given = "--map", tmp_path / "map.chart", "--boats", tmp_path / "boats.csv", "--out", (out := tmp_path / "plan")
    result = darkwake("patrol", "plan", *given, "--routes", 2, "--up-to", 2, "--seed", 0, "--patrol", "effort-weighted")
    assert result.status == 0 and result.out.startswith("Simulation")

    features = json.loads((out / "routes.geojson").read_text())["features"]
    routes = gpxpy.parse((out / "routes.gpx").read_text(encoding="utf-8")).routes
    assert [feature["properties"]["boat"] for feature in features] == [ODD, "Second"] * 2
    assert routes[0].name == f"{ODD[:-1]} , option 1"
    for feature, route, top_kn, base in zip(features, routes, (20, 18) * 2, (180.49, 179.0) * 2, strict=True):
        lines = [np.array(line) for line in feature["geometry"]["coordinates"]]
        assert len(lines) > 1 and all(np.abs(line[:, 0]).max() <= 180 and np.ptp(line[:, 0]) < 2 for line in lines)
        points = np.array([(point.longitude % 360, point.latitude) for point in route.points])
        assert not shapely.LineString(points).intersects(dateline.land_outline)
        assert points[[0, -1], 0] == pytest.approx(base, abs=0.03)
        about = feature["properties"]
        assert route.length() / 1852 == pytest.approx(about["length_nm"], rel=0.01) and about["basis"] == "simulation"
        assert 100 < about["length_nm"] <= min(top_kn * 15, top_kn * (about["returns_h"] - about["departs_h"]) + 1)
    assert features[0]["geometry"] != features[2]["geometry"]
    curve = pd.read_csv(out / "curve.csv")
    assert curve["prevented"].to_numpy() == pytest.approx(
        1 - curve["illegal_catch"] / curve["illegal_catch"][0], abs=1e-3
    )
    assert curve["boats"].tolist() == [0, 1, 2] and curve["prevented"][2] > 0.1
    assert "--overwrite" in darkwake("patrol", "plan", *given).err


def test_a_ranking_draws_the_routes_to_its_leads(square, tmp_path):
    rows = {"tier": ["inspect", "none", "watch"], "last_lon": [1.2, 1.2, 40], "last_lat": [0.15, 1.9, 0]}
    pd.DataFrame(rows | {"last_seen": "2024-03-01T00:00:00Z"}).to_csv(tmp_path / "ranking.csv", index=False)
    options = PlanOptions(routes=4, up_to=1, patrol="effort-weighted", seed=1)
    led, usual, again = (make_plan(1, (), ranking, square, None, options) for ranking in (tmp_path, None, None))
    south = [np.mean(np.concatenate([route.lat for route in plan.routes]) < 0.5) for plan in (led, usual)]
    assert south[0] > south[1] + 0.2 and led.notes[0].startswith("1 of the ranking's 2 leads")
    assert np.array_equal(usual.routes[0].lon, again.routes[0].lon)


def test_the_winner_is_the_evaluations_or_that_of_a_trial(square):
    bundled = make_plan(options=PlanOptions(routes=1, up_to=1))
    evaluation = json.loads((patrol_plan.load_patrol_run().folder / "evaluation.json").read_text())
    assert bundled.patrol == evaluation["winner"] and [route.base for route in bundled.routes] == ["Dakar"] * 2
    assert not any(bundled.chart.land_outline.intersects(shapely.linestrings(r.lon, r.lat)) for r in bundled.routes)
    assert "quick trial of 4" in make_plan(1, chart=replace(square, ports=()), options=PlanOptions(1, 1)).why


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,speed (km/h)\nA,30", "another unit"),
        ("name,endurance_days\nA,3", "not understood"),
        ("name,speed\nA,18\nB,fast", "row 3"),
        ("name,speed\nA,180", "row 2"),
        ("name,lon,lat\nA,1.5,", "no latitude"),
        ("colour,crew\nred,4", "lists no boats"),
    ],
)
def test_a_table_of_boats_is_never_misread(tmp_path, text, message):
    (tmp_path / "boats.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_boats(tmp_path / "boats.csv", PatrolBoat())


def test_a_row_of_totals_is_no_boat(tmp_path):
    (tmp_path / "boats.csv").write_text("Boat;Speed;Lon;Lat\nA;18,5;17°30'W;14,5\nB;;;\nTotal;18,5;;")
    assert read_boats(tmp_path / "boats.csv", PatrolBoat()) == [PatrolBoat("A", (-17.5, 14.5), 18.5), PatrolBoat("B")]


def test_a_boat_that_cannot_reach_the_zone_is_refused(square):
    with pytest.raises(InputError, match="Dinghy can't patrol the zone"):
        make_plan([PatrolBoat("Dinghy", (0.2, 1.5), endurance_h=3)], chart=square, options=PlanOptions(patrol="random"))
