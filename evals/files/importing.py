"""Stores a file's entries a batch at a time, and keeps count of what became of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import msgspec

from decimal_web.errors import Refusal
from decimal_web.limits import MIB
from decimal_web.storage import select_by_uid, workspace_turn
from decimal_web.text import shorten, without_nul
from evals.files.judging import judging
from evals.files.restoring import check_scores, restore
from evals.ingest.policy import masked
from evals.ingest.store import pack, store_packed
from evals.otlp.assembly import receive
from traces import record
from traces.formats.files.exported import ExportedTrace
from traces.formats.files.reader import Entry
from traces.formats.otlp import wire
from traces.formats.otlp.assemble import assemble
from traces.formats.otlp.pieces import joined
from traces.models import Trace
from traces.rows import row_ids

ERRORS_KEPT = 100
BATCH_ENTRIES = 500
BATCH_BYTES = 4 * MIB


class LineError(msgspec.Struct):
    line: int
    detail: str


class ImportReport(msgspec.Struct):
    imported_count: int = 0
    duplicate_count: int = 0  # They were there already.
    error_count: int = 0
    errors: list[LineError] = []  # The first hundred.
    set_aside_count: int = 0  # Scores that were not from 0 to 1. Their traces were kept.
    run_url: str | None = None  # Pipecat results become a run.

    def add_error(self, line: int, detail: str) -> None:
        self.error_count += 1
        if len(self.errors) < ERRORS_KEPT:
            self.errors.append(LineError(line, without_nul(shorten(detail, 500))))


def batches_of(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += len(msgspec.json.encode(entry.content))
        if len(batch) == BATCH_ENTRIES or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@dataclass
class Importer:
    workspace_id: int
    judge: bool  # Whether the agents' judges are to score the new traces.
    may_write: bool = True  # An ingest key may not write runs, nor the labels and scores that an export holds.
    report: ImportReport = field(default_factory=ImportReport)

    def store(self, batch: list[Entry]) -> None:
        traces = []
        exports: dict[str, ExportedTrace] = {}
        for line, content, problem in batch:
            if isinstance(content, wire.Batch):
                self._store_otlp(line, content)
            elif isinstance(content, record.Trace):
                traces.append(content)
                self.report.set_aside_count += sum(score.score is None for score in content.scores)
            elif content is None or (problem := self._fault_of(content)):
                self.report.add_error(line, problem)
            else:
                traces.append(content.record)
                exports.setdefault(content.record.id, content)
        self._store_traces(traces, exports)

    def _fault_of(self, exported: ExportedTrace) -> str:
        if not self.may_write:
            return "A line of an export needs the role editor or admin."
        try:
            check_scores(exported)
        except Refusal as refusal:
            return str(refusal)
        return ""

    def _store_traces(self, traces: list[record.Trace], exports: Mapping[str, ExportedTrace]) -> None:
        if not traces:
            return
        packed = [pack(trace) for trace in masked(self.workspace_id, traces)]
        with workspace_turn(self.workspace_id), judging(self.workspace_id, self.judge):
            still_open = row_ids(self.workspace_id, [trace.id for trace in traces if trace.is_open])
            outcome = store_packed(self.workspace_id, packed)
            written = {uid: stored.row_id for uid, stored in outcome.items() if stored.written}
            if restored := {written[uid]: exports[uid] for uid in written.keys() & exports.keys()}:
                restore(self.workspace_id, restored)
        added = len(written.keys() - still_open.keys())
        self.report.imported_count += added
        self.report.duplicate_count += len(traces) - added

    def _store_otlp(self, line: int, request: wire.Batch) -> None:
        uids = list(request.traces)
        for first in range(0, len(uids), BATCH_ENTRIES):
            some = {uid: request.traces[uid] for uid in uids[first : first + BATCH_ENTRIES]}
            rooted = [uid for uid, pieces in some.items() if any(not span.parent_id for span in pieces.spans)]
            self.report.duplicate_count += len(_settled(self.workspace_id, rooted))
            with judging(self.workspace_id, self.judge):
                receipt = receive(self.workspace_id, some)
            self.report.imported_count += len(receipt.added)
            request.reasons += [f"Trace {uid}: {reason}" for uid, reason in receipt.refused.items()]
        for reason in request.reasons:
            self.report.add_error(line, reason)


def count_new_traces(workspace_id: int, batch: list[Entry], by_agent: dict[str, int]) -> None:
    """Add to `by_agent` the traces that storing this batch would add."""
    agents: dict[str, str] = {}
    for _, content, _ in batch:
        if isinstance(content, wire.Batch):
            rooted = {uid: p for uid, p in content.traces.items() if any(not span.parent_id for span in p.spans)}
            assembled = filter(None, (assemble(uid, joined([pieces])) for uid, pieces in rooted.items()))
            agents |= {each.trace.id: each.trace.agent for each in assembled}
        elif content:
            trace = content if isinstance(content, record.Trace) else content.record
            agents[trace.id] = trace.agent
    for uid in agents.keys() - _settled(workspace_id, list(agents)):
        name = without_nul(agents[uid])
        by_agent[name] = by_agent.get(name, 0) + 1


def _settled(workspace_id: int, uids: list[str]) -> set[str]:
    found = select_by_uid(Trace, ("uid", "status"), workspace_id, uids)
    return {uid for uid, status in found if status not in record.OPEN_STATUSES}
