"""The Evaluation page's figures. The page and `GET overview` both show these."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import msgspec

from evals.dashboard.coverage import Coverage, coverage_of, pass_rate
from evals.dashboard.scopes import FigureScope, previous_window
from evals.dashboard.timeline import Timeline
from evals.dashboard.trace_lines import RecentFailure, recent_failures
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.models import TraceRollup
from evals.verdicts.rates import Rate

# Each rollup column that the page shows, and the filter that lists its traces.
LISTS: dict[str, dict[str, str]] = {
    "traces": {},
    "passed": {"verdict": "pass"},
    "failed": {"verdict": "fail"},
    "review": {"verdict": "review"},
    "unevaluated": {"verdict": "unevaluated"},
    "disputed": {"marked": "disputed"},
    "incomplete": {"marked": "incomplete"},
    "errored": {"status": "error"},
    "failures": {"marked": "failure"},
}
VERDICT_COLUMNS = ("passed", "review", "failed", "unevaluated")


class OverviewQuery(FigureScope, kw_only=True):
    offset: Annotated[int, msgspec.Meta(ge=0, le=1_000_000, description="Of the matrix's rows.")] = 0
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100


class VerdictStep(msgspec.Struct):
    start: datetime
    passed: int
    review: int
    failed: int
    unevaluated: int


class VerdictFigures(msgspec.Struct):
    """`urls` has, for each count, the page that lists its traces. `change` is a difference of shares."""

    pass_rate: Rate
    previous_pass_rate: Rate | None
    change: float | None
    checks_changed: bool
    traces: int
    evaluated: int
    passed: int
    failed: int
    review: int
    unevaluated: int
    disputed: int
    incomplete: int
    errored: int
    failures: int
    outside_window: Annotated[int | None, msgspec.Meta(description="Counted only when the window is empty.")]
    urls: dict[str, str]
    over_time: list[VerdictStep]


class Overview(VerdictFigures):
    coverage: Coverage
    recent_failures: list[RecentFailure]


def overview_of(
    workspace_id: int, query: OverviewQuery, keep_order: Sequence[int] = (), compare: bool = True
) -> Overview:
    scope = query.traces
    return Overview(
        **msgspec.structs.asdict(verdict_figures(workspace_id, scope, compare)),
        coverage=coverage_of(workspace_id, scope, slice(query.offset, query.offset + query.limit), keep_order),
        recent_failures=recent_failures(workspace_id, scope.but(marked="failure")),
    )


def verdict_figures(workspace_id: int, scope: TraceFilter, compare: bool = True) -> VerdictFigures:
    """Without `compare`, the window before is not read, and there is no change."""
    rows = figures.totals_by(figures.rollups_in(TraceRollup, workspace_id, scope), ["bucket_us"], list(LISTS))
    counts = {column: sum(row[column] for row in rows) for column in LISTS}
    timeline = Timeline(scope, [row["bucket_us"] for row in rows if row["traces"]])
    steps = zip(timeline.starts, timeline.sums(rows, VERDICT_COLUMNS), strict=True)
    rate = pass_rate(counts)

    previous, change, checks_changed = None, None, False
    if compare and (before := previous_window(scope)):
        previous = pass_rate(figures.totals(figures.rollups_in(TraceRollup, workspace_id, before), VERDICT_COLUMNS))
        if rate.rate is not None and previous.rate is not None:
            checks_changed = _checks_differ(workspace_id, scope, before)
            change = None if checks_changed else rate.rate - previous.rate

    lists = LISTS | {"evaluated": {"verdict": "evaluated"}}
    return VerdictFigures(
        pass_rate=rate,
        previous_pass_rate=previous,
        change=change,
        checks_changed=checks_changed,
        evaluated=rate.total,
        outside_window=outside_window(workspace_id, scope, counts["traces"]),
        urls={name: scope.but(**fields).url for name, fields in lists.items()},
        over_time=[VerdictStep(start, **sums) for start, sums in steps],
        **counts,
    )


def outside_window(workspace_id: int, scope: TraceFilter, traces_inside: int) -> int | None:
    return None if traces_inside else TraceList(workspace_id, scope.but(days=0)).count().number


def verdict_chart(scope: TraceFilter, over_time: list[VerdictStep]) -> dict[str, Any]:
    looks = [("failed", "Fail", "bad"), ("review", "Review", "warn"), ("passed", "Pass", "good")]
    series = [
        {"label": label, "tone": tone, "values": [getattr(step, column) for step in over_time]}
        for column, label, tone in (*looks, ("unevaluated", "Unevaluated", "muted"))
    ]
    return Timeline.of(scope, over_time[0].start).chart(series, type="bar")


def _checks_differ(workspace_id: int, now: TraceFilter, before: TraceFilter) -> bool:
    """An agent that only came or went is no change of checks, unless it brought or took one that no other has."""
    new, old = _checks_that_graded(workspace_id, now), _checks_that_graded(workspace_id, before)
    if {check[1:] for check in new} != {check[1:] for check in old}:
        return True
    stayed = {check[0] for check in new} & {check[0] for check in old}
    return any(check[0] in stayed for check in new ^ old)


def _checks_that_graded(workspace_id: int, window: TraceFilter) -> set[tuple[int, str, str]]:
    checks = figures.known_checks(workspace_id, window.agent_name)
    if window.rollup_keys():  # A check with no such traces would have all of its days read in vain.
        checks = checks.filter(agent_id__in=figures.rollups_in(TraceRollup, workspace_id, window).values("agent_id"))
    return {(grade.agent_id, grade.name, grade.source) for grade in figures.last_grades(checks, window)}
