"""Reads chat messages in the shapes that model APIs and frameworks give them."""

from typing import Any

from decimal_web.errors import Invalid
from decimal_web.text import as_text, check_depth, parse_json
from traces.record import Message, ToolRequest

OWN_ROLES = ("system", "user", "assistant", "tool")
ROLES = {
    **{role: role for role in OWN_ROLES},
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "chatbot": "assistant",
    "developer": "system",
    "aimessagechunk": "assistant",
    "function": "tool",
    "tool-call": "assistant",
    "tool-response": "tool",
}
_TEXT_PARTS = (None, "text", "input_text", "output_text")


def json_or_text(value: Any) -> Any:
    """The object or list that a string holds as JSON, else the value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            parsed = parse_json(value)
            check_depth(parsed)
        except Invalid:
            return value
        return parsed
    return value


def content_text(content: Any) -> str:
    """The text of a message's content: a string, or a list of parts of which only some are text."""
    if not isinstance(content, list):
        return as_text(content)
    texts = [_part_text(part) for part in content]
    return "\n".join(text for text in texts if text)


def read_message(value: Any, role: str = "user") -> Message:
    """`role` is for a message that names none."""
    if not isinstance(value, dict):
        return Message(role, content_text(value))
    named = str(value.get("role") or role).lower()
    content = value.get("content", value.get("parts", value.get("text")))
    if value.get("type") == "function_call":  # An item of OpenAI's Responses API.
        return Message("assistant", tool_requests=[_tool_request({"arguments": content} | value)])
    if value.get("type") == "function_call_output":
        return Message("tool", content_text(value.get("output", content)), tool_call_id=as_text(value.get("call_id")))
    parts = _objects(content)
    if results := [part for part in parts if part.get("type") == "tool_result"]:  # Anthropic sends these as the user.
        text = "\n".join(content_text(part.get("content")) for part in results)
        return Message("tool", text, tool_call_id=as_text(results[0].get("tool_use_id")))
    requests = _objects(value.get("tool_calls")) + [part for part in parts if part.get("type") == "tool_use"]
    return Message(
        ROLES.get(named, named),
        content_text(content),
        [_tool_request(request) for request in requests],
        as_text(value.get("tool_call_id")),
    )


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _part_text(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    if part.get("type") not in _TEXT_PARTS or part.get("thought"):
        return ""
    return as_text(part.get("text", part.get("content", None if "type" in part else part)))


def _tool_request(request: dict[str, Any]) -> ToolRequest:
    function = request["function"] if isinstance(request.get("function"), dict) else request
    args = function.get("arguments", function.get("args", function.get("input")))
    call_id = request.get("call_id") or request.get("id")
    return ToolRequest(as_text(function.get("name")), json_or_text(args), as_text(call_id))
