from functools import partial

import numpy as np
import pygame
import pytest
from pettingzoo import test as pettingzoo
from stable_baselines3 import PPO

from darkwake.envs import patrol_v0
from darkwake.envs.drawing_fleet import PATROL_BLUE
from darkwake.envs.patrol import TERMS, PatrolWorld
from darkwake.envs.patrol.sb3 import PatrolVecEnv
from darkwake.envs.patrol.world import STATE

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("counts", [(2, 2, 1), (0, 1, 0), (1, 0, 0)])
def test_pettingzoos_own_tests_pass(square, counts):
    settings = dict(zip(("patrols", "rogues", "lawful"), counts, strict=True), hours=6, traffic=np.ones((3, 1, 2)))
    env, parallel_env = (partial(make, square, **settings) for make in (patrol_v0.env, patrol_v0.parallel_env))
    pettingzoo.api_test(env(), 30)
    pettingzoo.parallel_api_test(parallel_env(), 30)
    pettingzoo.seed_test(env, 30)
    pettingzoo.parallel_seed_test(parallel_env, 30)
    pettingzoo.state_test(env(), parallel_env())


def test_it_renders_the_patrols_where_they_are(square, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pettingzoo.render_test(partial(patrol_v0.env, square, lawful=1, rogues=1))
    env = patrol_v0.parallel_env(square, render_mode="rgb_array", patrols=1, turnaround_h=0)
    env.reset(seed=0)
    for _ in range(4):
        env.step(dict.fromkeys(env.agents, np.zeros(4)))
    frame, boat = env.render(), env.world.fleets.boats[0, 0]
    x, y = env._screen._view.pixels(boat["lon"], boat["lat"])
    assert frame[round(y), round(x)] == pytest.approx(pygame.Color(PATROL_BLUE)[:3], abs=40)


def test_the_parallel_face_is_the_batched_world_by_name(square):
    env, world = patrol_v0.parallel_env(square, hours=2), PatrolWorld(square, hours=2)
    env.reset(seed=4), world.reset(4)
    for actions in np.random.default_rng(0).uniform(-1, 1, (4, 20, 4)):
        observations, rewards, _, truncations, infos = env.step(
            dict(reversed([*zip(env.agents, actions, strict=True)]))
        )
        step = world.step(actions[None])
        assert np.array_equal(observations["rogue_1"], step.observations[0, 3])
        assert (rewards["lawful_0"], infos["lawful_0"]) == (
            step.rewards[0, 8],
            dict(zip(TERMS, step.terms[0, 8], strict=True)),
        )
    assert all(truncations.values()) and env.agents == []
    vessels = env.state()[: 20 * len(STATE)].reshape(20, -1)
    assert vessels[:, STATE.index("rogue")].tolist() == [0] * 2 + [1] * 6 + [0] * 12
    assert vessels[:, STATE.index("east")] == pytest.approx(world.fleets.boats["lon"][0] - 1, abs=1e-6)


@pytest.mark.parametrize(
    ("action", "message"), [(None, "patrol_0 has no"), ([0, 0, 0], "4 numbers"), ([np.nan] * 4, "finite")]
)
def test_a_bad_action_is_refused_and_changes_nothing(square, action, message):
    env = patrol_v0.parallel_env(square)
    env.reset(seed=0)
    actions, state = dict.fromkeys(env.agents[1:], np.zeros(4)), env.state()
    with pytest.raises(ValueError, match=message):
        env.step(actions if action is None else actions | {"patrol_0": action})
    assert np.array_equal(env.state(), state)


def test_sb3_gets_each_episodes_last_observation_and_trains(square):
    still = lambda seen: np.tile([-1.0, 0, 1, 0], (len(seen), 1))  # noqa: E731
    env = PatrolVecEnv("rogue", 2, {"lawful": still}, chart=square, hours=2, rogues=3)
    env.seed(0), env.reset()
    for k in range(4):
        observations, _, dones, infos = env.step(np.zeros((6, 4)))
        assert dones.tolist() == [k == 3] * 3 + [k == 1] * 3
    ais = env.world.observations["rogue"].index("ais")
    assert (infos[2]["terminal_observation"][ais], observations[2, ais], infos[2]["TimeLimit.truncated"]) == (
        0,
        1,
        True,
    )
    assert not env.world.fleets.boats["speed_kn"][:, env.world.roles["lawful"]].any()
    assert PPO("MlpPolicy", env, n_steps=8, batch_size=48, n_epochs=1, device="cpu").learn(96).num_timesteps == 96
