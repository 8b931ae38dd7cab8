"""The Langfuse SDKs, from version 3 on."""

from collections.abc import Set

from traces.formats import chat
from traces.formats.attributes import Attributes, amount, count, decoded, first, mapping, text
from traces.formats.otlp.payloads import read_documents
from traces.formats.otlp.reading import AGENT, CHAIN, EMBEDDING, GUARDRAIL, LLM, RETRIEVAL, TOOL, Reading
from traces.record import LlmCall, Message, Span

RANK = 10
CAPTURE_HINT = (
    "Set LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED=true in the agent's environment, "
    "and leave capture_input and capture_output on in @observe."
)

_KINDS = {
    "agent": AGENT,
    "generation": LLM,
    "tool": TOOL,
    "retriever": RETRIEVAL,
    "embedding": EMBEDDING,
    "chain": CHAIN,
    "span": CHAIN,
    "guardrail": GUARDRAIL,
    "evaluator": GUARDRAIL,
    "event": "event",
}
_OWN = "langfuse.observation."
_LANGCHAIN_KEYS = ("lc_agent_name", "thread_id", "tool_call_id", "langgraph_node")
_MARKS = frozenset(
    [_OWN + key for key in ("type", "input", "output", "model.name")]
    + [f"langfuse.{key}" for key in ("trace.name", "trace.input", "trace.output", "session.id", "environment")]
    + ["langfuse.internal.is_app_root", "langfuse.internal.as_root"]
)


def applies(keys: Set[str], scope: str) -> bool:
    return not _MARKS.isdisjoint(keys)


def read(span: Span) -> Reading:
    values = span.attributes
    metadata = {key: decoded(values.get(f"{_OWN}metadata.{key}")) for key in _LANGCHAIN_KEYS}
    reading = Reading(
        _KINDS.get(text(values, _OWN + "type").lower(), LLM if _OWN + "model.name" in values else ""),
        agent=text(metadata, "lc_agent_name"),
        tool_call_id=text(metadata, "tool_call_id"),
        input=first(values, "langfuse.trace.input", _OWN + "input"),
        output=first(values, "langfuse.trace.output", _OWN + "output"),
        session_id=text(values, "langfuse.session.id", "session.id") or text(metadata, "thread_id"),
        environment=text(values, "langfuse.environment") or text(span.resource, "langfuse.environment"),
        version=text(values, "langfuse.version", "langfuse.release") or text(span.resource, "langfuse.release"),
        is_entry=bool(values.get("langfuse.internal.is_app_root") or values.get("langfuse.internal.as_root")),
    )
    if values.get(_OWN + "level") == "ERROR":
        reading.error = text(values, _OWN + "status_message") or "The observation's level is ERROR."
    if reading.kind == AGENT and metadata["langgraph_node"]:  # Any node with "agent" in its name.
        reading.kind = CHAIN
    if reading.kind in (TOOL, RETRIEVAL):  # The trace's input and output may have been set from inside it.
        reading.input, reading.output = first(values, _OWN + "input"), first(values, _OWN + "output")
    if reading.kind == LLM:
        reading.call = _call(values)
    elif reading.kind == RETRIEVAL:
        reading.documents = read_documents(reading.output)
    elif reading.kind == CHAIN:
        reading.name = text(values, "langfuse.trace.name")
    return reading


def _call(values: Attributes) -> LlmCall:
    usage = mapping(values.get(_OWN + "usage_details"))
    for key in [key for key in usage if key.endswith("_details")]:
        usage |= mapping(usage[key])
    costs = mapping(values.get(_OWN + "cost_details"))
    parts = [cost for key in costs if (cost := amount(costs, key)) is not None]
    # The LangChain handler lists the tools on offer after the messages, as if they were tools' results.
    messages = chat.read_prompt(values.get(_OWN + "input"))
    while messages and messages[-1].role == "tool" and _is_definition(messages[-1]):
        messages.pop()
    return LlmCall(
        model=text(values, _OWN + "model.name", _OWN + "model"),
        messages=messages,
        reply=chat.read_reply(values.get(_OWN + "output")),
        input_tokens=_tokens(usage, "input", "prompt"),
        output_tokens=_tokens(usage, "output", "completion"),
        cached_tokens=count(
            usage, "cached_tokens", "input_cache_read", "input_cached_tokens", "cache_read_input_tokens"
        ),
        reasoning_tokens=count(usage, "reasoning_tokens", "output_reasoning", "output_reasoning_tokens"),
        cost_usd=amount(costs, "total") if "total" in costs else sum(parts) if parts else None,
    )


def _is_definition(message: Message) -> bool:
    return not message.tool_call_id and not mapping(message.content).keys().isdisjoint(("function", "input_schema"))


def _tokens(usage: Attributes, side: str, openai_word: str) -> int | None:
    """OpenAI's counts include their details. Langfuse's own leave them out: `input` is without `input_cache_read`."""
    if (whole := count(usage, f"{openai_word}_tokens", f"{openai_word}Tokens")) is not None:
        return whole
    parts = [tokens for key in usage if side in key and (tokens := count(usage, key)) is not None]
    return sum(parts) if parts else None
