"""Users' files, in any format and dialect, to rows of numbers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from darkwake.tracks.reading.options import ReadOptions

if TYPE_CHECKING:
    from darkwake.tracks.reading.side_tables import parse_ids, parse_times, read_table

__all__ = ["ReadOptions", "parse_ids", "parse_times", "read_table"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.side_tables"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
