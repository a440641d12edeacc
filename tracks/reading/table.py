"""What every format is turned into: named columns, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

CHUNK_ROWS = 100_000


@dataclass
class Chunk:
    """Some rows, as text or in the file's own types."""

    columns: list[pa.Array]
    malformed: list[str] = field(default_factory=list)
    """The lines that could not be split into the table's columns."""


Reading = Iterator[Callable[[], Chunk]]
"""Each item parses its chunk when called, so that several threads or machines can share that work."""


@dataclass(eq=False)
class Heading:
    """What a table is called, and its columns."""

    name: str
    header: list[str]


@dataclass(eq=False)
class Table(Heading):
    """A file, or a sheet of one."""

    read: Callable[[Sequence[int]], Reading]
    """Start reading the columns at these places in the header. It can be called again."""


def ready(chunk: Chunk) -> Callable[[], Chunk]:
    """An item of a `Reading` that has no work left to do."""
    return lambda: chunk


def as_text(values: Sequence[object]) -> pa.Array:
    """Python values of any mix of types as a text column."""
    return pa.array([value if value is None or type(value) is str else str(value) for value in values], pa.string())
