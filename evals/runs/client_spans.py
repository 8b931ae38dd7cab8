"""Turns a trace of the `decimalai` client into spans, which join a case's trace as OpenTelemetry's do."""

from collections.abc import Iterator, Sequence
from typing import Any

from decimal_web.text import as_text
from evals.runs.spans import root_id_of, span_id_of
from traces.formats.otlp.conventions.client import ARGS_CUT, RESULT_CUT, SCOPE
from traces.formats.otlp.scores import event_of
from traces.record import LlmCall, Message, Span, ToolCall, Trace

Attributes = dict[str, Any]
_KIND = "openinference.span.kind"
_STEP_KINDS = {"agent": "AGENT", "retrieval": "RETRIEVER", "guardrail": "GUARDRAIL"}


def spans_of_client_trace(trace: Trace, case_uid: str) -> list[Span]:
    """One for the whole trace, below the case's root, and below that its steps. A copy of it gives the same ids."""
    whole = Span("", trace.agent, kind="agent", start_us=trace.start_us, end_us=trace.end_us)
    whole.input, whole.output = trace.input, trace.output
    whole.failed, whole.error = trace.status == "error", trace.error
    steps = {"": whole} | {span.id: span for span in trace.spans}
    spans = {
        key: _step_span(trace, step, step.parent_id if step.parent_id in steps else "") for key, step in steps.items()
    }
    spans[""].parent_id = root_id_of(case_uid)
    spans[""].events = [event_of(score, trace.end_us) for score in trace.scores]

    def span_for(call: LlmCall | ToolCall, kind: str, name: str, number: int) -> Span:
        """The call's own step, or else a new one. Only the calls say which steps were a model's or a tool's."""
        step = steps.get(call.span_id, whole)
        if step.kind == kind and spans[step.id].attributes[_KIND] == "CHAIN":
            return spans[step.id]
        added = Span(f"{kind} call {number}", name, start_us=step.start_us, end_us=step.end_us)
        spans[added.id] = _step_span(trace, added, step.id)
        return spans[added.id]

    for number, call in enumerate(trace.llm_calls):
        span = span_for(call, "llm", call.model, number)
        span.attributes, span.failed = _given(_model_attributes(call)), call.failed
        span.start_us, span.end_us = call.start_us or span.start_us, call.end_us or span.end_us
    for number, tool in enumerate(trace.tool_calls):
        span = span_for(tool, "tool", tool.name, number)
        span.attributes, span.failed, span.error = _given(_tool_attributes(tool)), tool.failed, tool.error
    return list(spans.values())


def _step_span(trace: Trace, step: Span, parent_id: str) -> Span:
    values = {_KIND: _STEP_KINDS.get(step.kind, "CHAIN"), "input.value": step.input, "output.value": step.output}
    if step.kind == "retrieval":
        values["retrieval.documents.0.document.content"] = step.output
    return Span(
        id=span_id_of(trace.id, step.id),
        name=step.name,
        parent_id=span_id_of(trace.id, parent_id),
        start_us=step.start_us or trace.start_us,
        # Of two copies of a span, the one that ends later is kept: that must be the finished trace's.
        end_us=None if trace.is_open else step.end_us or trace.end_us,
        failed=step.failed,
        error=step.error,
        attributes=_given(values),
        resource={"deployment.environment.name": trace.environment},
        scope=SCOPE,
    )


def _tool_attributes(call: ToolCall) -> Attributes:
    """Without the client's id for it, which would tell it from the same call in the agent's reply."""
    return {
        _KIND: "TOOL",
        "tool.name": call.name,
        "input.value": as_text(call.args),
        "output.value": call.result_text,
        ARGS_CUT: call.args_cut or None,
        RESULT_CUT: call.result_cut or None,
    }


def _model_attributes(call: LlmCall) -> Attributes:
    return {
        _KIND: "LLM",
        "llm.model_name": call.model,
        "llm.provider": call.provider,
        "llm.token_count.prompt": call.input_tokens,
        "llm.token_count.completion": call.output_tokens,
        "llm.token_count.prompt_details.cache_read": call.cached_tokens,
        "llm.cost.total": call.cost_usd,
        **dict(_flattened("llm.input_messages", call.messages)),
        **dict(_flattened("llm.output_messages", [call.reply] if call.reply else [])),
    }


def _flattened(name: str, messages: Sequence[Message]) -> Iterator[tuple[str, str]]:
    for index, message in enumerate(messages):
        start = f"{name}.{index}.message"
        yield f"{start}.role", message.role
        yield f"{start}.content", message.content
        yield f"{start}.tool_call_id", message.tool_call_id
        for number, request in enumerate(message.tool_requests):
            yield f"{start}.tool_calls.{number}.tool_call.id", request.id
            yield f"{start}.tool_calls.{number}.tool_call.function.name", request.name
            yield f"{start}.tool_calls.{number}.tool_call.function.arguments", as_text(request.args)


def _given(values: Attributes) -> Attributes:
    return {key: value for key, value in values.items() if value not in (None, "")}
