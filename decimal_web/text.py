"""Users' text and JSON, made safe to store."""

import json
import re
from collections.abc import Callable, Container
from typing import Annotated, Any

import msgspec

from decimal_web.errors import Invalid
from decimal_web.limits import JSON_DEPTH, NAME_LENGTH

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=NAME_LENGTH, pattern=r"\S")]

REPLACEMENT = "\ufffd"
TOO_DEEP = f"The JSON is nested more than {JSON_DEPTH} levels deep, which is the limit."
# Escaped backslashes and whole pairs are matched first, so that the group holds only a lone half.
_SURROGATE_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_NUL_ESCAPES = re.compile(r"\\\\|(\\u0000)")
_decode = json.JSONDecoder(parse_constant=str).decode


def without_nul(text: str) -> str:
    """PostgreSQL stores no NUL in a text column."""
    return text.replace("\0", REPLACEMENT)


def parse_json(data: bytes | str, *, keep_nul: bool = True) -> Any:
    """JSON as Python's own `json` writes it. NaN and Infinity become text, and half an emoji becomes U+FFFD."""
    try:
        text = data if isinstance(data, str) else data.decode("utf-8-sig", errors="replace")
        if not keep_nul and "\\u0000" in text:
            text = _NUL_ESCAPES.sub(lambda match: REPLACEMENT if match[1] else match[0], text)
        if "\\ud" in text or "\\uD" in text:
            text = _SURROGATE_ESCAPES.sub(lambda match: REPLACEMENT if match[1] else match[0], text)
        return _decode(text)
    except RecursionError:
        raise Invalid(TOO_DEEP) from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {error}") from None


def check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise Invalid(TOO_DEEP)


def map_text(value: Any, change: Callable[[str], str], keep: Container[str] = ()) -> Any:
    """A copy of a JSON value with `change` applied to its strings, except those directly under a key in `keep`."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_text(item, change, keep) for item in value]
    if isinstance(value, dict):
        return {
            key: item if key in keep and isinstance(item, str) else map_text(item, change, keep)
            for key, item in value.items()
        }
    return value


def as_text(value: Any) -> str:
    """A JSON value as a person would read it: text unquoted, and nothing for null."""
    if value is None:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def convert(value: Any, shape: Any, *, strict: bool = True) -> Any:
    """`value` as the msgspec type `shape`, or a refusal that names the field and the cause."""
    try:
        return msgspec.convert(value, shape, strict=strict)
    except msgspec.ValidationError as error:
        raise Invalid(str(error).replace("`$.", "`")) from None
