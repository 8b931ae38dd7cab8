"""Groups the traces of the client's evaluate() into runs. They carry no run id, so it goes by agent, setup and time."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Exists, F, Max, OuterRef

from decimal_web.accounts.models import Workspace
from decimal_web.clock import MINUTE
from decimal_web.limits import NAME_LENGTH
from decimal_web.storage import workspace_turn
from evals.runs.models import Bookmark, Case, Run
from evals.runs.results import CaseOutcome, CaseResult
from evals.runs.store import (
    ANSWER_LENGTH,
    NewCase,
    add_cases,
    case_key,
    change_run,
    digest,
    new_case,
    preview,
    start_run,
)
from traces import record
from traces.agents.models import Routing
from traces.bodies import read_records
from traces.models import Trace

LONGEST_GAP = 10 * MINUTE
BATCH = 200
MOST_IDS = 50_000  # Looked through in one step.
LAG = 2_000  # Production traces are read again, and the bookmark left alone, until there are this many.


class Setup(NamedTuple):
    description: str
    fingerprint: str


def group_new_traces() -> bool:
    """One batch for each workspace that may have new traces. Returns whether any has more."""
    top = _top_id()
    bookmarks = Workspace.objects.values_list("id", "run_bookmark__last_trace")
    more = False
    for workspace_id, last in [(key, last or 0) for key, last in bookmarks if (last or 0) < top]:
        if top - last > LAG or _evaluation_ids(workspace_id, last, top):
            more |= _advance(workspace_id)
    return more


def _top_id() -> int:
    return Trace.objects.aggregate(top=Max("id"))["top"] or 0


def _evaluation_ids(workspace_id: int, after: int, until: int) -> list[int]:
    """The first that belong to no run, and one more than a batch if there are more."""
    # Adding 0 keeps the planner on the primary key, and off the workspace's indexes.
    rows = Trace.objects.alias(owner=F("workspace_id") + 0).filter(owner=workspace_id, id__gt=after, id__lte=until)
    rows = rows.filter(~Exists(Case.objects.filter(trace=OuterRef("id"))), is_evaluation=True)
    return list(rows.order_by("id").values_list("id", flat=True)[: BATCH + 1])


def _advance(workspace_id: int) -> bool:
    # In the workspace's turn none of its traces is half written, so any that come later have higher ids.
    with workspace_turn(workspace_id):
        last = Bookmark.objects.filter(workspace_id=workspace_id).values_list("last_trace", flat=True).first() or 0
        top = _top_id()
        until = min(top, last + MOST_IDS)
        ids = _evaluation_ids(workspace_id, last, until)
        if len(ids) > BATCH:
            ids, until = ids[:BATCH], ids[BATCH - 1]
        rows = Trace.objects.filter(id__in=ids).select_related("agent").order_by("id")
        _group(workspace_id, [row for row in rows if not row.parent_uid])
        Bookmark.objects.update_or_create(workspace_id=workspace_id, defaults={"last_trace": max(last, until)})
    return until < top


def _group(workspace_id: int, rows: Sequence[Trace]) -> None:
    records = dict(read_records([row.id for row in rows]))
    routings = Routing.objects.filter(workspace_id=workspace_id, routing_id__in=[row.routing_id for row in rows])
    routing_by_id = {routing.routing_id: routing for routing in routings}
    latest: dict[tuple[int, str], _Group | None] = {}
    groups = []
    for row in rows:
        trace = records[row.id]
        if trace.sent.get("source_type") != "evaluation":  # It did not come from the client.
            continue
        setup, case = _setup(trace, routing_by_id.get(row.routing_id)), _case(trace)
        place = (row.agent_id, setup.fingerprint)
        group = latest[place] if place in latest else _stored_group(*place)
        if group is None or not group.takes(case, row.start_us):
            fields = {"setup": setup.description, "fingerprint": setup.fingerprint, "state": Run.State.FINISHED}
            times = {"started_us": row.start_us, "updated_us": row.start_us}
            group = _Group(start_run(workspace_id, row.agent.name, Run.Source.EVALUATE, **fields, **times))
        if not group.cases:
            groups.append(group)
        group.add(case, row.start_us + (row.latency_ms or 0) * 1000)
        latest[place] = group
    for group in groups:
        add_cases(group.run, group.cases, traced=[case.row.uid for case in group.cases])
        change_run(group.run, updated_us=group.end_us)


class _Group:
    """A run, with the cases that this batch adds to it."""

    def __init__(self, run: Run) -> None:
        self.run, self.end_us = run, run.updated_us
        self.cases: list[NewCase] = []

    def takes(self, case: NewCase, start_us: int) -> bool:
        if not self.run.started_us - LONGEST_GAP <= start_us <= self.end_us + LONGEST_GAP:
            return False
        key = case.row.key
        return all(other.row.key != key for other in self.cases) and not self.run.cases.filter(key=key).exists()

    def add(self, case: NewCase, end_us: int) -> None:
        self.cases.append(case)
        self.end_us = max(self.end_us, end_us)


def _stored_group(agent_id: int, fingerprint: str) -> _Group | None:
    run = Run.objects.filter(agent_id=agent_id, fingerprint=fingerprint).order_by("id").last()
    return _Group(run) if run else None


def _setup(trace: record.Trace, routing: Routing | None) -> Setup:
    if routing is None:
        refused = trace.status == "error" and not trace.input
        prompt = "" if trace.prompt_version is None else f"prompt v{trace.prompt_version}"
        description = "setup not applied" if refused else prompt or "setup not recorded"
        return Setup(description, digest(description))
    served = "served" if routing.served_prompt is None else f"served (prompt v{routing.served_prompt})"
    description = served if routing.prompt_version is None else f"prompt v{routing.prompt_version}"
    if routing.exclude_skills:
        description += f" without {', '.join(routing.exclude_skills)}"
    return Setup(preview(description, NAME_LENGTH), digest(description, routing.skills))


def _case(trace: record.Trace) -> NewCase:
    """A case that was refused has no input, and so matches no other."""
    result = CaseResult(trace.input or f"No input ({trace.id})", CaseOutcome.SKIPPED, duration_ms=trace.latency_ms)
    if trace.status == "error":
        result.outcome, result.error_kind = CaseOutcome.ERRORED, "not_recorded"
        result.error = trace.error or "The case did not run."
    case = new_case(trace.id, case_key(result.name), result)
    case.row.answer = preview(trace.output, ANSWER_LENGTH)
    return case
