import pygame
import pytest

from darkwake.agents.runs import load_run
from darkwake.play import PlayOptions
from darkwake.play.game import open_game
from darkwake.tracks import ReadOptions


@pytest.fixture(autouse=True)
def no_window(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def run():
    return load_run()


@pytest.fixture
def new_game(run):
    def opened(env=None, seed=1, chart=None, tracks=None, **options):
        return open_game(chart, run, tracks, PlayOptions(env, seed=seed, **options), ReadOptions())

    return opened


@pytest.fixture
def press():
    """Press a key, by its name or character, for some seconds of frames."""

    def pressed(game, name, seconds=0.0, shift=False):
        key = getattr(pygame, f"K_{name}", 0)
        game.handle(pygame.Event(pygame.KEYDOWN, key=key, unicode=name, mod=pygame.KMOD_LSHIFT * shift))
        for _ in range(round(seconds * 60)):
            game.update(1 / 60)
        game.handle(pygame.Event(pygame.KEYUP, key=key))

    return pressed
