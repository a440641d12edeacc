import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pygame
import pytest

from darkwake.envs import ROLES
from darkwake.play.dashboard import Dashboard
from darkwake.play.episode import Orders
from darkwake.play.score import WAITING, score_track
from darkwake.play.window import SMALLEST, GameWindow
from darkwake.scoring.methods import Ratio


def poach(game, dark_h=14):
    """Steam up to the zone's western border, and go dark to fish inside it."""
    world = game.world
    world.boats["lon"], world.boats["lat"] = -20.6, 14.3
    world.reset = lambda seed: np.zeros((1, 4), np.float32)
    game.begin(0)
    for orders, hours in (
        (Orders(3, 90, True), 10),
        (Orders(3, 90, False), dark_h / 2),
        (Orders(3, 270, False), dark_h / 2),
    ):
        game.voyage.order(orders)
        game.voyage.advance(hours * 3600)


def test_arrows_steer_and_space_switches(new_game, press):
    game = new_game()
    course_deg = game.voyage.orders.course_deg
    game.update(0.1)
    assert game.voyage.time_s == 0
    press(game, "UP"), press(game, "UP"), press(game, "LEFT"), press(game, "SPACE")
    assert game.voyage.orders == Orders(1.0, pytest.approx((course_deg - 6) % 360), False)
    press(game, "UP", 2.0)
    assert (game.voyage.orders.speed_kn, game.voyage.time_s) == (12, pytest.approx(4 * 3600))


def test_pause_pace_and_reset(new_game, press):
    game = new_game(seed=5)
    start = game.voyage.wake[0].copy()
    press(game, "UP"), press(game, "]", 0.5), press(game, "p", 0.5)
    assert game.voyage.time_s == pytest.approx(2 * 3600)
    press(game, "r", shift=True)
    assert game.voyage.wake.tolist() == [start.tolist()]
    press(game, "r")
    assert game.voyage.seed == 6 and game.voyage.wake[0]["lon"] != start["lon"]


def test_the_helm_goes_to_the_agent_and_comes_back(new_game, press):
    game = new_game("trip")
    press(game, "a", 1.0)
    assert game.voyage.agent is game.stage.policy and game.voyage.orders.speed_kn > 1
    press(game, "a")
    orders = game.voyage.orders
    game.update(1.0)
    assert game.voyage.agent is None and game.voyage.orders == orders
    press(game, "a"), press(game, "LEFT")
    assert game.voyage.agent is None


def test_zoom_pan_and_follow(new_game, press):
    game = new_game()
    before, boat = game.view.px_per_nm, game.voyage.wake[-1]
    for _ in range(4):
        press(game, "+", 0.5)
    assert game.view.px_per_nm == pytest.approx(before * 1.4**4, rel=0.01)
    frame = pygame.Rect((0, 0), game.view.size)
    press(game, "LEFT" if boat["lon"] > -18 else "RIGHT", 2.0, shift=True)
    assert not frame.collidepoint(game.view.pixels(boat["lon"], boat["lat"]))
    press(game, "f", 1.0)
    assert frame.collidepoint(game.view.pixels(boat["lon"], boat["lat"]))
    press(game, "z", 1.0)
    assert game.view.bounds()[1::2] == pytest.approx((game.view.grid.south, game.view.grid.north))


def test_a_saved_voyage_has_only_what_was_sent_and_rank_gives_it_the_live_score(new_game, press, darkwake, run):
    game = new_game("rogue", start="2024-03-01")
    poach(game)
    game.voyage.order(Orders(3, 270, True))
    game.voyage.advance(6 * 3600)
    Path("voyage.csv").write_text("mine")
    press(game, "s"), press(game, "s")
    assert Path("voyage.csv").read_text() == "mine" and game.saved == [Path("voyage-2.csv"), Path("voyage-3.csv")]
    saved = pd.read_csv("voyage-2.csv", parse_dates=["timestamp"])
    assert saved["synthetic"].all() and saved["vessel_id"].str.startswith("SYNTHETIC").all()
    assert saved["timestamp"].diff().max() == pd.Timedelta("14h 5min") and saved["lon"].max() < -20.05

    assert darkwake("rank", "voyage-2.csv", "--out", "ranked", "--no-report").status == 0
    ranked = pd.read_csv("ranked/ranking.csv").iloc[0]
    live = score_track(game.track(), game.start_s + game.voyage.time_s, Ratio(run))
    assert (live.value, live.tier) == (ranked["score"], ranked["tier"]) and live.value > -12


