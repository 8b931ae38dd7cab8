"""The job that scores existing traces, newest first: those that the evaluator's current version has not read."""

from typing import Annotated

import msgspec
from django.db.models import Max

from decimal_web.accounts.access import Caller
from decimal_web.clock import now_us
from decimal_web.errors import Conflict
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, cancel_jobs, start_job
from decimal_web.storage import insert, workspace_turn
from evals.evaluators import free
from evals.evaluators.judges.allowance import require_allowance
from evals.evaluators.judges.config import require_judge
from evals.evaluators.lookup import agents_replacing, running_jobs
from evals.evaluators.models import Evaluator, Lane, Owed
from evals.evaluators.outcomes import CONCLUSIVE
from evals.evaluators.queue import debts_in
from evals.evaluators.tasks import run_judges
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.models import Score
from evals.verdicts.terms import State
from traces.models import Trace

PAGE = 300
NEVER = 2**62
_WRITTEN = ("workspace_id", "trace_id", "evaluator_id", "lane", "owed_us", "due_us", "attempts", "job_id")


class ExistingTraces(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    days: Annotated[int, msgspec.Meta(ge=0, le=3650, description="1 is the last 24 hours, and 0 all time.")] = 0
    only_errors: Annotated[bool, msgspec.Meta(description="Only the traces on which it failed to run.")] = False

    def of(self, evaluator: Evaluator) -> TraceList:
        wanted = TraceFilter(agent_name=evaluator.agent_name, days=self.days)
        if self.only_errors:
            wanted = wanted.but(check=evaluator.name, source=evaluator.eval_type, result=State.ERROR)
        return TraceList(evaluator.workspace_id, wanted)


def score_existing(caller: Caller, evaluator: Evaluator, which: ExistingTraces | None = None) -> Job:
    """It takes the place of a job that the evaluator has running."""
    which = which or ExistingTraces()
    if not evaluator.enabled:
        raise Conflict(f"{evaluator.name} is paused. Resume it first.")
    if evaluator.is_judge:
        require_judge()
        require_allowance(caller.workspace_id)
    title = f"{'Retrying errors of' if which.only_errors else 'Scoring existing traces with'} {evaluator.display_name}"
    with workspace_turn(caller.workspace_id):
        stop_scoring_existing(evaluator)
        return start_job(
            caller.workspace_id,
            score_page,
            title,
            total=which.of(evaluator).count().number,
            subject=evaluator.job_subject,
            evaluator_id=evaluator.id,
            which=msgspec.to_builtins(which),
            last_trace_id=Trace.objects.aggregate(last=Max("id"))["last"] or 0,
            cursor=None,
            seen=0,
            listed_all=False,
        )


def stop_scoring_existing(evaluator: Evaluator) -> None:
    Owed.objects.filter(evaluator=evaluator, job__isnull=False).delete()
    cancel_jobs(running_jobs(evaluator))


def unread(evaluator: Evaluator, traces: list[Trace]) -> list[int]:
    """The ids of those that this version has neither a result on, nor is about to read."""
    elsewhere = agents_replacing(evaluator)
    ids = [trace.id for trace in traces if not trace.is_open and trace.agent_id not in elsewhere]
    marks = Score.objects.filter(trace_id__in=ids, name=evaluator.name, source=evaluator.eval_type)
    read = marks.filter(evaluator_version=evaluator.version, state__in=CONCLUSIVE)
    owed = Owed.objects.filter(trace_id__in=ids, evaluator=evaluator)
    dealt_with = {*read.values_list("trace_id", flat=True), *owed.values_list("trace_id", flat=True)}
    return [trace_id for trace_id in ids if trace_id not in dealt_with]


def score_page(job: Job) -> Next:
    """Only a page or two is owed at a time, so that cancelling is quick and no long queue builds up."""
    evaluator = Evaluator.objects.filter(id=job.data["evaluator_id"]).select_related("agent").first()
    if evaluator is None:
        return Next.FINISHED
    owed = Owed.objects.filter(job=job)
    if not job.data["listed_all"] and owed.count() < PAGE:
        _owe_page(job, evaluator)
    if not evaluator.is_judge:
        free.run_batch(job.workspace_id, debts_in(owed), rest_due_us=NEVER)
    left = owed.count()
    job.total = max(job.total, job.data["seen"])
    job.done = max(0, job.data["seen"] - left)
    if job.data["listed_all"] and not left:
        job.done = job.total
        return Next.FINISHED
    return Next.WAIT if evaluator.is_judge and (job.data["listed_all"] or left >= PAGE) else Next.MORE


def _owe_page(job: Job, evaluator: Evaluator) -> None:
    if evaluator.is_judge:
        require_allowance(job.workspace_id)
    traces, cursor = msgspec.convert(job.data["which"], ExistingTraces).of(evaluator).page(PAGE, job.data["cursor"])
    listed = [trace.id for trace in traces if trace.id <= job.data["last_trace_id"]]
    with workspace_turn(job.workspace_id):
        if not running_jobs(evaluator).filter(id=job.id).exists():
            return
        now = now_us()
        # The job runs a free check itself. In the loop's queue its rows would go before arriving traces.
        lane, due = (Lane.JUDGE_EXISTING, now) if evaluator.is_judge else (Lane.FREE, NEVER)
        still_there = list(Trace.objects.filter(id__in=listed).only("status", "agent_id"))
        ids = unread(evaluator, still_there)
        insert(Owed, _WRITTEN, [(job.workspace_id, key, evaluator.id, int(lane), now, due, 0, job.id) for key in ids])
        if evaluator.is_judge:
            run_judges.wake()
    job.data |= {"cursor": cursor, "seen": job.data["seen"] + len(listed), "listed_all": cursor is None}
