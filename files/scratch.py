"""Arrays put aside while a job runs, so that its memory stays flat."""

import os
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from darkwake.files.errors import InputError

_IN_MEMORY_BYTES = 128 << 20


@dataclass(frozen=True)
class Stored:
    """Where an array lies in a `Scratch`."""

    file: str
    offset: int
    dtype: np.dtype
    count: int

    def part(self, start: int, end: int) -> "Stored":
        """A slice of the array."""
        return Stored(self.file, self.offset + int(start) * self.dtype.itemsize, self.dtype, int(end - start))


@contextmanager
def using_scratch(folder: object) -> Iterator[None]:
    """Put a failure to read or write there in a user's terms."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Can't use {folder} as scratch space: {error.strerror or error}. "
            "Set TMPDIR to a folder with 100 bytes free for each row."
        ) from error


def _read(stream: IO[bytes], stored: Stored) -> np.ndarray:
    array = np.empty(stored.count, stored.dtype)
    stream.seek(stored.offset)
    if stream.readinto(array.view(np.uint8).data) != array.nbytes:  # type: ignore[attr-defined]
        raise OSError("a file was cut short")
    return array


class LocalScratch:
    """In memory while the arrays are few, then in a file that has no name and can't be left behind."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[int, np.ndarray]] = {}
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._size = 0

    def put(self, array: np.ndarray) -> Stored:
        """Put an array aside. The caller must not change it afterwards."""
        with self._lock, using_scratch(tempfile.gettempdir()):
            stored = Stored(str(len(self._held)), self._size, array.dtype, len(array))
            self._held[stored.file] = self._size, np.ascontiguousarray(array).view(np.uint8)
            self._size += array.nbytes
            if self._size > _IN_MEMORY_BYTES:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.seek(0, os.SEEK_END)
                self._file.writelines(content.data for _, content in self._held.values())
                self._file.flush()
                self._held.clear()
        return stored

    def get(self, stored: Stored) -> np.ndarray:
        """A copy of an array."""
        with self._lock, using_scratch(tempfile.gettempdir()):
            if self._file is not None:
                return _read(self._file, stored)
            offset, content = self._held[stored.file]
        return content[stored.offset - offset :][: stored.count * stored.dtype.itemsize].copy().view(stored.dtype)

    def close(self) -> None:
        """Give the space back."""
        self._held.clear()
        if self._file is not None:
            with suppress(OSError):  # On a full disk, it fails again to write what `put` could not.
                self._file.close()


@dataclass(frozen=True)
class SharedScratch:
    """In a folder that several machines see.

    Each array gets a new file, which only its `Stored` names. So a job that dies leaves nothing that is ever read, and
    a job that runs twice doubles nothing.
    """

    folder: Path

    def put(self, array: np.ndarray) -> Stored:
        """Put an array aside."""
        stored = Stored(uuid.uuid4().hex, 0, array.dtype, len(array))
        with using_scratch(self.folder):
            (self.folder / stored.file).write_bytes(np.ascontiguousarray(array).view(np.uint8).data)
        return stored

    def get(self, stored: Stored) -> np.ndarray:
        """A copy of an array."""
        with using_scratch(self.folder), (self.folder / stored.file).open("rb") as stream:
            return _read(stream, stored)

    def close(self) -> None:
        """Give the space back."""
        shutil.rmtree(self.folder, ignore_errors=True)


Scratch = LocalScratch | SharedScratch
