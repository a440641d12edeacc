"""Charts: a zone with its land, ports, depth and fishing grounds on one grid, and how to build, keep and draw them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from darkwake.maps.chart import Area, Chart, Port
from darkwake.maps.grid import Grid
from darkwake.maps.storage import load_chart, save_chart

if TYPE_CHECKING:
    from darkwake.maps.building import build_chart
    from darkwake.maps.fetching import fetch_chart
    from darkwake.maps.picture import draw_chart, show_chart

__all__ = [
    "Area",
    "Chart",
    "Grid",
    "Port",
    "build_chart",
    "draw_chart",
    "fetch_chart",
    "load_chart",
    "save_chart",
    "show_chart",
]

# These need GDAL or matplotlib, which someone who only loads a chart should not wait for.
_HOMES = {"build_chart": "building", "fetch_chart": "fetching", "draw_chart": "picture", "show_chart": "picture"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
