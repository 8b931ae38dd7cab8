"""Reads a request's body within the size limit."""

import gzip
import io
import zlib
from collections.abc import Callable

from django.http import HttpRequest

from decimal_web.capacity import LARGE_BODY_BYTES, about_to_read_large_body
from decimal_web.errors import Refusal, TooLarge
from decimal_web.limits import MIB, REQUEST_BYTES

TOO_LARGE = f"The request is larger than {REQUEST_BYTES // MIB} MiB after decompression, which is the limit."


class UnsupportedMedia(Refusal):
    status = 415


def read_body(request: HttpRequest) -> bytes:
    if int(request.META.get("CONTENT_LENGTH") or 0) > REQUEST_BYTES:
        raise TooLarge(TOO_LARGE)
    # Django reads nothing of a chunked request, which is how Node's exporters send.
    stream = request.META["wsgi.input"] if "HTTP_TRANSFER_ENCODING" in request.META else request
    data = _read_to_limit(stream.read)
    encoding = request.META.get("HTTP_CONTENT_ENCODING", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        raise UnsupportedMedia("Content-Encoding must be gzip, or absent.")
    if encoding == "gzip" and len(data) <= REQUEST_BYTES:
        try:
            data = _read_to_limit(gzip.GzipFile(fileobj=io.BytesIO(data)).read)
        except OSError, EOFError, zlib.error:
            raise Refusal("Content-Encoding says gzip, but the body is not valid gzip.") from None
    if len(data) > REQUEST_BYTES:
        raise TooLarge(TOO_LARGE)
    return data


def _read_to_limit(read: Callable[[int], bytes]) -> bytes:
    """One byte more than the limit, if there is more."""
    data = read(LARGE_BODY_BYTES)
    if len(data) < LARGE_BODY_BYTES:
        return data
    about_to_read_large_body()
    return data + read(REQUEST_BYTES + 1 - len(data))
