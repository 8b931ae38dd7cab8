"""Reads the decimalai client's traces."""

from typing import Any
from uuid import uuid4

import msgspec

from decimal_web.errors import Invalid
from decimal_web.limits import JSON_DEPTH, NAME_LENGTH
from decimal_web.text import as_text, check_depth, convert, shorten
from traces.formats.chat import one_reply, read_message, read_reply
from traces.formats.redaction import redacted
from traces.formats.sdk_texts import read_texts
from traces.formats.sdk_tools import read_tool_calls
from traces.formats.sdk_wire import FAILED_STATUSES, SentLlmCall, SentSpan, SentTrace, has_failed
from traces.formats.values import (
    case_trace_id,
    check_trace_limits,
    hex_id,
    not_a_score,
    read_name,
    read_score,
    read_time,
)
from traces.record import (
    DEFAULT_ENVIRONMENT,
    UNKNOWN_AGENT,
    LlmCall,
    Message,
    SentScore,
    Skills,
    Span,
    Status,
    Trace,
)

STATUSES: dict[str, Status] = {
    **dict.fromkeys(("success", "ok", "completed"), "success"),
    **dict.fromkeys(FAILED_STATUSES, "error"),
    "degraded": "degraded",
    "running": "running",
    "partial": "partial",
}
# The record holds these whole, so they are not kept a second time in `sent`.
_HELD_BY_THE_RECORD = {"id", "agent_name", "status", "spans", "llm_calls", "eval_scores", "metadata"}


def read_trace(value: Any) -> Trace:
    """One trace from parsed JSON. Raises a refusal that names the field or the limit."""
    encoded = msgspec.json.encode(value)
    check_trace_limits(size=len(encoded))
    if encoded.count(b"{") + encoded.count(b"[") > JSON_DEPTH:
        check_depth(value)
    if not isinstance(value, dict):
        raise Invalid("A trace must be a JSON object.")
    as_sent, value = value, redacted(value)
    sent: SentTrace = convert(value, SentTrace, strict=False)
    calls = max(len(sent.llm_calls or ()), sum(len(call.tool_calls or ()) for call in sent.llm_calls or ()))
    check_trace_limits(spans=len(sent.spans or ()), calls=calls, scores=len(sent.eval_scores or ()))
    if sent.id and not hex_id(sent.id):
        raise Invalid("`id` must be a UUID.")

    metadata = sent.metadata or {}
    environment = metadata.get("environment") or (sent.session_metadata or {}).get("environment")
    trace = Trace(
        id=hex_id(sent.id) or uuid4().hex,
        agent=sent.agent_name if sent.agent_name and sent.agent_name.strip() else UNKNOWN_AGENT,
        status=_status(sent),
        error=as_text(sent.error_message or sent.error_code),
        source_type=sent.source_type or "production",
        end_us=read_time(sent.ended_at, "ended_at"),
        scores=[read_sent_score(score, f"score {index + 1}") for index, score in enumerate(sent.eval_scores or ())],
        environment=read_name(environment, "metadata.environment") or DEFAULT_ENVIRONMENT,
        session_id=sent.session_id or "",
        parent_id=hex_id(sent.parent_trace_id),
        manifest_id=hex_id(sent.manifest_id),
        routing_id=sent.routing_id or "",
        skills=_skills(sent),
        metadata=metadata,
        sent={name: field for name, field in value.items() if name not in _HELD_BY_THE_RECORD},
    )
    # The client takes no traceparent, and its OpenAI Agents tracer takes a parent but no session.
    if case_id := case_trace_id(sent.session_id) or case_trace_id(sent.parent_trace_id):
        trace.source_type, trace.parent_id = "evaluation", trace.parent_id or case_id
    _read_steps(trace, sent, value.get("llm_calls") or [])
    read_texts(trace, sent, is_redacted=value is not as_sent)
    if trace.status == "error" and not trace.error:
        trace.error = _cause_of_error(trace)
    return trace


def read_sent_score(value: Any, fallback_name: str) -> SentScore:
    """Never refuses: a score that cannot be used is set aside with its cause, and its trace is kept."""
    fields = value if isinstance(value, dict) else {"score": value}
    score = SentScore(
        name=shorten(as_text(fields.get("name")), NAME_LENGTH) or fallback_name,
        source=shorten(as_text(fields.get("source")), NAME_LENGTH) or "sdk",
        score=None if isinstance(fields.get("score"), bool) else read_score(fields.get("score")),
        passed=fields["passed"] if isinstance(fields.get("passed"), bool) else None,
        reason=as_text(fields.get("reason")),
        category=as_text(fields.get("category")),
    )
    metadata = fields.get("metadata")
    if isinstance(metadata, dict) and (error := metadata.get("evaluator_error")):
        score.score, score.reason = None, score.reason or f"The check raised an error: {as_text(error)}"
    elif score.score is None:
        score.reason = not_a_score(fields.get("score"))
    elif not fields.get("name"):
        score.score, score.reason = None, "The score has no name."
    return score


