"""Builds a dataset's next version, and says beforehand what it would hold."""

from collections.abc import Sequence
from typing import Any

import msgspec
from django.db.models import QuerySet

from decimal_web import storage
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, start_job
from evals.datasets.additions import locked
from evals.datasets.models import AddedRow, Dataset, DatasetVersion, VersionRow
from evals.datasets.rows import Row
from evals.datasets.selection import Rule, Tally, select
from evals.verdicts.listing import TraceList
from traces.models import Trace

STEP = 1000
PREVIEWED_WHOLE = 500
PREVIEW_SAMPLE = 200  # Of more traces the preview is an estimate anyway.

State = DatasetVersion.State


class Preview(msgspec.Struct):
    """What the rule makes of the newest `looked_at` of its `traces`, and so about how many rows a build would have."""

    traces: int
    looked_at: int
    rows: int
    rows_is_exact: bool
    tally: Tally


def preview(workspace_id: int, rule: Rule, dataset: Dataset | None = None) -> Preview:
    """With the rows that were added by hand to `dataset`, if it exists already."""
    added = dataset.present_rows if dataset else AddedRow.objects.none()
    tally, by_hand = Tally(), dataset.distinct_cases if dataset else 0
    if rule.agent_name is None:
        return Preview(0, 0, by_hand, True, tally)
    listing = TraceList(workspace_id, rule.scope())
    total = listing.count().number
    wanted = PREVIEWED_WHOLE if total <= PREVIEWED_WHOLE else PREVIEW_SAMPLE
    page = listing.page(wanted)
    _fresh(select(rule, _not_among(added, page.traces), tally), [added], tally)
    rows = tally.row_count if page.next_cursor is None else round(tally.row_count * total / wanted)
    return Preview(total, len(page.traces), rows + by_hand, page.next_cursor is None, tally)


def start_build(dataset: Dataset, rule: Rule) -> DatasetVersion:
    """It holds the rows added by hand from the start, so without an agent it is ready at once."""
    scope = rule.scope()
    traces = TraceList(dataset.workspace_id, scope).count().number if rule.agent_name else 0
    with locked(dataset):
        dataset.version_count += 1
        dataset.save()
        version = DatasetVersion.objects.create(
            dataset=dataset,
            number=dataset.version_count,
            rule=msgspec.to_builtins(rule),
            tally=msgspec.to_builtins(_tally_by_hand(dataset)),
            state=State.BUILDING if rule.agent_name else State.READY,
        )
        if rule.agent_name:
            title, total = f"Building version {version.number} of {dataset.name}", traces + dataset.added_cases
            version.job = start_job(dataset.workspace_id, build_step, title, total=total, version_id=version.id)
            version.save()
    return version


def build_step(job: Job) -> Next:
    """A trace that was added by hand is passed over, so that a corrected answer wins over its own."""
    mine = DatasetVersion.objects.filter(id=job.data["version_id"], state=State.BUILDING)
    version = mine.first()
    if version is None:
        return Next.FINISHED
    rule, tally = msgspec.convert(version.rule, Rule), msgspec.convert(version.tally, Tally)
    traces, cursor = TraceList(job.workspace_id, rule.scope()).page(STEP, version.cursor)
    offered = select(rule, _not_among(version.added_rows, traces), tally)
    fresh = _fresh(offered, [version.added_rows, version.rows.all()], tally)

    with storage.workspace_turn(job.workspace_id):
        # It may have been cancelled, deleted, or moved on by another worker.
        if not mine.filter(cursor=version.cursor, job__state=Job.State.RUNNING).exists():
            return Next.MORE
        storage.insert(VersionRow, ("version_id", "digest", "lines"), [(version.id, r.digest, r.lines) for r in fresh])
        state = State.BUILDING if cursor else State.READY
        mine.update(tally=msgspec.to_builtins(tally), cursor=cursor or "", state=state)
    job.done = tally.row_count + sum(tally.left_out.values())
    job.total = max(job.total, job.done) if cursor else job.done
    return Next.MORE if cursor else Next.FINISHED


def clear_stopped_build() -> bool:
    """Delete some rows of a build whose job was cancelled or failed. False when there is no such build."""
    stopped = DatasetVersion.objects.filter(state=State.BUILDING).exclude(job__state=Job.State.RUNNING)
    version = stopped.select_related("dataset").first()
    if version is None:
        return False
    with storage.workspace_turn(version.dataset.workspace_id):
        mine = stopped.filter(id=version.id)
        if mine.exists() and not version.rows.filter(id__in=version.rows.values("id")[:STEP]).delete()[0]:
            mine.update(state=State.STOPPED, tally={})
    return True


def _tally_by_hand(dataset: Dataset) -> Tally:
    rows, duplicates = dataset.distinct_cases, dataset.added_cases - dataset.distinct_cases
    left_out = {"duplicate": duplicates} if duplicates else {}
    return Tally(row_count=rows, chat_row_count=dataset.distinct_chats, added_by_hand=rows, left_out=left_out)


def _not_among(added: QuerySet[AddedRow], traces: list[Trace]) -> list[Trace]:
    if not added.exists():
        return traces
    taken = set(added.filter(case_id__in=[trace.public_id for trace in traces]).values_list("case_id", flat=True))
    return [trace for trace in traces if trace.public_id not in taken]


def _fresh(offered: Sequence[tuple[Row, Trace]], stored: Sequence[QuerySet[Any]], tally: Tally) -> list[Row]:
    """The rows that repeat neither a stored one nor each other. `tally` counts them, and the duplicates."""
    digests = [row.digest for row, _ in offered]
    seen = {digest for rows in stored for digest in rows.filter(digest__in=digests).values_list("digest", flat=True)}
    return [row for row, trace in offered if tally.take(row, trace, seen)]
