"""Motion between decisions: smooth, consistent with its reports, off the land and under the top speed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

from darkwake.agents import load_run
from darkwake.agents.sailing import STATE
from darkwake.agents.synthetic import generate
from darkwake.agents.synthetic_motion import HELM, Paths, locate
from darkwake.envs.sea import sea_of
from darkwake.maps.geodesy import wrap_deg
from darkwake.tracks.reception import Reception

SPHERE = Geod(a=6_371_008.8, f=0)


@pytest.fixture(scope="module")
def run():
    return load_run()


def with_legs(tracks):
    """Each row with the way to its vessel's next one."""
    then = tracks.groupby("vessel_id")[["timestamp", "lon", "lat", "speed_kn", "course_deg"]].shift(-1).dropna()
    legs = tracks.loc[then.index].join(then.add_suffix("_then"))
    bearing, _, metres = SPHERE.inv(legs["lon"], legs["lat"], then["lon"], then["lat"])
    seconds = (then["timestamp"] - legs["timestamp"]).dt.total_seconds()
    return legs.assign(bearing=bearing, seconds=seconds, made_good_kn=metres / 1852 / seconds * 3600)


def fleet_of(run, folder, **options):
    made = generate(folder / "a.parquet", model=run, days=4, rogue_share=0.3, truth=True, **options)
    top_kn = pd.read_csv(made.labels, dtype={"vessel_id": str}, index_col="vessel_id")["top_kn"]
    return [pd.read_parquet(path).join(top_kn, on="vessel_id") for path in (made.tracks, made.truth)]


def path_through(run, lons, lats, times, wander=1.0):
    states = np.zeros((1, len(lons)), STATE)
    states["lon"], states["lat"] = lons, lats
    paths = Paths(np.array([(7, 12.0, wander)], HELM), 1200.0 * np.arange(len(lons))[None], states)
    return locate(sea_of(run.chart), paths, np.array([0, len(times)]), np.asarray(times, float))


def test_a_right_angle_is_turned_gradually_and_near_its_corner(run):
    fixes = path_through(run, [-19.0, -19.0, -18.95], [14.0, 14.05, 14.05], np.arange(2401), wander=0)
    assert fixes["course_deg"][[0, 1000, 1400, 2400]] == pytest.approx([0, 0, 90, 90], abs=0.01)
    assert fixes["speed_kn"][0] == pytest.approx(9, rel=0.01)  # three miles in twenty minutes
    assert np.abs(np.diff(fixes["course_deg"])).max() < 1
    assert 50 < SPHERE.inv(-19.0, 14.05, fixes["lon"][1200], fixes["lat"][1200])[2] < 250


def test_the_path_does_not_depend_on_when_it_is_looked_at(run):
    corners = [-19.0, -19.0, -18.95], [14.0, 14.05, 14.05]
    often, seldom = path_through(run, *corners, np.arange(2400)), path_through(run, *corners, [700, 2000])
    assert often[[700, 2000]].tolist() == seldom.tolist()
    assert often["lon"][700] != -19.0


def test_no_corner_of_land_is_cut(run):
    land, grid = run.chart.land, run.chart.grid
    capes = np.argwhere(land[1:, 1:] & ~land[:-1, :-1] & ~land[1:, :-1] & ~land[:-1, 1:])[:40] + 1
    assert len(capes) == 40
    for row, column in capes:  # down the west side of a cell of land, and along its south side, a metre off
        lon, lat = grid.west + column * grid.cell_deg - 1e-5, grid.south + row * grid.cell_deg - 1e-5
        side = 0.9 * grid.cell_deg
        fixes = path_through(run, [lon, lon, lon + side], [lat + side, lat, lat], np.arange(0, 2400, 2))
        assert not grid.at(land, fixes["lon"], fixes["lat"]).any()


@pytest.mark.parametrize("noise_m", [1.4, 1000])
def test_nothing_is_ashore_or_too_fast(run, tmp_path, noise_m):
    reception = Reception(replace(Reception().class_a, noise_m=noise_m))
    tracks, truth = fleet_of(run, tmp_path, vessels=120, reception=reception)
    for table in tracks, truth:
        assert not run.chart.grid.at(run.chart.land, table["lon"], table["lat"]).any()
        assert not shapely.contains_xy(run.chart.land_outline, table["lon"], table["lat"]).any()
        assert (table["speed_kn"] <= table["top_kn"]).all()
    assert run.chart.grid.at(run.chart.shore_nm, truth["lon"], truth["lat"]).min() < 2
    for legs in with_legs(tracks), with_legs(truth).query("seconds > 10"):
        assert 0.95 < (legs["made_good_kn"] / legs["top_kn"]).max() <= 1


def test_reports_agree_with_the_positions_and_yet_vary(run, tmp_path):
    legs = with_legs(fleet_of(run, tmp_path, vessels=20, interval="1min")[0]).query("seconds < 90 and made_good_kn > 2")
    speed_error = (legs["speed_kn"] + legs["speed_kn_then"]) / 2 - legs["made_good_kn"]
    assert abs(speed_error.mean()) < 0.05
    assert speed_error.abs().quantile(0.95) < 0.6
    assert wrap_deg(legs["course_deg"] - legs["bearing"]).abs().quantile(0.95) < 20
    assert (legs["speed_kn"] != legs["speed_kn_then"]).mean() > 0.6
    assert 1 < wrap_deg(legs["course_deg_then"] - legs["course_deg"]).abs().median() < 8


def test_a_fleet_sails_across_the_antimeridian(run, tmp_path):
    moved = replace(run)
    ports = tuple(replace(port, lon=port.lon + 197.5) for port in run.chart.ports)
    grid = run.chart.grid._replace(west=run.chart.grid.west + 197.5)
    vars(moved)["chart"] = chart = replace(run.chart, grid=grid, ports=ports, areas=())
    tracks, _ = fleet_of(moved, tmp_path, vessels=40)
    legs = with_legs(tracks)
    assert tracks["lon"].abs().max() <= 180
    assert ((legs["lon"] - legs["lon_then"]).abs() > 350).any()
    assert (legs["made_good_kn"] <= legs["top_kn"]).all()
    assert not grid.at(chart.land, tracks["lon"], tracks["lat"]).any()
