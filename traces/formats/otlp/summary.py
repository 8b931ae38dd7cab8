"""Works out what a trace's spans come to: whose trace it is, what was asked and answered, and how it ended."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from decimal_web.text import as_text
from traces.formats.attributes import decoded, text
from traces.formats.otlp.model_calls import ModelCall
from traces.formats.otlp.payloads import (
    answer_in,
    arguments_in,
    is_opaque,
    is_record,
    is_repr,
    last_user_text,
    question_in,
    texts_in,
)
from traces.formats.otlp.reading import AGENT, CHAIN, LLM, TOOL
from traces.formats.otlp.tree import Node
from traces.record import UNKNOWN_AGENT, Message

# What frameworks call every run that its author did not name, and the spans of web requests.
_NAMELESS = re.compile(
    r"\s*|Agent [Ww]orkflow|Runnable\w+(<.*>)?|agent|agent run|invoke_agent|invocation|ai\.\w+|unknown_service.*"
    r"|(GET|POST|PUT) /.*"
)
_DECORATION = re.compile(
    r"^(invoke_agent|invoke_workflow) |[_ -]?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\.(a?run|a?kickoff|run_stream|a?invoke|a?forward|workflow|agent)$"
)


def agent_of(nodes: list[Node], line: list[Node]) -> str:
    """`line` runs from the outermost span down to the first call."""
    return next((name for name in _names(nodes, line) if not _NAMELESS.fullmatch(name)), UNKNOWN_AGENT)


def _names(nodes: list[Node], line: list[Node]) -> Iterator[str]:
    """The surest first."""
    yield from [node.reading.agent for node in line if node.reading.agent]
    for kind in (AGENT, CHAIN):
        yield from [_undecorated(node.name[:1000]) for node in line if node.kind == kind]
    yield from [node.reading.agent for node in nodes if not node.is_aside]
    yield text(line[-1].span.resource, "service.name")


@lru_cache(maxsize=1024)
def _undecorated(name: str) -> str:
    return _DECORATION.sub("", name).strip()


def input_of(line: list[Node], calls: list[ModelCall]) -> str:
    """What the outermost span was given, where that is clear. Else what the user last said to the first model."""
    said = next(filter(None, [last_user_text(call.messages) for _, call in calls]), "")
    unclear = None
    for node in line:
        given = node.reading.input
        if node.reading.is_exact or (said and given == said):
            return as_text(given)
        if node.kind not in (LLM, TOOL) and not is_opaque(given):
            if question := question_in(given):
                return question
            unclear = unclear or arguments_in(given)
    # A prompt is often a template around the one argument that is the question.
    quoted = {value for value in texts_in(unclear) if " " in value.strip() and value in said}
    return quoted.pop() if len(quoted) == 1 else said or ("" if is_opaque(unclear) else as_text(unclear))


def output_of(line: list[Node], reply: Message | None, *, errored: bool) -> str:
    """What the outermost span returned, else the last model's reply. `line` runs down to that model's call."""
    said = reply.content if reply and not (errored and reply.tool_requests) else ""
    for node in line:
        returned = node.reading.output
        if node.reading.is_exact or (said and returned == said):
            return as_text(returned)
        if node.kind not in (LLM, TOOL) and not is_opaque(returned):
            if answer := _answer(returned, reply, said):
                return answer
        elif node.span.failed and node.kind in (AGENT, CHAIN):
            return ""
    return said


def _answer(returned: Any, reply: Message | None, said: str) -> str:
    value = decoded(returned)
    structured = [decoded(said), *(request.args for request in reply.tool_requests)] if reply else []
    if isinstance(value, dict | list) and value in structured:
        return as_text(returned)  # No part of the model's structured output is the answer alone.
    answer = answer_in(value)
    if answer is None:
        is_wrapping = is_opaque(value) or (said and any(item == said or is_repr(item) for item in texts_in(value)))
        return said if is_wrapping else as_text(returned)
    if answer.strip() == said.strip():
        return said
    return as_text(returned) if is_record(value) and answer not in said else answer


def failure_of(nodes: list[Node], root: Node | None) -> Node | None:
    """The span whose failure ended the run. One that an answer followed, or a tool's, was recovered from."""
    if root and (root.span.failed or root.reading.is_exact):
        return root if root.span.failed else None
    steps = [node for node in nodes if node.kind in (AGENT, CHAIN, LLM) and not node.is_aside]
    if not any(node.span.failed for node in steps):
        return None
    for node in sorted(steps, key=lambda node: (node is not root, -node.end_us)):
        if node.span.failed:
            return node
        if node.kind == LLM or (not is_opaque(node.reading.output) and answer_in(node.reading.output) != ""):
            break
    return None
