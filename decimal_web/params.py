"""Fills a handler's parameters from a request, by their names. Pages and endpoints share it.

`request` and `caller` are passed as they are. `query`, `form` and `body` are converted to their annotations, from the
query string, a posted form and a JSON body. Any other parameter comes from the path.
"""

from functools import cache
from typing import Any, get_type_hints

import msgspec
from django.http import HttpRequest, QueryDict
from django.urls import register_converter
from django.urls.converters import IntConverter, StringConverter

from decimal_web.accounts.access import Caller, Handler
from decimal_web.bodies import read_body
from decimal_web.text import check_depth, convert, parse_json, without_nul


class NameConverter(StringConverter):
    """`<name:...>`: a user's name for something, which may hold slashes and line breaks."""

    regex = r"[\s\S]+"


class KeyConverter(IntConverter):
    """`<key:...>`: a number that fits an integer column."""

    regex = "[0-9]{1,18}"


class TraceIdConverter(StringConverter):
    """`<trace:...>`: a trace's id or its beginning, and so never a word such as `stats`."""

    regex = "[0-9a-fA-F-]{8,36}"


register_converter(NameConverter, "name")
register_converter(KeyConverter, "key")
register_converter(TraceIdConverter, "trace")


@cache
def hints_of(handler: Handler) -> dict[str, Any]:
    return get_type_hints(handler, include_extras=True)


def call_handler(handler: Handler, request: HttpRequest, caller: Caller, path_values: dict[str, Any]) -> Any:
    hints = hints_of(handler)
    values = {name: without_nul(value) if isinstance(value, str) else value for name, value in path_values.items()}
    if "request" in hints:
        values["request"] = request
    if "caller" in hints:
        values["caller"] = caller
    if "query" in hints:
        values["query"] = from_fields(request.GET, hints["query"])
    if "form" in hints:
        values["form"] = from_fields(request.POST, hints["form"])
    if "body" in hints:
        values["body"] = from_json(read_body(request), hints["body"])
    return handler(**values)


def from_fields(fields: QueryDict, shape: Any) -> Any:
    """An empty field counts as absent, as a form's "Any" choice does. A checkbox needs `value="true"`."""
    lists = _list_fields(shape)
    values: dict[str, Any] = {}
    for name, texts in fields.lists():
        if given := [without_nul(text) for text in texts if text]:
            values[name] = given if name in lists else given[-1]
    return convert(values, shape, strict=False)


def from_json(data: bytes, shape: Any) -> Any:
    """An empty body counts as `{}`: the client sends some POSTs so."""
    value = parse_json(data, keep_nul=False) if data.strip() else {}
    check_depth(value)
    return convert(value, shape)


@cache
def _list_fields(shape: Any) -> set[str]:
    info = msgspec.inspect.type_info(shape)
    assert isinstance(info, msgspec.inspect.StructType)
    return {field.encode_name for field in info.fields if isinstance(field.type, msgspec.inspect.CollectionType)}
