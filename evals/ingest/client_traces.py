"""Reads and stores what the decimalai client sends: one trace, or a batch."""

from collections import defaultdict
from itertools import chain
from uuid import UUID

import msgspec

from decimal_web.errors import Invalid, Refusal, TooLarge
from decimal_web.limits import TRACES_PER_BATCH
from decimal_web.storage import in_chunks
from decimal_web.text import parse_batch, parse_json
from evals.ingest.deliveries import Delivery
from evals.ingest.joining import store_or_join
from evals.ingest.store import Stored
from traces.formats.sdk import read_trace
from traces.record import Trace

TRACES_A_TURN = 500
Copies = dict[str, list[Trace]]  # By id. A batch may hold a trace twice: open, and then finished.


class TraceReceipt(msgspec.Struct):
    status: str
    id: UUID
    trace_id: UUID
    agent_name: str
    spans: int
    llm_calls: int
    duplicate: bool


class ItemError(msgspec.Struct):
    index: int
    detail: str


class BatchReceipt(msgspec.Struct):
    count: int
    trace_ids: list[UUID]
    errors: list[ItemError]


class _FromClient[Reply](Delivery[dict[str, Stored], Reply]):
    def write(self, traces: Copies) -> dict[str, Stored]:
        stored: dict[str, Stored] = {}
        for chunk in in_chunks(list(chain(*traces.values())), TRACES_A_TURN):
            stored |= store_or_join(self.workspace_id, chunk)
        return stored


class OneTrace(_FromClient[TraceReceipt]):
    def read(self) -> Copies:
        self._trace = read_trace(parse_json(self.data))
        return {self._trace.id: [self._trace]}

    def reply(self, result: dict[str, Stored]) -> TraceReceipt:
        trace, public_id = self._trace, UUID(self._trace.id)
        duplicate = not result[trace.id].written
        return TraceReceipt("ok", public_id, public_id, trace.agent, len(trace.spans), len(trace.llm_calls), duplicate)


class Batch(_FromClient[BatchReceipt]):
    def read(self) -> Copies:
        items = parse_batch(self.data)
        if not isinstance(items, list):
            raise Invalid("The body must be a JSON array of traces.")
        if len(items) > TRACES_PER_BATCH:
            raise TooLarge(f"The batch has more than {TRACES_PER_BATCH:,} traces, which is the limit.")
        copies: Copies = defaultdict(list)
        self._receipt = receipt = BatchReceipt(0, [], [])
        for index, item in enumerate(items):
            try:
                trace = read_trace(item)
            except Refusal as refusal:
                receipt.errors.append(ItemError(index, str(refusal)))
            else:
                copies[trace.id].append(trace)
                receipt.trace_ids.append(UUID(trace.id))
                receipt.count += 1
        return copies

    def reply(self, result: dict[str, Stored]) -> BatchReceipt:
        return self._receipt
