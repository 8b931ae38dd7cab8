"""Rows added to a dataset by hand: from traces, or from a file of cases."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from decimal_web import storage
from decimal_web.errors import Invalid, NotFound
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
    by_case = {without_nul(shorten(row.case_id, NAME_LENGTH)): row for row in rows}
    for case_ids in storage.in_chunks(by_case, 400):
        with locked(dataset):
            stored = dict(dataset.present_rows.filter(case_id__in=case_ids).values_list("case_id", "digest"))
            new = {key: by_case[key] for key in case_ids if stored.get(key) != by_case[key].digest}
            _replace(dataset, {key: digest for key, digest in stored.items() if key in new}, new)


def remove_row(dataset: Dataset, case_id: str) -> None:
    with locked(dataset):
        stored = dict(dataset.present_rows.filter(case_id=case_id).values_list("case_id", "digest"))
        if not stored:
            raise NotFound(f"No case {case_id!r} was added to this dataset.")
        _replace(dataset, stored, {})


@contextmanager
def locked(dataset: Dataset) -> Iterator[None]:
    """The workspace's turn, with the dataset's counts as they are in it."""
    with storage.workspace_turn(dataset.workspace_id):
        try:
            dataset.refresh_from_db()
        except Dataset.DoesNotExist:
            raise NotFound("The dataset has been deleted.") from None
        yield


def _replace(dataset: Dataset, old: dict[str, str], new: dict[str, Row]) -> None:
    """`old` has the digests of the rows that go, and `new` the rows that come, each by its case's id."""
    digests = {*old.values(), *(row.digest for row in new.values())}
    affected = dataset.present_rows.filter(digest__in=digests).values_list("digest", "has_chat")
    before = dict(affected.all())
    going = dataset.present_rows.filter(case_id__in=old)
    going.filter(first_version__gt=dataset.version_count).delete()  # No version holds these.
    going.update(last_version=dataset.version_count)
    storage.insert(
        AddedRow,
        ("dataset_id", "first_version", "case_id", "digest", "lines", "has_chat"),
        [(dataset.id, dataset.version_count + 1, key, r.digest, r.lines, r.has_chat) for key, r in new.items()],
    )
    after = dict(affected.all())
    dataset.added_cases += len(new) - len(old)
    dataset.distinct_cases += len(after) - len(before)
    dataset.distinct_chats += sum(after.values()) - sum(before.values())
    dataset.save()
