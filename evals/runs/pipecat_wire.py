"""The fields of Pipecat's results that the server reads. It defines them in `pipecat.evals.results`."""

from typing import Annotated, Any

import msgspec

Index = Annotated[int, msgspec.Meta(ge=-1, le=10**9)]
Duration = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class Failure(msgspec.Struct):
    kind: str | None = None
    reason: str | None = None
    turn_index: Index = -1
    expectation_index: Index = -1
    event_name: str | None = None


class Expectation(msgspec.Struct):
    passed: bool | None = None
    expectation_index: Index = 0
    event_name: str | None = None
    matched: Any = None


class Turn(msgspec.Struct):
    turn_index: Index | None = None
    status: str | None = None
    duration_ms: Duration | None = None
    expectations: list[Expectation] | None = None


class Verdict(msgspec.Struct):
    turn: Index = 0
    passed: bool = False
    verdict: str | None = None
    reason: str | None = None
    text: str | None = None


class Metric(msgspec.Struct):
    name: str = "metric"
    passed: bool = False
    criterion: str | None = None
    score: float | None = None
    min_score: float | None = None
    value: float | None = None
    reason: str | None = None
    failure_kind: str | None = None
    verdicts: list[Verdict] | None = None


class Message(msgspec.Struct):
    role: str = ""
    content: Any = None
    name: str | None = None
    arguments: Any = None


class Line(msgspec.Struct):
    """What both kinds of result have. Releases differ in their keys, so nearly all may be missing."""

    name: str | None = None
    bot: str | None = None
    attempt: Annotated[int, msgspec.Meta(ge=0, le=10**9)] | None = None
    error: Any = None
    skipped: Any = None
    failure_kind: str | None = None
    duration_ms: Duration | None = None
    events_seen: list[Any] | None = None
    debug_log: list[str] | None = None
    bot_metrics: list[Any] | None = None
    artifacts: dict[str, Any] | None = None


class Scripted(Line):
    passed: bool = False
    failures: list[Failure] | None = None
    turns: list[Turn] | None = None


class Simulated(Line):
    succeeded: bool = False
    success: str | None = None
    reason: str | None = None
    confidence: float | None = None
    ended_by: str | None = None
    end_call: dict[str, Any] | None = None
    metrics: list[Metric] | None = None
    messages: list[Message] | None = None
    conversation: list[Message] | str | None = None  # In `judged.jsonl`, the path of the file that was judged.
