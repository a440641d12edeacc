import os
import subprocess
import sys
import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pygame
import pytest
import shapely
from gymnasium.utils.env_checker import check_env
from pyproj import Geod
from shapely.affinity import translate

from darkwake.envs import TASKS, RogueSettings, World
from darkwake.envs.drawing import Painter, Scene
from darkwake.envs.drawing_chart import GROUNDS, LAND, SEA, ZONE, ChartPicture
from darkwake.envs.drawing_marks import AIS_OFF, AIS_ON, FIX, VESSEL
from darkwake.envs.drawing_text import PANEL_PX, Lettering
from darkwake.envs.drawing_view import View
from darkwake.files import InputError
from darkwake.maps import Area, load_chart

IDS = [task.env_id for task in TASKS.values()]
SIZE = 700, 600


@pytest.fixture(autouse=True)
def no_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(scope="module")
def chart():
    return load_chart()


def like(pixels, colour, within=12):
    return np.abs(np.asarray(pixels, int)[..., :3] - tuple(pygame.Color(colour))[:3]).max(axis=-1) <= within


def picture(chart, view):
    return pygame.surfarray.array3d(ChartPicture(chart, Lettering()).of(view))


def under(pixels, view, lon, lat):
    return pixels[tuple(int(place) for place in view.pixels(lon, lat))]


def draw(chart, view, fixes, heading_deg=0.0, vessels=None):
    """The sea's pixels, by x and y, for a wake of (lon, lat, ais_on)."""
    surface = pygame.Surface((SIZE[0] + PANEL_PX, SIZE[1]))
    wake = np.array([(0, lon, lat, 0, 0, ais_on) for lon, lat, ais_on in fixes], FIX)
    Painter(World(chart, RogueSettings())).draw(surface, view, Scene(wake, heading_deg, np.zeros(7), None, vessels))
    return pygame.surfarray.array3d(surface)[: SIZE[0]].astype(int)


@pytest.mark.parametrize("span_nm", [2000, 200, 15])
def test_land_zone_and_sea_have_their_colours_at_any_zoom(chart, span_nm):
    barren = replace(chart, grounds=np.zeros_like(chart.grounds))
    for lon, lat, colour in (-15.5, 14.6, LAND), (-19.0, 14.6, ZONE), (-20.9, 14.2, SEA):
        view = View.whole(chart.grid, SIZE).around(lon, lat, span_nm)
        assert like(under(picture(barren, view), view, lon, lat), colour, 3)


@pytest.mark.parametrize("span_nm", [2000, 300, 40])
def test_a_ground_is_drawn_where_it_lies(chart, span_nm):
    lon, lat = np.meshgrid(*chart.grid.centres())
    grounds = np.exp(-((lon + 19) ** 2 + (lat - 14.6) ** 2) / 0.15**2).astype(np.float32)
    view = View.whole(chart.grid, SIZE).around(-18.95, 14.63, span_nm)
    pixels = picture(replace(chart, grounds=grounds), view)
    bare = picture(replace(chart, grounds=0 * grounds), view)
    x, y = np.nonzero(pixels[..., 0].astype(int) - bare[..., 0] > 35)
    assert (x.mean(), y.mean()) == pytest.approx(view.pixels(-19, 14.6), abs=2.5)
    assert like(under(pixels, view, -19, 14.6), GROUNDS, 30)


def test_a_chart_across_the_antimeridian_looks_the_same(chart):
    moved = replace(
        chart,
        grid=chart.grid._replace(west=chart.grid.west + 198),
        **{name: translate(getattr(chart, name), 198) for name in ("zone_outline", "land_outline", "border")},
        ports=(),
        areas=(),
    )
    here, there = (picture(each, View.whole(each.grid, SIZE)) for each in (replace(chart, ports=(), areas=()), moved))
    assert (np.abs(here.astype(int) - there).max(axis=-1) > 30).mean() < 0.01


def test_a_closed_area_is_shaded(chart):
    closed = replace(chart, areas=(Area("Reserve", "closed", shapely.box(-19.6, 14.6, -19.2, 15.0)),))
    view = View.whole(chart.grid, SIZE)
    assert like(under(picture(chart, view), view, -19.4, 14.8), ZONE)
    assert not like(under(picture(closed, view), view, -19.4, 14.8), ZONE, 20)


@pytest.mark.parametrize(("ais_on", "colour"), [(True, AIS_ON), (False, AIS_OFF)])
@pytest.mark.parametrize(("heading_deg", "ahead"), [(0, (0, -1)), (90, (1, 0)), (225, (-0.71, 0.71))])
def test_the_arrow_shows_the_switch_and_points_ahead(chart, ais_on, colour, heading_deg, ahead):
    view = View.whole(chart.grid, SIZE).around(-19, 14.6, 60)
    arrow = np.argwhere(like(draw(chart, view, [(-19, 14.6, ais_on)], heading_deg)[320:380, 270:330], colour)) - 30
    forward, sideways = arrow @ ahead, np.abs(arrow @ [ahead[1], -ahead[0]])
    assert len(arrow) > 80
    assert sideways[forward > 5].max() < 5 < sideways[forward < -4].max()


