"""The OTLP/HTTP receiver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
from django.http import HttpRequest, HttpResponse
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.routing import Endpoints
from decimal_web.api.schema import documents
from decimal_web.bodies import UnsupportedMedia, read_body
from decimal_web.errors import Invalid, Refusal
from decimal_web.text import parse_json
from evals.ingest.deliveries import Delivery
from evals.otlp.assembly import Receipt, receive
from traces.formats.otlp import wire
from traces.formats.otlp.pieces import Pieces

JSON, PROTOBUF = "application/json", "application/x-protobuf"
MOST_REASONS = 10
Document = dict[str, Any]  # The OTLP specification defines these.


class Rejected(NamedTuple):
    items: int
    reasons: str


@dataclass(eq=False)
class Export(Delivery[Receipt, Rejected]):
    read_batch: Callable[[bytes], wire.Batch]

    def read(self) -> dict[str, Pieces]:
        try:
            self._batch = self.read_batch(self.data)
        except Invalid as error:
            raise Refusal(str(error)) from None  # The specification asks for 400.
        return self._batch.traces

    def write(self, traces: dict[str, Pieces]) -> Receipt:
        return receive(self.workspace_id, traces)

    def reply(self, result: Receipt) -> Rejected:
        batch = self._batch
        for uid, reason in result.refused.items():
            if pieces := batch.traces.get(uid):
                batch.reject(f"Trace {uid}: {reason}", len(pieces.spans) + len(pieces.logs))
        return Rejected(batch.rejected, " ".join(batch.reasons[:MOST_REASONS]))


class OtlpEndpoints(Endpoints):
    """Every error is a `google.rpc.Status`, in the encoding of the request."""

    def handle_exception(self, exc: Exception) -> Any:
        refusal = super().handle_exception(exc)
        reply = _reply(self.request._request, Status(message=str(refusal.data["detail"])), refusal.status_code)
        for header in ("Retry-After", "WWW-Authenticate"):
            if header in refusal:
                reply[header] = refusal[header]
        return reply


@needs(Need.SEND)
@documents(body=Document, reply=Document)
def export_traces(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Take spans, as OTLP in JSON or protobuf."""
    rejected, reply = _take(request, caller, wire.read_protobuf_spans), ExportTraceServiceResponse()
    if rejected.items:
        reply.partial_success.rejected_spans, reply.partial_success.error_message = rejected
    return _reply(request, reply)


@needs(Need.SEND)
@documents(body=Document, reply=Document)
def export_logs(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Take the log records that hold GenAI messages and evaluation results, and drop the others."""
    rejected, reply = _take(request, caller, wire.read_protobuf_logs), ExportLogsServiceResponse()
    if rejected.items:
        reply.partial_success.rejected_log_records, reply.partial_success.error_message = rejected
    return _reply(request, reply)


@needs(Need.SEND)
@documents(body=Document, reply=Document)
def export_metrics(request: HttpRequest) -> HttpResponse:
    """Acknowledge metrics and drop them: their token counts repeat the spans'."""
    _body(request)
    return _reply(request, Status())  # Any empty message is the reply for success.


def _take(request: HttpRequest, caller: Caller, read_protobuf: Callable[[bytes], wire.Batch]) -> Rejected:
    return Export(
        caller.workspace_id, _body(request), _read_json if request.content_type == JSON else read_protobuf
    ).store()


def _read_json(data: bytes) -> wire.Batch:
    return wire.read_json(parse_json(data or b"{}"))


def _body(request: HttpRequest) -> bytes:
    if request.content_type not in (JSON, PROTOBUF, "application/protobuf"):
        raise UnsupportedMedia(f"Content-Type must be {PROTOBUF} or {JSON}.")
    return read_body(request)


def _reply(request: HttpRequest, message: Message, status: int = 200) -> HttpResponse:
    if "protobuf" in (request.content_type or ""):
        return HttpResponse(message.SerializeToString(), PROTOBUF, status)
    return HttpResponse(msgspec.json.encode(MessageToDict(message)), JSON, status)
