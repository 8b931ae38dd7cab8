"""Forks the server's processes from one that has loaded the code, so that they share its memory, and restarts them."""

import ctypes
import gc
import logging
import multiprocessing
import os
import platform
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import NoReturn

from django.db import connections

logger = logging.getLogger(__name__)

RESTART_GAP_SECONDS = 0.5
GRACE_SECONDS = 5
ASKS_FOR_RESTART = os.EX_TEMPFAIL  # A program's exit status.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_M_ARENA_MAX = -8  # From glibc's malloc.h.


def supervise(programs: dict[str, Callable[[], None]]) -> None:
    """Keep each program running in a process of its own, until Ctrl+C or SIGTERM stops them in their order."""
    connections.close_all()
    gc.freeze()  # A collection writes to each object that it visits, which would copy the shared pages.
    if platform.libc_ver()[0] == "glibc":  # It would give each thread a heap, and each heap would stay at its peak.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    running: dict[str, BaseProcess] = {}
    _on_stop_signal(signal.default_int_handler)
    try:
        while True:
            for name in programs.keys() - running.keys():
                running[name] = _fork(programs[name])
            wait([process.sentinel for process in running.values()], timeout=1)
            for name, process in list(running.items()):
                if not process.is_alive():
                    del running[name]
                    if process.exitcode != ASKS_FOR_RESTART:
                        logger.error("The %s stopped with status %s. Starting it again.", name, process.exitcode)
                        time.sleep(RESTART_GAP_SECONDS)
    except KeyboardInterrupt:
        _on_stop_signal(signal.SIG_IGN)
        _stop([running[name] for name in programs if name in running])


def exit_with_parent() -> None:
    """A process that outlived a killed parent would keep the port, or go on working unseen."""
    if parent := multiprocessing.parent_process():
        exit_after(parent.join)


def exit_after(function: Callable[[], object]) -> None:
    """Run `function` in a thread, and end this process when it returns or raises."""

    def run() -> NoReturn:
        try:
            function()
        except Exception:
            logger.exception("A thread that this process needs has failed.")
        os._exit(1)

    threading.Thread(target=run, daemon=True).start()


def _fork(program: Callable[[], None]) -> BaseProcess:
    def run() -> None:
        os.setpgrp()  # Ctrl+C reaches the supervisor alone, which then stops the others in good order.
        _on_stop_signal(signal.SIG_DFL)
        exit_with_parent()
        with suppress(KeyboardInterrupt):
            program()

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    return process


def _stop(processes: list[BaseProcess]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        process.terminate()
        process.join(max(0, deadline - time.monotonic()))
        process.kill()


def _on_stop_signal(handler: Callable[..., object] | signal.Handlers) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, handler)
