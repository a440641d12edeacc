import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import SAC
from stable_baselines3.common.env_checker import check_env as check_sb3_env

from darkwake.envs import TASKS
from darkwake.envs.sb3 import BoatVecEnv
from darkwake.files import InputError

each_task = pytest.mark.parametrize("task", TASKS)


def actions(*shape):
    return np.random.default_rng(0).uniform(-1, 1, (*shape, 3)).astype("f4")


@each_task
@pytest.mark.filterwarnings("error")
def test_both_checkers_pass_without_a_warning(task, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gym.make(TASKS[task].env_id).unwrapped)
    check_sb3_env(gym.make(TASKS[task].env_id))


@each_task
def test_the_three_faces_agree_under_one_seed(task):
    single, vector = gym.make(TASKS[task].env_id), gym.make_vec(TASKS[task].env_id, 5)
    sb3 = BoatVecEnv(task, 3)
    sb3.seed(7)
    first = single.reset(seed=7)[0]
    assert (vector.reset(seed=7)[0][0] == first).all() and (sb3.reset()[0] == first).all()
    assert (gym.make(TASKS[task].env_id).reset(seed=8)[0] != first).any()
    for action in actions(50, 5):
        observation, reward, _, _, info = single.step(action[0])
        observations, rewards, _, _, infos = vector.step(action)
        sb3_observations, sb3_rewards, _, sb3_infos = sb3.step(action[:3])
        assert (observations[0] == observation).all() and (sb3_observations == observations[:3]).all()
        assert reward == rewards[0] == sb3_rewards[0]
        assert info == sb3_infos[0] == {term: infos[term][0] for term in TASKS[task].terms}


def test_the_vector_env_starts_again_on_the_step_after_truncating():
    env = gym.make_vec("darkwake/RogueFisher-v0", 2, max_episode_steps=3)
    env.reset(seed=0)
    steps = [env.step(action) for action in actions(7, 2)]
    assert [step[3].all() for step in steps] == [False, False, True, False, False, False, True]
    assert not steps[3][1].any() and steps[4][1].all()


def test_the_sb3_env_starts_again_at_once_and_keeps_the_last_observation():
    env, twin = BoatVecEnv("rogue", 2, max_episode_steps=2), BoatVecEnv("rogue", 2)
    for each in env, twin:
        each.seed(0)
        each.reset()
        each.step(actions(2))
    observations, _, dones, infos = env.step(actions(2))
    last = twin.step(actions(2))[0]
    assert dones.all() and infos[1]["TimeLimit.truncated"]
    assert (infos[1]["terminal_observation"] == last[1]).all() and (observations[1] != last[1]).any()


@each_task
@pytest.mark.parametrize(
    ("action", "cause"), [([0, np.nan, 0], "finite"), ([np.inf, 0, 0], "finite"), ([0, 0], "shape")]
)
def test_a_bad_action_is_refused_and_changes_nothing(task, action, cause):
    env = gym.make_vec(TASKS[task].env_id, 2)
    env.reset(seed=0)
    before = env.world.boats.copy()
    with pytest.raises(ValueError, match=cause):
        env.step([[0] * len(action), action])
    assert (env.world.boats == before).all()
    single = gym.make(TASKS[task].env_id).unwrapped
    single.reset()
    with pytest.raises(ValueError, match=cause):
        single.step(action)


def test_a_misspelt_setting_is_refused():
    with pytest.raises(InputError, match=r"weights\.fishng: there is no such setting"):
        gym.make("darkwake/RogueFisher-v0", weights={"fishng": 1})


def test_plain_sac_learns_on_the_env():
    model = SAC("MlpPolicy", gym.make("darkwake/RogueFisher-v0"), seed=0)
    before = model.actor.mu.weight.detach().clone()
    model.learn(120)
    assert (model.actor.mu.weight != before).any()
