"""CSV, TSV and spreadsheets, as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.csv

from darkwake.files import InputError
from darkwake.tracks.reading.sources import NotTracks, Source
from darkwake.tracks.reading.table import CHUNK_ROWS, Chunk, Reading, Table, as_text, ready

HEAD_LINES = 100
"""The header is looked for in this many lines."""
CELL_LINES = 20
"""The most lines that one quoted cell may span."""
SPREADSHEET_BYTES = 200 << 20
_DELIMITERS = "\t;,|"
_SURE_COLUMNS = 4
Recogniser = Callable[[Sequence[str]], int]
"""How many of a row's cells are names of expected columns."""


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _find_header(rows: Sequence[Sequence[str]], recognise: Recogniser) -> tuple[tuple[int, int, int], int]:
    """How table-like the rows are, and which is the header: the best recognised, else the first of full width."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [recognise(row) if count > 1 else 0 for row, count in zip(rows, filled, strict=True)]
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count > 1)
    width, agreeing = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
    if max(known, default=0) >= 2:
        return (max(known), agreeing, width), known.index(max(known))
    usual = Counter(count for count in filled if count > 1).most_common(1)
    if 2 * agreeing < sum(map(bool, filled)) - 3 or not usual:  # One column: a delimiter here and there is just text.
        return (0, 0, 0), next((at for at, count in enumerate(filled) if count), 0)
    # The first column may be an index without a heading.
    full = (count > 1 and count + (not row[0].strip()) >= usual[0][0] for row, count in zip(rows, filled, strict=True))
    at = next((at for at, is_full in enumerate(full) if is_full and len(rows[at]) >= min(width, max(filled))), 0)
    return (0, agreeing * (len(rows[at]) == width), width), at


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    width: int
    spaced: bool
    """A space comes between the delimiter and a quote, which Arrow would take for part of the cell."""


def _records(lines: list[str], dialect: _Dialect) -> Iterator[list[str]]:
    """Rows of any length. A quote that is never properly closed is text, and swallows no later line."""
    at = 0
    while at < len(lines):
        if '"' not in lines[at]:
            yield lines[at].split(dialect.delimiter)
            at += 1
            continue
        ahead = (line + "\n" for line in lines[at : at + CELL_LINES])
        reader = csv.reader(ahead, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            row = []
        swallowed = any("\n" in cell and cell.count(dialect.delimiter) >= dialect.width - 1 > 0 for cell in row)
        if row and (reader.line_num == 1 or (len(row) == dialect.width and not swallowed)):
            at += reader.line_num
        else:
            row = _cells(lines[at], dialect.delimiter)
            row = row if len(row) == dialect.width else lines[at].split(dialect.delimiter)
            at += 1
        yield row


def _parse_ragged(block: bytes, dialect: _Dialect, wanted: Sequence[int]) -> Chunk:
    rows, malformed = [], []
    for row in _records(block.decode().split("\n"), dialect):
        if any(cell.strip() for cell in row[dialect.width :]):
            malformed.append(dialect.delimiter.join(row))
        elif any(row) and not row[0].startswith("# "):
            rows.append(row + [""] * (dialect.width - len(row)))
    return Chunk([as_text([row[at] or None for row in rows]) for at in wanted], malformed)


def _parse(block: bytes, dialect: _Dialect, wanted: Sequence[int]) -> Chunk:
    """Every cell as text: a reader that guesses types loses leading zeros and misreads dates."""
    names = [str(at) for at in wanted]
    if dialect.spaced:
        return _parse_ragged(block, dialect, wanted)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=[str(at) for at in range(dialect.width)], use_threads=False, block_size=len(block) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=dialect.delimiter),
            pyarrow.csv.ConvertOptions(
                include_columns=list(dict.fromkeys(names)),
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return _parse_ragged(block, dialect, wanted)
    if b'"' in block and len(table) < block.count(b"\n") + (not block.endswith(b"\n")):
        return _parse_ragged(block, dialect, wanted)
    return Chunk([table[name].chunk(0) if len(table) else as_text([]) for name in names])


def _whole_rows(blocks: Iterator[bytes], skip_lines: int) -> Iterator[bytes]:
    """The blocks after the header, each cut outside any quoted cell."""
    rest = b""
    for block in blocks:
        while skip_lines and block:
            block, skip_lines = block.partition(b"\n")[2], skip_lines - 1
        block, rest = rest + block, b""
        if b'"' in block and block.count(b'"') % 2 and block.endswith(b"\n"):
            cut = len(block)
            for _ in range(CELL_LINES):
                cut = block.rfind(b"\n", 0, max(cut - 1, 0)) + 1
                if block.count(b'"', cut) % 2:
                    block, rest = block[:cut], block[cut:]
                    break
        if block:
            yield block
    if rest:
        yield rest


def open_delimited(source: Source, head: str, encoding: str | None, recognise: Recogniser) -> Table:
    """The table in a text file that starts with `head`, whatever its delimiter and the lines above its header."""
    lines = re.split(r"\r\n|\r|\n", head, maxsplit=HEAD_LINES)[:HEAD_LINES]
    shown = ["" if re.match(r'"?sep=', line, re.IGNORECASE) else line for line in lines]
    for rows in (shown[:1], shown):  # Nearly always, the first line settles it.
        found = {mark: _find_header([_cells(line, mark) for line in rows], recognise) for mark in _DELIMITERS}
        delimiter = max(found, key=lambda mark: found[mark][0])
        (known, *_), at = found[delimiter]
        if known >= _SURE_COLUMNS:
            break
    header = [cell.strip() for cell in _cells(shown[at], delimiter)]
    body = [row for line in shown[at + 1 : -1] if any(row := _cells(line, delimiter))]
    if body and all(len(row) == len(header) + 1 for row in body):
        if not any(row[-1] for row in body):
            header.append("")
        elif len({row[0] for row in body if row[0].isdigit()}) == len(body) and lines[at + 1].startswith('"'):
            header.insert(0, "")  # R writes row names without a heading.
    spaced = bool(re.search(rf'[{delimiter}] +"[^"{delimiter}\n]', "\n".join(lines[at:])))
    dialect = _Dialect(delimiter, len(header), spaced)
    even = all(len(row) >= len(header) for row in body)

    def read(wanted: Sequence[int]) -> Reading:
        for block in _whole_rows(source.lines(encoding), at + 1):
            last = block[block.rfind(b"\n") + 1 :].decode()
            cells = _cells(last, delimiter)
            is_row = re.match(r'"?\d', last) or (sum(map(bool, cells)) > 1 and re.search(r"\d[-/:.]\d", last))
            if even and is_row and (len(cells) < len(header) or last.count('"') % 2):
                raise InputError(
                    f"{source.name} is truncated: it stops in the middle of the row {last[:80]!r}. "
                    "Download or export it again, or delete that row."
                )
            yield partial(_parse, block, dialect, wanted)

    return Table(source.name, header, read)


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _read_sheet(rows: Sequence[Sequence[object]], wanted: Sequence[int]) -> Reading:
    for start in range(0, len(rows), CHUNK_ROWS):
        part = rows[start : start + CHUNK_ROWS]
        yield ready(Chunk([as_text([_cell_text(row[at]) or None for row in part]) for at in wanted]))


def open_spreadsheet(source: Source, recognise: Recogniser) -> list[Table]:
    """A table for each sheet that has any cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    with source.open() as stream:
        content = stream.read(SPREADSHEET_BYTES + 1)
    if len(content) > SPREADSHEET_BYTES:
        raise InputError(f"{source.name} is over the {SPREADSHEET_BYTES >> 20} MB limit for spreadsheets. Save as CSV.")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}
    except CalamineError as error:
        kind = InputError if source.plain_name.suffix.lower().startswith((".xls", ".ods")) else NotTracks
        raise kind(f"{source.name} is not a readable spreadsheet ({error}). Save it again as xlsx or CSV.") from error
    tables = []
    for name, rows in sheets.items():
        if head := [[_cell_text(cell).strip() for cell in row] for row in rows[:HEAD_LINES]]:
            at = _find_header(head, recognise)[1]
            label = source.name if len(sheets) == 1 else f"{source.name} (sheet {name})"
            tables.append(Table(label, head[at], partial(_read_sheet, rows[at + 1 :])))
    if not tables:
        raise NotTracks(f"{source.name} is empty. Export it again.")
    return tables
