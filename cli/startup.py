"""What makes the command start sooner. It changes the whole process, so the library does none of it."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module


def hasten(arguments: Sequence[str]) -> None:
    """Call first, in a process that runs one command and ends."""
    # Imports make a few hundred thousand objects that are never garbage: don't search them again and again, or at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if arguments[:1] == ["rank"] and "--help" not in arguments and "sklearn" not in sys.modules:
        # LightGBM imports scikit-learn if it can, which takes most of a second, for wrappers that ranking doesn't use.
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            import_module("lightgbm")
        finally:
            del sys.modules["sklearn"]
