"""The routes that the decimalai client sends traces and manifests to."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import msgspec
from django.http import HttpRequest

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.schema import documents
from decimal_web.bodies import read_body
from decimal_web.errors import Invalid, Refusal, TooLarge
from decimal_web.limits import TRACES_PER_BATCH
from decimal_web.text import parse_batch, parse_json
from evals.ingest.combining import Combiner, one_batch_at_a_time
from evals.ingest.joining import store_or_join
from evals.ingest.policy import masked
from evals.ingest.store import Stored
from traces.agents import manifests
from traces.formats.sdk import read_trace
from traces.formats.sdk_wire import SentTrace
from traces.record import Trace

TRACES_A_TURN = 500
_single_traces = Combiner[Trace, dict[str, Stored]](
    lambda trace: {trace.id: trace}, lambda workspace_id, traces: store_or_join(workspace_id, list(traces.values()))
)


class TraceReceipt(msgspec.Struct):
    status: str
    id: UUID
    trace_id: UUID
    agent_name: str
    spans: int
    llm_calls: int
    duplicate: bool


class RegisteredManifest(msgspec.Struct):
    manifest_id: str
    manifest_hash: str
    version_label: str
    version: str
    is_new: bool
    components: int
    status: str = "ok"


class ItemError(msgspec.Struct):
    index: int
    detail: str


class BatchReceipt(msgspec.Struct):
    count: int
    trace_ids: list[UUID]
    errors: list[ItemError]


@needs(Need.SEND)
@documents(body=SentTrace)
def send_trace(request: HttpRequest, caller: Caller) -> TraceReceipt:
    """Store a trace. Sending it again succeeds, and stores nothing twice."""
    data = read_body(request)
    trace, stored = _single_traces.store(caller.workspace_id, lambda: read_trace(parse_json(data)))
    public_id, written = UUID(trace.id), stored[trace.id].written
    return TraceReceipt("ok", public_id, public_id, trace.agent, len(trace.spans), len(trace.llm_calls), not written)


@needs(Need.SEND)
@documents(body=list[SentTrace])
def send_batch(request: HttpRequest, caller: Caller) -> BatchReceipt:
    """Store an array of traces. A bad one is reported by its position, from 0, and the rest are stored."""
    items = parse_batch(read_body(request))
    if not isinstance(items, list):
        raise Invalid("The body must be a JSON array of traces.")
    return store_batch(caller.workspace_id, items)


@needs(Need.SEND)
def register_manifest(caller: Caller, body: manifests.SentManifest) -> RegisteredManifest:
    """Register what an agent is made of. A hash that the agent has had before gets its existing id."""
    details = iter(masked(caller.workspace_id, [component.schema_json for component in body.components]))
    for component in body.components:  # A tracer copies a run's system prompt into one.
        component.schema_json = next(details)
    manifest, is_new = manifests.register_manifest(caller.workspace_id, body)
    return RegisteredManifest(
        manifest.public_id, manifest.hash, manifest.label, manifest.version.name, is_new, len(manifest.components)
    )


def store_batch(workspace_id: int, items: Sequence[Any]) -> BatchReceipt:
    if len(items) > TRACES_PER_BATCH:
        raise TooLarge(f"The batch has more than {TRACES_PER_BATCH:,} traces, which is the limit.")
    trace_ids, errors = [], []
    for first in range(0, len(items), TRACES_A_TURN):
        traces: list[Trace] = []
        with one_batch_at_a_time:
            for index, item in enumerate(items[first : first + TRACES_A_TURN], first):
                try:
                    traces.append(read_trace(item))
                except Refusal as refusal:
                    errors.append(ItemError(index, str(refusal)))
            store_or_join(workspace_id, traces)
        trace_ids += [UUID(trace.id) for trace in traces]
    return BatchReceipt(len(trace_ids), trace_ids, errors)
