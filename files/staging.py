"""Hidden folders in which results are made, and the switch from several old files to several new ones in one step.

No system call replaces two files at once. So each name first becomes a link through `now`, which points at `old`: the
earlier files, unchanged. One rename points `now` at `new`. The links then give way to the files themselves. Whenever
the process dies, every name shows the earlier result or every name the new one, and the next write there tidies up.
"""

import os
import platform
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = ".darkwake-"
_NEW, _OLD, _NOW = "new", "old", "now"


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk. Some disks only now say that they are full."""
    if path.is_dir():
        with suppress(OSError):  # Windows and some network disks can't, and order their renames themselves.
            _sync(path, os.O_RDONLY)
    else:
        _sync(path, os.O_RDWR)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _mark(stage: Path) -> Path:
    """Says that the stage's lock was taken, and on which machine: not every shared disk shares its locks."""
    return stage / f"locked-on-{platform.node()}"


@contextmanager
def staging(folder: Path, mode: int = 0o777) -> Iterator[Path]:
    """An empty folder in a hidden stage in `folder`, removed afterwards. Stages that killed processes left go first."""
    from filelock import FileLock

    for left in folder.glob(f"{PREFIX}*"):
        with suppress(OSError):  # It is in use, or somebody else's.
            if _mark(left).exists() and not left.is_symlink():
                with FileLock(left / "lock", timeout=0):
                    _close(left)
                shutil.rmtree(left)
    stage = folder / f"{PREFIX}{uuid.uuid4().hex[:12]}"
    stage.mkdir(mode)
    try:
        with FileLock(stage / "lock"):
            try:
                _mark(stage).touch()
                (stage / _NEW).mkdir()
                yield stage / _NEW
            finally:
                _close(stage)
    finally:
        if not _mark(stage).exists():  # Else it may still hold a result.
            shutil.rmtree(stage, ignore_errors=True)


def _close(stage: Path) -> None:
    """Settle it and empty it, in an order that can be begun again after a kill."""
    _settle(stage)
    for name in (_OLD, _NEW):
        shutil.rmtree(stage / name, ignore_errors=True)
    _mark(stage).unlink(missing_ok=True)


def _point(link: Path, target: Path, stage: Path) -> None:
    (stage / "link").symlink_to(target)
    (stage / "link").replace(link)


def switch(fresh: Path, names: Collection[str]) -> None:
    """Have these names, in the folder that `staging` was given, show what `fresh` holds. One that it lacks goes."""
    stage = fresh.parent
    folder, old = stage.parent, stage / _OLD
    old.mkdir()
    with suppress(OSError):  # Without links (FAT; Windows by default), the old files all go before a new one comes.
        (stage / _NOW).symlink_to(_OLD, target_is_directory=True)
    linked = (stage / _NOW).is_symlink()
    for name in names:
        if linked:
            with suppress(OSError):
                (old / name).hardlink_to((folder / name).resolve())
    sync(old)
    sync(stage)
    for name in names:
        if os.path.lexists(folder / name) and not (old / name).exists():
            (folder / name).rename(old / name)
        if linked:
            _point(folder / name, Path(stage.name, _NOW, name), stage)
    sync(folder)
    if linked:
        _point(stage / _NOW, Path(_NEW), stage)
    else:
        (stage / _NEW).rename(stage / _NOW)
    sync(stage)


def _settle(stage: Path) -> None:
    """End a switch, wherever it stopped: put the side that is showing in place of the links."""
    showing = (stage / _NOW if (stage / _NOW).exists() else stage / _OLD).resolve()
    if not showing.is_dir() or showing.parent != stage.resolve():
        return
    folder = stage.parent
    links = {path for path in folder.iterdir() if path.is_symlink() and path.readlink().parts[:1] == (stage.name,)}
    for entry in list(showing.iterdir()):
        target = folder / entry.name
        if target in links and entry.is_dir():
            target.unlink()
        if target in links or not os.path.lexists(target):
            entry.replace(target)
        links.discard(target)
    for link in links:
        link.unlink()
    sync(folder)
