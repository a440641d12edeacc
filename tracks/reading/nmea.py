"""Raw AIS sentences, with the times that a receiver's log puts around them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from darkwake.files import InputError
from darkwake.tracks.reading.sources import Source
from darkwake.tracks.reading.table import Chunk, Reading, Table, as_text, ready

SENTENCE = re.compile(r"![A-Z]{2}VD[MO],(\d),(\d),(\d*),(\w?),[^*\s]*\*[0-9A-Fa-f]{2}")
HEADER = ["mmsi", "timestamp", "lon", "lat", "speed_kn", "course_deg", "shipname", "ship_type", "message_type"]
_ATTRIBUTES = ["lon", "lat", "speed", "course", "shipname", "ship_type"]
_TAG_TIME = re.compile(r"[\\,]c:(\d+(?:\.\d+)?)")
_TAG_GROUP = re.compile(r"[\\,]g:\d+-\d+-(\d+)")
_GATEHOUSE = re.compile(r"\$PGHP,1," + r"(\d+)," * 7)
_LOGGED_TIME = re.compile(
    r"\d{1,4}[-/.]\d\d[-/.]\d{2,4}[ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?|\b1\d{9}(\d{3}|\.\d+)?\b"
)
_CHUNK_MESSAGES = 20_000


def _time_on(line: str, sentence: re.Match[str]) -> str | None:
    """From the tag block, else from a time that a logger wrote before or after the sentence."""
    before = line[: sentence.start()]
    if tag := _TAG_TIME.search(before):
        return tag[1]
    logged = _LOGGED_TIME.search(before.partition("\\")[0]) or _LOGGED_TIME.search(line, sentence.end())
    return logged[0] if logged else None


def _messages(source: Source, encoding: str | None) -> Iterator[tuple[str | None, list[str]]]:
    """Each message's time and sentences. A line that is no sentence, or a message that lacks a part, comes too."""
    announced = None
    waiting: dict[tuple[str, ...], tuple[str | None, list[str]]] = {}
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


def _read(source: Source, encoding: str | None, wanted: Sequence[int]) -> Reading:
    import pyais
    from pyais.exceptions import AISBaseException

    rows: list[list[object]] = []
    malformed: list[str] = []
    timed = False

    def chunk() -> Chunk:
        if rows and not timed:
            raise InputError(
                f"{source.name} has AIS sentences but no times, and AIS itself carries no date. Log it with tag blocks "
                "(c:), $PGHP lines, or a time on each line."
            )
        return Chunk([as_text([row[at] for row in rows]) for at in wanted], malformed)

    for time, sentences in _messages(source, encoding):
        try:
            message = pyais.decode(*sentences, error_if_checksum_invalid=True)
        except (AISBaseException, ValueError, IndexError):
            malformed.append(sentences[0])
            continue
        values = [getattr(message, attribute, None) for attribute in _ATTRIBUTES]
        values[-1] = values[-1] and int(values[-1])
        rows.append([None if message.mmsi is None else f"{message.mmsi:09}", time, *values, int(message.msg_type)])
        timed = timed or time is not None
        if len(rows) == _CHUNK_MESSAGES:
            yield ready(chunk())
            rows, malformed = [], []
    yield ready(chunk())


def open_nmea(source: Source, encoding: str | None) -> Table:
    """A row for each message."""
    return Table(source.name, HEADER, partial(_read, source, encoding))
