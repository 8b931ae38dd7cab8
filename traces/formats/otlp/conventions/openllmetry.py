"""OpenLLMetry, from Traceloop. Its newer model spans follow the GenAI conventions, and are read there."""

from collections.abc import Set

from traces.formats import chat
from traces.formats.attributes import Attributes, first, flattened, text
from traces.formats.otlp.payloads import read_documents
from traces.formats.otlp.reading import AGENT, CHAIN, EMBEDDING, LLM, RETRIEVAL, TOOL, Reading
from traces.record import LlmCall, Message, Span

RANK = 40
CAPTURE_HINT = "Set TRACELOOP_TRACE_CONTENT=true in the agent's environment."

_KINDS = {"agent": AGENT, "tool": TOOL, "workflow": CHAIN, "task": CHAIN}
_REQUEST_KINDS = {"chat": LLM, "completion": LLM, "embedding": EMBEDDING, "rerank": "reranker"}
_PROPERTY = "traceloop.association.properties."
_SESSION_KEYS = [_PROPERTY + word for word in ("session_id", "sessionId", "conversation_id", "thread_id", "chat_id")]
_MARKS = frozenset(
    ["traceloop.span.kind", "traceloop.workflow.name", "llm.request.type", "gen_ai.is_streaming", *_SESSION_KEYS]
) | {"gen_ai.prompt.0.content", "gen_ai.prompt.0.role", "gen_ai.completion.0.content", "gen_ai.completion.0.role"}


def applies(keys: Set[str], scope: str) -> bool:
    return not _MARKS.isdisjoint(keys)


def read(span: Span) -> Reading:
    values = span.attributes
    kind = _REQUEST_KINDS.get(text(values, "llm.request.type")) or _KINDS.get(text(values, "traceloop.span.kind"), "")
    operation = values.get("gen_ai.operation.name")
    if kind == CHAIN and operation in ("invoke_agent", "execute_tool"):
        kind = ""
    reading = Reading(
        kind,
        name=text(values, "gen_ai.tool.name", "traceloop.entity.name"),
        agent=text(values, _PROPERTY + "lc_agent_name"),
        input=first(values, "traceloop.entity.input", "gen_ai.task.input"),
        output=first(values, "traceloop.entity.output", "gen_ai.task.output"),
        session_id=text(values, *_SESSION_KEYS),
        environment=text(values, _PROPERTY + "environment"),
        capture_hint=CAPTURE_HINT,
    )
    if kind == AGENT:
        reading.agent = reading.name
    elif operation == "vector_db_retrieve" or (kind == CHAIN and reading.name.endswith("Retriever")):
        reading.kind, reading.documents = RETRIEVAL, read_documents(reading.output)
    lists = flattened(values)
    prompts, completions = lists.get("gen_ai.prompt", []), lists.get("gen_ai.completion", [])
    if (prompts or completions) and "gen_ai.output.messages" not in values:
        reply = chat.one_reply(_messages(completions, "assistant"))
        reading.call = LlmCall(messages=_messages(prompts, "user"), reply=reply)
    return reading


def _messages(flat: list[Attributes], role: str) -> list[Message]:
    messages = []
    for fields in flat:
        calls = [
            {key.removeprefix("function."): value for key, value in call.items()}
            for call in flattened(fields).get("tool_calls", [])
        ]
        if "function_call.name" in fields:
            calls.append({"name": fields["function_call.name"], "arguments": fields.get("function_call.arguments")})
        content = first(fields, "content", "user")
        message = fields | {"content": None if calls and content == "null" else content, "tool_calls": calls}
        if fields.get("role") != "thinking":
            messages += chat.read_messages(
                message | {"role": None} if fields.get("role") == "unknown" else message, role
            )
    return messages
