import json
import shutil

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from darkwake.agents.patrol import contest, selfplay
from darkwake.agents.patrol.runs import load_patrol_run, load_players
from darkwake.maps import save_chart
from darkwake.workflows.patrol_training import make_patrol_recipe, train_patrols

SAC = "steps = 160\nenvs = 8\nupdates = 1\nlayers = [8]\nbatch_size = 16\nrandom_steps = 80\nbuffer_size = 800\n"
TINY = "rounds = 2\n[env]\nhours = 6\nrogues = 2\nlawful = 1\nturnaround_h = 0\n"
TINY += "".join(f"[{name}_sac]\n{SAC}" for name in ("patrol", "rogue", "lawful", "response"))


@pytest.fixture(scope="module")
def trained(square, tmp_path_factory):
    folder = tmp_path_factory.mktemp("patrol")
    (folder / "tiny.toml").write_text(TINY)
    save_chart(square, folder / "square.chart")
    train_patrols(square, make_patrol_recipe(config=folder / "tiny.toml"), folder / "run")
    return folder


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained / "run", tmp_path / "run")


def test_a_run_has_a_policy_for_each_role_a_pool_and_curves(run):
    assert load_patrol_run(run).players.keys() == {"patrol", "rogue", "lawful"}
    pool = load_players(run / "pool.safetensors")
    assert sorted(pool) == ["lawful 0", "patrol 0", "patrol 1", "rogue 0", "rogue 1"]
    assert not np.array_equal(*(pool[f"patrol {k}"].policy.weights["mu.bias"] for k in (0, 1)))
    assert pool["patrol 1"].haunts == pytest.approx((pool["rogue 0"].haunts + 2 * pool["rogue 1"].haunts) / 3)
    curves = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [point.step for point in curves.Scalars("after_patrol/kept")] == [0, 1]


def test_a_stopped_run_goes_on_from_its_last_turn(trained, darkwake, tmp_path, monkeypatch):
    learn, turns = selfplay._SelfPlay.learn, []

    def interrupted(game, role, round_, *rest):
        turns.append(f"{role} {round_}")
        if len(turns) == 4:
            raise KeyboardInterrupt
        learn(game, role, round_, *rest)

    monkeypatch.setattr(selfplay._SelfPlay, "learn", interrupted)
    monkeypatch.chdir(tmp_path)
    start = "patrol", "train", "--map", trained / "square.chart", "--config", trained / "tiny.toml"
    assert darkwake(*start).status == 130
    assert "--resume" in darkwake("patrol", "evaluate", "--model", "runs/patrol-1").err
    assert "another --seed" in darkwake("patrol", "train", "--resume", "--seed", 5).err
    assert darkwake(*start, "--resume").status == darkwake("patrol", "train", "--resume", "--rounds", 3).status == 0
    assert turns[3:] == ["rogue 1", "rogue 1", "patrol 1", "rogue 2", "patrol 2"]
    ours, unbroken = (load_players(run / "pool.safetensors") for run in (tmp_path / "runs/patrol-1", trained / "run"))
    assert np.array_equal(*(pool["patrol 0"].policy.weights["mu.bias"] for pool in (ours, unbroken)))


def test_evaluation_sets_five_patrols_against_none(run, darkwake, monkeypatch):
    monkeypatch.setattr(contest, "_BOATS", 20)
    printed = darkwake("patrol", "evaluate", "--model", run, "--seeds", 2, "--episodes", 4, "--jobs", 1, "--no-tune")
    saved = json.loads((run / "evaluation.json").read_text())
    kept = {name: np.mean(figures["kept"]) for name, figures in saved["by_seed"].items()}
    assert list(kept) == ["none", "learned", "random", "border-sweep", "effort-weighted", "last-gap"]
    for name, (share, low, high) in saved["prevented"].items():
        assert share == pytest.approx(1 - kept[name] / kept["none"]) and low <= share <= high
    assert (
        saved["winner"]
        == min(saved["prevented"], key=kept.get)
        == contest.load_evaluation(run / "evaluation.json").winner
    )
    assert printed.out.startswith("Simulation") and f"The winner is {saved['winner']}" in printed.out
    assert "--overwrite" in darkwake("patrol", "evaluate", "--model", run).err


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("policies.safetensors", lambda data: data[:300], "damaged"),
        ("patrol.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "Upgrade"),
        ("patrol.json", lambda data: b"[]", "not a patrol run"),
    ],
)
def test_a_damaged_run_is_refused(run, darkwake, name, change, message):
    (run / name).write_bytes(change((run / name).read_bytes()))
    result = darkwake("patrol", "evaluate", "--model", run)
    assert result.status == 2 and message in result.err and not (run / "evaluation.json").exists()
