"""Gathers a client trace's tool calls, which its tracers put in model calls, in spans, or in both."""

import ast
import warnings
from collections import defaultdict, deque
from typing import Any

import msgspec

from decimal_web.text import as_text
from traces.formats import sdk_langchain as langchain
from traces.formats.previews import TOOL_RESULT_LENGTHS, begins, may_be_cut
from traces.formats.sdk_texts import is_one_model_call
from traces.formats.sdk_wire import SentLlmCall, SentSpan, SentToolCall, has_failed
from traces.formats.values import json_or_text
from traces.record import LlmCall, ToolCall, Trace

_LONGEST_REPR = 2_000
_GOOGLE_ADK_CUT = "…[truncated, "
_MOST_CALLS_BETWEEN = 64  # A sub-agent's model calls come between a request and the call that is told its result.


def read_tool_calls(trace: Trace, spans: list[SentSpan], sent_calls: list[SentLlmCall]) -> list[ToolCall]:
    """`spans` are in the order of their starts, and `sent_calls` in that of the trace's model calls."""
    listed = [tool for call in sent_calls for tool in call.tool_calls or ()]
    _restore_long_arguments(listed, trace.llm_calls)
    listed = list({tool.id or index: tool for index, tool in enumerate(listed)}.values())
    pairs = _with_spans(listed, [span for span in spans if span.span_type == "tool"])
    told = _Told(trace.llm_calls, sent_calls)
    failures = {span.id: as_text(span.output_preview) for span in spans if span.id and has_failed(span.status)}
    calls = []
    for tool, span in pairs:
        call = _tool_call(tool, span)
        call.result, call.result_cut = told.result_of(call)
        if has_failed(tool.status) or has_failed(span.status):
            call.error = call.result_text or failures.get(span.parent_span_id or "", "")
            call.failed, call.result, call.result_cut = True, None, False
        elif _never_returned(trace, call, tool, span):
            call.failed, call.error = True, "The call never returned."
        calls.append(call)
    return calls + told.unknown_tools()


def _restore_long_arguments(listed: list[SentToolCall], calls: list[LlmCall]) -> None:
    """A repr that is too long to be parsed cheaply is that of a model's request."""
    reprs = [(tool, as_text(tool.args.get("input"))) for tool in listed if isinstance(tool.args, dict)]
    if long := [(tool, text) for tool, text in reprs if len(text) > _LONGEST_REPR]:
        asked = {str(request.args): request.args for c in calls if c.reply for request in c.reply.tool_requests}
        for tool, text in long:
            tool.args = asked.get(text, tool.args)


def _with_spans(listed: list[SentToolCall], spans: list[SentSpan]) -> list[tuple[SentToolCall, SentSpan]]:
    """Each listed call with the span of its id, else the next of its name; then the calls that only spans show."""
    for index, span in enumerate(spans):
        span.id = span.id or f"tool-{index}"
        span.name = (span.name or "").removeprefix("execute_tool ")
    left = {span.id: span for span in spans}
    own = [left.pop(tool.id, None) for tool in listed]
    by_name: dict[str | None, deque[SentSpan]] = defaultdict(deque)
    for span in left.values():
        by_name[span.name].append(span)
    pairs = []
    for tool, found in zip(listed, own, strict=True):
        if found is None and by_name[tool.tool_name]:
            found = left.pop(by_name[tool.tool_name].popleft().id)
        pairs.append((tool, found or SentSpan()))
    around_listed, around_any = {span.parent_span_id for _, span in pairs}, {span.parent_span_id for span in spans}
    for span in left.values():
        if not langchain.is_chain(span, span.id in (around_any if span.name == "tools" else around_listed)):
            pairs.append((SentToolCall(span.id, span.name, span.status), span))
    return pairs


def _tool_call(tool: SentToolCall, span: SentSpan) -> ToolCall:
    args = _arguments(tool.args if tool.args not in (None, {}) or span.input_preview is None else span.input_preview)
    result = span.output_preview if tool.result is None else tool.result
    call = ToolCall(tool.tool_name or span.name or "", args, result, id=tool.id or "", span_id=span.id or "")
    call.args_cut = isinstance(args, str) and may_be_cut(args)
    return call


