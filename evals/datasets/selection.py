"""Which of an agent's traces a dataset takes, and why it leaves the others out."""

from collections.abc import Collection, Iterator
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec

from decimal_web import storage
from decimal_web.errors import Invalid
from decimal_web.text import Name, as_text, convert
from evals.compatibility.scoring import Scorer
from evals.datasets.rows import Row, row_of_trace
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import Annotation, Score
from evals.verdicts.terms import AREA_BITS, Area, State, TrainingVerdict, Verdict
from traces.bodies import read_records
from traces.models import Trace

AnyVerdict = Literal["pass", "fail", "review", "keep", "repair", "replay", "drop"]
LEFT_OUT = {
    "verdict": "another verdict",
    "evaluation": "evaluation traces",
    "unfinished": "still arriving or being scored",
    "errored": "ended in an error",
    "disputed": "disputed",
    "unsafe": "failed a safety check",
    "cut": "possibly cut answer",
    "no_input": "no input",
    "duplicate": "exact duplicates",
}


class Rule(msgspec.Struct, kw_only=True):
    agent_name: Annotated[Name | None, msgspec.Meta(description="Without one, rows are only added by hand.")] = None
    allowed_verdicts: Annotated[
        list[AnyVerdict], msgspec.Meta(description="Alternatives within an axis; with both axes, both must hold.")
    ] = msgspec.field(default_factory=lambda: ["keep"])
    filters: Annotated[dict[str, Any], msgspec.Meta(description="Any filters of the trace list.")] = {}
    include_evaluation: bool = False
    include_doubtful: Annotated[
        bool, msgspec.Meta(description="Take keep and pass even if errored, disputed, unsafe or possibly cut.")
    ] = False

    def scope(self) -> TraceFilter:
        if unknown := self.filters.keys() - TraceFilter.__struct_fields__:
            raise Invalid(f"`filters` has no {min(unknown)!r}. It takes: {', '.join(TraceFilter.__struct_fields__)}.")
        wanted: TraceFilter = convert(self.filters, TraceFilter, strict=False)
        return wanted.but(agent_name=self.agent_name)

    def allowed(self, axis: Collection[str]) -> set[str]:
        return set(axis).intersection(self.allowed_verdicts)


class Tally(msgspec.Struct):
    row_count: int = 0
    chat_row_count: int = 0
    added_by_hand: int = 0
    never_graded: int = 0
    left_out: dict[str, int] = {}

    def take(self, row: Row, trace: Trace | None, seen: set[str]) -> bool:
        """Count the row in, unless its digest has been `seen`."""
        if row.digest in seen:
            self.leave("duplicate")
            return False
        seen.add(row.digest)
        self.row_count += 1
        self.chat_row_count += bool(row.chat)
        self.added_by_hand += trace is None
        self.never_graded += trace is not None and not trace.verdict
        return True

    def leave(self, cause: str) -> None:
        self.left_out[cause] = self.left_out.get(cause, 0) + 1

    @property
    def explained(self) -> list[tuple[int, str]]:
        return [(self.left_out[cause], words) for cause, words in LEFT_OUT.items() if cause in self.left_out]


def select(rule: Rule, traces: list[Trace], tally: Tally) -> Iterator[tuple[Row, Trace]]:
    """The rows for those of one agent's `traces` that the rule admits. The others are counted in `tally`."""
    ids = [trace.id for trace in traces]
    if traces and rule.allowed(list(TrainingVerdict)):
        Scorer(traces[0].agent).update(ids)
        traces = sorted(storage.load(Trace, "id", ids), key=attrgetter("start_us", "id"), reverse=True)
    waiting = set(Score.objects.filter(trace_id__in=ids, state=State.WAITING).values_list("trace_id", flat=True))
    admitted = {}
    for trace in traces:
        if cause := _cause_for_leaving_out(rule, trace, trace.id in waiting):
            tally.leave(cause)
        else:
            admitted[trace.id] = trace
    corrections, rows = corrections_of(admitted), {}
    for trace_id, record in read_records(admitted):
        if not record.input.strip():
            tally.leave("no_input")
        elif record.output_cut and trace_id not in corrections and _must_be_sound(rule, admitted[trace_id]):
            tally.leave("cut")
        else:
            rows[trace_id] = row_of_trace(record, corrections.get(trace_id, ""))
    return ((rows[trace_id], trace) for trace_id, trace in admitted.items() if trace_id in rows)


def corrections_of(trace_ids: Collection[int]) -> dict[int, str]:
    """The latest corrected answer of each trace that has one."""
    notes = Annotation.objects.filter(trace_id__in=list(trace_ids)).order_by("id").values_list("trace_id", "fields")
    return {
        trace_id: as_text(fields["corrected_output"]) for trace_id, fields in notes if fields.get("corrected_output")
    }


def _cause_for_leaving_out(rule: Rule, trace: Trace, waiting: bool) -> str | None:
    if trace.is_evaluation and not rule.include_evaluation and rule.filters.get("kind") != "evaluation":
        return "evaluation"
    if trace.is_open or (waiting and not trace.label):
        return "unfinished"
    for axis, verdict in ((Verdict, trace.verdict), (TrainingVerdict, trace.compat_status)):
        if (allowed := rule.allowed(list(axis))) and verdict not in allowed:
            return "verdict"
    doubts = {
        "errored": trace.status == "error",
        "disputed": trace.disputed,
        "unsafe": trace.areas_failed & AREA_BITS[Area.SAFETY],
    }
    return next((cause for cause, holds in doubts.items() if holds and _must_be_sound(rule, trace)), None)


def _must_be_sound(rule: Rule, trace: Trace) -> bool:
    good = rule.allowed((Verdict.PASS, TrainingVerdict.KEEP))
    return not rule.include_doubtful and (trace.verdict in good or trace.compat_status in good)
