"""A trace's spans as a tree, each with what the conventions make of it."""

import re
from dataclasses import dataclass

from traces.formats.attributes import text
from traces.formats.otlp.conventions import read_span
from traces.formats.otlp.reading import AGENT, GUARDRAIL, LLM, OTHER, TOOL, Reading
from traces.record import Span

# Exceptions that pause a run or steer it, and that tracers record as errors.
_is_control_flow = re.compile(
    r"([\w.]+\.)?(GraphInterrupt|NodeInterrupt|GraphBubbleUp|ParentCommand|CallDeferred|ApprovalRequired)\b"
    r"|[(\[]*Interrupt\(value="
).match


@dataclass(slots=True, eq=False)
class Node:
    span: Span
    reading: Reading
    kind: str
    parent: Node | None = None
    owner: Node | None = None  # The nearest agent, model or tool span around it.
    is_aside: bool = False  # Inside a tool or a guardrail, and so not the conversation with the user.

    @property
    def name(self) -> str:
        return self.reading.name or self.span.name

    @property
    def end_us(self) -> int:
        return self.span.end_us or 0

    def lineage(self) -> list[Node]:
        """From the outermost span that is known down to this one."""
        line = [self]
        while parent := line[-1].parent:
            line.append(parent)
        return line[::-1]

    def overlaps(self, other: Node) -> bool:
        return (self.span.start_us or 0) < other.end_us and (other.span.start_us or 0) < self.end_us


def read_tree(spans: list[Span]) -> list[Node]:
    """The nodes in the order of the spans. Sets each span's `kind`, `failed` and `error`."""
    nodes = [_node(span) for span in spans]
    by_id = {node.span.id: node for node in nodes}
    unplaced = dict(by_id)
    for node in nodes:
        # Clocks differ, so a child may start before its parent; and ids that form a circle must not hang this.
        line = []
        current = unplaced.pop(node.span.id, None)
        while current:
            line.append(current)
            current = unplaced.pop(current.span.parent_id, None)
        for child in reversed(line):
            parent = by_id.get(child.span.parent_id)
            if parent and (child is not line[-1] or parent not in line):
                child.parent = parent
                child.owner = parent if parent.kind in (AGENT, LLM, TOOL) else parent.owner
                child.is_aside = parent.is_aside or parent.kind in (TOOL, GUARDRAIL)
    return nodes


def is_paused(nodes: list[Node]) -> bool:
    """Whether a step was interrupted. Some tracers leave no sign of that but the exception or its text."""
    spans = [node.span for node in nodes]
    signs = [span.error or text(span.attributes, "langfuse.observation.status_message") for span in spans]
    signs += [text(event.attributes, "exception.type") for span in spans for event in span.events]
    return any(map(_is_control_flow, signs))


def _node(span: Span) -> Node:
    reading = read_span(span)
    span.kind = reading.kind or OTHER
    if span.failed or reading.error:
        raised = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
        kind = text(raised, "exception.type")
        span.error = span.error or text(raised, "exception.message") or reading.error or kind
        span.failed = not any(map(_is_control_flow, (kind, span.error, reading.error)))
    return Node(span, reading, span.kind)
