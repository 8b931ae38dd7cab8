"""Clears the marks that a paused, replaced or removed evaluator has left on traces."""

from collections.abc import Collection

import msgspec
from django.db.models import Max

from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, start_job
from decimal_web.storage import workspace_turn
from evals.evaluators.models import Evaluator, EvaluatorVersion, JudgeCall
from evals.evaluators.outcomes import PAUSED
from evals.verdicts.models import Score
from evals.verdicts.terms import LLM_JUDGE, State
from evals.verdicts.writer import changing
from traces.models import Trace

BATCH = 500
IDS_FOR_A_STEP = 20_000  # Scores have no index by name, so a step looks through this many traces at most.


class Clearing(msgspec.Struct):
    agent_id: int | None
    name: str
    source: str
    versions: list[int]
    states: list[State]
    pause: bool  # Turn the marks into "paused", and do not delete them.
    below: int  # The trace id that it has come down to.


def clear_marks(
    evaluator: Evaluator, states: Collection[State], *, pause: bool = False, only_agent_id: int | None = None
) -> Job | None:
    """The newest are cleared at once. Returns the job that clears the rest, if there may be any."""
    versions = EvaluatorVersion.objects.filter(
        workspace_id=evaluator.workspace_id, agent=evaluator.agent, name=evaluator.name
    )
    clearing = Clearing(
        only_agent_id or evaluator.agent_id,
        evaluator.name,
        evaluator.eval_type,
        list(versions.values_list("number", flat=True)),
        list(states),
        pause,
        below=(Trace.objects.aggregate(last=Max("id"))["last"] or 0) + 1,
    )
    _clear_some(evaluator.workspace_id, clearing)
    if not clearing.below:
        return None
    title = f"Clearing up after {evaluator.display_name}"
    data = msgspec.to_builtins(clearing)
    return start_job(evaluator.workspace_id, clear_step, title, total=clearing.below, subject="clearing", **data)


def clear_step(job: Job) -> Next:
    clearing = msgspec.convert(job.data, Clearing)
    _clear_some(job.workspace_id, clearing)
    job.data, job.done = msgspec.to_builtins(clearing), job.total - clearing.below
    return Next.MORE if clearing.below else Next.FINISHED


def _clear_some(workspace_id: int, clearing: Clearing) -> None:
    lowest = max(0, clearing.below - IDS_FOR_A_STEP)
    marks = Score.objects.filter(
        trace_id__gte=lowest,
        trace_id__lt=clearing.below,
        name=clearing.name,
        source=clearing.source,
        state__in=clearing.states,
        evaluator_version__in=clearing.versions,
    )
    owner = {"trace__agent_id": clearing.agent_id} if clearing.agent_id else {"trace__workspace_id": workspace_id}
    with workspace_turn(workspace_id):
        ids = list(marks.filter(**owner).order_by("-trace_id").values_list("trace_id", flat=True)[:BATCH])
        with changing(workspace_id, ids) as changes:
            for card in changes:
                mark = card.scores[clearing.name, clearing.source]
                card.remove(clearing.name, clearing.source)
                if clearing.pause:
                    mark.state, mark.reason = PAUSED.state, PAUSED.reason
                    card.put(mark)
        if clearing.source == LLM_JUDGE:
            JudgeCall.objects.filter(trace_id__in=ids, name=clearing.name).delete()
    clearing.below = ids[-1] if len(ids) == BATCH else lowest
