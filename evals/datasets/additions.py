"""Rows added to a dataset by hand: from traces, or from a file of cases."""

from collections.abc import Sequence

from decimal_web import storage
from decimal_web.errors import Invalid
from decimal_web.limits import NAME_LENGTH
from decimal_web.text import shorten, without_nul
from evals.datasets.models import AddedRow, Dataset
from evals.datasets.rows import Row, row_of_trace
from evals.datasets.selection import corrections_of
from traces.bodies import read_records
from traces.models import Trace


def rows_of_traces(traces: Sequence[Trace]) -> list[Row]:
    """A failure becomes a test case, but teaches nothing until somebody has corrected its answer."""
    by_id = {trace.id: trace for trace in traces}
    corrections = corrections_of(by_id)
    rows = []
    for trace_id, record in read_records(by_id):
        sound = not by_id[trace_id].is_failure and by_id[trace_id].verdict in ("", "pass") and not record.output_cut
        if record.input.strip():
            rows.append(row_of_trace(record, corrections.get(trace_id, ""), learn_from_answer=sound))
    if not rows:
        raise Invalid("None of these traces has an input, so none can be a case.")
    return rows


def add_rows(dataset: Dataset, rows: Sequence[Row]) -> None:
    """A row replaces an earlier one of its id."""
    values = [(dataset.id, without_nul(shorten(row.case_id, NAME_LENGTH)), row.digest, row.lines) for row in rows]
    for chunk in storage.in_chunks(values):
        with storage.workspace_turn(dataset.workspace_id):
            storage.upsert(AddedRow, ("dataset_id", "case_id"), ("digest", "lines"), chunk)
