"""Effort grids, the footprint of untracked fleets, and catch forecasts. Each ends in a layer for a chart."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from darkwake.effort.gridding import EffortGrid, measure_effort
    from darkwake.effort.hours import counted_hours, position_hours
    from darkwake.effort.outputs import grid_effort, write_effort
    from darkwake.effort.settings import EffortOptions

__all__ = [
    "EffortGrid",
    "EffortOptions",
    "counted_hours",
    "grid_effort",
    "measure_effort",
    "position_hours",
    "write_effort",
]
_MODULES = {"EffortOptions": "settings"}
_MODULES |= dict.fromkeys(("EffortGrid", "measure_effort"), "gridding")
_MODULES |= dict.fromkeys(("counted_hours", "position_hours"), "hours")
_MODULES |= dict.fromkeys(("grid_effort", "write_effort"), "outputs")


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command's help need not wait for pandas and Numba."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
