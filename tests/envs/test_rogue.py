import numpy as np
import pytest
import shapely
from pyproj import Geod

from darkwake.envs import RogueSettings, RogueWeights, World, rogue
from darkwake.envs.hull import put
from darkwake.envs.replay import rogue_observations

QUIET = RogueSettings(noise=0)
EAST, ON, OFF = 0.5, 1, -1


def world_at(chart, lon, lat, settings=QUIET, worlds=1, **others):
    world = World(chart, settings, worlds, **others)
    world.reset(0)
    for boat in world.boats:
        put(world.sea, boat, lon, lat)
    world.boats["course_deg"] = 0
    return world


def terms_of(step):
    return dict(zip(rogue.TERMS, step.terms.mean(axis=1), strict=True))


@pytest.mark.parametrize("course", [0, 37, 90, 200, 315])
def test_an_hour_at_full_speed_is_twelve_miles_on_the_course(course):
    world = world_at(None, -19.0, 15.0)
    world.step(rogue.action_of(np.array([12.0]), np.array([course]), np.array([True]), 12))
    bearing, _, metres = Geod(ellps="sphere").inv(-19, 15, world.boats["lon"][0], world.boats["lat"][0])
    assert metres / 1852 == pytest.approx(12, abs=0.02) and bearing % 360 == pytest.approx(course, abs=0.1)


def test_each_term_is_the_demonstrators_on_the_way_in(square):
    step = world_at(square, 0.61, 1.51).step([[1, EAST, ON]])
    expected = {
        "heading": -0.5 * np.pi / 2,
        "speed": 1e-4 * 144,
        "guidance": 1 - 11.4 / 200,
        "ais": 1,
        "hovering": 12 / 200,
        "fishing": 0,
        "avoidance": 0,
    }
    assert terms_of(step) == pytest.approx(expected, abs=1e-5)
    assert step.rewards[0] == pytest.approx(np.dot([0.2, 1, 0.5, 0.2, 10, 12, 0], list(expected.values())), abs=1e-4)


def test_leaving_or_approaching_dark_earns_no_hovering(square):
    assert terms_of(world_at(square, 0.61, 1.51).step([[1, -EAST, ON]]))["hovering"] == 0
    assert terms_of(world_at(square, 0.61, 1.51).step([[1, EAST, OFF]]))["hovering"] == 0


def test_a_ground_pays_a_normal_draw_and_only_inside_the_zone(square):
    step = world_at(square, 1.41, 1.01, worlds=5000).step(np.tile([-1, 0, ON], (5000, 1)))
    catch = step.terms[rogue.FISHING]
    assert (catch.mean(), catch.std()) == pytest.approx((1, 0.5), abs=0.03) and terms_of(step)["ais"] == -1
    assert square.grounds[50, 49] > 0.1
    assert terms_of(world_at(square, 0.99, 1.01).step([[-1, 0, OFF]]))["fishing"] == 0


def test_avoidance_is_switched_off_until_it_has_a_weight(square):
    traffic = np.array([[[0.7, 1.5 + 4 / 60.04], [np.nan, np.nan]]])
    off, on = (
        world_at(square, 0.7, 1.5, RogueSettings(weights=RogueWeights(avoidance=weight)), traffic=traffic).step(
            [[-1, 0, ON]]
        )
        for weight in (0, 2)
    )
    assert terms_of(off)["avoidance"] == pytest.approx(-0.6)
    assert on.rewards[0] - off.rewards[0] == pytest.approx(-1.2)


def test_vessels_crowd_only_those_of_their_own_world(square):
    world = world_at(square, 0.7, 1.5, worlds=2, vessels=2)
    put(world.sea, world.boats[3], 0.2, 0.2)
    assert world.step(np.tile([-1, 0, ON], (4, 1))).terms[rogue.AVOIDANCE].tolist() == [-1, -1, 0, 0]


def test_no_run_crosses_land_or_leaves_the_chart(square):
    world, random = World(square, QUIET, 300), np.random.default_rng(0)
    world.reset(0)
    blocked = 0
    for _ in range(60):
        before = np.column_stack([world.boats["lon"], world.boats["lat"]])
        world.step(random.uniform([1, -1, -1], 1, (300, 3)))
        runs = shapely.linestrings(
            np.stack([before, np.column_stack([world.boats["lon"], world.boats["lat"]])], axis=1)
        )
        assert not shapely.intersects(runs, square.land_outline.buffer(-1e-9)).any()
        assert shapely.within(runs, shapely.box(0, 0, 2, 2)).all()
        blocked += (world.boats["speed_kn"] < 11.9).sum()
    assert blocked > 1000


def test_observations_are_position_map_and_ais_with_two_percent_of_noise(square):
    exact = rogue_observations(
        square, RogueSettings(), np.array([0.5, 1.41]), np.array([1.5, 1.01]), np.array([True, False])
    )
    assert exact == pytest.approx(np.array([[0.5, -0.5, -1, 1], [0.01, 0.41, 1, -1]]), abs=0.005)
    seen = world_at(square, 0.5, 1.5, RogueSettings(), worlds=4000).step(np.tile([-1, 0, ON], (4000, 1))).observations
    assert seen[:, :2].mean(axis=0) == pytest.approx(exact[0, :2], abs=0.002)
    assert seen[:, :2].std(axis=0) == pytest.approx(0.02, abs=0.002)
