"""The routes that save training verdicts."""

from collections.abc import Iterator
from typing import Annotated

import msgspec

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.errors import NotFound
from decimal_web.limits import TRACES_PER_BATCH
from decimal_web.storage import in_chunks
from evals.verdicts import rules
from evals.verdicts.filters import Text, TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.terms import TrainingVerdict
from evals.verdicts.writer import changing
from traces.formats.values import hex_id
from traces.rows import find_trace, row_ids

TRACES_A_TURN = 250


class Decision(msgspec.Struct):
    trace_id: str
    verdict: str
    quality_avg: float | None
    compat_avg: float | None
    decision_reasons: list[str]


class DecisionRequest(msgspec.Struct):
    trace_ids: Annotated[list[Text], msgspec.Meta(max_length=TRACES_PER_BATCH)] | None = None
    manifest_id: Text | None = None


class Decisions(msgspec.Struct):
    decisions: list[Decision]
    total: int
    verdict_counts: dict[str, int]
    not_found: list[str]


@needs(Need.WRITE)
def decide_one(caller: Caller, trace_id: str) -> Decision:
    """Save a trace's training verdict as its `compat_status`. No check runs again."""
    for decision in _decide(caller.workspace_id, [find_trace(caller.workspace_id, trace_id).id]):
        return decision
    raise NotFound(f"There is no trace {trace_id}.")


@needs(Need.WRITE)
def decide_many(caller: Caller, body: DecisionRequest) -> Decisions:
    """Save the training verdicts of `trace_ids`, or else of the traces that ran on `manifest_id`."""
    asked = {trace_id: hex_id(trace_id) for trace_id in body.trace_ids or ()}
    known = row_ids(caller.workspace_id, set(asked.values()))
    trace_ids = list(dict.fromkeys(known[uid] for uid in asked.values() if uid in known))
    if body.manifest_id and not asked:
        trace_ids = TraceList(caller.workspace_id, TraceFilter(manifest_id=body.manifest_id)).ids()
    decisions = list(_decide(caller.workspace_id, trace_ids))
    counts = {str(verdict): sum(d.verdict == verdict for d in decisions) for verdict in TrainingVerdict}
    return Decisions(decisions, len(decisions), counts, [text for text, uid in asked.items() if uid not in known])


def _decide(workspace_id: int, trace_ids: list[int]) -> Iterator[Decision]:
    for chunk in in_chunks(trace_ids, TRACES_A_TURN):
        with changing(workspace_id, chunk) as changes:
            for card in changes:
                card.save_training_verdict()
        for card in filter(None, map(changes.get, chunk)):
            trace, reasons = card.trace, [card.training()[1]]
            if trace.training_override:
                reasons.insert(0, f"A person set it to {trace.training_override}, which overrides the rules.")
            yield Decision(
                trace.public_id, trace.compat_status, card.quality_avg, rules.mean(card.compatibility), reasons
            )
