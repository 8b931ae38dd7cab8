"""Builds a dataset's next version, and says beforehand what it would hold."""

from collections.abc import Sequence

import msgspec
from django.db.models import Max

from decimal_web import storage
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, start_job
from evals.datasets.models import Dataset, DatasetVersion, VersionRow
from evals.datasets.rows import Row, line_of
from evals.datasets.selection import Rule, Tally, select
from evals.verdicts.listing import TraceList
from traces.models import Trace

STEP = 1000
PREVIEWED = 500


class Preview(msgspec.Struct):
    """What the rule makes of the newest `looked_at` of its `traces`, and so about how many rows a build would have."""

    traces: int
    looked_at: int
    rows: int
    rows_is_exact: bool
    tally: Tally


def preview(workspace_id: int, rule: Rule, added_by_hand: int = 0) -> Preview:
    tally, seen = Tally(), set[str]()
    if rule.agent_name is None:
        return Preview(0, 0, added_by_hand, True, tally)
    listing = TraceList(workspace_id, rule.scope())
    page, total = listing.page(PREVIEWED), listing.count().number
    for row, trace in select(rule, page.traces, tally):
        tally.take(row, trace, seen)
    rows = tally.row_count if page.next_cursor is None else round(tally.row_count * total / PREVIEWED)
    return Preview(total, len(page.traces), rows + added_by_hand, page.next_cursor is None, tally)


def start_build(dataset: Dataset, rule: Rule) -> DatasetVersion:
    traces = TraceList(dataset.workspace_id, rule.scope()).count().number if rule.agent_name else 0
    with storage.workspace_turn(dataset.workspace_id):
        number = (dataset.versions.aggregate(last=Max("number"))["last"] or 0) + 1
        version = DatasetVersion.objects.create(dataset=dataset, number=number, rule=msgspec.to_builtins(rule))
        title, total = f"Building version {number} of {dataset.name}", traces + dataset.added_rows.count()
        version.job = start_job(dataset.workspace_id, build_step, title, total=total, version_id=version.id)
        version.save()
    return version


def build_step(job: Job) -> Next:
    """Rows added by hand come first, so that a corrected answer wins over its trace's own."""
    version = DatasetVersion.objects.filter(id=job.data["version_id"], is_ready=False).first()
    if version is None:
        return Next.FINISHED
    rule, tally = msgspec.convert(version.rule, Rule), msgspec.convert(version.tally, Tally)
    position = dict(version.position)
    by_hand = version.dataset.added_rows.all()
    rows: Sequence[tuple[Row, Trace | None]] = []
    if added := list(by_hand.filter(id__gt=position.get("added", 0)).order_by("id")[:STEP]):
        position["added"] = added[-1].id
        rows = [(Row(a.case_id, a.digest, bytes(a.lines), bool(line_of(a.lines, "chat"))), None) for a in added]
    elif rule.agent_name:
        traces, position["cursor"] = TraceList(job.workspace_id, rule.scope()).page(STEP, position.get("cursor"))
        if tally.added_by_hand:
            taken = set(by_hand.filter(case_id__in=[t.public_id for t in traces]).values_list("case_id", flat=True))
            traces = [trace for trace in traces if trace.public_id not in taken]
        rows = select(rule, traces, tally)
    ready = not added and not position.get("cursor")

    with storage.workspace_turn(job.workspace_id):
        mine = DatasetVersion.objects.filter(id=version.id, is_ready=False)
        if list(mine.values_list("position", flat=True)) != [version.position]:  # Deleted, or moved on by another.
            return Next.MORE
        seen = set(version.rows.filter(digest__in=[row.digest for row, _ in rows]).values_list("digest", flat=True))
        fresh = [(version.id, row.digest, row.lines) for row, trace in rows if tally.take(row, trace, seen)]
        storage.insert(VersionRow, ("version_id", "digest", "lines"), fresh)
        mine.update(tally=msgspec.to_builtins(tally), position=position, is_ready=ready)
    job.done = tally.row_count + sum(tally.left_out.values())
    job.total = job.done if ready else max(job.total, job.done)
    return Next.FINISHED if ready else Next.MORE
