"""GenAI content that comes as span events or log records, spelled as the attributes that would have held it."""

from typing import Any

from traces.formats.attributes import Attributes, count, first, listed, mapping, text
from traces.record import Span, SpanEvent

_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_WHOLE = ("gen_ai.client.inference.operation.details", "gen_ai.content.prompt", "gen_ai.content.completion")
_HIDDEN = "<elided>"


def read_events(span: Span) -> Attributes:
    # Early pydantic-ai lists its events in one attribute.
    listed_events = [mapping(event) for event in listed(span.attributes.get("events"))]
    events = span.events + [SpanEvent(text(event, "event.name"), body=event) for event in listed_events]
    found: Attributes = {}
    inputs, outputs = [], []
    for event in events:
        if event.name in _WHOLE:
            found |= event.attributes | mapping(event.body)
        elif event.name in _ROLES:
            inputs.append(_message(_fields(event), _ROLES[event.name]))
        elif event.name == "gen_ai.choice":
            fields = _fields(event)
            if not count(fields, "index"):
                outputs.append(_choice(fields))
    if inputs:
        found["gen_ai.input.messages"] = inputs
    if outputs:
        found["gen_ai.output.messages"] = outputs
    if "gen_ai.tool.name" in span.attributes:  # Strands describes a tool call in the same events.
        found["gen_ai.tool.call.arguments"] = _tool_value(found.get("gen_ai.input.messages"), "arguments")
        found["gen_ai.tool.call.result"] = _tool_value(found.get("gen_ai.output.messages"), "response")
    return found


def _fields(event: SpanEvent) -> Attributes:
    fields = mapping(event.body) or mapping(event.attributes.get("gen_ai.event.content"))
    return fields or ({"content": event.body} if event.body else event.attributes)


def _message(fields: Attributes, role: str) -> Attributes:
    content = fields.get("content")
    if isinstance(content, dict) and "parts" in content:  # Gemini's whole message.
        return {"role": role} | content
    message = {"role": role} | fields | {"content": None if content == _HIDDEN else content}
    return message | {"tool_call_id": first(fields, "id", "tool_call_id")} if role == "tool" else message


def _choice(fields: Attributes) -> Attributes:
    message = fields.get("message")
    if isinstance(message, dict):
        return _message({"tool_calls": fields.get("tool_calls")} | message, "assistant")
    return _message(fields if message is None else {"content": message}, "assistant")


def _tool_value(messages: Any, key: str) -> Any:
    message = mapping((listed(messages) or [None])[-1])
    part = mapping((listed(message.get("parts")) or [None])[0])
    return part.get(key, message.get("content"))
