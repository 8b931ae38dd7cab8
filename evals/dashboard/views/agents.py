"""The list of agents, and an agent's tabs."""

from typing import Annotated, Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.params import from_fields
from evals.dashboard.activity import activity_charts, activity_of, agent_lines
from evals.dashboard.checks import check_figures, trend_chart
from evals.dashboard.overview import verdict_figures
from evals.dashboard.scopes import FigureScope
from evals.dashboard.trace_lines import recent_failures
from evals.dashboard.views.lists import ListQuery, list_context
from evals.verdicts.filters import Text, TraceFilter
from traces.agents.api.setup import NewAgent, create_agent
from traces.agents.lookup import agent_url, find_agent, name_in_url
from traces.agents.models import Agent

AGENTS_ON_A_PAGE = 50
TABS = {
    "home": "Home",
    "traces": "Traces",
    "evals": "Evals",
    "versions": "Versions",
    "runs": "Runs",
    "prompt": "Prompt and skills",
}
CLIENTS_NAMES = {"manifests": "versions"}  # In the links that the client prints.


class AgentsQuery(FigureScope, kw_only=True):
    name: Text = ""
    offset: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)] = 0


class TabQuery(FigureScope, kw_only=True):
    tab: Text = "home"


@needs(Need.READ)
def agent_list(request: HttpRequest, caller: Caller, query: AgentsQuery) -> HttpResponse:
    page = slice(query.offset, query.offset + AGENTS_ON_A_PAGE)
    lines, count = agent_lines(caller.workspace_id, query.traces.but(kind="production"), query.name, page)
    context = {"query": query, "window": query.query_string, "lines": lines, "count": count, "limit": AGENTS_ON_A_PAGE}
    return render(request, "dashboard/agents.html", context)


@needs(Need.WRITE)
def add_agent(caller: Caller, form: NewAgent) -> HttpResponse:
    create_agent(caller, form)
    return redirect(agent_url(form.agent_name, "prompt"))


@needs(Need.READ)
def agent_page(request: HttpRequest, caller: Caller, name: str, query: TabQuery) -> HttpResponse:
    """An agent's exact name comes before the two addresses that the client prints."""
    name = name_in_url(name)
    is_clients_address = name == "new" or name.endswith("/prompt")
    if is_clients_address and not Agent.objects.filter(workspace_id=caller.workspace_id, name=name).exists():
        if name == "new":
            return render(request, "dashboard/new_agent.html")
        return redirect(agent_url(name.removesuffix("/prompt"), "prompt"))

    agent, scope = find_agent(caller.workspace_id, name), query.traces.but(agent_name=name)
    tab = query.tab if query.tab in TABS else CLIENTS_NAMES.get(query.tab, "home")
    context: dict[str, Any] = {"agent": agent, "scope": scope, "query": query, "tab": tab, "tabs": TABS}
    if tab == "home":
        context |= _home(agent, scope.but(kind="production"))
    elif tab == "evals":
        context |= _evals(agent, scope)
    elif tab == "traces":
        wanted = msgspec.structs.replace(from_fields(request.GET, ListQuery), agent_name=name, days=query.days)
        context |= list_context(caller, wanted, agent)
    return render(request, "dashboard/agent.html", context)


def _home(agent: Agent, scope: TraceFilter) -> dict[str, Any]:
    activity = activity_of(agent.workspace_id, scope)
    return {"scope": scope, "activity": activity, "charts": activity_charts(agent, scope, activity)}


def _evals(agent: Agent, scope: TraceFilter) -> dict[str, Any]:
    checks = check_figures(agent.workspace_id, scope)
    return {
        "figures": verdict_figures(agent.workspace_id, scope),
        "checks": checks,
        "chart": trend_chart(agent, scope, checks),
        "failures": recent_failures(agent.workspace_id, scope.but(marked="failure")),
    }
