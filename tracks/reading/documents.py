"""JSON, JSON Lines and GeoJSON. Nested keys become dotted column names, and each vertex of a line a row."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from darkwake.files import InputError
from darkwake.tracks.reading.sources import NotTracks, Source
from darkwake.tracks.reading.table import Chunk, Reading, Table, as_text, ready

VALUE_BYTES = 200 << 20
"""The most that is parsed in one piece. Lines, a top-level list and a list of features are streamed, at any size."""
HEAD_RECORDS = 5_000
"""The columns are the keys of this many records."""
_CHUNK_RECORDS = 20_000
_TIME_LISTS = ("coordinateProperties.times", "coordTimes", "times", "timestamps", "time", "timestamp", "datetimes")
_BETWEEN = re.compile(r"[\s,\x1e]*")
_ARROW_TYPES: dict[type | None, pa.DataType] = {int: pa.int64(), float: pa.float64()}
Record = dict[str, Any]


def _flatten(record: Record, prefix: str = "") -> Record:
    flat = {}
    for key, value in record.items():
        if type(value) is dict:
            flat.update(_flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def _is_feature(record: Record) -> bool:
    return "geometry" in record and ("properties" in record or record.get("type") == "Feature")


def _feature_rows(feature: Record, name: str) -> Iterator[Record]:
    row = _flatten(feature.get("properties") or {})
    geometry = feature.get("geometry") or {"type": "Point"}
    kind, points = geometry.get("type"), geometry.get("coordinates") or []
    if kind == "Point":
        yield row | {"geometry.lon": points[0], "geometry.lat": points[1]} if len(points) > 1 else row
        return
    if kind not in ("LineString", "MultiLineString", "MultiPoint"):
        raise NotTracks(f"{name} holds a {kind}, not a vessel's positions. Give a file of points, or lines with times.")
    lists = {key: row.pop(key) for key in list(row) if type(row[key]) is list}
    if kind == "MultiLineString":
        points = [point for line in points for point in line]
        lists = {
            key: [item for part in parts for item in (part if type(part) is list else [part])]
            for key, parts in lists.items()
        }
    lists = {key: values for key, values in lists.items() if len(values) == len(points)}
    times = next((lists.pop(key) for key in _TIME_LISTS if key in lists), None)
    if times is None and not all(len(point) > 3 for point in points):
        raise NotTracks(f"{name} has a line without a time for each vertex. Export the track as points with times.")
    if "id" in feature:
        row.setdefault("id", feature["id"])
    for at, point in enumerate(points):
        vertex = {"geometry.lon": point[0], "geometry.lat": point[1], "timestamp": times[at] if times else point[3]}
        yield row | {key: values[at] for key, values in lists.items()} | vertex


def _longest_list(value: Any) -> list[Any]:
    """The longest list of objects anywhere in an API's reply."""
    if type(value) is list and value and all(type(item) is dict for item in value):
        return value
    inner = value.values() if type(value) is dict else value if type(value) is list else ()
    return max(map(_longest_list, inner), key=len, default=[])


def _unwrap(document: Any) -> list[Any]:
    """The records in a document that is one object."""
    if type(document) is not dict or _is_feature(document):
        return [document]
    if type(document.get("columns")) is list and type(document.get("data")) is list:
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    columns = [list(value.values()) if type(value) is dict else value for value in document.values()]
    if len(columns) > 3 and all(type(column) is list and len(column) == len(columns[0]) for column in columns):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return _longest_list(document) or [document]


