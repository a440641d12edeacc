"""The one way in: any sources to a fleet of clean tracks."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.files.progress import progress
from darkwake.files.scratch import Scratch, Stored
from darkwake.files.workers import Result, Workers, open_workers
from darkwake.tracks.batch import POSITION_ARRAYS, TrackBatch
from darkwake.tracks.cleaning.assembly import clean
from darkwake.tracks.cleaning.reach import Limits
from darkwake.tracks.cleaning.speeds import check_speeds, speed_ratios
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.reader import Findings, Reader, Sources
from darkwake.tracks.reading.rows import Rows
from darkwake.tracks.sorting import Sorted, Sorter
from darkwake.tracks.spreading import SpreadReader
from darkwake.tracks.writing import track_writer

BATCH_ROWS = 1_000_000
_SPLIT_SHARE, _SMALL_BATCH_ROWS = 0.26, 200_000
"""A little over a quarter, since whole vessels never quite fill a batch."""
REASONS = {
    "kept": "positions in the clean tracks",
    "repeat": "another position of the same hull at the same time",
    "no position": 'static messages, and positions that are "not available" or out of range',
    "coarse position": "long-range reports within an hour after a precise one",
    "wild position": "the hull could not have been there",
    "not a vessel": "base stations, aids to navigation, aircraft and beacons",
    "no id": "the id is empty",
    "no time": "the time is empty, unreadable, or outside 1970 to 2099",
    "malformed": "lines that can't be split into the columns, or decoded",
}
"""What can become of an input row."""
_DEFAULTS = ReadOptions()
_SHOWN_NOTES = 20
_USUAL_WILD_SHARE = 0.1


@dataclass
class Fleet:
    """Clean tracks, and the account of how they were read. `batches` and `map` work while `open_tracks` is open."""

    account: dict[str, int]
    """Input rows by what became of them, for each of `REASONS`. Their sum is the number of rows read."""
    files: list[Path]
    notes: list[str]
    """What the user should be told."""
    tracks: pd.DataFrame
    """The `tracks` of every batch, end to end, with each one's number of `positions`."""
    span_s: tuple[float, float]
    """The times of the first and last message of any kind; NaN if there is none."""
    workers: Workers = field(repr=False)
    """Where it was read, and `map` runs."""
    _batches: list["_Shelved"] = field(repr=False)

    def batches(self, holding: Collection[str] | None = None) -> Iterator[TrackBatch]:
        """Whole vessels in order of id, about a million rows at a time. Each pass only reads them back.

        `holding` leaves out the batches that have none of these ids.
        """
        return (
            each.load() for each in self._batches if holding is None or each.tracks["vessel_id"].isin(holding).any()
        )

    def map(
        self, function: Callable[[TrackBatch], Result], title: str = "Working", shared: Sequence[object] = ()
    ) -> Iterator[Result]:
        """What `function` makes of each batch, in order: in threads, or on the cluster that the fleet was opened with.

        There the function is a copy and may run twice on a batch, so it must change nothing. `title` is for its
        progress. `shared` is as for `Workers.run`; all that the function refers to is sent only once in any case.
        """
        jobs = (partial(each.apply, function) for each in self._batches)
        with progress(title) as report:
            for done, result in enumerate(self.workers.run(jobs, (function, *shared)), 1):
                yield result
                report(done / len(self._batches))


@dataclass(frozen=True, eq=False)
class _Shelved:
    """A batch that is put aside."""

    scratch: Scratch
    tracks: pd.DataFrame
    arrays: dict[str, Stored]

    def load(self) -> TrackBatch:
        arrays = {name: self.scratch.get(stored) for name, stored in self.arrays.items()}
        return TrackBatch(tracks=self.tracks.copy(), **arrays)

    def apply(self, function: Callable[[TrackBatch], Result]) -> Result:
        return function(self.load())


@dataclass(frozen=True)
class _Done:
    """One batch, cleaned and put aside."""

    shelved: _Shelved
    positions: np.ndarray
    account: Counter[str]
    kept_by_table: np.ndarray
    wild_by_table: np.ndarray
    ratios: dict[int, np.ndarray]
    span_s: list[float]


def _clean_batch(messages: Sorted, vessels: tuple[int, int], scratch: Scratch, table_count: int) -> _Done:
    cleaned = clean(messages.gather(*vessels), Limits())
    batch = cleaned.batch
    arrays = {
        name: scratch.put(getattr(batch, name)) for name in (*POSITION_ARRAYS, "starts", "heard_starts", "heard_s")
    }
    return _Done(
        _Shelved(scratch, batch.tracks, arrays),
        np.diff(batch.starts),
        cleaned.account,
        np.bincount(cleaned.tables, minlength=table_count),
        np.bincount(cleaned.wild_tables, minlength=table_count),
        speed_ratios(cleaned),
        [float(end(times)) for times in (batch.time_s, batch.heard_s) if len(times) for end in (np.min, np.max)],
    )


