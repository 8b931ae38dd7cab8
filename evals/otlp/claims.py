"""Lets a run say in advance which traces are its own."""

from collections.abc import Collection

from decimal_web.clock import now_us
from decimal_web.storage import workspace_turn
from decimal_web.text import without_nul
from evals.otlp import waiting
from evals.otlp.folding import CLAIM_US
from evals.otlp.models import WaitingTrace


def claim_traces(workspace_id: int, agent_name: str, trace_ids: Collection[str]) -> None:
    """Spans that come under these new ids (32 hex digits) are evaluation traces of the agent, from the first on."""
    now, agent = now_us(), without_nul(agent_name)
    rows = [
        WaitingTrace(workspace_id=workspace_id, uid=uid, claimed_for=agent, last_us=now, due_us=now + CLAIM_US)
        for uid in trace_ids
    ]
    with workspace_turn(workspace_id):
        waiting.save_rows(rows)
