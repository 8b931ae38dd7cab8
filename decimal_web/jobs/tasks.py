"""Runs jobs a step at a time and in turns, so that a large one holds up no other."""

import logging
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from decimal_web.clock import SECOND, now_us
from decimal_web.errors import Refusal
from decimal_web.jobs.models import Job
from decimal_web.work import loop

logger = logging.getLogger(__name__)

LEASE = 30 * SECOND
WAIT = SECOND // 2


class Next(Enum):
    MORE = auto()
    WAIT = auto()  # For something that another loop does.
    FINISHED = auto()


Step = Callable[[Job], Next]


def start_job(workspace_id: int, step: Step, title: str, *, total: int = 0, subject: str = "", **data: Any) -> Job:
    """`step` does under a second of work, and moves `job.done` and `job.data` on; both are saved after it.

    After a crash the last step runs again, so it must be safe to repeat.
    """
    path = f"{step.__module__}.{step.__name__}"
    job = Job.objects.create(workspace_id=workspace_id, step=path, title=title, total=total, subject=subject, data=data)
    run_jobs.wake()
    return job


def cancel_jobs(jobs: QuerySet[Job]) -> None:
    jobs.filter(state=Job.State.RUNNING).update(state=Job.State.CANCELLED)


def work_on(job: Job, seconds: float) -> None:
    """Do the job's steps here for a while, so that a small one ends within the request that started it."""
    deadline = time.monotonic() + seconds
    while job.is_running and time.monotonic() < deadline:
        if job.due_us > now_us() or not _take_step(job):
            time.sleep(0.02)  # A worker has it.
        job.refresh_from_db()


@loop(every=2)
def run_jobs() -> bool:
    job = Job.objects.filter(state=Job.State.RUNNING, due_us__lte=now_us() + WAIT).order_by("due_us").first()
    if job is None:
        return False
    time.sleep(max(0, job.due_us - now_us()) / SECOND)
    _take_step(job)
    return True


def _take_step(job: Job) -> bool:
    """False when somebody else has claimed it."""
    lease = now_us() + LEASE
    with transaction.atomic():
        if not Job.objects.filter(id=job.id, state=Job.State.RUNNING, due_us=job.due_us).update(due_us=lease):
            return False
    outcome = _do_step(job)
    with transaction.atomic():
        mine = Job.objects.filter(id=job.id, due_us=lease)
        mine.filter(state=Job.State.RUNNING).update(state=job.state, error=job.error)
        due = now_us() + (WAIT if outcome is Next.WAIT else 0)
        mine.update(data=job.data, done=job.done, total=job.total, due_us=due)
    return True


def _do_step(job: Job) -> Next:
    try:
        outcome: Next = import_string(job.step)(job)
    except OperationalError, InterfaceError:
        raise  # The job is taken up again when its lease ends.
    except Refusal as refusal:
        job.state, job.error = Job.State.FAILED, str(refusal)
    except Exception:
        logger.exception("Job %s failed.", job.id)
        job.state, job.error = Job.State.FAILED, "An internal error stopped it. The server's log has the details."
    else:
        if outcome is Next.FINISHED:
            job.state = Job.State.FINISHED
        return outcome
    return Next.FINISHED
