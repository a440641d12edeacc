"""The rules of the patrol game, on boats that are put in place by hand."""

import numpy as np
import pandas as pd
import pytest

from darkwake.envs.patrol import OBSERVATIONS, TERMS, PatrolWorld, senses
from darkwake.envs.patrol.patches import in_sight
from darkwake.envs.patrol.pilots import Crews
from darkwake.envs.patrol.settings import LAWFUL, ROGUE
from darkwake.files import InputError
from darkwake.maps.geodesy import NM_PER_DEG, distance_nm

STOP, LIT, DARK, FISH, CHASE = (-1, 0, -1, 0), (-1, 0, 1, 0), (-1, 0, -1, 0), (0, 0, -1, 0), (1, 0, 1, 1)
MILE = 1 / NM_PER_DEG


def staged(chart, *places, **settings):
    """A patrol at sea, a rogue and a lawful boat, each at (lon, lat) and bound for the place after that, if given."""
    usual = {"patrols": 1, "rogues": 1, "lawful": 1, "outage_share": 0, "turnaround_h": 0}
    world = PatrolWorld(chart, **usual | settings)
    world.reset(0)
    boats, ways = world.fleets.boats[0], world.fleets.duties["way"][0]
    boats["lon"][: len(places)], boats["lat"][: len(places)] = np.transpose([place[:2] for place in places])
    step(world, *[STOP] + [LIT] * (world.agents - 1))
    for k, place in enumerate(places):
        ways["lon"][k], ways["lat"][k] = place[2:] or (place[0], 0.1)
    step(world, *[STOP] + [LIT] * (world.agents - 1))
    return world


def step(world, *actions):
    result = world.step([actions])
    seen = dict(zip(world.observations["patrol"], result.observations[0, 0], strict=False))
    return seen, pd.DataFrame(result.terms[0], columns=TERMS), result


def miles(near):
    return senses.HALF_NM / near - senses.HALF_NM


def test_a_patrol_hears_far_and_sees_dark_boats_only_on_its_radar(square):
    world = staged(square, (1.4, 0.5), (1.4, 0.5 + 19 * MILE), (1.4, 0.5 + 40 * MILE))
    seen = step(world, STOP, DARK, LIT)[0]
    assert [miles(seen[f"contact{k}_near"]) for k in (1, 2)] == pytest.approx([19, 40], abs=0.01)
    assert (seen["contact1_dark"], seen["contact2_dark"], seen["contact3_near"]) == (1, 0, 0)
    assert seen["contact1_ahead"] == pytest.approx(-1, abs=1e-3)  # it is bound south
    seen = step(world, STOP, LIT, DARK)[0]
    assert seen["contact2_near"] == 0
    assert (miles(seen["gap_near"]), seen["gap_age"] * senses.GAP_H) == pytest.approx((40, 0.5), abs=0.01)


class Odometer:
    names = ("latitude",)

    def start(self, chart, boats):
        self.lat = np.zeros(boats)

    def observe(self, broadcast):
        self.lat = np.where(broadcast.heard, broadcast.lat / 2, self.lat)
        return self.lat[:, None]


class Sextant(Odometer):
    names, aboard = ("own_latitude",), True


def test_no_patrol_can_tell_where_a_dark_boat_is_beyond_its_radar(square):
    def watched(rogue_lon, rogue_lat):
        world = staged(square, (1.4, 0.3, 1.4, 0.06), (1.4, 1.0), (1.3, 0.4), observers=[Odometer(), Sextant()])
        step(world, STOP, DARK, LIT)
        world.fleets.boats["lon"][0, 1], world.fleets.boats["lat"][0, 1] = rogue_lon, rogue_lat
        return np.array([step(world, STOP, FISH, LIT)[2].observations[0, 0] for _ in range(4)])

    for elsewhere in (1.3, 0.85), (0.7, 1.5), (1.4, 1.8):
        assert np.array_equal(watched(*elsewhere), watched(1.4, 1.0))
    assert not np.array_equal(watched(1.4, 0.6), watched(1.4, 1.0))


def test_no_patrol_can_tell_who_is_a_rogue(square):
    def watched(roles):
        world = PatrolWorld(square, None, 8, None, [Odometer()], rogues=3, lawful=3, stock_h=1e9, turnaround_h=0)
        world.reset(1)
        world.fleets.duties["role"][:, 2:] = roles
        actions = np.random.default_rng(0).uniform(-1, 1, (60, 8, 8, 4))
        actions[:, :, :2, 2] = -1  # an inspection would tell
        return np.array([world.step(each).observations[:, :2] for each in actions])

    seen = watched([ROGUE] * 3 + [LAWFUL] * 3)
    assert np.array_equal(seen, watched([LAWFUL] * 3 + [ROGUE] * 3))
    assert seen[..., OBSERVATIONS["patrol"].index("contact1_dark")].mean() > 0.1


