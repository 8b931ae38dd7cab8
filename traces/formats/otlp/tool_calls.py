"""A trace's tool calls, each once: from tool spans, from the models' requests, or from both."""

from collections import deque
from dataclasses import dataclass
from itertools import islice

from decimal_web.text import as_text
from traces.formats.attributes import decoded
from traces.formats.chat_parts import FailedResult
from traces.formats.otlp.model_calls import ModelCall
from traces.formats.otlp.payloads import arguments_in, result_in
from traces.formats.otlp.reading import TOOL, fill_gaps
from traces.formats.otlp.tree import Node
from traces.record import LlmCall, Message, ToolCall, ToolRequest

_MOST_AT_ONCE = 64  # How far a match is looked for, which keeps the work linear.


@dataclass(slots=True, eq=False)
class _Asked:
    """A model's request, the message that told it the result, and the call that it led to."""

    request: ToolRequest
    time_us: int
    result: Message | None = None
    call: ToolCall | None = None


def read_tool_calls(nodes: list[Node], model_calls: list[ModelCall], *, output: str, errored: bool) -> list[ToolCall]:
    recorded = _recorded(nodes)
    requests = _requests([call for _, call in model_calls])
    if not requests:
        return [call for _, call in recorded]
    _pair([call for _, call in recorded], requests)
    answer = decoded(output)
    for asked in requests:
        # Structured output is often asked for as a tool, which nothing runs.
        if not asked.call and not (output and asked.request.args == answer):
            _complete(ToolCall(asked.request.name, failed=errored and asked.result is None), asked)
    # Calls that run side by side start in any order, so they are listed as the model asked for them.
    timed = [(asked.time_us, asked.call) for asked in requests if asked.call]
    paired = {call.span_id for _, call in timed}
    timed += [(node.span.start_us or 0, call) for node, call in recorded if call.span_id not in paired]
    return [call for _, call in sorted(timed, key=lambda pair: pair[0])]


def _recorded(nodes: list[Node]) -> list[tuple[Node, ToolCall]]:
    calls: list[tuple[Node, ToolCall]] = []
    for node in nodes:
        if node.kind != TOOL:
            continue
        span, reading = node.span, node.reading
        result, refused = result_in(reading.output)
        call = ToolCall(node.name, arguments_in(reading.input), result, id=reading.tool_call_id, span_id=span.id)
        call.args_cut, call.result_cut = reading.args_cut, reading.result_cut
        if span.failed or refused:
            call.failed, call.error, call.result = True, span.error or as_text(result), None
        for earlier, double in calls[:-_MOST_AT_ONCE:-1]:
            if double.name == call.name and _are_one(earlier, double, node, call):
                if fill_gaps(double, call).failed:
                    double.result = None
                break
        else:
            calls.append((node, call))
    return sorted(calls, key=lambda pair: (pair[0].span.start_us or 0, pair[0].end_us))


def _are_one(earlier: Node, one: ToolCall, later: Node, other: ToolCall) -> bool:
    if later.owner is earlier or earlier.owner is later:
        return True
    if not earlier.overlaps(later):
        return False
    if one.id and other.id:
        return one.id == other.id
    return earlier.span.scope != later.span.scope and (one.args == other.args or None in (one.args, other.args))


def _requests(calls: list[LlmCall]) -> list[_Asked]:
    """The requests that were made in this trace. A conversation's earlier ones are in its history too."""
    requests: list[_Asked] = []
    latest: deque[_Asked] = deque()  # Those of the last reply that had any.
    by_id: dict[str, _Asked] = {}
    earlier = {request.id for call in calls[:1] for message in call.messages for request in message.tool_requests}

    def note(made: list[ToolRequest], by: LlmCall) -> None:
        latest.clear()
        latest.extend([_Asked(request, by.start_us or 0) for request in made])
        requests.extend(latest)
        by_id.update({asked.request.id: asked for asked in latest if asked.request.id})

    def answer(result: Message) -> None:
        if asked := by_id.get(result.tool_call_id):
            asked.result = result
        elif (
            not result.tool_call_id or result.tool_call_id not in earlier
        ):  # Some tracers lose the ids, or mix them up.
            while latest and latest[0].result:
                latest.popleft()
            if latest:
                latest[0].result = result

    # Where the tracer records no request in any reply, as Pipecat's, the next call's history shows them.
    recorded = any(call.reply and call.reply.tool_requests for call in calls)
    previous = None
    for call in calls:
        if previous:
            for message in _new_messages(previous, call):
                if message.role == "tool":
                    answer(message)
                elif message.tool_requests and not recorded:
                    made = [r for r in message.tool_requests if not r.id or not (r.id in earlier or r.id in by_id)]
                    note(made, previous)
        if call.reply and call.reply.tool_requests:
            note(call.reply.tool_requests, call)
        previous = call
    return requests


def _new_messages(previous: LlmCall, call: LlmCall) -> list[Message]:
    """Those beyond the previous call's where this one continues it, else those since the user last spoke."""
    seen, messages = len(previous.messages), call.messages
    if 0 < seen <= len(messages) and messages[seen - 1] == previous.messages[-1]:
        return messages[seen:]
    start = len(messages)
    while start and messages[start - 1].role == "user":  # A reminder or an image may follow the results.
        start -= 1
    asked = {request.id for request in previous.reply.tool_requests} if previous.reply else set()
    if start < len(messages) and not (start and messages[start - 1].tool_call_id in asked):
        return []
    while start and messages[start - 1].role != "user":
        start -= 1
    return messages[start:]


def _pair(calls: list[ToolCall], requests: list[_Asked]) -> None:
    """Give each tool span its request: by id, else by name and arguments, else by name and order."""
    by_id: dict[str, deque[_Asked]] = {}
    for asked in requests:
        by_id.setdefault(asked.request.id, deque()).append(asked)
    unpaired = []
    for call in calls:
        if call.id and by_id.get(call.id):
            _complete(call, by_id[call.id].popleft())
        else:
            unpaired.append(call)
    by_name: dict[str, deque[_Asked]] = {}
    for asked in requests:
        if not asked.call:
            by_name.setdefault(asked.request.name, deque()).append(asked)
    for exact in (True, False):
        calls, unpaired = unpaired, []
        for call in calls:
            named = by_name.get(call.name, deque())
            fitting = (asked for asked in islice(named, _MOST_AT_ONCE) if not exact or _fits(call, asked.request))
            if match := next(fitting, None):
                named.remove(match)
                _complete(call, match)
            else:
                unpaired.append(call)


def _fits(call: ToolCall, request: ToolRequest) -> bool:
    values = list(request.args.values()) if isinstance(request.args, dict) else None
    return call.args == request.args or values in (call.args, [call.args])


def _complete(call: ToolCall, asked: _Asked) -> None:
    request, asked.call = asked.request, call
    call.id, call.name = call.id or request.id, request.name or call.name
    # A span may hold the arguments without their names, or in a wrapping of its own.
    named = isinstance(call.args, dict) and isinstance(request.args, dict) and call.args.keys() & request.args.keys()
    if not named and request.args is not None:
        call.args = request.args
    if isinstance(asked.result, FailedResult):
        call.failed, call.error, call.result = True, call.error or asked.result.content, None
    elif asked.result and asked.result.content and call.result is None and not call.failed:
        call.result = decoded(asked.result.content)