def _never_returned(trace: Trace, call: ToolCall, tool: SentToolCall, span: SentSpan) -> bool:
    """The OpenTelemetry tracers leave every request `running`, so a span or a result that says otherwise wins."""
    if call.result is not None:
        return tool.status == span.status == "running"
    is_running = tool.status == "running" and span.status != "success" and not is_one_model_call(trace.spans)
    return is_running or trace.status == "error"


class _Told:
    """The tools' results as later model calls were given them: whole, but mostly without the ids of their calls."""

    def __init__(self, calls: list[LlmCall], sent_calls: list[SentLlmCall]) -> None:
        self._answered: dict[str, deque[ToolCall]] = defaultdict(deque)
        for index, (call, sent) in enumerate(zip(calls, sent_calls, strict=True)):
            requests = [ToolCall(asked.name, asked.args) for asked in call.reply.tool_requests] if call.reply else []
            requests = requests or [_tool_call(tool, SentSpan()) for tool in sent.tool_calls or ()]
            results = _results_after(call, calls[index + 1 : index + _MOST_CALLS_BETWEEN]) if requests else []
            if len(results) == len(requests):
                for request, result in zip(requests, results, strict=True):
                    self._answered[request.signature].append(ToolCall(request.name, request.args, result))
        # A beginning that two results share stands for neither.
        self._by_beginning: dict[str, str] = {}
        for text in {message.content for call in calls for message in call.messages if message.role == "tool"}:
            for beginning in (text[:length] for length in TOOL_RESULT_LENGTHS if len(text) >= length):
                self._by_beginning[beginning] = "" if beginning in self._by_beginning else text

    def result_of(self, call: ToolCall) -> tuple[Any, bool]:
        """The call's fullest result, and whether that is possibly cut."""
        answered = self._answered.get(call.signature) if self._answered else None
        told = answered.popleft().result if answered else None
        if call.result is None:
            return told, False
        if not isinstance(call.result, str) or not may_be_cut(call.result, TOOL_RESULT_LENGTHS):
            return call.result, _GOOGLE_ADK_CUT in call.result_text
        length = max(length for length in TOOL_RESULT_LENGTHS if length <= len(call.result))
        for whole in (told, self._by_beginning.get(call.result[:length])):
            if whole and begins(call.result, whole):
                return whole, False
        return call.result, True

    def unknown_tools(self) -> list[ToolCall]:
        """Ask after `result_of`, which takes the results of the calls that ran."""
        return [
            ToolCall(call.name, call.args, failed=True, error=call.result)
            for answered in self._answered.values()
            for call in answered
            if langchain.is_unknown_tool(call.name, call.result)
        ]


def _results_after(call: LlmCall, later: list[LlmCall]) -> list[str]:
    """The tool messages that are new in the next call that goes on with this one's conversation."""
    known = len(call.messages)
    for other in later:
        if len(other.messages) > known and other.messages[known - 1 : known] == call.messages[-1:]:
            return [message.content for message in other.messages[known:] if message.role == "tool"]
    return []


def _arguments(args: Any) -> Any:
    if isinstance(args, dict) and list(args) == ["input"] and isinstance(inner := _unquoted(args["input"]), dict):
        return inner  # LangChain wraps the repr of the real arguments.
    return _unquoted(args)


def _unquoted(args: Any) -> Any:
    """Arguments that were sent as JSON text or as a Python repr."""
    args = json_or_text(args)
    if isinstance(args, str) and args.startswith("{") and len(args) <= _LONGEST_REPR:
        try:
            with warnings.catch_warnings(action="ignore"):
                return msgspec.json.decode(msgspec.json.encode(ast.literal_eval(args)))
        except ValueError, TypeError, SyntaxError, MemoryError, RecursionError, msgspec.MsgspecError:
            pass
    return args
