"""Which part of a chart a picture shows."""

import math
from dataclasses import dataclass, replace
from typing import Any

from darkwake.maps.geodesy import NM_PER_DEG
from darkwake.maps.grid import Grid

CLOSEST_PX_PER_NM = 60.0
_SPARE_PX = 130
"""How far a close view may run off the chart, so that a boat at the edge is clear of the picture's."""
_FOLLOW_MARGIN = 0.25
"""The share of the picture, at each edge, that a followed boat is kept out of."""


def _within(value: float, low: float, high: float) -> float:
    """Held between two limits, or midway if they have crossed."""
    return min(max(value, low), high) if low <= high else (low + high) / 2


@dataclass(frozen=True)
class View:
    """North is up, and the scale is true at the chart's middle latitude. Longitudes are in the grid's own range."""

    grid: Grid
    size: tuple[int, int]
    """Pixels across and down."""
    lon: float
    lat: float
    """With `lon`, the picture's centre."""
    px_per_nm: float
    """North to south."""

    @classmethod
    def whole(cls, grid: Grid, size: tuple[int, int]) -> "View":
        return cls(grid, size, grid.west, grid.south, 0.0).held()

    @property
    def squeeze(self) -> float:
        """The width of a degree over its height."""
        return math.cos(math.radians((self.grid.south + self.grid.north) / 2))

    @property
    def px_per_deg(self) -> tuple[float, float]:
        return self.px_per_nm * NM_PER_DEG * self.squeeze, self.px_per_nm * NM_PER_DEG

    def pixels(self, lon: Any, lat: Any) -> tuple[Any, Any]:
        across, down = self.px_per_deg
        return self.size[0] / 2 + (lon - self.lon) * across, self.size[1] / 2 - (lat - self.lat) * down

    def position(self, x: float, y: float) -> tuple[float, float]:
        across, down = self.px_per_deg
        return self.lon + (x - self.size[0] / 2) / across, self.lat - (y - self.size[1] / 2) / down

    def bounds(self, margin_px: float = 0.0) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        width, height = self.size
        return *self.position(-margin_px, height + margin_px), *self.position(width + margin_px, -margin_px)

    def held(self) -> "View":
        """The nearest view that is no wider than the whole chart, and doesn't slide off it."""
        grid, (width, height) = self.grid, self.size
        widest = min(width / (grid.east - grid.west) / self.squeeze, height / (grid.north - grid.south)) / NM_PER_DEG
        view = replace(self, px_per_nm=max(min(self.px_per_nm, CLOSEST_PX_PER_NM), widest))
        spare_px = _SPARE_PX * min(view.px_per_nm / widest - 1, 1)
        half_lon, half_lat = (width / 2 - spare_px) / view.px_per_deg[0], (height / 2 - spare_px) / view.px_per_deg[1]
        return replace(
            view,
            lon=_within(self.lon, grid.west + half_lon, grid.east - half_lon),
            lat=_within(self.lat, grid.south + half_lat, grid.north - half_lat),
        )

    def around(self, lon: float, lat: float, span_nm: float) -> "View":
        """Centred on a position, as far as the chart allows, with `span_nm` from side to side."""
        return replace(self, lon=lon, lat=lat, px_per_nm=self.size[0] / span_nm).held()

    def panned(self, right_px: float, down_px: float) -> "View":
        lon, lat = self.position(self.size[0] / 2 + right_px, self.size[1] / 2 + down_px)
        return replace(self, lon=lon, lat=lat).held()

    def zoomed(self, factor: float, x: float, y: float) -> "View":
        """Closer by `factor`, with what is under the pixel (x, y) staying there."""
        view = replace(self, px_per_nm=self.px_per_nm * factor).held()
        to_x, to_y = view.pixels(*self.position(x, y))
        return view.panned(to_x - x, to_y - y)

    def following(self, lon: float, lat: float, share: float = 1.0) -> "View":
        """Moved by `share` of the least that brings a position into the middle of the picture."""
        right, down = (
            share * (place - _within(place, _FOLLOW_MARGIN * side, (1 - _FOLLOW_MARGIN) * side))
            for place, side in zip(self.pixels(lon, lat), self.size, strict=True)
        )
        return self.panned(right, down) if max(abs(right), abs(down)) > 0.02 else self
