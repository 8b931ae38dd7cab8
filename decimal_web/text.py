"""Users' text and JSON, made safe to store."""

import json
import re
from collections.abc import Callable, Container
from typing import Annotated, Any

import msgspec

from decimal_web.errors import Invalid
from decimal_web.limits import JSON_DEPTH, NAME_LENGTH, VALUES_PER_REQUEST

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=NAME_LENGTH, pattern=r"\S")]

REPLACEMENT = "\ufffd"
TOO_MANY_VALUES = f"It holds more than {VALUES_PER_REQUEST:,} values, which is the limit. Send it in parts."

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOO_MANY_VALUES = re.compile(rf'(?:(?:[^",\[{{]++|{_STRING})*+[,\[{{]){{{VALUES_PER_REQUEST}}}+')
_UP_TO_A_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|{_STRING})*+(?:([\[{{])|[\]}}])')
# In these two, whole runs of good text are matched first, so that the group holds only the escape to replace.
_HALF, _PAIR = r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}", r"\\u[dD][89abAB]..\\u[dD][c-fC-F].."
_SURROGATE_ESCAPES = re.compile(rf"(?:[^\\]++|{_PAIR}|\\[^u]|\\u(?![dD][89a-fA-F]))++|({_HALF})")
_NUL_ESCAPES = re.compile(r"(?:[^\\]++|\\[^u]|\\u(?!0000))++|(\\u0000)")
_decode = json.JSONDecoder(parse_constant=str).decode


class TooDeep(Invalid):
    def __init__(self) -> None:
        super().__init__(f"The JSON is nested more than {JSON_DEPTH} levels deep, which is the limit.")


def without_nul(text: str) -> str:
    """PostgreSQL stores no NUL in a text column."""
    return text.replace("\0", REPLACEMENT)


def parse_json(data: bytes | str, *, keep_nul: bool = True) -> Any:
    """JSON as Python's own `json` writes it. NaN and Infinity become text, and half an emoji becomes U+FFFD."""
    text = _decoded(data)
    if _has_too_many_values(text):
        raise Invalid(TOO_MANY_VALUES)
    if not keep_nul and "\\u0000" in text:
        text = _NUL_ESCAPES.sub(lambda match: REPLACEMENT if match[1] else match[0], text)
    if "\\ud" in text or "\\uD" in text:
        text = _SURROGATE_ESCAPES.sub(lambda match: REPLACEMENT if match[1] else match[0], text)
    try:
        return _decode(text)
    except RecursionError:
        raise TooDeep from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {error}") from None


def parse_batch(data: bytes) -> Any:
    """As `parse_json`, but an item too deep for Python's parser spoils no other. Give each item to `check_depth`."""
    try:
        return parse_json(data)
    except TooDeep:
        return parse_json(_cut_below(2 * JSON_DEPTH, _decoded(data)))


def _decoded(data: bytes | str) -> str:
    return data if isinstance(data, str) else data.decode("utf-8-sig", errors="replace")


def _has_too_many_values(text: str) -> bool:
    """Commas and opening brackets stand for values. The slow count, which leaves out those in strings, comes last."""
    return (
        len(text) > VALUES_PER_REQUEST
        and sum(map(text.count, ",[{")) >= VALUES_PER_REQUEST
        and bool(_TOO_MANY_VALUES.match(text))
    )


def _cut_below(level: int, text: str) -> str:
    """Empties the arrays and objects at that level."""
    kept, start, position, depth = [], 0, 0, 0
    while depth >= 0 and (bracket := _UP_TO_A_BRACKET.match(text, position)):
        position = bracket.end()
        if depth == level - 1 and bracket[1]:
            kept.append(text[start:position])
        elif depth == level and not bracket[1]:
            start = position - 1
        depth += 1 if bracket[1] else -1
    return "".join([*kept, text[start:]]) if depth < level else text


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
    raise TooDeep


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


def rollup_name(name: str) -> str:
    """An environment or a version in 255 bytes, so that a rollup's key fits PostgreSQL's limit on an index entry."""
    data = without_nul(name).encode()
    return (data if len(data) <= NAME_LENGTH else data[: NAME_LENGTH - 3] + "…".encode()).decode(errors="ignore")


def convert(value: Any, shape: Any, *, strict: bool = True) -> Any:
    """`value` as the msgspec type `shape`, or a refusal that names the field and the cause."""
    try:
        return msgspec.convert(value, shape, strict=strict)
    except msgspec.ValidationError as error:
        raise Invalid(str(error).replace("`$.", "`")) from None
