"""Finding and opening the map files that a user names."""

import bz2
import gzip
import lzma
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import charset_normalizer

from darkwake.files import InputError

StrPath = str | os.PathLike[str]
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]


@dataclass(frozen=True)
class Source:
    """A file, or one member of a zip."""

    path: Path
    member: str = ""

    def __str__(self) -> str:
        return f"{self.path} ({self.member})" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name or self.path.name

    @property
    def packing(self) -> str:
        suffix = Path(self.name).suffix.lower()
        return suffix if suffix in _UNPACKERS else ""

    @property
    def kind(self) -> str:
        """The extension that tells the format: `.csv` for `Effort.CSV.gz`."""
        return Path(self.name.lower().removesuffix(self.packing)).suffix

    @property
    def gdal_name(self) -> str:
        name = f"/vsizip/{{{self.path.absolute()}}}/{self.member}" if self.member else str(self.path.absolute())
        return f"/vsigzip/{name}" if self.packing == ".gz" else name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes. Damage that shows while they are read becomes an `InputError`."""
        with (
            _readable(self),
            zipfile.ZipFile(self.path).open(self.member) if self.member else self.path.open("rb") as raw,
        ):
            yield _UNPACKERS[self.packing](raw) if self.packing else raw

    def encoding(self) -> str:
        with self.open() as stream:
            start = stream.read(2**20)
        whole_lines = start[: start.rfind(b" ") // 2 * 2] if len(start) == 2**20 else start
        match = charset_normalizer.from_bytes(whole_lines, cp_isolation=_ENCODINGS, threshold=1.0).best()
        if match is None:
            raise InputError(f"{self} is not text. Check that it is the right file.")
        return match.encoding.replace("utf_8", "utf_8_sig")

    def text(self) -> str:
        with self.open() as stream:
            return stream.read().decode(self.encoding(), errors="replace")


@contextmanager
def _readable(source: object) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} is cut short or unreadable ({error}). Download or copy it again.") from error


def sources_in(path: StrPath, kinds: tuple[str, ...], what: str) -> list[Source]:
    """The file at `path`, or those of the wanted `kinds` in a folder or zip. `what` names them in a message."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path of the {what}.")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Download or save the {what} again.")
    found = []
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        if file.suffix.lower() == ".zip":
            with _readable(file), zipfile.ZipFile(file) as archive:
                found += [Source(file, member) for member in sorted(archive.namelist())]
        else:
            found.append(Source(file))
    if found != [Source(path)]:
        # Downloads come with notes in .txt files, and a Mac adds a hidden twin of every file.
        found = [source for source in found if source.kind != ".txt" and not source.name.startswith(".")]
    if not (wanted := [source for source in found if source.kind in kinds]):
        raise InputError(
            f"{path} holds no {what} that darkwake reads. Give one of {', '.join(kinds)}, or a zip of one."
        )
    return wanted


def plain(name: object) -> str:
    """A name without case, accents or punctuation, to compare with another."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", str(name)) if not unicodedata.combining(c))
    return re.sub(r"[\W_]+", " ", letters.casefold()).strip()
