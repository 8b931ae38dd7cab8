"""The routes that push and read a trace's scores."""

from typing import Annotated, Any

import msgspec

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.errors import Invalid, NotFound
from decimal_web.limits import NAME_LENGTH, SCORES_PER_TRACE
from decimal_web.text import Name, as_text, shorten
from evals.evaluators.causes import absent_checks
from evals.ingest.sent_scores import push_scores
from evals.verdicts.breakdown import Breakdown, ScoreDetail, breakdown_of
from evals.verdicts.scorecard import scorecards
from evals.verdicts.terms import SERVER_SOURCES
from traces.formats.sdk import read_sent_score
from traces.rows import find_trace

RESERVED_SOURCES = ("deepeval", "langsmith", "braintrust", "ragas")


class PushedScore(msgspec.Struct):
    name: Name
    score: Annotated[float, msgspec.Meta(ge=0, le=1)]
    passed: bool | None = None
    reason: str | None = None
    category: str | None = None
    metadata: dict[str, Any] | None = None


class Push(msgspec.Struct):
    source: Name
    scores: Annotated[list[PushedScore], msgspec.Meta(max_length=SCORES_PER_TRACE)]
    metadata: dict[str, Any] | None = None


class PushReceipt(msgspec.Struct):
    status: str
    trace_id: str
    source: str
    count: int
    eval_verdict: str | None


class TraceScores(msgspec.Struct):
    trace_id: str
    quality_scores: list[ScoreDetail]
    compatibility_scores: list[ScoreDetail]
    quality_avg: float | None
    compat_avg: float | None


@needs(Need.SEND)
def push(caller: Caller, trace_id: str, body: Push) -> PushReceipt:
    """Add scores to a trace. One with the name and source of an earlier score replaces it."""
    source = body.source.strip()
    if source.lower() in (*RESERVED_SOURCES, *SERVER_SOURCES):
        raise Invalid(f"`source` {source!r} is reserved. Use another name, such as '{source.lower()}-import'.")
    row = find_trace(caller.workspace_id, trace_id)
    label = shorten(as_text((body.metadata or {}).get("source_label")), NAME_LENGTH)
    scores = [read_sent_score(msgspec.structs.asdict(score) | {"source": source}, "") for score in body.scores]
    for score in scores:
        score.source_label = label
    card = push_scores(caller.workspace_id, row.id, scores)
    if card is None:
        raise NotFound(f"There is no trace {trace_id}.")
    verdict = card.trace.verdict if caller.can(Need.READ) else None
    return PushReceipt("ok", row.public_id, source, len(scores), verdict or None)


@needs(Need.READ)
def get_breakdown(caller: Caller, trace_id: str) -> Breakdown:
    """A trace's verdicts and why, its scores by source, and the checks that gave no score with their causes."""
    (card,) = scorecards([find_trace(caller.workspace_id, trace_id)])
    return breakdown_of(card, absent_checks(card))


@needs(Need.READ)
def get_scores(caller: Caller, trace_id: str) -> TraceScores:
    """A trace's scores, the built-ins among them."""
    breakdown = breakdown_of(scorecards([find_trace(caller.workspace_id, trace_id)])[0])
    scores = [score for group in breakdown.source_groups for score in group.scores]
    return TraceScores(
        breakdown.trace_id,
        [score for score in scores if score.category == "quality"],
        [score for score in scores if score.category != "quality"],
        breakdown.quality_avg,
        breakdown.compat_avg,
    )
