from typing import Any

from django.dispatch import receiver

from decimal_web.clock import DAY, now_us
from decimal_web.work import loop
from evals.ingest.joining import evaluation_children_arrived
from evals.ingest.models import DataPolicy
from evals.ingest.store import Stored
from evals.runs.attempts import check_due_cases, follow_scores
from evals.runs.criteria import consult_judge
from evals.runs.grouping import group_new_traces
from evals.runs.joining import join_cases
from evals.runs.models import Run
from evals.runs.store import delete_run
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.writer import evaluation_traces_changed
from traces.record import Trace


@loop(every=1)
def keep_runs() -> bool:
    return any([group_new_traces(), check_due_cases(), consult_judge()])


@loop(every=600)
def expire_runs() -> bool:
    """Retention deletes traces with their cases. What is left of an old run holds text too."""
    policies = DataPolicy.objects.exclude(retention_days=None)
    for workspace_id, days in policies.values_list("workspace", "retention_days"):
        old = Run.objects.filter(workspace_id=workspace_id, updated_us__lt=now_us() - (days or 0) * DAY)
        if run := old.order_by("id").first():
            delete_run(run)
            return True
    return False


@receiver(evaluation_traces_changed)
def follow_traces(cards: list[Scorecard], **_: Any) -> None:
    if follow_scores(cards):
        keep_runs.wake()


@receiver(evaluation_children_arrived)
def take_client_traces(workspace_id: int, traces: list[Trace], **_: Any) -> dict[str, Stored]:
    return join_cases(workspace_id, traces)
