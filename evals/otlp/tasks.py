"""Settles the traces whose wait is over."""

from decimal_web.clock import now_us
from decimal_web.storage import workspace_turn
from decimal_web.work import loop
from evals.otlp import waiting
from evals.otlp.folding import Folding
from evals.otlp.models import WaitingTrace

BATCH = 50


@loop(every=1)
def settle_traces() -> bool:
    now = now_us()
    due = list(
        WaitingTrace.objects.filter(due_us__lte=now).order_by("due_us").values_list("workspace_id", "uid")[:BATCH]
    )
    for workspace_id in {workspace_id for workspace_id, _ in due}:
        with workspace_turn(workspace_id):
            # Read again: more of a trace may have come while this waited for its turn.
            rows = waiting.find_rows(workspace_id, [uid for owner, uid in due if owner == workspace_id])
            Folding(workspace_id, now).run([row for row in rows.values() if row.due_us <= now], {})
    return bool(due)
