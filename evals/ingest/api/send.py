"""The routes that the decimalai client sends traces and manifests to."""

import msgspec
from django.http import HttpRequest

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.schema import documents
from decimal_web.bodies import read_body
from evals.ingest.client_traces import Batch, BatchReceipt, OneTrace, TraceReceipt
from evals.ingest.policy import masked
from traces.agents import manifests
from traces.formats.sdk_wire import SentTrace


class RegisteredManifest(msgspec.Struct):
    manifest_id: str
    manifest_hash: str
    version_label: str
    version: str
    is_new: bool
    components: int
    status: str = "ok"


@needs(Need.SEND)
@documents(body=SentTrace)
def send_trace(request: HttpRequest, caller: Caller) -> TraceReceipt:
    """Store a trace. Sending it again succeeds, and stores nothing twice."""
    return OneTrace(caller.workspace_id, read_body(request)).store()


@needs(Need.SEND)
@documents(body=list[SentTrace])
def send_batch(request: HttpRequest, caller: Caller) -> BatchReceipt:
    """Store an array of traces. A bad one is reported by its position, from 0, and the rest are stored."""
    return Batch(caller.workspace_id, read_body(request)).store()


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
