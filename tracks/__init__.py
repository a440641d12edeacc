"""Users' files to clean tracks, and what happened on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from darkwake.tracks.batch import TrackBatch
    from darkwake.tracks.fleet import Fleet, clean_tracks, open_tracks, read_tracks
    from darkwake.tracks.reading.options import ReadOptions

__all__ = ["Fleet", "ReadOptions", "TrackBatch", "clean_tracks", "open_tracks", "read_tracks"]
_MODULES = {"ReadOptions": "reading.options", "TrackBatch": "batch"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command's help need not wait for pandas and Numba."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'fleet')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
