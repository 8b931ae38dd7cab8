"""Takes what matters out of the values that frameworks dump on spans: a function's arguments, a graph's state."""

import re
from collections.abc import Iterator
from typing import Any

from decimal_web.text import as_text
from traces.formats import chat, chat_parts
from traces.formats.attributes import decoded, first, listed, mapping, text
from traces.record import Message

_QUESTION_KEYS = (
    *("messages", "question", "query", "user_input", "user_message", "user_msg", "user_query", "new_message", "task"),
    *("prompt", "input", "inputs", "message", "input_content", "query_str", "str_or_query_bundle", "start_event"),
    *("text", "content"),
)
_ANSWER_KEYS = (
    *("final_output", "final_answer", "answer", "raw", "messages", "output", "outputs"),
    *("response", "result", "reply", "replies", "last_message", "message", "content", "text", "update"),
)
_CALL_KEYS = {"args", "kwargs", "sanitize_inputs_outputs"}
# What Python prints for an object, which tracers fall back on when it has no JSON form.
is_repr = re.compile(r"<(?=\w+[. ])[\w.<> ]+>$|\[?[A-Z][\w\[\].]+\(\s*(\)$|\w+=(?s:.*)([)\]…]|\.\.\.)\s*$)").match


def question_in(value: Any) -> str | None:
    """The user's words, or None when the value does not show which they are."""
    value = arguments_in(value)
    if isinstance(value, str):
        return None if is_repr(value) else value
    if messages := _conversation(value):
        return last_user_text(messages) or None
    if isinstance(value, dict):
        keys = value if len(value) == 1 else _QUESTION_KEYS
        return next(filter(None, (question_in(value[key]) for key in keys if key in value)), None)
    return question_in(value[0]) if isinstance(value, list) and len(value) == 1 else None


def answer_in(value: Any) -> str | None:
    """The agent's words, or None when the value does not show which they are."""
    value = decoded(value)
    if isinstance(value, str):
        return None if is_repr(value) else value
    if messages := _conversation(value):
        if chat.is_message(value) or len(value) == 1:  # It may hold a whole run: requests, results and the answer.
            messages = [message for message in messages if message.role == "assistant"] or messages
        elif messages[-1].tool_requests:
            return ""
        return "" if messages[-1].role in ("user", "system") else messages[-1].content
    if isinstance(value, list) and value and isinstance(value[-1], dict) and "update" in value[-1]:
        value = value[-1]  # A LangGraph command.
    if not isinstance(value, dict):
        return None
    if value.get("structured_response") is not None:
        return as_text(value["structured_response"])
    blank = None
    for inner in (value[key] for key in _ANSWER_KEYS if key in value):
        answer = inner if isinstance(inner, str) and not is_repr(inner) else answer_in(inner)
        if answer:
            return answer
        blank = blank if answer is None else answer
    return blank


def is_record(value: Any) -> bool:
    """Whether a value is a plain record that an agent answered with, and not a framework's wrapping or state."""
    if not isinstance(value, dict) or len(value) < 2 or not value.keys().isdisjoint(("role", *_QUESTION_KEYS)):
        return False
    return not any(isinstance(item, dict | list) for item in value.values())


def is_opaque(value: Any) -> bool:
    """Whether a value says nothing that a person would read."""
    return value in (None, "null", "None", [], {}) or (isinstance(value, str) and bool(is_repr(value)))


def last_user_text(messages: list[Message]) -> str:
    for message in reversed(messages):
        if message.role == "user" and message.content:
            return message.content
    return ""


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def arguments_in(value: Any) -> Any:
    """A function's arguments without the tracer's wrapping: by name where they have names."""
    value = decoded(value)
    if not isinstance(value, dict):
        return value
    if "input_str" in value or ("inputs" in value and "kwargs" in value):  # LangChain's, under OpenLLMetry.
        return decoded(first(value, "inputs", "input_str"))
    if not value or not value.keys() <= _CALL_KEYS:
        return value
    positional, named = value.get("args", []), value.get("kwargs", {})
    if not isinstance(positional, list) or not isinstance(named, dict) or "kwargs" not in value:
        return value
    if not positional:
        return named
    return {"args": positional} | named if named else positional[0] if len(positional) == 1 else positional


def result_in(value: Any) -> tuple[Any, bool]:
    """A tool's result without the framework's wrapping, and whether that wrapping says it failed."""
    value, failed = decoded(value), False
    if not isinstance(value, dict):
        return (decoded(chat_parts.result_of_parts(value)) if isinstance(value, list) else value), False
    if value.keys() == {"output", "kwargs"}:  # LangChain's, under OpenLLMetry.
        return result_in(value["output"])
    if "update" in value and "goto" in value and isinstance(value["update"], dict):  # A LangGraph command.
        return result_in((listed(value["update"].get("messages")) or [value["update"]])[-1])
    if ("type" in value or "role" in value) and chat.is_message(value):
        if (messages := chat.read_messages(value)) and messages[-1].role == "tool":
            value, failed = messages[-1].content, isinstance(messages[-1], chat_parts.FailedResult)
    elif "raw_output" in value and "tool_name" in value:  # LlamaIndex's.
        value, failed = (
            chat_parts.result_of_parts(first(value, "content", "blocks", "raw_output")),
            value.get("is_error", False),
        )
    elif "isError" in value and "content" in value:  # The Model Context Protocol's.
        value, failed = chat_parts.result_of_parts(value["content"]), value["isError"]
    elif "toolUseId" in value and "content" in value:  # Bedrock's.
        value, failed = chat_parts.result_of_parts(value["content"]), value.get("status") == "error"
    elif "response" in value and "name" in value and "id" in value:  # Gemini's.
        value = bare_result(value["response"])
    return decoded(value), bool(failed)


def bare_result(value: Any) -> Any:
    """Gemini takes only an object as a tool's result, so Google ADK puts any other under `result`."""
    fields = mapping(value)
    return fields["result"] if fields.keys() == {"result"} else value


def read_documents(value: Any) -> list[str]:
    value = decoded(value)
    if isinstance(value, dict) and (inner := first(value, "documents", "output", "outputs", "results")) is not None:
        return read_documents(inner)
    return [_document_text(document) for document in listed(value)]


def _document_text(document: Any) -> str:
    if not isinstance(document, dict):
        return as_text(document)
    if isinstance(inner := first(document, "kwargs", "node", "document"), dict):
        return _document_text(inner)
    return text(document, "page_content", "pageContent", "content", "text") or as_text(document)


def _conversation(value: Any) -> list[Message]:
    last = value[-1] if isinstance(value, list) and value else value
    is_pair = isinstance(last, list) and len(last) == 2 and last[0] in ("user", "human")
    return chat.read_messages(value) if is_pair or chat.is_message(last) else []
