"""Builds a dataset's next version, and says beforehand what it would hold."""

from collections.abc import Sequence

import msgspec
from django.db.models import Max, QuerySet

from decimal_web import storage
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, start_job
from evals.datasets.models import AddedRow, Dataset, DatasetVersion, VersionRow
from evals.datasets.rows import Row, line_of
from evals.datasets.selection import Rule, Tally, select
from evals.verdicts.listing import TraceList
from traces.models import Trace

STEP = 1000
PREVIEWED = 500

Offered = Sequence[tuple[Row, Trace | None]]  # Each row with its trace, unless it was added by hand.


class Preview(msgspec.Struct):
    """What the rule makes of the newest `looked_at` of its `traces`, and so about how many rows a build would have."""

    traces: int
    looked_at: int
    rows: int
    rows_is_exact: bool
    tally: Tally


def preview(workspace_id: int, rule: Rule, dataset: Dataset | None = None) -> Preview:
    """With the rows that were added by hand to `dataset`, if it exists already."""
    added = dataset.added_rows.all() if dataset else AddedRow.objects.none()
    tally, by_hand = Tally(), added.values("digest").distinct().count()
    if rule.agent_name is None:
        return Preview(0, 0, by_hand, True, tally)
    listing = TraceList(workspace_id, rule.scope())
    page, total = listing.page(PREVIEWED), listing.count().number
    _fresh(select(rule, _not_among(added, page.traces), tally), added, tally)
    rows = tally.row_count if page.next_cursor is None else round(tally.row_count * total / PREVIEWED)
    return Preview(total, len(page.traces), rows + by_hand, page.next_cursor is None, tally)


def start_build(dataset: Dataset, rule: Rule) -> DatasetVersion:
    scope = rule.scope()
    traces = TraceList(dataset.workspace_id, scope).count().number if rule.agent_name else 0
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
    position, by_hand = dict(version.position), version.dataset.added_rows.all()
    offered: Offered = []
    if added := list(by_hand.filter(id__gt=position.get("added", 0)).order_by("id")[:STEP]):
        position["added"] = added[-1].id
        offered = [(Row(a.case_id, a.digest, bytes(a.lines), bool(line_of(a.lines, "chat"))), None) for a in added]
    elif rule.agent_name:
        traces, position["cursor"] = TraceList(job.workspace_id, rule.scope()).page(STEP, position.get("cursor"))
        offered = select(rule, _not_among(by_hand, traces), tally)
    ready = not added and not position.get("cursor")
    fresh = _fresh(offered, version.rows.all(), tally)

    with storage.workspace_turn(job.workspace_id):
        mine = DatasetVersion.objects.filter(id=version.id, is_ready=False)
        if list(mine.values_list("position", flat=True)) != [version.position]:  # Deleted, or moved on by another.
            return Next.MORE
        storage.insert(VersionRow, ("version_id", "digest", "lines"), [(version.id, r.digest, r.lines) for r in fresh])
        mine.update(tally=msgspec.to_builtins(tally), position=position, is_ready=ready)
    job.done = tally.row_count + sum(tally.left_out.values())
    job.total = job.done if ready else max(job.total, job.done)
    return Next.FINISHED if ready else Next.MORE


def _not_among(added: QuerySet[AddedRow], traces: list[Trace]) -> list[Trace]:
    if not added.exists():
        return traces
    taken = set(added.filter(case_id__in=[trace.public_id for trace in traces]).values_list("case_id", flat=True))
    return [trace for trace in traces if trace.public_id not in taken]


def _fresh(offered: Offered, stored: QuerySet[AddedRow] | QuerySet[VersionRow], tally: Tally) -> list[Row]:
    """The rows that repeat neither a stored one nor each other. `tally` counts them, and the duplicates."""
    seen = set(stored.filter(digest__in=[row.digest for row, _ in offered]).values_list("digest", flat=True))
    return [row for row, trace in offered if tally.take(row, trace, seen)]
