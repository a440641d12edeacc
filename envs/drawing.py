"""The one drawing of a boat on its chart: for the keyboard window, and for the `human` and `rgb_array` modes."""

import math
from dataclasses import dataclass

import numpy as np
import pygame

from darkwake.envs.drawing_chart import AREA_LINES, GROUNDS, LAND, ZONE, ChartPicture, thick_line
from darkwake.envs.drawing_text import BRIGHT, GAIN, INK, LOSS, PANEL_PX, PAPER, Lettering, Panel
from darkwake.envs.drawing_view import View
from darkwake.envs.records import record_type
from darkwake.envs.trip_settings import ROLES, TripSettings
from darkwake.envs.world import World

FIX = record_type(
    time_s="f8",  # since the episode began
    lon="f8",  # in the grid's own range
    lat="f8",
    speed_kn="f8",
    course_deg="f8",
    ais_on="?",  # on the way here
)
AIS_ON, AIS_OFF, VESSEL = "#12a150", "#d81e1e", "#1450d2"
_WAKE_ON, _WAKE_OFF, _GOAL = "#0c8a43", "#b01212", "#7b1fa2"
_ARROW = np.array([[0, 16], [9, -11], [0, -5], [-9, -11]])
"""Pixels to starboard and ahead."""
_DOT_GAP_PX, _LINE_STEP_PX = 6.0, 4.0
_SCALE_BAR_PX = 130


@dataclass(frozen=True, eq=False)
class Scene:
    """What one picture shows, beside the chart and the trip that its world holds."""

    wake: np.ndarray
    """Records of `FIX`. The last is the boat now."""
    heading_deg: float
    terms: np.ndarray
    """The last step's reward terms, before their weights."""
    totals: np.ndarray | None = None
    """Their sums over the episode, where those are kept."""
    vessels: np.ndarray | None = None
    """(vessels, 2): longitudes and latitudes of replayed vessels."""


def opening_view(world: World, size: tuple[int, int]) -> View:
    """Around the boat: most of a zone for the rogue task, and closer for a trip, whose grounds are small."""
    boat = world.boats[0]
    return View.whole(world.chart.grid, size).around(boat["lon"], boat["lat"], 400 if world.waters is None else 180)


def _dot(colour: str, radius: float, rim: float) -> pygame.Surface:
    """With a white rim, so that it shows on any water."""
    side = 2 * math.ceil(radius + rim) + 1
    large = pygame.Surface((8 * side, 8 * side), pygame.SRCALPHA)
    large.fill((255, 255, 255, 0))
    pygame.draw.circle(large, PAPER, large.get_rect().center, 8 * (radius + rim))
    pygame.draw.circle(large, colour, large.get_rect().center, 8 * radius)
    return pygame.transform.smoothscale(large, (side, side))


def _stamp(surface: pygame.Surface, dot: pygame.Surface, x: np.ndarray, y: np.ndarray) -> None:
    (width, height), half = surface.get_size(), dot.get_width() // 2
    seen = (x > -half) & (x < width + half) & (y > -half) & (y < height + half)
    corners = np.rint(np.column_stack([x[seen], y[seen]]) - half).astype(int).tolist()
    surface.fblits([(dot, corner) for corner in corners])


