from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from darkwake.agents.patrol.contest import interval, ratio_interval
from darkwake.agents.patrol.learning import Learner
from darkwake.agents.patrol.matches import SCRIPTED_ROGUES, Tactics, adapted, deploy, play_out
from darkwake.agents.patrol.routines import CHOICES, ROUTINES, kept_against, tuned
from darkwake.agents.patrol.runs import RESPONSE_SAC, load_patrol_run
from darkwake.agents.training import lean_torch
from darkwake.envs.patrol import PatrolWorld
from darkwake.envs.patrol.pilots import ScriptedPatrol


def test_rogues_learn_to_fish_where_the_patrol_is_not(square):
    world = PatrolWorld(square, None, 48, patrols=1, rogues=2, lawful=0, hours=36, boats=[{"radar_nm": 8}])
    north, stubborn = world.patches["lat"] > 1.0, SCRIPTED_ROGUES[2]
    latitudes = []
    for watched in north, ~north:
        sides = {"patrol": Tactics(ScriptedPatrol(), watched * world.usual_liking("rogue"))}
        rogue = adapted(world, sides, stubborn, 0)
        latitudes.append(rogue.liking @ world.patches["lat"])
        paid = [
            play_out(world, sides | {"rogue": each}, 50)["rogue_return"].mean() for each in (rogue, Tactics(stubborn))
        ]
        assert paid[0] > paid[1] + 1
    assert latitudes[0] < latitudes[1] - 0.05


def test_several_tactics_split_the_worlds(square):
    world = PatrolWorld(square, None, 4, lawful=0)
    only = [
        Tactics(lambda seen, k=k: np.full((len(seen), 4), k / 4), np.arange(len(world.patches)) == k) for k in (1, 3)
    ]
    actions = deploy(world, {"rogue": only}).actions(world.reset(0))
    assert world.fleets.duties["patch"][:, 2:].T.tolist() == [[1, 1, 3, 3]] * 6
    assert actions[:, 2, 0].tolist() == [0.25, 0.25, 0.75, 0.75]


def test_the_border_sweep_keeps_to_the_border(square):
    world = PatrolWorld(square)
    stations = world.patches[ROUTINES["border-sweep"].tactics(world).liking > 0]
    assert 0 < len(stations) < len(world.patches) and stations["limit_nm"].min() >= -ROUTINES["border-sweep"].depth_nm


def test_tuning_keeps_what_leaves_the_rogue_least(square, monkeypatch):
    monkeypatch.setitem(
        CHOICES, "random", {"suspicion": (2.0, 0.1), "throttle": (-1.0,)}
    )  # never stops a boat; lies still
    world, rogue = PatrolWorld(square, None, 8, hours=24, turnaround_h=0, lawful=0), SCRIPTED_ROGUES[2]
    best = tuned("random", world, {}, rogue, 0)
    kept = [kept_against(world, {"patrol": each.tactics(world)}, rogue, 0) for each in (best, ROUTINES["random"])]
    assert (best.patrol.suspicion, best.patrol.throttle) == (0.1, 1.0) and kept[0] < kept[1]


def test_a_fresh_rogue_learns_to_fish_in_the_dark(square):
    sac = replace(RESPONSE_SAC, steps=32_000, envs=128, updates=2, layers=(32, 32), batch_size=128, gamma=0.9, tau=0.1)
    world = PatrolWorld(square, None, 16, patrols=0, rogues=2, lawful=0, hours=24)
    with lean_torch(sac):
        learner = Learner("rogue", square, world.settings, sac, 0)
        learner.learn(1.0)
    learned, scripted = (play_out(world, {"rogue": each}, 1) for each in (learner.tactics, Tactics(SCRIPTED_ROGUES[2])))
    assert learned["rogue_return"].mean() > 0.7 * scripted["rogue_return"].mean() > 0


def test_the_bundled_patrol_leaves_its_rogue_less_than_a_random_one_does():
    run = load_patrol_run()
    world, sides = PatrolWorld(run.chart, run.recipe.env, 16), run.tactics()
    kept = [
        play_out(world, sides | other, 0)["kept"].mean()
        for other in ({}, {"patrol": ROUTINES["random"].tactics(world)})
    ]
    assert kept[0] < 0.85 * kept[1]


def test_intervals_hold_the_truth_95_times_in_100():
    random, values = np.random.default_rng(0), np.array([3.0, 5, 4, 8, 6])
    assert interval(values)[1:] == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    shared = random.normal(0, 6, (600, 5))
    pairs = zip(120 + shared + random.normal(0, 8, (600, 5)), 80 + shared + random.normal(0, 8, (600, 5)), strict=True)
    low, high = np.array([ratio_interval(*pair)[1:] for pair in pairs]).T
    assert np.mean((low < 1.5) & (high > 1.5)) == pytest.approx(0.95, abs=0.025)
