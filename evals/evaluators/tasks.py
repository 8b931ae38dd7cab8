"""Free checks and judges have a loop each, so that the first never wait behind the second."""

from django.db import transaction

from decimal_web.clock import HOUR, now_us
from decimal_web.work import loop
from evals.evaluators import free
from evals.evaluators.judges.dispatcher import Dispatcher
from evals.evaluators.models import Question
from evals.evaluators.queue import drop_work_of_stopped_jobs

_dispatcher = Dispatcher()


@loop(every=2)
def run_free_checks() -> bool:
    return free.take_turns()


@loop(every=1)
def run_judges() -> bool:
    return _dispatcher.step()


@loop(every=30)
def forget_abandoned_work() -> bool:
    drop_work_of_stopped_jobs()
    with transaction.atomic():
        Question.objects.filter(expires_us__lt=now_us() - HOUR).delete()
    return False
