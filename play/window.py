"""The window and its loop."""

import gc
import sys
from contextlib import ExitStack
from pathlib import Path

import pygame

from darkwake.agents.patrol.runs import PatrolRun
from darkwake.agents.runs import RunSource
from darkwake.envs.drawing_screen import NO_DISPLAY, has_display, open_window
from darkwake.envs.world import ChartSource
from darkwake.files import InputError
from darkwake.play.dashboard import Dashboard, FleetDashboard
from darkwake.play.fleet import FleetGame
from darkwake.play.game import Game, open_game
from darkwake.play.options import PlayOptions
from darkwake.play.reports import reports_of
from darkwake.play.score import WAITING, LiveScore, Question
from darkwake.tracks import ReadOptions
from darkwake.tracks.reading.reader import Sources

SIZE, SMALLEST = (1280, 800), (860, 620)
FRAMES_PER_S = 60
_LONGEST_FRAME_S = 0.1
"""After a stall, as when the window is dragged, the voyage doesn't leap ahead."""
_OPTIONS, _READ_OPTIONS = PlayOptions(), ReadOptions()


class GameWindow(ExitStack):
    """A context manager: leaving it closes the window and stops the scoring."""

    def __init__(self, game: Game | FleetGame) -> None:
        super().__init__()
        self.game, self._dashboard = game, Dashboard(game) if isinstance(game, Game) else FleetDashboard(game)
        pygame.display.init()
        desktop = pygame.display.get_desktop_sizes()[0]
        width, height = (
            max(min(ours, room - 80), least) for ours, room, least in zip(SIZE, desktop, SMALLEST, strict=True)
        )
        self.window = open_window(f"darkwake: {game.stage.chart.name}", (width, height), resizable=True)
        self.callback(self.window.destroy)
        self.window.minimum_size = SMALLEST
        self._live = game.stage.ranker and LiveScore(game.stage.run)
        if self._live:
            self.callback(self._live.close)
        self.score = WAITING
        gc.freeze()  # a full collection would go through all that pandas and Numba have loaded, and drop frames
        self.callback(gc.unfreeze)

    def frame(self, seconds: float) -> None:
        game = self.game
        for event in pygame.event.get():
            game.handle(event)
        game.update(min(seconds, _LONGEST_FRAME_S))
        if self._live:
            voyage = game.voyage
            self.score = self._live.ask(Question(game.vessel_id, game.start_s, voyage.time_s, reports_of(voyage.heard)))
        surface = self.window.get_surface()
        if surface.get_width() >= SMALLEST[0] and surface.get_height() >= SMALLEST[1]:
            self._dashboard.draw(surface, self.score)
        else:  # a tiling window manager may ignore the minimum
            self._dashboard.draw(whole := pygame.Surface(SMALLEST, depth=32), self.score)
            surface.fill("black")
            fitted = whole.get_rect().fit(surface.get_rect())
            surface.blit(pygame.transform.smoothscale(whole, fitted.size), fitted)
        self.window.flip()


def play(
    chart: ChartSource = None,
    model: RunSource | PatrolRun = None,
    tracks: Sources | None = None,
    options: PlayOptions = _OPTIONS,
    read_options: ReadOptions = _READ_OPTIONS,
) -> list[Path]:
    """`darkwake play`: open the window, and once it is closed give the voyages that were saved.

    The chart is the model's by default, and the model the bundled one of Senegal.
    """
    try:
        if not has_display():
            raise InputError(NO_DISPLAY)
        game = open_game(chart, model, tracks, options, read_options)
        for note in filter(
            None, (*(game.traffic.notes if game.traffic else ()), game.stage.no_policy, game.stage.no_ranker)
        ):
            print(f"Note: {note}", file=sys.stderr)
        with GameWindow(game) as window:
            clock = pygame.Clock()
            while not game.closed:
                window.frame(clock.tick(FRAMES_PER_S) / 1000)
        return game.saved
    finally:
        pygame.display.quit()
