"""Words and figures: lettering, and the panel beside the chart."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import pygame

INK, PAPER = "#33404d", "#ffffff"
NIGHT, RULE, BRIGHT, DIM = "#13202e", "#2a3b4d", "#eef4f8", "#93a7ba"
GAIN, LOSS, CAUTION = "#4cd187", "#ff7068", "#ffc55c"
PANEL_PX = 300
_PAD, _LINE = 16, 19


class Lettering:
    """Text in DejaVu Sans, which comes with matplotlib and so looks the same on every machine."""

    def __init__(self) -> None:
        pygame.font.init()
        spec = find_spec("matplotlib")
        assert spec is not None and spec.origin is not None
        self._folder = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"
        self._font, self.image = lru_cache(None)(self._open), lru_cache(512)(self._render)

    def _open(self, size: int, bold: bool) -> pygame.Font:
        return pygame.Font(self._folder / f"DejaVuSans{'-Bold' * bold}.ttf", size)

    def _render(self, text: str, colour: str, size: int = 13, bold: bool = False, width: int = 0) -> pygame.Surface:
        """With a `width`, longer text wraps."""
        printable = "".join(filter(str.isprintable, text)) or " "
        return self._font(size, bold).render(printable, True, colour, wraplength=width)

    def write(
        self, surface: pygame.Surface, text: str, colour: str, size: int = 13, bold: bool = False, **anchor: object
    ) -> pygame.Rect:
        """`anchor` is one attribute of a rectangle, such as `topleft=(0, 0)`."""
        image = self.image(text, colour, size, bold)
        return surface.blit(image, image.get_rect(**anchor))


class Panel:
    """A column that is filled from the top."""

    def __init__(self, surface: pygame.Surface, lettering: Lettering) -> None:
        self.surface, self.lettering = surface, lettering
        self.left, self.right, self.y = _PAD, surface.get_width() - _PAD, 12
        surface.fill(NIGHT)

    def heading(self, text: str, aside: str = "") -> None:
        pygame.draw.line(self.surface, RULE, (self.left, self.y + 8), (self.right, self.y + 8))
        self.y += 16
        self.lettering.write(self.surface, text.upper(), DIM, 11, True, topleft=(self.left, self.y))
        self.lettering.write(self.surface, aside, DIM, 11, topright=(self.right, self.y))
        self.y += _LINE

    def headline(self, text: str, colour: str, aside: str = "", aside_colour: str = DIM) -> None:
        self.lettering.write(self.surface, text, colour, 20, True, topleft=(self.left, self.y))
        self.lettering.write(self.surface, aside, aside_colour, 13, True, topright=(self.right, self.y + 6))
        self.y += 28

    def row(self, name: str, value: str, colour: str = BRIGHT) -> None:
        self.lettering.write(self.surface, name, DIM, topleft=(self.left, self.y))
        self.lettering.write(self.surface, value, colour, topright=(self.right, self.y))
        self.y += _LINE

    def paragraph(self, text: str, colour: str = DIM) -> None:
        image = self.lettering.image(text, colour, 12, False, self.right - self.left)
        self.y = self.surface.blit(image, (self.left, self.y)).bottom + 4

    def gauge(self, share: float, colour: str, marks: dict[str, float]) -> None:
        """A bar filled to `share`, with named marks at other shares."""
        width = self.right - self.left
        pygame.draw.rect(self.surface, RULE, (self.left, self.y, width, 8), border_radius=4)
        pygame.draw.rect(self.surface, colour, (self.left, self.y, width * min(max(share, 0), 1), 8), border_radius=4)
        for k, (name, at) in enumerate(marks.items()):
            x = self.left + round(width * at)
            self.surface.fill(BRIGHT, (x, self.y - 2, 1, 14))
            corner = "topleft" if k else "topright"  # two marks that are close still have room for their names
            self.lettering.write(self.surface, name, DIM, 10, False, **{corner: (x + (3 if k else -2), self.y + 10)})
        self.y += 28

    def term(self, name: str, value: float, total: float | None, *, used: bool = True, bold: bool = False) -> None:
        """A reward term: a bar from zero, the last step's value and the sum so far."""
        zero, colour = self.left + 112, (LOSS if value < 0 else GAIN) if used else DIM
        length = round(36 * abs(value) / (0.5 + abs(value)))
        self.surface.fill(colour, (zero - length * (value < 0), self.y + 4, length, 8))
        self.surface.fill(DIM, (zero, self.y + 2, 1, 12))
        write, ink = self.lettering.write, BRIGHT if used else DIM
        write(self.surface, name, BRIGHT if bold else DIM, 13, bold, topleft=(self.left, self.y))
        step_x = self.right - 66 * (total is not None)
        write(self.surface, f"{value:z.2f}", ink, 13, bold, topright=(step_x, self.y))
        if total is not None:
            write(self.surface, f"{total:z,.1f}" if used else "off", ink, 13, bold, topright=(self.right, self.y))
        self.y += _LINE
