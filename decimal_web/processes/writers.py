"""Processes that read and store what is sent. All web processes feed them through the same two queues.

A connection stays with the web process that the kernel gave it to, so without a queue one core could stand idle while
requests waited for another. And a writer has one thread, so nothing interrupts it while it holds a workspace's turn.
"""

import logging
import pickle
import select
import socket
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.db import close_old_connections

from decimal_web.capacity import Busy
from decimal_web.error_pages import passing_trouble
from decimal_web.errors import Refusal
from decimal_web.limits import MIB
from decimal_web.processes.supervisor import ASKS_FOR_RESTART

logger = logging.getLogger(__name__)

type Handler[Request, Reply] = Callable[[list[Request]], Sequence[Reply | Exception]]

SMALL_BYTES = 64 * 1024
ENOUGH_BYTES = MIB  # A writer that has taken this much leaves the rest to the others.
PAUSE_SECONDS, HEAVY_WORK_BYTES = 3, 8 * MIB
_BROKEN_LINE = (OSError, EOFError, pickle.UnpicklingError)
_queues: dict[str, socket.socket] = {}


def hand_over[Request, Reply](handler: Handler[Request, Reply], request: Request) -> Reply:
    """Have a writer call `handler`, which gets all the requests that wait for it and gives an outcome for each.

    Outside a server there are no writers, and this process calls it.
    """
    outcome = _ask(pickle.dumps((handler, request))) if _queues else handler([request])[0]
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def load_writers() -> dict[str, Callable[[], None]]:
    """Open the queues, which must come before any fork, and return the writers' programs by name.

    Small requests have fewer writers, so that more of them share a commit, and never wait while a batch is read.
    """
    programs: dict[str, Callable[[], None]] = {}
    for size, count in (("small", max(1, settings.WEB_PROCESSES // 2)), ("large", settings.WEB_PROCESSES)):
        _queues[size], inbox = socket.socketpair(type=socket.SOCK_DGRAM)
        inbox.setblocking(False)
        programs |= {f"writer {number + 1} of {size} requests": partial(_work, inbox) for number in range(count)}
    return programs


def _ask(message: bytes) -> Any:
    """The queue carries one end of a line that is this request's alone, so a death on either side shows at once."""
    queue = _queues["small" if len(message) < SMALL_BYTES else "large"]
    line, far_end = socket.socketpair()
    with line, line.makefile("rb") as answer:
        try:
            with far_end:
                sent = line.send(message, socket.MSG_DONTWAIT)  # What fits goes ahead, so that no writer waits for it.
                socket.send_fds(queue, [len(message).to_bytes(8)], [far_end.fileno()])
            if sent < len(message):
                line.sendall(memoryview(message)[sent:])
            return pickle.load(answer)
        except _BROKEN_LINE:
            raise Busy("The process that was storing this has stopped. Send the request again.") from None


def _work(inbox: socket.socket) -> None:
    """Python keeps most of the memory that it once needed, so after heavy work a new writer takes over in a pause."""
    arrivals, bytes_read = select.poll(), 0
    arrivals.register(inbox, select.POLLIN)
    while arrivals.poll(PAUSE_SECONDS * 1000 if bytes_read > HEAVY_WORK_BYTES else None):
        lengths = _take_waiting(inbox)
        bytes_read += sum(lengths.values())
        _answer(lengths)
    sys.exit(ASKS_FOR_RESTART)


def _take_waiting(inbox: socket.socket) -> dict[socket.socket, int]:
    """Each request's line, and the length of its message."""
    lengths: dict[socket.socket, int] = {}
    with suppress(BlockingIOError):
        while sum(lengths.values()) < ENOUGH_BYTES:
            length, (number,), *_ = socket.recv_fds(inbox, 8, 1)
            lengths[socket.socket(fileno=number)] = int.from_bytes(length)
    return lengths


def _answer(lengths: dict[socket.socket, int]) -> None:
    by_handler: dict[Handler[Any, Any], dict[socket.socket, Any]] = defaultdict(dict)
    for line, length in lengths.items():
        try:
            handler, request = pickle.loads(line.recv(length, socket.MSG_WAITALL))
        except _BROKEN_LINE:  # Its web process has died.
            line.close()
        else:
            by_handler[handler][line] = request
    close_old_connections()
    for handler, requests in by_handler.items():
        for line, outcome in zip(requests, handler(list(requests.values())), strict=True):
            with line, suppress(OSError):
                line.sendall(pickle.dumps(_portable(outcome) if isinstance(outcome, Exception) else outcome))


def _portable(error: Exception) -> Exception:
    """A traceback cannot cross to another process, so it is logged here."""
    if isinstance(error, Refusal):
        return error
    if trouble := passing_trouble(error):
        return Busy(trouble)
    logger.error("A writer failed.", exc_info=error)
    return RuntimeError("A writer failed.")
