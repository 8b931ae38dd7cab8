"""Scores from outside this server: those sent with a trace, and pushes."""

from collections.abc import Sequence

from decimal_web import storage
from decimal_web.text import without_nul
from evals.evaluators.catalog import area_of_grade
from evals.ingest.policy import masked
from evals.verdicts.builtins import BUILT_IN_NAMES
from evals.verdicts.models import Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import PASS_MARK, SERVER_SOURCES, State
from evals.verdicts.writer import changing
from traces.formats.values import check_trace_limits
from traces.record import SentScore


def put_arriving_scores(card: Scorecard, scores: Sequence[SentScore]) -> None:
    for sent in scores:
        if sent.name not in BUILT_IN_NAMES:
            card.put(_score(sent, pushed=False))


def push_scores(workspace_id: int, trace_id: int, scores: Sequence[SentScore]) -> Scorecard | None:
    """None when the trace has just been deleted."""
    scores = masked(workspace_id, list(scores))
    with changing(workspace_id, [trace_id]) as changes:
        if card := changes.get(trace_id):
            for sent in scores:
                card.put(_score(sent, pushed=True))
            check_trace_limits(scores=sum(score.source not in SERVER_SOURCES for score in card.scores.values()))
    return card


def _score(sent: SentScore, *, pushed: bool) -> Score:
    if sent.score is None:
        state = State.ERROR
    else:
        state = State.PASSED if (sent.score >= PASS_MARK if sent.passed is None else sent.passed) else State.FAILED
    return storage.new(
        Score,
        name=without_nul(sent.name),
        # A sender cannot speak for this server's own checks.
        source="sdk" if sent.source in SERVER_SOURCES else without_nul(sent.source),
        state=state,
        score=sent.score,
        area="" if sent.category.strip().lower() == "compatibility" else area_of_grade(sent.name, sent.category),
        direct=not pushed,
        pushed=pushed,
        source_label=sent.source_label,
        reason=sent.reason,
    )
