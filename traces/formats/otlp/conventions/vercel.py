"""The Vercel AI SDK up to version 6. Version 7 follows the GenAI conventions."""

from collections.abc import Set

from traces.formats import chat, chat_parts
from traces.formats.attributes import Attributes, count, first, listed, mapping, text
from traces.formats.otlp.reading import AGENT, EMBEDDING, LLM, OTHER, TOOL, Reading
from traces.record import LlmCall, Message, Span

RANK = 30
CAPTURE_HINT = "Leave recordInputs and recordOutputs on in the AI SDK's experimental_telemetry settings."

_RUNS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")
_METADATA = "ai.telemetry.metadata."
_SESSION_WORDS = ("sessionId", "session_id", "conversationId", "conversation_id", "threadId", "thread_id", "chatId")


def applies(keys: Set[str], scope: str) -> bool:
    return "ai.operationId" in keys


def read(span: Span) -> Reading:
    values = span.attributes
    operation = text(values, "ai.operationId")
    reading = Reading(
        EMBEDDING if operation.startswith("ai.embed") else OTHER,
        agent=text(values, "ai.telemetry.functionId"),
        session_id=text(values, *[_METADATA + word for word in _SESSION_WORDS]),
        environment=text(values, _METADATA + "environment"),
    )
    answer = text(values, "ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object")
    if operation in _RUNS:
        reading.kind, reading.input, reading.output = AGENT, values.get("ai.prompt"), answer or None
    elif operation.endswith((".doGenerate", ".doStream")):
        reading.kind, reading.call = LLM, _call(values, answer)
    elif operation == "ai.toolCall":
        reading.kind, reading.name = TOOL, text(values, "ai.toolCall.name")
        reading.tool_call_id = text(values, "ai.toolCall.id")
        reading.input = first(values, "ai.toolCall.args", "ai.toolCall.input")
        reading.output = first(values, "ai.toolCall.result", "ai.toolCall.output")
    return reading


def _call(values: Attributes, answer: str) -> LlmCall:
    calls = listed(first(values, "ai.response.toolCalls", "ai.result.toolCalls"))
    requests = [chat_parts.read_request(mapping(call)) for call in calls]
    return LlmCall(
        id=text(values, "ai.response.id"),
        model=text(values, "ai.response.model", "ai.model.id"),
        provider=text(values, "ai.model.provider").partition(".")[0],
        messages=chat.read_messages(values.get("ai.prompt.messages")),
        reply=Message("assistant", answer, requests) if answer or requests else None,
        input_tokens=count(values, "ai.usage.inputTokens", "ai.usage.promptTokens"),
        output_tokens=count(values, "ai.usage.outputTokens", "ai.usage.completionTokens"),
        cached_tokens=count(values, "ai.usage.cachedInputTokens", "ai.usage.inputTokenDetails.cacheReadTokens"),
        reasoning_tokens=count(values, "ai.usage.reasoningTokens", "ai.usage.outputTokenDetails.reasoningTokens"),
    )
