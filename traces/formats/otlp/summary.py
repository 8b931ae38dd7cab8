"""Works out what a trace's spans come to: whose trace it is, what was asked and answered, and how it ended."""

import re

from decimal_web.text import as_text
from traces.formats.otlp.attributes import decoded, text
from traces.formats.otlp.model_calls import ModelCall
from traces.formats.otlp.payloads import answer_in, arguments_in, is_opaque, last_user_text, question_in, texts_in
from traces.formats.otlp.reading import AGENT, CHAIN, LLM, TOOL
from traces.formats.otlp.tree import Node
from traces.record import UNKNOWN_AGENT, Message

# Names that frameworks give to every run.
_NAMELESS = re.compile(r"(Agent workflow|Runnable\w+(<.*>)?|agent|agent run|invoke_agent|invocation|ai\.\w+|)$")
_DECORATION = re.compile(
    r"^(invoke_agent|invoke_workflow) |[_ -]?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\.(a?run|a?kickoff|run_stream|a?invoke|workflow|agent)$"
)


def agent_of(nodes: list[Node], line: list[Node]) -> str:
    """`line` runs from the outermost span down to the first call."""
    for node in line:
        if node.reading.agent:
            return node.reading.agent
    for kind in (AGENT, CHAIN):
        for node in line:
            if node.kind == kind and not _NAMELESS.match(name := _DECORATION.sub("", node.name[:1000])):
                return name
    if named := next((node.reading.agent for node in nodes if node.reading.agent), ""):
        return named
    service = text(line[-1].span.resource, "service.name")
    return service if service.strip() and not service.startswith("unknown_service") else UNKNOWN_AGENT


def input_of(line: list[Node], calls: list[ModelCall]) -> str:
    """What the outermost span was given, where that is clear. Else what the user last said to the first model."""
    unclear = None
    for node in line:
        if node.kind not in (LLM, TOOL) and not is_opaque(given := node.reading.input):
            if question := question_in(given):
                return question
            unclear = unclear or arguments_in(given)
    said = next(filter(None, (last_user_text(call.messages) for _, call in calls)), "")
    # A prompt is often a template around the one argument that is the question.
    quoted = {value for value in texts_in(unclear) if " " in value.strip() and value in said}
    return quoted.pop() if len(quoted) == 1 else said or ("" if is_opaque(unclear) else as_text(unclear))


def output_of(line: list[Node], reply: Message | None, *, errored: bool) -> str:
    """What the outermost span returned, else the last model's reply. `line` runs down to that model's call."""
    said = reply.content if reply and not (errored and reply.tool_requests) else ""
    for node in line:
        returned = node.reading.output
        if node.kind in (LLM, TOOL) or is_opaque(returned):
            if node.span.failed and node.kind == AGENT:
                return ""
            continue
        if said and returned == said:
            return said
        value = decoded(returned)
        if isinstance(value, dict | list) and reply:
            structured = [decoded(said), *(request.args for request in reply.tool_requests)]
            if value in structured:
                return as_text(returned)
        answer = answer_in(value)
        if answer is None and not is_opaque(value):
            return said if said and said in texts_in(value) else as_text(value)
        if answer:
            return said if answer.strip() == said.strip() else answer
    return said


def failure_of(nodes: list[Node], root: Node | None) -> Node | None:
    """The span whose failure ended the run. One that an answer followed, or a tool's, was recovered from."""
    if root and root.span.failed:
        return root
    steps = [node for node in nodes if node.kind in (AGENT, CHAIN, LLM) and not node.is_aside]
    if not any(node.span.failed for node in steps):
        return None
    for node in sorted(steps, key=lambda node: (node is not root, -node.end_us)):
        if node.span.failed:
            return node
        if node.kind == LLM or (not is_opaque(node.reading.output) and answer_in(node.reading.output) != ""):
            break
    return None
