"""Gathers a client trace's tool calls, which its tracers put in model calls, in spans, or in both."""

import ast
import warnings
from collections import Counter
from typing import Any

import msgspec

from decimal_web.text import as_text
from traces.formats.messages import json_or_text
from traces.formats.previews import TOOL_RESULT_LENGTHS, begins, may_be_cut
from traces.formats.sdk_wire import SentLlmCall, SentSpan, SentToolCall
from traces.record import LlmCall, ToolCall

FAILED_STATUSES = ("error", "failed", "timeout")
_LONGEST_REPR = 2_000


def read_tool_calls(
    spans: list[SentSpan], sent_calls: list[SentLlmCall], calls: list[LlmCall], errored: bool
) -> list[ToolCall]:
    """`spans` are in the order of their starts. `errored` says whether the whole trace ended in an error."""
    tool_spans = _tool_spans(spans)
    by_id = {span.id: span for span in tool_spans if span.id}
    listed = [tool for call in sent_calls for tool in call.tool_calls or ()]
    listed = list({tool.id or index: tool for index, tool in enumerate(listed)}.values())
    listed_ids = {tool.id for tool in listed if tool.id}
    # A listed call with no span under its own id accounts for one span of its name.
    unpaired = Counter(tool.tool_name for tool in listed if tool.id not in by_id)
    for span in tool_spans:
        if span.id in listed_ids:
            continue
        if unpaired[span.name]:
            unpaired[span.name] -= 1
        else:
            listed.append(SentToolCall(span.id, span.name, span.status))
    replies = {
        message.content[:200]: message.content
        for call in calls
        for message in call.messages
        if message.role == "tool" and len(message.content) >= 200
    }
    return [_tool_call(tool, by_id.get(tool.id or ""), replies, errored) for tool in listed]


def _tool_spans(spans: list[SentSpan]) -> list[SentSpan]:
    """Without LangGraph's `tools` node, which wraps the real calls."""
    tools = [span for span in spans if span.span_type == "tool"]
    for index, span in enumerate(tools):
        span.id = span.id or f"tool-{index}"
    parents = {span.parent_span_id for span in tools}
    return [span for span in tools if not (span.name == "tools" and span.id in parents)]


def _tool_call(tool: SentToolCall, span: SentSpan | None, replies: dict[str, str], errored: bool) -> ToolCall:
    span = span or SentSpan()
    args = tool.args if tool.args not in (None, {}) or span.input_preview is None else span.input_preview
    if isinstance(args, dict) and list(args) == ["input"] and isinstance(inner := _unquoted(args["input"]), dict):
        args = inner  # LangChain wraps the repr of the real arguments.
    args = _unquoted(args)
    result = span.output_preview if tool.result is None else tool.result
    call = ToolCall(tool.tool_name or span.name or "", args, result, id=tool.id or "", span_id=span.id or "")
    call.args_cut = isinstance(args, str) and may_be_cut(args)
    if tool.status in FAILED_STATUSES or span.status in FAILED_STATUSES:
        call.failed, call.error, call.result = True, as_text(result), None
    elif tool.status == "running" or (result is None and errored):
        call.failed, call.error = True, "The call never returned."
    elif isinstance(result, str) and may_be_cut(result, TOOL_RESULT_LENGTHS):
        whole = replies.get(result[:200], "")  # The next model call was given all of it.
        call.result, call.result_cut = (whole, False) if whole and begins(result, whole) else (result, True)
    return call


def _unquoted(args: Any) -> Any:
    """Arguments that were sent as JSON text or as a Python repr."""
    args = json_or_text(args)
    if isinstance(args, str) and args.startswith("{") and len(args) <= _LONGEST_REPR:
        try:
            with warnings.catch_warnings(action="ignore"):
                return msgspec.json.decode(msgspec.json.encode(ast.literal_eval(args)))
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError, msgspec.MsgspecError):
            pass
    return args
