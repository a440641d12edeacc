"""From the paths, folders, globs and archives that a user names to streams of bytes, and of text."""

import bz2
import codecs
import glob
import gzip
import lzma
import math
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import charset_normalizer
import pyarrow as pa

from darkwake.files import InputError

BLOCK_BYTES = 4 << 20
LONGEST_LINE_BYTES = 16 << 20
SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
_SUFFIXES = SPREADSHEETS | {".csv", ".tsv", ".tab", ".txt", ".dat", ".log", ".parquet", ".pq", ".zip", ".tar", ".tgz"}
_SUFFIXES |= {".json", ".jsonl", ".ndjson", ".geojson", ".geojsonl", ".geojsons", ".nmea", ".nm4", ".ais"}
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_DAMAGE = (
    OSError,
    EOFError,
    NotImplementedError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    pa.ArrowInvalid,
)
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""Those that spreadsheets and Windows save in. Text that is valid in several is in the first."""


class NotTracks(InputError):
    """A sound file of another kind. It is an error where the user named it, and passed over in a folder."""


@dataclass(eq=False)
class Source:
    """One file, on disk or in an archive."""

    name: str
    path: Path
    """On disk: the file, or its archive."""
    size: int
    named: bool
    """Whether the user gave this very file, rather than something that holds it."""
    opener: Callable[[], IO[bytes]]
    on_read: Callable[[int], None] = field(default=lambda position: None)
    """Told how many of the `size` bytes have been read."""

    @property
    def plain_name(self) -> PurePath:
        """The name without a folder or a compression suffix."""
        name = PurePath(PurePath(self.name).name)
        return name.with_suffix("") if name.suffix.lower() in _COMPRESSED else name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed."""
        with _reporting_damage(self.name), ExitStack() as stack:
            self._stored = stream = stack.enter_context(self.opener())
            magic = stream.read(6)
            stream.seek(0)
            magic = b"BZh9" if magic[:3] == b"BZh" and magic[3:4].isdigit() else magic
            for start, decompress in _DECOMPRESSORS.items():
                if magic.startswith(start):
                    stream = stack.enter_context(decompress(stream))
            yield stream

    def text(self, encoding: str | None, block_bytes: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The text as UTF-8, in blocks cut anywhere."""
        decoder = codecs.getincrementaldecoder(encoding)(errors="replace") if encoding else None
        with self.open() as stream:
            stored = self._stored
            while block := stream.read(block_bytes):
                self.on_read(stored.tell())
                if decoder is None and not block.isascii():
                    decoder = codecs.getincrementaldecoder(self._encoding_of(block))(errors="replace")
                yield decoder.decode(block).replace("\ufeff", "").encode() if decoder else block

    def lines(self, encoding: str | None, block_bytes: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of whole lines that end in a bare line feed; the last line may lack it."""
        rest = b""
        for block in self.text(encoding, block_bytes):
            block = rest + block
            cut = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            block, rest = block[:cut], block[cut:]
            if len(rest) > LONGEST_LINE_BYTES:
                raise NotTracks(f"{self.name} has a line of over {LONGEST_LINE_BYTES >> 20} MB, so it is no table.")
            if block:
                yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
        if rest:
            yield rest.replace(b"\r", b"\n")

    def _encoding_of(self, block: bytes) -> str:
        end = block.rfind(b"\n")
        whole = block[: end + end % 2] if len(block) >= 1 << 16 and end > 0 else block
        matches = charset_normalizer.from_bytes(whole, cp_isolation=_ENCODINGS, threshold=math.inf)
        if not matches:
            raise NotTracks(f"{self.name} is not in UTF-8, UTF-16 or Windows-1252. If it is text, pass --encoding.")
        return min((match.encoding for match in matches), key=_ENCODINGS.index)


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(f"Can't read {name}: {error.strerror}. Check its permissions.") from error
    except UnicodeError as error:
        raise InputError(f"{name} is not in that encoding ({error}). Pass another --encoding, or none.") from error
    except _DAMAGE as error:
        raise InputError(f"{name} is truncated or damaged ({error}). Download or export it again.") from error


def _may_hold_tracks(name: PurePath) -> bool:
    if any(part.startswith((".", "~$", "__MACOSX")) and part not in (".", "..") for part in name.parts):
        return False
    return name.suffix.lower() in _SUFFIXES | _COMPRESSED


def _open_zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(f"{archive.filename} is encrypted or packed in a rare way. Unpack it first.") from error


def is_tar(path: Path) -> bool:
    return bool({".tar", ".tgz"} & {suffix.lower() for suffix in path.suffixes[-2:]})


def members_of(path: Path, named: bool, archives: ExitStack) -> list[Source]:
    """The file itself or, for an archive, the files in it."""
    with _reporting_damage(str(path)):
        with path.open("rb") as stream:
            zipped = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        inside: list[tuple[str, int, Any]] | None = None
        if zipped:
            archive = archives.enter_context(zipfile.ZipFile(path))
            if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                inside = [(m.filename, m.file_size, partial(_open_zipped, archive, m)) for m in archive.infolist()]
        elif is_tar(path):
            tar = archives.enter_context(tarfile.open(path))  # noqa: SIM115
            inside = [(m.name, m.size, partial(tar.extractfile, m)) for m in tar if m.isfile()]
    if inside is None:
        return [Source(str(path), path, path.stat().st_size, named, lambda: path.open("rb"))]
    inside = [member for member in inside if _may_hold_tracks(PurePath(member[0]))]
    if named and not inside:
        raise InputError(f"{path} holds no CSV, Parquet, JSON, spreadsheet or NMEA file. Give a track export.")
    alone = named and len(inside) == 1
    return [Source(f"{path}/{name}", path, size, alone, opener) for name, size, opener in inside]


def _in_folder(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if _may_hold_tracks(path.relative_to(folder)) and path.is_file())


def find_sources(given: Iterable[str | os.PathLike[str]], archives: ExitStack) -> list[Source]:
    """Every file that the paths, folders and globs stand for, once each. Archives stay open as long as `archives`."""
    found: dict[Path, tuple[Path, bool]] = {}
    for item in given:
        path = Path(item).expanduser()
        if path.is_file():
            found[path.resolve()] = path, True
            continue
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a pipe or a device. Save it as a file first.")
        matches = [path] if path.is_dir() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise InputError(f"{item}: no such file or folder. Check the path.")
        files = [file for match in matches for file in (_in_folder(match) if match.is_dir() else [match])]
        if not files:
            raise InputError(f"{item} holds no CSV, Parquet, JSON, spreadsheet or NMEA file. Check the folder.")
        for file in filter(Path.is_file, files):
            found.setdefault(file.resolve(), (file, False))
    return [source for path, named in found.values() for source in members_of(path, named, archives)]
