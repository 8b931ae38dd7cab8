"""OTLP's JSON encoding, as structs that have the protobuf messages' field names.

Protobuf's own JSON parser is no use here: it reads the hex ids as base64, and is ten times slower.
"""

from typing import Any

import msgspec

from decimal_web.errors import Invalid

_ERROR_NAMES = {"STATUS_CODE_ERROR": 2, "2": 2}


class Wire(msgspec.Struct, rename="camel", gc=False):
    pass


class KeyValue(Wire):
    key: str = ""
    value: AnyValue | None = None


class ValueList(Wire):
    values: list[AnyValue] = []


class KeyValueList(Wire):
    values: list[KeyValue] = []


class AnyValue(Wire):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | float | None = None
    double_value: int | float | str | None = None  # "NaN" and "Infinity" stay text.
    bytes_value: str | None = None
    array_value: ValueList | None = None
    kvlist_value: KeyValueList | None = None


class Attributed(Wire):
    attributes: list[KeyValue] = []


class Named(Attributed):
    name: str = ""


class Event(Named):
    time_unix_nano: int | float = 0


class Link(Attributed):
    trace_id: str = ""
    span_id: str = ""


class Status(Wire):
    code: int | str = 0
    message: str = ""

    def __post_init__(self) -> None:
        self.code = _ERROR_NAMES.get(self.code, 0) if isinstance(self.code, str) else self.code


class Span(Link):
    name: str = ""
    parent_span_id: str = ""
    flags: int = 0
    kind: int | str = 0
    start_time_unix_nano: int | float = 0
    end_time_unix_nano: int | float = 0
    status: Status = msgspec.field(default_factory=Status)
    events: list[Event] = []
    links: list[Link] = []


class LogRecord(Link):
    event_name: str = ""
    time_unix_nano: int | float = 0
    observed_time_unix_nano: int | float = 0
    body: AnyValue | None = None


class ScopeGroup(Wire):
    scope: Named = msgspec.field(default_factory=Named)
    spans: list[Span] = []
    log_records: list[LogRecord] = []


class ResourceGroup(Wire):
    resource: Attributed = msgspec.field(default_factory=Attributed)
    scope_spans: list[ScopeGroup] = []
    scope_logs: list[ScopeGroup] = []


class Request(Wire):
    resource_spans: list[ResourceGroup] = []
    resource_logs: list[ResourceGroup] = []


def read_request(document: Any) -> Request:
    try:
        return msgspec.convert(document, Request, strict=False)
    except msgspec.ValidationError:
        pass
    try:
        return msgspec.convert(_without_nulls(document), Request, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"This is not an OTLP request: {error}") from None


def read_attributes(pairs: list[KeyValue]) -> dict[str, Any]:
    return {pair.key: read_value(pair.value) for pair in pairs}


def read_value(value: AnyValue | None) -> Any:
    if value is None:
        return None
    if value.array_value is not None:
        return [read_value(item) for item in value.array_value.values]
    if value.kvlist_value is not None:
        return read_attributes(value.kvlist_value.values)
    for plain in (value.string_value, value.int_value, value.double_value, value.bool_value):
        if plain is not None:
            return plain
    return value.bytes_value


def _without_nulls(value: Any) -> Any:
    """In protobuf's JSON, null stands for a field's default. Few senders write it, so it is not looked for at first."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
