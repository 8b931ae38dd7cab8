"""Folds what has come of a trace into its record, and decides whether the trace is open or settled."""

from collections.abc import Mapping, Sequence
from typing import Self

import msgspec
from django.conf import settings

from decimal_web.clock import DAY, HOUR, SECOND
from decimal_web.errors import Refusal
from decimal_web.limits import MIB
from evals.ingest.store import pack, store_packed
from evals.otlp import waiting
from evals.otlp.models import WaitingTrace
from traces.bodies import read_records
from traces.formats.otlp.assemble import Missing, assemble, check_limits
from traces.formats.otlp.pieces import Pieces, joined, pieces_of
from traces.formats.otlp.scores import read_scores
from traces.record import Trace
from traces.rows import row_ids

BRIEF_US = 3 * SECOND  # The wait for a trace of which little is missing.
UNCLAIMED_US = HOUR  # How long pieces wait for the model, tool or agent span that makes them an agent's trace.
CLAIM_US = 7 * DAY


def is_large(row: WaitingTrace) -> bool:
    """Too large to be assembled again for each span that comes."""
    return row.read_spans > 50 or row.read_bytes > MIB // 2


class Folding:
    """One batch of traces, in the workspace's turn."""

    def __init__(self, workspace_id: int, now: int) -> None:
        self.workspace_id, self.now = workspace_id, now
        self.added: set[str] = set()
        self.refused: dict[str, str] = {}
        self._records: list[Trace] = []
        self._unplaced: dict[str, Pieces] = {}

    def run(self, rows: Sequence[WaitingTrace], arrivals: Mapping[str, Pieces]) -> Self:
        uids = [row.uid for row in rows]
        stored = {trace.id: trace for _, trace in read_records(row_ids(self.workspace_id, uids).values())}
        taken = waiting.take_pieces(self.workspace_id, uids)
        for row in rows:
            self._fold(row, stored.get(row.uid), taken.get(row.uid, []), arrivals.get(row.uid))
        store_packed(self.workspace_id, [pack(trace) for trace in self._records], replace=True)
        self.added = {trace.id for trace in self._records} - stored.keys()
        waiting.add_pieces(self.workspace_id, self._unplaced)
        waiting.save_rows([row for row in rows if row.due_us > self.now])
        waiting.delete_rows(self.workspace_id, [row.uid for row in rows if row.due_us <= self.now and row.pk])
        return self

    def _fold(self, row: WaitingTrace, stored: Trace | None, parts: list[Pieces], arrival: Pieces | None) -> None:
        """Leaves `row.due_us` in the past when there is nothing more to wait for."""
        row.due_us = self.now
        if stored and (stored.sent or not stored.spans):
            self._add_scores(stored, joined([*parts, arrival or Pieces()]))
            return
        parts = [pieces_of(stored.spans), *parts] if stored else parts
        pieces = joined([*parts, arrival or Pieces()])
        try:
            check_limits(pieces)
        except Refusal as refusal:
            self.refused[row.uid] = str(refusal)
            pieces = joined(parts)
        row.read_spans, row.read_bytes, row.unread_spans, row.unread_bytes = len(pieces.spans), pieces.size, 0, 0

        before = msgspec.json.encode(stored)  # Now, because assembling writes on its spans.
        if not (assembled := assemble(row.uid, pieces)):
            row.due_us = row.last_us + (CLAIM_US if row.claimed_for else UNCLAIMED_US)
            if row.due_us > self.now:
                self._unplaced[row.uid] = pieces
            return
        trace, missing = assembled
        if claimed_for := row.claimed_for or (stored.agent if stored and stored.is_evaluation else ""):
            trace.agent, trace.source_type = claimed_for, "evaluation"
            if all(span.parent_id for span in trace.spans):  # The run sends the root, however remote it looks.
                missing = Missing.ROOT

        quiet = round(settings.TRACE_QUIET_SECONDS * SECOND)
        patience = {Missing.NOTHING: 0, Missing.LITTLE: min(BRIEF_US, quiet), Missing.ROOT: quiet}[missing]
        if row.last_us + patience > self.now and _may_open(stored, trace, missing):
            trace.status, row.due_us = "running", row.last_us + patience
        elif is_large(row):
            row.due_us = row.last_us + quiet
        if msgspec.json.encode(trace) != before:
            self._records.append(trace)

    def _add_scores(self, stored: Trace, pieces: Pieces) -> None:
        """The trace with this id came in another format. It is whole, and takes nothing but scores."""
        if scores := read_scores(pieces):
            stored.scores = list({(score.name, score.source): score for score in stored.scores + scores}.values())
            self._records.append(stored)


def _may_open(stored: Trace | None, trace: Trace, missing: Missing) -> bool:
    """A trace that was settled for being quiet opens again only if its agent turns out to be still at work."""
    if stored is None or stored.is_open:
        return True
    more_calls = len(trace.llm_calls) + len(trace.tool_calls) > len(stored.llm_calls) + len(stored.tool_calls)
    return more_calls and missing is Missing.ROOT
