import json
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from stable_baselines3 import SAC
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from darkwake.agents import evaluate, load_run
from darkwake.agents.runs import BUNDLED
from darkwake.maps import save_chart
from darkwake.workflows.training import make_recipe

SCRIPT = Path(__file__).parents[2] / "scripts" / "train_sac.py"


@pytest.fixture
def chart(square, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_chart(square, tmp_path / "square.chart")
    return tmp_path / "square.chart"


def test_sac_learns_the_rogue_task_and_leaves_curves_and_a_picture(darkwake, chart):
    assert darkwake("train", "--map", chart, "--env", "rogue", "--steps", 200_000).status == 0
    run = Path("runs/square-1")
    measures = json.loads(darkwake("evaluate", "--model", run, "--json").out)
    assert measures["mean_return"] > 0.7 * measures["scripted_return"] and measures["ais_correct"] > 0.9
    curves = EventAccumulator(str(run / "tensorboard" / "rogue")).Reload()
    assert {"reward_terms/hovering", "behaviour/ais_correct", "train/critic_loss"} <= set(curves.Tags()["scalars"])
    returns = [point.value for point in curves.Scalars("return/mean_return")]
    assert returns[-1] > 2 * returns[0]
    assert (run / "rogue.png").read_bytes().startswith(b"\x89PNG")


def test_a_seed_fixes_a_run(darkwake, chart):
    for seed in 3, 3, 4:
        darkwake("train", "--map", chart, "--env", "rogue", "--steps", 5000, "--seed", seed)
    first, again, other = (Path(f"runs/square-{k}/rogue.safetensors").read_bytes() for k in (1, 2, 3))
    assert first == again != other


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_from_its_checkpoint(darkwake, chart, stop):
    checkpoint = Path("run/rogue.checkpoint.safetensors")
    command = [sys.executable, SCRIPT, "--map", chart, "--env", "rogue", "--steps", "900000000", "--out", "run"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(stop)
        assert (b"--resume --out run" in process.stderr.read()) == (stop == signal.SIGINT)
    assert "unfinished" in darkwake("evaluate", "--model", "run").err
    assert "another --seed" in darkwake("train", "--resume", "--out", "run", "--seed", 5).err
    before = load_file(checkpoint)
    assert darkwake("train", "--resume", "--out", "run", "--steps", before["steps"] + 10 * 1024).status == 0
    after = load_file(checkpoint)
    assert after["steps"] == before["steps"] + 10 * 1024
    assert after["adam/actor/0/step"] == before["adam/actor/0/step"] + 10 * 4
    assert evaluate("run", episodes=20)["scripted_return"] > 0


def test_the_demonstrators_recipe_is_sb3s_default():
    sac, default = make_recipe(demonstrator=True).rogue_sac, SAC("MlpPolicy", gym.make("darkwake/RogueFisher-v0"))
    assert (sac.steps, sac.envs, sac.shaping, sac.normalise_rewards) == (500_000, 1, False, False)
    ours = sac.learning_rate, sac.gamma, sac.tau, sac.batch_size, sac.buffer_size, sac.random_steps, list(sac.layers)
    names = "learning_rate", "gamma", "tau", "batch_size", "buffer_size", "learning_starts"
    assert ours == (*(getattr(default, name) for name in names), default.policy.net_arch)


def test_a_config_changes_only_what_it_names(darkwake, chart):
    Path("a.toml").write_text("[rogue.weights]\nais = 1\n[rogue_sac]\ngamma = 0.8\n")
    recipe, default = make_recipe(config="a.toml"), make_recipe()
    assert (recipe.rogue.weights.ais, recipe.rogue_sac.gamma) == (1, 0.8)
    assert (recipe.rogue.weights.fishing, recipe.rogue_sac.envs) == (12, default.rogue_sac.envs)
    Path("a.toml").write_text("[rogue_sac]\ngama = 0.8\n")
    refused = darkwake("train", "--config", "a.toml")
    assert refused.status == 2 and "rogue_sac.gama" in refused.err and not Path("runs").exists()


def test_an_sb3_zip_is_imported_whole(darkwake, chart):
    model = SAC("MlpPolicy", gym.make("darkwake/RogueFisher-v0"), seed=0)
    model.save("mine.zip")
    assert darkwake("train", "--import-sb3", "mine.zip", "--out", "run").status == 0
    seen = np.random.default_rng(0).uniform(-1, 1, (5, 4)).astype("f4")
    assert load_run("run").policy("rogue").act(seen) == pytest.approx(
        model.predict(seen, deterministic=True)[0], abs=1e-5
    )


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_a_zip_that_does_not_fit_or_holds_code_is_refused(darkwake, chart):
    SAC("MlpPolicy", gym.make("Pendulum-v1")).save("pendulum.zip")
    SAC("MlpPolicy", gym.make("darkwake/RogueFisher-v0"), policy_kwargs={"activation_fn": torch.nn.Tanh}).save(
        "tanh.zip"
    )
    torch.save({"actor.mu.weight": Trap()}, "policy.pth")
    with zipfile.ZipFile("trap.zip", "w") as archive:
        archive.write("policy.pth")
    for name, cause in ("pendulum", "3 observations"), ("tanh", "only ReLU"), ("trap", "more than tensors"):
        refused = darkwake("train", "--import-sb3", f"{name}.zip", "--out", "run")
        assert refused.status == 2 and cause in refused.err
    assert not Path("sprung").exists() and not Path("run").exists()


def test_bad_runs_and_devices_get_a_message(darkwake, chart):
    shutil.copytree(BUNDLED, "run")
    assert "exists already" in darkwake("train", "--out", "run").err
    assert "--device tpu" in darkwake("train", "--device", "tpu").err
    assert "not a run folder" in darkwake("evaluate", "--model", ".").err
    Path("run/trip.checkpoint.safetensors").write_bytes(b"cut short")
    Path("run/rogue.checkpoint.safetensors").write_bytes(b"cut short")
    assert "damaged" in darkwake("train", "--resume", "--out", "run", "--steps", 9_000_000).err
    assert Path("run/trip.safetensors").exists() and Path("run/ranker.json").exists()
    Path("run/trip.safetensors").write_bytes(b"cut short")
    assert "damaged" in darkwake("evaluate", "--model", "run").err
    Path("run/run.json").write_text(json.dumps(json.loads(Path("run/run.json").read_text()) | {"version": 99}))
    assert "Upgrade darkwake" in darkwake("evaluate", "--model", "run").err
