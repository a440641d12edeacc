"""Results appear whole or not at all, and replace an earlier one only on request."""

import errno
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from darkwake.files.errors import InputError
from darkwake.files.staging import PREFIX, staging, switch, sync

_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


class _NotWritten(InputError):
    """Raised from the system's error."""


def check_free(path: str | os.PathLike[str], *, overwrite: bool) -> None:
    """Refuse a path that holds something already. Call it before long work, so that the refusal is quick."""
    path = Path(path)
    if path.is_dir():
        taken = any(entry.exists() and not entry.name.startswith(PREFIX) for entry in path.iterdir())
    else:
        taken = path.exists()
    if taken and not overwrite:
        raise InputError(f"{path} exists already. Choose another --out, or pass --overwrite to replace it.")


def check_apart(
    folder: str | os.PathLike[str], names: Collection[str], inputs: Iterable[str | os.PathLike[str] | None]
) -> None:
    """Refuse to write these names into a folder where one of them is an input, even with `overwrite`."""
    outputs = [Path(folder, name) for name in names if Path(folder, name).is_file()]
    for path in inputs:
        if path and Path(path).is_file() and any(output.samefile(path) for output in outputs):
            raise InputError(f"{path} is an input, and a result of that name would replace it. Choose another --out.")


@contextmanager
def _writing(path: Path, folder: Path) -> Iterator[Path]:
    """An empty folder within `folder`, so on the same disk. A failure to write is told as one to write `path`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with staging(folder) as fresh:
            yield fresh
    except (OSError, _NotWritten) as error:
        cause = error.__cause__ if isinstance(error, _NotWritten) else error  # That one named a scratch path.
        assert isinstance(cause, OSError)
        if cause.errno in _NO_ROOM:
            remedy = "Nothing was replaced. Make room, or choose another --out."
        elif cause.errno == errno.EROFS or _is_about(cause, folder):
            remedy = "Choose another --out."
        else:
            raise
        raise _NotWritten(f"Can't write {path}: {os.strerror(cause.errno or 0)}. {remedy}") from cause


def _is_about(error: OSError, folder: Path) -> bool:
    """Whether it was the output that failed, and not something that the caller read meanwhile."""
    if not isinstance(error.filename, str | os.PathLike):
        return False
    return PREFIX in str(error.filename) or folder.is_relative_to(error.filename)


def _sync_all(fresh: Path) -> None:
    for path in (*fresh.rglob("*"), fresh):
        sync(path)


def _put_in_place(fresh: Path, names: Collection[str], obsolete: Collection[str]) -> None:
    """Move the named entries from a stage to the folder that holds it, and take the obsolete ones out, all at once."""
    folder = fresh.parent.parent
    for stray in (path for path in list(fresh.iterdir()) if path.name not in names):  # or the switch would move it too
        shutil.rmtree(stray) if stray.is_dir() else stray.unlink()
    _sync_all(fresh)
    for name in names:
        if (folder / name).is_file() and (fresh / name).is_file():
            shutil.copymode(folder / name, fresh / name)  # A result that was kept private stays so.
    gone = [name for name in obsolete if name not in names and os.path.lexists(folder / name)]
    if len(names) == 1 and not gone and (fresh / min(names)).is_file() and not (folder / min(names)).is_dir():
        (fresh / min(names)).replace(folder / min(names))
        sync(folder)
    else:
        switch(fresh, [*names, *gone])


@contextmanager
def new_files(
    paths: Sequence[str | os.PathLike[str]], *, overwrite: bool = False, obsolete: Collection[str] = ()
) -> Iterator[list[Path]]:
    """Yield a scratch path for each file of one folder. They appear together, if the block ends without an error.

    Files of that folder whose names are `obsolete` go in the same step.
    """
    targets = [Path(path) for path in paths]
    folder = targets[0].parent
    if any(path.parent != folder for path in targets):
        raise ValueError("Files that appear together must be in one folder.")

    def check() -> None:
        for path in targets:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Give a file name.")
            check_free(path, overwrite=overwrite)

    check()
    with _writing(targets[0], folder.absolute()) as fresh:
        yield [fresh / path.name for path in targets]
        check()  # Another run may have finished meanwhile.
        _put_in_place(fresh, [path.name for path in targets], obsolete)


@contextmanager
def new_file(path: str | os.PathLike[str], *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same name, which becomes `path` if the block ends without an error."""
    with new_files([path], overwrite=overwrite) as (scratch,):
        yield scratch


@contextmanager
def new_folder(
    path: str | os.PathLike[str], *, overwrite: bool = False, obsolete: Collection[str] = ()
) -> Iterator[Path]:
    """Yield a scratch folder, whose contents move to `path` together if the block ends without an error.

    Overwriting replaces the entries that are written again, and in the same step removes those whose names are
    `obsolete`. A user's other files in the folder stay.
    """
    path = Path(path).absolute()
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give a folder name.")
    check_free(path, overwrite=overwrite)
    with _writing(path, path if path.exists() else path.parent) as fresh:
        yield fresh
        check_free(path, overwrite=overwrite)
        names = sorted(entry.name for entry in fresh.iterdir())
        if fresh.parent.parent == path:
            _put_in_place(fresh, names, obsolete)
        elif path.exists():  # It was made meanwhile.
            with staging(path) as within:
                within.rmdir()
                _put_in_place(fresh.rename(within), names, obsolete)
        else:
            _sync_all(fresh)
            fresh.rename(path)
            sync(path.parent)
