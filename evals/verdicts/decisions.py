"""The routes that save training verdicts."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import msgspec
from django.http import StreamingHttpResponse

from decimal_web import storage
from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.schema import documents
from decimal_web.errors import NotFound
from decimal_web.limits import TRACES_PER_BATCH
from evals.verdicts import rules
from evals.verdicts.filters import Text, TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.scorecard import Scorecard, scorecards
from evals.verdicts.terms import TrainingVerdict
from evals.verdicts.writer import changing
from traces.agents.models import Manifest
from traces.formats.values import hex_id
from traces.models import Trace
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
    trace_ids = [find_trace(caller.workspace_id, trace_id).id]
    _save_verdicts(caller.workspace_id, trace_ids)
    for decision in _decisions_on(trace_ids):
        return decision
    raise NotFound(f"There is no trace {trace_id}.")


@needs(Need.WRITE)
@documents(reply=Decisions)
def decide_many(caller: Caller, body: DecisionRequest) -> StreamingHttpResponse:
    """Save the training verdicts of `trace_ids`, or else of the traces that ran on `manifest_id`."""
    asked = {trace_id: hex_id(trace_id) for trace_id in body.trace_ids or ()}
    known = row_ids(caller.workspace_id, set(asked.values()))
    trace_ids = list(dict.fromkeys(known[uid] for uid in asked.values() if uid in known))
    if body.manifest_id and not asked:
        trace_ids = _traces_on(caller.workspace_id, body.manifest_id)
    _save_verdicts(caller.workspace_id, trace_ids)
    not_found = [text for text, uid in asked.items() if uid not in known]
    return StreamingHttpResponse(_reply_parts(trace_ids, not_found), content_type="application/json")


def _traces_on(workspace_id: int, manifest_id: str) -> list[int]:
    """A declaration also has the traces of its version: a tracer gives those partial manifests of its own making."""
    scopes = [TraceFilter(manifest_id=manifest_id)]
    declarations = Manifest.objects.filter(workspace_id=workspace_id, uid=hex_id(manifest_id), is_closed_world=True)
    for agent_name, version in declarations.values_list("agent__name", "version__name"):
        scopes.append(TraceFilter(agent_name=agent_name, version=version))
    return sorted({trace_id for scope in scopes for trace_id in TraceList(workspace_id, scope).ids()})


def _save_verdicts(workspace_id: int, trace_ids: list[int]) -> None:
    """A saved verdict follows later scores, so only the others need writing."""
    for chunk in storage.in_chunks(trace_ids, TRACES_A_TURN):
        verdicts = storage.select_in(Trace, ("id", "training_verdict"), workspace_id, "id", chunk)
        if unsaved := [trace_id for trace_id, verdict in verdicts if not verdict]:
            with changing(workspace_id, unsaved) as changes:
                for card in changes:
                    card.save_training_verdict()


def _reply_parts(trace_ids: list[int], not_found: list[str]) -> Iterator[bytes]:
    """`Decisions` as JSON, a part at a time: a manifest may have millions of traces."""
    counts = Counter(dict.fromkeys(map(str, TrainingVerdict), 0))
    yield b'{"decisions":['
    for chunk in storage.in_chunks(trace_ids):
        if decisions := _decisions_on(chunk):
            yield (b"," if counts.total() else b"") + b",".join(map(msgspec.json.encode, decisions))
            counts.update(decision.verdict for decision in decisions)
    totals = {"total": counts.total(), "verdict_counts": counts, "not_found": not_found}
    yield b"]," + msgspec.json.encode(totals).removeprefix(b"{")


def _decisions_on(trace_ids: list[int]) -> list[Decision]:
    """In the order asked for, without traces that have just been deleted."""
    with storage.snapshot():
        cards = {card.trace.id: card for card in scorecards(storage.load(Trace, "id", trace_ids))}
    return [_decision_on(cards[trace_id]) for trace_id in trace_ids if trace_id in cards]


def _decision_on(card: Scorecard) -> Decision:
    trace, compatibility, quality_avg = card.trace, card.compatibility, card.quality_avg
    reasons = [rules.training_verdict(compatibility, quality_avg, trace.label)[1]]
    if trace.training_override:
        reasons.insert(0, f"A person set it to {trace.training_override}, which overrides the rules.")
    return Decision(trace.public_id, trace.compat_status, quality_avg, rules.mean(compatibility), reasons)
