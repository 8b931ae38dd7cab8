"""The one record that every format is read into. Stored bodies are this: a field's name is for good."""

from typing import Any, Literal

import msgspec

from decimal_web.text import as_text

Status = Literal["success", "error", "degraded", "running", "partial"]
OPEN_STATUSES = ("running", "partial")
DEFAULT_ENVIRONMENT = "production"
UNKNOWN_AGENT = "unknown"


class Part(msgspec.Struct, omit_defaults=True, gc=False):
    """Times are microseconds since 1970. None means that a value was not recorded, which is not zero or empty."""


class ToolRequest(Part):
    """A model's request for a tool call."""

    name: str
    args: Any = None
    id: str = ""


class Message(Part):
    role: str  # system, user, assistant or tool
    content: str = ""
    tool_requests: list[ToolRequest] = []
    tool_call_id: str = ""


class LlmCall(Part):
    id: str = ""
    span_id: str = ""
    model: str = ""
    provider: str = ""
    messages: list[Message] = []
    reply: Message | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None  # Counted in input_tokens too.
    reasoning_tokens: int | None = None  # Counted in output_tokens too.
    cost_usd: float | None = None  # As the sender reported it.
    failed: bool = False
    start_us: int | None = None
    end_us: int | None = None
    sent: dict[str, Any] = {}  # The call as the decimalai client sent it, which the client reads back.


class ToolCall(Part):
    name: str
    args: Any = None
    result: Any = None
    failed: bool = False  # It raised, or never returned.
    error: str = ""
    id: str = ""
    span_id: str = ""
    result_cut: bool = False  # Only a preview of the result was sent, and it may be cut.
    args_cut: bool = False

    @property
    def signature(self) -> str:
        """The same for calls with the same name and arguments."""
        return f"{self.name}({msgspec.json.encode(self.args, order='sorted').decode()})"

    @property
    def result_text(self) -> str:
        return as_text(self.result)


class SpanEvent(Part):
    name: str
    time_us: int | None = None
    attributes: dict[str, Any] = {}
    body: Any = None  # Of a log record.


class Span(Part):
    id: str
    name: str = ""
    parent_id: str = ""
    kind: str = "other"  # agent, llm, tool, retrieval, other, or the sender's own word
    start_us: int | None = None
    end_us: int | None = None
    failed: bool = False
    error: str = ""
    input: str = ""
    output: str = ""
    attributes: dict[str, Any] = {}
    events: list[SpanEvent] = []
    resource: dict[str, Any] = {}
    scope: str = ""


class SentScore(Part):
    """A check's result from outside this server. Without a `score` the check gave none, and `reason` says why."""

    name: str
    source: str
    score: float | None = None
    passed: bool | None = None
    reason: str = ""
    category: str = ""  # Free text, which may name an area.
    source_label: str = ""


class Skills(Part):
    offered: list[str] = []
    loaded: list[str] = []
    active: list[str] = []


class Trace(Part):
    id: str  # 32 lower-case hex digits, as are the ids of the parent and the manifest.
    agent: str = UNKNOWN_AGENT
    status: Status = "success"
    error: str = ""
    source_type: str = "production"
    start_us: int | None = None
    end_us: int | None = None
    input: str = ""
    output: str = ""
    input_cut: bool = False  # Possibly cut: only a preview of the tracer's full length was sent.
    output_cut: bool = False
    capture_hint: str = ""  # Set when an answer is missing through no fault of the agent: why, and what to do.
    expected: str = ""  # The right answer, where a test case gives one.
    documents: list[str] = []  # Retrieved text.
    spans: list[Span] = []
    llm_calls: list[LlmCall] = []  # Each call once, in the order of their starts; tool calls likewise.
    tool_calls: list[ToolCall] = []
    scores: list[SentScore] = []
    environment: str = DEFAULT_ENVIRONMENT
    session_id: str = ""
    parent_id: str = ""
    manifest_id: str = ""
    routing_id: str = ""
    prompt_version: int | None = None
    service_version: str = ""
    skills: Skills | None = None
    metadata: dict[str, Any] = {}
    sent: dict[str, Any] = {}  # The decimalai client's other top-level fields, which it reads back.

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES

    @property
    def is_evaluation(self) -> bool:
        return self.source_type == "evaluation"

    @property
    def latency_ms(self) -> int | None:
        if self.start_us is None or self.end_us is None or self.end_us < self.start_us:
            return None
        return round((self.end_us - self.start_us) / 1000)

    @property
    def input_tokens(self) -> int | None:
        return _total([call.input_tokens for call in self.llm_calls])

    @property
    def output_tokens(self) -> int | None:
        return _total([call.output_tokens for call in self.llm_calls])

    @property
    def total_tokens(self) -> int | None:
        return _total([self.input_tokens, self.output_tokens])

    @property
    def system_prompt(self) -> str:
        messages = self.llm_calls[0].messages if self.llm_calls else []
        return "\n\n".join([message.content for message in messages if message.role == "system"])


def encoded(value: Any) -> bytes:
    """In MessagePack, which is three times as quick to write as JSON, unless an integer is beyond its 64 bits."""
    try:
        return msgspec.msgpack.encode(value)
    except OverflowError:
        return msgspec.json.encode(value)


def decoded(data: bytes) -> Trace:
    if data.startswith(b"{"):
        return msgspec.json.decode(data, type=Trace)
    return msgspec.msgpack.decode(data, type=Trace)


def _total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
