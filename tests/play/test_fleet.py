import numpy as np
import pygame
import pytest

from darkwake.envs.drawing_marks import AIS_OFF
from darkwake.files import InputError
from darkwake.maps.geodesy import bearing_deg, distance_nm
from darkwake.play import PlayOptions
from darkwake.play.dashboard import FleetDashboard
from darkwake.play.episode import Orders
from darkwake.play.score import WAITING
from darkwake.play.window import SMALLEST, GameWindow


def placed(game, **places):
    """Begin with the first boat of some roles at these positions, and all others far off and stopped."""
    world, reset = game.world, game.world.reset

    def staged(seed):
        reset(seed)
        boats, duties = world.fleets.boats[0], world.fleets.duties[0]
        boats["lon"], boats["lat"], duties["held_h"] = 0.2, 1.8, 1e3
        for role, (lon, lat) in places.items():
            k = world.roles[role].start
            boats["lon"][k], boats["lat"][k], duties["held_h"][k], duties["away_h"][k] = lon, lat, 0, 0
            duties["way"]["lon"][k], duties["way"]["lat"][k], duties["dark_share"][k] = lon, lat, 1
        return world.step(np.tile([-1, 0, -1, 0], (1, world.agents, 1))).observations

    world.reset = staged
    game.begin(0)
    return game


@pytest.mark.parametrize("role", ["patrol", "rogue"])
def test_the_boat_runs_as_ordered_whatever_its_goal(new_game, square, role):
    game = placed(new_game(role=role, chart=square), **{role: (1.4, 0.5)})
    game.voyage.order(Orders(6, 330, False))
    game.voyage.advance(3 * 3600)
    boat = game.voyage.boat
    assert distance_nm(1.4, 0.5, boat["lon"], boat["lat"]) == pytest.approx(18, abs=0.05)
    assert bearing_deg(1.4, 0.5, boat["lon"], boat["lat"]) == pytest.approx(330, abs=0.2)


def test_a_number_sends_the_patrol_after_a_contact(new_game, square, press):
    game = placed(new_game(role="patrol", chart=square), patrol=(1.4, 0.8), rogue=(1.45, 1.0))
    press(game, "3")
    assert "no contact 3" in game.message
    press(game, "1", 2.2)
    assert game.world.fleets.tallies["arrests"][0] == 1 and "under arrest" in game.voyage.news
    assert game.voyage.agent is None


def test_an_arrested_player_waits_and_comes_in_again(new_game, square):
    game = placed(new_game(role="rogue", chart=square), patrol=(1.4, 0.9), rogue=(1.45, 1.0))
    game.voyage.advance(3 * 3600)
    reports = len(game.track())
    assert game.voyage.news.startswith("Arrested")
    game.voyage.advance(20 * 3600)
    assert len(game.track()) == reports
    game.voyage.advance(5 * 3600)
    assert game.voyage.wake[-1]["lon"] < 1 and game.track()["lon"].notna().all() and game.voyage.news == ""


def test_the_window_shows_a_dark_boat_only_within_radar(new_game, square):
    def frame(rogue_lat):
        game = placed(new_game(role="patrol", chart=square), patrol=(1.4, 0.8), rogue=(1.4, rogue_lat))
        game.world.fleets.lookouts["gap"] = -1
        FleetDashboard(game).draw(surface := pygame.Surface(SMALLEST, depth=32), WAITING)
        return pygame.surfarray.array3d(surface)

    red = [np.all(frame(lat) == pygame.Color(AIS_OFF)[:3], axis=2).sum() for lat in (1.2, 1.0)]
    assert np.array_equal(frame(1.2), frame(1.3)) and red[1] > red[0]


def test_the_bundled_run_sails_the_patrol_and_a_rogue_is_scored(new_game, press):
    game = new_game("patrol")
    pygame.display.init()
    with GameWindow(game) as window:
        press(game, "a", 2.0)
        window.frame(0.01)
    assert game.stage.tactics and game.voyage.wake["speed_kn"].max() > 5
    assert game.stage.ranker is None and new_game(role="rogue").stage.ranker is not None


def test_a_role_must_belong_to_the_env():
    with pytest.raises(InputError, match="Give one of patrol, rogue"):
        PlayOptions("patrol", "licensed")
