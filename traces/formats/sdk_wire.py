"""The fields of the decimalai client's traces that the server reads. Raw ingest may leave out nearly all of them."""

from typing import Annotated, Any

import msgspec

from decimal_web.limits import NAME_LENGTH

ShortText = Annotated[str, msgspec.Meta(max_length=NAME_LENGTH)]
Count = Annotated[int, msgspec.Meta(ge=0)]
FAILED_STATUSES = ("error", "failed", "timeout")


def has_failed(status: str | None) -> bool:
    return status is not None and status.lower() in FAILED_STATUSES


class SentSpan(msgspec.Struct, gc=False):
    id: str | None = None
    parent_span_id: str | None = None
    span_type: str | None = None
    name: str | None = None
    status: str | None = None
    started_at: str | None = None
    ended_at: str | None = None
    input_preview: Any = None
    output_preview: Any = None
    attributes: dict[str, Any] | None = None


class SentToolCall(msgspec.Struct, gc=False):
    id: str | None = None
    tool_name: str | None = None
    status: str | None = None
    args: Any = None
    result: Any = None


class SentLlmCall(msgspec.Struct, gc=False):
    id: str | None = None
    span_id: str | None = None
    provider: str | None = None
    model_name: str | None = None
    rendered_input: Any = None
    output: Any = None
    tool_calls: list[SentToolCall] | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_creation_tokens: Count | None = None
    cost_usd: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = None
    status: str | None = None
    started_at: str | None = None
    ended_at: str | None = None


class SentTrace(msgspec.Struct, gc=False):
    """A trace as the decimalai client sends it. Other fields are kept, and returned."""

    id: str | None = None
    agent_name: ShortText | None = None
    status: str | None = None
    source_type: ShortText | None = None
    started_at: str | None = None
    ended_at: str | None = None
    user_input_preview: Any = None
    final_output_preview: Any = None
    final_output: Any = None
    input: Any = None  # The client sends neither of these two, but a person does. They are the whole texts.
    output: Any = None
    error_code: Any = None
    error_message: Any = None
    manifest_id: str | None = None
    parent_trace_id: str | None = None
    routing_id: ShortText | None = None
    session_id: ShortText | None = None
    spans: list[SentSpan] | None = None
    llm_calls: list[SentLlmCall] | None = None
    eval_scores: list[Any] | None = None
    active_skills: list[Any] | None = None
    skills_offered_in_prompt: list[Any] | None = None
    skills_loaded_by_agent: list[Any] | None = None
    metadata: dict[str, Any] | None = None
    session_metadata: dict[str, Any] | None = None
