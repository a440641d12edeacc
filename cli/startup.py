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

_OWN_THREADS = ("tracks ", "activity ", "gear predict", "effort grid", "effort footprint", "patrol plan")
_WITHOUT_SCIPY = ("tracks clean", "activity ", "gear predict", "effort grid")
_WITHOUT_SKLEARN = ("activity train", "effort footprint")


def _find_room_for_kernels() -> None:
    """Numba keeps them beside the code or in the user's cache. With neither, as in some containers, it won't start."""
    places = Path(__file__).parent, os.path.expanduser("~")  # noqa: PTH111
    if {"NUMBA_CACHE_DIR", "XDG_CACHE_HOME"} & os.environ.keys() or any(os.access(each, os.W_OK) for each in places):
        return
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="darkwake-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    print("Note: to keep compiled kernels for the next run, set NUMBA_CACHE_DIR to a folder of yours.", file=sys.stderr)


def _import_without(module: str, unwanted: str) -> None:
    """Import a module as if one that it can do without were not installed. That one can still be imported later."""
    if unwanted not in sys.modules:
        sys.modules[unwanted] = None  # type: ignore[assignment]
        try:
            import_module(module)
        finally:
            del sys.modules[unwanted]


def hasten(arguments: Sequence[str]) -> None:
    """Call first, in a process that runs one command and ends."""
    # Imports make a few hundred thousand objects that are never garbage: don't search them again and again, or at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if not arguments or "--help" in arguments:
        return
    _find_room_for_kernels()
    command = " ".join(arguments[:2])
    if command.startswith(_OWN_THREADS):
        # These share out the cores by job. BLAS would start threads of its own, which wait in a busy loop.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if command.startswith(_WITHOUT_SCIPY):
        # Before its first kernel Numba imports SciPy's linear algebra, for a convolution that no kernel has.
        _import_without("numba.np.arraymath", "scipy.linalg")
    if command.startswith(_WITHOUT_SKLEARN):
        # LightGBM imports scikit-learn if it can, which takes most of a second, for wrappers that we don't use.
        _import_without("lightgbm", "sklearn")
