"""How far a position is from land and from a port, anywhere on Earth."""

from threading import Lock

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from darkwake.maps.chart import Chart
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.outlines import chord_to_nm, on_sphere
from darkwake.maps.world import shore_distance_nm, world_ports

_SAME_PORT_NM = 3.0
_CELL_DEG = 0.1
_CELL_NM = 5.0  # No position is further than this from its cell's centre.
_SPOT_DEG = 0.0002
_ROW = 10_000_019
PREPARED = Lock()
"""Held while a prepared outline is asked: GEOS builds its index on first use, and two threads would wreck it."""


class Coast:
    """The bundled world land and ports, refined by a chart and by a table of ports (`name`, `lon`, `lat`)."""

    def __init__(self, chart: Chart | None = None, ports: pd.DataFrame | None = None) -> None:
        self.chart = chart
        charted = pd.DataFrame(list(chart.ports), columns=["name", "lon", "lat"]) if chart else None
        given = [table for table in (ports, charted, world_ports()) if table is not None and len(table)]
        best, *others = (table[["name", "lon", "lat"]] for table in given)
        for table in others:
            apart_nm, _ = KDTree(_points(best)).query(_points(table), distance_upper_bound=_SAME_PORT_NM)
            best = pd.concat([best, table[np.isinf(apart_nm)]])
        self.ports = best.assign(lon=wrap_deg(best["lon"])).reset_index(drop=True)
        """Where two sources give one port, the finer has the say."""
        self._tree = KDTree(_points(self.ports))

    def shore_nm(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """The distance to land, 0 on it."""
        if self.chart is None:
            return _world_shore_nm(lon, lat)
        distance = self.chart.grid.between(self.chart.shore_nm, lon, lat)
        off = ~self.chart.grid.covers(lon, lat)
        if off.any():
            distance[off] = _world_shore_nm(lon[off], lat[off])
        return distance

    def nearest_port(
        self, lon: np.ndarray, lat: np.ndarray, within_nm: float = np.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distance to the nearest port and its row in `ports`; infinity and -1 where none is `within_nm`."""
        chord_nm, port = self._tree.query(on_sphere(lon, lat), distance_upper_bound=within_nm)
        found = np.isfinite(chord_nm)
        return np.where(found, chord_to_nm(chord_nm), np.inf), np.where(found, port, -1)

    def ports_within(self, lon: np.ndarray, lat: np.ndarray, within_nm: float) -> tuple[np.ndarray, np.ndarray]:
        """As `nearest_port` to about 10 m, for millions of positions: each place is looked up once."""
        distance, port = np.full(len(lon), np.inf), np.full(len(lon), -1)
        cell, cell_lon, cell_lat = _places(lon, lat, _CELL_DEG)
        near = np.flatnonzero((self.nearest_port(cell_lon, cell_lat, within_nm + _CELL_NM)[1] >= 0)[cell])
        spot, spot_lon, spot_lat = _places(lon[near], lat[near], _SPOT_DEG)
        distance[near], port[near] = (found[spot] for found in self.nearest_port(spot_lon, spot_lat, within_nm))
        return distance, port

    def near_shore(self, lon: np.ndarray, lat: np.ndarray, within_nm: float) -> np.ndarray:
        """Whether each position is nearer to land than this. Only those in a coastal cell are measured."""
        cell, cell_lon, cell_lat = _places(lon, lat, _CELL_DEG)
        near = (self.shore_nm(cell_lon, cell_lat) < within_nm + _CELL_NM)[cell]
        near[near] = self.shore_nm(lon[near], lat[near]) < within_nm
        return near


def _world_shore_nm(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    with PREPARED:
        return shore_distance_nm(lon, lat)


def _places(lon: np.ndarray, lat: np.ndarray, step_deg: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Round positions to a step: which place each is in, and the places' longitudes and latitudes."""
    column, row = (np.rint((degrees + 360) / step_deg).astype(np.int64) for degrees in (lon, lat))
    which, places = pd.factorize(row * _ROW + column)
    return which, places % _ROW * step_deg - 360, places // _ROW * step_deg - 360


def _points(ports: pd.DataFrame) -> np.ndarray:
    return on_sphere(ports["lon"].to_numpy(float), ports["lat"].to_numpy(float))