def test_observers_reach_a_patrol_only_for_the_contacts_that_it_hears(square):
    world = staged(square, (1.4, 0.5), (1.4, 0.6), (1.4, 1.0), observers=[Odometer(), Sextant()])
    seen, _, result = step(world, STOP, DARK, LIT)
    assert [seen[name] for name in ("contact1_latitude", "contact2_latitude", "own_latitude")] == [0, 0.5, 0.25]
    assert result.observations[0, 1, world.observations["rogue"].index("own_latitude")] == pytest.approx(0.3)


def test_boats_do_not_pass_through_each_others_range_unseen(square):
    fast = {"boats": [{"speed_kn": 40, "radar_nm": 5}], "lookout_nm": 5}
    for abeam_nm, noticed in (3, True), (5.5, False):
        world = staged(square, (1.4, 1.0), (1.4 + abeam_nm * MILE, 1.0 - 10 * MILE), (0.2, 1.8), **fast)
        seen, _, result = step(world, (1, 0, -1, 0), DARK, DARK)
        assert (seen["contact1_near"] > 0) == (result.observations[0, 1, senses.PATROL_NEAR] > 0) == noticed
        if noticed:  # the patrol is shown where it left the lookout's range: 4 nm past, not 10
            assert miles(result.observations[0, 1, senses.PATROL_NEAR]) == pytest.approx(5, abs=0.02)


def test_an_arrest_costs_the_catch_and_a_fine_and_takes_time(square):
    world = staged(square, (1.4, 1.1), (1.4, 1.0, 1.4, 1.0), (0.2, 1.8), detention_h=3)
    caught = sum(step(world, STOP, FISH, LIT)[1]["catch"][1] for _ in range(4))
    _, terms, result = step(
        world, CHASE, DARK, LIT
    )  # 9 nm in the step: it ends far past, but comes alongside on the way
    assert caught > 1.5 and terms["seizure"][0] == -terms["forfeit"][1] == pytest.approx(caught)
    assert result.rewards[0, 1] == pytest.approx(-caught - 10, abs=0.03) and terms["arrest"][0] == 1
    boats = world.fleets.boats[0]
    assert distance_nm(boats["lon"][0], boats["lat"][0], boats["lon"][1], boats["lat"][1]) == pytest.approx(2, abs=0.01)
    moving, back = [], []
    for _ in range(10):
        step(world, (1, 0, -1, 0), FISH, LIT)
        moving.append(boats["speed_kn"][0] > 0), back.append(not world.fleets.duties["absent"][0, 1])
    assert (moving.index(True), back.index(True)) == (4, 9)
    assert boats["lon"][1] < 1  # it starts again outside the zone


def test_stopping_a_lawful_boat_costs_once_and_nobody_is_stopped_outside(square):
    world = staged(square, (1.4, 1.1), (0.2, 1.8), (1.4, 1.0))
    steps = [step(world, CHASE, DARK, LIT if k == 0 else FISH)[1] for k in range(12)]
    assert [terms["wrong_stop"][0] for terms in steps] == [-1] + [0] * 11
    assert [terms["catch"][2] > 0 for terms in steps[:7]] == [False] * 5 + [True] * 2
    world = staged(square, (0.9, 1.1), (0.9, 1.0), (0.2, 1.8))
    assert not any(step(world, CHASE, DARK, DARK)[1]["arrest"][0] for _ in range(6))


def test_fishers_share_a_stock(square):
    def catches(neighbour):
        world = staged(square, *[(1.7, 0.1)], *[(1.41, 0.91, 1.41, 0.91)] * 2, stock_h=10, regrowth_h=1e9)
        return np.array([step(world, STOP, FISH, neighbour)[1]["catch"][1] for _ in range(6)])

    assert catches(FISH) / catches(LIT) == pytest.approx((1 - 0.5 / 10) ** np.arange(6), rel=0.02)


def test_only_rogues_fish_a_closed_area(square):
    world = staged(square, (1.7, 0.1), (1.45, 1.75), (1.45, 1.75))
    _, terms, _ = step(world, STOP, (0, 0, 1, 0), (0, 0, 1, 0))
    assert terms["catch"][1] > 0 == terms["catch"][2] and terms["exposure"].tolist() == [0, -0.5, 0]


