"""Rows from CSV, TSV and xlsx files as people save them: any separator, titles above the header, empty rows."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import IO, NamedTuple

from decimal_web.errors import Invalid
from decimal_web.text import shorten
from traces.formats.files import delimited, workbook
from traces.formats.files.delimited import Record
from traces.formats.files.footers import with_footers_marked

HEADER_SEARCH = 30  # The header is among this many rows with anything in them.
MOST_COLUMNS = 2_000
_NARROWEST_UNKNOWN_HEADER = 3
_DECORATION = re.compile(r"|```(?:csv|tsv)?|:?-{3,}:?")  # Nothing, or Markdown's fence or rule.


class Row(NamedTuple):
    line: int  # Where it starts, from 1. In a workbook, the row's number.
    cells: dict[str, str]  # Trimmed text under every column's key. A workbook's dates are in ISO 8601.
    problem: str = ""  # Why it cannot be used; it has no cells then.


class Table(NamedTuple):
    columns: dict[str, str]  # Each column's key, and its name as written.
    rows: Iterator[Row]
    left_out: str  # Says which other sheets of a workbook hold such a table too, if any do.


class _Header(NamedTuple):
    record: Record
    names: int
    filled: int

    @property
    def merit(self) -> tuple[int, int, int]:
        """A title may hold one telling name too, but is seldom as full as the header."""
        return self.names, self.filled if self.names < 2 else 0, -self.record.line


@lru_cache(maxsize=4_096)
def column_key(name: str) -> str:
    """The same for "Latency (ms)", "latencyMs" and "LATENCY_MS"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def read_table(file: IO[bytes], telling: Container[str], encoding: str = "utf-8") -> Table:
    """`file` is seekable. The header is the row, on any sheet and by any separator, with the most `telling` keys."""
    is_workbook = workbook.is_workbook(file)
    readings = workbook.sheets(file) if is_workbook else delimited.by_each_separator(file, encoding)
    headers = {name: found for name, read in readings.items() if (found := _likeliest_header(read(True), telling))}
    if not headers:
        raise Invalid("The file is empty.")
    best = max(headers, key=lambda name: headers[name].merit)
    header = headers[best].record
    if len(header.cells) > MOST_COLUMNS:
        raise Invalid(f"The table has more than {MOST_COLUMNS:,} columns, which is the limit.")
    columns = _columns(header.cells)
    records = map(_tidied, readings[best](False))
    below = (record for record in records if record.line > header.line and record.cells != header.cells)
    keys = list(columns)
    rows = (_row(record, keys) for record in with_footers_marked(below, headers[best].filled))
    others = [name for name in headers if is_workbook and name != best and headers[name].names == headers[best].names]
    return Table(columns, rows, _unread_sheets(best, others) if others and headers[best].names else "")


def _tidied(record: Record) -> Record:
    """One that holds nothing has no cells."""
    texts = [unicodedata.normalize("NFC", cell.strip()) for cell in record.cells]
    return Record(record.line, [] if all(map(_DECORATION.fullmatch, texts)) else texts, record.problem)


def _likeliest_header(records: Iterable[Record], telling: Container[str]) -> _Header | None:
    headers, fullest = [], 0
    with_anything = (record for record in map(_tidied, records) if record.cells or record.problem)
    for record in islice(with_anything, HEADER_SEARCH):
        names = len({key for cell in record.cells if len(cell) < 100 and (key := column_key(cell)) in telling})
        filled = sum(map(bool, record.cells))
        # Below a row that is as full, and too wide for a title, a lone "user" or "question" is a value.
        is_value = names == 1 and fullest >= max(filled, _NARROWEST_UNKNOWN_HEADER)
        if not record.problem:
            headers.append(_Header(record, 0 if is_value else names, filled))
        fullest = max(fullest, filled)
    return max(headers, key=attrgetter("merit"), default=None)


def _unread_sheets(read: str, others: list[str]) -> str:
    names = shorten(", ".join(f"“{name}”" for name in others), 300)
    return f"Only the sheet “{read}” is read, and not {names}. Put the rows on one sheet, or save each as a file."


def _columns(names: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for number, written in enumerate(names, 1):
        name = written[:200] or f"column {number}"
        key = column_key(name) or f"column_{number}"
        while key in columns:
            key, name = f"{key}_{number}", f"{name} ({number})"
        columns[key] = name
    return columns


def _row(record: Record, keys: list[str]) -> Row:
    line, cells, problem = record
    if not problem and any(cells[len(keys) :]):
        problem = f"It has {len(cells)} cells, and the header has {len(keys)}. Put quotes around text with a separator."
    if problem:
        return Row(line, {}, problem)
    return Row(line, dict(zip(keys, cells + [""] * (len(keys) - len(cells)), strict=False)))