def _status(sent: SentTrace) -> Status:
    if not sent.status:
        return "error" if sent.error_message else "success"
    if status := STATUSES.get(sent.status.strip().lower()):
        return status
    raise Invalid("`status` must be success, error, degraded, running or partial.")


def _cause_of_error(trace: Trace) -> str:
    """Several tracers leave it in the step that failed."""
    outputs = [call.sent.get("output") for call in trace.llm_calls if call.failed]
    causes = [span.output for span in trace.spans if span.failed and not span.parent_id]
    causes += [as_text(output.get("error")) for output in outputs if isinstance(output, dict)]
    causes += [call.error for call in trace.tool_calls] + [span.output for span in trace.spans if span.failed]
    return next(filter(None, causes), "")


def _skills(sent: SentTrace) -> Skills | None:
    lists = (sent.skills_offered_in_prompt, sent.skills_loaded_by_agent, sent.active_skills)
    if not any(lists):
        return None
    return Skills(*([as_text(s.get("name") if isinstance(s, dict) else s) for s in skills or ()] for skills in lists))


def _read_steps(trace: Trace, sent: SentTrace, raw_calls: list[dict[str, Any]]) -> None:
    spans = [(_span(span, index), span) for index, span in enumerate(sent.spans or ())]
    calls = [(_llm_call(call, raw_calls[index], index), call) for index, call in enumerate(sent.llm_calls or ())]
    calls = list({call.id or index: (call, wire) for index, (call, wire) in enumerate(calls)}.values())
    if all(call.start_us for call, _ in calls):
        calls.sort(key=lambda pair: _turn_of(pair[0], pair[0].span_id))
    trace.spans = [span for span, _ in spans]
    trace.llm_calls = [call for call, _ in calls]
    spans.sort(key=lambda pair: _turn_of(pair[0], pair[0].parent_id))
    trace.tool_calls = read_tool_calls(trace, [wire for _, wire in spans], [wire for _, wire in calls])
    trace.documents = [span.output for span, _ in spans if span.kind == "retrieval" and span.output]
    trace.start_us = read_time(sent.started_at, "started_at")
    if trace.start_us is None:
        starts = [span.start_us for span in trace.spans] + [call.start_us for call in trace.llm_calls]
        trace.start_us = min(filter(None, starts), default=None)
    versions = (span.attributes.get("decimal.prompt.version") for span, _ in spans)
    trace.prompt_version = next((number for number in versions if type(number) is int and 0 <= number < 2**31), None)


def _turn_of(step: Span | LlmCall, parent_id: str) -> int:
    """Its start. But the generic tracer, whose steps have no parent, knows only when each was logged, as its end."""
    return (step.start_us if parent_id else step.end_us or step.start_us) or 0


def _span(span: SentSpan, index: int) -> Span:
    return Span(
        id=span.id or f"span-{index}",
        name=span.name or "",
        parent_id=span.parent_span_id or "",
        kind=span.span_type or "other",
        start_us=read_time(span.started_at, f"spans[{index}].started_at"),
        end_us=read_time(span.ended_at, f"spans[{index}].ended_at"),
        failed=has_failed(span.status),
        input=as_text(span.input_preview),
        output=as_text(span.output_preview),
        attributes=span.attributes or {},
    )


def _llm_call(call: SentLlmCall, raw: dict[str, Any], index: int) -> LlmCall:
    return LlmCall(
        id=call.id or "",
        span_id=call.span_id or "",
        model=call.model_name or "",
        provider=call.provider or "",
        messages=read_message(call.rendered_input or None),
        reply=_reply(call.output),
        input_tokens=_input_tokens(call),
        output_tokens=call.output_tokens,
        cached_tokens=call.cache_read_tokens,
        cost_usd=call.cost_usd,
        failed=has_failed(call.status),
        start_us=read_time(call.started_at, f"llm_calls[{index}].started_at"),
        end_us=read_time(call.ended_at, f"llm_calls[{index}].ended_at"),
        sent=raw,
    )


def _input_tokens(call: SentLlmCall) -> int | None:
    """Anthropic counts cached tokens apart, and some tracers pass that on. It shows when they outnumber the rest."""
    cached = (call.cache_read_tokens or 0) + (call.cache_creation_tokens or 0)
    if call.input_tokens is not None and cached > call.input_tokens:
        return call.input_tokens + cached
    return call.input_tokens


def _reply(output: Any) -> Message | None:
    if isinstance(output, dict) and isinstance(output.get("messages"), list) and output["messages"]:
        output = output["messages"][0]
    is_whole_response = isinstance(output, dict) and ("choices" in output or output.get("object") == "response")
    if is_whole_response or isinstance(output, list):
        return read_reply(output)
    return one_reply(read_message(output, "assistant"))
