"""What every game has: the voyage, the view and the clock, and what each key does to them."""

import math
import secrets
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pygame

from darkwake.envs.drawing_view import View
from darkwake.envs.traffic import Traffic
from darkwake.files import InputError
from darkwake.maps.geodesy import wrap_deg
from darkwake.play.episode import Episode
from darkwake.play.options import PlayOptions, Stage
from darkwake.play.reports import reports_of, save_track, track_of

HOURS_PER_S = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32)
_ARROWS = {pygame.K_LEFT: (-1, 0), pygame.K_RIGHT: (1, 0), pygame.K_UP: (0, 1), pygame.K_DOWN: (0, -1)}
_ZOOM_KEYS = {"+": 1, "=": 1, "-": -1}
_PACE_KEYS = {"[": -1, "]": 1, ",": -1, ".": 1}
_TAP_DEG, _TAP_KN, _TAP_PX = 6.0, 0.5, 30.0
_HOLD_S, _TAPS_PER_S = 0.12, 25.0
"""An arrow that is held for this long goes on acting at this rate."""
_ZOOM_STEP = 1.4
_EASE_S = 0.08
_MESSAGE_S = 5.0


class Bridge(ABC):
    """A subclass makes its world, and then calls this."""

    voyage: Episode

    def __init__(self, stage: Stage, options: PlayOptions, start_s: float, traffic: Traffic | None = None) -> None:
        self.stage, self.out, self.start_s, self.traffic = stage, options.out, start_s, traffic
        self.hours_per_s: float = 2
        self.saved: list[Path] = []
        self.closed, self.message, self._message_s = False, "", 0.0
        self._held: dict[int, float] = {}
        self._shift = False
        self.view = View.whole(stage.chart.grid, (980, 740))
        self.begin(secrets.randbelow(10_000) if options.seed is None else options.seed)

    @abstractmethod
    def _set_out(self, seed: int) -> View:
        """Start `voyage`, and give the view that it opens on."""

    def begin(self, seed: int) -> None:
        """A new voyage, which waits for its first order."""
        self.view, self.vessel_id = self._set_out(seed), f"SYNTHETIC-PLAY-{secrets.token_hex(4)}"
        self.heading_deg = self.voyage.orders.course_deg
        self.paused, self.following, self._zoom_left = True, True, 0.0
        self._zoom_at: tuple[float, float] | None = None

    def resize(self, size: tuple[int, int]) -> None:
        if size != self.view.size:
            self.view = replace(
                self.view, size=size, px_per_nm=self.view.px_per_nm * size[0] / self.view.size[0]
            ).held()

    def track(self) -> pd.DataFrame:
        """What AIS has sent."""
        return track_of(reports_of(self.voyage.heard), self.start_s, self.vessel_id)

    def handle(self, event: pygame.Event) -> None:
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.closed = True
        elif event.type == pygame.KEYDOWN:
            self._shift = bool(event.mod & pygame.KMOD_SHIFT)
            self._press(event.key, event.unicode)
        elif event.type == pygame.KEYUP:
            self._held.pop(event.key, None)
        elif event.type == pygame.MOUSEWHEEL:
            self._zoom(event.precise_y / 2, pygame.mouse.get_pos())
        elif event.type == pygame.MOUSEMOTION and any(event.buttons):
            self.view, self.following = self.view.panned(-event.rel[0], -event.rel[1]), False

    def _press(self, key: int, character: str) -> None:
        """Signs go by the character typed, since keyboards differ in where those are."""
        voyage = self.voyage
        if key in _ARROWS:
            self._held[key] = 0.0
            self._arrow(key, 1.0)
        elif character in _ZOOM_KEYS:
            self._zoom(_ZOOM_KEYS[character], None)
        elif character in _PACE_KEYS:
            place = HOURS_PER_S.index(self.hours_per_s) + _PACE_KEYS[character]
            self.hours_per_s = HOURS_PER_S[min(max(place, 0), len(HOURS_PER_S) - 1)]
        elif key == pygame.K_SPACE:
            voyage.order(replace(voyage.orders, ais_on=not voyage.orders.ais_on))
        elif key == pygame.K_a:
            self._hand_over()
        elif key == pygame.K_p:
            self.paused = not self.paused
        elif key == pygame.K_r:
            self.begin(voyage.seed + (not self._shift))
        elif key == pygame.K_s:
            self._save()
        elif key == pygame.K_f:
            self.following = True
        elif key == pygame.K_z:
            widest = View.whole(self.view.grid, self.view.size).px_per_nm
            self._zoom(math.log(widest / self.view.px_per_nm, _ZOOM_STEP) - 0.02 - self._zoom_left, None)
        elif key == pygame.K_ESCAPE:
            self.closed = True

    def _arrow(self, key: int, taps: float) -> None:
        (right, up), orders = _ARROWS[key], self.voyage.orders
        if self._shift:
            self.view, self.following = self.view.panned(right * taps * _TAP_PX, -up * taps * _TAP_PX), False
            return
        speed_kn, course_deg = orders.speed_kn + up * taps * _TAP_KN, orders.course_deg + right * taps * _TAP_DEG
        self.voyage.order(replace(orders, speed_kn=speed_kn, course_deg=course_deg))
        self.paused &= self.voyage.time_s > 0 or up <= 0

    def _zoom(self, steps: float, at: tuple[float, float] | None) -> None:
        """About a pixel; with none, about the boat, or the centre if the view has been moved off it."""
        self._zoom_left, self._zoom_at = self._zoom_left + steps, at
        self.following &= at is None

    def _hand_over(self) -> None:
        if self.stage.policy is None:
            self._say(self.stage.no_policy)
        elif self.voyage.agent is None:
            self.voyage.agent, self.paused = self.stage.policy, False
        else:
            self.voyage.agent = None

    def _save(self) -> None:
        try:
            self.saved.append(save_track(self.track(), self.out))
        except InputError as error:
            self._say(str(error))
        except OSError as error:
            self._say(f"Can't write {self.out}: {error.strerror}.")
        else:
            self._say(f"Saved {len(self.voyage.heard):,} AIS reports to {self.saved[-1]}")

    def _say(self, message: str) -> None:
        self.message, self._message_s = message, _MESSAGE_S

    def update(self, seconds: float) -> None:
        """Let some of the player's time pass."""
        for key, held_s in self._held.items():
            self._held[key] = held_s + seconds
            if held_s > _HOLD_S:
                self._arrow(key, seconds * _TAPS_PER_S)
        voyage, ease = self.voyage, 1 - math.exp(-seconds / _EASE_S)
        if not self.paused:
            voyage.advance(seconds * self.hours_per_s * 3600)
        turn_deg = float(wrap_deg(voyage.orders.course_deg - self.heading_deg))
        self.heading_deg += turn_deg * (1 if voyage.agent is None else ease)

        boat, view = voyage.wake[-1], self.view
        if abs(self._zoom_left) > 0.01:
            middle = view.pixels(boat["lon"], boat["lat"]) if self.following else (view.size[0] / 2, view.size[1] / 2)
            view = view.zoomed(_ZOOM_STEP ** (ease * self._zoom_left), *(self._zoom_at or middle))
            self._zoom_left *= 1 - ease
        self.view = view.following(boat["lon"], boat["lat"], ease) if self.following else view
        self._message_s -= seconds
        self.message = self.message if self._message_s > 0 else ""
