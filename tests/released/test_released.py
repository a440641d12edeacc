"""What earlier releases saved opens whole, and an env's id keeps its meaning. Add fixtures; never make one again."""

import json
import shutil
from dataclasses import asdict
from datetime import date
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from darkwake.agents import evaluate, load_run
from darkwake.agents.synthetic import generate
from darkwake.detectors.activity import load_activity
from darkwake.detectors.gear import load_gear
from darkwake.envs import patrol_v0
from darkwake.maps import Grid, Port, load_chart
from darkwake.scoring import RankOptions, rank, rank_tracks
from darkwake.tracks import TrackBatch

HERE = Path(__file__).parent
RUN = HERE / "run-1"
EXPECTED = json.loads((HERE / "expected-1.json").read_text())
"""What darkwake 0.1.0 made of the run."""


def test_a_chart_of_format_1_opens_whole():
    chart = load_chart(RUN / "map.chart")
    lon, lat = np.meshgrid(179.02 + 0.04 * np.arange(50), -10.98 + 0.04 * np.arange(50))
    assert (chart.name, chart.approximate, chart.notes) == ("Île Fictive", True, ("Made up for tests.",))
    assert chart.grid == Grid(179.0, -11.0, 0.04, 50, 50) and chart.ports == (Port("Havre", 180.78, -9.98),)
    assert (chart.land.sum(), chart.zone.sum()) == (5 * 50 + 3 * 10, 20 * 50)
    assert [(area.name, area.kind, area.start, area.end) for area in chart.areas] == [
        ("Nursery", "closed", date(2024, 1, 1), date(2024, 3, 31)),
        ("Next door", "neighbour", None, None),
        ("Common", "joint", None, None),
        ("Claimed", "disputed", None, None),
    ]
    outlines = chart.zone_outline, chart.land_outline, *(area.outline for area in chart.areas)
    assert [outline.area for outline in outlines] == pytest.approx([1.6, 0.448, 0.2, 0.2, 0.04, 0.04])
    assert chart.border.bounds == (180, -11, 180, -9)
    grounds = np.exp(-((lon - 180.2) ** 2 + (lat + 10) ** 2) / 0.15) * ~chart.land
    for layer, expected in (
        (chart.border_nm, (180 - lon) * 59),
        (chart.shore_nm[:, 35:45], (180.8 - lon[:, 35:45]) * 60),
        (chart.depth_m, (180.8 - lon) * 200),
        (chart.grounds, grounds),
        (chart.effort_h / 100, grounds),
        (chart.monthly_grounds[6], grounds),
        (chart.layers["current_east_kn"], 0.25),
        (chart.layers["current_north_kn"], 0.2 * (lon - 180)),
        (chart.layers["wave_m"], lat + 11),
    ):
        np.testing.assert_allclose(layer, expected, atol=0.006)


