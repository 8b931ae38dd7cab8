"""Which of an agent's traces a dataset takes, and why it leaves the others out."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

import msgspec

from decimal_web import storage
from decimal_web.errors import Invalid
from decimal_web.text import Name, as_text, convert
from evals.compatibility.scoring import Scorer
from evals.datasets.rows import Row, row_of_trace
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import Annotation
from evals.verdicts.scorecard import Scorecard, scorecards
from evals.verdicts.terms import AREA_BITS, Area, State, Verdict
from traces.bodies import read_records
from traces.models import Trace
from traces.record import Trace as Record

RECORDS_HELD = 50  # A record may be megabytes.
AnyVerdict = Literal["pass", "fail", "review", "keep", "repair", "replay", "drop"]
_EVAL_VERDICTS = frozenset(Verdict)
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
        if wanted.agent_name not in (None, self.agent_name):
            raise Invalid("`filters.agent_name` must be the dataset's own `agent_name`.")
        return wanted.but(agent_name=self.agent_name)

    @property
    def eval_verdicts(self) -> list[AnyVerdict]:
        return [verdict for verdict in self.allowed_verdicts if verdict in _EVAL_VERDICTS]

    @property
    def training_verdicts(self) -> list[AnyVerdict]:
        return [verdict for verdict in self.allowed_verdicts if verdict not in _EVAL_VERDICTS]


class Tally(msgspec.Struct):
    row_count: int = 0
    chat_row_count: int = 0
    added_by_hand: int = 0
    never_graded: int = 0
    left_out: dict[str, int] = {}

    def take(self, row: Row, trace: Trace, seen: set[str]) -> bool:
        """Count the row in, unless its digest has been `seen`."""
        if row.digest in seen:
            self.leave("duplicate")
            return False
        seen.add(row.digest)
        self.row_count += 1
        self.chat_row_count += row.has_chat
        self.never_graded += not trace.verdict
        return True

    def leave(self, cause: str) -> None:
        self.left_out[cause] = self.left_out.get(cause, 0) + 1

    @property
    def explained(self) -> list[tuple[int, str]]:
        return [(self.left_out[cause], words) for cause, words in LEFT_OUT.items() if cause in self.left_out]


def select(rule: Rule, traces: list[Trace], tally: Tally) -> list[tuple[Row, Trace]]:
    """The rows for those of one agent's `traces` that the rule admits, in their order. `tally` counts the others."""
    candidates = []
    for card in scorecards(traces):
        if cause := _cause_in_row(rule, card):
            tally.leave(cause)
        else:
            candidates.append(card)
    if not candidates:
        return []
    scorer, corrections = Scorer(traces[0].agent), corrections_of([card.trace.id for card in candidates])
    rows = []
    for chunk in storage.in_chunks(candidates, RECORDS_HELD):
        records = dict(read_records([card.trace.id for card in chunk]))
        cards = [card for card in chunk if card.trace.id in records]  # The others have just been deleted.
        for card, training_verdict in zip(cards, scorer.present_verdicts(cards, records), strict=True):
            trace, record, correction = card.trace, records[card.trace.id], corrections.get(card.trace.id, "")
            if cause := _cause_in_record(rule, trace, record, training_verdict, is_corrected=bool(correction)):
                tally.leave(cause)
            else:
                rows.append((row_of_trace(record, correction), trace))
    return rows


def corrections_of(trace_ids: Collection[int]) -> dict[int, str]:
    """The latest corrected answer of each trace that has one."""
    notes = Annotation.objects.filter(trace_id__in=list(trace_ids)).order_by("id").values_list("trace_id", "fields")
    return {
        trace_id: as_text(fields["corrected_output"]) for trace_id, fields in notes if fields.get("corrected_output")
    }


def _cause_in_row(rule: Rule, card: Scorecard) -> str | None:
    """A cause for leaving the trace out that shows before its record is read."""
    trace = card.trace
    if trace.is_evaluation and not rule.include_evaluation and rule.filters.get("kind") != "evaluation":
        return "evaluation"
    if trace.is_open or (not trace.label and State.WAITING in [score.state for score in card.scores.values()]):
        return "unfinished"
    return "verdict" if trace.verdict not in rule.allowed_verdicts and rule.eval_verdicts else None


def _cause_in_record(rule: Rule, trace: Trace, record: Record, training_verdict: str, is_corrected: bool) -> str | None:
    if training_verdict not in rule.allowed_verdicts and rule.training_verdicts:
        return "verdict"
    taken_as = [verdict for verdict in (trace.verdict, training_verdict) if verdict in rule.allowed_verdicts]
    if ("pass" in taken_as or "keep" in taken_as) and not rule.include_doubtful:
        if trace.status == "error":
            return "errored"
        if trace.disputed:
            return "disputed"
        if trace.areas_failed & AREA_BITS[Area.SAFETY]:
            return "unsafe"
        if record.output_cut and not is_corrected:
            return "cut"
    return None if record.input.strip() else "no_input"
