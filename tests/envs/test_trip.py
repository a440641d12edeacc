from dataclasses import replace

import numpy as np
import pytest

from darkwake.agents.evaluation import measures_of, roll_out
from darkwake.agents.sailing import sail_fleet
from darkwake.agents.scripted import scripted_pilot
from darkwake.envs import ROLES, Gear, RoleShares, TripSettings, World, trip
from darkwake.envs.trip_settings import CATCH, PROGRESS, TERMS
from darkwake.files import InputError

TRAWL = (Gear("trawl", 1, speed_kn=3.5, ground_nm=6, ground_h=20, hop_nm=15, set_h=5, haul_h=0.5),)


def only(role, **others):
    return TripSettings(roles=RoleShares(**dict.fromkeys(ROLES, 0) | {role: 1}), **others)


def catch_of(chart, settings, steer=lambda actions: actions):
    def pilot_for(world):
        pilot = scripted_pilot(world)
        return lambda observations: steer(pilot(observations))

    return roll_out(chart, settings, pilot_for, 30, 0).terms[CATCH].mean()


def test_a_trip_runs_from_home_to_the_grounds_and_back(square):
    episodes = roll_out(square, TripSettings(), scripted_pilot, 100, 0)
    measures, homes = measures_of(episodes), episodes.world.waters.homes
    assert measures["came_home"] == 1 and measures["reached_grounds"] > 0.97
    assert np.isin(episodes.boats["lon"][0], homes["lon"]).all()
    last = episodes.boats[episodes.alive.sum(axis=0), np.arange(100)]
    fishers = episodes.trips["role"] != ROLES.index("passage")
    assert (last["lon"] == episodes.boats["lon"][0])[fishers].all()
    assert len(set(episodes.trips["role"])) == len(ROLES) and len(set(episodes.trips["gear"])) == 4


@pytest.mark.parametrize(
    ("role", "in_zone", "in_closed", "dark"),
    [
        ("licensed", True, False, False),
        ("line", False, False, False),
        ("elsewhere", False, False, False),
        ("border_rogue", True, None, True),
        ("dark_fisher", True, False, True),
        ("closed_rogue", True, True, True),
    ],
)
def test_each_role_fishes_where_it_should(square, role, in_zone, in_closed, dark):
    states = sail_fleet(square, only(role), scripted_pilot, 40, 5, 0).states
    fished = states[:, 1:][states["fishing"][:, :-1]]
    closed = (abs(fished["lon"] - 1.45) < 0.23) & (abs(fished["lat"] - 1.75) < 0.13)
    assert len(fished) > 1000 and (fished["lon"] > 1.001).any() == in_zone
    assert in_closed is None or closed.any() == in_closed
    assert (~states["ais_on"]).any() == dark


def test_fish_are_caught_only_at_the_gears_speed(square):
    settings = only("licensed", gears=TRAWL)
    assert catch_of(square, settings, lambda actions: actions * [0, 1, 1] + [1, 0, 0]) < 0.02 * catch_of(
        square, settings
    )


def test_no_pilot_earns_more_than_its_hold_or_its_way(square):
    """Random steering, which loops a lot: progress telescopes, and the catch stops at a full hold."""
    world, random = World(square, only("licensed", underway_share=1, hold_h=0.5), 200), np.random.default_rng(0)
    world.reset(0)
    going, caught_h, trips = np.ones(200, bool), np.zeros(200), world.trips
    hold_h = trips["hold_h"].copy()
    for _ in range(500):
        before = trips.copy()
        step = world.step(random.uniform(-1, 1, (200, 3)) * [0.7, 1, 1])
        same_goal = (
            going & (before["ground"]["lon"] == trips["ground"]["lon"]) & (before["homebound"] == trips["homebound"])
        )
        paid_nm = step.terms[PROGRESS] * trips["top_kn"] / 3
        assert paid_nm[same_goal] == pytest.approx((before["way_nm"] - trips["way_nm"])[same_goal], abs=1e-3)
        assert (step.terms[[k for k in range(len(TERMS)) if k not in (CATCH, PROGRESS)]] <= 0).all()
        caught_h += going * step.terms[CATCH] / 3
        going &= ~step.terminated
    assert (caught_h <= hold_h + 1 / 3).all() and (caught_h > 0.2 * hold_h).mean() > 0.5


def test_a_boat_turns_no_faster_than_its_rate(square):
    world = World(None, only("elsewhere", underway_share=1, turn_deg_per_h=90), 300)
    world.reset(0)
    before = world.boats["course_deg"].copy()
    world.step(np.tile([1, 1, 1], (300, 1)))
    assert np.median((world.boats["course_deg"] - before) % 360) == pytest.approx(30, abs=1.5)


def test_the_goals_bearing_is_from_the_bow(square):
    world = World(None, only("elsewhere", underway_share=1), 50)
    seen, boats, trips = world.reset(0), world.boats, world.trips
    east = (trips["steer_lon"] - boats["lon"]) * np.cos(np.radians(boats["lat"]))
    off_deg = np.degrees(np.arctan2(east, trips["steer_lat"] - boats["lat"])) - boats["course_deg"]
    assert np.cos(np.radians(off_deg - 180 * seen[:, trip.GOAL_BEARING])).min() > 0.999


def test_a_current_sets_a_stopped_boat(square):
    chart = replace(square, layers={"current_north_kn": np.full(square.grid.shape, 1.5, "f4")})
    for current, miles in (True, 0.5), (False, 0):
        world = World(chart, only("licensed", underway_share=1, current=current), 50)
        world.reset(0)
        before = world.boats["lat"].copy()
        world.step(np.tile([-1, 0, 1], (50, 1)))
        assert np.median(world.boats["lat"] - before) * 60 == pytest.approx(miles, abs=0.01)


def test_heavy_seas_and_deep_water_stop_the_fishing(square):
    stormy = replace(square, layers={"wave_m": np.full(square.grid.shape, 5, "f4")})
    deep = replace(square, depth_m=np.full(square.grid.shape, 9000, "f4"))
    assert catch_of(stormy, only("licensed")) == 0 < catch_of(stormy, only("licensed", weather=False))
    assert catch_of(deep, only("licensed", depth_limits=True)) == 0 < catch_of(deep, only("licensed"))
    with pytest.raises(InputError, match="no depth"):
        World(replace(square, depth_m=None), TripSettings(depth_limits=True))


def test_closed_area_rogues_need_a_closed_area():
    with pytest.raises(InputError, match="anywhere to fish"):
        World(None, only("closed_rogue"))
