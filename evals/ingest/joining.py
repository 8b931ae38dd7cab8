"""Lets a run take a client's trace into the trace of its case, which then answers to both ids."""

from collections.abc import Sequence
from typing import cast

from django.dispatch import Signal

from decimal_web.errors import NotFound
from evals.ingest.models import JoinedTrace
from evals.ingest.store import Stored, store_traces
from traces import record
from traces.ids import find_by_id
from traces.models import Trace
from traces.rows import find_trace

# Sent with `workspace_id` and `traces`. A receiver returns, by trace id, what became of those that it took.
evaluation_children_arrived = Signal()


def store_or_join(workspace_id: int, traces: Sequence[record.Trace]) -> dict[str, Stored]:
    taken: dict[str, Stored] = {}
    if children := [trace for trace in traces if trace.parent_id and trace.is_evaluation]:
        for _, joined in evaluation_children_arrived.send(None, workspace_id=workspace_id, traces=children):
            taken |= cast(dict[str, Stored], joined)
    return taken | store_traces(workspace_id, [trace for trace in traces if trace.id not in taken])


def find_sent_trace(workspace_id: int, public_id: str) -> Trace:
    """The trace that was sent under this id, or the one that it joined."""
    try:
        return find_trace(workspace_id, public_id)
    except NotFound:
        joined = JoinedTrace.objects.filter(workspace_id=workspace_id).select_related("trace__agent")
        return find_by_id(joined, "trace", public_id).trace
