"""Results appear whole or not at all, and replace an earlier one only on request."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from darkwake.files.errors import InputError


def check_free(path: str | os.PathLike[str], *, overwrite: bool) -> None:
    """Refuse a path that holds something already. Call it before long work, so that the refusal is quick."""
    path = Path(path)
    taken = any(path.iterdir()) if path.is_dir() else path.exists()
    if taken and not overwrite:
        raise InputError(f"{path} exists already. Choose another --out, or pass --overwrite to replace it.")


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """A scratch folder beside `path`: on the same disk, so that a rename moves its contents at once."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".darkwake-", dir=path.parent)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}. Choose another --out.") from error
    with scratch as name:
        yield Path(name)


@contextmanager
def new_file(path: str | os.PathLike[str], *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same name, which becomes `path` if the block ends without an error."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    check_free(path, overwrite=overwrite)
    with _staging(path) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def new_folder(path: str | os.PathLike[str], *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder, whose contents move to `path` if the block ends without an error.

    Overwriting replaces only the entries that are written again: a user's other files in the folder stay.
    """
    path = Path(path).absolute()
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give a folder name.")
    check_free(path, overwrite=overwrite)
    with _staging(path) as scratch:
        fresh = scratch / "new"
        fresh.mkdir()
        yield fresh
        if not path.exists():
            fresh.rename(path)
            return
        for entry in list(fresh.iterdir()):
            target = path / entry.name
            if target.is_dir():
                target.rename(scratch / f"old-{entry.name}")
            entry.replace(target)
