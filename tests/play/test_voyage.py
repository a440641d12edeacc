import gymnasium as gym
import numpy as np
import pytest
from pyproj import Geod

from darkwake.envs import TASKS
from darkwake.play.episode import Orders

HOUR = 3600.0


def legs(wake):
    """The course and the miles of each leg."""
    course_deg, _, metres = Geod(a=6371008.8, f=0).inv(
        wake["lon"][:-1], wake["lat"][:-1], wake["lon"][1:], wake["lat"][1:]
    )
    return course_deg % 360, metres / 1852


def offshore(new_game, env):
    """A voyage that starts with thirty miles of open water all round."""
    game = new_game(env)
    for seed in range(500):
        game.begin(seed)
        if game.world.boats[0]["clear_cells"] > 26 or (env == "trip" and game.world.boats[0]["lon"] < -21):
            return game.voyage
    raise AssertionError


@pytest.mark.parametrize("task", TASKS)
def test_the_agents_voyage_is_the_environments_own_episode(new_game, task):
    game = new_game(task, seed=7)
    env, policy, voyage = gym.make(TASKS[task].env_id, settings=game.stage.settings), game.stage.policy, game.voyage
    (observation, _), earned, over = env.reset(seed=7), 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation[None])[0])
        earned, over = earned + reward, terminated or truncated
    voyage.agent = policy
    while not voyage.over:
        voyage.advance(1234.5)
    boat = env.unwrapped.world.boats[0]
    assert voyage.totals @ game.world.weights == pytest.approx(earned, rel=1e-5)
    assert (voyage.wake[-1]["lon"], voyage.wake[-1]["lat"]) == pytest.approx((boat["lon"], boat["lat"]), abs=1e-9)
    assert voyage.time_s == pytest.approx(boat["steps"] * game.world.step_h * HOUR)


def test_an_order_acts_at_once_in_the_middle_of_a_step(new_game):
    voyage = offshore(new_game, "rogue")
    voyage.order(Orders(12, 90, True))
    voyage.advance(HOUR / 2)
    voyage.order(Orders(6, 0, True))
    voyage.advance(HOUR / 2)
    course_deg, miles = legs(voyage.wake[:-1])
    assert miles == pytest.approx([1] * 6 + [0.5] * 6, rel=0.01)
    assert np.cos(np.radians(course_deg - ([90] * 6 + [0] * 6))) == pytest.approx(1, abs=1e-3)
    boat = voyage.world.boats[0]
    assert (boat["steps"], boat["speed_kn"]) == (1, pytest.approx(np.hypot(6, 3), rel=1e-4))


@pytest.mark.parametrize("speed_kn", [2.0, 7.0])
def test_a_trip_boat_holds_the_ordered_speed_and_course(new_game, speed_kn):
    voyage = offshore(new_game, "trip")
    voyage.order(Orders(speed_kn, 80, True))
    voyage.advance(8 * HOUR)
    course_deg, miles = legs(voyage.wake[12:-1])
    assert (miles.mean() * 12, np.median(course_deg)) == (pytest.approx(speed_kn, rel=0.06), pytest.approx(80, abs=8))


@pytest.mark.parametrize("task", TASKS)
def test_wild_steering_never_jumps_or_lands(new_game, task):
    game, random = new_game(task), np.random.default_rng(0)
    chart, blocked = game.stage.chart, 0
    for seed in range(6):
        game.begin(seed)
        voyage = game.voyage
        for _ in range(400):
            voyage.order(Orders(99, random.normal(90, 70), True))
            voyage.advance(random.uniform(30, 900))
            blocked += voyage.blocked
        assert not chart.grid.at(chart.land, voyage.wake["lon"], voyage.wake["lat"]).any()
        assert legs(voyage.wake)[1].max() * 12 < 1.1 * voyage.top_kn
    assert blocked


def test_only_fixes_made_with_ais_on_are_heard(new_game):
    voyage = offshore(new_game, "rogue")
    for ais_on, minutes in (True, 12), (False, 20), (True, 9):
        voyage.order(Orders(5, 0, ais_on))
        voyage.advance(60 * minutes)
    assert voyage.heard["time_s"] / 60 == pytest.approx([0, 5, 10, 35, 40])
