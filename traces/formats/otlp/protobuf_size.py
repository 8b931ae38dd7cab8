"""Counts a message's fields ahead of the parser, which has no limit and makes 150 bytes of an empty span's two."""

from functools import cache

from google.protobuf.descriptor import Descriptor

from decimal_web.limits import VALUES_PER_REQUEST

_VARINT, _LENGTH_FIRST = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}  # By wire type.


def has_too_many_values(data: bytes, shape: Descriptor) -> bool:
    position, left = 0, VALUES_PER_REQUEST
    inside = [(len(data), _messages_in(shape))]
    while 0 < left < len(data) - position:  # A value takes at least a byte, so a small request is not read at all.
        while position >= inside[-1][0]:
            inside.pop()
        tag, position = _varint(data, position)
        left -= 1
        if tag & 7 == _LENGTH_FIRST:
            length, position = _varint(data, position)
            if (message := inside[-1][1].get(tag >> 3)) and length:
                inside.append((position + length, _messages_in(message)))
            else:
                position += length
                left -= not length  # As in JSON, where `{},` counts twice.
        elif tag & 7 == _VARINT:
            _, position = _varint(data, position)
        else:
            position += _FIXED_BYTES.get(tag & 7, 0)
    return left <= 0


@cache
def _messages_in(shape: Descriptor) -> dict[int, Descriptor]:
    return {field.number: field.message_type for field in shape.fields if field.message_type}


def _varint(data: bytes, position: int) -> tuple[int, int]:
    if position < len(data) and data[position] < 128:
        return data[position], position + 1
    number = shift = 0
    for byte in data[position : position + 10]:
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            break
    return number, position + shift // 7