class Painter:
    """Draws the first boat of a world."""

    def __init__(self, world: World) -> None:
        self.world, self.lettering = world, Lettering()
        self._chart = ChartPicture(world.chart, self.lettering)
        self._vessel, self._dark = _dot(VESSEL, 2.6, 0.9), _dot(_WAKE_OFF, 1.7, 0.6)
        self._legends = {replayed: self._legend(replayed) for replayed in (False, True)}

    def draw(self, surface: pygame.Surface, view: View, scene: Scene) -> Panel:
        """Draw the view at the top left, and the panel at the right. Gives the panel, for more to be added."""
        sea = surface.subsurface((0, 0), view.size)
        sea.blit(self._chart.of(view), (0, 0))
        if scene.vessels is not None:
            _stamp(sea, self._vessel, *view.pixels(*scene.vessels.T))
        self._wake(sea, view, scene.wake)
        if self.world.waters is not None:
            self._goals(sea, view, scene.wake[-1])
        legend = self._legends[scene.vessels is not None]
        sea.blit(legend, legend.get_rect(bottomright=(view.size[0] - 10, view.size[1] - 10)))
        self._scale_bar(sea, view)
        self._arrow(sea, view, scene)
        width, height = surface.get_size()
        panel = Panel(surface.subsurface(width - PANEL_PX, 0, PANEL_PX, height), self.lettering)
        self._status(panel, scene)
        self._rewards(panel, scene)
        return panel

    def _wake(self, sea: pygame.Surface, view: View, wake: np.ndarray) -> None:
        """A line where AIS was on, and dots where it was off. A position of NaN breaks it."""
        (x, y), (width, height) = view.pixels(wake["lon"], wake["lat"]), view.size
        seen = (np.maximum(x[:-1], x[1:]) >= 0) & (np.minimum(x[:-1], x[1:]) <= width)
        seen &= (np.maximum(y[:-1], y[1:]) >= 0) & (np.minimum(y[:-1], y[1:]) <= height)
        along = np.r_[0, np.cumsum(np.nan_to_num(np.hypot(np.diff(x), np.diff(y))))]
        # A line needs only a point every few pixels, however many fixes there are.
        far_enough, points = np.diff(along // _LINE_STEP_PX, prepend=-1) > 0, np.column_stack([x, y])
        lit = np.flatnonzero(np.diff(seen & wake["ais_on"][1:], prepend=False, append=False))
        for first, last in lit.reshape(-1, 2):
            between = first + 1 + np.flatnonzero(far_enough[first + 1 : last])
            thick_line(sea, _WAKE_ON, points[[first, *between, last]].tolist())
        dots_before = np.ceil(along / _DOT_GAP_PX).astype(int)
        counts = np.diff(dots_before) * (seen & ~wake["ais_on"][1:])
        dots = np.arange(counts.sum()) + np.repeat(dots_before[:-1] - np.cumsum(counts) + counts, counts)
        _stamp(sea, self._dark, np.interp(dots * _DOT_GAP_PX, along, x), np.interp(dots * _DOT_GAP_PX, along, y))

    def _goals(self, sea: pygame.Surface, view: View, boat: np.void) -> None:
        """Where a trip is bound: its ground and the next one, or home."""
        assert self.world.waters is not None
        trip = self.world.trips[0]
        home = self.world.waters.homes[trip["home"]]
        goals = [("home", home, 0.0, INK)]
        if not trip["homebound"]:
            ground, then = trip["ground"], trip["next_ground"]
            goals += [("next", then, then["radius_nm"], "#8d5fa3"), ("your ground", ground, ground["radius_nm"], _GOAL)]
        for name, place, radius_nm, colour in goals:
            (x, y), radius = view.pixels(place["lon"], place["lat"]), max(float(radius_nm) * view.px_per_nm, 7)
            ring = pygame.Rect(0, 0, 2 * radius * view.squeeze / math.cos(math.radians(place["lat"])), 2 * radius)
            ring.center = x, y
            if ring.colliderect(sea.get_rect()):
                turns = np.linspace(0, 2 * np.pi, 73)
                points = np.column_stack([x + ring.w / 2 * np.sin(turns), y + radius * np.cos(turns)])
                pygame.draw.aalines(sea, colour, False, points.tolist())
                side = {"midtop": (x, y + radius + 2)} if name == "next" else {"midbottom": (x, y - radius - 2)}
                self.lettering.write(sea, name, colour, 11, True, **side)
        if trip["way_nm"] > 0:
            here = pygame.Vector2(view.pixels(boat["lon"], boat["lat"]))
            way = pygame.Vector2(view.pixels(trip["steer_lon"], trip["steer_lat"])) - here
            if way.length() > 44:
                way.normalize_ip()
                tip, base, wing = here + 42 * way, here + 32 * way, 5 * way.rotate(90)
                pygame.draw.polygon(sea, _GOAL, [tip, base + wing, base - wing])
                pygame.draw.aalines(sea, _GOAL, True, [tip, base + wing, base - wing])

    def _arrow(self, sea: pygame.Surface, view: View, scene: Scene) -> None:
        """Drawn four times too large and then reduced, which smooths its edges and places it between pixels."""
        boat, half = scene.wake[-1], 22
        (x, y), heading = view.pixels(boat["lon"], boat["lat"]), math.radians(scene.heading_deg)
        sine, cosine = math.sin(heading), math.cos(heading)
        points = (4 * (_ARROW @ [[cosine, sine], [sine, -cosine]] + [half + x % 1, half + y % 1])).tolist()
        large = pygame.Surface((8 * half, 8 * half), pygame.SRCALPHA)
        large.fill((255, 255, 255, 0))
        for start, end in zip(points, points[1:] + points[:1], strict=True):
            pygame.draw.line(large, PAPER, start, end, 15)
            pygame.draw.circle(large, PAPER, start, 7)
        pygame.draw.polygon(large, AIS_ON if boat["ais_on"] else AIS_OFF, points)
        sea.blit(pygame.transform.smoothscale(large, (2 * half, 2 * half)), (x // 1 - half, y // 1 - half))

    def _scale_bar(self, sea: pygame.Surface, view: View) -> None:
        """True from east to west at the latitude of the view's centre."""
        px_per_nm = view.px_per_nm * view.squeeze / math.cos(math.radians(view.lat))
        lengths = [figure * 10**power for power in range(4) for figure in (1, 2, 5)]
        miles = max((each for each in lengths if each * px_per_nm <= _SCALE_BAR_PX), default=1)
        bar = pygame.Rect(52, view.size[1] - 20, round(miles * px_per_nm), 6)
        sea.fill(INK, bar)
        sea.fill(PAPER, (bar.centerx, bar.y + 1, bar.right - bar.centerx - 1, 4))
        self.lettering.write(sea, f"{miles} nm", INK, 12, True, bottomleft=(bar.x, bar.y - 3))

    def _legend(self, replayed: bool) -> pygame.Surface:
        patches, kinds = (
            {"zone": ZONE, "grounds": GROUNDS, "land": LAND},
            {area.kind for area in self.world.chart.areas},
        )
        lines = {kind: AREA_LINES[kind] for kind in sorted(kinds - {"neighbour"})} | {"AIS on": _WAKE_ON}
        dots = {"AIS off": (self._dark, (0, 6, 12))} | ({"vessels": (self._vessel, (6,))} if replayed else {})
        names = [*patches, *lines, *dots]
        card = pygame.Surface((98, 17 * len(names) + 10), pygame.SRCALPHA)
        pygame.draw.rect(card, (255, 255, 255, 225), card.get_rect(), border_radius=6)
        for name, y in zip(names, range(13, card.get_height(), 17), strict=False):
            if name in patches:
                pygame.draw.rect(card, patches[name], (9, y - 5, 15, 11), border_radius=2)
            elif name in lines:
                card.fill(lines[name], (9, y, 15, 1 + (name == "AIS on")))
            else:
                _stamp(card, dots[name][0], 10 + np.array(dots[name][1]), np.full(len(dots[name][1]), y))
            self.lettering.write(card, name, INK, 11, midleft=(31, y))
        return card

    def _status(self, panel: Panel, scene: Scene) -> None:
        boat, chart, settings = scene.wake[-1], self.world.chart, self.world.settings
        days, hours = divmod(int(boat["time_s"] // 3600), 24)
        state, colour = ("AIS ON", GAIN) if boat["ais_on"] else ("AIS OFF", LOSS)
        panel.headline(state, colour, f"{days} d {hours:02} h", BRIGHT)
        panel.row("Speed, course", f"{boat['speed_kn']:.1f} kn, {round(scene.heading_deg) % 360:03}°")
        border_nm = float(chart.grid.between(chart.border_nm, boat["lon"], boat["lat"]))
        panel.row("Zone", f"{abs(border_nm):.1f} nm {'inside' if border_nm < 0 else 'outside'}")
        if isinstance(settings, TripSettings):
            trip = self.world.trips[0]
            gear = settings.gears[trip["gear"]].name
            panel.row(ROLES[trip["role"]].replace("_", " ").capitalize(), self._doing())
            panel.row(gear.replace("_", " ").capitalize(), f"fishes at {trip['gear_kn']:.1f} kn")
            panel.row("Hold, fuel", f"{min(trip['hold'], 1):.0%}, {trip['fuel_h'] / trip['tank_h']:.0%}")

    def _doing(self) -> str:
        boat, trip = self.world.boats[0], self.world.trips[0]
        if boat["arrived"] or trip["laid_up_h"] > 0:
            return "home"
        if trip["idle_h"] > 0:
            return f"stopped for {trip['idle_h']:.1f} h"
        if boat["fishing"]:
            return "fishing"
        if trip["homebound"]:
            return f"{trip['way_nm']:.0f} nm to home"
        return f"{trip['way_nm']:.0f} nm to ground" if trip["way_nm"] > 0 else "on its ground"

    def _rewards(self, panel: Panel, scene: Scene) -> None:
        """Each term times its weight. One without weight is shown as it is, in grey."""
        weights, totals = self.world.weights, scene.totals
        panel.heading("Reward", "step" if totals is None else "step           total")
        for k, name in enumerate(self.world.task.terms):
            total = None if totals is None else totals[k] * weights[k]
            panel.term(name, scene.terms[k] * (weights[k] or 1), total, used=weights[k] != 0)
        panel.term("all", scene.terms @ weights, None if totals is None else totals @ weights, bold=True)
