"""Gives and clears labels. One on the whole trace overrides its eval verdict; one on a judge only measures it."""

from typing import Annotated, Literal

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from decimal_web.accounts.access import Caller
from decimal_web.clock import now_us
from decimal_web.errors import Conflict, NotFound
from evals.evaluators.models import Evaluator
from evals.ingest.api.feedback import LongText
from evals.review.flags import refresh_flags
from evals.review.judges import find_judge
from evals.review.models import Asked, Chosen, Handout, Label
from evals.verdicts.models import Annotation, Score
from evals.verdicts.terms import LLM_JUDGE
from evals.verdicts.writer import changing
from traces.models import Trace

JudgeId = Annotated[str, msgspec.Meta(max_length=36, description="A judge's id. Without one: the whole trace.")]
_HOW_CHOSEN = ("chosen", "drawn_agent_id", "frame_id")


class LabelDetails(msgspec.Struct, kw_only=True):
    note: Annotated[str, msgspec.Meta(max_length=10_000)] = ""
    corrected_output: LongText = ""

    def as_label(self, label: Literal["pass", "fail"], judge_id: str | None) -> NewLabel:
        return NewLabel(label=label, judge_id=judge_id, note=self.note, corrected_output=self.corrected_output)


class NewLabel(LabelDetails, kw_only=True):
    label: Literal["pass", "fail"]
    judge_id: JudgeId | None = None


def give_label(caller: Caller, trace: Trace, new: NewLabel) -> Label:
    """How the trace was chosen comes from the queue that handed it out, so that nobody can call a pick random."""
    judge = find_judge(caller.workspace_id, new.judge_id) if new.judge_id else None
    label = Label(workspace_id=caller.workspace_id, trace=trace, judge=judge, reviewer=caller.name)
    label.passed, label.note, label.chosen = new.label == "pass", new.note.strip(), Chosen.MANUAL
    with transaction.atomic(), changing(caller.workspace_id, [trace.id]) as changes:
        card = changes.get(trace.id)
        if card is None:
            raise NotFound("The trace has been deleted.")
        if card.trace.is_open:
            raise Conflict("The trace is still running. Label it once it has ended.")
        if judge:
            _note_judges_answer(label, judge, card.scores.get((judge.name, LLM_JUDGE)))
        else:
            card.trace.label = new.label
            caller.audit("label.set", f"{new.label} on trace {trace.public_id}")
        question = {"trace": trace, "judge": judge, "judge_version": label.judge_version}
        handout = Handout.objects.filter(reviewer=caller.name, answered_us=None, **question).first()
        replaced = Label.objects.filter(**question)
        origin: Asked | None = handout or replaced.first()
        for field in _HOW_CHOSEN if origin else ():
            setattr(label, field, getattr(origin, field))
        _delete(replaced)
        if new.corrected_output.strip():
            fields = {"corrected_output": new.corrected_output.replace("\r\n", "\n")}
            label.correction = Annotation.objects.create(trace=trace, fields=fields, author=caller.name)
        label.save()
        if handout:
            handout.label, handout.answered_us = label, now_us()
            handout.save()
        if not judge:
            changes.afterwards(lambda: refresh_flags(caller.workspace_id, [trace.id]))
    return label


def clear_label(caller: Caller, trace: Trace, judge: Evaluator | None, judge_version: int | None = None) -> None:
    """Its corrected answer goes with it. Without a `judge_version`, a judge's labels of every version go."""
    labels = Label.objects.filter(trace=trace, judge=judge)
    with changing(caller.workspace_id, [] if judge else [trace.id]) as changes:
        _delete(labels.filter(judge_version=judge_version) if judge_version else labels)
        for card in changes:
            if card.trace.label:
                card.trace.label = ""
                caller.audit("label.cleared", f"trace {trace.public_id}")
                changes.afterwards(lambda: refresh_flags(caller.workspace_id, [trace.id]))


def labels_on(trace: Trace) -> QuerySet[Label]:
    return Label.objects.filter(trace=trace).select_related("trace", "judge", "correction").order_by("id")


def _note_judges_answer(label: Label, judge: Evaluator, score: Score | None) -> None:
    mine = score and judge.agent_id in (None, label.trace.agent_id)
    if not (score and mine and score.is_scored and judge.versions.filter(number=score.evaluator_version or 0).exists()):
        raise Conflict(f"{judge.name} has not scored this trace, so a label could not measure it.")
    label.judge_version, label.judge_passed, label.judge_reason = score.evaluator_version, score.passed, score.reason


def _delete(labels: QuerySet[Label]) -> None:
    Annotation.objects.filter(id__in=labels.values("correction_id")).delete()
    labels.delete()
