"""What a judge reads of a trace: each part as text, within a budget, and marked wherever it is cut."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from decimal_web.text import as_text
from evals.evaluators.judges.rubric import Part
from traces.formats.previews import TOOL_RESULT_LENGTHS, may_be_cut, without_mark
from traces.record import Message, ToolCall, Trace

ANSWER_LENGTH = 12_000
PART_LENGTH = 12_000
INSTRUCTIONS_LENGTH = 4_000
ERROR_LENGTH = 1_000
SHORTEST_ITEM = 300
MOST_SOUGHT = 100  # Passages that are looked for in the prompts, or the time would be quadratic.
PREVIEW_MARK = "[CUT: the tracer sent only a preview, so more may follow]"


class Evidence(NamedTuple):
    label: str
    text: str
    cut: bool


class _Item(NamedTuple):
    text: str
    is_preview: bool = False
    heading: str = ""  # Cut by itself, so that a call's long arguments do not hide how it ended.

    @property
    def length(self) -> int:
        return len(self.heading) + len(self.text)


def read_part(trace: Trace, part: Part) -> list[Evidence]:
    """Empty when the trace has none of it."""
    return [evidence for evidence in _READERS[part](trace) if evidence.text.strip()]


def read_error(trace: Trace) -> list[Evidence]:
    return [_fit("the error that ended the run", [_Item(trace.error)], ERROR_LENGTH)] if trace.error else []


def _fit(label: str, items: Sequence[_Item], budget: int = PART_LENGTH) -> Evidence:
    """Short items stay whole, and the long ones share what is left. Of too many, the first and the last are kept."""
    half = budget // SHORTEST_ITEM // 2
    cut = len(items) > 2 * half and sum(item.length for item in items) > budget
    if cut:
        items = [*items[:half], _Item(f"[CUT: {len(items) - 2 * half:,} more are not shown]"), *items[-half:]]
    room = budget
    for done, length in enumerate(sorted(item.length for item in items)):
        room = budget // (len(items) - done)
        if length > room:
            break
        budget -= length
    cut = cut or any(item.is_preview or item.length > room for item in items)
    return Evidence(label, "\n\n".join(_within(item, room) for item in items), cut)


def _within(item: _Item, room: int) -> str:
    heading_room = min(len(item.heading), max(room // 2, room - len(item.text)))
    lines = [_cut_to(item.heading, heading_room), _cut_to(item.text, room - heading_room)]
    if item.is_preview and item.length <= room:
        lines.append(PREVIEW_MARK)
    return "\n".join(filter(None, lines))


def _cut_to(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:room]}\n[CUT: {len(text) - room:,} more characters are not shown]"


def _input(trace: Trace) -> list[Evidence]:
    request = _fit("the user's request", [_Item(trace.input, trace.input_cut)])
    return [_fit("earlier turns", _turn_items(trace)), request]


def earlier_turns(trace: Trace) -> list[Message]:
    """What the first model call was shown before the user's last message, but for its instructions."""
    messages = trace.llm_calls[0].messages if trace.llm_calls else []
    last = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
    return [message for message in messages[:last] if message.role != "system"]


def _turn_items(trace: Trace) -> list[_Item]:
    turns = []
    for message in earlier_turns(trace):
        requests = [f"(calls {request.name} with {as_text(request.args)})" for request in message.tool_requests]
        if text := " ".join([message.content, *requests]).strip():
            turns.append(_Item(f"{message.role}: {text}"))
    return turns


def _tool_call(number: int, call: ToolCall) -> _Item:
    if call.failed:
        outcome = f"FAILED: {call.error or call.result_text or 'it never returned'}"
    else:
        outcome = "result: (not recorded)" if call.result is None else f"result: {call.result_text}"
    return _Item(outcome, call.result_cut or call.args_cut, f"{number}. {call.name}({as_text(call.args)})")


def _tool_calls(trace: Trace) -> list[Evidence]:
    return [_fit("the tool calls", [_tool_call(number, call) for number, call in enumerate(trace.tool_calls, 1)])]


def _context(trace: Trace) -> list[Evidence]:
    """A tracer sends a preview of a passage, and the prompt that it went into often has all of it."""
    prompts = {m.content: None for call in trace.llm_calls for m in call.messages if m.role != "assistant"}
    passages: list[_Item] = []
    holders: dict[str, None] = {}
    for number, text in enumerate(filter(str.strip, trace.documents), 1):
        is_preview = may_be_cut(text, TOOL_RESULT_LENGTHS)
        searched = prompts if is_preview and number <= MOST_SOUGHT else ()
        holder = next((prompt for prompt in searched if without_mark(text) in prompt), None)
        if holder:
            holders[holder] = None
        passages.append(_Item(f"[{number}] {text}", is_preview and not holder))
    return [_fit("the retrieved text", [*passages, *(_Item(f"In full, in a prompt:\n{each}") for each in holders)])]


_READERS: dict[Part, Callable[[Trace], list[Evidence]]] = {
    "instructions": lambda trace: [_fit("the agent's instructions", [_Item(trace.system_prompt)], INSTRUCTIONS_LENGTH)],
    "input": _input,
    "tool_calls": _tool_calls,
    "context": _context,
    "expected": lambda trace: [_fit("the expected answer", [_Item(trace.expected)])],
    "output": lambda trace: [_fit("the agent's answer", [_Item(trace.output, trace.output_cut)], ANSWER_LENGTH)],
}
