"""Hands out the owed work that is due."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet

from decimal_web.accounts.models import Workspace
from decimal_web.clock import now_us
from decimal_web.jobs.models import Job
from decimal_web.storage import workspace_turn
from evals.evaluators.models import Evaluator, Lane, Owed
from evals.evaluators.results import Debt


def workspaces_with_work(lane: Lane) -> list[int]:
    """One look into the index for each workspace, however long the backlog is."""
    due = Owed.objects.filter(lane=lane, workspace_id=OuterRef("id"), due_us__lte=now_us())
    return list(Workspace.objects.filter(Exists(due)).order_by("id").values_list("id", flat=True))


def due_debts(workspace_id: int, lane: Lane, limit: int, but: Collection[int] = ()) -> list[Debt]:
    return debts_in(_due(workspace_id, lane).exclude(id__in=but)[:limit])


def lease_debts(workspace_id: int, lane: Lane, limit: int, lease_us: int) -> list[Debt]:
    """No other worker takes them until the lease ends."""
    with workspace_turn(workspace_id):
        until = now_us() + lease_us
        Owed.objects.filter(id__in=_due(workspace_id, lane).values("id")[:limit]).update(due_us=until)
    return debts_in(Owed.objects.filter(lane=lane, workspace_id=workspace_id, due_us=until))


def debts_in(owed: QuerySet[Owed]) -> list[Debt]:
    rows = list(owed.values_list("id", "trace_id", "evaluator_id", "attempts"))
    evaluators = Evaluator.objects.in_bulk({row[2] for row in rows})
    return [
        Debt(key, trace_id, evaluators[evaluator_id], attempts)
        for key, trace_id, evaluator_id, attempts in rows
        if evaluator_id in evaluators
    ]


def drop_work_of_stopped_jobs() -> None:
    stopped = Owed.objects.filter(job__isnull=False).exclude(job__state=Job.State.RUNNING)
    for workspace_id in set(stopped.values_list("workspace_id", flat=True)):
        with workspace_turn(workspace_id):
            stopped.filter(workspace_id=workspace_id).delete()


def _due(workspace_id: int, lane: Lane) -> QuerySet[Owed]:
    return Owed.objects.filter(lane=lane, workspace_id=workspace_id, due_us__lte=now_us()).order_by("due_us")