def test_patrols_are_home_before_their_fuel_ends_and_no_boat_crosses_land(square):
    boats = [{"endurance_h": 10}, {"endurance_h": 14, "base": (0.3, 0.6)}]  # the second is behind the island
    world, random = PatrolWorld(square, None, 16, boats=boats, turnaround_h=3), np.random.default_rng(0)
    observations, crews, duties, now = world.reset(0), Crews(world), world.fleets.duties, world.fleets.boats
    returns = np.zeros((16, 2))
    for _ in range(world.settings.steps):
        actions = crews.actions(observations)
        actions[8:] = random.uniform(-1, 1, actions[8:].shape)
        observations = world.step(actions).observations
        ends = duties["from_lon"], duties["from_lat"], now["lon"], now["lat"]
        assert not square.grid.at(square.land, *np.linspace(ends[:2], ends[2:], 20).swapaxes(0, 1)).any()
        assert duties["fuel_h"][:, :2].min() > 0 and np.abs(observations).max() <= 1
        returns += duties["fresh"][:, :2]
    assert returns.min() >= 3 and not in_sight(world.sea, 0.3, 0.6, 1.0, 0.6)


def test_the_quick_search_finds_what_looking_at_every_boat_does(square):
    world = PatrolWorld(square, patrols=30, rogues=0, lawful=200, outage_share=0, turnaround_h=0, ais_nm=200)
    world.reset(0)
    boats, random = world.fleets.boats[0], np.random.default_rng(0)
    boats["lon"], boats["lat"] = random.uniform(1.05, 1.75, 230), random.uniform(0.1, 1.9, 230)
    seen = step(world, *[LIT] * 230)[2].observations[0]
    apart_nm = distance_nm(boats["lon"][:30, None], boats["lat"][:30, None], boats["lon"][30:], boats["lat"][30:])
    assert np.array_equal(world.fleets.lookouts["contacts"][0], 30 + apart_nm.argsort(axis=1)[:, :3])
    nearest_nm = apart_nm.min(axis=0)
    assert seen[30:, senses.PATROL_NEAR] == pytest.approx((nearest_nm <= 15) * 15 / (15 + nearest_nm), abs=1e-3)


def test_real_tracks_are_replayed_as_contacts_with_their_gaps(square, tmp_path):
    hours = np.arange(13) / 4
    track = {"mmsi": 7, "timestamp": pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h"), "lon": 1.4}
    pd.DataFrame(track | {"lat": 1 + 6 * MILE * hours}).to_csv(tmp_path / "ais.csv", index=False)
    world = staged(square, (1.4, 0.5), rogues=0, lawful=0, traffic=tmp_path / "ais.csv")
    seen = [step(world, STOP)[0] for _ in range(4)]
    assert miles(seen[1]["contact1_near"]) - miles(seen[0]["contact1_near"]) == pytest.approx(3, abs=0.01)
    assert seen[1]["contact1_speed"] == pytest.approx(0, abs=0.01)  # 6 knots
    assert seen[3]["contact1_near"] == 0 and miles(seen[3]["gap_near"]) == pytest.approx(48, abs=0.1)


def test_a_world_does_not_depend_on_the_others_and_starts_again(square):
    one, many = PatrolWorld(square, hours=3), PatrolWorld(square, None, 5, hours=3)
    assert np.array_equal(one.reset(3)[0], many.reset(3)[0])
    for k, actions in enumerate(np.random.default_rng(0).uniform(-1, 1, (9, 5, 20, 4))):
        alone, together = one.step(actions[:1]), many.step(actions)
        assert np.array_equal(alone.observations[0], together.observations[0])
        assert together.rewards == pytest.approx(together.terms @ many.weights, abs=1e-5)
        assert together.truncated.tolist() == [k == 5] * 5 and together.rewards.any() == (k != 6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"patrol": 3}, "no such setting"),
        ({"rogues": -1}, "0 or more"),
        ({"lawful": 10**6}, "10,000"),
        ({"boats": [{"base": "Atlantis"}]}, "one of: Harbour"),
        ({"boats": [{"base": (40, 1)}]}, "longitude first"),
        ({"traffic": np.zeros((3, 2))}, "hours, vessels, 2"),
    ],
)
def test_bad_settings_are_refused(square, settings, message):
    with pytest.raises(InputError, match=message):
        PatrolWorld(square, **settings)
