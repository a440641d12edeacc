"""Read tracks on a cluster, with the same result as on one machine.

A worker opens some files itself, and parses and sorts them. Where it can't, the client opens them and sends out their
chunks: a file that is much of the whole input, one that the worker doesn't see, or one whose dates only the other
files settle. So is bad input read again, which makes its message the usual one.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from darkwake.files import InputError
from darkwake.files.workers import Jobs, Workers
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.reader import Findings, Reader
from darkwake.tracks.reading.rows import Rows, Tally
from darkwake.tracks.reading.sources import Source, is_tar, members_of
from darkwake.tracks.sorting import Runs, Sorter

_GROUP_BYTES = 64 << 20
"""Small files go to a worker together, up to this."""
_LARGEST_SHARE = 0.25
"""Files that are more of the input than this would keep one worker busy and the others idle."""
_BUNDLE_CHUNKS = 10


class _Address(NamedTuple):
    """How another machine finds a source, and knows it for the same one."""

    absolute: Path
    stamp: tuple[int, int]
    member: int
    name: str
    path: Path
    named: bool


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, int(status.st_mtime)


def _read_files(addresses: list[_Address], options: ReadOptions, sorter: Sorter) -> tuple[Findings, Runs] | None:
    """Runs on a worker. None leaves the files to the client."""
    reader = Reader(options, lambda share: None, sorter.add, threads=1)
    try:
        with ExitStack() as archives:
            members = cache(lambda path: members_of(path, False, archives))
            for at in addresses:
                if _stamp(at.absolute) != at.stamp:
                    return None
                reader.read_source(replace(members(at.absolute)[at.member], name=at.name, path=at.path, named=at.named))
        return reader.found, sorter.finish()
    except (InputError, OSError):
        return None


def _read_chunks(jobs: Jobs[Rows], sorter: Sorter) -> tuple[list[Tally], Runs, InputError | None]:
    """Runs on a worker. The chunks before an error count, since the reader may go on from there."""
    tallies, failure = [], None
    for job in jobs:
        try:
            rows = job()
        except InputError as error:
            failure = error
            break
        sorter.add(rows)
        tallies.append(rows.tally)
    return tallies, sorter.finish(), failure


def _groups(sources: Sequence[Source], most_bytes: float) -> Iterator[list[Source]]:
    """Neighbours, in order. A tar archive is never split: its members can only be reached from its start."""
    group: list[Source] = []
    size = 0
    for _, run in groupby(sources, lambda source: source.path if is_tar(source.path) else source):
        together = list(run)
        more = sum(source.size for source in together)
        if group and size + more > most_bytes:
            yield group
            group, size = [], 0
        group, size = group + together, size + more
    if group:
        yield group


@dataclass
class SpreadReader(Reader):
    """A reader whose rows reach `sorter` as runs that workers have sorted."""

    workers: Workers = field(kw_only=True)
    sorter: Sorter = field(kw_only=True)

    def read_sources(self, sources: Sequence[Source]) -> None:
        total = sum(source.size for source in sources)
        groups = list(_groups(sources, min(_GROUP_BYTES, total / max(4 * self.workers.slots, 8))))
        whole = [sum(source.size for source in group) <= _LARGEST_SHARE * total for group in groups]
        addresses = {
            source: _Address(path.absolute(), _stamp(path), member, source.name, path, source.named)
            for path, members in groupby(sources, lambda source: source.path)
            for member, source in enumerate(members)
        }
        results = self.workers.run(
            partial(_read_files, [addresses[source] for source in group], self.options, self.sorter.empty())
            for group, is_whole in zip(groups, whole, strict=True)
            if is_whole
        )
        for group, is_whole in zip(groups, whole, strict=True):
            if is_whole and (result := next(results)):
                self.sorter.join(result[1], earlier_tables=len(self.found.tables))
                self.found.join(result[0])
                group[-1].on_read(group[-1].size)
            else:
                super().read_sources(group)

    def convert(self, jobs: Jobs[Rows]) -> Iterator[Tally]:
        chunks = iter(jobs)
        bundles = iter(lambda: list(islice(chunks, _BUNDLE_CHUNKS)), [])
        for tallies, runs, failure in self.workers.run(
            partial(_read_chunks, bundle, self.sorter.empty()) for bundle in bundles
        ):
            self.sorter.join(runs)
            yield from tallies
            if failure:
                raise failure
