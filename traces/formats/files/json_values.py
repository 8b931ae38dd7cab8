"""The objects in a JSON Lines file or a JSON array, one at a time and with the line that each starts on.

A streaming parser would stop at the first fault. Here an object's end is found first, so a bad one costs only itself.
"""

import io
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from decimal_web.errors import Invalid
from decimal_web.limits import MIB, REQUEST_BYTES, VALUES_PER_REQUEST
from decimal_web.text import TOO_MANY_VALUES, parse_json
from traces.formats.files.text import skip_rest_of_line, text_of

TOO_LARGE = f"It is larger than {REQUEST_BYTES // MIB} MiB, which is the limit for one JSON value."
_HEAD = 8_192
_PREAMBLE = r"(?:\s++|(?://|#)[^\n]*+|```\w*+)*+"
_JSON = re.compile(_PREAMBLE + r"(?:\{|\[\s*[{\]])")
_ARRAY = re.compile(_PREAMBLE + r'(?:\{\s*(?:"\w+"\s*:\s*(?:"[^"]*"|[\w.-]+)\s*,\s*)*+"traces"\s*:\s*)?\[')
_INDENTED = re.compile(_PREAMBLE + r"(?=\{[^\n]*+(?<!\})\n[ \t]*[\"}\]]|\{[^\n]*+(?<![},])\n[ \t]+\{)")
_UP_TO_A_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+', re.DOTALL)
_BETWEEN_ITEMS = re.compile(r"[\s,`]*+")


class Value(NamedTuple):
    line: int
    value: Any = None
    problem: str = ""


def is_json(file: IO[bytes], encoding: str) -> bool:
    with text_of(file, encoding) as text:
        return bool(_JSON.match(text.read(_HEAD)))


def read_values(file: IO[bytes], encoding: str = "utf-8") -> Iterator[Value]:
    with text_of(file, encoding) as text:
        head = text.read(_HEAD)
        if opening := _ARRAY.match(head) or _INDENTED.match(head):
            yield from _Items(text, head, opening.end())
        else:
            text.seek(0)
            yield from _lines(text)


def _parsed(line: int, text: str) -> Value:
    try:
        return Value(line, parse_json(text))
    except Invalid as refusal:
        return Value(line, problem=str(refusal).replace("line 1 column", "column"))


def _lines(text: IO[str]) -> Iterator[Value]:
    for number, line in enumerate(iter(lambda: text.readline(REQUEST_BYTES + 1), ""), 1):
        if len(line) > REQUEST_BYTES:
            skip_rest_of_line(text, line)
            yield Value(number, problem=TOO_LARGE)
        elif (bare := line.strip().lstrip("\ufeff").removesuffix(",")) and not bare.startswith(("//", "#", "```")):
            yield _parsed(number, bare)


class _Items:
    """The values that follow one another from a position, whatever lines they span."""

    def __init__(self, text: IO[str], head: str, position: int) -> None:
        self._text, self._buffer = text, head
        self._start, self._line = 0, 1
        self._in_array = head[:position].endswith("[")
        self._move_to(position)

    def __iter__(self) -> Iterator[Value]:
        while mark := self._next_mark():
            line = self._line
            if mark == "]":
                self._move_to(self._start + 1)
                self._in_array = self._next_array()
                continue
            try:
                length = self._length_of_value()
            except Invalid as cause:
                yield Value(line, problem=f"{cause} Nothing after it was read.")
                return
            yield _parsed(line, self._buffer[self._start : self._start + length].rstrip(", \n"))
            self._move_to(self._start + length)
        if self._in_array:
            yield Value(self._line, problem="The file ends before its array does. It may have been cut short.")

    def _next_array(self) -> bool:
        """Move into the array that follows this one, if any, past the rest of the object that held it."""
        if len(self._buffer) - self._start < _HEAD:
            self._read_more()
        opening = _ARRAY.search(self._buffer, self._start, self._start + 1_000)
        if opening and re.match(r"\s*\{", self._buffer[opening.end() : opening.end() + 100]):
            self._move_to(opening.end())
            return True
        self._buffer, self._start, self._text = "", 0, io.StringIO()
        return False

    def _next_mark(self) -> str:
        while True:
            self._move_to(self._end_of(_BETWEEN_ITEMS, self._start))
            if self._start < len(self._buffer) or not self._read_more():
                return self._buffer[self._start : self._start + 1]

    def _length_of_value(self) -> int:
        """To its closing bracket. Something that opens none runs up to the next value that does."""
        length = depth = 0
        for _ in range(VALUES_PER_REQUEST):
            end = self._end_of(_UP_TO_A_BRACKET, self._start + length)
            length, mark = end - self._start, self._buffer[end : end + 1]
            if mark in ("", '"'):
                if len(self._buffer) - self._start > REQUEST_BYTES:
                    raise Invalid(TOO_LARGE)
                if not self._read_more():
                    raise Invalid("The file ends before this value does.")
            elif length and not depth:
                return length
            else:
                depth += 1 if mark in "[{" else -1
                length += 1
                if depth <= 0:
                    return length
        raise Invalid(TOO_MANY_VALUES)

    def _end_of(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self._buffer, position)
        return match.end() if match else position

    def _move_to(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._start, position)
        self._start = position

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._start
        more = self._text.read(max(MIB // 4, held // 2))
        self._buffer, self._start = self._buffer[self._start :] + more, 0
        return bool(more)
