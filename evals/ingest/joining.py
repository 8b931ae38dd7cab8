"""Lets a run take a client's trace into the trace of its case, which then answers to both ids."""

from collections.abc import Sequence
from typing import cast

from django.dispatch import Signal

from evals.ingest.store import Stored, store_traces
from traces import record

# Sent with `workspace_id` and `traces`. A receiver returns, by trace id, what became of those that it took.
evaluation_children_arrived = Signal()


def store_or_join(workspace_id: int, traces: Sequence[record.Trace]) -> dict[str, Stored]:
    taken: dict[str, Stored] = {}
    if children := [trace for trace in traces if trace.parent_id and trace.is_evaluation]:
        for _, joined in evaluation_children_arrived.send(None, workspace_id=workspace_id, traces=children):
            taken |= cast(dict[str, Stored], joined)
    return taken | store_traces(workspace_id, [trace for trace in traces if trace.id not in taken])
