"""Volume, errors, latency, tokens and cost of production traces: the Home tab and the list of agents."""

from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from evals.dashboard.checks import version_changes
from evals.dashboard.coverage import pass_rate, worst_first
from evals.dashboard.overview import outside_window
from evals.dashboard.timeline import Timeline
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import TraceRollup
from evals.verdicts.rates import Rate
from traces.agents.models import Agent

COLUMNS = (
    *("traces", "errored", "passed", "failed", "review"),
    *("timed", "latency_ms", "input_tokens", "output_tokens", "costed", "cost_nanos"),
)


class Usage(msgspec.Struct):
    """`cost_usd` adds up the `costed` traces, whose models have a known price. With none it is null."""

    traces: int
    errored: int
    error_share: float | None
    pass_rate: Rate
    mean_latency_ms: float | None
    input_tokens: int
    output_tokens: int
    total_tokens: int
    costed: int
    cost_usd: float | None


class Activity(msgspec.Struct):
    total: Usage
    outside_window: int | None
    steps: list[datetime]
    over_time: list[Usage]


class AgentLine(NamedTuple):
    name: str
    usage: Usage
    traces_url: str


def activity_of(workspace_id: int, scope: TraceFilter) -> Activity:
    rows = figures.totals_by(figures.rollups_in(TraceRollup, workspace_id, scope), ["bucket_us"], COLUMNS)
    timeline = Timeline(scope, [row["bucket_us"] for row in rows if row["traces"]])
    total = _usage({column: sum(row[column] for row in rows) for column in COLUMNS})
    steps = [_usage(sums) for sums in timeline.sums(rows, COLUMNS)]
    return Activity(total, outside_window(workspace_id, scope, total.traces), timeline.starts, steps)


def agent_lines(workspace_id: int, scope: TraceFilter, name_part: str, page: slice) -> tuple[list[AgentLine], int]:
    """A page of the agents, worst first, and how many there are."""
    rollups = figures.rollups_in(TraceRollup, workspace_id, scope)
    by_id = {row["agent_id"]: row for row in figures.totals_by(rollups, ["agent_id"], COLUMNS)}
    sums = {
        name: by_id.get(agent_id) or dict.fromkeys(COLUMNS, 0)
        for agent_id, name in Agent.objects.filter(workspace_id=workspace_id).values_list("id", "name")
        if name_part.casefold() in name.casefold()
    }
    names = sorted(sums, key=lambda name: (*worst_first(sums[name]), name))
    return [AgentLine(name, _usage(sums[name]), scope.but(agent_name=name).url) for name in names[page]], len(names)


def activity_charts(agent: Agent, scope: TraceFilter, activity: Activity) -> dict[str, dict[str, Any]]:
    """By title, without those for which the traces report nothing."""
    timeline, steps = Timeline.of(scope, activity.steps[0]), activity.over_time
    markers = timeline.markers(version_changes(agent))

    def chart(*series: tuple[str, str, list[Any]], **options: str) -> dict[str, Any]:
        drawn = [{"label": label, "tone": tone, "values": values} for label, tone, values in series]
        return timeline.chart(drawn, markers=markers, **options)

    seconds = [step.mean_latency_ms and step.mean_latency_ms / 1000 for step in steps]
    charts = {
        "Volume and errors": chart(
            ("Errored", "bad", [step.errored for step in steps]),
            ("No error", "accent", [step.traces - step.errored for step in steps]),
            type="bar",
        ),
    }
    if activity.total.mean_latency_ms is not None:
        charts["Mean latency"] = chart(("Mean latency", "accent", seconds), format="seconds")
    if activity.total.total_tokens:
        charts["Tokens"] = chart(
            ("Input", "accent", [step.input_tokens for step in steps]),
            ("Output", "muted", [step.output_tokens for step in steps]),
            type="bar",
        )
    if activity.total.costed:
        charts["Cost"] = chart(("Cost", "accent", [step.cost_usd for step in steps]), type="bar", format="dollars")
    return charts


def _usage(sums: dict[str, int]) -> Usage:
    return Usage(
        traces=sums["traces"],
        errored=sums["errored"],
        error_share=sums["errored"] / sums["traces"] if sums["traces"] else None,
        pass_rate=pass_rate(sums),
        mean_latency_ms=sums["latency_ms"] / sums["timed"] if sums["timed"] else None,
        input_tokens=sums["input_tokens"],
        output_tokens=sums["output_tokens"],
        total_tokens=sums["input_tokens"] + sums["output_tokens"],
        costed=sums["costed"],
        cost_usd=sums["cost_nanos"] / 1e9 if sums["costed"] else None,
    )
