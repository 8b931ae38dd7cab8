"""What saved prompts and skills share: their limits, their hash, and the difference between two versions."""

import difflib
import hashlib
from typing import Annotated, NamedTuple

import msgspec

LONGEST_TEXT = 200_000
Content = Annotated[str, msgspec.Meta(max_length=LONGEST_TEXT, pattern=r"\S")]
Note = Annotated[str, msgspec.Meta(max_length=2000)]
Number = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_MARKS = {"+": "added", "-": "removed", " ": "same", "@": "gap"}


class DiffLine(NamedTuple):
    kind: str
    text: str


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def typed(text: str) -> str:
    """A browser sends a form's line breaks as CR LF, which would make every line differ from a text sent by the API."""
    return text.replace("\r\n", "\n")


def diff_lines(old: str, new: str) -> list[DiffLine]:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[3:]
    return [DiffLine(_MARKS[line[0]], "…" if line[0] == "@" else line[1:]) for line in lines]