def test_a_save_that_fails_is_said_and_the_game_goes_on(new_game, press):
    Path("file").touch()
    game = new_game(out="file/voyage.parquet")
    press(game, "s")
    assert "Nothing to save" in game.message
    press(game, "UP", 0.5), press(game, "s")
    assert "Can't write" in game.message and not game.saved


def test_the_window_scores_a_silence_that_is_still_open(new_game, run):
    game = new_game("rogue")
    poach(game)
    pygame.display.init()
    with GameWindow(game) as window:
        deadline = time.monotonic() + 240  # the first run compiles kernels
        while window.score is WAITING and time.monotonic() < deadline:
            window.frame(0)
            time.sleep(0.2)
    assert window.score == score_track(game.track(), game.start_s + 24 * 3600, Ratio(run))
    assert window.score.value > score_track(game.track(), game.start_s + 10 * 3600, Ratio(run)).value == -12


def test_a_chart_without_a_model_has_the_trip_agent_and_says_what_is_missing(new_game, press, run):
    other = replace(run.chart, grounds=run.chart.grounds[::-1].copy())
    game = new_game(chart=other)
    assert (game.stage.task, game.stage.ranker) == ("trip", None) and game.stage.policy is not None
    game = new_game("rogue", chart=other)
    press(game, "a")
    assert game.voyage.agent is None and "another chart" in game.message
    Dashboard(game).draw(pygame.Surface(SMALLEST), WAITING)
    assert game.view.size[0] == SMALLEST[0] - 300
    assert new_game(chart=replace(run.chart)).stage.ranker is not None


@pytest.mark.parametrize(("role", "sailed"), [(None, "border_rogue"), ("licensed", "licensed")])
def test_a_trip_has_the_role_asked_for(new_game, role, sailed):
    assert {ROLES[new_game("trip", seed, role=role).world.trips[0]["role"]] for seed in range(8)} == {sailed}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--role", "pirate"], "border_rogue"),
        (["--role", "line", "--env", "rogue"], "--env trip"),
        (["--role", "closed_rogue"], "has anywhere to fish"),
        (["--seed", "-1"], "0 or more"),
        (["--out", "voyage.nmea"], ".csv"),
        (["--start", "soon"], "--start"),
        (["--tracks", "absent.csv"], "absent.csv"),
        (["--map", "absent.chart"], "absent.chart"),
        (["--model", "absent"], "not a run folder"),
    ],
)
def test_bad_input_is_refused(darkwake, arguments, said):
    result = darkwake("play", *arguments)
    assert result.status == 2 and said in result.err


def test_with_no_display_it_says_so(darkwake, monkeypatch):
    pygame.display.quit()
    monkeypatch.delenv("SDL_VIDEODRIVER")
    monkeypatch.setattr(pygame.display, "init", lambda: None)
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")
    result = darkwake("play")
    assert result.status == 2 and "no display" in result.err


@pytest.mark.parametrize("task", ["rogue", "trip"])
def test_the_panel_is_drawn_under_way_and_aground(new_game, press, task):
    game, states = new_game(task), set()
    dashboard = Dashboard(game)
    press(game, "UP", 0.5)
    for _ in range(150):
        game.voyage.order(Orders(np.float64(12), 90, True))
        game.voyage.advance(3600)
        states.add(dashboard._state())
        if game.voyage.blocked:
            break
    dashboard.draw(pygame.Surface(SMALLEST), WAITING)
    assert any("in the way" in state for state in states)
