"""The one write path. Every format's records go through it, a batch at a time and in one transaction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from decimal_web import storage
from decimal_web.clock import now_us
from decimal_web.text import without_nul
from evals.evaluators.arrival import owe_checks
from evals.ingest.policy import masked
from evals.ingest.sent_scores import put_arriving_scores
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import EVALUATOR_SOURCES
from evals.verdicts.writer import Changes, changing
from traces import bodies, record
from traces.agents.lookup import ensure_agent_ids
from traces.agents.versions import set_versions
from traces.models import Body, Trace
from traces.rows import facts_of
from traces.search import search_index, searchable_text


class Packed(NamedTuple):
    """A record with all that can be worked out before taking the workspace's turn."""

    record: record.Trace
    facts: dict[str, object]
    body: bytes
    words: str


class Stored(NamedTuple):
    row_id: int
    written: bool  # False when the trace was there already, and nothing changed.


def pack(trace: record.Trace) -> Packed:
    return Packed(trace, facts_of(trace), bodies.pack(trace), searchable_text(trace))


def store_traces(workspace_id: int, traces: Sequence[record.Trace]) -> dict[str, Stored]:
    return store_packed(workspace_id, [pack(trace) for trace in masked(workspace_id, list(traces))])


def store_packed(workspace_id: int, batch: Sequence[Packed], *, replace: bool = False) -> dict[str, Stored]:
    """Store a batch, and say by trace id what became of each. When this returns, it is on disk.

    A copy of a stored trace is ignored, unless that trace is open or `replace` is set.
    """
    if not batch:
        return {}
    by_uid: dict[str, Packed] = {}
    for packed in batch:
        earlier = by_uid.get(packed.record.id)
        if earlier is None or earlier.record.is_open or replace:
            by_uid[packed.record.id] = packed

    with storage.workspace_turn(workspace_id):
        outcome, replaced = {}, {}
        for uid, row_id, status in storage.select_by_uid(Trace, ("uid", "id", "status"), workspace_id, by_uid):
            outcome[uid] = Stored(row_id, replace or status in record.OPEN_STATUSES)
            if outcome[uid].written:
                replaced[row_id] = by_uid[uid]
        fresh = [packed for uid, packed in by_uid.items() if uid not in outcome]
        added = dict(zip(storage.reserve_ids(Trace, len(fresh)), fresh, strict=True))
        if added or replaced:
            _write(workspace_id, added, replaced)
    return outcome | {packed.record.id: Stored(row_id, True) for row_id, packed in added.items()}


def _write(workspace_id: int, added: dict[int, Packed], replaced: dict[int, Packed]) -> None:
    written, now = added | replaced, now_us()
    agent_ids = ensure_agent_ids(workspace_id, {without_nul(packed.record.agent) for packed in written.values()})
    with changing(workspace_id, replaced) as changes:
        to_check = _replace_rows(changes, replaced) | added.keys()
        for row_id, packed in added.items():
            changes.add(storage.new(Trace, id=row_id, workspace_id=workspace_id, received_us=now, **packed.facts))
        cards = [(card, written[card.trace.id].record) for card in changes]
        for card, trace in cards:
            card.trace.agent_id = agent_ids[without_nul(trace.agent)]
            card.trace.start_us = card.trace.received_us if trace.start_us is None else trace.start_us
            if not trace.is_open:
                put_arriving_scores(card, trace.scores)
        set_versions(workspace_id, [(card.trace, trace) for card, trace in cards])
        settled = [(card, trace) for card, trace in cards if card.trace.id in to_check and not trace.is_open]
        owe_checks(workspace_id, changes, settled)
    storage.insert(Body, ("trace_id", "format", "data"), [(key, bodies.FORMAT, p.body) for key, p in added.items()])
    storage.upsert(
        Body, ("trace_id",), ("format", "data"), [(key, bodies.FORMAT, p.body) for key, p in replaced.items()]
    )
    search_index().add([(card.trace, written[card.trace.id].words) for card, _ in cards])


def _replace_rows(changes: Changes, replaced: dict[int, Packed]) -> set[int]:
    """Give stored rows their new facts. Returns those that evaluators must read again."""
    if not replaced:
        return set()
    cards: dict[int, Scorecard] = {card.trace.id: card for card in changes}
    changed, old_entries = set(), []
    for row_id, old in bodies.read_records(replaced):
        card = cards[row_id]
        old_entries.append((card.trace, searchable_text(old)))
        if _what_checks_read(old) != _what_checks_read(replaced[row_id].record):
            changed.add(row_id)
            for name, source in [key for key in card.scores if key[1] in EVALUATOR_SOURCES]:
                card.remove(name, source)
    search_index().remove(old_entries)
    for row_id, card in cards.items():
        for column, value in replaced[row_id].facts.items():
            setattr(card.trace, column, value)
    return changed


def _what_checks_read(trace: record.Trace) -> Any:
    return msgspec.json.encode(msgspec.structs.replace(trace, spans=[], scores=[], sent={}), order="sorted")
