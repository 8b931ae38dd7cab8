"""Reads the owed work that is due."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet

from decimal_web.accounts.models import Workspace
from decimal_web.clock import now_us
from evals.evaluators.models import Evaluator, Lane, Owed
from evals.evaluators.results import Debt


def workspaces_with_work(lane: Lane) -> list[int]:
    """One look into the index for each workspace, however long the backlog is."""
    due = Owed.objects.filter(lane=lane, workspace_id=OuterRef("id"), due_us__lte=now_us())
    return list(Workspace.objects.filter(Exists(due)).order_by("id").values_list("id", flat=True))


def due_debts(workspace_id: int, lane: Lane, limit: int, but: Collection[int] = ()) -> list[Debt]:
    due = Owed.objects.filter(lane=lane, workspace_id=workspace_id, due_us__lte=now_us()).exclude(id__in=but)
    return debts_in(due.order_by("due_us")[:limit])


def debts_in(owed: QuerySet[Owed]) -> list[Debt]:
    rows = list(owed.values_list("id", "trace_id", "evaluator_id", "attempts"))
    evaluators = Evaluator.objects.in_bulk({row[2] for row in rows})
    return [
        Debt(key, trace_id, evaluators[evaluator_id], attempts)
        for key, trace_id, evaluator_id, attempts in rows
        if evaluator_id in evaluators
    ]
