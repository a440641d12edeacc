"""Bring each vessel's messages together with flat memory: sorted runs on a scratch disk, read back by range of ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from darkwake.files import InputError
from darkwake.files.scratch import Scratch, Stored
from darkwake.tracks.batch import starts_of
from darkwake.tracks.reading.labels import flag_of, state_of
from darkwake.tracks.reading.rows import IMPLIED, LABELS, MESSAGE, Rows

MOST_ROWS_OF_ONE_ID = 15_000_000
"""One id's rows are cleaned together, in memory. This is a report every two seconds for a year."""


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
    vessels: pa.Array | np.ndarray
    """In order: ids, and later their places among all ids. Those of the `k`th are rows `starts[k]:starts[k + 1]`."""
    starts: np.ndarray
    earlier_tables: int = 0
    """To add to the numbers of its messages' tables, which a worker counts from 0."""


class Runs(NamedTuple):
    """What a sorter has put aside."""

    runs: list[_Run]
    votes: dict[str, pa.Table]


@dataclass(frozen=True)
class Gathered:
    """All the messages of some vessels. Those of `vessels.iloc[k]` are rows `starts[k]:starts[k + 1]`, in any order."""

    vessels: pd.DataFrame
    starts: np.ndarray
    messages: np.ndarray


@dataclass(frozen=True, eq=False)
class Sorted:
    """Every vessel in order of id, and where its messages lie."""

    vessels: pd.DataFrame
    counts: np.ndarray
    runs: list[_Run]
    scratch: Scratch

    def ranges(self, batch_rows: int) -> Iterator[tuple[int, int]]:
        """Runs of vessels with at most `batch_rows` rows in all, or one vessel that has more. There is at least one."""
        starts, first = starts_of(self.counts), 0
        while True:
            end = int(np.searchsorted(starts, starts[first] + batch_rows, "right")) - 1
            end = min(max(end, first + 1), len(self.counts))
            yield first, end
            if (first := end) == len(self.counts):
                return

    def gather(self, first: int, end: int) -> Gathered:
        """A range of vessels. Each one's messages are in the order of the input, wherever the runs ended."""
        starts = starts_of(self.counts[first:end])
        messages, next_row = np.empty(starts[-1], MESSAGE), starts.copy()
        for run in self.runs:
            low, high = np.searchsorted(run.vessels, [first, end])
            if low < high:
                part = self.scratch.get(run.messages.part(run.starts[low], run.starts[high]))
                if run.earlier_tables:
                    part["table"][part["table"] != IMPLIED] += run.earlier_tables
                codes = np.repeat(run.vessels[low:high] - np.int32(first), np.diff(run.starts[low : high + 1]))
                _scatter(part, codes, next_row, messages)
        return Gathered(self.vessels.iloc[first:end], starts, messages)


class Sorter:
    """Takes rows in any order, and puts them aside in sorted runs of about `batch_rows` rows."""

    def __init__(self, scratch: Scratch, batch_rows: int) -> None:
        self._scratch, self._batch_rows = scratch, batch_rows
        self._waiting: list[Rows] = []
        self._waiting_rows = 0
        self._runs: list[_Run] = []
        self._votes: dict[str, pa.Table] = {}

    def empty(self) -> "Sorter":
        """Another with the same scratch space, for a worker."""
        return Sorter(self._scratch, self._batch_rows)

    def finish(self) -> Runs:
        """All that it took, for another sorter to `join`."""
        self._end_run()
        return Runs(self._runs, self._votes)

    def join(self, later: Runs, earlier_tables: int = 0) -> None:
        """Take what another sorter made of the rows that come next."""
        self._end_run()
        self._runs += [replace(run, earlier_tables=earlier_tables) for run in later.runs]
        for label, votes in later.votes.items():
            self._count(label, votes)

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
                self._count(
                    label, _votes(ids, [vessels[at] for at in having], [parts[at].labels[label] for at in having])
                )

    def _count(self, label: str, votes: pa.Table) -> None:
        votes = pa.concat_tables([votes, self._votes.get(label, votes[:0])])
        summed = votes.group_by(["id", "value"], use_threads=False).aggregate([("rows", "sum")])
        self._votes[label] = summed.rename_columns({"rows_sum": "rows"}).select(votes.column_names)

    def _describe(self, ids: pa.Array) -> pd.DataFrame:
        """Each vessel with the commonest value of each label. A state that the file names goes before the MMSI's."""
        vessels = pd.DataFrame({"vessel_id": ids.to_pandas()} | dict.fromkeys(LABELS, ""), dtype="str")
        for label, votes in self._votes.items():
            votes = votes.sort_by([("rows", "descending"), ("value", "ascending")])
            vessels[label] = (
                votes["value"].take(pc.index_in(ids, votes["id"].combine_chunks())).fill_null("").to_pandas()
            )
        states = {flag: state_of(flag) for flag in vessels["flag"].unique()}
        pairs = zip(ids.to_pylist(), vessels["flag"].tolist(), strict=True)
        return vessels.assign(
            flag=pd.Series([states[flag] or flag_of(id_) or flag for id_, flag in pairs], dtype="str")
        )

    def sorted(self) -> Sorted:
        """All that it took, ready to be gathered vessel by vessel."""
        self._end_run()
        ids = _sorted_distinct([run.vessels for run in self._runs])
        runs = [replace(run, vessels=pc.index_in(run.vessels, ids).to_numpy()) for run in self._runs]
        counts = np.zeros(len(ids), np.int64)
        for run in runs:
            counts[run.vessels] += np.diff(run.starts)
        if counts.max(initial=0) > MOST_ROWS_OF_ONE_ID:
            raise InputError(
                f"The id {ids[counts.argmax()]} has {counts.max():,} rows, and the limit for one vessel is "
                f"{MOST_ROWS_OF_ONE_ID:,}. Read a shorter period, or check the id column (--column vessel_id=NAME)."
            )
        return Sorted(self._describe(ids), counts, runs, self._scratch)
