"""Reads a request's body within the size limit."""

import gzip
import io
import zlib

from django.http import HttpRequest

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
    data: bytes = stream.read(REQUEST_BYTES + 1)
    encoding = request.META.get("HTTP_CONTENT_ENCODING", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        raise UnsupportedMedia("Content-Encoding must be gzip, or absent.")
    if encoding == "gzip" and len(data) <= REQUEST_BYTES:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(REQUEST_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise Refusal("Content-Encoding says gzip, but the body is not valid gzip.") from None
    if len(data) > REQUEST_BYTES:
        raise TooLarge(TOO_LARGE)
    return data
