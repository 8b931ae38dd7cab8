"""Reads the conversations that spans hold, whichever provider's or framework's shape they were dumped in."""

from typing import Any

from decimal_web.text import as_text
from traces.formats.messages import ROLES, content_text, json_or_text, read_message
from traces.formats.otlp.attributes import Attributes, decoded, first, listed, mapping, text
from traces.record import Message, ToolRequest

_REQUESTS = ("tool_call", "tool-call", "tool_use", "function_call", "server_tool_call", "custom_tool_call")
_RESULTS = ("tool_call_response", "tool-result", "tool-error", "tool_result", "server_tool_call_response")
_TEXTS = ("", "text", "input_text", "output_text", "refusal")
_RESPONSES_API_ITEMS = ("function_call", "function_call_output", "reasoning")
_CONVERSATION_KEYS = ("messages", "contents", "input", "prompt")
_REPLY_KEYS = ("choices", "candidates", "generations", "output", "message")


class FailedResult(Message):
    """A tool's message that says the call failed. It is stored like any other."""


def role_of(name: Any, default: str) -> str:
    word = as_text(name).lower().removeprefix("messagerole.")
    return ROLES.get(word, word or default)


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    fields = _fields(value)
    if value.get("type") in _RESPONSES_API_ITEMS:
        return True
    has_body = any(key in fields for key in ("content", "parts", "blocks", "tool_calls"))
    return has_body and text(fields, "role", "type").lower() in ROLES


def read_messages(value: Any, role: str = "user") -> list[Message]:
    """From text, a message or a list of either. `role` is for those that name none."""
    messages = []
    for item in listed(value):
        if isinstance(item, dict):
            messages += _read_one(_fields(item), role)
        elif isinstance(item, list) and len(item) == 2 and isinstance(item[0], str) and item[0] in ROLES:
            messages += _read_one({"role": item[0], "content": item[1]}, role)
        elif isinstance(item, list):
            messages += read_messages(item, role)
        elif item is not None:
            messages.append(Message(role, as_text(item)))
    return messages


def read_prompt(value: Any) -> list[Message]:
    """The messages in the body of a request to a model, the system prompt first."""
    value = decoded(value)
    if not isinstance(value, dict) or is_message(value):
        return read_messages(value)
    system = first(value, "system", "instructions") or mapping(value.get("config")).get("system_instruction")
    return with_instructions(system, read_messages(first(value, *_CONVERSATION_KEYS)))


def read_reply(value: Any) -> Message | None:
    """The message in the body of a model's response. Anything that is not one is a structured answer."""
    value = decoded(value)
    if is_message(value) or (isinstance(value, list) and value and any(map(is_message, value))):
        return one_reply(read_messages(value, "assistant"))
    if isinstance(value, dict):
        if is_message(value.get("content")):
            return read_reply(value["content"])
        for key in _REPLY_KEYS:
            inner = value.get(key)
            while key != "output" and isinstance(inner, list) and inner:  # The first of the alternatives.
                inner = inner[0]
            if isinstance(inner, dict | list) and (key != "output" or "usage" in value):
                return read_reply(inner)
        if "text" in value and ("finish_reason" in value or "generation_info" in value):
            return Message("assistant", as_text(value["text"]))
    if isinstance(value, list) and value and all(_is_part(part) for part in value):
        return one_reply(_read_one({"content": value}, "assistant"))
    return None if value is None else Message("assistant", as_text(value))


def one_reply(messages: list[Message]) -> Message | None:
    """A reply may come as several messages: reasoning, text and each request for a tool."""
    if len(messages) < 2:
        return messages[0] if messages else None
    own = [message for message in messages if message.role == "assistant"]
    said = next((message.content for message in reversed(own) if message.content), "")
    return Message("assistant", said, [request for message in own for request in message.tool_requests])


def with_instructions(instructions: Any, messages: list[Message]) -> list[Message]:
    if not instructions or any(message.role == "system" for message in messages):
        return messages
    parts = decoded(instructions)
    parts = parts.get("parts", instructions) if isinstance(parts, dict) else parts
    return [Message("system", content_text(parts)), *messages]


def read_request(part: Attributes) -> ToolRequest:
    call = mapping(first(part, "function", "server_tool_call")) or part
    args = first(call, "arguments", "args", "input", "tool_kwargs")
    name = text(call, "name", "toolName", "tool_name") or text(part, "name")
    return ToolRequest(name, decoded(args), _call_id(part))


