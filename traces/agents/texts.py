"""What saved prompts and skills share: their limits and their hash."""

import hashlib
from typing import Annotated

import msgspec

LONGEST_TEXT = 200_000
Content = Annotated[str, msgspec.Meta(max_length=LONGEST_TEXT, pattern=r"\S")]
Note = Annotated[str, msgspec.Meta(max_length=2000)]
Number = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def typed(text: str) -> str:
    """A browser sends a form's line breaks as CR LF, which would make every line differ from a text sent by the API."""
    return text.replace("\r\n", "\n")
