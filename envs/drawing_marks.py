"""What is drawn on a chart in every kind of picture: boats, wakes, rings, the scale and the legend."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pygame

from darkwake.envs.drawing_chart import AREA_LINES, GROUNDS, LAND, ZONE, ChartPicture, thick_line
from darkwake.envs.drawing_text import INK, PANEL_PX, PAPER, Lettering, Panel
from darkwake.envs.drawing_view import View
from darkwake.envs.records import record_type
from darkwake.maps import Chart

FIX = record_type(
    time_s="f8",  # since the episode began
    lon="f8",  # in the grid's own range
    lat="f8",
    speed_kn="f8",
    course_deg="f8",
    ais_on="?",  # on the way here
)
AIS_ON, AIS_OFF, VESSEL = "#12a150", "#d81e1e", "#1450d2"
WAKE_ON, WAKE_OFF, GOAL = "#0c8a43", "#b01212", "#7b1fa2"
_ARROW = np.array([[0, 16], [9, -11], [0, -5], [-9, -11]])
"""Pixels to starboard and ahead."""
_DOT_GAP_PX, _LINE_STEP_PX = 6.0, 4.0
_SCALE_BAR_PX = 130


def dot_of(colour: str, radius: float, rim: float) -> pygame.Surface:
    """With a white rim, so that it shows on any water."""
    side = 2 * math.ceil(radius + rim) + 1
    large = pygame.Surface((8 * side, 8 * side), pygame.SRCALPHA)
    large.fill((255, 255, 255, 0))
    pygame.draw.circle(large, PAPER, large.get_rect().center, 8 * (radius + rim))
    pygame.draw.circle(large, colour, large.get_rect().center, 8 * radius)
    return pygame.transform.smoothscale(large, (side, side))


def stamp(surface: pygame.Surface, dot: pygame.Surface, x: np.ndarray, y: np.ndarray) -> None:
    (width, height), half = surface.get_size(), dot.get_width() // 2
    seen = (x > -half) & (x < width + half) & (y > -half) & (y < height + half)
    corners = np.rint(np.column_stack([x[seen], y[seen]]) - half).astype(int).tolist()
    surface.fblits([(dot, corner) for corner in corners])


class ChartPainter:
    def __init__(self, chart: Chart) -> None:
        self.chart, self.lettering = chart, Lettering()
        self._chart = ChartPicture(chart, self.lettering)
        self._vessel, self._dark = dot_of(VESSEL, 2.6, 0.9), dot_of(WAKE_OFF, 1.7, 0.6)

    def _sea(self, surface: pygame.Surface, view: View) -> pygame.Surface:
        """The part of a picture at its top left, with the chart on it."""
        sea = surface.subsurface((0, 0), view.size)
        sea.blit(self._chart.of(view), (0, 0))
        return sea

    def _panel(self, surface: pygame.Surface) -> Panel:
        width, height = surface.get_size()
        return Panel(surface.subsurface(width - PANEL_PX, 0, PANEL_PX, height), self.lettering)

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
            thick_line(sea, WAKE_ON, points[[first, *between, last]].tolist())
        dots_before = np.ceil(along / _DOT_GAP_PX).astype(int)
        counts = np.diff(dots_before) * (seen & ~wake["ais_on"][1:])
        dots = np.arange(counts.sum()) + np.repeat(dots_before[:-1] - np.cumsum(counts) + counts, counts)
        stamp(sea, self._dark, np.interp(dots * _DOT_GAP_PX, along, x), np.interp(dots * _DOT_GAP_PX, along, y))

    def _ring(self, sea: pygame.Surface, view: View, place: np.void, radius_nm: float, colour: str) -> pygame.Rect:
        """Round anything that has a `lon` and a `lat`. Gives its bounds."""
        (x, y), radius = view.pixels(place["lon"], place["lat"]), max(float(radius_nm) * view.px_per_nm, 7)
        across = radius * view.squeeze / math.cos(math.radians(place["lat"]))
        ring = pygame.Rect(x - across, y - radius, 2 * across, 2 * radius)
        if ring.colliderect(sea.get_rect()):
            turns = np.linspace(0, 2 * np.pi, 73)
            points = np.column_stack([x + across * np.sin(turns), y + radius * np.cos(turns)])
            pygame.draw.aalines(sea, colour, False, points.tolist())
        return ring

    def _pointer(self, sea: pygame.Surface, view: View, boat: np.void, bound: np.void) -> None:
        """From a boat towards the `steer_lon` and `steer_lat` that it is bound for."""
        here = pygame.Vector2(view.pixels(boat["lon"], boat["lat"]))
        way = pygame.Vector2(view.pixels(bound["steer_lon"], bound["steer_lat"])) - here
        if way.length() > 44:
            way.normalize_ip()
            tip, base, wing = here + 42 * way, here + 32 * way, 5 * way.rotate(90)
            pygame.draw.polygon(sea, GOAL, [tip, base + wing, base - wing])
            pygame.draw.aalines(sea, GOAL, True, [tip, base + wing, base - wing])

    def _arrow(
        self, sea: pygame.Surface, view: View, boat: np.void, heading_deg: float, colour: str, size: float = 1.0
    ) -> None:
        """Drawn four times too large and then reduced, which smooths its edges and places it between pixels."""
        (x, y), heading, half = view.pixels(boat["lon"], boat["lat"]), math.radians(heading_deg), round(22 * size)
        sine, cosine = math.sin(heading), math.cos(heading)
        points = (4 * (size * _ARROW @ [[cosine, sine], [sine, -cosine]] + [half + x % 1, half + y % 1])).tolist()
        large = pygame.Surface((8 * half, 8 * half), pygame.SRCALPHA)
        large.fill((255, 255, 255, 0))
        for start, end in zip(points, points[1:] + points[:1], strict=True):
            pygame.draw.line(large, PAPER, start, end, round(15 * size))
            pygame.draw.circle(large, PAPER, start, 7 * size)
        pygame.draw.polygon(large, colour, points)
        sea.blit(pygame.transform.smoothscale(large, (2 * half, 2 * half)), (x // 1 - half, y // 1 - half))

    def _margins(self, sea: pygame.Surface, view: View, legend: pygame.Surface) -> None:
        sea.blit(legend, legend.get_rect(bottomright=(view.size[0] - 10, view.size[1] - 10)))
        self._scale_bar(sea, view)

    def _scale_bar(self, sea: pygame.Surface, view: View) -> None:
        """True from east to west at the latitude of the view's centre."""
        px_per_nm = view.px_per_nm * view.squeeze / math.cos(math.radians(view.lat))
        lengths = [figure * 10**power for power in range(4) for figure in (1, 2, 5)]
        miles = max((each for each in lengths if each * px_per_nm <= _SCALE_BAR_PX), default=1)
        bar = pygame.Rect(52, view.size[1] - 20, round(miles * px_per_nm), 6)
        sea.fill(INK, bar)
        sea.fill(PAPER, (bar.centerx, bar.y + 1, bar.right - bar.centerx - 1, 4))
        self.lettering.write(sea, f"{miles} nm", INK, 12, True, bottomleft=(bar.x, bar.y - 3))

    def _legend(self, dots: Mapping[str, pygame.Surface], *, wake: bool = True) -> pygame.Surface:
        patches, kinds = {"zone": ZONE, "grounds": GROUNDS, "land": LAND}, {area.kind for area in self.chart.areas}
        lines = {kind: AREA_LINES[kind] for kind in sorted(kinds - {"neighbour"})} | (
            {"AIS on": WAKE_ON} if wake else {}
        )
        dots = {"AIS off": self._dark, **dots} if wake else dots
        names = [*patches, *lines, *dots]
        width = max(98, 40 + max(self.lettering.image(name, INK, 11).get_width() for name in names))
        card = pygame.Surface((width, 17 * len(names) + 10), pygame.SRCALPHA)
        pygame.draw.rect(card, (255, 255, 255, 225), card.get_rect(), border_radius=6)
        for name, y in zip(names, range(13, card.get_height(), 17), strict=False):
            if name in patches:
                pygame.draw.rect(card, patches[name], (9, y - 5, 15, 11), border_radius=2)
            elif name in lines:
                card.fill(lines[name], (9, y, 15, 1 + (name == "AIS on")))
            else:
                x = np.array([10, 16, 22] if name == "AIS off" else [16])
                stamp(card, dots[name], x, np.full(len(x), y))
            self.lettering.write(card, name, INK, 11, midleft=(31, y))
        return card

    def _own_status(self, panel: Panel, boat: np.void, heading_deg: float) -> None:
        panel.row("Speed, course", f"{boat['speed_kn']:.1f} kn, {round(heading_deg) % 360:03}°")
        border_nm = float(self.chart.grid.between(self.chart.border_nm, boat["lon"], boat["lat"]))
        panel.row("Zone", f"{abs(border_nm):.1f} nm {'inside' if border_nm < 0 else 'outside'}")


def clock(time_s: float) -> str:
    return "{} d {:02} h".format(*divmod(int(time_s // 3600), 24))


def reward_table(
    panel: Panel, names: Sequence[str], weights: np.ndarray, terms: np.ndarray, totals: np.ndarray | None
) -> None:
    """Each term times its weight. One without weight is shown as it is, in grey."""
    panel.heading("Reward", "step" if totals is None else "step           total")
    for k, name in enumerate(names):
        total = None if totals is None else totals[k] * weights[k]
        panel.term(name, terms[k] * (weights[k] or 1), total, used=weights[k] != 0)
    panel.term("all", terms @ weights, None if totals is None else totals @ weights, bold=True)
