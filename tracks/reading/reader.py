"""Read every source in turn, settling what one chunk alone can't tell."""

import os
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias, TypeVar

import pandas as pd
import pyarrow as pa

from darkwake.files import InputError
from darkwake.tracks.reading.columns import Layout, count_known, find_layout, place_of, with_extra
from darkwake.tracks.reading.formats import open_frame, open_tables
from darkwake.tracks.reading.nmea import HEADER as NMEA_HEADER
from darkwake.tracks.reading.options import FILE_NAME, ReadOptions
from darkwake.tracks.reading.rows import Rows, Tally, time_cells, to_rows
from darkwake.tracks.reading.sources import NotTracks, Source, find_sources
from darkwake.tracks.reading.table import Chunk, Table
from darkwake.tracks.reading.times import ORDERS, OrderNeeded, ambiguous, find_order

Sources: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame
THREADS = min(os.cpu_count() or 1, 4)
_EARLY_ROWS = 50_000
Result = TypeVar("Result")


def in_threads(jobs: Iterable[Callable[[], Result]], threads: int = THREADS) -> Iterator[Result]:
    """The jobs' results in order, with only a few under way at once so that memory stays flat."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _order_in(table: Table, layout: Layout) -> tuple[str | None, str | None]:
    places = {name: at for name, at in layout.places.items() if name in ("timestamp", "date", "time")}
    chunks = table.read(list(places.values()))
    return find_order((time_cells(dict(zip(places, parse().columns, strict=True))) for parse in chunks), table.name)


@dataclass
class Reader:
    """One pass over a user's sources. The fields after `extra` fill as it goes."""

    options: ReadOptions
    progress: Callable[[float], None]
    """Told the share of the bytes that has been read."""
    extra: Sequence[str] = ()
    """Names of columns to read beside the track columns."""
    files: list[Path] = field(default_factory=list)
    tables: list[tuple[str, Layout]] = field(default_factory=list)
    """The name and the layout of each table, at the number that its messages carry."""
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    _sources: list[Source] = field(default_factory=list)
    _orders: dict[tuple[str, ...], set[str]] = field(default_factory=dict)
    _passed_over: list[NotTracks] = field(default_factory=list)
    _unused_columns: dict[str, str] = field(default_factory=dict)

    def read(self, sources: Sources) -> Iterator[Rows]:
        """The rows of every table that holds tracks."""
        self._unused_columns = {key: name for key, name in self.options.columns.items() if name != FILE_NAME}
        if isinstance(sources, pd.DataFrame):
            table = open_frame(sources)
            yield from self._rows(table, find_layout(table, self.options), "vessel")
        else:
            yield from self._read_files([sources] if isinstance(sources, str | os.PathLike) else sources)
        for key, name in self._unused_columns.items():
            raise InputError(f"--column {key}={name}: no file has a column of that name. Check its spelling.")

    def _read_files(self, paths: Sequence[str | os.PathLike[str]]) -> Iterator[Rows]:
        with ExitStack() as archives:
            self._sources = find_sources(paths, archives)
            total, done = max(sum(source.size for source in self._sources), 1), 0
            for source in self._sources:
                source.on_read = partial(lambda before, position: self.progress((before + position) / total), done)
                try:
                    count = 0
                    for table, layout in self._track_tables(source):
                        count += yield from self._rows(table, layout, source.plain_name.stem)
                    if not count:
                        raise NotTracks(f"{source.name} has a header but no rows. Export it again.")
                    if source.path not in self.files[-1:]:
                        self.files.append(source.path)
                except NotTracks as error:
                    if source.named:
                        raise
                    self._passed_over.append(error)
                done += source.size
        if not self.files:
            first = self._passed_over[0] if self._passed_over else "Give at least one file."
            raise InputError(f"Found no tracks. {first}")
        self.notes += [f"Passed over: {error}" for error in self._passed_over]

    def _track_tables(self, source: Source) -> list[tuple[Table, Layout]]:
        """The file's tables that hold tracks: a workbook may have other sheets too."""
        found, errors = [], []
        for table in open_tables(source, self.options.encoding, partial(count_known, options=self.options)):
            try:
                found.append((table, find_layout(table, self.options)))
            except NotTracks as error:
                errors.append(error)
        if not found:
            raise errors[0]
        return found

    def _order(self, table: Table, layout: Layout) -> str:
        """Day or month first: from the table's own dates, else from the other tables with the same header."""
        order, doubtful = _order_in(table, layout)
        if order or not doubtful:
            return order or ORDERS[0]
        key = tuple(table.header)
        if key not in self._orders:
            self._orders[key] = set()
            for source in self._sources:
                try:
                    alike = [pair for pair in self._track_tables(source) if pair[0].header == table.header]
                except NotTracks:
                    continue
                self._orders[key].update(proved for pair in alike if (proved := _order_in(*pair)[0]))
            if len(self._orders[key]) == 1:
                self.notes.append(
                    f"Dates such as {doubtful!r} in {table.name} were read {min(self._orders[key])}, like those of the "
                    "other files with the same columns. --time-format overrides this."
                )
        if len(self._orders[key]) != 1:
            raise ambiguous(table.name, doubtful)
        return min(self._orders[key])

    def _rows(self, table: Table, layout: Layout, file_stem: str) -> Generator[Rows, None, int]:
        number, tally, done = len(self.tables), Tally(), 0
        layout = with_extra(layout, table, self.extra)
        self.tables.append((table.name, layout))
        for key, name in list(self._unused_columns.items()):
            if place_of(name, table.header) is not None:
                del self._unused_columns[key]
        noisy = table.header is NMEA_HEADER

        def convert(parse: Callable[[], Chunk], layout: Layout) -> Rows:
            try:
                return to_rows(parse(), table, layout, number, file_stem)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise InputError(f"{table.name} has a column of a type that can't be read ({error}).") from error

        while True:
            chunks = islice(table.read([*layout.places.values(), *layout.extra]), done, None)
            try:
                for rows in in_threads(partial(convert, parse, layout) for parse in chunks):
                    tally.add(rows.tally)
                    if done == 0 and tally.rows >= _EARLY_ROWS:
                        tally.check(table.name, noisy=True)
                    done += 1
                    yield rows
                break
            except OrderNeeded:
                layout = replace(layout, time_format=self._order(table, layout))
        self.notes += tally.check(table.name, noisy=noisy)
        for reason, remedy in (("no id", "vessel_id"), ("no time", "timestamp")):
            if tally.rows and tally.dropped[reason] == tally.rows:
                raise InputError(
                    f"{table.name} has {reason} in any row. Choose another column: --column {remedy}=NAME."
                )
        self.dropped.update(tally.dropped)
        return tally.rows
