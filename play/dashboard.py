"""One frame of a game: the environments' drawing, with the score, the helm, the keys and any message."""

from abc import ABC, abstractmethod
from datetime import UTC, datetime
from functools import lru_cache

import pygame

from darkwake.envs.drawing import Painter
from darkwake.envs.drawing_fleet import FleetPainter
from darkwake.envs.drawing_marks import ChartPainter
from darkwake.envs.drawing_text import BRIGHT, CAUTION, DIM, GAIN, LOSS, NIGHT, PANEL_PX, RULE, Panel
from darkwake.play.bridge import Bridge
from darkwake.play.fleet import FleetGame
from darkwake.play.game import Game
from darkwake.play.score import Score
from darkwake.scoring.ranker import NOTHING

KEYS = {
    "← →": "steer",
    "↑ ↓": "speed",
    "Space": "AIS",
    "A": "agent",
    "P": "pause",
    "[ ]": "time",
    "R": "reset",
    "S": "save",
    "+ -": "zoom",
    "Drag": "pan",
    "F": "follow",
    "Z": "all",
    "Esc": "quit",
}
_TIERS = {"none": (GAIN, "not listed"), "watch": (CAUTION, "WATCH"), "inspect": (LOSS, "INSPECT")}
_KEY_ROW_PX = 26


class Board(ABC):
    """What the dashboards of all games share."""

    game: Bridge

    def __init__(self, painter: ChartPainter, keys: dict[str, str]) -> None:
        self._lettering, self._meanings, self._keys = painter.lettering, keys, lru_cache(1)(self._draw_keys)

    @abstractmethod
    def _paint(self, surface: pygame.Surface, score: Score) -> None:
        """The chart and the panel."""

    @abstractmethod
    def _news(self) -> str:
        """How the voyage ended, or why the boat doesn't obey. Else nothing."""

    def draw(self, surface: pygame.Surface, score: Score) -> None:
        game, (width, height) = self.game, surface.get_size()
        keys = self._keys(width - PANEL_PX)
        game.resize((keys.get_width(), height - keys.get_height()))
        self._paint(surface, score)
        surface.blit(keys, (0, game.view.size[1]))
        if banner := game.message or self._state():
            words = self._lettering.image(banner, BRIGHT, 14, False, game.view.size[0] - 80)
            box = words.get_rect(midtop=(game.view.size[0] // 2, 38))
            pygame.draw.rect(surface, NIGHT, box.inflate(28, 16), border_radius=8)
            surface.blit(words, box)

    def _state(self) -> str:
        game, voyage = self.game, self.game.voyage
        if voyage.over:
            return f"{self._news()} S saves, R sails again."
        if game.paused and voyage.time_s == 0:
            return "Press ↑ to get under way" + (", or A to watch the agent." if game.stage.policy else ".")
        if game.paused:
            return "Paused. P goes on."
        blocked = voyage.agent is None and voyage.blocked
        return self._news() or ("Land or the chart's edge is in the way. Turn with ← or →." if blocked else "")

    def _helm(self, panel: Panel, agent: str = "the trained agent") -> None:
        game, voyage = self.game, self.game.voyage
        panel.heading(game.stage.chart.name[:18], f"{game.stage.task}, seed {voyage.seed}")
        if voyage.agent is None:
            panel.row("Helm", f"you, {voyage.orders.speed_kn:.1f} of {voyage.top_kn:.1f} kn")
        else:
            panel.row("Helm", agent, CAUTION)
        pace = f"{game.hours_per_s:g} h" if game.hours_per_s >= 1 else f"{game.hours_per_s * 60:g} min"
        now = datetime.fromtimestamp(game.start_s + voyage.time_s // 600 * 600, UTC)
        panel.row(f"{now:%Y-%m-%d %H:%M} UTC", f"{pace}/s")

    def _score(self, panel: Panel, score: Score) -> None:
        ranker = self.game.stage.ranker
        panel.heading("Rogue score", "from AIS alone")
        if ranker is None:
            panel.paragraph(self.game.stage.no_ranker)
            return
        colour, tier = _TIERS[score.tier]
        value, span = NOTHING if score.value is None else score.value, ranker.thresholds["inspect"] + 5 - NOTHING
        if score.value is None:
            panel.headline("…", DIM)
        else:
            panel.headline(f"{value:+z.1f}", colour, tier, colour)
        marks = {name: (ranker.thresholds[name] - NOTHING) / span for name in ("watch", "inspect")}
        panel.gauge((value - NOTHING) / span, colour, marks)
        panel.paragraph(score.reason)

    def _draw_keys(self, width: int) -> pygame.Surface:
        """In as many rows as the width needs."""
        bar, x, y = pygame.Surface((width, len(self._meanings) * _KEY_ROW_PX), depth=32), 12, 7
        bar.fill(NIGHT)
        for key, meaning in self._meanings.items():
            cap, words = self._lettering.image(key, BRIGHT, 11, True), self._lettering.image(meaning, DIM, 12)
            if x + cap.get_width() + words.get_width() + 24 > width:
                x, y = 12, y + _KEY_ROW_PX
            box = pygame.draw.rect(bar, RULE, (x, y, cap.get_width() + 10, 20), border_radius=4)
            bar.blit(cap, cap.get_rect(center=box.center))
            x = bar.blit(words, words.get_rect(midleft=(box.right + 5, box.centery))).right + 11
        return bar.subsurface(0, 0, width, y + _KEY_ROW_PX + 1)


class Dashboard(Board):
    game: Game

    def __init__(self, game: Game) -> None:
        self.game, self._painter = game, Painter(game.world)
        super().__init__(self._painter, KEYS)

    def _paint(self, surface: pygame.Surface, score: Score) -> None:
        panel = self._painter.draw(surface, self.game.view, self.game.scene())
        self._helm(panel)
        self._score(panel, score)

    def _news(self) -> str:
        world, voyage = self.game.world, self.game.voyage
        if voyage.over:
            ending = "Home" if world.boats[0]["arrived"] else "Time is up"
            return f"{ending}, with a reward of {voyage.totals @ world.weights:z,.0f}."
        resting = voyage.agent is None and world.trips[0]["idle_h"] > 0
        return "The crew is hauling or resting, so the boat lies stopped." if resting else ""


class FleetDashboard(Board):
    game: FleetGame

    def __init__(self, game: FleetGame) -> None:
        self.game, self._painter = game, FleetPainter(game.world, game.own)
        keys = KEYS if game.role == "rogue" else {"1 2 3": "go after"} | KEYS | {"Space": "board"}
        super().__init__(self._painter, keys)

    def _paint(self, surface: pygame.Surface, score: Score) -> None:
        game = self.game
        panel = self._painter.draw_own(surface, game.view, game.scene())
        agent = "the trained agent" if game.stage.tactics else "a scripted pilot"
        self._helm(panel, "in pursuit" if game.voyage.quarry >= 0 else agent)
        if game.role == "rogue":
            self._score(panel, score)

    def _news(self) -> str:
        return self.game.voyage.news
