import numpy as np
import pytest
import torch
from stable_baselines3 import SAC

from darkwake.agents.lean_sac import LeanSAC
from darkwake.envs.sb3 import BoatVecEnv


def learned(kind, chart, **arguments):
    arguments = {"policy_kwargs": {"net_arch": [16, 8]}, **arguments}
    boats = BoatVecEnv("rogue", 8, chart, max_episode_steps=5)
    return kind("MlpPolicy", boats, 1e-2, 999, 64, 32, 0.1, seed=3, **arguments).learn(120)


def assert_same(one, other):
    for name, tensor in one.policy.state_dict().items():
        np.testing.assert_allclose(tensor, other.policy.state_dict()[name], atol=2e-4, err_msg=name)


@pytest.mark.parametrize(
    "arguments",
    [{}, {"ent_coef": 0.3, "gradient_steps": 3, "n_steps": 2, "policy_kwargs": {"net_arch": [8], "n_critics": 3}}],
)
def test_it_learns_the_weights_that_stock_sac_does(square, arguments):
    lean, stock = learned(LeanSAC, square, **arguments), learned(SAC, square, **arguments)
    assert lean._learner is not None and lean._n_updates >= 7
    assert_same(lean, stock)
    for name in ("ent_coef", "actor_loss", "critic_loss"):
        ours, theirs = (model.logger.name_to_value[f"train/{name}"] for model in (lean, stock))
        assert ours == pytest.approx(theirs, rel=1e-3)


def test_stock_sac_opens_its_zip_and_both_go_on_alike(square, tmp_path):
    learned(LeanSAC, square).save(tmp_path / "model.zip")
    models = []
    for kind in (LeanSAC, SAC):
        models.append(kind.load(tmp_path / "model.zip", BoatVecEnv("rogue", 8, square)))
        assert next(iter(models[-1].critic.optimizer.state.values()))["step"] == 7
        models[-1].learn(96)
    assert_same(*models)


def test_other_networks_learn_by_the_stock_update(square):
    arguments = {"policy_kwargs": {"net_arch": [8], "activation_fn": torch.nn.Tanh}}
    assert_same(learned(LeanSAC, square, **arguments), learned(SAC, square, **arguments))
