"""OpenInference: Arize's instrumentations of OpenAI Agents, LangChain, LlamaIndex, CrewAI, DSPy and many more."""

from collections.abc import Set
from typing import Any

from traces.formats import chat
from traces.formats.attributes import Attributes, amount, count, decoded, first, flattened, listed, mapping, text
from traces.formats.otlp.reading import AGENT, CHAIN, EMBEDDING, GUARDRAIL, LLM, OTHER, RETRIEVAL, TOOL, Reading
from traces.record import LlmCall, Message, Span, ToolRequest

RANK = 20
CAPTURE_HINT = (
    "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other OPENINFERENCE_HIDE_ variables "
    "in the agent's environment."
)

_HIDDEN = "__REDACTED__"
_KINDS = {
    "AGENT": AGENT,
    "CHAIN": CHAIN,
    "LLM": LLM,
    "TOOL": TOOL,
    "RETRIEVER": RETRIEVAL,
    "EMBEDDING": EMBEDDING,
    "GUARDRAIL": GUARDRAIL,
    "EVALUATOR": GUARDRAIL,
    "RERANKER": "reranker",
    "PROMPT": "prompt",
}


def applies(keys: Set[str], scope: str) -> bool:
    return not keys.isdisjoint(("openinference.span.kind", "input.value", "output.value"))


def read(span: Span) -> Reading:
    values = span.attributes
    named = text(values, "openinference.span.kind").upper()
    reading = Reading(_KINDS.get(named, OTHER) if named else "")
    if _HIDDEN in values.values():
        reading.output_hidden = values.get("output.value") == _HIDDEN
        values = {key: value for key, value in values.items() if value != _HIDDEN}
    reading.input, reading.output = values.get("input.value"), values.get("output.value")
    if reading.kind == LLM and "._" in span.name and ".__" not in span.name and "llm.token_count.prompt" not in values:
        reading.kind = OTHER  # LlamaIndex marks every method of a model's class, the private helpers too.
    elif reading.kind == LLM:
        reading.call = _call(values)
    elif reading.kind == TOOL and span.name.startswith("handoff") and "tool.name" not in values:
        reading.kind = "handoff"  # OpenAI Agents' outcome of a tool call, which the model's request gives.
    elif reading.kind == TOOL:
        reading.name = text(values, "tool.name", "tool_call.function.name") or span.name.removesuffix(".__call__")
        reading.tool_call_id = text(values, "tool.id", "tool_call.id")
        if reading.input is None:
            reading.input = values.get("tool_call.function.arguments")
    elif reading.kind == RETRIEVAL:
        documents = flattened(values).get("retrieval.documents", [])
        reading.documents = [text(document, "document.content") for document in documents]
    elif reading.input is None and "crew_tasks" in values:  # CrewAI is given tasks, and no question.
        reading.input = mapping(next(iter(listed(values["crew_tasks"])), None)).get("description")
    if "agent.name" in values or "crew_key" in values:
        reading.agent = text(values, "agent.name", "graph.node.id")
    if "metadata" in values:
        metadata = mapping(values["metadata"])
        reading.agent = reading.agent or text(metadata, "lc_agent_name")
        reading.session_id = text(values, "session.id") or text(metadata, "session_id", "thread_id", "conversation_id")
        reading.environment = text(metadata, "environment")
        reading.tool_call_id = reading.tool_call_id or text(metadata, "lc_tool_call_id")
        if reading.kind == AGENT and "langgraph_node" in metadata:  # Any node with "agent" in its name is marked so.
            reading.kind = CHAIN
    return reading


def _call(values: Attributes) -> LlmCall:
    lists = flattened(values)
    messages = _messages(lists.get("llm.input_messages", []), "user")
    replies = _messages(lists.get("llm.output_messages", []), "assistant")
    if not replies:
        replies = [Message("assistant", text(choice, "completion.text")) for choice in lists.get("llm.choices", [])[:1]]
    # An SDK keeps only 128 attributes of a span, so a long conversation is whole only in the raw request.
    if "llm.input_messages.0.message.role" not in values:
        prompts = [text(prompt, "prompt.text") for prompt in lists.get("llm.prompts", ())]
        raw = chat.read_prompt(values.get("input.value")) or chat.read_messages(prompts or values.get("llm.prompts"))
        messages = max(messages, raw, key=len)
    elif '"is_error": true' in text(values, "input.value"):  # The flattened messages do not say that a tool failed.
        messages = chat.read_prompt(values["input.value"]) or messages
    model = text(values, "llm.model_name", "llm.response.model_name", "llm.request.model_name")
    return LlmCall(
        model=model or text(mapping(values.get("llm.invocation_parameters")), "model", "model_name"),
        provider=text(values, "llm.provider", "llm.system"),
        messages=messages,
        reply=chat.one_reply(replies) or chat.read_reply(values.get("output.value")),
        input_tokens=count(values, "llm.token_count.prompt"),
        output_tokens=count(values, "llm.token_count.completion"),
        cached_tokens=count(values, "llm.token_count.prompt_details.cache_read"),
        reasoning_tokens=count(values, "llm.token_count.completion_details.reasoning"),
        cost_usd=amount(values, "llm.cost.total"),
    )


def _messages(flat: list[Attributes], default_role: str) -> list[Message]:
    messages = []
    for fields in flat:
        role, content = fields.get("message.role"), fields.get("message.content")
        if len(fields) == 2 and role and content is not None:
            messages += chat.read_message({"role": role, "content": content}, is_dump=True)
        else:
            messages += _with_parts(fields, chat.role_of(role, default_role), content)
    return messages


def _with_parts(fields: Attributes, role: str, content: Any) -> list[Message]:
    lists = flattened(fields)
    parts = lists.get("message.contents", [])
    if content is None:
        texts = [
            part for part in parts if part.get("message_content.type") in (None, "text", "input_text", "output_text")
        ]
        content = "\n".join(filter(None, [text(part, "message_content.text") for part in texts]))
    call_id = text(fields, "message.tool_call_id")
    messages = chat.read_messages({"role": "tool" if call_id else role, "content": content, "tool_call_id": call_id})
    calls = lists.get("message.tool_calls") or [part for part in parts if "tool_call.function.name" in part]
    if "message.function_call_name" in fields and not calls:
        calls = [fields]
    if calls:
        messages[-1].tool_requests = [_request(call) for call in calls]
    return messages


def _request(call: Attributes) -> ToolRequest:
    args = first(call, "tool_call.function.arguments", "message.function_call_arguments_json")
    name = text(call, "tool_call.function.name", "message.function_call_name")
    return ToolRequest(name, decoded(args), text(call, "tool_call.id"))
