"""OTLP's protobuf encoding."""

import base64
import math
from typing import Any

from google.protobuf.message import DecodeError, Message

from decimal_web.errors import Invalid
from decimal_web.text import TOO_MANY_VALUES
from traces.formats.otlp.protobuf_size import has_too_many_values


def read_request(data: bytes, shape: type[Message]) -> Any:
    if has_too_many_values(data, shape.DESCRIPTOR):
        raise Invalid(TOO_MANY_VALUES)
    try:
        return shape.FromString(data)
    except DecodeError as error:
        raise Invalid(f"This is not an OTLP request in protobuf: {error}") from None


def read_attributes(pairs: Any) -> dict[str, Any]:
    # Most values are text or counts, and asking for those outright is quicker than asking which kind a value is.
    return {pair.key: (value := pair.value).string_value or value.int_value or read_value(value) for pair in pairs[:]}


def read_value(value: Any) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [read_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return read_attributes(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case "double_value" if not math.isfinite(value.double_value):
            return str(value.double_value)
        case kind:
            return getattr(value, kind)
