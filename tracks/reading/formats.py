"""Tell a file's format from its content, and open it as tables."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from darkwake.files import InputError
from darkwake.tracks.reading.delimited import Recogniser, open_delimited, open_spreadsheet
from darkwake.tracks.reading.documents import open_json
from darkwake.tracks.reading.nmea import SENTENCE, open_nmea
from darkwake.tracks.reading.sources import NotTracks, Source
from darkwake.tracks.reading.table import CHUNK_ROWS, Chunk, Reading, Table, as_text, ready

HEAD_BYTES = 1 << 17
_OTHER_KINDS = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"II*\0": "a raster",
    b"MM\0*": "a raster",
    b"SQLite": "a GeoPackage or SQLite database",
    b"\0\0\x27\x0a": "a shapefile",
    b"\x93NUMPY": "a NumPy array",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"version https://git-lfs": "a Git LFS pointer",
}
_REMEDY = "Give tracks as CSV, Parquet, JSON, GeoJSON, xlsx or NMEA."


@contextmanager
def _parquet(source: Source) -> Iterator[pq.ParquetFile]:
    with source.open() as stream:
        seekable: IO[bytes] = stream if stream.seekable() else pa.BufferReader(stream.read())
        yield pq.ParquetFile(seekable, pre_buffer=False, buffer_size=1 << 20)


def _open_parquet(source: Source) -> Table:
    with _parquet(source) as file:
        header = list(file.schema_arrow.names)
        geo = json.loads((file.schema_arrow.metadata or {}).get(b"geo", b"{}")).get("primary_column")
    places = {name: (name, None) for name in header} | (
        {"geometry.lon": (geo, 0), "geometry.lat": (geo, 1)} if geo else {}
    )
    header = list(places)

    def column(batch: pa.RecordBatch, name: str, axis: int | None) -> pa.Array:
        if axis is None:
            return batch[name]
        if pa.types.is_struct(batch[name].type):
            return pc.struct_field(batch[name], axis)
        import shapely

        return pa.array((shapely.get_x, shapely.get_y)[axis](shapely.from_wkb(batch[name].to_pandas())))

    def read(wanted: Sequence[int]) -> Reading:
        chosen = [places[header[at]] for at in wanted]
        with _parquet(source) as file:
            done = 0
            for batch in file.iter_batches(CHUNK_ROWS, columns=list({name for name, _ in chosen}), use_threads=False):
                done += len(batch)
                source.on_read(source.size * done // max(file.metadata.num_rows, 1))
                yield ready(Chunk([column(batch, *place) for place in chosen]))

    return Table(source.name, header, read)


def to_arrow(values: pd.Series) -> pa.Array:
    """A column in its own type, or as text if it mixes types."""
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return as_text(values.astype(object).where(values.notna(), None).tolist())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _read_frame(frame: pd.DataFrame, wanted: Sequence[int]) -> Reading:
    for start in range(0, len(frame), CHUNK_ROWS):
        # Copied, because a slice would take its whole column along to a cluster's worker.
        yield ready(Chunk([pa.concat_arrays([to_arrow(frame.iloc[start : start + CHUNK_ROWS, at])]) for at in wanted]))


def open_frame(frame: pd.DataFrame) -> Table:
    """A DataFrame, or a GeoDataFrame of points, as a table."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if getattr(frame, "active_geometry_name", None):
        points = frame.geometry.to_crs(4326) if frame.crs else frame.geometry
        frame = pd.DataFrame(frame).assign(**{"geometry.lon": points.x, "geometry.lat": points.y})
    return Table("The DataFrame", [str(name) for name in frame.columns], partial(_read_frame, frame))


def open_tables(source: Source, encoding: str | None, recognise: Recogniser) -> list[Table]:
    """The file's table, or a spreadsheet's several."""
    with source.open() as stream:
        magic = stream.read(64)
    if magic.startswith(b"PAR1"):
        return [_open_parquet(source)]
    if magic.startswith(b"PK\x03\x04") and source.plain_name.suffix.lower() == ".zip":
        raise InputError(f"{source.name} is an archive inside another. Unpack the outer one first.")
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return open_spreadsheet(source, recognise)
    for start, kind in _OTHER_KINDS.items():
        if magic.startswith(start):
            raise NotTracks(f"{source.name} is {kind}. {_REMEDY}")
    head = next(source.text(encoding, HEAD_BYTES), b"").decode()
    start_text = head.lstrip(" \t\r\n\x1e")
    if not start_text:
        raise NotTracks(f"{source.name} is empty. Export it again.")
    if len(re.findall(r"[\0-\x08\x0e-\x19]", head[:4096])) > len(head[:4096]) // 50:
        raise NotTracks(f"{source.name} is binary data. {_REMEDY} If it is text, pass --encoding.")
    if re.match(r"<(\?xml|!doctype|html|gpx|kml)", start_text, re.IGNORECASE):
        raise NotTracks(f"{source.name} is a web page or XML. {_REMEDY}")
    if re.match(r'\{\s*["}]|\[\s*([]{[\d"]|$)', start_text) and not SENTENCE.search(start_text.partition("\n")[0]):
        return [open_json(source, head, encoding)]
    if "json" in source.plain_name.suffix.lower():
        raise InputError(f"{source.name} is not valid JSON: it starts with {start_text[:30]!r}. Export it again.")
    table = open_delimited(source, head, encoding, recognise)
    return [open_nmea(source, encoding) if SENTENCE.search(head) and recognise(table.header) < 4 else table]
