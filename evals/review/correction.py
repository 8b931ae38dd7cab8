"""A judge's pass rate, corrected by the random labels that speak for the same version and the same traffic."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import msgspec
from django.db.models import Count, OuterRef, Q, QuerySet

from evals.evaluators.checks.shared import counted
from evals.evaluators.models import Evaluator
from evals.review.agreement import FEWEST_LABELS, Confusion, Estimate, corrected_rate
from evals.review.models import Chosen, Label
from evals.review.sampling import aimed_at, judged_ids, judged_rate, judged_scores, traces_in
from evals.review.wording import whole_percent
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import Score
from evals.verdicts.rates import Rate
from evals.verdicts.terms import State

# A label drawn before the judge had scored this share of the older traces, as during a backfill, is not used.
LEAST_FRAME = 0.8


class Correction(msgspec.Struct):
    """`judge_rate` and `corrected` are about the same traces. `newer_traces` came after the labels were drawn."""

    sentence: str
    judge_rate: Rate
    labels: int
    labels_needed: int
    corrected: Estimate | None = None
    newer_traces: int = 0


def correction_of(judge: Evaluator, scope: TraceFilter) -> Correction:
    scope = aimed_at(judge, scope)
    raw = judged_rate(judge, scope)
    if not raw.total:
        return Correction("This version of the judge has scored nothing here yet.", raw, 0, FEWEST_LABELS)
    up_to, labels = _usable(judge, scope)
    covered = _up_to(judge, scope, up_to) if len(labels) >= FEWEST_LABELS else Rate.of(0, 0)
    if covered.rate is None:
        needed = max(1, FEWEST_LABELS - len(labels))
        says = f"Judge says {whole_percent(raw.passed / raw.total)}."
        return Correction(f"{says} Correcting it needs {counted(needed, 'more label')}.", raw, len(labels), needed)
    estimate = corrected_rate(Confusion.of((bool(label.judge_passed), label.passed) for label in labels), covered.rate)
    low, high = (whole_percent(end).rstrip("%") for end in (estimate.low, estimate.high))
    sentence = (
        f"Judge says {whole_percent(covered.rate)}. "
        f"Corrected with {len(labels):,} labels: {whole_percent(estimate.rate)} ({low} to {high})."
    )
    return Correction(sentence, covered, len(labels), 0, estimate, raw.total - covered.total)


def _usable(judge: Evaluator, scope: TraceFilter) -> tuple[int, list[Label]]:
    """A row id, and labels that are a uniform sample of the scope's traces up to it."""
    drawn = Label.objects.filter(
        Q(drawn_agent=None) | Q(drawn_agent__name=scope.agent_name or ""),
        traces_in(judge.workspace_id, scope, OuterRef("trace_id")),
        judge=judge,
        judge_version=judge.version,
        chosen=Chosen.RANDOM,
    )
    labels = list(drawn.select_related("drawn_agent").defer("note", "judge_reason"))
    if not labels:
        return 0, []
    up_to = _best_bound(labels)
    least = {
        agent: LEAST_FRAME * _up_to(judge, TraceFilter(agent_name=agent.name if agent else None), up_to).total
        for agent in {label.drawn_agent for label in labels}
    }
    drawn_across = [label for label in labels if label.trace_id <= up_to <= label.drawn_up_to]
    return up_to, [label for label in drawn_across if label.drawn_among >= least[label.drawn_agent]]


def _best_bound(labels: Sequence[Label]) -> int:
    """Traffic grows between draws. An early bound has more labels to use, and a late one covers more traces."""
    trace_ids, bounds = sorted(label.trace_id for label in labels), sorted(label.drawn_up_to for label in labels)

    def worth(label: Label) -> tuple[int, int, int]:
        # A label is usable from its own trace up to the bound of its draw.
        usable = bisect_right(trace_ids, label.drawn_up_to) - bisect_left(bounds, label.drawn_up_to)
        return min(usable, FEWEST_LABELS), usable * label.drawn_among, label.drawn_up_to

    return max(labels, key=worth).drawn_up_to


def _up_to(judge: Evaluator, scope: TraceFilter, trace_id: int) -> Rate:
    """The judge's rate on the traces up to this one. The rollups know no ids, so the shorter side is counted."""
    scores, ids = judged_scores(judge, scope), judged_ids(judge)
    if trace_id - ids.start < ids.stop - trace_id:
        return _rate_of(scores.filter(trace_id__lte=trace_id))
    every, newer = judged_rate(judge, scope), _rate_of(scores.filter(trace_id__gt=trace_id))
    total = max(0, every.total - newer.total)  # Scores may have come between the two queries.
    return Rate.of(min(total, max(0, every.passed - newer.passed)), total)


def _rate_of(scores: QuerySet[Score]) -> Rate:
    counts = scores.aggregate(total=Count("trace_id"), passed=Count("trace_id", filter=Q(state=State.PASSED)))
    return Rate.of(counts["passed"], counts["total"])
