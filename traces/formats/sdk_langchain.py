"""Sees through what the client's LangChain tracer sends in place of text: JSON dumps, cut at 2,000 characters."""

import json
import re
from collections.abc import Iterable

from traces.formats.sdk_wire import SentSpan

DUMP_LENGTH = 2_000
STRUCTURED_ANSWER = "Returning structured response:"
_ENOUGH_TO_TELL = 40
_AFTER_ANSWER_KEY = re.compile(r'(^|"(\w*(answer|output|response)|result|reply|generation|content|text)": )$').search


def is_message_dump(preview: str) -> bool:
    """Of one message, or of a state whose last message is blank: otherwise the tracer sends that message's text."""
    if not preview.startswith(('{"content": ', '{"messages": [{"content": ')):
        return False
    return ', "additional_kwargs": ' in preview or len(preview) == DUMP_LENGTH


def text_in(dump: str, texts: Iterable[str], *, as_answer: bool = False) -> str | None:
    """The first of `texts` that the dump holds as a JSON string, whole or up to its cut."""
    for text in filter(None, texts):
        quoted = json.dumps(text[:DUMP_LENGTH], ensure_ascii=False)
        start = dump.rfind(quoted[:_ENOUGH_TO_TELL])
        if start < 0 or (as_answer and not _AFTER_ANSWER_KEY(dump[:start])):
            continue
        if dump.startswith(quoted, start) or (len(dump) == DUMP_LENGTH and quoted.startswith(dump[start:])):
            return text
    return None


def is_chain(span: SentSpan, wraps_a_call: bool) -> bool:
    """The tracer takes any step with "tool" in its name for a tool: a graph's node, `tools_condition`, a parser."""
    if "tool" not in (span.name or "").lower():
        return False
    given, returned = str(span.input_preview), str(span.output_preview)
    was_given_state = is_message_dump(given) or given == '{"input": ""}' or '"type": "tool_call"' in given
    names_next_node = bool(span.parent_span_id and re.fullmatch(r'"\w+"', returned))
    return wraps_a_call or was_given_state or names_next_node


def is_unknown_tool(name: str, result: str) -> bool:
    """A request for a tool that does not exist leaves no sign but this message to the model."""
    return result.startswith(f"Error: {name} is not a valid tool")
