"""Records from the sheets of an xlsx workbook."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time
from functools import partial
from itertools import islice
from typing import IO, Any

from decimal_web.errors import Invalid, Refusal, TooLarge
from decimal_web.limits import FILE_BYTES, MIB
from traces.formats.files.delimited import Reading, Record

HELD_IN_MEMORY = 128 * MIB  # Sheets are streamed, but not the text and styles that they share.
_MOST_ROWS = 2**20  # Excel's own limit.
_GLANCE = 200
_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"


def is_workbook(file: IO[bytes]) -> bool:
    file.seek(0)
    mark = file.read(4)
    if mark == _OLD_OR_ENCRYPTED:
        raise Invalid("This is an .xls workbook, or one with a password. Save it as a plain xlsx or CSV file.")
    return mark == b"PK\x03\x04"


def sheets(file: IO[bytes]) -> dict[str, Reading]:
    """The visible ones, by name."""
    import openpyxl

    with _refusing_damage(), warnings.catch_warnings(action="ignore"):
        parts = zipfile.ZipFile(file).infolist()
        held = sum(part.file_size for part in parts if not part.filename.startswith(("xl/worksheets/", "xl/media/")))
        if held > HELD_IN_MEMORY or sum(part.file_size for part in parts) > FILE_BYTES:
            raise TooLarge(
                f"The workbook unpacks to more than {HELD_IN_MEMORY // MIB} MiB of text or {FILE_BYTES // MIB:,} MiB "
                "in all, which is the limit. Save it as CSV."
            )
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        return {sheet.title: partial(_read, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _read(sheet: Any, glance: bool) -> Iterator[Record]:
    sheet.reset_dimensions()  # Many programs write them wrong.
    with _refusing_damage():
        for number, values in enumerate(islice(sheet.values, _GLANCE if glance else _MOST_ROWS), 1):
            yield Record(number, [_text(value) for value in values])


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value).lower()


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # openpyxl lets through whatever zip, XML and its own conversions raise.
        raise Invalid("The file is a zip archive, but not an xlsx workbook that can be read.") from error
