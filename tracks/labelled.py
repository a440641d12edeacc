"""Clean tracks together with other columns of their files: a label, a trip, a group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.util import hash_array

from darkwake.files import InputError
from darkwake.tracks.batch import POSITION_ARRAYS, TrackBatch, starts_of
from darkwake.tracks.fleet import BATCH_ROWS, Fleet, open_tracks
from darkwake.tracks.reading.options import ReadOptions
from darkwake.tracks.reading.reader import Sources
from darkwake.tracks.reading.rows import Rows
from darkwake.tracks.reading.values import encoded, trimmed, unescaped

_DEFAULTS = ReadOptions()


def _keys(ids: np.ndarray, vessel: np.ndarray, time_s: np.ndarray, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """A 64-bit hash of who was where and when. Cleaning drops and reorders positions, but never alters one."""
    keys = hash_array(ids, categorize=False)[vessel]
    for values in (time_s, lon, lat):
        keys = hash_array(keys ^ np.ascontiguousarray(values).view(np.uint64))
    return keys


class _Column:
    """The cells of one column that are not blank, by the key of their position."""

    def __init__(self, keys: list[np.ndarray], cells: list[pa.DictionaryArray]) -> None:
        texts = [part.dictionary.to_pandas() for part in cells]
        codes, self._texts = pd.factorize(pd.concat([pd.Series([], dtype="str"), *texts]), sort=True)
        starts = starts_of(np.array([len(part) for part in texts]))
        parts = [codes[start:][part.indices.to_numpy()] for start, part in zip(starts, cells, strict=False)]
        rows = pd.Series(np.concatenate([codes[:0], *parts]), np.concatenate([np.empty(0, np.uint64), *keys]))
        rows = rows[rows >= 0]
        if not rows.index.is_unique:
            repeated = rows.index.duplicated(keep=False)
            votes = rows[repeated].rename_axis("key").reset_index(name="code").value_counts().reset_index()
            chosen = votes.sort_values(["count", "code"], ascending=[False, True]).drop_duplicates("key")
            rows = pd.concat([rows[~repeated], chosen.set_index("key")["code"]])
        self._keys, self._codes = rows.index, np.append(rows.to_numpy(np.int32), np.int32(-1))

    def at(self, keys: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(self._codes[self._keys.get_indexer(keys)], self._texts)


@dataclass(frozen=True, eq=False)
class Labelled:
    """Clean tracks, and what their files say of each position."""

    batch: TrackBatch
    cells: pd.DataFrame
    """One row for each position of `batch`, and one categorical column of trimmed text for each name that was asked
    for. A blank, or a way to write one such as `NA`, is NaN. Where a position is repeated, its commonest text holds,
    and of those the first in the alphabet, so the order of rows never matters."""


@dataclass(frozen=True, eq=False)
class LabelledFleet:
    """A fleet and its extra columns. `batches` works while `open_labelled` is open."""

    fleet: Fleet
    _columns: dict[str, _Column]

    def batches(self) -> Iterator[Labelled]:
        """The fleet's batches with their cells. A column has the same categories in every batch."""
        for batch in self.fleet.batches():
            track = np.repeat(np.arange(len(batch.tracks)), np.diff(batch.starts))
            keys = _keys(batch.tracks["vessel_id"].to_numpy(object), track, batch.time_s, batch.lon, batch.lat)
            cells = {name: column.at(keys) for name, column in self._columns.items()}
            yield Labelled(batch, pd.DataFrame(cells, pd.RangeIndex(len(keys))))


@contextmanager
def open_labelled(
    sources: Sources, columns: Sequence[str], options: ReadOptions = _DEFAULTS, *, batch_rows: int = BATCH_ROWS
) -> Iterator[LabelledFleet]:
    """As `open_tracks`, with these columns, which every file must have. They take about 50 bytes of memory a row."""
    keys: list[np.ndarray] = []
    cells: dict[str, list[pa.DictionaryArray]] = {name: [] for name in columns}

    def keep(rows: Rows) -> None:
        ids = rows.ids.dictionary.fill_null("").to_numpy(zero_copy_only=False)
        keys.append(_keys(ids, rows.ids.indices.to_numpy(), *(rows.messages[at] for at in ("time_s", "lon", "lat"))))
        for parts, column in zip(cells.values(), rows.extra, strict=True):
            parts.append(encoded(column, lambda texts: unescaped(trimmed(texts))))

    with open_tracks(sources, options, batch_rows=batch_rows, extra=list(cells), on_rows=keep) as fleet:
        found = {name: _Column(keys, cells.pop(name)) for name in list(cells)}
        keys.clear()
        yield LabelledFleet(fleet, found)


def join_batches(batches: Sequence[TrackBatch]) -> TrackBatch:
    """Batches end to end, as one."""
    arrays = {
        name: np.concatenate([getattr(batch, name) for batch in batches])
        for name in (*POSITION_ARRAYS, "heard_s")
        if all(getattr(batch, name) is not None for batch in batches)
    }
    for name in ("starts", "heard_starts"):
        arrays[name] = starts_of(np.concatenate([np.diff(getattr(batch, name)) for batch in batches]))
    return TrackBatch(tracks=pd.concat([batch.tracks for batch in batches], ignore_index=True), **arrays)


def read_labelled(sources: Sources, columns: Sequence[str], options: ReadOptions = _DEFAULTS) -> tuple[Labelled, Fleet]:
    """All the tracks and their cells in memory, and the closed fleet for its account and notes."""
    with open_labelled(sources, columns, options) as labelled:
        parts = list(labelled.batches())
    if not labelled.fleet.account["kept"]:
        where = labelled.fleet.files[0] if len(labelled.fleet.files) == 1 else "The tracks"
        raise InputError(f"{where}: no row has a usable position. `darkwake tracks clean` says what became of each.")
    cells = pd.concat([part.cells for part in parts], ignore_index=True)
    return Labelled(join_batches([part.batch for part in parts]), cells), labelled.fleet
