"""The time that a frame of `darkwake play` takes with 1,000 replayed vessels, beside matplotlib drawing the same view.

It runs the real window, with the live score. Without a display it draws off screen.
"""

import argparse
import math
import os
import time

import numpy as np
import pandas as pd
import pygame
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from darkwake.envs.drawing_screen import has_display
from darkwake.maps import draw_chart, load_chart
from darkwake.maps.geodesy import wrap_deg
from darkwake.play import PlayOptions
from darkwake.play.game import open_game
from darkwake.play.score import WAITING
from darkwake.play.window import GameWindow
from darkwake.tracks import ReadOptions

FRAMES = 240
SAILED_H = 100


def fleet(chart, vessels):
    """Vessels that circle places in the zone and are never silent, so that every one is drawn."""
    rows, columns = np.nonzero(chart.zone)
    chosen, (lons, lats) = np.random.default_rng(0).choice(len(rows), (vessels, 1)), chart.grid.centres()
    hours = np.arange(0, 200.0)
    turn = hours / 3 + np.arange(vessels)[:, None]
    return pd.DataFrame(
        {
            "vessel_id": np.repeat([f"SYNTHETIC-{k}" for k in range(vessels)], len(hours)),
            "timestamp": pd.to_datetime(np.tile(hours, vessels), unit="h", origin="2024-01-01", utc=True),
            "lon": wrap_deg(lons[columns[chosen]] + 0.15 * np.sin(turn)).ravel(),
            "lat": (lats[rows[chosen]] + 0.15 * np.cos(turn)).ravel(),
        }
    )


def zoom(k):
    pygame.event.post(pygame.Event(pygame.MOUSEWHEEL, precise_y=0.25 * math.copysign(1, math.sin(k / 19 + 0.01))))


def pan(k):
    pygame.event.post(pygame.Event(pygame.MOUSEMOTION, rel=(6 * math.sin(k / 20), 6 * math.cos(k / 20)), buttons=[1]))


def steer(k):
    pygame.event.post(
        pygame.Event(pygame.KEYDOWN if k < FRAMES - 1 else pygame.KEYUP, key=pygame.K_LEFT, mod=0, unicode="")
    )


def time_frames(window, act):
    """Milliseconds for each frame: by the clock, and of this thread's processor time."""
    times = []
    for k in range(FRAMES):
        act(k)
        began = np.array([time.perf_counter(), time.thread_time()])
        window.frame(1 / 60)
        times.append([time.perf_counter(), time.thread_time()] - began)
    return 1000 * np.array(times).T


def matplotlib_ms(game):
    figure = Figure(np.divide(game.view.size, 100), 100)
    canvas, ax, scene, times = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1)), game.scene(), []
    draw_chart(game.stage.chart, ax)
    ax.scatter(*scene.vessels.T, 9)
    ax.plot(scene.wake["lon"], scene.wake["lat"])
    for k in range(8):
        west, south, east, north = game.view.panned(6 * k, 0).bounds()
        began = time.perf_counter()
        ax.set(xlim=(west, east), ylim=(south, north))
        canvas.draw()
        times.append(time.perf_counter() - began)
    return 1000 * np.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed: the vessels are made up")
    parser.add_argument("--map", help="a chart file; the bundled chart by default")
    parser.add_argument("--vessels", type=int, default=1000)
    arguments = parser.parse_args()
    if not has_display():
        os.environ["SDL_VIDEODRIVER"] = pygame.display.get_driver()
    tracks = fleet(load_chart(arguments.map), arguments.vessels)
    game = open_game(arguments.map, None, tracks, PlayOptions("trip", seed=1), ReadOptions())
    with GameWindow(game) as window:
        game.voyage.agent, game.paused = game.stage.policy, False
        game.voyage.advance(SAILED_H * 3600)
        while game.stage.ranker and window.score is WAITING:
            window.frame(0)
            time.sleep(0.1)
        drawn = np.isfinite(game.scene().vessels[:, 0]).sum()
        print(f"{drawn:,} vessels, a wake of {SAILED_H} h, {window.window.size} pixels, {pygame.display.get_driver()}")
        print(f"{'ms a frame (60 a second is 16.7)':34}{'median':>8}{'99%':>8}{'CPU':>8}{'frames/s':>10}")
        cases = {"the agent sails": lambda k: None, "steering": steer, "zooming": zoom, "panning": pan}
        for name, act in cases.items():
            wall, cpu = time_frames(window, act)
            ours = np.median(wall)
            print(f"{name:34}{ours:8.1f}{np.quantile(wall, 0.99):8.1f}{cpu.mean():8.1f}{1000 / wall.mean():10.0f}")
    peer = matplotlib_ms(game)
    print(f"{'panning, matplotlib (chart only)':34}{peer:8.1f}   ours is {peer / ours:.1f}x as fast")


if __name__ == "__main__":
    main()
