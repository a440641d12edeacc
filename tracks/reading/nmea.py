"""Raw AIS sentences, with the times that a receiver's log puts around them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, islice

import pyarrow as pa
import pyarrow.compute as pc

from darkwake.files import InputError
from darkwake.tracks.reading import reports
from darkwake.tracks.reading.sources import Source
from darkwake.tracks.reading.table import Chunk, Reading, Table, as_text, ready

SENTENCE = re.compile(r"![A-Z-]{2}VD[MO],(\d),(\d),(\d*),(\w?),[^*\s]*\*[0-9A-Fa-f]{2}")
HEADER = ["mmsi", "timestamp", "lon", "lat", "speed_kn", "course_deg", "shipname", "ship_type", "message_type"]
_ATTRIBUTES = ["lon", "lat", "speed", "course", "shipname", "ship_type"]
_ABOUT_SENDER = {1, 2, 3, 5, 18, 19, 24, 27}
"""Other types of message may give a position too, but that of a weather station or an area."""
_TAG_TIME = re.compile(r"[\\,]c:(\d+(?:\.\d+)?)")
_TAG_GROUP = re.compile(r"[\\,]g:\d+-\d+-(\d+)")
_GATEHOUSE = re.compile(r"\$PGHP,1," + r"(\d+)," * 7)
_LOGGED_TIME = re.compile(
    r"\d{1,4}[-/.]\d\d[-/.]\d{2,4}[ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?"
    r"|\b[12]\d{9}(\d{3,4}|\.\d+)?\b"
)
_REPORT = re.compile(
    r"![A-Z-]{5},1,1,[0-9]*,[A-Z0-9]?,"
    rf"[{reports.FIRST_CHARACTERS}][0-W`-w]{{{reports.LENGTH - 1}}},0\*[0-9A-Fa-f]{{2}}"
)
_CHUNK_MESSAGES = 20_000
Message = tuple[str | None, list[str]]
"""A time, and the sentences of one message."""


def _time_on(line: str, sentence: re.Match[str]) -> str | None:
    """From the tag block, else from a time that a logger wrote before or after the sentence."""
    before = line[: sentence.start()]
    if tag := _TAG_TIME.search(before):
        return tag[1]
    logged = _LOGGED_TIME.search(before.partition("\\")[0]) or _LOGGED_TIME.search(line, sentence.end())
    return logged[0] if logged else None


def _messages(source: Source, encoding: str | None) -> Iterator[Message]:
    """Each message's time and sentences. A line that is no sentence, or a message that lacks a part, comes too."""
    announced = None
    waiting: dict[tuple[str, ...], Message] = {}
    for block in source.lines(encoding):
        for line in block.decode().split("\n"):
            sentence = SENTENCE.search(line)
            if sentence is None:
                if stamp := _GATEHOUSE.search(line):
                    announced = "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z".format(*map(int, stamp.groups()))
                elif "!" in line:
                    yield None, [line]
                continue
            time, announced = _time_on(line, sentence) or announced, None
            parts, part, serial, channel = sentence.groups()
            if parts == "1":
                yield time, [sentence[0]]
                continue
            group = _TAG_GROUP.search(line, 0, sentence.start())
            key = (group[1],) if group else (parts, serial, channel)
            if part == "1" and key in waiting:
                yield waiting.pop(key)
            first_time, sentences = waiting.pop(key, (None, []))
            message = first_time or time, [*sentences, sentence[0]]
            if part == parts:
                yield message
            else:
                waiting[key] = message
    yield from waiting.values()


def _report_columns(times: list[str | None], sentences: list[str]) -> tuple[dict[str, pa.Array], list[str]]:
    """The intact position reports as columns, and the others."""
    intact = reports.checksums_hold(sentences)
    fields = reports.decode([sentence[-5 - reports.LENGTH : -5] for sentence in sentences])
    columns = {name: pa.array(fields[name][intact]) for name in HEADER if name in fields}
    columns["mmsi"] = pc.utf8_lpad(columns["mmsi"].cast(pa.string()), 9, "0")
    return columns | {"timestamp": as_text(times).filter(intact)}, list(compress(sentences, ~intact))


def _other_columns(messages: list[Message]) -> tuple[dict[str, pa.Array], list[str]]:
    """The messages that pyais can decode as columns, and the first sentence of each other one."""
    import pyais
    from pyais.exceptions import AISBaseException

    rows, malformed = [], []
    for time, sentences in messages:
        try:
            message = pyais.decode(*sentences, error_if_checksum_invalid=True)
        except (AISBaseException, ValueError, IndexError):
            malformed.append(sentences[0])
            continue
        values = [getattr(message, name, None) if message.msg_type in _ABOUT_SENDER else None for name in _ATTRIBUTES]
        values[-1] = values[-1] and int(values[-1])
        rows.append([None if message.mmsi is None else f"{message.mmsi:09}", time, *values, int(message.msg_type)])
    return {name: as_text([row[at] for row in rows]) for at, name in enumerate(HEADER)}, malformed


def _decode(messages: list[Message], wanted: Sequence[int]) -> Chunk:
    times, sentences, others = [], [], []
    for time, parts in messages:
        if _REPORT.fullmatch(parts[0]):
            times.append(time)
            sentences.append(parts[0])
        else:
            others.append((time, parts))
    (first, broken), (second, undecoded) = _report_columns(times, sentences), _other_columns(others)
    columns = [first.get(HEADER[at], pa.nulls(len(first["mmsi"]), pa.string())) for at in wanted]
    columns = [
        pa.concat_arrays([one, second[HEADER[at]].cast(one.type)]) for at, one in zip(wanted, columns, strict=True)
    ]
    return Chunk(columns, broken + undecoded)


def _read(source: Source, encoding: str | None, wanted: Sequence[int]) -> Reading:
    messages, timed = _messages(source, encoding), False
    while part := list(islice(messages, _CHUNK_MESSAGES)):
        if not (timed := timed or any(time for time, _ in part)):
            raise InputError(
                f"{source.name} has AIS sentences but no times, and AIS itself carries no date. Log it with tag blocks "
                "(c:), $PGHP lines, or a time on each line."
            )
        yield ready(_decode(part, wanted))


def open_nmea(source: Source, encoding: str | None) -> Table:
    """A row for each message."""
    return Table(source.name, HEADER, partial(_read, source, encoding))
