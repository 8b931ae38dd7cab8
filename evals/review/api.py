"""The API of labels, the review queue, judges and failure groups."""

from typing import Annotated

import msgspec

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Done
from decimal_web.text import Name
from evals.evaluators.drafts import EvaluatorEdit
from evals.review import judges, labels, replays
from evals.review.correction import Correction, correction_of
from evals.review.groups import FailureGroup, Window, failure_groups
from evals.review.queues import Queue, QueueChoice, queue_sizes
from evals.review.replies import LabelReply, MeasuredJudge
from evals.verdicts.filters import TraceFilter
from traces.bodies import read_record
from traces.rows import find_trace

MOST_DISAGREEMENTS = 100
MOST_GROUPS = 100


class LabelQuestion(msgspec.Struct):
    judge_id: labels.JudgeId | None = None


class LabelList(msgspec.Struct):
    labels: list[LabelReply]


class QueueOwner(msgspec.Struct):
    agent_name: Name | None = None


class QueueSizes(msgspec.Struct):
    """`flagged` is counted up to 1,000."""

    review: int
    disputed: int
    flagged: int


class ReviewItem(msgspec.Struct):
    """It holds no score. `trace_id` is null when nothing waits."""

    trace_id: str | None = None
    question: str = ""
    input: str = ""
    output: str = ""


class ReviewSkip(QueueChoice, kw_only=True):
    trace_id: Annotated[str, msgspec.Meta(max_length=36)]


class MeasuredJudges(msgspec.Struct):
    judges: list[MeasuredJudge]


class JudgeReport(MeasuredJudge):
    correction: Correction
    disagreements: list[LabelReply]


class GroupQuery(Window, kw_only=True):
    limit: Annotated[int, msgspec.Meta(ge=1, le=MOST_GROUPS)] = 20


class FailureGroups(msgspec.Struct):
    groups: list[FailureGroup]


@needs(Need.WRITE)
def put_label(caller: Caller, trace_id: str, body: labels.NewLabel) -> LabelReply:
    """Label a whole trace, which overrides its eval verdict, or answer one judge's question about it."""
    return LabelReply.of(labels.give_label(caller, find_trace(caller.workspace_id, trace_id), body))


@needs(Need.WRITE)
def delete_label(caller: Caller, trace_id: str, query: LabelQuestion) -> Done:
    """Clear a label, with its corrected answer."""
    judge = judges.find_judge(caller.workspace_id, query.judge_id) if query.judge_id else None
    labels.clear_label(caller, find_trace(caller.workspace_id, trace_id), judge)
    return Done()


@needs(Need.READ)
def list_labels(caller: Caller, trace_id: str) -> LabelList:
    """A trace's labels: who gave each, for which question, and how the trace was chosen."""
    return LabelList([LabelReply.of(label) for label in labels.labels_on(find_trace(caller.workspace_id, trace_id))])


@needs(Need.READ)
def get_queue_sizes(caller: Caller, query: QueueOwner) -> QueueSizes:
    """How many traces wait in each review queue."""
    sizes = queue_sizes(caller.workspace_id, TraceFilter(agent_name=query.agent_name))
    return QueueSizes(**{name: size.number for name, size in sizes.items()})


@needs(Need.WRITE)
def next_to_review(caller: Caller, body: QueueChoice) -> ReviewItem:
    """Take a queue's next trace. It is yours, and comes again, until you label or skip it."""
    queue = Queue(caller, body)
    handout = queue.next()
    if handout is None:
        return ReviewItem()
    record = read_record(handout.trace_id)
    return ReviewItem(handout.trace.public_id, queue.question, record.input, record.output)


@needs(Need.WRITE)
def skip_review(caller: Caller, body: ReviewSkip) -> ReviewItem:
    """Leave a trace to others, and take the next."""
    Queue(caller, body).skip(find_trace(caller.workspace_id, body.trace_id))
    return next_to_review(caller, body)


@needs(Need.WRITE)
def restore_skipped(caller: Caller, body: QueueChoice) -> ReviewItem:
    """Put the traces that you skipped back into your queue, and take the next."""
    Queue(caller, body).restore_skipped()
    return next_to_review(caller, body)


@needs(Need.WRITE)
def undo_review(caller: Caller, body: QueueChoice) -> ReviewItem:
    """Take back your last label or skip in a queue, and get its trace again."""
    Queue(caller, body).undo()
    return next_to_review(caller, body)


@needs(Need.READ)
def list_judges(caller: Caller) -> MeasuredJudges:
    """Every judge, measured against people's labels."""
    return MeasuredJudges(list(map(MeasuredJudge.of, judges.standings(list(judges.judges_of(caller.workspace_id))))))


@needs(Need.READ)
def get_judge(caller: Caller, judge_id: str, query: Window) -> JudgeReport:
    """One judge against the labels, its latest disagreements, and its corrected pass rate in a window."""
    judge = judges.find_judge(caller.workspace_id, judge_id)
    return JudgeReport(
        **msgspec.structs.asdict(MeasuredJudge.of(*judges.standings([judge]))),
        correction=correction_of(judge, query.scope),
        disagreements=[LabelReply.of(label) for label in judges.disagreements(judge)[:MOST_DISAGREEMENTS]],
    )


@needs(Need.WRITE)
def start_replay(caller: Caller, judge_id: str, body: EvaluatorEdit) -> replays.JudgeReplay:
    """Put the labelled traces to the judge as this edit would leave it. The edit is not saved."""
    judge = judges.find_judge(caller.workspace_id, judge_id)
    return replays.replay_results(replays.start_replay(caller, judge, body.applied_to(judge.definition)))


@needs(Need.READ)
def get_replay(caller: Caller, judge_id: str, job_id: int) -> replays.JudgeReplay:
    """A replay's progress, and the old judge against the new."""
    return replays.replay_results(replays.find_replay(judges.find_judge(caller.workspace_id, judge_id), job_id))


@needs(Need.READ)
def list_failure_groups(caller: Caller, query: GroupQuery) -> FailureGroups:
    """Failures gathered by check and cause, the largest first. A group's `filter` lists its traces."""
    return FailureGroups(failure_groups(caller.workspace_id, query.scope, query.limit))
