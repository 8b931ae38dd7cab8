"""The Evaluation page, and one cell of its matrix."""

from typing import Annotated

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.htmx import is_htmx
from decimal_web.jobs.models import Job
from evals.dashboard.checks import check_figures, trend_chart
from evals.dashboard.coverage import coverage_of
from evals.dashboard.overview import OverviewQuery, overview_of, verdict_chart, verdict_figures
from evals.dashboard.samples.loading import SUBJECT as SAMPLES
from evals.dashboard.scopes import FigureScope
from evals.dashboard.trace_lines import recent_failures
from evals.verdicts.filters import Text
from evals.verdicts.terms import Area
from traces.agents.lookup import find_agent
from traces.agents.models import Agent

# Comparing two windows looks up every check of every agent. Beyond this many, the page does not wait for it.
MANY_AGENTS = 25


class PageQuery(OverviewQuery, kw_only=True):
    limit: Annotated[int, msgspec.Meta(ge=1, le=100)] = 15
    row: list[int] = []


class CellQuery(FigureScope, kw_only=True):
    agent_name: Text
    area: Area


@needs(Need.READ)
def home() -> HttpResponse:
    return redirect("evaluate")


@needs(Need.READ)
def evaluation_page(request: HttpRequest, caller: Caller, query: PageQuery) -> HttpResponse:
    defers_change = (
        not query.agent_name and Agent.objects.filter(workspace_id=caller.workspace_id).count() > MANY_AGENTS
    )
    overview = overview_of(caller.workspace_id, query, keep_order=query.row, compare=not defers_change)
    loading = Job.objects.filter(workspace_id=caller.workspace_id, subject=SAMPLES, state=Job.State.RUNNING).first()
    if not (overview.coverage.agents or query.agent_name or loading or is_htmx(request)):
        return render(request, "dashboard/welcome.html")
    context = {
        "query": query,
        "scope": query.traces,
        "figures": overview,
        "defers_change": defers_change,
        "chart": verdict_chart(query.traces, overview.over_time),
        "areas": list(Area),
        "loading": loading,
        "is_filling": loading or any(cell.job for row in overview.coverage.rows for cell in row.cells),
    }
    return render(request, f"dashboard/{'evaluation_parts' if is_htmx(request) else 'evaluation'}.html", context)


@needs(Need.READ)
def change_badge(request: HttpRequest, caller: Caller, query: FigureScope) -> HttpResponse:
    return render(request, "dashboard/change.html", {"figures": verdict_figures(caller.workspace_id, query.traces)})


@needs(Need.READ)
def cell_page(request: HttpRequest, caller: Caller, query: CellQuery) -> HttpResponse:
    agent, scope = find_agent(caller.workspace_id, query.agent_name), query.traces
    [row] = coverage_of(caller.workspace_id, scope, slice(0, 1)).rows
    checks = check_figures(caller.workspace_id, scope, query.area)
    failing = scope.but(area=query.area, area_result="failed")
    cell = next(cell for cell in row.cells if cell.area == query.area)
    context = {
        "query": query,
        "agent": agent,
        "scope": scope,
        "cell": cell,
        "checks": checks,
        "chart": trend_chart(agent, scope, checks),
        "failures": recent_failures(caller.workspace_id, failing),
        "failure_count": cell.rate.total - cell.rate.passed,
        "failures_url": failing.url,
    }
    return render(request, "dashboard/cell.html", context)
