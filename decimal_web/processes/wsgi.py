"""Django's WSGI application, fitted to granian."""

from collections.abc import Iterable
from io import BytesIO
from typing import IO, Any

from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse


class Application:
    def __init__(self) -> None:
        self._django = WSGIHandler()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        body = environ["wsgi.input"] = _Body(environ["wsgi.input"])
        response = self._django(environ, start_response)
        body.release()
        if not isinstance(response, HttpResponse):
            return response
        response.close()
        return [response.content]  # Granian sends a list in one piece, and any other iterable chunk by chunk.


class _Body:
    """A request is part of a reference cycle, and would hold granian's buffer until the next full collection."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def read(self, *size: int) -> bytes:
        return self._stream.read(*size)

    def readline(self, *size: int) -> bytes:
        return self._stream.readline(*size)

    def release(self) -> None:
        self._stream = BytesIO()
