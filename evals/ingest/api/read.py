"""The routes that read traces, and figures about them."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from django.db.models import OuterRef, Subquery

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Limit, Offset
from decimal_web.api.schema import documents
from decimal_web.clock import to_datetime_or_none
from evals.ingest.api.shapes import TraceDetail, TraceSummary, trace_detail
from evals.verdicts import figures
from evals.verdicts.counters import MILLION, TRACE_COLUMNS
from evals.verdicts.filters import Text, TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.models import TraceRollup
from evals.verdicts.rates import Rate
from evals.verdicts.scorecard import scorecards
from traces.agents.models import Agent
from traces.bodies import read_record
from traces.models import Trace
from traces.rows import find_trace


class TraceListQuery(TraceFilter, kw_only=True):
    limit: Limit = 50
    offset: Offset = 0
    cursor: Annotated[Text | None, msgspec.Meta(description="An earlier page's `next_cursor`.")] = None


class TraceListReply(msgspec.Struct):
    traces: list[TraceSummary]
    total: int
    total_is_exact: bool
    limit: int
    offset: int
    next_cursor: str | None


class StatsQuery(msgspec.Struct):
    agent_name: Text | None = None
    days: Annotated[int, msgspec.Meta(ge=0, le=3650)] = 0
    kind: Literal["production", "evaluation"] | None = None
    environment: Text | None = None
    version: Text | None = None


class TraceStats(msgspec.Struct):
    total_traces: int
    success_count: int
    error_count: int
    open_count: int
    avg_latency_ms: float | None
    input_tokens: int
    output_tokens: int
    total_tokens: int
    cost_usd: float | None
    traces_with_known_cost: int


class EvalStats(msgspec.Struct):
    total_traces: int
    total_evaluated: int
    pass_rate: float | None
    pass_rate_low: float | None
    pass_rate_high: float | None
    verdict_breakdown: dict[str, int]
    unevaluated: int
    disputed: int
    incomplete: int
    errored: int
    avg_quality: float | None


class AgentListQuery(msgspec.Struct):
    limit: Limit | None = None
    offset: Offset = 0


class AgentSummary(msgspec.Struct):
    """An `ingest` key is told only the name."""

    agent_name: str
    trace_count: int | None = None
    unevaluated_count: int | None = None
    last_trace_at: datetime | None = None


class AgentListReply(msgspec.Struct):
    agents: list[AgentSummary]
    total: int


@needs(Need.READ)
def list_traces(caller: Caller, query: TraceListQuery) -> TraceListReply:
    """List traces, newest first. Under a search or several filters, `total` stops at 10,000."""
    listing = TraceList(caller.workspace_id, query)
    page = listing.page(query.limit, query.cursor, query.offset)
    total = listing.count()
    summaries = [TraceSummary.of(card) for card in scorecards(page.traces)]
    return TraceListReply(summaries, total.number, total.exact, query.limit, query.offset, page.next_cursor)


@needs(Need.READ)
@documents(reply=TraceDetail)
def get_trace(caller: Caller, trace_id: str) -> dict[str, Any]:
    """One trace, whole. The beginning of its id is enough."""
    row = find_trace(caller.workspace_id, trace_id)
    return trace_detail(scorecards([row])[0], read_record(row.id))


@needs(Need.READ)
def trace_stats(caller: Caller, query: StatsQuery) -> TraceStats:
    """Volume, errors, latency, tokens and cost."""
    sums = _totals(caller, query)
    return TraceStats(
        total_traces=sums["traces"],
        success_count=sums["succeeded"],
        error_count=sums["errored"],
        open_count=sums["traces"] - sums["settled"],
        avg_latency_ms=sums["latency_ms"] / sums["timed"] if sums["timed"] else None,
        input_tokens=sums["input_tokens"],
        output_tokens=sums["output_tokens"],
        total_tokens=sums["input_tokens"] + sums["output_tokens"],
        cost_usd=sums["cost_nanos"] / 1e9 if sums["costed"] else None,
        traces_with_known_cost=sums["costed"],
    )


@needs(Need.READ)
def eval_stats(caller: Caller, query: StatsQuery) -> EvalStats:
    """The pass rate, from 0 to 1, and the count of each verdict."""
    sums = _totals(caller, query)
    rate = Rate.of(sums["passed"], sums["traces"] - sums["unevaluated"])
    graded = sums["machine_evaluated"]
    return EvalStats(
        total_traces=sums["traces"],
        total_evaluated=rate.total,
        pass_rate=rate.rate,
        pass_rate_low=rate.low,
        pass_rate_high=rate.high,
        verdict_breakdown={"pass": sums["passed"], "fail": sums["failed"], "review": sums["review"]},
        unevaluated=sums["unevaluated"],
        disputed=sums["disputed"],
        incomplete=sums["incomplete"],
        errored=sums["errored"],
        avg_quality=round(sums["quality_millionths"] / MILLION / graded, 6) if graded else None,
    )


@needs(Need.LOOK_UP)
def list_agents(caller: Caller, query: AgentListQuery) -> AgentListReply:
    """List agents by name."""
    agents = Agent.objects.filter(workspace_id=caller.workspace_id).order_by("name")
    wanted = slice(query.offset, query.offset + query.limit if query.limit else None)
    if not caller.can(Need.READ):
        return AgentListReply([AgentSummary(agent.name) for agent in agents[wanted]], agents.count())
    rollups = figures.rollups_in(TraceRollup, caller.workspace_id, TraceFilter())
    sums = figures.totals_by(rollups, ["agent_id"], ["traces", "unevaluated"])
    counts = {row["agent_id"]: (row["traces"], row["unevaluated"]) for row in sums}
    latest = Subquery(Trace.objects.filter(agent_id=OuterRef("id")).order_by("-start_us").values("start_us")[:1])
    summaries = [
        AgentSummary(name, *counts.get(agent_id, (0, 0)), to_datetime_or_none(latest_us))
        for agent_id, name, latest_us in agents.values_list("id", "name", latest)[wanted]
    ]
    return AgentListReply(summaries, agents.count())


def _totals(caller: Caller, query: StatsQuery) -> dict[str, int]:
    scope = TraceFilter(**msgspec.structs.asdict(query))
    return figures.totals(figures.rollups_in(TraceRollup, caller.workspace_id, scope), TRACE_COLUMNS)
