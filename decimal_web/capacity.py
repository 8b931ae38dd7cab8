"""Shares out a web process's threads and memory, so that overload gets a 503 and pages still answer.

A request that writes holds a place in `WRITES`. One that waits on a model provider moves to `WAITS`, and one with a
large body also takes a place in `LARGE`. The remaining threads are always free for reading.
"""

import statistics
import threading
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from decimal_web.error_pages import error_response
from decimal_web.errors import Refusal
from decimal_web.limits import MIB, REQUEST_BYTES

LARGE_BODY_BYTES = 2 * MIB


class Busy(Refusal):
    status = 503


class Lane:
    """Room for `size` threads. A newcomer waits, unless those inside have been there for `patience` seconds."""

    def __init__(self, size: int, patience: float) -> None:
        self.size = size
        self._patience = patience
        self._entered: dict[int, float] = {}
        self._room = threading.Condition()

    def enter(self) -> None:
        thread = threading.get_ident()
        with self._room:
            while thread not in self._entered and len(self._entered) >= self.size:
                left = statistics.median(self._entered.values()) + self._patience - time.monotonic()
                if left <= 0:
                    raise Busy("The server is busy. Send the request again in a moment.")
                self._room.wait(left)
            self._entered.setdefault(thread, time.monotonic())

    def leave(self) -> None:
        with self._room:
            if self._entered.pop(threading.get_ident(), None):
                self._room.notify()


WRITES = Lane(12, patience=2)
WAITS = Lane(16, patience=0)
LARGE = Lane(2, patience=10)
THREADS = WRITES.size + WAITS.size + 6


def about_to_wait() -> None:
    """Call it in a request, before a slow call to another server. Raises Busy when too many are waiting."""
    if _request.active:
        WAITS.enter()
        WRITES.leave()


def about_to_read_large_body() -> None:
    """Call it before reading more than LARGE_BODY_BYTES into memory. Raises Busy when there is no room."""
    if _request.active:
        LARGE.enter()


class _Request(threading.local):
    active = False


_request = _Request()


class Admission:
    """Middleware that lets writes in, and frees all that a request held."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        _request.active = True
        try:
            if request.method not in ("GET", "HEAD"):
                WRITES.enter()
            response = self.get_response(request)
        except Busy as busy:
            response = error_response(request, busy.status, str(busy))
        finally:
            _request.active = False
            for lane in (WRITES, WAITS, LARGE):
                lane.leave()
        if response.status_code == Busy.status:
            response.setdefault("Retry-After", "2")
            _discard_body(request)
        return response


def _discard_body(request: HttpRequest) -> None:
    """A sender that is cut off in the middle of its body sees a broken connection, and not the reply."""
    for _ in range(REQUEST_BYTES // MIB):
        if not request.read(MIB):
            break
