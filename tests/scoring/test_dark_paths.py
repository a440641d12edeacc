import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

from darkwake.agents.runs import load_run
from darkwake.agents.sailing import sail_fleet, sampling
from darkwake.maps.geodesy import distance_nm, wrap_deg
from darkwake.maps.world import world_land
from darkwake.scoring.dark_maps import Fix, Plane
from darkwake.scoring.dark_paths import DarkPaths
from darkwake.tracks import TrackBatch, read_tracks

SPHERE = pyproj.Geod(a=6371008.8, b=6371008.8)


@pytest.fixture(scope="module")
def paths():
    return DarkPaths.of(load_run())


def test_the_plane_agrees_with_pyproj_across_the_antimeridian():
    plane, place = Plane(179.5, -50.0, 70.0), 400 * np.exp(1j * np.radians(30))
    lon, lat = plane.positions(place)
    assert (wrap_deg(lon), lat) == pytest.approx(SPHERE.fwd(179.5, -50, 100, 400 * 1852)[:2], abs=1e-3)
    assert plane.places(lon, lat) == pytest.approx(place)


def test_paths_join_both_ends_at_a_possible_speed(paths):
    start, end = Fix(-19.0, 14.0, 3, 90), Fix(-18.5, 14.2, 8, 10)
    found = paths.map(start, end, 20)
    lon, lat = (
        np.pad(axis, [(0, 0), (1, 1)], constant_values=[(0, 0), (start[k], end[k])])
        for k, axis in enumerate([found.lon, found.lat])
    )
    legs_nm = distance_nm(lon[:, :-1], lat[:, :-1], lon[:, 1:], lat[:, 1:])
    assert legs_nm.sum(axis=1).max() <= 201
    assert np.median(legs_nm[:, [0, -1]]) < 2
    half_nm = distance_nm(*start[:2], *end[:2]) / 2
    assert found.reachable_nm2 == pytest.approx(np.pi * 100 * np.sqrt(100**2 - half_nm**2))
    assert found.area_nm2(0.5) < found.area_nm2() < found.reachable_nm2 / 4


def test_the_drawn_region_is_the_measured_one(paths):
    found = paths.map(Fix(-19.0, 14.0, 3, 90), Fix(-18.8, 14.1, 3, 90), 30)
    region = found.region()
    assert shapely.contains_xy(region, found.lon, found.lat).mean() == pytest.approx(0.9, abs=0.04)
    assert (shapely.contains_xy(region, found.lon, found.lat) == found.holds(found.lon, found.lat)).mean() > 0.995
    assert abs(SPHERE.geometry_area_perimeter(region)[0]) / 1852**2 == pytest.approx(found.area_nm2(), rel=0.05)


def test_the_map_is_the_same_at_the_border_as_far_from_it(paths):
    lon, lat = paths.chart.grid.centres()
    row = np.abs(lat - 15).argmin()
    on_border = lon[np.abs(paths.chart.border_nm[row]).argmin()]
    here, there = (paths.map(Fix(at, 15, 3, 0), Fix(at, 15.05, 3, 0), 24) for at in (on_border, -40))
    assert here.lon - on_border == pytest.approx(there.lon + 40, abs=1e-6)
    assert (here.lon > on_border).mean() == pytest.approx(0.5, abs=0.1)


def test_a_boat_that_steams_off_and_comes_back_went_farther_the_way_that_it_pointed(paths):
    found = paths.map(Fix(-19.0, 14.0, 9, 0), Fix(-19.01, 14.0, 9, 180), 12)
    south, north = np.quantile(found.lat - 14, [0.1, 0.9])
    assert north > 2 * abs(south)


def test_paths_go_round_a_cape(paths):
    found = paths.map(Fix(-17.35, 14.95, 8, 230), Fix(-17.35, 14.5, 8, 140), 16)
    assert np.median(found.lon.min(axis=1)) < -17.5  # Cap-Vert ends at 17.53 W.
    assert not paths.chart.grid.at(paths.chart.land, found.lon, found.lat).any()


def test_paths_keep_off_land_beyond_the_chart(paths):
    found = paths.map(Fix(-9.6, 39.0, 3, 0), None, 72)
    assert not shapely.contains_xy(world_land(), found.lon, found.lat).any()


@pytest.mark.parametrize("end, hours", [(Fix(-14, 10.0), 3), (Fix(1.0, 5.5), 120)], ids=["too fast", "overland"])
def test_ends_that_no_boat_could_join_get_no_map(paths, end, hours):
    assert paths.map(Fix(-17.6, 14.7), end, hours) is None


def test_an_open_silence_spreads_for_weeks_without_speed_or_course(paths):
    areas = [paths.map(Fix(-30.0, 14.0), None, hours).area_nm2() for hours in (6, 72, 24 * 21)]
    assert areas[0] < areas[1] < areas[2]


def test_a_silence_across_the_antimeridian_takes_the_short_way(paths):
    found = paths.map(Fix(179.8, 0.0, 4, 90), Fix(-179.8, 0.0, 4, 90), 12)
    assert np.abs(wrap_deg(found.lon - 180)).max() < 1.5
    assert np.ptp(found.lon) < 3
    assert found.holds(np.array([179.9, -179.9, 0.0]), np.zeros(3)).tolist() == [True, True, False]


def test_a_boat_that_roams_gets_a_wider_map_whatever_lies_between_the_ends(paths):
    def area(radius_deg, hidden_deg):
        hour = np.arange(0, 264.1, 0.5)
        radius = np.where((hour > 120) & (hour < 144), hidden_deg, radius_deg)
        lon, lat = -30 + radius * np.sin(hour * np.pi / 12), 14 + radius * (1 - np.cos(hour * np.pi / 12))
        rows = pd.DataFrame({"vessel_id": "1", "timestamp": pd.to_datetime(hour, unit="h"), "lon": lon, "lat": lat})
        return paths.map_between(TrackBatch.from_frame(rows), 240, 288, 24).area_nm2()

    assert area(0.3, 0.3) > 4 * area(0.02, 0.02)
    assert area(0.02, 0.3) == area(0.02, 0.02)


def test_a_map_does_not_depend_on_those_before_it(paths):
    silence = Fix(-19.0, 14.0, 3, 90), None, 9
    first = paths.map(*silence)
    paths.map(Fix(-18.0, 15.0), None, 50)
    assert np.array_equal(first.level, paths.map(*silence).level)


def test_the_region_holds_most_of_other_simulated_boats(paths):
    run = load_run()
    states = sail_fleet(run.chart, run.recipe.trip, sampling(run.policy("trip")), 80, 1, seed=5).states
    held = []
    for boat in states[~states["laid_up"].any(axis=1)]:
        found = paths.map(*(Fix(*(float(boat[name][k]) for name in Fix._fields)) for k in (0, -1)), 24)
        held.append(found.holds(boat["lon"], boat["lat"]).mean() if found else 0)
    assert 0.85 < np.mean(held) < 0.99


def test_the_region_holds_most_of_a_real_boat(paths, data):
    batch = TrackBatch.from_frame(read_tracks(data / "tracks/west_africa/senegal_663092000_SOKONE_2021.jsonl"))
    held = []
    for first in range(0, len(batch.lon) - 150, 30):
        last = first + 150
        found = paths.map_between(batch, first, last, (batch.time_s[last] - batch.time_s[first]) / 3600)
        held.append(found.holds(batch.lon[first:last], batch.lat[first:last]).mean() if found else 0)
    assert np.mean(held) > 0.75
