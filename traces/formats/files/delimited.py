"""Records from text with separators. A stray quote costs one row, and not the rest of the file."""

import csv
import io
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

from decimal_web.limits import MIB, TRACE_BYTES
from traces.formats.files.text import skip_rest_of_line, text_of

SEPARATORS = ",;\t|"
_GLANCE = MIB
csv.field_size_limit(2 * TRACE_BYTES)


class Record(NamedTuple):
    line: int
    cells: list[str]
    problem: str = ""


# Reads a table from its start. Its argument says whether a glance at the top is enough.
Reading = Callable[[bool], Iterator[Record]]


def by_each_separator(file: IO[bytes], encoding: str) -> dict[str, Reading]:
    return {separator: partial(_read, file, encoding, separator) for separator in SEPARATORS}


def _read(file: IO[bytes], encoding: str, separator: str, glance: bool) -> Iterator[Record]:
    with text_of(file, encoding) as text:
        yield from _records(_Lines(io.StringIO(text.read(_GLANCE)) if glance else text), separator)


class _Lines:
    """Lines for the CSV reader, which remembers those of the current record so that they can be read again."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._again: deque[str] = deque()
        self.taken: list[str] = []
        self.size = 0

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else self._text.readline(TRACE_BYTES + 1)
        if not line:
            raise StopIteration
        self.taken.append(line)
        self.size += len(line)
        if self.size > TRACE_BYTES:
            skip_rest_of_line(self._text, line)
            raise csv.Error
        return line

    def begin_record(self) -> bool:
        """Whether the record is being read for the first time."""
        self.taken, self.size = [], 0
        return not self._again

    def give_back_all_but_first(self) -> None:
        self._again.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def _records(lines: _Lines, separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    while True:
        first_time = lines.begin_record()
        try:
            record = Record(number, next(reader))
        except StopIteration:
            return
        except csv.Error:
            if first_time:  # Only once, or a file full of stray quotes would take quadratic time.
                lines.give_back_all_but_first()
            record = _salvaged(number, lines.taken, separator)
        yield record
        number += len(lines.taken)


def _salvaged(number: int, lines: list[str], separator: str) -> Record:
    if len(lines) > 1:
        return Record(number, [], f"A quote is not closed properly, between here and line {number + len(lines) - 1}.")
    if len(lines[0]) > TRACE_BYTES:
        return Record(number, [], f"The row is larger than {TRACE_BYTES // MIB} MiB, which is the limit.")
    if separator == "\t":  # Most programs that write tabs give quotes no meaning.
        return Record(number, lines[0].split("\t"))
    if lines[0].count('"') % 2:
        return Record(number, [], 'A quote is not closed. Inside quoted text, write a quote twice ("").')
    loose = next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    # Spaces after a closing quote do no harm; text there means that the quotes are part of the cell.
    bare = lines[0].split(separator)
    return Record(number, bare if len(bare) == len(loose) and '" ' + separator not in lines[0] else loose)
