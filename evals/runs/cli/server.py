"""The Decimal Web server as `run` and `gate` reach it: over HTTP alone, so that they work from any machine."""

import os
import time
from typing import Any

import httpx
import msgspec

from decimal_web.addresses import DEFAULT_URL
from decimal_web.errors import Refusal

RETRY_STATUSES = (429, 502, 503, 504)
RETRY_PAUSES = (0.5, 1.0, 2.0, 4.0)


class Server:
    def __init__(self) -> None:
        self.url = (os.environ.get("DECIMAL_BASE_URL") or DEFAULT_URL).strip().rstrip("/")
        self.pages_url = (os.environ.get("DECIMAL_APP_URL") or self.url).rstrip("/")
        key = os.environ.get("DECIMAL_API_KEY", "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise Refusal("Set DECIMAL_API_KEY to a key: `decimal-web keys create --role editor` prints one.")
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(120, connect=10))
        self._has_answered = False

    def get[T](self, path: str, shape: type[T], **query: Any) -> T:
        return self.call("GET", path, None, shape, {name: value for name, value in query.items() if value is not None})

    def call[T](self, method: str, path: str, body: Any, shape: type[T], query: dict[str, Any] | None = None) -> T:
        """Tries again if a server that has answered before is busy or restarting. A first call fails at once."""
        content = None if body is None else msgspec.json.encode(body)
        for pause in (*RETRY_PAUSES * self._has_answered, None):
            try:
                reply = self._http.request(method, f"{self.url}/api/v1/{path}", content=content, params=query)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                problem = f"The server at {self.url} did not answer ({error}). Check DECIMAL_BASE_URL."
            else:
                if reply.status_code not in RETRY_STATUSES:
                    self._has_answered = True
                    return self._read(reply, shape)
                problem = f"The server at {self.url} is not available (HTTP {reply.status_code})."
            if pause:
                time.sleep(pause)
        raise Refusal(problem)

    def _read[T](self, reply: httpx.Response, shape: type[T]) -> T:
        try:
            if not reply.is_success:
                raise Refusal(f"The server refused: {msgspec.json.decode(reply.content, type=_Error).detail}")
            return reply.content if shape is bytes else msgspec.json.decode(reply.content, type=shape)  # type: ignore[return-value]
        except msgspec.DecodeError:
            raise Refusal(
                f"{self.url} gave a reply (HTTP {reply.status_code}) that is not Decimal Web's. Check DECIMAL_BASE_URL."
            ) from None


class _Error(msgspec.Struct):
    detail: Any
