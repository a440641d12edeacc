"""Charts: a zone with its land, ports, depth and fishing grounds on one grid, and how to build, keep and draw them."""

from darkwake.maps.chart import Area, Chart, Port
from darkwake.maps.grid import Grid
from darkwake.maps.storage import load_chart, save_chart

__all__ = ["Area", "Chart", "Grid", "Port", "load_chart", "save_chart"]
