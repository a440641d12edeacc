"""Coarse land and ports of the whole world, bundled so that darkwake works anywhere without a download."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.outlines import Ruler, coast_of

LAND_FILE = Path(__file__).parent / "data" / "world_land.npz"
PORTS_FILE = Path(__file__).parent / "data" / "world_ports.csv"
LAND_STEPS_PER_DEG = 1000
LAND_CREDIT = "Land: Natural Earth 1:10m (public domain)."
PORTS_CREDIT = "Ports: the searoute package (Apache-2.0)."


@cache
def world_land() -> shapely.Geometry:
    """Natural Earth's 1:10m land, cut at the antimeridian. Its coast can be a mile or two out."""
    with np.load(LAND_FILE) as stored:
        points = np.ascontiguousarray(np.cumsum(stored["steps"], axis=1).T) / LAND_STEPS_PER_DEG
        offsets = (stored["rings"], stored["polygons"])
    land = shapely.multipolygons(shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets))
    shapely.prepare(land)
    return land


def world_ports() -> pd.DataFrame:
    """About 4,000 ports: `name`, `country`, `lon` and `lat`. Small fishing harbours are mostly missing."""
    return pd.read_csv(PORTS_FILE, keep_default_na=False)


@cache
def _coast() -> Ruler:
    return Ruler(coast_of(world_land(), (-180, -90, 180, 90)), piece_deg=0.04)


def shore_distance_nm(lon: Any, lat: Any) -> np.ndarray:
    """The distance from each position to the bundled land: 0 on it, and NaN where there is no position.

    Positions are rounded to 0.01 degrees, which is finer than the land, so that each place is measured once.
    """
    lon, lat = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float))
    known = np.isfinite(lon) & (np.abs(lat) <= 90)
    column = np.rint((wrap_deg(lon[known]) + 180) * 100).astype(np.int64)
    row = np.rint((lat[known] + 90) * 100).astype(np.int64)
    which, places = pd.factorize(row << 16 | column, sort=True)
    place_lon, place_lat = (places & 0xFFFF) / 100 - 180, (places >> 16) / 100 - 90

    at_places = np.zeros(len(places))
    afloat = ~shapely.intersects_xy(world_land(), place_lon, place_lat)
    if afloat.any():
        at_places[afloat] = _coast().distance_nm(place_lon[afloat], place_lat[afloat], slack=0.02)
    distance = np.full(lon.shape, np.nan)
    distance[known] = at_places[which]
    return distance
