"""A judge's pass rate, corrected by the random labels that speak for the same version and the same traffic."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

import msgspec
from django.db.models import OuterRef, Q

from evals.evaluators.checks.shared import counted
from evals.evaluators.models import Evaluator
from evals.review.agreement import FEWEST_LABELS, Confusion, Estimate, corrected_rate
from evals.review.frames import rate_in
from evals.review.models import Chosen, Frame, Label
from evals.review.sampling import aimed_at, judged_rate, traces_in
from evals.review.wording import whole_percent
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.rates import Rate

# Once a backfill has added more than this share to a frame's traces, later draws no longer speak for that frame.
MOST_BACKFILLED = 0.25


class Drawn(NamedTuple):
    trace_id: int
    judge_passed: bool
    passed: bool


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
    frame, labels = _usable(judge, scope)
    covered = rate_in(frame, judge, scope) if frame and len(labels) >= FEWEST_LABELS else Rate.of(0, 0)
    if covered.rate is None:
        needed = max(1, FEWEST_LABELS - len(labels))
        says = f"Judge says {whole_percent(raw.passed / raw.total)}."
        return Correction(f"{says} Correcting it needs {counted(needed, 'more label')}.", raw, len(labels), needed)
    estimate = corrected_rate(Confusion.of((label.judge_passed, label.passed) for label in labels), covered.rate)
    low, high = (whole_percent(end).rstrip("%") for end in (estimate.low, estimate.high))
    sentence = (
        f"Judge says {whole_percent(covered.rate)}. "
        f"Corrected with {len(labels):,} labels: {whole_percent(estimate.rate)} ({low} to {high})."
    )
    return Correction(sentence, covered, len(labels), 0, estimate, max(0, raw.total - covered.total))


def _usable(judge: Evaluator, scope: TraceFilter) -> tuple[Frame | None, list[Drawn]]:
    """A frame, and labels that are a uniform sample of its traces in the scope."""
    agent_id = figures.agent_id_of(judge.workspace_id, scope.agent_name) if scope.agent_name else None
    labels = Label.objects.filter(
        Q(drawn_agent=None) | Q(drawn_agent=agent_id),
        traces_in(judge.workspace_id, scope, OuterRef("trace_id")),
        judge=judge,
        judge_version=judge.version,
        chosen=Chosen.RANDOM,
    )
    by_frame: dict[int, list[Drawn]] = defaultdict(list)
    for frame_id, *fields in labels.values_list("frame_id", *Drawn._fields):
        by_frame[frame_id].append(Drawn(*fields))
    frames = list(Frame.objects.filter(id__in=by_frame).order_by("id"))
    unseen = {frame.id: frame.unseen_of(agent_id) for frame in frames}
    for drawn in by_frame.values():
        drawn.sort()

    def shares(frame: Frame) -> list[tuple[list[Drawn], int]]:
        """A later frame holds this one, so its draws that fell within this one are as good as this one's own."""
        least_unseen = unseen[frame.id] - MOST_BACKFILLED * frame.scored_of(agent_id)
        later = [by_frame[key] for key, count in unseen.items() if key >= frame.id and count >= least_unseen]
        return [(drawn, bisect_left(drawn, (frame.up_to + 1,))) for drawn in later]

    def worth(frame: Frame) -> tuple[int, int, int]:
        """An early frame has more labels to use, and a late one covers more traces."""
        usable = sum(count for _, count in shares(frame))
        return min(usable, FEWEST_LABELS), usable * frame.scored_of(agent_id), frame.id

    best = max(frames, key=worth, default=None)
    return best, [label for drawn, count in shares(best) for label in drawn[:count]] if best else []
