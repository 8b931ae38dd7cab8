"""A dataset's row, made from a trace or from a case, in the two shapes that it is exported in."""

import json
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, Self
from uuid import UUID

import msgspec

from decimal_web.text import as_text
from evals.runs.cases import Script
from traces import bodies
from traces.formats.nesting import spans_below
from traces.record import Message, ToolCall, Trace

Shape = Literal["cases", "chat"]
Json = dict[str, Any]
# In ASCII, because the client also splits lines at U+2028.
_ASCII_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)


class Row(NamedTuple):
    case_id: str
    digest: str  # Of its content, so that exact duplicates have the same.
    lines: bytes  # Its line as a case and then as a chat, compressed.
    has_chat: bool  # False when it has no answer to learn from.

    @classmethod
    def of(cls, case: Json, messages: list[Json]) -> Self:
        content = msgspec.json.encode([case | {"id": None}, messages])
        digest = blake2b(content, digest_size=16).hexdigest()
        case = {"id": digest} | case
        lines = _line(case) + (_line({"messages": messages}) if messages else b"")
        return cls(case["id"], digest, bodies.compress(lines), bool(messages))


def line_of(packed: bytes | memoryview, shape: Shape) -> bytes:
    case, end, chat = bodies.decompress(packed).partition(b"\n")
    return case + end if shape == "cases" else chat


def row_of_trace(trace: Trace, correction: str = "", *, learn_from_answer: bool = True) -> Row:
    """The agent's own answer is `output`. Only a person's is `expected`: a good run need not repeat the first."""
    prompt = _prompt(trace)
    history = [message for message in prompt[:-1] if message["role"] != "system"]
    fields = {
        "expected": correction or trace.expected,
        "output": trace.output,
        "context": history and {"history": history},
    }
    case = {"id": str(UUID(trace.id)), "input": trace.input} | {name: value for name, value in fields.items() if value}
    answer = correction or (trace.output if learn_from_answer else "")
    if not answer.strip():
        return Row.of(case, [])
    return Row.of(case, [*prompt, *_tool_messages(trace), _said("assistant", answer)])


def row_of_case(script: Script) -> Row:
    pairs = [(_said("user", turn.input), _said("assistant", turn.expected)) for turn in script.turns]
    answered = all(turn.expected for turn in script.turns)
    return Row.of(script.as_row(), [message for pair in pairs for message in pair] if answered else [])


def _line(value: Json) -> bytes:
    return _ASCII_JSON.encode(value).encode() + b"\n"


def _said(role: str, content: str) -> Json:
    return {"role": role, "content": content}


def _prompt(trace: Trace) -> list[Json]:
    """The system prompt, earlier turns, and last the input as the model got it, with any text put around it."""
    answering = [call for call in trace.llm_calls if call.reply and call.reply.content == trace.output]
    for call in [*answering[-1:], *trace.llm_calls[:1]]:
        asked = [index for index, m in enumerate(call.messages) if m.role == "user" and trace.input in m.content]
        if asked:
            return [*_history(call.messages, asked[-1]), _said("user", call.messages[asked[-1]].content)]
    given = trace.llm_calls[0].messages if trace.llm_calls else []
    asked_at = max((index for index, message in enumerate(given) if message.role == "user"), default=0)
    return [*_history(given, asked_at), _said("user", trace.input)]


def _history(given: list[Message], asked_at: int) -> Iterator[Json]:
    if system := "\n\n".join(message.content for message in given if message.role == "system"):
        yield _said("system", system)
    for message in given[:asked_at]:
        if message.role in ("user", "assistant") and message.content:
            yield _said(message.role, message.content)


def _tool_messages(trace: Trace) -> Iterator[Json]:
    """Rebuilt from the tool calls, because several tracers send a history without the ids that pair them."""
    own = _own_tool_calls(trace)
    steps = [(call.reply.content, len(call.reply.tool_requests)) for call in trace.llm_calls if call.reply]
    if sum(count for _, count in steps) != len(own):
        steps = [("", 1)] * len(own)
    numbered = ((f"call_{number}", call) for number, call in enumerate(own, 1))
    for text, count in steps:
        if calls := [next(numbered) for _ in range(count)]:
            yield {"role": "assistant", "content": text or None, "tool_calls": [_request(*pair) for pair in calls]}
            for call_id, call in calls:
                yield {"role": "tool", "tool_call_id": call_id, "content": call.error or call.result_text}


def _own_tool_calls(trace: Trace) -> list[ToolCall]:
    """Without those made inside another, such as a sub-agent's: the agent itself cannot make them."""
    if len(trace.tool_calls) < 2:
        return trace.tool_calls
    inside = spans_below(trace.spans, [call.span_id for call in trace.tool_calls if call.span_id])
    return [call for call in trace.tool_calls if call.span_id not in inside]


def _request(call_id: str, call: ToolCall) -> Json:
    args = call.args if isinstance(call.args, dict) else {} if call.args is None else {"input": call.args}
    return {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": as_text(args)}}
