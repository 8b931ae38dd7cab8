"""Rows from CSV, TSV and xlsx files as people save them: any separator, titles above the header, empty rows."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import IO, NamedTuple

from decimal_web.errors import Invalid
from traces.formats.files import delimited, workbook
from traces.formats.files.delimited import Record

HEADER_SEARCH = 30  # The header is among this many rows with anything in them.
MOST_COLUMNS = 2_000
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|average|mean):?", re.IGNORECASE)
_FIGURE = re.compile(r"[\d\s.,%+-]*")


class Row(NamedTuple):
    line: int  # Where it starts, from 1. In a workbook, the row's number.
    cells: dict[str, str]  # Trimmed text under every column's key. A workbook's dates are in ISO 8601.
    problem: str = ""  # Why it cannot be used; it has no cells then.


class Table(NamedTuple):
    columns: dict[str, str]  # Each column's key, and its name as written.
    rows: Iterator[Row]


@lru_cache(maxsize=4_096)
def column_key(name: str) -> str:
    """The same for "Latency (ms)", "latencyMs" and "LATENCY_MS"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def read_table(file: IO[bytes], known: Container[str], encoding: str = "utf-8") -> Table:
    """`file` is seekable. The header is the row, on any sheet and by any separator, with the most `known` keys."""
    readings = workbook.sheets(file) if workbook.is_workbook(file) else delimited.by_each_separator(file, encoding)
    headers = [
        (_merit(record.cells, known), -record.line, -index, record)
        for index, read in enumerate(readings)
        for record in islice(_filled(read(True)), HEADER_SEARCH)
        if not record.problem
    ]
    if not headers:
        raise Invalid("The file is empty.")
    *_, index, header = max(headers)
    if len(header.cells) > MOST_COLUMNS:
        raise Invalid(f"The table has more than {MOST_COLUMNS:,} columns, which is the limit.")
    columns = _columns(header.cells)
    below = (record for record in _filled(readings[-index](False)) if record.line > header.line)
    keys = list(columns)
    return Table(columns, (_row(record, keys) for record in below if record.cells != header.cells))


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    for line, cells, problem in records:
        texts = [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
        is_fence = len(texts) == 1 and texts[0] in ("```", "```csv", "```tsv")
        if problem or (any(texts) and not is_fence):
            yield Record(line, texts, problem)


def _merit(cells: list[str], known: Container[str]) -> tuple[int, int]:
    """Where no name is known, the first of the fullest rows is the header."""
    matches = len({key for cell in cells if len(cell) < 100 and (key := column_key(cell)) in known})
    return matches, 0 if matches else sum(map(bool, cells))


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
    if not problem and _is_total(cells):
        problem = "It is a row of totals."
    if problem:
        return Row(line, {}, problem)
    return Row(line, dict(zip(keys, cells + [""] * (len(keys) - len(cells)), strict=False)))


def _is_total(cells: list[str]) -> bool:
    first, *others = filter(None, cells)
    return bool(_TOTAL.fullmatch(first)) and not all(cells) and all(map(_FIGURE.fullmatch, others))