def test_the_wake_is_a_green_line_when_heard_and_red_dots_when_dark(chart):
    view = View.whole(chart.grid, SIZE).around(-19, 14.6, 60)
    pixels = draw(chart, view, [(-19.4, 14.6, True), (-19.0, 14.6, True), (-18.6, 14.6, False)])
    red, green, blue = pixels[:, 297:304].transpose(2, 0, 1)
    heard, dark = ((green > blue + 30) & (green > red)).any(axis=1), (red > green + 80).any(axis=1)
    assert heard[90:340].all() and not heard[360:].any()
    assert 0.3 < dark[360:590].mean() < 0.8 and not dark[:340].any()


def test_vessels_are_blue_dots_unless_absent(chart):
    view = View.whole(chart.grid, SIZE).around(-19, 14.6, 60)
    pixels = draw(chart, view, [(-19, 14.6, True)], vessels=np.array([[-19.2, 14.8], [np.nan, np.nan], [60, -40]]))
    dots = np.argwhere(like(pixels[:560], VESSEL, 30))
    assert dots.mean(axis=0) == pytest.approx(view.pixels(-19.2, 14.8), abs=1)


def test_the_scale_bar_is_as_long_as_it_says(chart):
    view = View.whole(chart.grid, SIZE).around(-19, 15.5, 60)
    bar = np.flatnonzero(like(draw(chart, view, [(-19, 15.5, True)])[:300, SIZE[1] - 20], "#33404d", 1))
    (west, _), (east, _) = view.position(bar[0], 300), view.position(bar[-1] + 1, 300)
    assert Geod(ellps="WGS84").inv(west, 15.5, east, 15.5)[2] / 1852 == pytest.approx(10, rel=0.015)


def test_zooming_keeps_the_place_under_the_pointer_and_stops_at_the_whole_chart(chart):
    view = View.whole(chart.grid, SIZE).around(-19, 14, 100)
    assert view.zoomed(2, 120, 480).position(120, 480) == pytest.approx(view.position(120, 480))
    assert view.zoomed(1e-6, 120, 480).bounds() == pytest.approx(View.whole(chart.grid, SIZE).bounds())
    assert chart.grid.covers(*view.panned(1e6, -1e6).position(350, 300))


@pytest.mark.parametrize("env_id", IDS)
def test_both_checkers_pass_without_a_warning(env_id):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id, render_mode="rgb_array").unwrapped)
        check_for_sb3(gym.make(env_id, render_mode="rgb_array").unwrapped, skip_render_check=False)


@pytest.mark.parametrize("env_id", IDS)
def test_a_window_shows_the_pixels_of_rgb_array_and_drawing_changes_no_step(env_id):
    shown, drawn, plain = (gym.make(env_id, render_mode=mode) for mode in ("human", "rgb_array", None))
    for env in shown, drawn, plain:
        env.reset(seed=4)
    first = drawn.render()
    for switch in 1, 1, -1, -1:
        assert len({env.step(np.array([1, 0.3, switch], "f4"))[0].tobytes() for env in (shown, drawn, plain)}) == 1
        frame = drawn.render()
    window = shown.unwrapped._screen._window.get_surface()
    assert np.array_equal(pygame.surfarray.array3d(window).swapaxes(0, 1), frame)
    assert like(frame, AIS_OFF).sum() > 80
    drawn.reset(seed=4)
    assert np.array_equal(drawn.render(), first)
    shown.close()


def test_record_video_writes_every_step(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = gym.wrappers.RecordVideo(gym.make(IDS[1], render_mode="rgb_array"), str(tmp_path / "videos"))
    env.reset(seed=0)
    for _ in range(14):
        env.step(np.array([1, 0, 1], "f4"))
    env.close()
    with moviepy.VideoFileClip(next(tmp_path.glob("videos/*.mp4"))) as clip:
        assert (clip.duration, list(clip.size)) == (pytest.approx(1, abs=0.1), [960, 608])


def test_pygame_waits_until_something_is_drawn_and_no_display_is_said():
    program = f"""
import sys, gymnasium as gym, darkwake.envs
env = gym.make("{IDS[0]}")
env.reset(), env.step(env.action_space.sample()), env.close()
print("pygame" in sys.modules)
gym.make("{IDS[0]}", render_mode="human").reset()
"""
    variables = os.environ | {"SDL_VIDEODRIVER": "absent"}
    done = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True, text=True, check=True)
    assert done.stdout == "False\n" and "no display" in done.stderr


def test_an_unknown_render_mode_is_refused():
    with pytest.raises(InputError, match="rgb_array"), pytest.warns(UserWarning):
        gym.make(IDS[0], render_mode="ansi")
