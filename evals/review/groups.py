"""Reads the failure groups that the score writer keeps: their sizes from the rollups, and their causes from a trace."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime
from math import ceil
from operator import itemgetter
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from django.db import connection
from django.db.models import Min, OuterRef, QuerySet, Sum

from decimal_web.clock import DAY, now_us, to_datetime
from decimal_web.text import shorten
from evals.review.sampling import traces_in
from evals.verdicts import figures
from evals.verdicts.failures import Cause, causes_of
from evals.verdicts.filters import Text, TraceFilter
from evals.verdicts.models import Failure, FailureRollup
from evals.verdicts.scorecard import Scorecard, scorecards
from traces.formats.values import LATEST_US
from traces.models import Trace

EXAMPLES, MOST_STEPS, REASON_LENGTH = 3, 30, 300
Buckets = list[dict[str, Any]]  # Each has a `group`, a `bucket_us` and its number of `traces`.


class Window(msgspec.Struct, kw_only=True):
    """The part of a trace filter that the rollups answer exactly."""

    days: Annotated[int, msgspec.Meta(ge=0, le=3650, description="1 is the last 24 hours, and 0 all time.")] = 30
    agent_name: Text | None = None
    kind: Literal["production", "evaluation"] | None = None
    environment: Text | None = None
    version: Text | None = None

    @property
    def scope(self) -> TraceFilter:
        return TraceFilter(**{name: getattr(self, name) for name in Window.__struct_fields__})


class FailureExample(msgspec.Struct):
    trace_id: str
    input_preview: str
    reason: str


class FailureGroup(msgspec.Struct):
    """`trend` is `count` in equal steps of time. `previous_count` is that of the window before, if there is one."""

    id: int
    agent_name: str
    check: str
    source: str
    cause: str
    count: int
    previous_count: int | None
    trend: list[int]
    first_seen: datetime
    first_version: str
    examples: list[FailureExample]
    filter: TraceFilter


class Stretch(NamedTuple):
    """Where to look for some of a group's traces."""

    group: int
    since_us: int
    until_us: int
    wanted: int


class Member(NamedTuple):
    card: Scorecard
    cause: Cause

    @property
    def example(self) -> FailureExample:
        trace, score = self.card.trace, self.card.scores.get((self.cause.check, self.cause.source))
        reason = shorten(score.reason if score else trace.error_preview, REASON_LENGTH)
        return FailureExample(trace.public_id, trace.input_preview, reason)


def failure_groups(workspace_id: int, scope: TraceFilter, limit: int) -> list[FailureGroup]:
    """The largest first."""
    rollups = figures.rollups_in(FailureRollup, workspace_id, scope)
    sizes = rollups.values_list("group").annotate(size=Sum("traces"), owner=Min("agent_id")).filter(size__gt=0)
    largest = list(sizes.order_by("-size", "group")[:limit])
    if not largest:
        return []
    counts, agent_ids = {group: int(size) for group, size, _ in largest}, [agent_id for *_, agent_id in largest]
    buckets = figures.totals_by(_rollups_of(agent_ids, counts, scope), ("group", "bucket_us"), ["traces"])
    stretches = _newest_stretches(buckets, figures.bucket_size(scope) or DAY)
    examples = _members(_places(workspace_id, scope, stretches, "DESC"))
    firsts = first_members(workspace_id, counts, scope.but(days=0, version=None))
    trends, previous = _trends(buckets, scope), _previous(agent_ids, counts, scope)
    groups = []
    for group, count in counts.items():
        if first := firsts.get(group):  # It may have been emptied since it was counted.
            trace, cause = first.card.trace, first.cause
            groups.append(
                FailureGroup(
                    id=group,
                    agent_name=trace.agent.name,
                    check=cause.check,
                    source=cause.source,
                    cause=cause.text,
                    count=count,
                    previous_count=previous.get(group, 0) if scope.days else None,
                    trend=trends[group],
                    first_seen=trace.started_at,
                    first_version=trace.version,
                    examples=[member.example for member in examples[group]],
                    filter=scope.but(agent_name=trace.agent.name, failure_group=group),
                )
            )
    return groups


