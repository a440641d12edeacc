"""AIS position reports, decoded and encoded many at once. They are most of any feed; pyais does every other message."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

LENGTH = 28
"""Characters in a report's payload, of six bits each."""
FIRST_CHARACTERS = "123B"
"""Of message types 1, 2 and 3 (class A) and 18 (class B)."""
CLASS_B = 18


class _Field(NamedTuple):
    start_a: int
    start_b: int
    bits: int
    steps: int = 1
    """In one unit."""
    signed: bool = False


_FIELDS = {
    "message_type": _Field(0, 0, 6),
    "mmsi": _Field(8, 8, 30),
    "speed_kn": _Field(50, 46, 10, 10),
    "lon": _Field(61, 57, 28, 600_000, signed=True),
    "lat": _Field(89, 85, 27, 600_000, signed=True),
    "course_deg": _Field(116, 112, 12, 10),
    "heading_deg": _Field(128, 124, 9),
    "second": _Field(137, 133, 6),
}
"""From ITU-R M.1371: where each field starts in a report of each class."""
_NO_STATUS_OR_TURN = (38, 12, 0b1111_1000_0000)
"""Start, bits and value of class A's "not available" navigational status and rate of turn."""


def _window(start: int, bits: int) -> tuple[range, int]:
    """The characters that hold a field, and the bits that follow it in the last of them."""
    last = (start + bits - 1) // 6
    return range(start // 6, last + 1), 6 * (last + 1) - start - bits


def _get(sixes: np.ndarray, start: int, bits: int) -> np.ndarray:
    characters, spare = _window(start, bits)
    value = np.zeros(len(sixes), np.int64)
    for character in characters:
        value = value << 6 | sixes[:, character]
    return value >> spare & (1 << bits) - 1


def _put(sixes: np.ndarray, start: int, bits: int, value: np.ndarray) -> None:
    characters, spare = _window(start, bits)
    value = (value & (1 << bits) - 1) << spare
    for character in reversed(characters):
        sixes[:, character] |= (value & 63).astype(np.uint8)
        value = value >> 6


def decode(payloads: Sequence[str]) -> dict[str, np.ndarray]:
    """The fields of reports, in their units."""
    codes = np.frombuffer("".join(payloads).encode(), np.uint8).reshape(-1, LENGTH) - 48
    sixes = np.where(codes > 40, codes - 8, codes)
    fields = {}
    for name, field in _FIELDS.items():
        as_a, as_b = _get(sixes, field.start_a, field.bits), _get(sixes, field.start_b, field.bits)
        value = np.where(sixes[:, 0] == CLASS_B, as_b, as_a)
        if field.signed:
            value -= (value >> field.bits - 1) << field.bits
        fields[name] = value if field.steps == 1 else np.round(value / field.steps, 6)
    return fields


def encode(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """The payloads of reports with these fields, as rows of bytes."""
    class_b = fields["message_type"] == CLASS_B
    sixes = np.zeros((len(class_b), LENGTH), np.uint8)
    for name, field in _FIELDS.items():
        value = np.round(fields[name] * field.steps).astype(np.int64)
        _put(sixes, field.start_a, field.bits, value * ~class_b)
        _put(sixes, field.start_b, field.bits, value * class_b)
    start, bits, unknown = _NO_STATUS_OR_TURN
    _put(sixes, start, bits, unknown * ~class_b)
    return np.where(sixes < 40, sixes + 48, sixes + 56)


def checksums_hold(sentences: Sequence[str]) -> np.ndarray:
    """Whether each sentence, from its `!` to its checksum, arrived intact."""
    text = np.frombuffer("".join(sentences).encode(), np.uint8)
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    ends, running = np.cumsum(lengths), np.bitwise_xor.accumulate(text)
    stated = np.frombuffer(bytes.fromhex("".join(sentence[-2:] for sentence in sentences)), np.uint8)
    return running[ends - 4] ^ running[ends - lengths] == stated
