import gymnasium as gym
import numpy as np
import pytest
import rasterio
from gymnasium.utils.env_checker import check_env

from darkwake.agents.episodes import roll_out
from darkwake.agents.scripted import scripted_pilot
from darkwake.detectors.activity import load_activity
from darkwake.effort.hours import position_hours
from darkwake.envs import RogueSettings, TripSettings, World
from darkwake.envs.observers import EffortSoFar, ExpectedGrounds, FishingDetector, GearDetector
from darkwake.envs.sb3 import BoatVecEnv
from darkwake.files import InputError

ON, OFF = [1, 0.5, 1], [1, 0.5, -1]


class Reports:
    """Counts the positions heard in this episode, in tenths."""

    names = ("reports",)

    def start(self, chart, boats):
        self.count, self.received = np.zeros(boats), []

    def observe(self, broadcast):
        self.received.append(broadcast)
        self.count = np.where(broadcast.fresh, 0, self.count) + (broadcast.heard & ~broadcast.fresh)
        return self.count[:, None] / 10


def test_an_observer_gets_nothing_of_a_dark_boat(square):
    world = World(square, RogueSettings(), 2, observers=[Reports()])
    world.reset(0)
    seen = world.step([ON, OFF]).observations
    last = world.watch.observers[0].received[-1]
    assert seen[:, -1].tolist() == pytest.approx([0.1, 0])
    assert last.heard.tolist() == [True, False]
    assert (last.lon[0], last.time_s[0]) == (pytest.approx(world.boats["lon"][0]), 3600)
    assert np.isnan([values[1] for values in last.reports[1:]]).all()


def test_a_reading_is_paid_as_a_reward_term_and_forgotten_with_the_episode(square):
    watching = {"chart": square, "observers": [Reports()], "observer_weights": {"reports": -5}, "max_episode_steps": 2}
    plain, single = gym.make("darkwake/RogueFisher-v0", chart=square), gym.make("darkwake/RogueFisher-v0", **watching)
    vector, sb3 = gym.make_vec("darkwake/RogueFisher-v0", 3, **watching), BoatVecEnv("rogue", 3, **watching)
    for env in (plain, single, vector):
        env.reset(seed=0)
    sb3.seed(0)
    sb3.reset()
    for count in (0.1, 0.2):
        expected = plain.step(ON)[1] - 5 * count
        seen, reward, *_, info = single.step(ON)
        assert (seen[-1], info["reports"], reward) == pytest.approx((count, count, expected), abs=1e-5)
        assert vector.step(np.array([ON] * 3))[1][0] == pytest.approx(expected, abs=1e-5)
        seen, rewards, _, infos = sb3.step(np.array([ON] * 3))
        assert rewards[0] == pytest.approx(expected, abs=1e-5)
    assert (infos[0]["terminal_observation"][-1], seen[0, -1]) == pytest.approx((0.2, 0))
    seen, rewards, *_ = vector.step(np.array([ON] * 3))
    assert not seen[:, -1].any() and not rewards.any()


def test_the_detector_and_effort_agree_with_the_offline_causal_model(square):
    readings = []

    def pilot_for(world):
        skipper = scripted_pilot(world)
        return lambda seen: (readings.append(seen[:, -4:]), skipper(seen))[1]

    class Afloat(FishingDetector):
        """Starts with the first step, as an episode's tracks do."""

        def observe(self, broadcast):
            return super().observe(broadcast._replace(heard=broadcast.heard & ~broadcast.fresh))

    class AfloatEffort(Afloat, EffortSoFar):
        names = EffortSoFar.names

    episodes = roll_out(square, TripSettings(hold_h=15), pilot_for, 8, 0, observers=[Afloat(), AfloatEffort()])
    p_fishing, seen_fishing, effort, in_zone = np.array([*readings[1:], readings[-1]]).transpose(2, 0, 1)
    offline = np.zeros_like(p_fishing)
    offline.T[episodes.heard.T] = load_activity().predict_causal(episodes.tracks)
    heard, dark = episodes.heard[:-1], (episodes.alive & ~episodes.heard)[:-1]
    assert dark.any() and (offline > 0.5).any()
    np.testing.assert_allclose(p_fishing[:-1][heard], offline[:-1][heard], atol=1e-3)
    assert not seen_fishing[:-1][dark].any()

    hours = np.zeros_like(offline)
    hours.T[episodes.heard.T] = position_hours(episodes.tracks, 3.0)
    last = effort[episodes.alive.sum(axis=0) - 1, np.arange(8)]
    np.testing.assert_allclose(24 * last / (1 - last), (hours * (offline > 0.5)).sum(axis=0), atol=0.4)
    assert (in_zone <= effort).all() and in_zone.any()


def test_an_env_with_every_observer_passes_gymnasiums_checker(square):
    observers = [FishingDetector(), GearDetector(), EffortSoFar(), ExpectedGrounds()]
    env = gym.make("darkwake/FishingTrip-v0", chart=square, observers=observers).unwrapped
    check_env(env, skip_render_check=True)
    assert env.reset(seed=0)[0][30 : 30 + len(observers[1].names)].sum() == pytest.approx(1)


def test_the_skipper_reads_a_forecast_even_while_dark(square, tmp_path):
    hours = np.zeros((20, 20), "f4")
    hours[:, :10] = 50
    profile = {"width": 20, "height": 20, "count": 1, "dtype": "float32", "crs": "EPSG:4326"}
    with rasterio.open(tmp_path / "west.tif", "w", transform=rasterio.Affine(0.1, 0, 0, 0, -0.1, 2), **profile) as file:
        file.write(hours, 1)
    world = World(square, RogueSettings(), observers=[ExpectedGrounds(tmp_path / "west.tif", ahead_nm=30)])
    world.reset(0)
    world.boats["lon"], world.boats["lat"] = 1.3, 1.2
    here, ahead, starboard, astern, port = world.step([[-1, 0, -1]]).observations[0, 4:]
    assert port > 0.9 and max(here, ahead, starboard, astern) < 0.01


@pytest.mark.parametrize(
    ("watching", "cause"),
    [
        ({"observers": [Reports]}, "no observer"),
        ({"observers": [Reports(), Reports()]}, "named reports"),
        ({"observers": [Reports()], "observer_weights": {"report": 1}}, "report needs"),
    ],
)
def test_mistakes_are_named(square, watching, cause):
    with pytest.raises(InputError, match=cause):
        World(square, RogueSettings(), **watching)
