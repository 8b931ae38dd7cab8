"""Hands traces to reviewers, one each at a time, and takes answers back."""

from typing import Literal

import msgspec
from django.db import transaction
from django.db.models import Exists, Q, QuerySet

from decimal_web.accounts.access import Caller
from decimal_web.clock import DAY, MINUTE, now_us
from decimal_web.errors import Conflict, Invalid
from decimal_web.storage import workspace_turn
from decimal_web.text import Name
from evals.evaluators.judges.prompts import question_of
from evals.review import sampling
from evals.review.frames import frame_for
from evals.review.judges import find_judge
from evals.review.labels import JudgeId, clear_label
from evals.review.models import Chosen, Flag, Handout, Label
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import Count, TraceList
from evals.verdicts.models import TraceRollup
from traces.agents.lookup import find_agent
from traces.models import Trace

HELD_FOR = 30 * MINUTE
REMEMBERED_FOR = DAY
MOST_FLAGS_COUNTED = 1000


class QueueChoice(msgspec.Struct, kw_only=True, omit_defaults=True):
    """`random` needs a `judge_id`."""

    queue: Literal["review", "disputed", "flagged", "random"] = "review"
    judge_id: JudgeId | None = None
    agent_name: Name | None = None


class Queue:
    """One queue, as one reviewer sees it."""

    def __init__(self, caller: Caller, choice: QueueChoice) -> None:
        if (choice.queue == "random") != bool(choice.judge_id):
            raise Invalid("`judge_id` goes with the queue `random`, which needs one.")
        self.caller, self.name, self.workspace_id = caller, Chosen(choice.queue), caller.workspace_id
        self.judge = find_judge(self.workspace_id, choice.judge_id) if choice.judge_id else None
        agent = find_agent(self.workspace_id, choice.agent_name) if choice.agent_name else None
        self.agent = (self.judge and self.judge.agent) or agent
        self.scope = TraceFilter(agent_name=self.agent.name if self.agent else None)
        self._asked = {"judge": self.judge, "judge_version": self.judge.version if self.judge else None}
        self._all = Handout.objects.filter(workspace_id=self.workspace_id)
        self._mine = self._all.filter(reviewer=caller.name, chosen=self.name, drawn_agent=self.agent, **self._asked)

    @property
    def question(self) -> str:
        return question_of(self.judge.definition) if self.judge else "Did the agent handle this request well?"

    def next(self) -> Handout | None:
        """The trace that the reviewer holds, else a new one. None when nothing waits."""
        handout = self._mine.filter(answered_us=None, **({} if self.judge else {"trace__label": ""})).first()
        while handout := handout or self._choose():
            # Chosen outside the turn, which ingest waits for. So another reviewer may have been quicker.
            with workspace_turn(self.workspace_id):
                if self._is_free(handout.trace_id):
                    self._hand_out(handout)
                    return handout
            handout = None
        return None

    def skip(self, trace: Trace) -> None:
        """It stays in the queue for others, and comes back to this reviewer after a day."""
        with transaction.atomic():
            self._mine.filter(trace=trace, answered_us=None).update(answered_us=now_us())

    def restore_skipped(self) -> None:
        with transaction.atomic():
            self._skipped().delete()

    def skipped(self) -> int:
        return self._skipped().count()

    def last_answer(self) -> Handout | None:
        answered = self._mine.filter(answered_us__gt=now_us() - REMEMBERED_FOR)
        return answered.select_related("trace", "label__correction").order_by("answered_us", "id").last()

    def undo(self) -> Label | None:
        """Take back the last answer, and hand its trace out again. Returns the label that went, if it was one."""
        with transaction.atomic(), workspace_turn(self.workspace_id):
            handout = self.last_answer()
            if handout is None:
                raise Conflict("There is nothing to undo in this queue.")
            label, handout.label, handout.answered_us = handout.label, None, None
            self._hand_out(handout)
            if label:
                clear_label(self.caller, handout.trace, self.judge, label.judge_version)
        return label

    def _hand_out(self, handout: Handout) -> None:
        handout.handed_us = now_us()
        forgotten = Q(handed_us__lt=now_us() - REMEMBERED_FOR - HELD_FOR)
        (self._all.filter(forgotten) | self._mine.filter(answered_us=None)).exclude(id=handout.id or 0).delete()
        handout.save()

    def _skipped(self) -> QuerySet[Handout]:
        mine = self._all.filter(reviewer=self.caller.name, chosen=self.name, **self._asked)
        return mine.filter(label=None, answered_us__gt=now_us() - REMEMBERED_FOR)

    def _held_by_others(self) -> QuerySet[Handout]:
        return self._all.filter(answered_us=None, handed_us__gt=now_us() - HELD_FOR).exclude(reviewer=self.caller.name)

    def _is_free(self, trace_id: int) -> bool:
        answered = Label.objects.filter(trace_id=trace_id, **self._asked)
        unanswered = Trace.objects.filter(~Exists(answered), id=trace_id)
        return unanswered.exists() and not self._held_by_others().filter(trace_id=trace_id).exists()

    def _choose(self) -> Handout | None:
        taken = set((self._held_by_others() | self._skipped()).values_list("trace_id", flat=True))
        handout = Handout(workspace_id=self.workspace_id, reviewer=self.caller.name, chosen=self.name, **self._asked)
        handout.drawn_agent = self.agent
        if self.judge:
            taken.update(Label.objects.filter(**self._asked).values_list("trace_id", flat=True))
            for exact in (False, True):  # A frame that is a little behind may have nothing left.
                frame = handout.frame = frame_for(self.judge, self.scope.agent_name, exact=exact)
                if frame and (trace_id := sampling.draw(self.judge, frame, self.agent, taken)):
                    handout.trace_id = trace_id
                    return handout
        elif trace_id := self._newest_waiting(taken):
            handout.trace_id = trace_id
            return handout
        return None

    def _newest_waiting(self, taken: set[int]) -> int | None:
        if self.name == Chosen.FLAGGED:
            flags = _flags(self.workspace_id, self.scope).exclude(trace_id__in=taken)
            return flags.values_list("trace_id", flat=True).first()
        wanted = self.scope.but(verdict="review") if self.name == Chosen.REVIEW else self.scope.but(marked="disputed")
        traces = TraceList(self.workspace_id, wanted).page(len(taken) + 1).traces
        return next((trace.id for trace in traces if trace.id not in taken), None)


def queue_sizes(workspace_id: int, scope: TraceFilter) -> dict[str, Count]:
    sums = figures.totals(figures.rollups_in(TraceRollup, workspace_id, scope), ("review", "disputed"))
    flagged = _flags(workspace_id, scope)[: MOST_FLAGS_COUNTED + 1].count()
    sizes = {name: Count(number) for name, number in sums.items()}
    return sizes | {"flagged": Count(min(flagged, MOST_FLAGS_COUNTED), flagged <= MOST_FLAGS_COUNTED)}


def _flags(workspace_id: int, scope: TraceFilter) -> QuerySet[Flag]:
    if scope.agent_name:
        flags = Flag.objects.filter(agent_id=figures.agent_id_of(workspace_id, scope.agent_name))
    else:
        flags = Flag.objects.filter(workspace_id=workspace_id).exclude(agent=None)
    return flags.order_by("-place")
