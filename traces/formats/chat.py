"""Reads chat messages for every format, in whichever shape a provider or a framework gave them."""

from typing import Any

from decimal_web.text import as_text
from traces.formats.attributes import Attributes, decoded, first, listed, mapping, text
from traces.formats.chat_parts import FailedResult, content_text, is_part, read_parts, read_request
from traces.formats.values import json_or_text
from traces.record import Message

_OWN_ROLES = ("system", "user", "assistant", "tool")
_ROLES = {
    **{role: role for role in _OWN_ROLES},
    **dict.fromkeys(("ai", "model", "chatbot", "aimessagechunk", "tool-call"), "assistant"),
    **dict.fromkeys(("function", "tool-response"), "tool"),
    "human": "user",
    "developer": "system",
}
_RESPONSES_API_ITEMS = ("function_call", "function_call_output", "reasoning")
_CONVERSATION_KEYS = ("messages", "contents", "input", "prompt")
_REPLY_KEYS = ("choices", "candidates", "generations", "output", "message")


def role_of(name: Any, default: str) -> str:
    word = as_text(name).lower().removeprefix("messagerole.")
    return _ROLES.get(word, word or default)


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    fields = _fields(value)
    if value.get("type") in _RESPONSES_API_ITEMS:
        return True
    has_body = any(key in fields for key in ("content", "parts", "blocks", "tool_calls"))
    return has_body and text(fields, "role", "type").lower() in _ROLES


def read_message(value: Any, role: str = "user", *, is_dump: bool = False) -> list[Message]:
    """One item of a conversation, which gives several messages if it holds tools' results. `role` is the default.

    Only in a dump can a text be a list of parts that was written as JSON.
    """
    if isinstance(value, dict):
        named = value.get("role", role)
        content: Any = value.get("content")
        is_plain = isinstance(content, str) and len(value) == 1 + ("role" in value) and named in _OWN_ROLES
        if is_plain and not (is_dump and content[:2] == "[{"):  # As most are, so it pays to skip the rest.
            return [Message(named, content)]
        return _read_fields(_fields(value), role, is_dump)
    if not isinstance(value, list):
        return [] if value is None else [Message(role, as_text(value))]
    if len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES:
        return _read_fields({"role": value[0], "content": value[1]}, role, is_dump)
    return [message for item in value for message in read_message(item, role, is_dump=is_dump)]


def read_messages(dump: Any, role: str = "user") -> list[Message]:
    """From what a span holds: text, a message or a list of either, perhaps as JSON."""
    return [message for item in listed(dump) for message in read_message(item, role, is_dump=True)]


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
    if isinstance(value, list) and value and all(map(is_part, value)):
        return one_reply(read_message({"content": value}, "assistant"))
    return None if value is None else Message("assistant", as_text(value))


def said_in(written: str, role: str) -> str:
    """An input or an output as a person gave it, or this role's last message if it is the JSON of messages."""
    given = json_or_text(written) if '"role"' in written else None
    if isinstance(given, dict):
        given = [given] if "content" in given else given.get("messages")
    if not isinstance(given, list) or not all(isinstance(item, dict) and "role" in item for item in given):
        return written
    return next((message.content for message in reversed(read_message(given)) if message.role == role), written)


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


def _fields(message: Attributes) -> Attributes:
    """LangChain wraps a message's fields in one of two ways."""
    inner = message.get("kwargs") if "lc" in message else message.get("data") if "type" in message else None
    if not isinstance(inner, dict):
        return message
    class_name = as_text((listed(message.get("id")) or [message.get("type")])[-1])
    return {"type": class_name.lower().removesuffix("chunk").removesuffix("message")} | inner


def _read_fields(fields: Attributes, default_role: str, is_dump: bool) -> list[Message]:
    kind = text(fields, "type")
    content = first(fields, "parts", "content", "blocks", "contents", "text", "refusal")
    if kind in _RESPONSES_API_ITEMS:
        return _read_responses_item(kind, fields, content)
    role = role_of(fields.get("role") or _ROLES.get(kind.lower()), default_role)
    extras = mapping(fields.get("additional_kwargs"))
    calls = fields.get("tool_calls") or fields.get("toolCalls") or fields.get("function_call")
    requests = [read_request(call) for call in listed(calls or extras.get("tool_calls")) if isinstance(call, dict)]
    call_id = text(fields, "tool_call_id", "toolCallId") or text(extras, "tool_call_id")

    if is_dump and isinstance(content, str) and content[:2] == "[{":
        parts = json_or_text(content)
        content = parts if isinstance(parts, list) and all(map(is_part, parts)) else content
    if role == "tool" and isinstance(content, list) and not any(map(is_part, content)):
        content = as_text(content)
    said, asked, results = read_parts(content)
    if results and not (said or asked or requests):
        return results
    shape = FailedResult if role == "tool" and fields.get("status") == "error" else Message
    message = shape(role, said, requests or asked, call_id)
    return [message, *results] if role == "assistant" else [*results, message]


def _read_responses_item(kind: str, fields: Attributes, content: Any) -> list[Message]:
    """OpenAI's Responses API has items that are no messages. Some tracers move their body to `content`."""
    if kind == "function_call":
        return [Message("assistant", tool_requests=[read_request({"arguments": content} | fields)])]
    if kind == "function_call_output":
        return [Message("tool", content_text(fields.get("output", content)), tool_call_id=text(fields, "call_id"))]
    return []
