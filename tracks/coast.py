"""How far a position is from land and from a port, anywhere on Earth."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from darkwake.maps.chart import Chart
from darkwake.maps.geodesy import wrap_deg
from darkwake.maps.outlines import chord_to_nm, on_sphere
from darkwake.maps.world import shore_distance_nm, world_ports

_SAME_PORT_NM = 3.0


class Coast:
    """The bundled world land and ports, refined by a chart and by a table of ports (`name`, `lon`, `lat`)."""

    def __init__(self, chart: Chart | None = None, ports: pd.DataFrame | None = None) -> None:
        self.chart = chart
        charted = pd.DataFrame(list(chart.ports), columns=["name", "lon", "lat"]) if chart else None
        best, *others = (table[["name", "lon", "lat"]] for table in (ports, charted, world_ports()) if _has_rows(table))
        for table in others:
            apart_nm, _ = KDTree(_points(best)).query(_points(table), distance_upper_bound=_SAME_PORT_NM)
            best = pd.concat([best, table[np.isinf(apart_nm)]])
        self.ports = best.assign(lon=wrap_deg(best["lon"])).reset_index(drop=True)
        """Where two sources give one port, the finer has the say."""
        self._tree = KDTree(_points(self.ports))

    def shore_nm(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """The distance to land, 0 on it."""
        if self.chart is None:
            return shore_distance_nm(lon, lat)
        distance = self.chart.grid.between(self.chart.shore_nm, lon, lat)
        off = ~self.chart.grid.covers(lon, lat)
        if off.any():
            distance[off] = shore_distance_nm(lon[off], lat[off])
        return distance

    def nearest_port(
        self, lon: np.ndarray, lat: np.ndarray, within_nm: float = np.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distance to the nearest port and its row in `ports`; infinity and -1 where none is `within_nm`."""
        chord_nm, port = self._tree.query(on_sphere(lon, lat), distance_upper_bound=within_nm)
        found = np.isfinite(chord_nm)
        return np.where(found, chord_to_nm(chord_nm), np.inf), np.where(found, port, -1)


def _has_rows(table: pd.DataFrame | None) -> bool:
    return table is not None and len(table) > 0


def _points(ports: pd.DataFrame) -> np.ndarray:
    return on_sphere(ports["lon"].to_numpy(float), ports["lat"].to_numpy(float))
