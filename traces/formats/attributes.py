"""Reads attributes, any of which may hold a value of any type."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from decimal_web.limits import JSON_DEPTH
from decimal_web.text import as_text
from traces.formats.values import json_or_text

Attributes = dict[str, Any]
Names = tuple[str, ...]

_MOST_REMEMBERED, _LONGEST_REMEMBERED = 250, 10_000
_PLACE = re.compile(r"(?:(.*?)\.)??(\d{1,9})(?:\.(.*))?\Z", re.DOTALL)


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


def remembered[T](work_out: Callable[[Names], T]) -> Callable[[Names], T]:
    """For what follows from a span's attribute names, which repeat from span to span. The memory kept is bounded."""
    known: dict[Names, T] = {}

    def recall(names: Names) -> T:
        if (found := known.get(names)) is None:
            found = work_out(names)
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            if sum(map(len, names)) <= _LONGEST_REMEMBERED:
                known[names] = found
        return found

    return recall


def flattened(attributes: Attributes) -> dict[str, list[Attributes]]:
    """The lists that are spelled out in keys: `a.b.0.c = 1` gives `{"a.b": [{"c": 1}]}`."""
    return {
        name: [{rest: attributes[key] for rest, key in item} for item in items]
        for name, items in _lists_in(tuple(attributes)).items()
    }


@remembered
def _lists_in(keys: Names) -> dict[str, list[list[tuple[str, str]]]]:
    """For each item of each list, its fields' names and their keys."""
    lists: dict[str, dict[int, list[tuple[str, str]]]] = {}
    for key in keys:
        if place := _PLACE.match(key):
            lists.setdefault(place[1] or "", {}).setdefault(int(place[2]), []).append((place[3] or "", key))
    return {name: [items[index] for index in sorted(items)] for name, items in lists.items()}
