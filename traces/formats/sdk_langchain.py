"""Sees through what the client's LangChain tracer sends in place of text: JSON dumps, cut at 2,000 characters."""

import json
import re
from collections.abc import Iterable

import msgspec

from traces.formats.otlp.payloads import question_in
from traces.formats.sdk_wire import SentSpan
from traces.formats.values import json_or_text
from traces.record import Span

DUMP_LENGTH = 2_000
STRUCTURED_ANSWER = "Returning structured response:"
_ENOUGH_TO_TELL = 40
_FIRST_STEPS = 8
ANSWER_KEY = re.compile(r'(^|"(\w*(answer|output|response)|result|reply|generation|content|text)": )$')
NOTHING = re.compile(r"\A\Z")


def is_message_dump(preview: str) -> bool:
    """Of one message, or of a state whose last message is blank: otherwise the tracer sends that message's text."""
    if not preview.startswith(('{"content": ', '{"messages": [{"content": ')):
        return False
    return ', "additional_kwargs": ' in preview or len(preview) == DUMP_LENGTH


def is_its_trace(spans: list[Span], preview: str) -> bool:
    """Whether a step shows this tracer's dumps, or `preview` is what a graph or a chain returned."""
    return any(
        is_message_dump(span.input) or is_message_dump(span.output) or (span.kind == "agent" and span.output == preview)
        for span in spans
    )


def unquoted(dump: str) -> str | None:
    """The text of a dump that is one whole JSON string."""
    try:
        return msgspec.json.decode(dump, type=str)
    except msgspec.DecodeError:
        return None


def text_in(dump: str, texts: Iterable[str], *, after: re.Pattern[str]) -> str | None:
    """The first of `texts` that the dump holds as a JSON string, whole or up to its cut, just `after` that."""
    for text in filter(None, texts):
        quoted = json.dumps(text[:DUMP_LENGTH], ensure_ascii=False)
        start = dump.rfind(quoted[:_ENOUGH_TO_TELL])
        if start < 0 or not after.search(dump[:start]):
            continue
        if dump.startswith(quoted, start) or (len(dump) == DUMP_LENGTH and quoted.startswith(dump[start:])):
            return text
    return None


def question_of(given: list[str], said: str) -> str | None:
    """From what the outermost steps were `given`, else what was `said` to the model. None leaves the preview.

    The tracer skips a sequence itself, so its first step may be one that gets documents, or the model's reply.
    """
    for dump in given[:_FIRST_STEPS]:
        if not is_message_dump(dump) and (value := json_or_text(dump)) is not dump and (text := question_in(value)):
            return text
    first = given[0]
    is_unusable = len(first) == DUMP_LENGTH or is_message_dump(first) or '"page_content": ' in first
    return said if is_unusable else None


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
