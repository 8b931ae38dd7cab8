"""The list of traces and its filters, on /traces and on an agent's Traces tab."""

from typing import Any, NamedTuple

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from decimal_web.accounts.access import Caller, Need, needs
from evals.dashboard.overview import outside_window
from evals.dashboard.trace_lines import lines_of
from evals.verdicts import figures
from evals.verdicts.builtins import BUILT_IN_NAMES
from evals.verdicts.filters import Text, TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.models import CheckRollup, TraceRollup
from evals.verdicts.terms import BUILT_IN, SOURCE_LABELS, Area, State, TrainingVerdict
from traces.agents.models import Agent

TRACES_ON_A_PAGE = 50
MOST_CHOICES = 500
LABELS = {
    "agent_name": "Agent",
    "compat_status": "Training verdict",
    "machine_verdict": "Verdict without labels",
    "result": "Result of the check",
    "source": "Source of the check",
    "area_result": "Result in the area",
    "session_id": "Conversation",
    "parent_trace_id": "Parent",
    "manifest_id": "Manifest",
}


class ListQuery(TraceFilter, kw_only=True):
    cursor: Text | None = None


class DialogQuery(TraceFilter, kw_only=True):
    tab: Text | None = None


class Choice(NamedTuple):
    """One field of the filter, as a select."""

    name: str
    label: str
    value: str
    options: dict[str, str]


@needs(Need.READ)
def trace_list(request: HttpRequest, caller: Caller, query: ListQuery) -> HttpResponse:
    return render(request, "dashboard/traces.html", list_context(caller, query))


def list_context(caller: Caller, query: ListQuery, agent: Agent | None = None) -> dict[str, Any]:
    """On an agent's tab, the agent is no filter that could be changed."""
    scope = query.but()
    listing = TraceList(caller.workspace_id, scope)
    traces, next_cursor = listing.page(TRACES_ON_A_PAGE, query.cursor)
    names = Agent.objects.filter(workspace_id=caller.workspace_id).order_by("name").values_list("name", flat=True)
    options = ({} if agent else {"agent_name": {name: name for name in names[:MOST_CHOICES]}}) | {
        "verdict": _words("fail", "review", "pass", "unevaluated", "evaluated"),
        "status": _words("error", "success", "degraded", "running", "partial"),
    }
    others = _fields_but(scope, *options, "agent_name", "q", "days")
    choices = _choices(scope, options)
    return {
        "agent": agent,
        "query": query,
        "scope": scope,
        "list_query": scope.query_string,
        "lines": lines_of(traces, scope.area),
        "count": listing.count(),
        "outside": outside_window(caller.workspace_id, scope, len(traces)) if scope.days else None,
        "next_cursor": next_cursor,
        "choices": choices,
        "others": others,
        "is_narrowed": others or scope.q or query.cursor or any(choice.value for choice in choices),
        "has_training": any(trace.compat_status for trace in traces),
        "chips": [(_chip(name, value), name) for name, value in others.items()],
    }


@needs(Need.READ)
def filter_dialog(request: HttpRequest, caller: Caller, query: DialogQuery) -> HttpResponse:
    """The filters whose choices come from the traces, and the rarer ones."""
    window = TraceFilter(agent_name=query.agent_name, days=query.days)

    def seen(model: type[TraceRollup] | type[CheckRollup], column: str) -> dict[str, str]:
        rollups = figures.rollups_in(model, caller.workspace_id, window).exclude(**{column: ""})
        return {value: value for value in sorted(rollups.values_list(column, flat=True).distinct()[:MOST_CHOICES])}

    options = {
        "check": seen(CheckRollup, "name") | {name: name for name in BUILT_IN_NAMES},
        "result": {str(state): state.label.capitalize() for state in State},
        "source": {source: SOURCE_LABELS.get(source, source) for source in (*seen(CheckRollup, "source"), BUILT_IN)},
        "marked": _words("failure", "disputed", "incomplete"),
        "area": {str(area): area.label for area in Area},
        "area_result": _words("failed", "passed"),
        "environment": seen(TraceRollup, "environment"),
        "version": seen(TraceRollup, "version"),
        "kind": _words("production", "evaluation"),
        "compat_status": _words(*TrainingVerdict),
    }
    kept = _fields_but(query.but(), *options, "since", "until") | {"days": query.days}
    if query.tab:
        kept["tab"] = query.tab
    return render(
        request, "dashboard/filters.html", {"query": query, "choices": _choices(query, options), "kept": kept}
    )


def _fields_but(scope: TraceFilter, *names: str) -> dict[str, Any]:
    return {name: value for name, value in msgspec.to_builtins(scope).items() if name not in names}


def _words(*words: str) -> dict[str, str]:
    return {str(word): word.capitalize() for word in words}


def _label(name: str) -> str:
    return LABELS.get(name, name.capitalize())


def _chip(name: str, value: object) -> str:
    return "One failure group" if name == "failure_group" else f"{_label(name)}: {value}"


def _choices(scope: TraceFilter, options: dict[str, dict[str, str]]) -> list[Choice]:
    """A value from the URL is always among the options, so that sending the form does not drop it."""
    values = {name: str(getattr(scope, name) or "") for name in options}
    return [
        Choice(
            name,
            _label(name),
            value,
            options[name] if value in ("", *options[name]) else {value: value} | options[name],
        )
        for name, value in values.items()
    ]
