"""Background loops. The database holds the work that is owed, and a Celery message only says "look now".

So a lost message or a dead worker loses nothing: the scheduler runs every loop again within its period.
"""

import logging
import os
import threading
import time
from collections.abc import Callable

from django.db import close_old_connections, transaction

from decimal_web.celery import app

logger = logging.getLogger(__name__)

WAKE_GAP_SECONDS = 0.1
LOOPS: dict[str, Loop] = {}


class Loop:
    """Runs `step` as a Celery task until it returns False. A worker runs one copy of each loop at a time."""

    def __init__(self, step: Callable[[], bool], every: float) -> None:
        self.step = step
        self.name = f"{step.__module__}.{step.__name__}"
        self._running = threading.Lock()
        self._asked = False
        self._woken = threading.Event()
        self._sender_pid = 0

        def run() -> None:
            self._run()

        app.task(name=self.name, ignore_result=True)(run)
        app.add_periodic_task(every, app.signature(self.name), name=self.name, expires=every)
        LOOPS[self.name] = self

    def wake(self) -> None:
        """Ask a worker to run the loop once the current transaction has committed. Never blocks, and never fails."""
        transaction.on_commit(self._wake_sender)

    def _run(self) -> None:
        self._asked = True
        while self._asked and self._running.acquire(blocking=False):
            try:
                self._asked = False
                close_old_connections()
                while self.step():
                    pass
            finally:
                self._running.release()

    def _wake_sender(self) -> None:
        if self._sender_pid != os.getpid():  # Threads do not survive a fork.
            self._sender_pid = os.getpid()
            threading.Thread(target=self._send_wakes, daemon=True).start()
        self._woken.set()

    def _send_wakes(self) -> None:
        """A burst of requests shares a message, and no request waits for the broker."""
        while self._woken.wait():
            self._woken.clear()
            try:
                app.send_task(self.name, retry=False, ignore_result=True, expires=60)
            except Exception as error:
                logger.warning("The broker took no message (%s); the scheduler will start the work.", error)
                time.sleep(5)
            time.sleep(WAKE_GAP_SECONDS)


def loop(*, every: float) -> Callable[[Callable[[], bool]], Loop]:
    """Declare a loop in an app's `tasks.py`. The function does one batch, and returns whether more is due now."""
    return lambda step: Loop(step, every)