def _values(blocks: Iterator[bytes], name: str, skip: int) -> Iterator[Any]:
    """The JSON values that follow one another in a file or, after `skip` characters, in the list that opens there."""
    decode = json.JSONDecoder().raw_decode
    text, at, ended = next(blocks, b"").decode(), skip, False
    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        if skip and text[at : at + 1] == "]":
            if re.search(r'^\s*\[|"features"\s*:', text[at + 1 :]):
                raise InputError(f"{name} holds several JSON documents end to end. Keep each in its own file.")
            return
        if ended and not skip and at == len(text):
            return
        try:
            value, at = decode(text, at)
        except (json.JSONDecodeError, RecursionError) as error:
            cut_short = getattr(error, "pos", 0) > len(text) - 20 or "Unterminated" in str(error)
            if ended or not cut_short:
                near = text[max(getattr(error, "pos", 0) - 30, 0) :][:60]
                fault = "truncated or not valid JSON" if cut_short else "not valid JSON"
                raise InputError(f"{name} is {fault}, near {near!r}. Download or export it again.") from error
            if len(text) - at > VALUE_BYTES:
                raise InputError(
                    f"{name} has one JSON value of over {VALUE_BYTES >> 20} MB, the limit. "
                    "Export it as JSON Lines or CSV."
                ) from error
            more = b"".join(islice(blocks, 1 + ((len(text) - at) >> 22)))
            text, at, ended = text[at:] + more.decode(), 0, not more
        else:
            yield value


def _rows(values: Iterable[Any], name: str) -> Iterator[Record]:
    for value in values:
        if type(value) is list:
            yield from _rows(value, name)
        elif type(value) is not dict:
            raise NotTracks(f"{name} is JSON, but not a list of records with named fields. Give a track export.")
        elif value.get("type") == "FeatureCollection":
            yield from _rows(value.get("features") or [], name)
        elif _is_feature(value):
            try:
                yield from _feature_rows(value, name)
            except (TypeError, IndexError, AttributeError, KeyError) as error:
                raise InputError(f"{name} has a feature that is not valid GeoJSON. Export it again.") from error
        else:
            yield _flatten(value)


def _parse_lines(block: bytes, name: str, paths: list[str], kinds: list[pa.DataType]) -> Chunk:
    """Flat JSON Lines by Arrow, which is ten times as fast, while the values keep the types that they began with."""
    options = pyarrow.json.ParseOptions(pa.schema(dict(zip(paths, kinds, strict=True))), False, "ignore")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(block), pyarrow.json.ReadOptions(False, len(block) + 1), options)
        return Chunk([table[path].combine_chunks() for path in paths])
    except pa.ArrowInvalid:
        rows = list(_rows(_values(iter([block]), name, 0), name))
        return Chunk([as_text([row.get(path) for row in rows]) for path in paths])


def _is_flat_lines(head: str) -> bool:
    """Whether the file starts as several lines of one plain record each."""
    try:
        records = [json.loads(line) for line in head.split("\n", 20)[:-1] if line.strip()]
    except (json.JSONDecodeError, RecursionError):
        return False
    return len(records) > 1 and all(
        type(record) is dict and not _is_feature(record) and "features" not in record for record in records
    )


def open_json(source: Source, head: str, encoding: str | None) -> Table:
    """The records of a JSON file that starts with `head`."""
    opening = re.match(r'\s*\[|\s*\{[^[]*?"features"\s*:\s*\[', head)

    def rows() -> Iterator[Record]:
        values = _values(source.text(encoding), source.name, opening.end() if opening else 0)
        first = list(islice(values, 2))
        yield from _rows(_unwrap(first[0]) if len(first) == 1 else first, source.name)
        yield from _rows(values, source.name)

    types: dict[str, type | None] = {}
    for row in islice(rows(), HEAD_RECORDS):
        for key, value in row.items():
            if types.get(key) in (None, int):  # A column of whole numbers may turn out to hold others.
                types[key] = types.get(key) if value is None else type(value)
    if not (header := list(types)):
        raise NotTracks(f"{source.name} holds no records. Export it again.")

    def read(wanted: Sequence[int]) -> Reading:
        keys = [header[at] for at in wanted]
        if _is_flat_lines(head) and not any("." in key for key in keys):
            kinds = [_ARROW_TYPES.get(types[key], pa.string()) for key in keys]
            yield from (partial(_parse_lines, block, source.name, keys, kinds) for block in source.lines(encoding))
            return
        stream = rows()
        while part := list(islice(stream, _CHUNK_RECORDS)):
            yield ready(Chunk([as_text([row.get(key) for row in part]) for key in keys]))

    return Table(source.name, header, read)
