"""What a judge reads of a trace: each part as text, within a budget, and marked wherever it is cut."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from decimal_web.text import as_text
from evals.evaluators.judges.rubric import Part
from traces.record import ToolCall, Trace

ANSWER_LENGTH = 12_000
PART_LENGTH = 12_000
INSTRUCTIONS_LENGTH = 4_000
SHORTEST_ITEM = 300
PREVIEW_MARK = "[CUT: the tracer sent only a preview, so more may follow]"


class Evidence(NamedTuple):
    label: str
    text: str
    cut: bool


class _Item(NamedTuple):
    text: str
    is_preview: bool = False


def read_part(trace: Trace, part: Part) -> list[Evidence]:
    """Empty when the trace has none of it."""
    return [evidence for evidence in _READERS[part](trace) if evidence.text.strip()]


def _fit(label: str, items: Sequence[_Item], budget: int = PART_LENGTH) -> Evidence:
    """Short items stay whole, and the long ones share what is left. Of too many, the first and the last are kept."""
    half = budget // SHORTEST_ITEM // 2
    cut = len(items) > 2 * half and sum(len(item.text) for item in items) > budget
    if cut:
        items = [*items[:half], _Item(f"[CUT: {len(items) - 2 * half:,} more are not shown]"), *items[-half:]]
    room = budget
    for done, length in enumerate(sorted(len(item.text) for item in items)):
        room = budget // (len(items) - done)
        if length > room:
            break
        budget -= length
    texts = []
    for text, is_preview in items:
        mark = f"[CUT: {len(text) - room:,} more characters are not shown]" if len(text) > room else ""
        mark = mark or (PREVIEW_MARK if is_preview else "")
        texts.append(f"{text[:room]}\n{mark}" if mark else text)
        cut = cut or bool(mark)
    return Evidence(label, "\n\n".join(texts), cut)


def _input(trace: Trace) -> list[Evidence]:
    request = _fit("the user's request", [_Item(trace.input, trace.input_cut)])
    return [_fit("earlier turns", _earlier_turns(trace)), request]


def _earlier_turns(trace: Trace) -> list[_Item]:
    """What the first model call was shown before the user's last message."""
    messages = trace.llm_calls[0].messages if trace.llm_calls else []
    last = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
    turns = []
    for message in messages[:last]:
        requests = [f"(calls {request.name} with {as_text(request.args)})" for request in message.tool_requests]
        if message.role != "system" and (text := " ".join([message.content, *requests]).strip()):
            turns.append(_Item(f"{message.role}: {text}"))
    return turns


def _tool_call(number: int, call: ToolCall) -> _Item:
    if call.failed:
        outcome = f"FAILED: {call.error or call.result_text or 'it never returned'}"
    else:
        outcome = "result: (not recorded)" if call.result is None else f"result: {call.result_text}"
    return _Item(f"{number}. {call.name}({as_text(call.args)})\n{outcome}", call.result_cut or call.args_cut)


def _tool_calls(trace: Trace) -> list[Evidence]:
    return [_fit("the tool calls", [_tool_call(number, call) for number, call in enumerate(trace.tool_calls, 1)])]


def _context(trace: Trace) -> list[Evidence]:
    passages = [_Item(f"[{number}] {text}") for number, text in enumerate(trace.documents, 1) if text.strip()]
    return [_fit("the retrieved text", passages)]


_READERS: dict[Part, Callable[[Trace], list[Evidence]]] = {
    "instructions": lambda trace: [_fit("the agent's instructions", [_Item(trace.system_prompt)], INSTRUCTIONS_LENGTH)],
    "input": _input,
    "tool_calls": _tool_calls,
    "context": _context,
    "expected": lambda trace: [_fit("the expected answer", [_Item(trace.expected)])],
    "output": lambda trace: [_fit("the agent's answer", [_Item(trace.output, trace.output_cut)], ANSWER_LENGTH)],
}
