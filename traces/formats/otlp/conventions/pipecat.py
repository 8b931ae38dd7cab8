"""Pipecat's tracing, where a trace is a whole call. Models and token counts are in GenAI attributes."""

from collections.abc import Set

from traces.formats import chat
from traces.formats.attributes import first, text
from traces.formats.otlp.reading import LLM, OTHER, TOOL, Reading
from traces.record import LlmCall, Message, Span

RANK = 50
CAPTURE_HINT = "Pipecat records text on the spans of its services: pass enable_tracing=True to the pipeline's task."


def applies(keys: Set[str], scope: str) -> bool:
    return scope.startswith("pipecat")


def read(span: Span) -> Reading:
    values = span.attributes
    reading = Reading(OTHER, session_id=text(values, "conversation.id"))
    if span.name in ("llm", "llm_response"):
        said = text(values, "output", "text_output")
        messages = chat.read_messages(first(values, "input", "context_messages"))
        instructions = first(values, "gen_ai.system_instructions", "system_instructions", "system")
        reading.kind = LLM
        reading.call = LlmCall(
            messages=chat.with_instructions(instructions, messages), reply=Message("assistant", said) if said else None
        )
    elif span.name == "llm_tool_call":  # Of the speech-to-speech services.
        reading.kind, reading.name = TOOL, text(values, "tool.function_name")
        reading.input, reading.tool_call_id = values.get("tool.arguments"), text(values, "tool.call_id")
    elif span.name == "stt":
        reading.kind, reading.input = "stt", values.get("transcript")
    elif span.name == "tts":
        reading.kind, reading.output = "tts", values.get("text")
    return reading