def _assemble(found: Findings, done: list[_Done], workers: Workers) -> Fleet:
    account, ratios = Counter(found.dropped), defaultdict(list)
    for batch in done:
        account.update(batch.account)
        for table, sample in batch.ratios.items():
            ratios[table].append(sample)
    notes = [note for table in sorted(ratios) for note in check_speeds(*found.tables[table], ratios[table])]
    kept, wild = np.sum([(batch.kept_by_table, batch.wild_by_table) for batch in done], axis=0)
    notes += [
        f"{found.tables[table][0]}: {wild[table]:,} of {wild[table] + kept[table]:,} positions don't fit their "
        "vessel's track and were dropped. The times or ids may be wrong: check their columns (--column) and --timezone."
        for table in np.flatnonzero(wild > np.maximum(_USUAL_WILD_SHARE * (wild + kept), 5))
    ]
    notes += found.notes
    if len(notes) > _SHOWN_NOTES:
        notes[_SHOWN_NOTES:] = [f"And {len(notes) - _SHOWN_NOTES:,} more notes like these."]
    ends = [time_s for batch in done for time_s in batch.span_s]
    return Fleet(
        account={reason: account[reason] for reason in REASONS},
        files=found.files,
        notes=notes,
        tracks=pd.concat([batch.shelved.tracks.assign(positions=batch.positions) for batch in done], ignore_index=True),
        span_s=(min(ends, default=np.nan), max(ends, default=np.nan)),
        workers=workers,
        _batches=[batch.shelved for batch in done],
    )


@contextmanager
def open_tracks(
    sources: Sources,
    options: ReadOptions = _DEFAULTS,
    *,
    cluster: str | None = None,
    batch_rows: int | None = None,
    split: bool = False,
    extra: Sequence[str] = (),
    on_rows: Callable[[Rows], None] = lambda rows: None,
) -> Iterator[Fleet]:
    """Read and clean a file, folder or glob, a sequence of them, or a DataFrame.

    All the work is done on entry, so bad input raises `InputError` before the caller has written anything. Memory stays
    flat: what doesn't fit goes to the system's folder for temporary files.

    `cluster` is the address of a Dask scheduler, whose workers then do the work.

    `split` cuts a fleet of a few million rows into four batches, so that `map` keeps every core at work.

    `on_rows` sees the rows as they are read, with their cells in the `extra` columns: `open_labelled` is built on it.
    Both are for one machine.
    """
    batch_rows = batch_rows or BATCH_ROWS
    with open_workers(cluster) as workers, closing(workers.scratch()) as cleaned:
        with closing(workers.scratch()) as unsorted:
            sorter = Sorter(unsorted, batch_rows)

            def take(rows: Rows) -> None:
                on_rows(rows)
                sorter.add(rows)

            with progress("Reading tracks") as report:
                if workers.remote:
                    found = SpreadReader(options, report, take, workers=workers, sorter=sorter).read(sources)
                else:
                    found = Reader(options, report, take, extra).read(sources)
            messages, done = sorter.sorted(), []
            if split:
                batch_rows = min(batch_rows, max(int(_SPLIT_SHARE * messages.counts.sum()), _SMALL_BATCH_ROWS))
            jobs = [
                partial(_clean_batch, messages, each, cleaned, len(found.tables))
                for each in messages.ranges(batch_rows)
            ]
            with progress("Cleaning tracks") as report:
                for batch in workers.run(jobs, [messages]):
                    done.append(batch)
                    report(len(done) / len(jobs))
        yield _assemble(found, done, workers)


def read_tracks(sources: Sources, options: ReadOptions = _DEFAULTS) -> pd.DataFrame:
    """All the clean positions as one table. Its `attrs` hold the fleet's `account` and `notes`."""
    with open_tracks(sources, options) as fleet:
        frame = pd.concat([batch.to_frame() for batch in fleet.batches()], ignore_index=True)
    frame.attrs.update(account=fleet.account, notes=fleet.notes)
    return frame


def clean_tracks(
    sources: Sources,
    out: str | os.PathLike[str],
    options: ReadOptions = _DEFAULTS,
    *,
    cluster: str | None = None,
    overwrite: bool = False,
) -> Fleet:
    """Write the clean tracks in the format of `out`'s extension, and return the closed fleet for its account."""
    with (
        track_writer(out, overwrite=overwrite) as writer,
        open_tracks(sources, options, cluster=cluster, split=True) as fleet,
    ):
        for piece in fleet.map(writer.encoder.encode_batch, "Writing tracks"):
            writer.append(piece)
    return fleet