def first_members(workspace_id: int, groups: Collection[int], scope: TraceFilter) -> dict[int, Member]:
    """The earliest trace of each group that has any."""
    starts = dict.fromkeys(groups, 0)
    if scope.rollup_keys():  # A long run of the group's traces may be of another kind or environment.
        rollups = figures.rollups_in(FailureRollup, workspace_id, scope).filter(group__in=groups, traces__gt=0)
        starts = dict(rollups.values_list("group").annotate(Min("bucket_us")))
    stretches = [Stretch(group, start, LATEST_US, 1) for group, start in starts.items()]
    return {group: found[0] for group, found in _members(_places(workspace_id, scope, stretches, "ASC")).items()}


def _newest_stretches(buckets: Buckets, size: int) -> list[Stretch]:
    """The days or hours that hold each group's examples, so that those between them are never read."""
    stretches, found = [], Counter[int]()
    for row in sorted(buckets, key=itemgetter("bucket_us"), reverse=True):
        group, start = row["group"], row["bucket_us"]
        if (wanted := min(row["traces"], EXAMPLES - found[group])) > 0:
            stretches.append(Stretch(group, start, start + size, wanted))
            found[group] += wanted
    return stretches


def _places(workspace_id: int, scope: TraceFilter, stretches: list[Stretch], order: str) -> set[tuple[int, int]]:
    """The group and trace id of the first failures in each stretch. The ORM takes far longer to write this query."""
    if not stretches:
        return set()
    failures = Failure.objects.filter(traces_in(workspace_id, scope, OuterRef("trace_id")))
    in_scope, parameters = failures.values("group", "trace_id", "start_us").query.sql_with_params()
    one = (
        f'SELECT * FROM (SELECT "group", trace_id FROM ({in_scope}) failures '
        'WHERE "group" = %s AND start_us >= %s AND start_us < %s '
        f"ORDER BY start_us {order}, trace_id {order} LIMIT %s) stretch"
    )
    with connection.cursor() as cursor:
        values = [value for stretch in stretches for value in (*parameters, *stretch)]
        cursor.execute(" UNION ALL ".join([one] * len(stretches)), values)
        return set(cursor.fetchall())


def _members(places: set[tuple[int, int]]) -> dict[int, list[Member]]:
    """By group, the newest first."""
    members: dict[int, list[Member]] = defaultdict(list)
    traces = Trace.objects.filter(id__in={trace_id for _, trace_id in places}).select_related("agent")
    for card in scorecards(sorted(traces, key=lambda trace: -trace.start_us)):
        for cause in causes_of(card):
            if (group := cause.group(card.trace.agent_id), card.trace.id) in places:
                members[group].append(Member(card, cause))
    return members


def _trends(rows: Buckets, scope: TraceFilter) -> dict[int, list[int]]:
    size, now = figures.bucket_size(scope) or DAY, now_us()
    start = scope.time_range()[0] or min([now, *(row["bucket_us"] for row in rows if row["traces"])]) // size * size
    buckets = (now - start) // size + 1
    per_step = ceil(buckets / MOST_STEPS)
    steps = ceil(buckets / per_step)
    trends: dict[int, list[int]] = defaultdict(lambda: [0] * steps)
    for row in rows:
        step = (row["bucket_us"] - start) // (size * per_step)
        trends[row["group"]][max(0, min(step, steps - 1))] += row["traces"]
    return trends


def _previous(agent_ids: list[int], groups: Collection[int], scope: TraceFilter) -> dict[int, int]:
    since, _ = scope.time_range()
    if since is None:
        return {}
    before = scope.but(days=0, since=to_datetime(max(0, since - scope.days * DAY)), until=to_datetime(since))
    rows = figures.totals_by(_rollups_of(agent_ids, groups, before), ["group"], ["traces"])
    return {row["group"]: row["traces"] for row in rows}


def _rollups_of(agent_ids: list[int], groups: Collection[int], scope: TraceFilter) -> QuerySet[FailureRollup]:
    """A group is of one agent. Naming those spares reading the other agents' rollups."""
    return figures.rollups_of(FailureRollup, agent_ids, scope).filter(group__in=groups)
