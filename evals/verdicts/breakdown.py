"""A trace's scores and verdicts with their reasons, as the trace page and `eval-breakdown` show them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Self

import msgspec

from evals.verdicts import rules
from evals.verdicts.builtins import built_in_scores
from evals.verdicts.models import Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import BUILT_IN, SOURCE_LABELS, State


class ScoreDetail(msgspec.Struct):
    name: str
    score: float
    passed: bool
    source: str
    category: str
    reason: str
    area: str | None
    direct: bool
    evaluator_version: int | None

    @classmethod
    def of(cls, score: Score) -> Self:
        return cls(
            score.name,
            score.score or 0.0,
            score.state == State.PASSED,
            score.source,
            score.category,
            score.reason,
            score.area or None,
            score.direct,
            score.evaluator_version,
        )


class SourceGroup(msgspec.Struct):
    source: str
    source_label: str
    source_avg: float | None
    scores: list[ScoreDetail]


class Unscored(msgspec.Struct):
    """A check that gave no score. `cause` is a `State`, or `added_later`."""

    name: str
    source: str
    cause: str
    cause_label: str
    reason: str


class Breakdown(msgspec.Struct):
    trace_id: str
    eval_verdict: str | None
    computed_verdict: str | None
    label: str | None
    disputed: bool
    incomplete: bool
    decision_reasons: list[str]
    training_verdict: str
    training_reason: str
    compat_status: str | None
    quality_avg: float | None
    compat_avg: float | None
    source_groups: list[SourceGroup]
    unscored: list[Unscored]


def breakdown_of(card: Scorecard, also_unscored: Iterable[Unscored] = ()) -> Breakdown:
    trace = card.trace
    scores = [*card.scores.values(), *built_in_scores(trace)]
    training_verdict, training_reason = card.training()
    unscored = [Unscored(s.name, s.source, s.state, State(s.state).label, s.reason) for s in scores if not s.is_scored]
    return Breakdown(
        trace_id=trace.public_id,
        eval_verdict=trace.verdict or None,
        computed_verdict=trace.computed_verdict or None,
        label=trace.label or None,
        disputed=trace.disputed,
        incomplete=trace.incomplete,
        decision_reasons=_decision_reasons(card),
        training_verdict=training_verdict,
        training_reason=training_reason,
        compat_status=trace.compat_status or None,
        quality_avg=card.quality_avg,
        compat_avg=rules.mean(card.compatibility),
        source_groups=_source_groups([score for score in scores if score.is_scored]),
        unscored=sorted([*unscored, *also_unscored], key=lambda check: (check.cause != State.ERROR, check.name)),
    )


def _decision_reasons(card: Scorecard) -> list[str]:
    trace = card.trace
    reasons = ["Unevaluated: the trace is still arriving."] if trace.is_open else rules.eval_reasons(card.grades)
    if trace.label:
        reasons.insert(0, f"A person labelled it {trace.label}, which overrides the computed verdict.")
    if trace.disputed:
        failed = sorted(score.name for score in card.graded if not score.passed)
        reasons.append(f"Disputed: {', '.join(failed)} failed." if failed else "Disputed: the trace ended in an error.")
    if trace.incomplete:
        reasons.append("Incomplete: a check is still owed, or failed to run.")
    return reasons


def _source_groups(scores: list[Score]) -> list[SourceGroup]:
    """Failures first, within a group and among the groups, and the built-ins last."""
    by_source = defaultdict(list)
    for score in sorted(scores, key=lambda score: (score.source == BUILT_IN, bool(score.passed), score.name)):
        by_source[score.source].append(score)
    return [
        SourceGroup(
            source,
            max(score.source_label for score in group) or SOURCE_LABELS.get(source, source),
            rules.mean([score.score or 0.0 for score in group]),
            [ScoreDetail.of(score) for score in group],
        )
        for source, group in by_source.items()
    ]
