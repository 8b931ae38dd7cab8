"""A file's bytes as text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from decimal_web.errors import Invalid
from decimal_web.text import shorten


class WrongEncoding(Invalid):
    pass


@contextmanager
def text_of(file: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    """From the file's start, with every kind of line end as a line feed. The file stays open."""
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except LookupError, ValueError:
        raise Invalid(f"There is no text encoding named {shorten(encoding, 50)}. Try cp1252 or utf-16.") from None
    try:
        yield text
    except UnicodeError:
        raise WrongEncoding(
            f"The file is not {encoding.upper()} text. Save it as UTF-8 or xlsx, or choose its `encoding` "
            "(--encoding). Excel's plain CSV is cp1252 in Western languages, and its Unicode text is utf-16."
        ) from None
    finally:
        if not file.closed:
            text.detach()


def skip_rest_of_line(text: IO[str], begun: str) -> None:
    while begun and not begun.endswith("\n"):
        begun = text.readline(io.DEFAULT_BUFFER_SIZE)
