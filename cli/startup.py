"""What makes the command start sooner. It changes the whole process, so the library does none of it."""

import atexit
import gc
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path


def _find_room_for_kernels() -> None:
    """Numba keeps them beside the code or in the user's cache. With neither, as in some containers, it won't start."""
    places = Path(__file__).parent, os.path.expanduser("~")  # noqa: PTH111
    if {"NUMBA_CACHE_DIR", "XDG_CACHE_HOME"} & os.environ.keys() or any(os.access(each, os.W_OK) for each in places):
        return
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="darkwake-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    print("Note: to keep compiled kernels for the next run, set NUMBA_CACHE_DIR to a folder of yours.", file=sys.stderr)


def hasten(arguments: Sequence[str]) -> None:
    """Call first, in a process that runs one command and ends."""
    # Imports make a few hundred thousand objects that are never garbage: don't search them again and again, or at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if not arguments or "--help" in arguments:
        return
    _find_room_for_kernels()
    if arguments[0] == "rank" and "sklearn" not in sys.modules:
        # LightGBM imports scikit-learn if it can, which takes most of a second, for wrappers that ranking doesn't use.
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            import_module("lightgbm")
        finally:
            del sys.modules["sklearn"]