def holds(now, then):
    """Whether every value that was saved is still there. A later release may add settings."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_a_run_of_format_1_keeps_every_setting():
    saved = json.loads((RUN / "run.json").read_text())
    assert saved["version"] == 1 and holds(asdict(load_run(RUN).recipe), saved["recipe"])


@pytest.mark.parametrize("task", ["rogue", "trip"])
def test_its_policies_earn_what_they_did(task):
    measures = evaluate(RUN, task, episodes=40)
    for name in ("mean_return", "ais_correct"):
        assert measures[name] == pytest.approx(EXPECTED[task][name], rel=0.1)


def test_it_generates_a_fleet_and_ranks_its_rogues_first(tmp_path):
    made = generate(tmp_path / "fleet.csv", model=RUN, vessels=30, days=3, rogue_share=0.3)
    ranking = rank(made.tracks, tmp_path / "out", RUN, RankOptions(labels=made.labels, shortlist=1))
    assert made.rogues == 9 and ranking.record["labels"]["average_precision"] > 0.6
    assert "Île Fictive" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", ["ratio", "likelihood"])
def test_it_scores_a_silence_by_the_border_as_it_did(method):
    hours = np.r_[0:10:0.25, 24:34:0.25]
    track = {"vessel_id": "A", "timestamp": pd.Timestamp("2024-02-01") + pd.to_timedelta(hours, "h")}
    track |= {"lon": 179.98 - 0.05 * np.maximum(abs(hours - 17) - 7, 0), "lat": -10.0}
    score = rank_tracks(pd.DataFrame(track), RUN, RankOptions(method)).vessels["score"].item()
    assert score == pytest.approx(EXPECTED[method], abs=0.05)


def test_its_training_goes_on_from_its_checkpoint(tmp_path):
    from darkwake.agents.training import train_policy
    from darkwake.workflows.training import reopen_run

    shutil.copytree(RUN, tmp_path / "run")
    run = reopen_run(tmp_path / "run", steps=256_000 + 128 * 22)
    train_policy(run, "trip", "cpu", lambda share: None)
    before, after = (each.policy("trip").weights["latent_pi.0.weight"].ravel() for each in (load_run(RUN), run))
    assert np.corrcoef(before, after)[0, 1] > 0.99


def test_detectors_of_format_1_judge_as_they_did():
    judged = pd.read_csv(HERE / "detectors-1/judged.csv", dtype={"vessel_id": str})
    batch, activity = TrackBatch.from_frame(judged), load_activity(HERE / "detectors-1/made-up.activity")
    np.testing.assert_allclose(activity.predict(batch), judged["p_fishing"], atol=0.01)
    np.testing.assert_allclose(activity.predict_causal(batch), judged["p_causal"], atol=0.01)
    gears = load_gear(HERE / "detectors-1/made-up.gear").predict_vessels(batch)
    assert gears["gear"].tolist() == ["trawl", "nets"]
    np.testing.assert_allclose(gears["p_trawl"], judged.groupby("vessel_id")["p_trawl"].first(), atol=0.01)


def golden_of(name):
    """If an env no longer sails its trajectory, the change to its dynamics needs a new version of the env."""
    path = HERE / "trajectories" / name
    return json.loads(path.with_suffix(".json").read_text()), np.load(path.with_suffix(".npz"))


def assert_sailed(golden, first, *steps):
    keys = "first", "observations", "rewards", "terminated", "truncated", "terms"
    for key, values in zip(keys, (first, *steps), strict=True):
        # Another processor's sines and exponentials differ in their last digits.
        np.testing.assert_allclose(np.array(values, float), golden[key], atol=1e-3, rtol=1e-3, err_msg=key)
    assert (golden["terminated"] | golden["truncated"]).any()


@pytest.mark.parametrize("name", ["RogueFisher-v0", "FishingTrip-v0"])
def test_an_env_sails_its_golden_trajectory(name):
    about, golden = golden_of(name)
    env = gym.make_vec(f"darkwake/{name}", len(golden["first"]), chart=RUN / "map.chart", **about["settings"])
    first = env.reset(seed=about["seed"])[0]
    *steps, infos = zip(*map(env.step, golden["actions"]), strict=True)
    assert_sailed(golden, first, *steps, [[info[term] for term in about["terms"]] for info in infos])


def test_the_patrol_game_plays_its_golden_trajectory():
    about, golden = golden_of("patrol_v0")
    env = patrol_v0.parallel_env(RUN / "map.chart", **about["settings"])
    first = list(env.reset(seed=about["seed"])[0].values())
    results = [env.step(dict(zip(env.agents, actions, strict=True))) for actions in golden["actions"]]
    *steps, infos = ([list(by_agent.values()) for by_agent in part] for part in zip(*results, strict=True))
    assert_sailed(golden, first, *steps, [[[info[term] for info in step] for term in about["terms"]] for step in infos])
    assert golden["terms"][:, about["terms"].index("arrest")].any()
