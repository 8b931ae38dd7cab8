"""Reads the parts of a message's content: text, requests for tools, and tools' results."""

from typing import Any

from decimal_web.text import as_text
from traces.formats.attributes import Attributes, decoded, first, mapping, text
from traces.record import Message, ToolRequest

_REQUESTS = ("tool_call", "tool-call", "tool_use", "function_call", "server_tool_call", "custom_tool_call")
_RESULTS = ("tool_call_response", "tool-result", "tool-error", "tool_result", "server_tool_call_response")
_TEXTS = ("", "text", "input_text", "output_text", "refusal")
# Bedrock's and Gemini's parts name no kind, but hold their fields under a key that does.
_REQUEST_KEYS = ("toolUse", "function_call", "functionCall")
_RESULT_KEYS = ("toolResult", "function_response", "functionResponse")
_PART_KEYS = {
    *("text", "image", "document", "video", "reasoningContent", "cachePoint", *_REQUEST_KEYS, *_RESULT_KEYS),
    *("inline_data", "inlineData", "file_data", "fileData", "thought_signature", "thoughtSignature"),
}
_PART_FIELDS = {"type", "block_type", "content", "refusal", *_PART_KEYS}


class FailedResult(Message):
    """A tool's message that says the call failed. It is stored like any other."""


def is_part(value: Any) -> bool:
    """Whether it surely is one, and not data that a tool or a model gave."""
    if not isinstance(value, dict):
        return False
    if "type" in value:
        return value["type"] in (*_TEXTS, *_REQUESTS, *_RESULTS, "image", "image_url", "thinking", "reasoning")
    return bool(value) and value.keys() <= _PART_KEYS and all(isinstance(value[k], dict) for k in value if k != "text")


def read_parts(content: Any) -> tuple[str, list[ToolRequest], list[Message]]:
    """What the content says, the tools that it asks for, and the results that it holds. Other data counts as text."""
    if not isinstance(content, list):
        if not is_part(content):
            return as_text(content), [], []
        content = [content]
    texts, requests, results = [], [], []
    for part in content:
        if not isinstance(part, dict) or _PART_FIELDS.isdisjoint(part):
            texts.append(as_text(part) if part != {} else "")
        elif (request := _inner(part, _REQUESTS, _REQUEST_KEYS)) is not None:
            requests.append(read_request(request))
        elif (result := _inner(part, _RESULTS, _RESULT_KEYS)) is not None:
            results.append(_result(result))
        elif text(part, "type", "block_type") in _TEXTS and not part.get("thought"):
            texts.append(text(part, "text", "content", "refusal"))
    return "\n".join(filter(None, texts)), requests, results


def content_text(content: Any) -> str:
    return read_parts(content)[0]


def read_request(part: Attributes) -> ToolRequest:
    call = mapping(first(part, "function", "server_tool_call")) or part
    args = first(call, "arguments", "args", "input", "tool_kwargs")
    name = text(call, "name", "toolName", "tool_name") or text(part, "name")
    return ToolRequest(name, decoded(args), _call_id(part))


def result_of_parts(value: Any) -> Any:
    """A tool's result that was sent as a list of text parts, as that text. Any other value stays as it is."""
    if not isinstance(value, list) or not value or not all(isinstance(part, dict) for part in value):
        return value
    if len(value) == 1 and value[0].keys() == {"json"}:
        return value[0]["json"]
    if all(text(part, "type", "block_type") == "text" or part.keys() == {"text"} for part in value):
        return content_text(value)
    return value


def _inner(part: Attributes, kinds: tuple[str, ...], keys: tuple[str, ...]) -> Attributes | None:
    if first(part, "type", "block_type") in kinds:
        return part
    inner = first(part, *keys)
    return inner if isinstance(inner, dict) else None


def _result(part: Attributes) -> Message:
    value = first(part, "response", "result", "output", "content", "error", "server_tool_call_response")
    failed = part.get("is_error") or part.get("isError") or first(part, "status", "type") in ("error", "tool-error")
    if isinstance(value, dict) and value.keys() == {"type", "value"}:  # The Vercel AI SDK's.
        failed, value = failed or text(value, "type").startswith("error"), value["value"]
    return (FailedResult if failed else Message)("tool", as_text(result_of_parts(value)), tool_call_id=_call_id(part))


def _call_id(part: Attributes) -> str:
    return text(part, "call_id", "toolCallId", "tool_call_id", "tool_use_id", "toolUseId", "id")
