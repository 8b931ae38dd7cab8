"""Values from a JSON Lines file, or from a file that is one JSON list or object."""

import codecs
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from decimal_web.errors import Invalid
from decimal_web.limits import MIB, REQUEST_BYTES, TRACE_BYTES
from decimal_web.text import check_depth, parse_json


class JsonRow(NamedTuple):
    line: int  # In a list, the item's position. Both count from 1.
    value: Any
    problem: str = ""


def starts_as_json(file: IO[bytes]) -> bool:
    return next(_lines(file), (0, b""))[1].startswith((b"{", b"["))


def read_json_rows(file: IO[bytes]) -> Iterator[JsonRow]:
    """`file` is seekable. Blank lines and `#` comments are skipped, as the decimalai client skips them."""
    first = next(_lines(file), (0, b""))[1]
    if first.startswith(b"[") or first == b"{":
        file.seek(0)
        document = _row(1, file.read(REQUEST_BYTES + 1), REQUEST_BYTES)
        if isinstance(document.value, list):
            yield from (JsonRow(position, value) for position, value in enumerate(document.value, 1))
        else:
            yield document
    else:
        yield from (_row(number, line, TRACE_BYTES) for number, line in _lines(file))


def _lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    file.seek(0)
    for number, line in enumerate(iter(lambda: file.readline(TRACE_BYTES + 1), b""), 1):
        rest = line
        while len(rest) > TRACE_BYTES and not rest.endswith(b"\n"):
            rest = file.readline(TRACE_BYTES + 1)
        text = line if len(line) > TRACE_BYTES else line.removeprefix(codecs.BOM_UTF8).strip()
        if text and not text.startswith(b"#"):
            yield number, text


def _row(line: int, data: bytes, limit: int) -> JsonRow:
    if len(data) > limit:
        return JsonRow(line, None, f"It is larger than {limit // MIB} MiB, which is the limit.")
    try:
        value = parse_json(data.decode("utf-8-sig"), keep_nul=False)
        check_depth(value)
    except UnicodeDecodeError:
        return JsonRow(line, None, "It is cut off, or not UTF-8 text.")
    except Invalid as error:
        cut = "" if data.endswith((b"}", b"]")) or not data.startswith(b"{") else "It looks cut off. "
        return JsonRow(line, None, f"{cut}{error}")
    return JsonRow(line, value)
