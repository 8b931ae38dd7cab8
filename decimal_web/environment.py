"""Reads the `DECIMAL_*` environment variables. An empty one counts as unset, and a bad one is named."""

import os
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from django.core.exceptions import ImproperlyConfigured

Count = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(ge=0)]
Origin = Annotated[str, msgspec.Meta(pattern=r"^https?://[^/?#@\s]+/?$")]
PostgresUrl = Annotated[str, msgspec.Meta(pattern=r"^postgres(ql)?://")]
RedisUrl = Annotated[str, msgspec.Meta(pattern=r"^rediss?://")]
Secret = Annotated[str, msgspec.Meta(min_length=32)]


def setting[T](name: str, default: T, kind: Any = None) -> T:
    """The variable `DECIMAL_{name}`, as `kind`, or else as the type of its default."""
    text = os.environ.get(f"DECIMAL_{name}", "").strip()
    try:
        return msgspec.convert(text, kind or type(default), strict=False) if text else default
    except msgspec.ValidationError as error:
        raise ImproperlyConfigured(f"DECIMAL_{name} is not valid. {error}.") from None


def url(name: str, kind: Any, parse: Callable[[str], object] = lambda text: urlsplit(text).port) -> str:
    """The parser's own complaint is left out, because it may quote a password."""
    text = setting(name, "", kind)
    try:
        if text:
            parse(text)
    except ValueError:
        raise ImproperlyConfigured(
            f"DECIMAL_{name} is not valid. Check its host and port, and percent-encode any password."
        ) from None
    return text


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(setting(name, "UTC")).key
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ImproperlyConfigured(f"DECIMAL_{name} is not a time zone such as Europe/Paris.") from None
