"""A chunk of any table as rows of numbers, with a count of what could not be read."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from darkwake.files import InputError
from darkwake.tracks.batch import RECEIVERS
from darkwake.tracks.reading import labels
from darkwake.tracks.reading.columns import Layout
from darkwake.tracks.reading.options import KNOTS_PER_UNIT
from darkwake.tracks.reading.table import Chunk, Heading
from darkwake.tracks.reading.times import EARLIEST_S, LATEST_S, join_date_and_time, to_seconds
from darkwake.tracks.reading.values import encoded, tidy_ids, to_numbers, to_text, trimmed

MESSAGE = np.dtype(
    [(name, "f8") for name in ("time_s", "lon", "lat", "speed_kn", "course_deg")]
    + [("table", "i4"), ("receiver", "i2"), ("coarse", "i2")]
)
"""One row. What is not available is NaN. `table` numbers its table, and is `IMPLIED` where it is no row of one.
`receiver` indexes `RECEIVERS`. `coarse` marks a long-range report, whose position is good to 200 m."""
IMPLIED = -1
LABELS = ("name", "flag", "ship_type", "transponder")
NOISE_SPEEDS_KN = (51.2, 63.0)
"""A single wrong bit, and "not available" in long-range messages."""
TOLERATED_SHARE = 0.02
"""A file is refused if more of its rows than this, and more than two, have one kind of fault."""
_FAULTS = {
    "malformed": "can't be split into its columns, such as {}. Check its delimiter and quotes, or export it again",
    "time": "have a time that can't be read, such as {}. Give its form with --time-format, or --column timestamp=NAME",
    "clock": "have a date but no time of day, such as {}. Name the column that holds it with --column time=NAME",
    "position": "have a position that is not a number, such as {}. Give decimal degrees, or choose other columns with "
    "--column lat=NAME --column lon=NAME",
    "degrees": "have a position that is not in degrees, such as {}. Export it as WGS84 longitude and latitude",
    "swapped": "have a latitude beyond 90, such as {}. If the columns are swapped, name them with --column lat=NAME "
    "--column lon=NAME",
    "speed": "have a speed that is not a number, such as {}. Pass --column speed=NAME, or --speed-unit derive",
}


@dataclass
class Tally:
    """What became of the rows of a table, or of part of one, before cleaning."""

    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def fault(self, kind: str, count: int, example: object) -> None:
        """Count rows with a fault of `_FAULTS`."""
        self.faults[kind] += count
        self.examples.setdefault(kind, repr(str(example)[:80]))

    def add(self, other: "Tally") -> None:
        """Take in a later part's tally."""
        self.rows += other.rows
        self.dropped.update(other.dropped)
        self.faults.update(other.faults)
        self.examples = other.examples | self.examples

    def check(self, where: str, *, noisy: bool) -> list[str]:
        """Refuse a table whose faults are too many to be accidents, and give a note for each rarer one."""
        notes = []
        for kind, count in self.faults.items():
            text = f"{where}: {count:,} of {self.rows:,} rows {_FAULTS[kind].format(self.examples[kind])}."
            share = 0.25 if noisy or kind in ("degrees", "swapped") else TOLERATED_SHARE
            if count > max(2, share * self.rows) or count == self.rows:
                raise InputError(text)
            if kind not in ("degrees", "swapped"):
                notes.append(text.rpartition(". ")[0] + ".")
        return notes


@dataclass
class Rows:
    """Messages, each with an id and a time."""

    messages: np.ndarray
    ids: pa.DictionaryArray
    labels: dict[str, pa.DictionaryArray]
    tally: Tally
    extra: list[pa.Array] = field(default_factory=list)
    """The cells of the layout's extra columns, one for each message."""


def time_cells(cells: dict[str, pa.Array]) -> pa.Array:
    """The one column that holds the rows' times."""
    return cells["timestamp"] if "timestamp" in cells else join_date_and_time(cells["date"], cells["time"])


def _has(values: pa.DictionaryArray, test: pa.Array) -> np.ndarray:
    """For each row, whether its entry in the dictionary passed `test`."""
    return test.fill_null(False).to_numpy(zero_copy_only=False).take(values.indices.to_numpy())


def _constant(value: str, count: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), pa.array([value]))


def _ids(cells: dict[str, pa.Array], table: Heading, file_stem: str, count: int) -> pa.DictionaryArray:
    if "vessel_id" in cells:
        return encoded(cells["vessel_id"], lambda ids: tidy_ids(ids, table.name))
    if "segment" in cells:
        return encoded(
            cells["segment"], lambda ids: pc.replace_substring_regex(trimmed(ids), r"-\d{4}-\d\d-\d\dT.*", "")
        )
    return _constant(file_stem, count)


