"""Read every source in turn, settling what one chunk alone can't tell."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from darkwake.files import InputError
from darkwake.files.workers import THREADS, Jobs, in_threads
from darkwake.tracks.reading.columns import Layout, count_known, find_layout, place_of, with_extra
from darkwake.tracks.reading.formats import open_frame, open_tables
from darkwake.tracks.reading.nmea import HEADER as NMEA_HEADER
from darkwake.tracks.reading.options import FILE_NAME, ReadOptions
from darkwake.tracks.reading.rows import Rows, Tally, time_cells, to_rows
from darkwake.tracks.reading.sources import NotTracks, Source, find_sources
from darkwake.tracks.reading.table import Chunk, Heading, Table
from darkwake.tracks.reading.times import ORDERS, OrderNeeded, ambiguous, find_order

Sources: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame
_EARLY_ROWS = 50_000


def _order_in(table: Table, layout: Layout) -> tuple[str | None, str | None]:
    places = {name: at for name, at in layout.places.items() if name in ("timestamp", "date", "time")}
    chunks = table.read(list(places.values()))
    return find_order((time_cells(dict(zip(places, parse().columns, strict=True))) for parse in chunks), table.name)


def _convert(parse: Callable[[], Chunk], table: Heading, layout: Layout, number: int, file_stem: str) -> Rows:
    try:
        return to_rows(parse(), table, layout, number, file_stem)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{table.name} has a column of a type that can't be read ({error}).") from error


@dataclass
class Findings:
    """What reading showed, apart from the rows."""

    files: list[Path] = field(default_factory=list)
    tables: list[tuple[str, Layout]] = field(default_factory=list)
    """The name and the layout of each table, at the number that its messages carry."""
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    passed_over: list[NotTracks] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)
    """The names given with `--column` that some table has."""

    def join(self, later: "Findings") -> None:
        """Take in those of the sources that come next."""
        self.files += later.files[self.files[-1:] == later.files[:1] :]
        self.tables += later.tables
        self.dropped.update(later.dropped)
        self.notes += later.notes
        self.passed_over += later.passed_over
        self.columns |= later.columns


@dataclass
class Reader:
    """One pass over a user's sources. `found` fills as it goes."""

    options: ReadOptions
    progress: Callable[[float], None]
    """Told the share of the bytes that has been read."""
    take: Callable[[Rows], None]
    """Given the rows of every table that holds tracks, in order."""
    extra: Sequence[str] = ()
    """Names of columns to read beside the track columns."""
    threads: int = THREADS
    found: Findings = field(default_factory=Findings)
    _sources: list[Source] = field(default_factory=list)
    _orders: dict[tuple[str, ...], set[str]] = field(default_factory=dict)

    def read(self, sources: Sources) -> Findings:
        """Read all that the user gave."""
        if isinstance(sources, pd.DataFrame):
            table = open_frame(sources)
            self._read_table(table, find_layout(table, self.options), "vessel")
        else:
            self._read_files([sources] if isinstance(sources, str | os.PathLike) else sources)
        for key, name in self.options.columns.items():
            if name != FILE_NAME and name not in self.found.columns:
                raise InputError(f"--column {key}={name}: no file has a column of that name. Check its spelling.")
        return self.found

    def _read_files(self, paths: Sequence[str | os.PathLike[str]]) -> None:
        with ExitStack() as archives:
            self._sources = find_sources(paths, archives)
            total, done = max(sum(source.size for source in self._sources), 1), 0
            for source in self._sources:
                source.on_read = partial(lambda before, position: self.progress((before + position) / total), done)
                done += source.size
            self.read_sources(self._sources)
        if not self.found.files:
            first = self.found.passed_over[0] if self.found.passed_over else "Give at least one file."
            raise InputError(f"Found no tracks. {first}")
        self.found.notes += [f"Passed over: {error}" for error in self.found.passed_over]

    def read_sources(self, sources: Sequence[Source]) -> None:
        """Read these files in turn."""
        for source in sources:
            self.read_source(source)

    def read_source(self, source: Source) -> None:
        """Read one file, or pass over it."""
        try:
            if not sum(self._read_table(*pair, source.plain_name.stem) for pair in self._track_tables(source)):
                raise NotTracks(f"{source.name} has a header but no rows. Export it again.")
            if source.path not in self.found.files[-1:]:
                self.found.files.append(source.path)
        except NotTracks as error:
            if source.named:
                raise
            self.found.passed_over.append(error)

    def convert(self, jobs: Jobs[Rows]) -> Iterator[Tally]:
        """Do the jobs that each give a chunk's rows, and pass those on."""
        for rows in in_threads(jobs, self.threads):
            self.take(rows)
            yield rows.tally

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
                self.found.notes.append(
                    f"Dates such as {doubtful!r} in {table.name} were read {min(self._orders[key])}, like those of the "
                    "other files with the same columns. --time-format overrides this."
                )
        if len(self._orders[key]) != 1:
            raise ambiguous(table.name, doubtful)
        return min(self._orders[key])

    def _read_table(self, table: Table, layout: Layout, file_stem: str) -> int:
        """Gives the number of its rows."""
        number, tally, done = len(self.found.tables), Tally(), 0
        layout, heading = with_extra(layout, table, self.extra), Heading(table.name, table.header)
        self.found.tables.append((table.name, layout))
        self.found.columns.update(
            name for name in self.options.columns.values() if place_of(name, table.header) is not None
        )
        while True:
            chunks = islice(table.read([*layout.places.values(), *layout.extra]), done, None)
            try:
                for part in self.convert(
                    partial(_convert, parse, heading, layout, number, file_stem) for parse in chunks
                ):
                    tally.add(part)
                    if done == 0 and tally.rows >= _EARLY_ROWS:
                        tally.check(table.name, noisy=True)
                    done += 1
                break
            except OrderNeeded:
                layout = replace(layout, time_format=self._order(table, layout))
        self.found.notes += tally.check(table.name, noisy=table.header is NMEA_HEADER)
        for reason, remedy in (("no id", "vessel_id"), ("no time", "timestamp")):
            if tally.rows and tally.dropped[reason] == tally.rows:
                raise InputError(
                    f"{table.name} has {reason} in any row. Choose another column: --column {remedy}=NAME."
                )
        self.found.dropped.update(tally.dropped)
        return tally.rows
