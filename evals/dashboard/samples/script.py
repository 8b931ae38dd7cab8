"""What the sample agents are written with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any

from decimal_web.clock import SECOND
from decimal_web.text import as_text
from traces.record import LlmCall, Message, SentScore, Span, ToolCall, ToolRequest, Trace

CHARACTERS_PER_TOKEN = 4
TOOL_SCHEMA_TOKENS = 420


@dataclass
class Episode:
    """One request or conversation: how it is to go, and the traces that it leaves."""

    random: Random
    clock_us: int
    version: str
    mishap: str  # Blank when all goes well.
    traces: list[Trace] = field(default_factory=list)
    pushes: dict[str, list[SentScore]] = field(default_factory=dict)

    def new_id(self, digits: int = 32) -> str:
        return self.random.randbytes(digits // 2).hex()

    def wait(self, seconds: float) -> int:
        self.clock_us += round(seconds * self.random.lognormvariate(0, 0.3) * SECOND)
        return self.clock_us

    def push(self, trace: Trace, name: str, good: bool, reason: str, *, source: str, category: str = "") -> None:
        score = round(self.random.uniform(0.82, 1) if good else self.random.uniform(0.05, 0.35), 2)
        self.pushes.setdefault(trace.id, []).append(SentScore(name, source, score, good, reason, category))


@dataclass(frozen=True)
class SampleAgent:
    name: str
    episodes: int
    play: Callable[[Episode], None]
    # Each version: the share of the episodes that come before it, and how many in a hundred meet each mishap.
    versions: Mapping[str, tuple[float, Mapping[str, int]]]
    evaluators: Mapping[str, dict[str, Any]]  # Each template, and its settings.


class Turn:
    """Builds one trace, with the spans, messages and usage that a tracer would record."""

    def __init__(self, episode: Episode, agent: str, model: str, history: list[Message], question: str) -> None:
        self._episode, self._model = episode, model
        self.messages = [*history, Message("user", question)]
        self._root = Span(episode.new_id(16), agent, kind="agent", start_us=episode.clock_us, input=question)
        self.trace = Trace(episode.new_id(), agent, start_us=episode.clock_us, input=question, spans=[self._root])
        self.trace.service_version = episode.version
        episode.traces.append(self.trace)

    def retrieve(self, documents: list[str]) -> None:
        self._span("search_docs", "retrieval", 0.2, self.trace.input, "\n\n".join(documents))
        self.trace.documents += documents
        self.messages.insert(-1, Message("system", "\n\n".join(documents)))

    def ask_for(self, tool: str, args: dict[str, Any]) -> ToolRequest:
        request = ToolRequest(tool, args, f"call_{self._episode.new_id(12)}")
        self._call_model(Message("assistant", tool_requests=[request]))
        return request

    def run(self, request: ToolRequest, result: Any = None, *, error: str = "", seconds: float = 0.25) -> None:
        span = self._span(request.name, "tool", seconds, as_text(request.args), as_text(result), error)
        call = ToolCall(request.name, request.args, result, bool(error), error, request.id, span.id)
        self.trace.tool_calls.append(call)
        self.messages.append(Message("tool", error or as_text(result), tool_call_id=request.id))

    def use(self, tool: str, args: dict[str, Any], result: Any = None, *, error: str = "") -> None:
        self.run(self.ask_for(tool, args), result, error=error)

    def answer(self, text: str) -> Trace:
        self._call_model(Message("assistant", text))
        self.trace.output = self._root.output = text
        return self._end()

    def crash(self, error: str) -> Trace:
        self._span(f"chat {self._model}", "llm", 4, "", "", error)
        self.trace.status, self.trace.error = "error", error
        self._root.failed, self._root.error = True, error
        return self._end()

    def _end(self) -> Trace:
        self.trace.end_us = self._root.end_us = self._episode.wait(0.01)
        return self.trace

    def _call_model(self, reply: Message) -> None:
        written = len(reply.content) // CHARACTERS_PER_TOKEN + 24 * len(reply.tool_requests)
        read = sum(len(message.content) for message in self.messages) // CHARACTERS_PER_TOKEN
        span = self._span(f"chat {self._model}", "llm", 0.5 + written / 70, self.messages[-1].content, reply.content)
        self.trace.llm_calls.append(
            LlmCall(
                span_id=span.id,
                model=self._model,
                provider="anthropic" if self._model.startswith("claude") else "openai",
                messages=list(self.messages),
                reply=reply,
                input_tokens=read + TOOL_SCHEMA_TOKENS,
                output_tokens=written,
                start_us=span.start_us,
                end_us=span.end_us,
            )
        )
        self.messages.append(reply)

    def _span(self, name: str, kind: str, seconds: float, given: str, result: str, error: str = "") -> Span:
        start, end = self._episode.clock_us, self._episode.wait(seconds)
        span = Span(self._episode.new_id(16), name, self._root.id, kind, start, end, bool(error), error, given, result)
        self.trace.spans.append(span)
        return span