def _number(cells: pa.Array, real: np.ndarray, fault: str, tally: Tally) -> np.ndarray:
    numbers, unread = to_numbers(cells)
    if len(unread := unread[real[unread]]):
        tally.fault(fault, len(unread), cells[unread[0]])
    return numbers


def _positions(cells: dict[str, pa.Array], real: np.ndarray, tally: Tally) -> tuple[np.ndarray, np.ndarray]:
    lat = _number(cells["lat"], real, "position", tally)
    lon = _number(cells["lon"], real & ~np.isnan(lat), "position", tally)
    usable = (np.abs(lon) <= 180) & (np.abs(lat) <= 90)
    if not usable.all():
        if not (lon < 0).any():  # Pacific files count east from 0 to 360.
            east = (lon > 180) & (lon <= 360) & (lon != 181) & (np.abs(lat) <= 90)
            lon[east] = np.round(lon[east] - 360, 10)
            usable |= east
        swapped = (np.abs(lat) > 90) & (np.abs(lat) <= 180) & (lat != 91) & (np.abs(lon) <= 90)
        for fault, rows in (("degrees", (np.abs(lat) > 180) | (np.abs(lon) > 360)), ("swapped", swapped)):
            if rows.any():
                tally.fault(fault, int(rows.sum()), f"lat {lat[rows][0]:g}, lon {lon[rows][0]:g}")
    usable &= (lon != 0) | (lat != 0)  # A receiver without a fix reports zeros.
    return np.where(usable, lon, np.nan), np.where(usable, lat, np.nan)


def _fill_motion(messages: np.ndarray, cells: dict[str, pa.Array], unit: str, real: np.ndarray, tally: Tally) -> None:
    messages["speed_kn"] = messages["course_deg"] = np.nan
    if "speed_kn" in cells:
        speed = _number(cells["speed_kn"], real, "speed", tally)
        if unit != "kn":
            speed = np.round(speed * KNOTS_PER_UNIT[unit], 6)
        fast = np.flatnonzero(speed > 50)
        speed[fast[np.isin(np.round(speed[fast], 3), NOISE_SPEEDS_KN)]] = np.nan
        messages["speed_kn"] = np.where((speed >= 0) & (speed < 102.15), speed, np.nan)
    if "course_deg" in cells:
        course = to_numbers(cells["course_deg"])[0]
        messages["course_deg"] = np.where((course >= 0) & (course < 360), course, np.nan)


