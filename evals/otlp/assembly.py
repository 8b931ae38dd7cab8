"""Takes spans, log records and scores as they come: late, twice, out of order and over many requests."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from decimal_web.clock import SECOND, now_us
from decimal_web.errors import Refusal
from decimal_web.limits import SPANS_PER_TRACE, TRACE_BYTES
from decimal_web.storage import workspace_turn
from evals.ingest.policy import masked
from evals.ingest.store import Packed, pack, store_packed
from evals.otlp import waiting
from evals.otlp.folding import Folding, is_large
from evals.otlp.models import WaitingTrace
from traces.formats.otlp.assemble import Missing, assemble, check_limits
from traces.formats.otlp.pieces import Pieces, joined

_PAUSE_US_PER_SPAN = 400  # Several times what assembling a span costs, so that a large trace cannot hog the worker.


@dataclass
class Receipt:
    added: set[str] = field(default_factory=set)  # The traces that are new.
    refused: dict[str, str] = field(default_factory=dict)  # By trace id, why what came of it was not kept.


def receive(workspace_id: int, arrivals: Mapping[str, Pieces]) -> Receipt:
    """Everything from OpenTelemetry enters here, by trace id. On return, all that was not refused is on disk."""
    receipt, now = Receipt(), now_us()
    accepted, whole = {}, []
    for uid, pieces in zip(arrivals, masked(workspace_id, list(arrivals.values())), strict=True):
        accepted[uid] = pieces = joined([pieces])
        try:
            check_limits(pieces)
        except Refusal as refusal:
            receipt.refused[uid] = str(refusal)
            del accepted[uid]
        else:
            if packed := _if_whole(uid, pieces):
                whole.append(packed)
    if not accepted:
        return receipt

    with workspace_turn(workspace_id):
        rows = waiting.find_rows(workspace_id, accepted)
        outcome = store_packed(workspace_id, [packed for packed in whole if packed.record.id not in rows])
        receipt.added = {uid for uid, stored in outcome.items() if stored.written}
        if rest := {uid: pieces for uid, pieces in accepted.items() if uid not in receipt.added}:
            for uid in rest.keys() - rows.keys():
                rows[uid] = WaitingTrace(workspace_id=workspace_id, uid=uid, last_us=now, due_us=now)
            _receive_parts(workspace_id, rest, rows, receipt, now)
    return receipt


def _if_whole(uid: str, pieces: Pieces) -> Packed | None:
    assembled = assemble(uid, pieces) if _has_root(pieces) else None
    return pack(assembled.trace) if assembled and assembled.missing is Missing.NOTHING else None


def _receive_parts(
    workspace_id: int, parts: dict[str, Pieces], rows: dict[str, WaitingTrace], receipt: Receipt, now: int
) -> None:
    put_off, to_fold = {}, {}
    for uid, pieces in parts.items():
        row = rows[uid]
        if pieces.spans and row.read_spans >= SPANS_PER_TRACE:
            receipt.refused[uid] = f"The trace has {SPANS_PER_TRACE:,} spans already, which is the limit."
            continue
        row.last_us = now
        row.unread_spans += len(pieces.spans)
        row.unread_bytes += pieces.size
        if _can_wait(row) and not _has_root(pieces):
            row.due_us = now + SECOND + row.read_spans * _PAUSE_US_PER_SPAN
            put_off[uid] = pieces
        else:
            to_fold[uid] = pieces
    waiting.add_pieces(workspace_id, put_off)
    waiting.save_rows([rows[uid] for uid in put_off])
    folding = Folding(workspace_id, now).run([rows[uid] for uid in to_fold], to_fold)
    receipt.added |= folding.added
    receipt.refused |= folding.refused


def _can_wait(row: WaitingTrace) -> bool:
    """A large trace is assembled again only when it has doubled, or in a pause. So the work is linear in its size."""
    return (
        is_large(row)
        and row.unread_spans <= min(row.read_spans, SPANS_PER_TRACE - row.read_spans)
        and row.unread_bytes <= min(row.read_bytes, TRACE_BYTES - row.read_bytes)
    )


def _has_root(pieces: Pieces) -> bool:
    return any(not span.parent_id for span in pieces.spans)
