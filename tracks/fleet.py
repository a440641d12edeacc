"""The one way in: any sources to a fleet of clean tracks."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.files.progress import progress
from darkwake.tracks.batch import POSITION_ARRAYS, TrackBatch
from darkwake.tracks.cleaning.assembly import clean
from darkwake.tracks.cleaning.reach import Limits
from darkwake.tracks.cleaning.speeds import check_speeds, speed_ratios
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.reader import Reader, Sources, in_threads
from darkwake.tracks.reading.rows import Rows
from darkwake.tracks.sorting import Gathered, Scratch, Sorter, Stored
from darkwake.tracks.writing import track_writer

BATCH_ROWS = 1_000_000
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
    """Clean tracks, and the account of how they were read. `batches` works while `open_tracks` is open."""

    account: dict[str, int]
    """Input rows by what became of them, for each of `REASONS`. Their sum is the number of rows read."""
    files: list[Path]
    notes: list[str]
    """What the user should be told."""
    tracks: pd.DataFrame
    """The `tracks` of every batch, end to end, with each one's number of `positions`."""
    span_s: tuple[float, float]
    """The times of the first and last message of any kind; NaN if there is none."""
    _batches: list[Callable[[], TrackBatch]] = field(repr=False)

    def batches(self) -> Iterator[TrackBatch]:
        """Whole vessels in order of id, about a million rows at a time. Each pass only reads them back."""
        return (load() for load in self._batches)


@dataclass(frozen=True)
class _Done:
    """One batch, cleaned and put aside."""

    load: Callable[[], TrackBatch]
    tracks: pd.DataFrame
    account: Counter[str]
    kept_by_table: np.ndarray
    wild_by_table: np.ndarray
    ratios: dict[int, np.ndarray]
    span_s: list[float]


def _load(scratch: Scratch, tracks: pd.DataFrame, arrays: dict[str, Stored]) -> TrackBatch:
    return TrackBatch(tracks=tracks.copy(), **{name: scratch.get(stored) for name, stored in arrays.items()})


def _clean_batch(gather: Callable[[], Gathered], scratch: Scratch, table_count: int) -> _Done:
    cleaned = clean(gather(), Limits())
    batch = cleaned.batch
    arrays = {
        name: scratch.put(getattr(batch, name)) for name in (*POSITION_ARRAYS, "starts", "heard_starts", "heard_s")
    }
    return _Done(
        partial(_load, scratch, batch.tracks, arrays),
        batch.tracks.assign(positions=np.diff(batch.starts)),
        cleaned.account,
        np.bincount(cleaned.tables, minlength=table_count),
        np.bincount(cleaned.wild_tables, minlength=table_count),
        speed_ratios(cleaned),
        [float(end(times)) for times in (batch.time_s, batch.heard_s) if len(times) for end in (np.min, np.max)],
    )


def _assemble(reader: Reader, done: list[_Done]) -> Fleet:
    account, ratios = Counter(reader.dropped), defaultdict(list)
    for batch in done:
        account.update(batch.account)
        for table, sample in batch.ratios.items():
            ratios[table].append(sample)
    notes = [note for table in sorted(ratios) for note in check_speeds(*reader.tables[table], ratios[table])]
    kept, wild = np.sum([(batch.kept_by_table, batch.wild_by_table) for batch in done], axis=0)
    notes += [
        f"{reader.tables[table][0]}: {wild[table]:,} of {wild[table] + kept[table]:,} positions don't fit their "
        "vessel's track and were dropped. The times or ids may be wrong: check their columns (--column) and --timezone."
        for table in np.flatnonzero(wild > np.maximum(_USUAL_WILD_SHARE * (wild + kept), 5))
    ]
    notes += reader.notes
    if len(notes) > _SHOWN_NOTES:
        notes[_SHOWN_NOTES:] = [f"And {len(notes) - _SHOWN_NOTES:,} more notes like these."]
    ends = [time_s for batch in done for time_s in batch.span_s]
    return Fleet(
        account={reason: account[reason] for reason in REASONS},
        files=reader.files,
        notes=notes,
        tracks=pd.concat([batch.tracks for batch in done], ignore_index=True),
        span_s=(min(ends, default=np.nan), max(ends, default=np.nan)),
        _batches=[batch.load for batch in done],
    )


@contextmanager
def open_tracks(
    sources: Sources,
    options: ReadOptions = _DEFAULTS,
    *,
    batch_rows: int = BATCH_ROWS,
    extra: Sequence[str] = (),
    on_rows: Callable[[Rows], None] = lambda rows: None,
) -> Iterator[Fleet]:
    """Read and clean a file, folder or glob, a sequence of them, or a DataFrame.

    All the work is done on entry, so bad input raises `InputError` before the caller has written anything. Memory stays
    flat: what doesn't fit goes to the system's folder for temporary files.

    `on_rows` sees the rows as they are read, with their cells in the `extra` columns: `open_labelled` is built on it.
    """
    with closing(Scratch()) as cleaned:
        with closing(Scratch()) as unsorted:
            sorter = Sorter(unsorted, batch_rows)
            with progress("Reading tracks") as report:
                reader = Reader(options, report, extra)
                for rows in reader.read(sources):
                    on_rows(rows)
                    sorter.add(rows)
            jobs, done = sorter.batches(), []
            with progress("Cleaning tracks") as report:
                for batch in in_threads(
                    (partial(_clean_batch, job, cleaned, len(reader.tables)) for job in jobs), threads=2
                ):
                    done.append(batch)
                    report(len(done) / len(jobs))
        yield _assemble(reader, done)


def read_tracks(sources: Sources, options: ReadOptions = _DEFAULTS) -> pd.DataFrame:
    """All the clean positions as one table. Its `attrs` hold the fleet's `account` and `notes`."""
    with open_tracks(sources, options) as fleet:
        frame = pd.concat([batch.to_frame() for batch in fleet.batches()], ignore_index=True)
    frame.attrs.update(account=fleet.account, notes=fleet.notes)
    return frame


def clean_tracks(
    sources: Sources, out: str | os.PathLike[str], options: ReadOptions = _DEFAULTS, *, overwrite: bool = False
) -> Fleet:
    """Write the clean tracks in the format of `out`'s extension, and return the closed fleet for its account."""
    with (
        track_writer(out, overwrite=overwrite) as writer,
        open_tracks(sources, options) as fleet,
        progress("Writing tracks") as report,
    ):
        written = 0
        for batch in fleet.batches():
            writer.write_batch(batch)
            written += len(batch.time_s)
            report(written / max(fleet.account["kept"], 1))
    return fleet
