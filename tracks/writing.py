"""Tracks and other tables to files that the reader, a spreadsheet and QGIS all open."""

import gzip
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from darkwake.files import InputError, new_file
from darkwake.tracks.batch import TrackBatch, starts_of, to_timestamps
from darkwake.tracks.reading import reports
from darkwake.tracks.reading.formats import to_arrow
from darkwake.tracks.reading.values import FORMULA_STARTS, INNER_CELL, INNER_FORMULA, is_text

TRACK_COLUMNS = ("vessel_id", "timestamp", "lon", "lat", "speed_kn", "course_deg")
FORMAT_VERSION = "1"
HEARD_STEP_S = 600
"""A cleaned file keeps enough of the times without a position for every longer silence to stay exact."""
_TEXT_ROWS, _PIECE_ROWS = 100_000, 1_000_000
_CODED = pa.dictionary(pa.int32(), pa.string())
_NOT_AVAILABLE = {"lon": 181.0, "lat": 91.0, "speed_kn": 102.3, "course_deg": 360.0}


def _joined(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _end_to_end(lines: pa.Array) -> bytes:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()


def _plain_text(values: pd.Series) -> tuple[pa.Array, bool]:
    """A column as text, with times in ISO 8601 and UTC, and whether it holds words rather than numbers or times."""
    array = to_arrow(values)
    if pa.types.is_timestamp(array.type):
        stamps = array.cast(pa.timestamp("us", array.type.tz), safe=False).view(pa.timestamp("us"))
        whole = pc.all(pc.equal(pc.floor_temporal(stamps, unit="second"), stamps)).as_py()
        text = (stamps.cast(pa.timestamp("s")) if whole else stamps).cast(pa.string())
        return _joined(pc.binary_replace_slice(text, 10, 11, "T"), "Z"), False
    if pa.types.is_nested(array.type):
        array = to_arrow(values.astype("str"))
    return array.cast(pa.string()), is_text(array) and not pa.types.is_boolean(array.type)


def _csv_cells(text: pa.Array) -> pa.Array:
    """Quoted where needed, and with an apostrophe before what a spreadsheet would run as a formula."""
    distinct = pc.dictionary_encode(text)
    cells = pc.replace_substring_regex(distinct.dictionary, f"^({FORMULA_STARTS})", r"'\1")
    cells = pc.replace_substring_regex(cells, f"({INNER_CELL})({INNER_FORMULA})", r"\1'\2")
    quoted = _joined('"', pc.replace_substring(cells, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(cells, r'[",;\t\r\n]'), quoted, cells).take(distinct.indices)


def _csv_head(columns: list[str]) -> bytes:
    return (",".join(_csv_cells(pa.array(map(str, columns), pa.string())).to_pylist()) + "\n").encode()


def _csv_rows(frame: pd.DataFrame) -> bytes:
    columns = [_plain_text(values) for _, values in frame.items()]
    cells = [(_csv_cells(text) if words else text).fill_null("") for text, words in columns]
    return _end_to_end(_joined(pc.binary_join_element_wise(*cells, ","), "\n"))


def _json_values(values: pd.Series) -> pa.Array:
    text, words = _plain_text(values.replace([np.inf, -np.inf], np.nan) if values.dtype.kind == "f" else values)
    if words:
        distinct = pc.dictionary_encode(text)
        text = pa.array(map(json.dumps, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)
    return (_joined('"', text, '"') if values.dtype.kind == "M" else text).fill_null("null")


def _geojson_rows(frame: pd.DataFrame) -> bytes:
    """A point for each row, a line for each point."""
    point = _joined(
        '{"type":"Point","coordinates":[', _json_values(frame["lon"]), ",", _json_values(frame["lat"]), "]}"
    )
    point = pc.if_else(pa.array(frame["lon"].notna() & frame["lat"].notna()), point, "null")
    pairs = [
        _joined(json.dumps(str(name)) + ":", _json_values(values))
        for name, values in frame.drop(columns=["lon", "lat"]).items()
    ]
    properties = pc.binary_join_element_wise(*pairs, ",")
    return _end_to_end(_joined(',\n{"type":"Feature","geometry":', point, ',"properties":{', properties, "}}"))[1:]


def _side_by_side(*parts: bytes | np.ndarray) -> np.ndarray:
    """Rows of bytes, from fixed text and from other rows of bytes."""
    count = next(len(part) for part in parts if isinstance(part, np.ndarray))
    return np.hstack(
        [np.tile(np.frombuffer(part, np.uint8), (count, 1)) if isinstance(part, bytes) else part for part in parts]
    )


def _checked(text: np.ndarray) -> np.ndarray:
    """Rows of bytes, each with NMEA's checksum after it."""
    checksum = np.bitwise_xor.reduce(text, axis=1, keepdims=True)
    return _side_by_side(text, b"*", np.frombuffer(b"0123456789ABCDEF", np.uint8)[np.hstack(np.divmod(checksum, 16))])


def _nmea_rows(frame: pd.DataFrame) -> bytes:
    """Position reports of class A or B, each after a tag block with its time."""
    ids = frame["vessel_id"].astype("str")
    for wrong in ids[~ids.str.fullmatch(r"[0-9]{9}|10[0-6][0-9]{7}")].head(1):
        raise InputError(f"NMEA needs ids of nine digits, and {wrong!r} is not one. Write .csv or .parquet instead.")
    seconds = pd.DatetimeIndex(pd.to_datetime(frame["timestamp"], utc=True)).as_unit("s").asi8
    rows = frame.reindex(columns=[*TRACK_COLUMNS[2:], "transponder"])
    rows = rows.assign(speed_kn=rows["speed_kn"].clip(0, 102.3), course_deg=rows["course_deg"].round(1) % 360)
    fields = {name: rows[name].to_numpy(float, na_value=absent) for name, absent in _NOT_AVAILABLE.items()}
    fields["message_type"] = np.where(rows["transponder"] == "B", reports.CLASS_B, 1)
    fields |= {
        "mmsi": ids.astype("int64").to_numpy(),
        "heading_deg": np.full(len(frame), 511),
        "second": seconds % 60,
    }
    digits = (seconds[:, None] // 10 ** np.arange(9, -1, -1) % 10 + ord("0")).astype(np.uint8)
    tag = _checked(_side_by_side(b"c:", digits))
    sentence = _checked(_side_by_side(b"AIVDM,1,1,,A,", reports.encode(fields), b",0"))
    return _side_by_side(b"\\", tag, b"\\!", sentence, b"\n").tobytes()


class _Text(NamedTuple):
    """A format of text."""

    rows: Callable[[pd.DataFrame], bytes]
    head: Callable[[list[str]], bytes] = lambda columns: b""
    between: bytes = b""
    """What parts two stretches of rows."""
    foot: bytes = b""


_CSV, _NMEA = _Text(_csv_rows, _csv_head), _Text(_nmea_rows)
_GEOJSON = _Text(_geojson_rows, lambda columns: b'{"type":"FeatureCollection","features":[', b",", b"\n]}\n")
_FORMATS = {".parquet": None, ".csv": _CSV, ".geojson": _GEOJSON, ".nmea": _NMEA, ".nm4": _NMEA}


def _heard_rows(batch: TrackBatch) -> tuple[np.ndarray, np.ndarray]:
    """The heard times worth keeping, and for each the row of its track's position before it, else of its first."""
    track = np.repeat(np.arange(len(batch.tracks)), np.diff(batch.heard_starts))
    after = np.empty(len(track), np.int64)
    for each in np.flatnonzero(np.diff(batch.heard_starts)):
        heard, start = slice(*batch.heard_starts[each : each + 2]), batch.starts[each]
        after[heard] = start + np.searchsorted(batch.time_s[start : batch.starts[each + 1]], batch.heard_s[heard])
    first, end = batch.starts[track], batch.starts[track + 1]
    time_s = np.append(batch.time_s, np.nan)
    needed = (after == first) | (after == end) | (time_s[after] - time_s[after - 1] > HEARD_STEP_S)
    changes = (np.diff(batch.heard_s // HEARD_STEP_S) != 0) | (np.diff(after) != 0) | (np.diff(track) != 0)
    needed &= (end > first) & (np.append(True, changes) | np.append(changes, True))[: len(track)]
    return batch.heard_s[needed], np.maximum(after - 1, first)[needed]


class Piece(NamedTuple):
    """Rows that are ready to be appended to a file."""

    columns: list[str]
    content: pa.Table | list[bytes]
    coded: bool = False
    """Its text is categorical only to save time, and must read back as text."""


@dataclass(frozen=True)
class Encoder:
    """Turns rows into pieces of a file. That is most of the work of writing, and any thread or machine can do it."""

    suffix: str
    gzipped: bool = False

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> "Encoder":
        """For the format that a file's name asks for."""
        name = Path(path).name.lower()
        suffix = Path(name.removesuffix(".gz")).suffix
        if suffix not in _FORMATS or name.endswith(".parquet.gz"):
            raise InputError(f"Can't tell which format to write from the name {path}. End it in {', '.join(_FORMATS)}.")
        return cls(suffix, name.endswith(".gz"))

    def packed(self, text: bytes) -> bytes:
        """A gzip file may be many, end to end."""
        return gzip.compress(text, 3, mtime=0) if self.gzipped and text else text

    def encode(self, frame: pd.DataFrame) -> Piece:
        """Rows in the track columns and any others."""
        if (form := _FORMATS[self.suffix]) is None:
            return Piece(list(frame.columns), pa.Table.from_pandas(frame, preserve_index=False, nthreads=1))
        parts = (frame.iloc[start : start + _TEXT_ROWS] for start in range(0, len(frame), _TEXT_ROWS))
        return Piece(list(frame.columns), [self.packed(form.rows(part)) for part in parts])

    def encode_positions(self, batch: TrackBatch, after_motion: Mapping[str, Any] = {}, **last: Any) -> Piece:
        """A batch's positions, with other columns after the track columns and at the end."""
        frame = batch.to_frame(categorical=(coded := _FORMATS[self.suffix] is None)).assign(**last)
        for place, (name, values) in enumerate(after_motion.items(), len(TRACK_COLUMNS)):
            frame.insert(place, name, values)
        return self.encode(frame)._replace(coded=coded)

    def encode_batch(self, batch: TrackBatch) -> Piece:
        """Clean tracks, with the times at which they were heard, so that reading them back makes no gap."""
        heard_s, rows = _heard_rows(batch)
        if _FORMATS[self.suffix] is _NMEA:
            frame = batch.to_frame()
            heard = frame.iloc[rows].assign(
                timestamp=to_timestamps(heard_s), **dict.fromkeys(TRACK_COLUMNS[2:], np.nan)
            )
            return self.encode(pd.concat([frame, heard]).sort_values(["vessel_id", "timestamp"]))
        offsets = pa.array(np.round(heard_s - batch.time_s[rows], 6)).cast(pa.string())
        having, counts = np.unique(rows, return_counts=True)
        texts = pc.binary_join(pa.LargeListArray.from_arrays(starts_of(np.append(0, counts)), offsets), " ")
        which = np.zeros(len(batch.time_s), np.int64)
        which[having] = 1 + np.arange(len(having))
        return self.encode_positions(batch, heard_offsets_s=pd.Categorical(texts.to_pandas()).take(which))


class TrackWriter:
    """Appends rows to a track file."""

    def __init__(self, stream: IO[bytes], encoder: Encoder) -> None:
        self.encoder, self._stream, self._form = encoder, stream, _FORMATS[encoder.suffix]
        self.columns: list[str] | None = None
        self._parquet: pq.ParquetWriter | None = None
        self._between = b""

    def write(self, frame: pd.DataFrame) -> None:
        """Append rows in the track columns and any others, which must be the same each time."""
        frame = frame if self.columns is None else frame[self.columns]
        for start in range(0, max(len(frame), 1), _PIECE_ROWS):
            self.append(self.encoder.encode(frame.iloc[start : start + _PIECE_ROWS]))

    def write_batch(self, batch: TrackBatch) -> None:
        """Append clean tracks, with the times at which they were heard."""
        self.append(self.encoder.encode_batch(batch))

    def append(self, piece: Piece) -> None:
        """Append what `encoder` made."""
        first, self.columns = self.columns is None, self.columns or piece.columns
        if self._form is None:
            self._append_table(piece.content, piece.coded)
            return
        if first:
            self._stream.write(self.encoder.packed(self._form.head(piece.columns)))
        for part in piece.content:
            self._stream.writelines([self._between, part])
            self._between = self.encoder.packed(self._form.between)

    def _append_table(self, table: pa.Table, coded: bool) -> None:
        about = {"darkwake.tracks": FORMAT_VERSION}
        if self._parquet is None:
            repeating = [column.name for column in table.schema if column.name not in TRACK_COLUMNS[1:]]
            # A later piece may have more categories than this one's type of code can number.
            columns = [
                each.with_type(_CODED) if coded and pa.types.is_dictionary(each.type) else each for each in table.schema
            ]
            self._parquet = pq.ParquetWriter(
                self._stream,
                pa.schema(columns, about),
                use_dictionary=repeating,
                store_schema=not coded,
                write_batch_size=16384,
            )
            if coded:
                self._parquet.add_key_value_metadata(about)
        self._parquet.write_table(table.cast(self._parquet.schema))

    def close(self) -> None:
        """Write whatever ends the file."""
        if self._parquet is not None:
            self._parquet.close()
        if self._form is not None:
            self._stream.write(self.encoder.packed(self._form.foot))


@contextmanager
def track_writer(path: str | os.PathLike[str], *, overwrite: bool = False) -> Iterator[TrackWriter]:
    """Write Parquet, CSV, GeoJSON or NMEA, by extension, with `.gz` after it to compress text.

    The file appears when the block ends, and only if it ends without an error.
    """
    encoder = Encoder.of(path)
    with (
        new_file(path, overwrite=overwrite) as scratch,
        scratch.open("wb") as stream,
        closing(TrackWriter(stream, encoder)) as writer,
    ):
        yield writer
        if writer.columns is None:
            writer.write(TrackBatch.from_frame(pd.DataFrame(columns=TRACK_COLUMNS)).to_frame()[list(TRACK_COLUMNS)])


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write any table as UTF-8 CSV in which users' text stays text in a spreadsheet. darkwake reads it back the same.

    It writes straight to `path`: take that from `new_file` or `new_folder`.
    """
    with Path(path).open("wb") as stream:
        TrackWriter(stream, Encoder(".csv")).write(frame)
