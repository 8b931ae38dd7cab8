"""Each check's rate and trend, for the Evals tab and for a cell of the matrix."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import msgspec

from evals.compatibility.versions import version_marks
from evals.dashboard.coverage import CAUSES
from evals.dashboard.timeline import Timeline
from evals.evaluators.lookup import versions_on
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup, TraceRollup
from evals.verdicts.rates import Rate
from evals.verdicts.terms import BUILT_IN, SOURCE_LABELS, Area, State
from traces.agents.models import Agent

MOST_CHECKS = 100
MOST_LINES = 8
STATE_COLUMNS = ("passed", "failed", *CAUSES)
BUILT_IN_COLUMNS = ("settled", "succeeded", "answered", "blank", "tool_failed", "slow", "token_heavy")

Row = dict[str, Any]


class CauseCount(msgspec.Struct):
    cause: State
    count: int
    url: str


class CheckFigure(msgspec.Struct):
    """`trend` has the rate in each step. `unscored` counts the traces that got no score, by cause.

    `not_run` counts those that the check never saw, as they came before it was added or after it was removed.
    """

    name: str
    source: str
    source_label: str
    area: Area
    rate: Rate
    failed: int
    url: str
    failed_url: str
    unscored: list[CauseCount]
    not_run: int
    trend: list[float | None]


class CheckFigures(msgspec.Struct):
    """Worst first. `steps` are the starts of the trends' steps."""

    steps: list[datetime]
    checks: list[CheckFigure]
    checks_left_out: int
    built_ins: list[CheckFigure]


def check_figures(workspace_id: int, scope: TraceFilter, area: Area | None = None) -> CheckFigures:
    grades = figures.rollups_in(CheckRollup, workspace_id, scope).filter(area__gt="")
    by_check: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in figures.totals_by(grades, ["name", "source", "area", "bucket_us"], STATE_COLUMNS):
        if any(row[column] for column in STATE_COLUMNS):
            by_check[row["name"], row["source"]].append(row)
    days = figures.totals_by(figures.rollups_in(TraceRollup, workspace_id, scope), ["bucket_us"], BUILT_IN_COLUMNS)
    timeline = Timeline(scope, [day["bucket_us"] for day in days if day["settled"]])
    settled = sum(day["settled"] for day in days)

    checks = [
        _figure(scope.but(check=name, source=source), rows, timeline, settled)
        for (name, source), rows in by_check.items()
        if area is None or any(row["area"] == area for row in rows)
    ]
    checks.sort(key=lambda check: (check.rate.high or 2, check.name))
    built_ins = [
        _figure(scope.but(check=name, source=BUILT_IN), [_built_in_row(name, day) for day in days], timeline, settled)
        for name in figures.BUILT_IN_COUNTS
    ]
    return CheckFigures(timeline.starts, checks[:MOST_CHECKS], len(checks[MOST_CHECKS:]), built_ins)


def trend_chart(agent: Agent, scope: TraceFilter, found: CheckFigures) -> dict[str, Any] | None:
    """The worst checks, with a mark wherever the agent or one of them got a new version."""
    drawn = [check for check in found.checks if check.rate.total][:MOST_LINES]
    if not drawn:
        return None
    edits = versions_on(agent.workspace_id, agent.id).filter(name__in=[check.name for check in drawn], number__gt=1)
    marks = [*version_changes(agent), *((edit.created_us, f"{edit.name} v{edit.number}") for edit in edits)]
    timeline = Timeline.of(scope, found.steps[0])
    series = [{"label": check.name, "values": check.trend} for check in drawn]
    return timeline.chart(series, format="percent", markers=timeline.markers(marks))


def version_changes(agent: Agent) -> list[tuple[int, str]]:
    """The first version is no change."""
    return [(mark.start_us, mark.version) for mark in version_marks(agent)[1:]]


def _built_in_row(name: str, day: Row) -> Row:
    scored, failed = (figures.add_up(day, terms) for terms in figures.BUILT_IN_COUNTS[name])
    counts = {"passed": scored - failed, "failed": failed, "not_applicable": day["settled"] - scored}
    return dict.fromkeys(STATE_COLUMNS, 0) | counts | {"bucket_us": day["bucket_us"], "area": Area.QUALITY}


def _figure(scored: TraceFilter, rows: list[Row], timeline: Timeline, settled: int) -> CheckFigure:
    sums = {column: sum(row[column] for row in rows) for column in STATE_COLUMNS}
    steps = timeline.sums(rows, ("passed", "failed"))
    source = scored.source or ""
    return CheckFigure(
        name=scored.check or "",
        source=source,
        source_label=SOURCE_LABELS.get(source, source),
        area=Area(max(rows, key=lambda row: row["bucket_us"])["area"]) if rows else Area.QUALITY,
        rate=Rate.of(sums["passed"], sums["passed"] + sums["failed"]),
        failed=sums["failed"],
        url=scored.url,
        failed_url=scored.but(result=State.FAILED).url,
        unscored=[CauseCount(State(c), sums[c], scored.but(result=State(c)).url) for c in CAUSES if sums[c]],
        not_run=max(settled - sum(sums.values()), 0),
        trend=[step["passed"] / total if (total := step["passed"] + step["failed"]) else None for step in steps],
    )
