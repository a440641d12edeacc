"""Bring each vessel's messages together with flat memory: sorted runs on a scratch disk, read back by range of ids."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from darkwake.files import InputError
from darkwake.tracks.batch import starts_of
from darkwake.tracks.reading.labels import flag_of
from darkwake.tracks.reading.rows import LABELS, MESSAGE, Rows

MOST_ROWS_OF_ONE_ID = 15_000_000
"""One id's rows are cleaned together, in memory. This is a report every two seconds for a year."""
_IN_MEMORY_BYTES = 64 << 20


@dataclass(frozen=True)
class Stored:
    """Where an array lies in a `Scratch`."""

    offset: int
    dtype: np.dtype
    count: int


class Scratch:
    """Arrays put aside: in memory while they are few, then in a file that has no name and can't be left behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._size = 0

    def put(self, array: np.ndarray) -> Stored:
        """Put an array aside."""
        with self._lock:
            stored = Stored(self._size, array.dtype, len(array))
            self._size += array.nbytes
            try:
                if self._size > _IN_MEMORY_BYTES:
                    self._file.rollover()
                self._file.seek(stored.offset)
                self._file.write(np.ascontiguousarray(array).view(np.uint8).data)
            except OSError as error:
                raise InputError(
                    f"Can't use {tempfile.gettempdir()} as scratch space: {error.strerror}. "
                    "Set TMPDIR to a folder with 100 bytes free for each row."
                ) from error
        return stored

    def get(self, stored: Stored, start: int = 0, end: int | None = None) -> np.ndarray:
        """A copy of an array, or of a slice of it."""
        array = np.empty((stored.count if end is None else end) - start, stored.dtype)
        with self._lock:
            self._file.seek(stored.offset + start * stored.dtype.itemsize)
            self._file.readinto(array.view(np.uint8).data)
        return array

    def close(self) -> None:
        """Give the space back."""
        self._file.close()


@numba.njit(cache=True, nogil=True)
def _scatter(messages: np.ndarray, vessels: np.ndarray, next_row: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(messages)):
        out[next_row[vessels[row]]] = messages[row]
        next_row[vessels[row]] += 1


def _sorted_distinct(texts: Sequence[pa.Array]) -> pa.Array:
    return pc.unique(pa.chunked_array(texts, pa.string())).drop_null().sort()


def _shared_codes(parts: Sequence[pa.DictionaryArray]) -> tuple[pa.Array, list[np.ndarray]]:
    """The parts' distinct values in order, and each row's place among them: -1 for a null."""
    dictionaries = [part.dictionary for part in parts]
    values = _sorted_distinct(dictionaries)
    places = pc.index_in(pa.concat_arrays(dictionaries), values).fill_null(-1).to_numpy()
    starts = starts_of(np.array([len(dictionary) for dictionary in dictionaries]))
    return values, [places[start:][part.indices.to_numpy()] for start, part in zip(starts, parts, strict=False)]


def _votes(ids: pa.Array, vessels: list[np.ndarray], labels: list[pa.DictionaryArray]) -> pa.Table:
    """How many rows give each vessel each value of a label."""
    values, codes = _shared_codes(labels)
    vessel, code = np.concatenate(vessels).astype(np.int64), np.concatenate(codes)
    counted = pc.value_counts(pa.array((vessel * len(values) + code)[code >= 0]))
    vessel, code = np.divmod(counted.field("values").to_numpy(), max(len(values), 1))
    return pa.table({"id": ids.take(vessel), "value": values.take(code), "rows": counted.field("counts")})


@dataclass(frozen=True)
class _Run:
    messages: Stored
    ids: pa.Array
    """In order; the messages of `ids[k]` are rows `starts[k]:starts[k + 1]`."""
    starts: np.ndarray


@dataclass(frozen=True)
class Gathered:
    """All the messages of some vessels. Those of `vessels.iloc[k]` are rows `starts[k]:starts[k + 1]`, in any order."""

    vessels: pd.DataFrame
    starts: np.ndarray
    messages: np.ndarray


class Sorter:
    """Takes rows in any order, and gives back whole vessels in order of id, about `batch_rows` rows at a time."""

    def __init__(self, scratch: Scratch, batch_rows: int) -> None:
        self._scratch, self._batch_rows = scratch, batch_rows
        self._waiting: list[Rows] = []
        self._waiting_rows = 0
        self._runs: list[_Run] = []
        self._votes: dict[str, pa.Table] = {}

    def add(self, rows: Rows) -> None:
        """Take some rows."""
        self._waiting.append(rows)
        self._waiting_rows += len(rows.messages)
        if self._waiting_rows >= self._batch_rows:
            self._end_run()

    def _end_run(self) -> None:
        parts, self._waiting, self._waiting_rows = self._waiting, [], 0
        if not parts:
            return
        ids, vessels = _shared_codes([part.ids for part in parts])
        counts = np.bincount(np.concatenate(vessels), minlength=len(ids))
        starts = starts_of(counts)
        messages, next_row = np.empty(starts[-1], MESSAGE), starts.copy()
        for part, codes in zip(parts, vessels, strict=True):
            _scatter(part.messages, codes, next_row, messages)
        self._runs.append(_Run(self._scratch.put(messages), ids.filter(counts > 0), starts_of(counts[counts > 0])))
        for label in LABELS:
            if having := [at for at, part in enumerate(parts) if label in part.labels]:
                votes = _votes(ids, [vessels[at] for at in having], [parts[at].labels[label] for at in having])
                votes = pa.concat_tables([votes, self._votes.get(label, votes[:0])])
                summed = votes.group_by(["id", "value"], use_threads=False).aggregate([("rows", "sum")])
                self._votes[label] = summed.rename_columns({"rows_sum": "rows"}).select(votes.column_names)

    def _describe(self, ids: pa.Array) -> pd.DataFrame:
        """Each vessel with the commonest value of each label. An MMSI's flag goes before a file's."""
        vessels = pd.DataFrame({"vessel_id": ids.to_pandas()} | dict.fromkeys(LABELS, ""), dtype="str")
        for label, votes in self._votes.items():
            votes = votes.sort_by([("rows", "descending"), ("value", "ascending")])
            vessels[label] = (
                votes["value"].take(pc.index_in(ids, votes["id"].combine_chunks())).fill_null("").to_pandas()
            )
        flags = pd.Series([flag_of(vessel_id) for vessel_id in ids.to_pylist()], dtype="str")
        return vessels.assign(flag=flags.where(flags != "", vessels["flag"]))

    def batches(self) -> list[Callable[[], Gathered]]:
        """For each batch, a job that gathers it. There is at least one."""
        self._end_run()
        ids = _sorted_distinct([run.ids for run in self._runs])
        places = [pc.index_in(run.ids, ids).to_numpy() for run in self._runs]
        counts = np.zeros(len(ids), np.int64)
        for run, place in zip(self._runs, places, strict=True):
            counts[place] += np.diff(run.starts)
        if counts.max(initial=0) > MOST_ROWS_OF_ONE_ID:
            raise InputError(
                f"The id {ids[counts.argmax()]} has {counts.max():,} rows, and the limit for one vessel is "
                f"{MOST_ROWS_OF_ONE_ID:,}. Read a shorter period, or check the id column (--column vessel_id=NAME)."
            )
        vessels = self._describe(ids)

        def gather(first: int, end: int) -> Gathered:
            starts = starts_of(counts[first:end])
            messages, next_row = np.empty(starts[-1], MESSAGE), starts.copy()
            for run, place in zip(self._runs, places, strict=True):
                low, high = np.searchsorted(place, [first, end])
                codes = np.repeat(place[low:high] - np.int32(first), np.diff(run.starts[low : high + 1]))
                _scatter(self._scratch.get(run.messages, run.starts[low], run.starts[high]), codes, next_row, messages)
            return Gathered(vessels.iloc[first:end], starts, messages)

        return [partial(gather, first, end) for first, end in _ranges(counts, self._batch_rows)]


def _ranges(counts: np.ndarray, batch_rows: int) -> Iterator[tuple[int, int]]:
    """Runs of vessels with at most `batch_rows` rows in all, or one vessel that has more."""
    starts, first = starts_of(counts), 0
    while True:
        end = int(np.searchsorted(starts, starts[first] + batch_rows, "right")) - 1
        end = min(max(end, first + 1), len(counts))
        yield first, end
        if (first := end) == len(counts):
            return
