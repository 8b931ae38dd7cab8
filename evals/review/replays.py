"""Puts the labelled traces to a draft of a judge, to show old against new before an edit is saved."""

import msgspec
from django.db import transaction
from django.db.models import Max, QuerySet

from decimal_web.accounts.access import Caller
from decimal_web.errors import Conflict, NotFound
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, cancel_jobs, start_job
from decimal_web.jobs.views import JobProgress
from decimal_web.text import without_nul
from evals.evaluators.definition import Definition, read_definition
from evals.evaluators.judges.allowance import require_allowance
from evals.evaluators.judges.config import require_judge
from evals.evaluators.judges.questions import answers_to, ask
from evals.evaluators.models import Evaluator
from evals.review.agreement import Confusion
from evals.review.models import Label, ReplayAnswer
from evals.review.replies import Agreement
from evals.verdicts.terms import State
from traces.bodies import read_records

MOST_REPLAYED, AT_ONCE = 300, 24
_PASSED = {State.PASSED: True, State.FAILED: False}


class ChangedAnswer(msgspec.Struct):
    trace_id: str
    input_preview: str
    label: str
    now_agrees: bool
    reason: str


class JudgeReplay(msgspec.Struct):
    """`old` and `new` are over the same traces: those that the draft has scored so far."""

    job: JobProgress
    old_version: int
    old: Agreement
    new: Agreement
    changed: list[ChangedAnswer]
    unscored: int
    unscored_cause: str


def replayable(judge: Evaluator) -> QuerySet[Label]:
    """The newest labels on the last version that has any."""
    labels = Label.objects.filter(judge=judge)
    version = labels.aggregate(last=Max("judge_version"))["last"] or 0
    return labels.filter(judge_version=version).order_by("-id")[:MOST_REPLAYED]


def start_replay(caller: Caller, judge: Evaluator, draft: Definition) -> Job:
    """Each trace is one call from the allowance. No score changes."""
    labels = list(replayable(judge))
    if not labels:
        raise Conflict(f"No trace has a label for {judge.name}, so there is nothing to replay.")
    require_judge()
    require_allowance(caller.workspace_id)
    with transaction.atomic():
        cancel_jobs(_replays_of(judge))
        return start_job(
            caller.workspace_id,
            replay_step,
            f"Replaying the labelled traces of {judge.display_name}",
            total=len(labels),
            subject=_subject(judge),
            draft=msgspec.json.encode(draft).decode(),
            old_version=labels[0].judge_version,
            labels=[label.id for label in labels],
        )


def replay_step(job: Job) -> Next:
    if asked := job.data.get("asked"):
        results = answers_to(job.workspace_id, [question_id for _, question_id in asked])
        if results is None:
            return Next.WAIT
        with transaction.atomic():
            kept = set(Label.objects.filter(id__in=[label_id for label_id, _ in asked]).values_list("id", flat=True))
            answers = [
                ReplayAnswer(
                    job=job, label_id=label_id, passed=_PASSED.get(result.state), reason=without_nul(result.reason)
                )
                for (label_id, _), result in zip(asked, results, strict=True)
                if label_id in kept
            ]
            ReplayAnswer.objects.bulk_create(answers, ignore_conflicts=True)
    if asked is not None:
        job.done = min(job.total, job.done + AT_ONCE)
    if job.done == job.total:
        return Next.FINISHED
    labels = list(Label.objects.filter(id__in=job.data["labels"][job.done : job.done + AT_ONCE]))
    records, draft = dict(read_records([label.trace_id for label in labels])), read_definition(job.data["draft"])
    labels = [label for label in labels if label.trace_id in records]
    question_ids = ask(job.workspace_id, [(draft, records[label.trace_id]) for label in labels])
    job.data["asked"] = [(label.id, question_id) for label, question_id in zip(labels, question_ids, strict=True)]
    return Next.WAIT


def find_replay(judge: Evaluator, job_id: int) -> Job:
    job = _replays_of(judge).filter(id=job_id).first()
    if job is None:
        raise NotFound(f"There is no replay {job_id} of {judge.name}.")
    return job


def replay_results(job: Job) -> JudgeReplay:
    answers = list(ReplayAnswer.objects.filter(job=job).select_related("label__trace").order_by("id"))
    scored = [answer for answer in answers if answer.passed is not None]
    unscored = [answer.reason for answer in answers if answer.passed is None]
    changed = [
        ChangedAnswer(
            a.label.trace.public_id, a.label.trace.input_preview, a.label.word, a.passed == a.label.passed, a.reason
        )
        for a in scored
        if a.passed != a.label.judge_passed
    ]
    return JudgeReplay(
        job=JobProgress.of(job),
        old_version=job.data["old_version"],
        old=Agreement.of(Confusion.of((bool(answer.label.judge_passed), answer.label.passed) for answer in scored)),
        new=Agreement.of(Confusion.of((bool(answer.passed), answer.label.passed) for answer in scored)),
        changed=sorted(changed, key=lambda answer: answer.now_agrees),
        unscored=len(unscored),
        unscored_cause=next(iter(unscored), ""),
    )


def _subject(judge: Evaluator) -> str:
    return f"judge-replay:{judge.id}"


def _replays_of(judge: Evaluator) -> QuerySet[Job]:
    return Job.objects.filter(workspace_id=judge.workspace_id, subject=_subject(judge))