def _fields(message: Attributes) -> Attributes:
    """LangChain wraps a message's fields in one of two ways."""
    inner = message.get("kwargs") if "lc" in message else message.get("data") if "type" in message else None
    if not isinstance(inner, dict):
        return message
    class_name = as_text((listed(message.get("id")) or [message.get("type")])[-1])
    return {"type": class_name.lower().removesuffix("chunk").removesuffix("message")} | inner


def _read_one(fields: Attributes, default_role: str) -> list[Message]:
    kind = text(fields, "type")
    if kind in _RESPONSES_API_ITEMS:
        return [] if kind == "reasoning" else [read_message(fields)]
    role = role_of(fields.get("role") or ROLES.get(kind.lower()), default_role)
    content = first(fields, "parts", "content", "blocks", "contents", "text", "refusal")
    extras = mapping(fields.get("additional_kwargs"))
    calls = fields.get("tool_calls") or fields.get("toolCalls") or fields.get("function_call")
    requests = [read_request(call) for call in listed(calls or extras.get("tool_calls")) if isinstance(call, dict)]
    call_id = text(fields, "tool_call_id", "toolCallId") or text(extras, "tool_call_id")

    parts = json_or_text(content) if isinstance(content, str) and content[:2] == "[{" else content
    if not isinstance(parts, list) or not (parts is content or all(map(_is_part, parts))):
        parts = [content]
    if role == "tool" and not any(map(_is_part, parts)):
        parts = [as_text(content)]
    texts, results, asked = [], [], []
    for part in parts:
        if not isinstance(part, dict):
            texts.append(as_text(part))
        elif (request := _inner(part, _REQUESTS, "toolUse", "function_call", "functionCall")) is not None:
            asked.append(read_request(request))
        elif (result := _inner(part, _RESULTS, "toolResult", "function_response", "functionResponse")) is not None:
            results.append(_result(result))
        elif text(part, "type", "block_type") in _TEXTS and not part.get("thought"):
            texts.append(text(part, "text", "content", "refusal") or ("" if part is not content else as_text(part)))
    said = "\n".join(filter(None, texts))
    if results and not (said or asked or requests):
        return results
    shape = FailedResult if role == "tool" and fields.get("status") == "error" else Message
    message = shape(role, said, requests or asked, call_id)
    return [message, *results] if role == "assistant" else [*results, message]


def _is_part(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    if "type" not in part:
        return bool(part) and part.keys() <= {"text", "toolUse", "toolResult", "image", "reasoningContent"}
    return part["type"] in (*_TEXTS, *_REQUESTS, *_RESULTS, "image", "image_url", "thinking", "reasoning")


def _inner(part: Attributes, kinds: tuple[str, ...], *wrappers: str) -> Attributes | None:
    """A part names its kind, or (Bedrock, Gemini) holds its fields under a key that does."""
    if first(part, "type", "block_type") in kinds:
        return part
    inner = first(part, *wrappers)
    return inner if isinstance(inner, dict) else None


def _result(part: Attributes) -> Message:
    value = first(part, "response", "result", "output", "content", "error", "server_tool_call_response")
    failed = part.get("is_error") or part.get("isError") or first(part, "status", "type") in ("error", "tool-error")
    if isinstance(value, dict) and value.keys() == {"type", "value"}:  # The Vercel AI SDK's.
        failed, value = failed or text(value, "type").startswith("error"), value["value"]
    return (FailedResult if failed else Message)("tool", as_text(result_of_parts(value)), tool_call_id=_call_id(part))


def result_of_parts(value: Any) -> Any:
    """A tool's result that was sent as a list of text parts, as that text. Any other value stays as it is."""
    if not isinstance(value, list) or not value or not all(isinstance(part, dict) for part in value):
        return value
    if len(value) == 1 and value[0].keys() == {"json"}:
        return value[0]["json"]
    if all(text(part, "type", "block_type") == "text" or part.keys() == {"text"} for part in value):
        return content_text(value)
    return value


def _call_id(part: Attributes) -> str:
    return text(part, "call_id", "toolCallId", "tool_call_id", "tool_use_id", "toolUseId", "id")
