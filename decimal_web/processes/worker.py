"""The Celery worker, with its scheduler as a thread. Loops are safe to repeat, so any number may run at once."""

import signal
from collections.abc import Callable

from celery.beat import Scheduler, Service
from celery.signals import task_success
from django.utils.module_loading import autodiscover_modules

from decimal_web.celery import app
from decimal_web.processes.pulse import record_pulse
from decimal_web.processes.supervisor import exit_after
from decimal_web.work import LOOPS

SPARE_THREADS = 2  # They answer the messages for loops that are running already.


def load_worker() -> Callable[[], None]:
    """Import every loop, and return the program that runs them."""
    autodiscover_modules("tasks")
    return _work


def _work() -> None:
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=len(LOOPS) + SPARE_THREADS,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    task_success.connect(lambda **_: record_pulse(), weak=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    exit_after(Service(app, scheduler_cls=Scheduler).start)
    for loop in LOOPS.values():  # The scheduler waits a whole period first.
        loop.wake()
    worker.start()
