"""Where pictures go: a window, or an environment's `rgb_array`."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pygame

from darkwake.envs.drawing import Painter, Scene, opening_view
from darkwake.envs.drawing_marks import FIX
from darkwake.envs.drawing_text import PANEL_PX
from darkwake.envs.drawing_view import View
from darkwake.envs.world import World

FRAME_SIZE = 960, 608
"""Of an environment's pictures. Video codecs want multiples of 16."""
NO_DISPLAY = "There is no display to open a window on. Run this on a desktop, or over `ssh -X`."


def has_display() -> bool:
    """Without a display, SDL falls back on drivers that show nothing. Those count only if they were asked for."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    driver = pygame.display.get_driver()
    return driver not in ("offscreen", "dummy", "evdev") or driver == os.environ.get("SDL_VIDEODRIVER")


def open_window(title: str, size: tuple[int, int], *, resizable: bool = False) -> pygame.Window:
    if pygame.display.get_driver() == "x11":
        # SDL would send each frame through OpenGL, which without a graphics card takes longer than drawing it.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    return pygame.Window(title, size, resizable=resizable)


class Screen:
    """A surface that is given as pixels, or shown in a window."""

    def __init__(self, title: str) -> None:
        self._title, self._surface, self._clock = title, pygame.Surface(FRAME_SIZE, depth=32), pygame.Clock()
        self._window: pygame.Window | None = None
        self._hidden = False

    def _pixels(self) -> np.ndarray:
        """(height, width, 3) bytes."""
        frame = np.frombuffer(bytearray(pygame.image.tobytes(self._surface, "RGB")), np.uint8)
        return frame.reshape(FRAME_SIZE[1], FRAME_SIZE[0], 3)

    def _show(self, draw: Callable[[], None], frames_per_s: float) -> None:
        """Once the user has closed the window, or if there is no display, the episode goes on unseen."""
        if self._window is None and not self._hidden:
            if has_display():
                self._window = open_window(self._title, FRAME_SIZE)
            else:
                logging.getLogger(__name__).warning('%s Or use render_mode="rgb_array".', NO_DISPLAY)
                self._hidden = True
        if self._window is None:
            return
        draw()
        self._window.get_surface().blit(self._surface, (0, 0))
        self._window.flip()
        self._clock.tick(frames_per_s)
        if any(event.type == pygame.WINDOWCLOSE and event.window is self._window for event in pygame.event.get()):
            self.close()

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
        self._window, self._hidden = None, True


class EnvScreen(Screen):
    """Draws an environment's steps. It keeps the wake itself, so that a step that is not drawn costs nothing."""

    def __init__(self, world: World) -> None:
        super().__init__(world.task.env_id)
        self.world, self._painter = world, Painter(world)
        self.clear()

    def clear(self) -> None:
        """Forget the last episode."""
        self._wake, self._step = np.zeros(0, FIX), -1
        self._view: View | None = None

    def _draw(self, terms: np.ndarray) -> None:
        world, boat = self.world, self.world.boats[0]
        step = int(boat["steps"])
        if step < self._step:
            self.clear()
        if step != self._step:
            fix = (step * world.step_h * 3600, *(boat[name] for name in ("lon", "lat", "speed_kn", "course_deg")))
            unseen = [(np.nan,) * len(fix) + (False,)] * (step > self._step + 1)
            self._wake, self._step = np.append(self._wake, np.array([*unseen, (*fix, boat["ais_on"])], FIX)), step
        view = self._view or opening_view(world, (FRAME_SIZE[0] - PANEL_PX, FRAME_SIZE[1]))
        self._view = view.following(boat["lon"], boat["lat"])
        scene = Scene(self._wake, float(boat["course_deg"]), terms)
        if world.rogue_task is not None and len(traffic := world.rogue_task.traffic):
            scene = replace(scene, vessels=traffic[step % len(traffic)])
        self._painter.draw(self._surface, self._view, scene)

    def pixels(self, terms: np.ndarray) -> np.ndarray:
        self._draw(terms)
        return self._pixels()

    def show(self, terms: np.ndarray, frames_per_s: float) -> None:
        self._show(lambda: self._draw(terms), frames_per_s)
