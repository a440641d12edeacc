import numpy as np
import pytest
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import VecNormalize

from darkwake.agents.lean_sac import LeanSAC
from darkwake.envs.sb3 import BoatVecEnv


def learned(kind, chart, steps=120, batch=32, **arguments):
    arguments = {"policy_kwargs": {"net_arch": [16, 8]}, **arguments}
    boats = BoatVecEnv("rogue", 8, chart, max_episode_steps=5)
    boats = boats if "n_steps" in arguments else VecNormalize(boats, norm_obs=False)
    return kind("MlpPolicy", boats, 1e-2, 999, 64, batch, 0.1, seed=3, **arguments).learn(steps)


def assert_same(one, other):
    """Adam magnifies the rounding of a gradient near zero, so a few weights may differ by a tenth of a step."""
    apart = np.abs(one.policy.parameters_to_vector() - other.policy.parameters_to_vector())
    assert np.quantile(apart, 0.95) < 2e-5 and apart.max() < 2e-3


def test_its_gradients_are_torchs_on_one_thread_or_several(square, monkeypatch):
    stock, weights = learned(SAC, square, 72, 256), []
    for threads in (1, 2):
        monkeypatch.setattr("darkwake.agents.learner.default_threads", lambda threads=threads: threads)
        lean = learned(LeanSAC, square, 72, 256)
        assert lean._n_updates == 1
        for part in ("actor", "critic"):
            ours, theirs = getattr(lean, part), getattr(stock, part)
            for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
                gradient = ours.optimizer.state[one]["exp_avg"] / 0.1
                np.testing.assert_allclose(gradient, theirs.optimizer.state[other]["exp_avg"] / 0.1, 1e-3, 1e-5)
        weights.append(lean.policy.parameters_to_vector())
    np.testing.assert_array_equal(*weights)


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
