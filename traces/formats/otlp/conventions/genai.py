"""OpenTelemetry's GenAI conventions: pydantic-ai, Google ADK, Strands, Microsoft Agent Framework, Mastra and more."""

from collections.abc import Set

from decimal_web.text import as_text
from traces.formats import chat, chat_parts
from traces.formats.attributes import Attributes, amount, count, first, listed, mapping, text
from traces.formats.otlp.genai_events import read_events
from traces.formats.otlp.payloads import bare_result, read_documents
from traces.formats.otlp.reading import AGENT, CHAIN, EMBEDDING, LLM, OTHER, RETRIEVAL, TOOL, Reading
from traces.record import LlmCall, Span

RANK = 90  # Other conventions borrow these attributes, and know better what their own spans are.
CAPTURE_HINT = (
    "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental in the agent's environment. "
    "Older instrumentations take OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true, and send the text as logs."
)

_HINTS_BY_SCOPE = {
    "pydantic-ai": "Pass include_content=True to pydantic-ai's InstrumentationSettings.",
    "agent_framework": "Set ENABLE_SENSITIVE_DATA=true in the agent's environment.",
    "gen_ai": "Leave recordInputs and recordOutputs on in the AI SDK's telemetry settings.",
}
_KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "completion", "acompletion", "responses"), LLM),
    **dict.fromkeys(("chat.completions", "text_completions", "chat.streaming_completions", "aresponses"), LLM),
    **dict.fromkeys(("invoke_workflow", "invoke_graph", "invoke_swarm"), CHAIN),
    **dict.fromkeys(("embeddings", "embedding", "embed"), EMBEDDING),
    "invoke_agent": AGENT,
    "execute_tool": TOOL,
    "retrieval": RETRIEVAL,
    "retrieve": RETRIEVAL,
}
_MARKS = frozenset(
    f"gen_ai.{key}"
    for key in ("operation.name", "system", "request.model", "response.model", "agent.name", "tool.name")
) | {"gen_ai.conversation.id", "gen_ai.input.messages", "gen_ai.output.messages", "pydantic_ai.all_messages"}
_GOOGLE_ADK = "gcp.vertex.agent"
_SUMMARY_OF_PARALLEL_TOOLS = "(merged tools)"  # Google ADK's, beside the span of each tool.


def applies(keys: Set[str], scope: str) -> bool:
    return not _MARKS.isdisjoint(keys)


def read(span: Span) -> Reading:
    values = span.attributes
    if span.events or "events" in values:
        values = read_events(span) | values
    reading = Reading(
        _kind(span, values),
        agent=text(values, "gen_ai.agent.name", "agent_name"),
        session_id=text(values, "gen_ai.conversation.id", "gcp.vertex.agent.session_id"),
        version=text(values, "gen_ai.agent.version"),
        capture_hint=_HINTS_BY_SCOPE.get(span.scope, ""),
    )
    if reading.session_id.startswith("resp_"):  # The previous response's id, which is another on every call.
        reading.session_id = ""
    if reading.kind == TOOL:
        reading.name = text(values, "gen_ai.tool.name") or span.name.removeprefix("execute_tool ")
        reading.tool_call_id = text(values, "gen_ai.tool.call.id")
        reading.input = first(values, "gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args")
        reading.output = first(values, "gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response")
        if values.get("gen_ai.tool.status") == "error":
            reading.error = as_text(chat_parts.result_of_parts(listed(reading.output))) or "The tool failed."
    elif reading.kind == RETRIEVAL:
        reading.input = values.get("gen_ai.retrieval.query.text")
        reading.documents = read_documents(values.get("gen_ai.retrieval.documents"))
    else:
        reading.name = text(values, "gen_ai.workflow.name")
        reading.call = _call(values)
        reading.input = values.get("gen_ai.input.messages")
        reading.output = first(values, "final_result", "gen_ai.output.messages")
    if span.scope == _GOOGLE_ADK:
        reading.output = bare_result(reading.output)
        for message in reading.call.messages if reading.call else []:
            message.content = as_text(bare_result(message.content)) if message.role == "tool" else message.content
    if "error.type" in values:
        reading.error = reading.error or text(values, "error.message", "error.type")
    return reading


def _kind(span: Span, values: Attributes) -> str:
    if values.get("gen_ai.tool.name") == _SUMMARY_OF_PARALLEL_TOOLS:
        return OTHER
    if operation := text(values, "gen_ai.operation.name"):
        if operation in _KINDS:
            return _KINDS[operation]
        answered = "gen_ai.response.model" in values and "gen_ai.usage.output_tokens" in values
        return LLM if answered and "agent" not in operation else OTHER
    if "gen_ai.tool.name" in values:
        return TOOL
    if "pydantic_ai.all_messages" in values or "all_messages_events" in values:
        return AGENT
    if "gen_ai.request.model" in values or "gen_ai.response.model" in values:
        return EMBEDDING if "embed" in span.name.lower() else LLM
    return ""


def _call(values: Attributes) -> LlmCall:
    messages = chat.read_messages(values.get("gen_ai.input.messages"))
    messages = messages or chat.read_prompt(first(values, "gen_ai.prompt", "gcp.vertex.agent.llm_request"))
    reply = chat.one_reply(chat.read_messages(values.get("gen_ai.output.messages"), "assistant"))
    raw_reply = values.get("gen_ai.completion") or mapping(values.get("gcp.vertex.agent.llm_response")).get("content")
    usage = {key.removeprefix("gen_ai.usage."): value for key, value in values.items() if "gen_ai.usage." in key}
    return LlmCall(
        id=text(values, "gen_ai.response.id"),
        model=text(values, "gen_ai.response.model", "gen_ai.request.model"),
        provider=text(values, "gen_ai.provider.name", "gen_ai.system"),
        messages=chat.with_instructions(first(values, "gen_ai.system_instructions", "system_prompt"), messages),
        reply=reply or chat.read_reply(raw_reply),
        input_tokens=count(usage, "input_tokens", "prompt_tokens"),
        output_tokens=count(usage, "output_tokens", "completion_tokens"),
        cached_tokens=count(usage, "cache_read.input_tokens", "cache_read_input_tokens", "details.cache_read_tokens"),
        reasoning_tokens=count(usage, "reasoning.output_tokens", "reasoning_tokens", "details.reasoning_tokens"),
        cost_usd=amount(values, "operation.cost", "gen_ai.usage.cost", "gen_ai.cost.total_cost"),
    )
