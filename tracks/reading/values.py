"""Cells to numbers, ids and labels."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from darkwake.files import InputError

MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "\\n", "-", "--", "?", "<na>", "n.a.", "nd"])
"""Ways to write that a cell has no value, in lower case."""
FORMULA_STARTS = r"'*\s*[=+\-@]|'*[\t\r]"
"""A spreadsheet takes text that starts like this for a formula, so darkwake's CSVs put an apostrophe before it."""
INNER_CELL, INNER_FORMULA = r'[;\t\r\n][\s"]*', r"'*(?:[=+@]|-[^\s;]*[(|])"
"""The same within a cell, where a spreadsheet that splits at semicolons or tabs would start another."""
_DECIMAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_SPACE = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000"
_PART = r"(\d+(?:\.\d+)?)"
_ANGLE = re.compile(
    rf"([NSEWO-])?\s*{_PART}(?:[°º:\s]+(?:{_PART}(?:['\u2032\u2019:\s]+{_PART}?)?)?)?[\"'\u2033\u201d\s]*([NSEWO])?"
)


def is_text(values: pa.Array) -> bool:
    """Whether the column holds text rather than a type of its own."""
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    return not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def to_text(values: pa.Array) -> pa.Array:
    """Any column as text; a list or a structure has none."""
    return pa.nulls(len(values), pa.string()) if pa.types.is_nested(values.type) else values.cast(pa.string())


def trimmed(values: pa.Array) -> pa.Array:
    """Text without the space around it, and null for each way of writing that there is no value."""
    text = pc.utf8_trim(to_text(values), _SPACE)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), MISSING), None, text)


def floats(values: pa.Array) -> np.ndarray:
    """A column of numbers as a float64 array of our own, with NaN for null."""
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False, writable=True)


def try_cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The text as `kind` if every cell is plainly one. Failing is slow in Arrow, so a few cells go first."""
    try:
        text[:64].cast(kind)
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def _typed_number(text: str) -> float:
    """A number with its unit, or an angle in degrees, minutes and seconds."""
    text = text.translate(_FULL_WIDTH)
    if with_unit := re.fullmatch(rf"{_PART}\s*(kn|kts?|knots?|nds?|deg)", text, re.IGNORECASE):
        return float(with_unit[1])
    if not (angle := _ANGLE.fullmatch(text.upper())):
        return np.nan
    before, degrees, minutes, seconds, after = angle.groups()
    if max(float(minutes or 0), float(seconds or 0)) > 60:
        return np.nan
    sign = -1 if {before, after} & set("SWO-") else 1
    return sign * (float(degrees) + float(minutes or 0) / 60 + float(seconds or 0) / 3600)


def to_numbers(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The column's numbers, and the rows whose cell is neither a number nor a way to write that there is none."""
    none = np.empty(0, np.int64)
    if values.type == pa.float32():  # Through text, so that 102.3 stays 102.3.
        values = values.cast(pa.string())
    if not is_text(values):
        return floats(values), none
    if (plain := try_cast(to_text(values), pa.float64())) is not None:
        return floats(plain), none
    if (plain := try_cast(pc.replace_substring(to_text(values), ",", "."), pa.float64())) is not None:
        return floats(plain), none
    text = pc.replace_substring(pc.replace_substring(trimmed(values), ",", "."), "\u2212", "-")
    text = pc.utf8_ltrim(text, "'")
    decimal = pc.match_substring_regex(text, _DECIMAL)
    numbers = floats(pc.if_else(decimal, text, None))
    others = pc.indices_nonzero(pc.invert(decimal)).to_numpy().astype(np.int64)
    numbers[others] = [_typed_number(cell) for cell in text.take(others).to_pylist()]
    return numbers, others[np.isnan(numbers[others])]


def unescaped(text: pa.Array) -> pa.Array:
    """Text without the marks that keep it text in a spreadsheet: an apostrophe before it, or `="..."` around it."""
    if not pc.any(pc.or_(pc.match_substring(text, "'"), pc.starts_with(text, "="))).as_py():
        return text
    text = pc.replace_substring_regex(text, r'^="(\w*)"$', r"\1")
    text = pc.replace_substring_regex(text, f"({INNER_CELL})'({INNER_FORMULA})", r"\1\2")
    return pc.replace_substring_regex(text, rf"^'({FORMULA_STARTS}|\d+$)", r"\1")


def encoded(values: pa.Array, tidy: Callable[[pa.Array], pa.Array]) -> pa.DictionaryArray:
    """The column with each distinct value tidied once. Its indices have no null; its dictionary may."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_nested(values.type) or pa.types.is_null(values.type):
        values = to_text(values)
    codes = pc.dictionary_encode(values, null_encoding="encode")
    return pa.DictionaryArray.from_arrays(codes.indices, tidy(codes.dictionary), safe=False)


def tidy_ids(ids: pa.Array, where: str) -> pa.Array:
    """Ids as text with their leading zeros, less what a spreadsheet or a float column added to an MMSI."""
    if pa.types.is_floating(ids.type):
        if ids.type != pa.float64():
            raise InputError(f"{where} stores ids as 32-bit floats, which lose digits. Export them as text.")
        ids = pa.array([None if value is None else f"{value:.15g}" for value in ids.to_pylist()], pa.string())
    text = to_text(ids)
    if pc.all(pc.ascii_is_decimal(text)).as_py():
        return text
    text = unescaped(trimmed(text))
    for cell in text.filter(pc.match_substring_regex(text, r"^\d[.,]\d{1,7}[eE]\+\d\d$"))[:1].to_pylist():
        raise InputError(
            f"{where} has ids that a spreadsheet has rounded, such as {cell}. Export it again with that column as text."
        )
    text = pc.replace_substring_regex(text, r"^(\d{7,})[.,]0+$", r"\1")
    group = r"[,.' \x{a0}\x{202f}]"
    return pc.replace_substring_regex(text, rf"^(\d{{1,3}}){group}(\d{{3}}){group}(\d{{3}})(?:[.,]00?)?$", r"\1\2\3")
