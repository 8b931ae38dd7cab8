"""Makes one record of a trace's spans."""

from enum import Enum
from typing import NamedTuple

from decimal_web.limits import NAME_LENGTH
from decimal_web.text import as_text, shorten
from traces.formats.attributes import text
from traces.formats.otlp import summary
from traces.formats.otlp.model_calls import ModelCall, read_model_calls
from traces.formats.otlp.pieces import LINK, REMOTE_PARENT, Pieces, spans_with_strays
from traces.formats.otlp.reading import AGENT, LLM, TOOL
from traces.formats.otlp.scores import read_scores
from traces.formats.otlp.tool_calls import read_tool_calls
from traces.formats.otlp.tree import Node, is_paused, read_tree
from traces.formats.values import check_trace_limits, hex_id
from traces.record import DEFAULT_ENVIRONMENT, Trace

_PAUSED = "The run was interrupted to wait for a person, so it has no answer yet."


class Missing(Enum):
    """What the spans show to be missing from a trace."""

    NOTHING = "nothing"
    LITTLE = "little"  # A span below the root, or a root that is in another service and may never be sent here.
    ROOT = "root"


class Assembled(NamedTuple):
    trace: Trace  # As it is if nothing more comes.
    missing: Missing


def check_limits(pieces: Pieces) -> None:
    check_trace_limits(size=pieces.size, spans=len(pieces.spans), scores=len(read_scores(pieces)))


def assemble(trace_id: str, pieces: Pieces) -> Assembled | None:
    """From `joined` pieces. None when there is no model, tool or agent span: that is not an agent's trace."""
    nodes = read_tree(pieces.spans)
    work = [node for node in nodes if node.kind in (AGENT, LLM, TOOL)]
    if not work:
        return None
    tops = [node for node in nodes if not node.parent]
    root = next((node for node in tops if not node.span.parent_id), tops[0] if len(tops) == 1 else None)
    calls = read_model_calls(nodes)
    spoken = [(node, call) for node, call in calls if not node.is_aside] or calls
    first = spoken[0][0] if spoken else work[0]
    last, last_call = max(reversed(spoken), key=lambda pair: pair[0].end_us) if spoken else (work[0], None)
    first_line, last_line = _line(root, first, work), _line(root, last, work[::-1])

    trace = Trace(trace_id, _name(summary.agent_of(nodes, first_line)), llm_calls=[call for _, call in calls])
    if failure := summary.failure_of(nodes, root):
        trace.status = "error"
        trace.error = failure.span.error or next((node.span.error for node in nodes if node.span.error), "")
    trace.input = summary.input_of(first_line, spoken)
    trace.output = summary.output_of(last_line, last_call.reply if last_call else None, errored=bool(failure))
    trace.tool_calls = read_tool_calls(nodes, calls, output=trace.output, errored=bool(failure))
    if not trace.output and not last_line[0].reading.is_exact:
        trace.capture_hint = _PAUSED if not failure and is_paused(nodes) else _capture_hint(trace, work, calls)
    timed = [node.span for node in (first_line[0], last_line[0], *work)]
    trace.start_us = min([span.start_us for span in timed if span.start_us], default=None)
    trace.end_us = max([span.end_us for span in timed if span.end_us], default=None)
    _label(trace, nodes, first_line)
    _show_texts(nodes)
    trace.scores = read_scores(pieces)
    trace.spans = spans_with_strays(pieces)
    return Assembled(trace, _missing(tops))


def _line(root: Node | None, call: Node, work: list[Node]) -> list[Node]:
    """The spans around a call, outermost first. The root is around it even while a span between them is missing."""
    line = call.lineage()
    # An instrumentation that does not pass its context on leaves the call beside its agent, and not inside it.
    beside = (node for node in work if node.kind == AGENT and node.overlaps(call))
    if call.kind == LLM and not call.owner and (agent := next(beside, None)):
        line = [*agent.lineage(), call]
    return line if root is None or line[0] is root else [root, *line]


def _missing(tops: list[Node]) -> Missing:
    orphans = [node for node in tops if node.span.parent_id]
    if not orphans:
        return Missing.NOTHING
    entered = all(node.reading.is_entry or REMOTE_PARENT in node.span.attributes for node in orphans)
    return Missing.LITTLE if entered or len(orphans) < len(tops) else Missing.ROOT


def _capture_hint(trace: Trace, work: list[Node], calls: list[ModelCall]) -> str:
    """A blank answer is the agent's own doing, unless the tracer recorded no text where there must have been some."""
    if calls:
        said = (message for _, call in calls for message in call.messages if message.role != "system")
        captured = any(message.content for message in said) or any(c.reply and c.reply.content for _, c in calls)
    else:
        captured = bool(trace.input) or any(node.reading.input or node.reading.output for node in work)
    if captured and not any(node.reading.output_hidden for node in work):
        return ""
    return f"The tracer captured no text. {(calls[0][0] if calls else work[0]).reading.capture_hint}"


def _label(trace: Trace, nodes: list[Node], line: list[Node]) -> None:
    """Set the labels that any span may carry. The outermost has the last word."""
    session = environment = version = ""
    for node in (*line, *nodes):
        reading = node.reading
        session = session or reading.session_id or as_text(node.span.attributes.get("session.id"))
        environment, version = environment or reading.environment, version or reading.version
        if reading.documents:
            trace.documents += reading.documents
    if trace.documents:
        trace.documents = list(dict.fromkeys(filter(None, trace.documents)))
    top, inner = line[0].span, line[-1].span
    deployment = top.resource | inner.resource | top.attributes
    environment = environment or text(deployment, "deployment.environment.name", "deployment.environment")
    trace.environment = _name(environment) or DEFAULT_ENVIRONMENT
    trace.service_version = _name(text(deployment, "service.version") or version)
    trace.session_id = _name(session)
    trace.expected = text(top.attributes, "decimal.expected")
    if top.events:
        linked = {hex_id(text(event.attributes, "trace_id")) for event in top.events if event.name == LINK} - {trace.id}
        trace.parent_id = linked.pop() if len(linked) == 1 else ""


def _show_texts(nodes: list[Node]) -> None:
    for node in nodes:
        span, reading = node.span, node.reading
        if node.kind == LLM and reading.call:
            span.input = reading.call.messages[-1].content if reading.call.messages else ""
            span.output = reading.call.reply.content if reading.call.reply else ""
        else:
            span.input, span.output = as_text(reading.input), as_text(reading.output)


def _name(name: str) -> str:
    return shorten(name.strip(), NAME_LENGTH)
