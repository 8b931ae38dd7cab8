"""Mastra. It follows the GenAI conventions, but keeps a run's input and output in attributes of its own."""

from collections.abc import Set

from traces.formats.attributes import text
from traces.formats.otlp.reading import Reading
from traces.record import Span

RANK = 60
CAPTURE_HINT = "Leave hideInput and hideOutput off in Mastra's tracingOptions."


def applies(keys: Set[str], scope: str) -> bool:
    return "mastra.span.type" in keys


def read(span: Span) -> Reading:
    values = span.attributes
    own = f"mastra.{text(values, 'mastra.span.type')}"
    return Reading(
        input=values.get(f"{own}.input"),
        output=values.get(f"{own}.output"),
        session_id=text(values, "gen_ai.conversation.id", "mastra.metadata.threadId"),
        capture_hint=CAPTURE_HINT,
    )