def _implied(messages: np.ndarray, offsets: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The messages without a position that a cleaned file records beside its rows, and the row of each."""
    lists = pc.split_pattern(pc.utf8_ltrim(trimmed(offsets), "'"), " ")
    rows = pc.list_parent_indices(lists).to_numpy()
    heard = messages[rows]
    heard["time_s"] = np.round(heard["time_s"] + to_numbers(lists.flatten())[0], 6)
    heard["lon"] = heard["lat"] = np.nan
    heard["table"] = IMPLIED
    timed = (heard["time_s"] >= EARLIEST_S) & (heard["time_s"] < LATEST_S)
    return heard[timed], rows[timed]


def _are_dates(times: pa.Array, row: int) -> bool:
    """Whether no cell has a time of day. One without proves nothing: a spreadsheet may write midnight so."""
    bare = re.fullmatch(r"\d+[-/.]\d+[-/.]\d+|\d{8}", str(times[row]).strip())
    return bool(bare) and not pc.any(pc.match_substring_regex(to_text(times), r"\d[:h]\d")).as_py()


def _says_ais(types: pa.Array, ids: pa.DictionaryArray, table: Heading, layout: Layout) -> np.ndarray:
    """For each row, whether its `type` is shown to be AIS's: it says so, or the id is that of a base station, an aid
    to navigation or an aircraft. A base station's may have lost its zeros, which only a column of MMSIs excuses."""
    heading = table.header[layout.places["vessel_id"]] if "vessel_id" in layout.places else ""
    zeros = "(00)?" if re.search("mmsi|ssvid", heading.lower()) else "00"
    station = pc.match_substring_regex(ids.dictionary, rf"^({zeros}[2-7]\d{{6}}|99\d{{7}}|111\d{{6}})$")
    kinds = encoded(types, trimmed)
    return _has(ids, station) | _has(kinds, pc.starts_with(kinds.dictionary, "AIS", ignore_case=True))


def to_rows(chunk: Chunk, table: Heading, layout: Layout, number: int, file_stem: str) -> Rows:
    """Convert the columns that `layout` names, which `chunk` holds in the same order."""
    cells = dict(zip(layout.places, chunk.columns, strict=False))
    count, tally = len(chunk.columns[0]), Tally()
    if chunk.malformed:
        tally.fault("malformed", len(chunk.malformed), chunk.malformed[0])
        tally.dropped["malformed"] = len(chunk.malformed)
    ids = _ids(cells, table, file_stem, count)
    if layout.id_in_doubt and len(ids.dictionary) == count > 2:
        raise InputError(
            f"{table.name}: the column id differs in every row, so it may not be the vessel's. "
            "Name the vessel's column, even if it is that one, with --column vessel_id=NAME."
        )
    times = time_cells(cells)
    messages = np.empty(count, MESSAGE)
    messages["time_s"] = time_s = to_seconds(times, layout.time_format, layout.timezone, table.name)
    named, timed = _has(ids, ids.dictionary.is_valid()), (time_s >= EARLIEST_S) & (time_s < LATEST_S)

    # Blank rows, and the header again where files were joined end to end, are no rows of data.
    real = np.ones(count, bool)
    if len(untimed := np.flatnonzero(~timed)):
        text, lat = trimmed(times.take(untimed)), trimmed(cells["lat"].take(untimed))
        written = text.is_valid().to_numpy(zero_copy_only=False)
        heading = pc.equal(lat, table.header[layout.places["lat"]]).fill_null(False).to_numpy(zero_copy_only=False)
        real[untimed] = ~heading & (written | named[untimed] | lat.is_valid().to_numpy(zero_copy_only=False))
        if (unread := written & real[untimed] & named[untimed] & np.isnan(time_s[untimed])).any():
            tally.fault("time", int(unread.sum()), text[unread.argmax()])
    if timed.any() and _are_dates(times, int(timed.argmax())):
        tally.fault("clock", int(timed.sum()), times[timed.argmax()])
    tally.rows = int(real.sum()) + len(chunk.malformed)

    found = {name: encoded(cells[name], tidy) for name, tidy in labels.TIDY.items() if name in cells}
    vessel = np.ones(count, bool)
    for name in found.keys() & {"transponder", "message_type"}:
        other = _has(found[name], pc.equal(found[name].dictionary, labels.NOT_A_VESSEL))
        if name == "message_type" and layout.type_in_doubt and other.any():
            other &= _says_ais(cells[name], ids, table, layout)
            classes = found[name].dictionary
            classes = pc.if_else(pc.equal(classes, labels.NOT_A_VESSEL), None, classes)
            found[name] = pa.DictionaryArray.from_arrays(found[name].indices, classes)
        vessel &= ~other
    if layout.transponder:
        found.setdefault("transponder", _constant(layout.transponder, count))
    if "message_type" in found:
        found.setdefault("transponder", found["message_type"])
    keep = real
    for reason, passed in (("no id", named), ("not a vessel", vessel), ("no time", timed)):
        tally.dropped[reason] = int((keep & ~passed).sum())
        keep = keep & passed

    messages["lon"], messages["lat"] = _positions(cells, keep, tally)
    _fill_motion(messages, cells, layout.speed_unit, keep, tally)
    messages["table"], messages["receiver"], messages["coarse"] = number, 0, False
    if "message_type" in cells:
        kinds = encoded(cells["message_type"], to_text)
        messages["coarse"] = _has(kinds, pc.match_substring_regex(kinds.dictionary, r"(?i)^\s*(AIS\.)?27\b"))
    if "receiver" in found:
        kinds = pc.index_in(found["receiver"].dictionary, pa.array(RECEIVERS)).fill_null(0)
        messages["receiver"] = kinds.to_numpy()[found["receiver"].indices.to_numpy()]
    described = {name: found[name] for name in LABELS if name in found}
    rows = np.flatnonzero(keep)
    if len(rows) < count:
        messages = messages[rows]
    if "heard_offsets_s" in cells:
        heard, parents = _implied(messages, to_text(cells["heard_offsets_s"]).take(rows))
        messages, rows = np.concatenate([messages, heard]), np.concatenate([rows, rows[parents]])
    if len(rows) != count or not keep.all():
        ids, described = ids.take(rows), {name: values.take(rows) for name, values in described.items()}
    return Rows(messages, ids, described, tally, [column.take(rows) for column in chunk.columns[len(cells) :]])
