"""The chart under the boats. It is drawn afresh from its outlines for each view, so it is sharp at any zoom."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pygame
import shapely

from darkwake.envs.drawing_text import INK, PAPER, Lettering
from darkwake.envs.drawing_view import View
from darkwake.maps import Chart
from darkwake.maps.geodesy import wrap_deg

BEYOND, SEA, ZONE, LAND, GROUNDS = "#d5dde4", "#eef4f8", "#a9cdf0", "#f5b56b", "#f872b4"
_COAST, _BORDER, _GRATICULE, _CLOSED = "#b9792f", "#174a8b", "#4d6175", "#c9bfcb"
AREA_LINES = {"neighbour": "#b4c1cd", "joint": "#2e7d5b", "disputed": "#7a5aa6", "closed": "#b3261e"}
_RICHEST_ALPHA = 230
_COARSE = 2
"""The grounds are smooth, so they are interpolated at half the resolution, in a quarter of the time."""
_DETAIL_LEVELS = range(-10, -3)
"""Outlines are kept simplified to 2 to the power of each, in degrees."""
_MOST_PORT_NAMES = 16


class _Outline:
    """Polygons or lines, with only as much detail as a view can show."""

    def __init__(self, geometries: list[shapely.Geometry]) -> None:
        parts = shapely.get_parts(shapely.get_parts(geometries))
        parts = parts[np.argsort(-shapely.area(shapely.envelope(parts)))]  # an island in a lake comes after the lake
        self._levels = {}
        for level in _DETAIL_LEVELS:
            parts = shapely.simplify(parts[shapely.length(parts) > 8 * 2.0**level], 2.0**level)
            self._levels[level] = parts

    def traces(self, view: View) -> Iterator[tuple[list[list[float]], bool]]:
        """The pixels of each ring or line in view, and whether it is a hole."""
        level = min(max(math.floor(-math.log2(2 * view.px_per_deg[1])), _DETAIL_LEVELS[0]), _DETAIL_LEVELS[-1])
        if not len(self._levels[level]):
            return
        parts = shapely.get_parts(shapely.clip_by_rect(self._levels[level], *view.bounds(4)))
        rings, polygon = shapely.get_rings(parts, return_index=True)
        lines = np.concatenate([rings, parts[shapely.get_dimensions(parts) == 1]])
        holes = np.zeros(len(lines), bool)
        holes[: len(rings)] = np.diff(polygon, prepend=-1) == 0
        points, start = np.column_stack(view.pixels(*shapely.get_coordinates(lines).T)).tolist(), 0
        for count, hole in zip(shapely.get_num_coordinates(lines).tolist(), holes.tolist(), strict=True):
            if count:
                yield points[start : start + count], hole
            start += count


def thick_line(surface: pygame.Surface, colour: str, points: list[list[float]]) -> None:
    """Two pixels wide, with smooth edges."""
    ink = pygame.Color(colour)
    for start, end in pairwise(points):
        pygame.draw.aaline(surface, ink, start, end, 2)


def _tints(grounds: np.ndarray) -> list[pygame.Surface]:
    """Pink that is as opaque as the ground is rich, with north up: at the chart's resolution, half of it, and so on."""
    richness, images = grounds[::-1].T, list[pygame.Surface]()
    while not images or min(richness.shape) >= 16:
        images.append(pygame.Surface(richness.shape, pygame.SRCALPHA))
        images[-1].fill(GROUNDS)
        pygame.surfarray.pixels_alpha(images[-1])[:] = _RICHEST_ALPHA * richness
        richness = np.pad(richness, [(0, side % 2) for side in richness.shape], "edge")
        richness = richness.reshape(richness.shape[0] // 2, 2, -1, 2).mean(axis=(1, 3))
    return images


def _degrees(angle: float, sides: str) -> str:
    return f"{round(abs(angle), 2):g}°{sides[angle < 0] if 1e-6 < abs(angle) < 180 - 1e-6 else ''}"


class ChartPicture:
    def __init__(self, chart: Chart, lettering: Lettering) -> None:
        self.chart, self.lettering = chart, lettering
        self._zone, self._land = _Outline([chart.zone_outline]), _Outline([chart.land_outline])
        self._border, self._tints = _Outline([chart.border]), _tints(chart.grounds)
        self._areas = {
            kind: _Outline(outlines)
            for kind in AREA_LINES
            if (outlines := [area.outline for area in chart.areas if area.kind == kind])
        }
        self.of = lru_cache(1)(self._draw)

    def _draw(self, view: View) -> pygame.Surface:
        surface, grid = pygame.Surface(view.size, depth=32), self.chart.grid
        (left, top), (right, bottom) = view.pixels(grid.west, grid.north), view.pixels(grid.east, grid.south)
        sheet = pygame.Rect(round(left), round(top), round(right - left), round(bottom - top))
        if not sheet.contains(surface.get_rect()):
            surface.fill(BEYOND)
        surface.set_clip(sheet)
        surface.fill(SEA)
        for points, hole in self._zone.traces(view):
            pygame.draw.polygon(surface, SEA if hole else ZONE, points)
        areas = [(kind, *trace) for kind, outline in self._areas.items() for trace in outline.traces(view)]
        for kind, points, hole in areas:
            if kind == "closed":
                pygame.draw.polygon(surface, ZONE if hole else _CLOSED, points)
        self._grounds(surface, view)
        for kind, points, _ in areas:
            pygame.draw.aalines(surface, AREA_LINES[kind], False, points)
        for points, _ in self._border.traces(view):
            thick_line(surface, _BORDER, points)
        for points, hole in self._land.traces(view):
            pygame.draw.polygon(surface, SEA if hole else LAND, points)
            pygame.draw.aalines(surface, _COAST, False, points)
        self._graticule(surface, view)
        surface.set_clip(None)
        self._ports(surface, view)
        return surface

    def _grounds(self, surface: pygame.Surface, view: View) -> None:
        grid, (across, down) = self.chart.grid, view.px_per_deg
        level = math.ceil(math.log2(1.1 * _COARSE / (grid.cell_deg * across)))
        level = min(max(level, 0), len(self._tints) - 1)
        tint, cell_deg = self._tints[level], grid.cell_deg * 2**level
        west, south, east, north = view.bounds()
        corner = int((west - grid.west) / cell_deg) - 1, int((grid.north - north) / cell_deg) - 1
        cells = pygame.Rect(corner, ((east - west) / cell_deg + 4, (north - south) / cell_deg + 4))
        cells = cells.clip(tint.get_rect())
        # When it enlarges, smoothscale puts the centres of the corner cells on the corners of the result.
        width, height = round((cells.w - 1) * cell_deg * across), round((cells.h - 1) * cell_deg * down)
        coarse = pygame.transform.smoothscale(tint.subsurface(cells), (width // _COARSE, height // _COARSE))
        at = view.pixels(grid.west + (cells.x + 0.5) * cell_deg, grid.north - (cells.y + 0.5) * cell_deg)
        surface.blit(pygame.transform.scale(coarse, (width, height)), at)

    def _graticule(self, surface: pygame.Surface, view: View) -> None:
        """Ticks and figures along the top and the left."""
        step = next((each for each in (0.05, 0.1, 0.25, 0.5, 1, 2, 5) if each * view.px_per_deg[0] >= 110), 10)
        (west, south, east, north), sheet = view.bounds(), surface.get_clip()
        for k in range(math.ceil(west / step), math.ceil(east / step)):
            x = view.pixels(k * step, 0)[0]
            if x > sheet.left + 30:
                surface.fill(_GRATICULE, (x, sheet.top, 1, 5))
                text = _degrees(float(wrap_deg(k * step)), "EW")
                self.lettering.write(surface, text, _GRATICULE, 10, midtop=(x, sheet.top + 6))
        for k in range(math.ceil(south / step), math.ceil(north / step)):
            y = view.pixels(0, k * step)[1]
            surface.fill(_GRATICULE, (sheet.left, y, 5, 1))
            self.lettering.write(surface, _degrees(k * step, "NS"), _GRATICULE, 10, midleft=(sheet.left + 8, y))

    def _ports(self, surface: pygame.Surface, view: View) -> None:
        named: list[pygame.Rect] = []
        frame = surface.get_rect()
        for port in self.chart.ports:
            x, y = view.pixels(port.lon, port.lat)
            if frame.collidepoint(x, y):
                surface.fill(PAPER, (x - 3, y - 3, 7, 7))
                surface.fill(INK, (x - 2, y - 2, 5, 5))
                name = self.lettering.image(port.name, INK, 11)
                box = name.get_rect(midleft=(x + 7, y))
                if len(named) < _MOST_PORT_NAMES and box.collidelist(named) < 0:
                    named.append(surface.blit(name, box).inflate(12, 4))
