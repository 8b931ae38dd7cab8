"""Reads OTLP export requests into spans and log records, by trace id."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from decimal_web.errors import TooLarge
from decimal_web.limits import MIB, REQUEST_BYTES, TRACES_PER_BATCH
from decimal_web.text import as_text, check_depth
from traces.formats.otlp import wire_json, wire_protobuf
from traces.formats.otlp.pieces import LINK, REMOTE_PARENT, Log, Pieces
from traces.formats.otlp.scores import EVALUATION
from traces.formats.values import LATEST_US
from traces.record import Span, SpanEvent

_STATUS_ERROR = 2
_PARENT_IS_REMOTE = 0x200
_ENTRY_KINDS = (2, 5, "SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER")
_NO_TRACE, _NO_SPAN = "0" * 32, "0" * 16
_MOST_COPIED_BYTES = 4 * REQUEST_BYTES  # A resource is sent once, but stored with each of its spans.
_is_hex = re.compile("[0-9a-fA-F]*").fullmatch


@dataclass
class Batch:
    """A request's content, and how many of its items were rejected, with the reasons."""

    traces: dict[str, Pieces] = field(default_factory=lambda: defaultdict(Pieces))
    rejected: int = 0
    reasons: list[str] = field(default_factory=list)

    def reject(self, reason: str, count: int = 1) -> None:
        self.rejected += count
        self.reasons.append(reason)

    def check_size(self) -> None:
        if len(self.traces) + self.rejected > TRACES_PER_BATCH:
            raise TooLarge(f"The request has more than {TRACES_PER_BATCH:,} traces or bad items, which is the limit.")


class _Encoding(NamedTuple):
    attributes: Callable[[Any], dict[str, Any]]
    value: Callable[[Any], Any]
    hex: Callable[[Any], str]


_PROTOBUF = _Encoding(wire_protobuf.read_attributes, wire_protobuf.read_value, bytes.hex)
_JSON = _Encoding(wire_json.read_attributes, wire_json.read_value, lambda text: text.lower() if _is_hex(text) else "?")


def read_protobuf_spans(data: bytes) -> Batch:
    return _read_spans(wire_protobuf.read_request(data, TracesData), _PROTOBUF, Batch())


def read_protobuf_logs(data: bytes) -> Batch:
    return _read_logs(wire_protobuf.read_request(data, LogsData), _PROTOBUF, Batch())


def read_json(document: Any) -> Batch:
    """The spans and the log records of a parsed JSON request."""
    check_depth(document)
    request = wire_json.read_request(document)
    return _read_logs(request, _JSON, _read_spans(request, _JSON, Batch()))


def _read_spans(request: Any, encoding: _Encoding, batch: Batch) -> Batch:
    position = copied = 0
    for group in request.resource_spans:
        resource = encoding.attributes(group.resource.attributes)
        resource_bytes = len(msgspec.json.encode(resource))
        for scoped in group.scope_spans:
            scope = scoped.scope.name
            copied += (resource_bytes + len(scope)) * len(scoped.spans)
            if copied > _MOST_COPIED_BYTES:
                raise TooLarge(f"Resources, counted for each span, pass the limit of {_MOST_COPIED_BYTES // MIB} MiB.")
            for sent in scoped.spans:
                position += 1
                trace_id, span = encoding.hex(sent.trace_id), _span(sent, encoding, resource, scope)
                if len(trace_id) != 32 or trace_id == _NO_TRACE:
                    batch.reject(f"Span {position}: the trace id must be 16 bytes (32 hex digits), not all zero.")
                elif len(span.id) != 16 or span.id == _NO_SPAN or len(span.parent_id) not in (0, 16):
                    batch.reject(f"Span {position}: a span id must be 8 bytes (16 hex digits), not all zero.")
                else:
                    batch.traces[trace_id].spans.append(span)
                batch.check_size()
    return batch


def _span(sent: Any, encoding: _Encoding, resource: dict[str, Any], scope: str) -> Span:
    read_attributes, _, to_hex = encoding
    parent_id, status = to_hex(sent.parent_span_id), sent.status
    span = Span(
        to_hex(sent.span_id),
        sent.name,
        "" if parent_id == _NO_SPAN else parent_id,
        start_us=_microseconds(sent.start_time_unix_nano),
        end_us=_microseconds(sent.end_time_unix_nano),
        attributes=read_attributes(sent.attributes),
        resource=resource,
        scope=scope,
    )
    if status.code == _STATUS_ERROR:
        span.failed, span.error = True, status.message
    if span.parent_id and (sent.flags & _PARENT_IS_REMOTE or sent.kind in _ENTRY_KINDS):
        span.attributes[REMOTE_PARENT] = True
    if sent.events or sent.links:
        for link in sent.links:
            target = {"trace_id": to_hex(link.trace_id), "span_id": to_hex(link.span_id)}
            span.events.append(SpanEvent(LINK, attributes=read_attributes(link.attributes) | target))
        for event in sent.events:
            moment = _microseconds(event.time_unix_nano)
            span.events.append(SpanEvent(event.name, moment, read_attributes(event.attributes)))
    return span


def _read_logs(request: Any, encoding: _Encoding, batch: Batch) -> Batch:
    """Only GenAI events are kept: an application's other logs are no part of a trace."""
    records = (sent for group in request.resource_logs for scoped in group.scope_logs for sent in scoped.log_records)
    for position, sent in enumerate(records, 1):
        attributes = encoding.attributes(sent.attributes)
        name = sent.event_name or as_text(attributes.get("event.name"))
        if not name.startswith("gen_ai."):
            if "gen_ai.evaluation.name" not in attributes:
                continue
            name = EVALUATION
        batch.check_size()
        trace_id = encoding.hex(sent.trace_id)
        if len(trace_id) != 32 or trace_id == _NO_TRACE:
            batch.reject(f"Log record {position}: it names no trace. Emit it inside a span.")
            continue
        moment = _microseconds(sent.time_unix_nano or sent.observed_time_unix_nano)
        event = SpanEvent(name, moment, attributes, encoding.value(sent.body))
        batch.traces[trace_id].logs.append(Log(encoding.hex(sent.span_id)[:16], event))
    return batch


def _microseconds(nanoseconds: float) -> int | None:
    return int(nanoseconds // 1000) if 0 < nanoseconds < LATEST_US * 1000 else None
