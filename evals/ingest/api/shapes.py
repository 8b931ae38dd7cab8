"""A trace as the API returns it: in the client's own shape, whichever format it came in."""

from datetime import datetime
from typing import Any, Self
from uuid import UUID

import msgspec

from decimal_web.clock import to_datetime, to_datetime_or_none
from evals.verdicts.breakdown import ScoreDetail
from evals.verdicts.scorecard import Scorecard
from traces import record


class TraceSummary(msgspec.Struct, kw_only=True):
    id: UUID
    agent_name: str
    status: str
    source_type: str
    environment: str
    version: str | None
    session_id: str | None
    parent_trace_id: UUID | None
    manifest_id: UUID | None
    started_at: datetime
    ended_at: datetime | None
    created_at: datetime
    latency_ms: int | None
    input_tokens: int | None
    output_tokens: int | None
    total_tokens: int | None
    cost_usd: float | None
    user_input_preview: str
    final_output_preview: str
    eval_verdict: str | None
    eval_score: float | None
    label: str | None
    disputed: bool
    incomplete: bool
    compat_status: str | None
    eval_scores: list[ScoreDetail]

    @classmethod
    def of(cls, card: Scorecard) -> Self:
        return cls(**_summary_fields(card))


class SpanDetail(msgspec.Struct):
    id: str
    parent_span_id: str | None
    span_type: str
    name: str
    status: str
    error: str | None
    started_at: datetime | None
    ended_at: datetime | None
    input_preview: str | None
    output_preview: str | None
    attributes: dict[str, Any]
    events: list[record.SpanEvent]
    resource: dict[str, Any]


class ToolCallDetail(msgspec.Struct):
    name: str
    args: Any
    result: Any
    failed: bool
    error: str | None
    id: str | None


class TraceDetail(TraceSummary, kw_only=True):
    """Other fields that the trace was sent with are returned too."""

    input: str | None
    output: str | None
    final_output: str | None
    input_possibly_cut: bool
    output_possibly_cut: bool
    capture_hint: str | None
    error_message: str | None
    prompt_version: int | None
    retrieved_documents: list[str]
    spans: list[SpanDetail]
    llm_calls: list[dict[str, Any]]
    tool_calls: list[ToolCallDetail]
    metadata: dict[str, Any]
    annotations: list[dict[str, Any]]


def trace_detail(card: Scorecard, trace: record.Trace) -> dict[str, Any]:
    fields = _summary_fields(card)
    # The record's figures are exact, where the row's are bounded.
    fields |= {name: getattr(trace, name) for name in ("input_tokens", "output_tokens", "total_tokens")}
    fields["ended_at"] = to_datetime_or_none(trace.end_us)
    fields["user_input_preview"] = trace.input  # The only input that the client's batch_eval() gives its checks.
    fields["final_output_preview"] = trace.output[:2000]
    detail = TraceDetail(
        **fields,
        input=trace.input or None,
        output=trace.output or None,
        final_output=trace.output or None,
        input_possibly_cut=trace.input_cut,
        output_possibly_cut=trace.output_cut,
        capture_hint=trace.capture_hint or None,
        error_message=trace.error or None,
        prompt_version=trace.prompt_version,
        retrieved_documents=trace.documents,
        spans=[_span(span) for span in trace.spans],
        llm_calls=_llm_calls(trace),
        tool_calls=[
            ToolCallDetail(call.name, call.args, call.result, call.failed, call.error or None, call.id or None)
            for call in trace.tool_calls
        ],
        metadata=trace.metadata,
        annotations=[annotation.as_reply() for annotation in card.trace.annotations.order_by("id")],
    )
    return trace.sent | msgspec.structs.asdict(detail)


def _summary_fields(card: Scorecard) -> dict[str, Any]:
    row = card.trace
    return {
        "id": UUID(row.uid),
        "agent_name": row.agent.name,
        "status": row.status,
        "source_type": row.source_type,
        "environment": row.environment,
        "version": row.version or None,
        "session_id": row.session_id or None,
        "parent_trace_id": UUID(row.parent_uid) if row.parent_uid else None,
        "manifest_id": UUID(row.manifest_uid) if row.manifest_uid else None,
        "started_at": row.started_at,
        "ended_at": None if row.latency_ms is None else to_datetime(row.start_us + row.latency_ms * 1000),
        "created_at": to_datetime(row.received_us),
        "latency_ms": row.latency_ms,
        "input_tokens": row.input_tokens,
        "output_tokens": row.output_tokens,
        "total_tokens": row.total_tokens,
        "cost_usd": row.cost_usd,
        "user_input_preview": row.input_preview,
        "final_output_preview": row.output_preview,
        "eval_verdict": row.verdict or None,
        "eval_score": card.quality_avg if row.computed_verdict else None,
        "label": row.label or None,
        "disputed": row.disputed,
        "incomplete": row.incomplete,
        "compat_status": row.compat_status or None,
        "eval_scores": [ScoreDetail.of(score) for score in card.scores.values() if score.is_scored],
    }


def _span(span: record.Span) -> SpanDetail:
    return SpanDetail(
        span.id,
        span.parent_id or None,
        span.kind,
        span.name,
        "error" if span.failed else "success",
        span.error or None,
        to_datetime_or_none(span.start_us),
        to_datetime_or_none(span.end_us),
        span.input or None,
        span.output or None,
        span.attributes,
        span.events,
        span.resource,
    )


def _llm_calls(trace: record.Trace) -> list[dict[str, Any]]:
    calls = [_llm_call(call) | {name: v for name, v in call.sent.items() if v is not None} for call in trace.llm_calls]
    if calls and not any(call["tool_calls"] for call in calls):  # batch_eval() looks for tool calls nowhere else.
        calls[0]["tool_calls"] = [
            {"tool_name": t.name, "args": t.args, "result": t.result, "status": "error" if t.failed else "success"}
            for t in trace.tool_calls
        ]
    return calls


def _llm_call(call: record.LlmCall) -> dict[str, Any]:
    timed = call.start_us is not None and call.end_us is not None
    return dict.fromkeys(call.sent) | {
        "id": call.id or None,
        "span_id": call.span_id or None,
        "provider": call.provider or None,
        "model_name": call.model or None,
        "rendered_input": call.messages,
        "output": call.reply,
        "tool_calls": [],
        "input_tokens": call.input_tokens,
        "output_tokens": call.output_tokens,
        "cache_read_tokens": call.cached_tokens,
        "reasoning_tokens": call.reasoning_tokens,
        "cost_usd": call.cost_usd,
        "latency_ms": round(((call.end_us or 0) - (call.start_us or 0)) / 1000) if timed else None,
        "status": "error" if call.failed else "success",
        "started_at": to_datetime_or_none(call.start_us),
        "ended_at": to_datetime_or_none(call.end_us),
    }
