"""Keeps an import from spending judge calls that nobody agreed to."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.conf import settings
from django.db.models import Max

from decimal_web.storage import workspace_turn
from evals.evaluators.estimates import calls_for_new_traces
from evals.evaluators.models import Evaluator, Lane, Owed
from evals.evaluators.outcomes import Result
from evals.evaluators.results import put_result
from evals.verdicts.terms import LLM_JUDGE, State
from evals.verdicts.writer import changing

NOT_JUDGED = Result(State.FILTERED_OUT, "The trace was imported without judges.")


def has_judges(workspace_id: int) -> bool:
    judges = Evaluator.objects.filter(workspace_id=workspace_id, eval_type=LLM_JUDGE, enabled=True)
    return bool(settings.JUDGE_MODEL) and judges.exists()


def judge_calls_for(workspace_id: int, new_by_agent: Mapping[str, int]) -> int:
    agents = new_by_agent.items() if has_judges(workspace_id) else ()
    return sum(calls_for_new_traces(workspace_id, name, traces) for name, traces in agents)


@contextmanager
def judging(workspace_id: int, wanted: bool) -> Iterator[None]:
    """Unless it is `wanted`, what the block comes to owe to judges is cancelled before any worker can see it."""
    if wanted or not has_judges(workspace_id):
        yield
        return
    with workspace_turn(workspace_id):
        newest = Owed.objects.aggregate(newest=Max("id"))["newest"] or 0
        yield
        added = Owed.objects.filter(id__gt=newest, workspace_id=workspace_id, lane=Lane.JUDGE)
        debts = list(added.values_list("trace_id", "evaluator_id"))
        judges = Evaluator.objects.in_bulk({evaluator_id for _, evaluator_id in debts})
        with changing(workspace_id, {trace_id for trace_id, _ in debts}) as changes:
            for trace_id, evaluator_id in debts:
                if card := changes.get(trace_id):
                    put_result(card, judges[evaluator_id], NOT_JUDGED)
        added.delete()
