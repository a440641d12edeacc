import numpy as np
import pytest
import torch

from darkwake.agents import Recipe, SacSettings, evaluate
from darkwake.agents.checkpoints import load_checkpoint, policy_of, save_checkpoint
from darkwake.agents.policy import mass_between
from darkwake.agents.training import make_sac
from darkwake.files import InputError

SMALL = SacSettings(envs=8, layers=(16, 8, 16), buffer_size=1000, normalise_rewards=True)


def test_the_numpy_policy_acts_and_spreads_as_sb3s_does(square):
    model = make_sac(square, Recipe().rogue, SMALL, 0)
    seen = np.random.default_rng(0).uniform(-1, 1, (5, 4)).astype("f4")
    policy = policy_of(model)
    assert policy.act(seen) == pytest.approx(model.predict(seen, deterministic=True)[0], abs=1e-5)
    draws = model.predict(np.tile(seen[0], (20000, 1)))[0]
    mass = mass_between(*policy.gaussian(seen[:1]), 0.2, 0.9)[0]
    assert mass == pytest.approx(((draws > 0.2) & (draws < 0.9)).mean(axis=0), abs=0.015)


def test_a_checkpoint_holds_the_whole_learning_state(square, tmp_path):
    model, fresh = (make_sac(square, Recipe().rogue, SMALL, seed) for seed in (0, 1))
    model.learn(200)
    save_checkpoint(model, tmp_path / "c")
    assert load_checkpoint(fresh, tmp_path / "c") == 200
    torch.testing.assert_close(fresh.policy.state_dict(), model.policy.state_dict())
    torch.testing.assert_close(
        fresh.critic.optimizer.state_dict()["state"], model.critic.optimizer.state_dict()["state"]
    )
    assert fresh.log_ent_coef == model.log_ent_coef != 0
    assert fresh.get_vec_normalize_env().ret_rms.var == model.get_vec_normalize_env().ret_rms.var
    content = bytearray((tmp_path / "c").read_bytes())
    content[-1000] ^= 1
    (tmp_path / "c").write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        load_checkpoint(fresh, tmp_path / "c")


@pytest.mark.parametrize("env", ["rogue", "trip"])
def test_the_bundled_policies_show_each_behaviour(env):
    measures = evaluate(env=env, episodes=100)
    assert measures["mean_return"] > 0.9 * measures["scripted_return"] > 0
    assert measures["ais_correct"] > 0.95 and measures["reached_grounds"] > 0.9 and measures["border_approach"] > 0.6
