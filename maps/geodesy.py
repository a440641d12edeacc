"""Distances and bearings on a spherical Earth. Each function takes scalars or arrays, in Python or in a kernel."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

NM_PER_DEG = 60.04
"""Nautical miles in one degree of a great circle, on the sphere of the Earth's mean radius."""


@register_jitable
def wrap_deg(angle_deg: Any) -> Any:
    """The same longitude or turn, from -180 up to 180."""
    return angle_deg - 360.0 * np.floor((angle_deg + 180.0) / 360.0)


@register_jitable
def distance_nm(lon: Any, lat: Any, to_lon: Any, to_lat: Any) -> Any:
    """Great-circle distance."""
    across = np.cos(np.radians(lat)) * np.cos(np.radians(to_lat)) * np.sin(np.radians(to_lon - lon) / 2) ** 2
    haversine = np.sin(np.radians(to_lat - lat) / 2) ** 2 + across
    return 2 * NM_PER_DEG * np.degrees(np.arcsin(np.sqrt(np.minimum(haversine, 1.0))))


@register_jitable
def bearing_deg(lon: Any, lat: Any, to_lon: Any, to_lat: Any) -> Any:
    """The great circle's first course, clockwise from true north, from 0 up to 360."""
    here, there, span = np.radians(lat), np.radians(to_lat), np.radians(to_lon - lon)
    north = np.cos(here) * np.sin(there) - np.sin(here) * np.cos(there) * np.cos(span)
    return wrap_deg(np.degrees(np.arctan2(np.sin(span) * np.cos(there), north)) - 180.0) + 180.0


@register_jitable
def offset(lon: Any, lat: Any, east_nm: Any, north_nm: Any) -> tuple[Any, Any]:
    """The position after a short run, by plane sailing. The longitude is not wrapped."""
    return lon + east_nm / (NM_PER_DEG * np.cos(np.radians(lat))), lat + north_nm / NM_PER_DEG
