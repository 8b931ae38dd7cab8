"""The spans that stand for one of the runner's attempts, and what the agent's own spans add to them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from decimal_web.text import as_text
from evals.runs.expectations import AgentReply, Attempt
from evals.runs.results import UsedTool
from evals.runs.store import digest
from traces.formats.otlp.conventions.runs import SCOPE
from traces.record import Span, Trace


def spans_of(attempt: Attempt) -> list[Span]:
    """A root, and below it a span for each turn, under which the agent's spans hang."""
    first, last, root_id = attempt.replies[0], attempt.replies[-1], root_id_of(attempt.trace_id)
    root = _span("AGENT", "case", root_id, "", last, conversation(attempt, len(attempt.replies) - 1), last.output)
    root.start_us = first.start_us
    if expected := attempt.turns[len(attempt.replies) - 1].expected:
        root.attributes["decimal.expected"] = expected
    spans = [root]
    for number, (turn, reply) in enumerate(zip(attempt.turns, attempt.replies, strict=False), 1):
        spans.append(_span("CHAIN", f"turn {number}", reply.span_id, root_id, reply, turn.input, reply.output))
        spans += _tool_spans(reply)
    return spans


def root_id_of(case_uid: str) -> str:
    """Known before the root comes, so that what names only the case can hang below it."""
    return span_id_of(case_uid)


def span_id_of(*parts: object) -> str:
    return digest(*parts)[:16]


def conversation(attempt: Attempt, turn_index: int) -> str:
    """All that the agent had been told when it answered that turn."""
    earlier = zip(attempt.turns[:turn_index], attempt.replies, strict=False)
    history = "".join(f"User: {turn.input}\nAgent: {reply.output}\n" for turn, reply in earlier)
    question = attempt.turns[turn_index].input
    return f"{history}User: {question}" if history else question


def has_agent_spans(trace: Trace) -> bool:
    return any(span.scope != SCOPE for span in trace.spans)


def tools_by_turn(replies: Sequence[AgentReply], trace: Trace | None) -> list[list[UsedTool]]:
    """A tool call goes to the turn whose span it descends from, or else to the one in which its span began."""
    tools: list[list[UsedTool]] = [[] for _ in replies]
    if trace is None:
        return tools
    turn_of = {reply.span_id: index for index, reply in enumerate(replies)}
    parents = {span.id: span.parent_id for span in trace.spans}
    starts = [reply.start_us for reply in replies]
    began_in = {span.id: max(0, bisect_right(starts, span.start_us or 0) - 1) for span in trace.spans}
    # A call without a span of its own is known from the model that asked for it.
    requests = [
        (request, call.span_id) for call in trace.llm_calls if call.reply for request in call.reply.tool_requests
    ]
    askers = {request.id or request.name: span_id for request, span_id in requests}
    for call in trace.tool_calls:
        span_id, climbed = call.span_id or askers.get(call.id or call.name, ""), set()
        by_time = began_in.get(span_id, -1)
        while span_id not in turn_of and span_id in parents and span_id not in climbed:
            climbed.add(span_id)
            span_id = parents[span_id]
        tools[turn_of.get(span_id, by_time)].append(UsedTool(call.name, call.args, call.result, call.id))
    return tools


def _tool_spans(reply: AgentReply) -> Iterator[Span]:
    for index, tool in enumerate(reply.tool_calls):
        span_id = span_id_of(reply.span_id, index)
        span = _span("TOOL", tool.name, span_id, reply.span_id, reply, as_text(tool.args), as_text(tool.result))
        span.attributes |= {"tool.name": tool.name, "tool.id": tool.id}
        span.failed, span.error = False, ""
        yield span


def _span(kind: str, name: str, span_id: str, parent_id: str, reply: AgentReply, given: str, returned: str) -> Span:
    values = {"openinference.span.kind": kind, "input.value": given, "output.value": returned}
    return Span(
        id=span_id,
        name=name,
        parent_id=parent_id,
        start_us=reply.start_us,
        end_us=reply.end_us,
        failed=bool(reply.failure),
        error=reply.error,
        attributes={key: value for key, value in values.items() if value},
        scope=SCOPE,
    )
