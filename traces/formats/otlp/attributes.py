"""Reads attributes, any of which may hold a value of any type."""

from functools import lru_cache
from typing import Any

import msgspec

from decimal_web.limits import JSON_DEPTH
from decimal_web.text import as_text
from traces.formats.messages import json_or_text

Attributes = dict[str, Any]


def first(attributes: Attributes, *keys: str) -> Any:
    """The value of the first of the keys that has one."""
    for key in keys:
        if (value := attributes.get(key)) is not None and value != "":
            return value
    return None


def text(attributes: Attributes, *keys: str) -> str:
    for key in keys:
        if (value := attributes.get(key)) is not None and value != "":
            return value if type(value) is str else as_text(value)
    return ""


def amount(attributes: Attributes, *keys: str) -> float | None:
    """A number that is not negative, which some senders write as text."""
    for key in keys:
        value = attributes.get(key)
        if type(value) is str:
            try:
                value = float(value)
            except ValueError:
                continue
        if (type(value) is int or type(value) is float) and 0 <= value < 1e15:
            return value
    return None


def count(attributes: Attributes, *keys: str) -> int | None:
    return None if (value := amount(attributes, *keys)) is None else int(value)


def decoded(value: Any) -> Any:
    """What a JSON attribute holds. Text may arrive quoted, or as it is."""
    if type(value) is not str or value.lstrip()[:1] not in ("{", "[", '"'):
        return value
    if value.count("{") + value.count("[") < JSON_DEPTH:  # Then it cannot be too deep, and the quick parser will do.
        try:
            value = msgspec.json.decode(value)
        except msgspec.DecodeError:
            pass
        else:
            return json_or_text(value) if type(value) is str else value
    return json_or_text(value)


def mapping(value: Any) -> Attributes:
    """The object that a value is, or holds as JSON. Anything else is an empty one."""
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """The list that a value is, or holds as JSON. Anything else is its only item."""
    value = decoded(value)
    return value if isinstance(value, list) else [] if value is None else [value]


def flattened(attributes: Attributes) -> dict[str, list[Attributes]]:
    """The lists that are spelled out in keys: `a.b.0.c = 1` gives `{"a.b": [{"c": 1}]}`."""
    lists: dict[str, dict[int, Attributes]] = {}
    for key, value in attributes.items():
        if place := _place(key):
            name, index, rest = place
            if (items := lists.get(name)) is None:
                lists[name] = {index: {rest: value}}
            elif index in items:
                items[index][rest] = value
            else:
                items[index] = {rest: value}
    return {name: [items[index] for index in sorted(items)] for name, items in lists.items()}


@lru_cache(maxsize=4096)
def _place(key: str) -> tuple[str, int, str] | None:
    words = key.split(".")
    for position, word in enumerate(words):
        if word.isdecimal() and len(word) < 10:
            return ".".join(words[:position]), int(word), ".".join(words[position + 1 :])
    return None
