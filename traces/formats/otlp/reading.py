"""What a convention makes of one span."""

from typing import Any

import msgspec

from traces.record import LlmCall

AGENT, LLM, TOOL, RETRIEVAL = "agent", "llm", "tool", "retrieval"
CHAIN = "chain"  # A step or a workflow that a framework names, and that is none of the above.
GUARDRAIL = "guardrail"  # It judges the run, so nothing inside it is the question or the answer.
EMBEDDING = "embedding"
OTHER = "other"


class Reading(msgspec.Struct, gc=False):
    """Empty fields are those that the convention does not know; the next one to read the span may fill them."""

    kind: str = ""
    name: str = ""  # Of the tool or the step, where the span's name is not it.
    agent: str = ""  # Only where the span says outright which agent it is part of.
    input: Any = None  # For a tool, its arguments.
    output: Any = None
    call: LlmCall | None = None
    tool_call_id: str = ""
    args_cut: bool = False  # Of a tool: only a preview was sent, and it may be cut.
    result_cut: bool = False
    documents: list[str] | None = None
    error: str = ""  # Of a failure that the span's status does not show.
    session_id: str = ""
    environment: str = ""
    version: str = ""
    is_entry: bool = False  # The sender's outermost span, though it has a parent.
    is_exact: bool = False  # Its input, output and status are the run's own, to be taken as they are.
    output_hidden: bool = False  # The tracer was told to leave the output out.
    capture_hint: str = ""


def fill_gaps[S: msgspec.Struct](target: S, source: S) -> S:
    for name in target.__struct_fields__:
        own = getattr(target, name)
        if own is None or own is False or own == "" or own == []:
            setattr(target, name, getattr(source, name))
    return target


def merge_calls(call: LlmCall, other: LlmCall) -> LlmCall:
    """Complete `call` from another description of the same call."""
    failed = call.failed
    fill_gaps(call, other).failed = failed
    if not any(message.content for message in call.messages):
        call.messages = other.messages
    if call.reply and not (call.reply.content or call.reply.tool_requests):
        call.reply = other.reply or call.reply
    if not call.input_tokens and not call.output_tokens and other.input_tokens:
        call.input_tokens, call.output_tokens = other.input_tokens, other.output_tokens
    return call
