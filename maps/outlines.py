"""Polygons and lines in degrees: mending, moving across the antimeridian, and measuring from them."""

from collections.abc import Iterable

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely import Geometry

from darkwake.maps.geodesy import NM_PER_DEG

EARTH_RADIUS_NM = np.degrees(NM_PER_DEG)
Bounds = tuple[float, float, float, float]
"""West, south, east and north, in degrees. Across the antimeridian, east is over 180."""


def polygons_of(shapes: Geometry | Iterable[Geometry]) -> np.ndarray:
    """The single polygons among `shapes`, without any points and lines."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    return parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & ~shapely.is_empty(parts)]


def merged(shapes: Geometry | Iterable[Geometry]) -> Geometry:
    """One valid multipolygon that covers all the polygons among `shapes`."""
    parts = polygons_of(shapes)
    broken = ~shapely.is_valid(parts)
    parts[broken] = shapely.make_valid(parts[broken], method="structure", keep_collapsed=False)
    return shapely.MultiPolygon(list(polygons_of(shapely.disjoint_subset_union_all(polygons_of(parts)))))


def shifted(shapes: np.ndarray, east_deg: float) -> np.ndarray:
    return shapely.transform(shapes, lambda points: points + np.array([east_deg, 0.0]))


def within_bounds(shapes: Geometry | Iterable[Geometry], bounds: Bounds) -> Geometry:
    """What lies within `bounds`, as one multipolygon with longitudes in their range."""
    west, south, east, north = bounds
    parts, pieces = polygons_of(shapes), []
    for turn in (-360, 0, 360):
        box = (west - turn, south, east - turn, north)
        near = parts[shapely.STRtree(parts).query(shapely.box(*box))]
        pieces.append(shifted(shapely.clip_by_rect(near, *box), turn))
    return merged(np.concatenate(pieces))


def in_one_piece(shapes: Geometry | Iterable[Geometry]) -> Geometry:
    """The polygons in the narrowest range of longitudes, so that Fiji runs from 172 to 184."""
    parts = polygons_of(shapes)
    west, _, east, _ = shapely.bounds(parts).T
    order = np.argsort(west)
    reach = np.maximum.accumulate(east[order])
    gaps = np.append(west[order][1:], west.min() + 360) - reach
    before_gap = np.isin(np.arange(len(parts)), order[: (gaps.argmax() + 1) % len(parts)])
    parts[before_gap] = shifted(parts[before_gap], 360)
    return merged(shifted(parts, -360) if shapely.total_bounds(parts)[0] >= 180 else parts)


def on_sphere(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Positions as x, y and z in nautical miles from the Earth's centre."""
    lon, lat = np.radians(lon), np.radians(lat)
    return EARTH_RADIUS_NM * np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def chord_to_nm(chord_nm: np.ndarray) -> np.ndarray:
    return 2 * EARTH_RADIUS_NM * np.arcsin(np.minimum(chord_nm / (2 * EARTH_RADIUS_NM), 1.0))


class Ruler:
    """Measures great-circle distances to lines, which run straight in degrees as they do in a map file."""

    def __init__(self, lines: Geometry | np.ndarray, piece_deg: float) -> None:
        points, line = shapely.get_coordinates(
            shapely.segmentize(shapely.get_parts(lines), piece_deg), return_index=True
        )
        corners = on_sphere(points[:, 0], points[:, 1])
        joined = (line[1:] == line[:-1]) & (points[1:] != points[:-1]).any(axis=1)
        self._start, self._run = corners[:-1][joined], np.diff(corners, axis=0)[joined]
        # Sliding-midpoint splits answer queries far from a thin line several times sooner than median splits.
        self._tree = KDTree(self._start + self._run / 2, leafsize=32, balanced_tree=False, compact_nodes=False)

    def distance_nm(self, lon: np.ndarray, lat: np.ndarray, pieces: int = 1, slack: float = 0.0) -> np.ndarray:
        """The distance to the best of the nearest few `pieces`. With `slack`, it may be long by that share."""
        here = on_sphere(lon, lat)
        nearest = self._tree.query(here, k=range(1, min(pieces, len(self._run)) + 1), eps=slack)[1]
        return chord_to_nm(np.min([self._chord_nm(here, piece) for piece in nearest.T], axis=0))

    def left_nm(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """How far each position is to the left of the nearest piece, were that piece drawn on past its ends."""
        here = on_sphere(lon, lat)
        piece = self._tree.query(here)[1]
        left = np.cross(self._start[piece], self._run[piece])
        return np.einsum("ij,ij->i", here, left) / np.linalg.norm(left, axis=1)

    def _chord_nm(self, here: np.ndarray, piece: np.ndarray) -> np.ndarray:
        away, run = here - self._start[piece], self._run[piece]
        along = np.clip(np.einsum("ij,ij->i", away, run) / np.maximum(np.einsum("ij,ij->i", run, run), 1e-18), 0, 1)
        away -= along[:, None] * run
        return np.sqrt(np.einsum("ij,ij->i", away, away))


def coast_of(land: Geometry, bounds: Bounds) -> Geometry:
    """The edge of `land`, without the stretches where `bounds` cut it off."""
    west, south, east, north = bounds
    return shapely.clip_by_rect(land.boundary, west + 1e-6, south + 1e-6, east - 1e-6, north - 1e-6)
