"""One trace, the parts of it that load when opened, and a conversation."""

from typing import Annotated, Any, Literal

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import WORKSPACE_SESSION_KEY, Caller, Need, needs
from decimal_web.accounts.models import Member
from decimal_web.errors import NotFound
from evals.dashboard.trace_lines import lines_of
from evals.dashboard.waterfall import Waterfall
from evals.evaluators.causes import absent_checks
from evals.verdicts.breakdown import breakdown_of
from evals.verdicts.filters import Text, TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.scorecard import scorecards
from traces.bodies import read_record, read_records
from traces.models import Trace
from traces.rows import find_trace

MOST_CALLS = 25
MOST_RELATED = 20
TURNS_ON_A_PAGE = 30


class PartQuery(msgspec.Struct):
    """Of the waterfall, `position` and `stop` are a range of its rows."""

    part: Literal["span", "model_call", "waterfall", "raw"]
    position: Annotated[int, msgspec.Meta(ge=0)] = 0
    stop: Annotated[int, msgspec.Meta(ge=0)] = 0


class ConversationQuery(msgspec.Struct):
    session_id: Text
    cursor: Text | None = None


@needs(Need.READ)
def trace_page(request: HttpRequest, caller: Caller, trace_id: str, query: TraceFilter) -> HttpResponse:
    """`query` is the list that the reader came from."""
    try:
        trace = find_trace(caller.workspace_id, trace_id)
    except NotFound:
        if not _switch_to_its_workspace(request, caller, trace_id):
            raise
        return redirect(request.get_full_path())
    record, [card] = read_record(trace.id), scorecards([trace])
    newer, older = TraceList(caller.workspace_id, query).neighbours(trace)
    parents = Trace.objects.filter(workspace_id=caller.workspace_id, uid=trace.parent_uid).select_related("agent")
    children = TraceFilter(parent_trace_id=trace.public_id)
    later_failures = [call for call in record.tool_calls[MOST_CALLS:] if call.failed]
    context = _about(trace) | {
        "record": record,
        "card": card,
        "breakdown": breakdown_of(card, absent_checks(card)),
        "annotations": trace.annotations.order_by("-id")[:MOST_RELATED],
        "came_from": query,
        "of_agent": TraceFilter(agent_name=trace.agent.name),
        "newer": newer,
        "older": older,
        "tool_calls": record.tool_calls[:MOST_CALLS] + later_failures[:MOST_CALLS],
        "rows": Waterfall(record.spans).opening(),
        "parent": parents.first() if trace.parent_uid else None,
        "children": TraceList(caller.workspace_id, children).page(MOST_RELATED),
        "children_url": children.url,
    }
    return render(request, "dashboard/trace.html", context)


@needs(Need.READ)
def trace_part(request: HttpRequest, caller: Caller, trace_id: str, query: PartQuery) -> HttpResponse:
    trace = find_trace(caller.workspace_id, trace_id)
    record = read_record(trace.id)
    context = _about(trace) | {"record": record}
    if query.part == "waterfall":
        context["rows"] = Waterfall(record.spans).fill(query.position, query.stop or len(record.spans))
    elif query.part != "raw":
        items = record.spans if query.part == "span" else record.llm_calls
        if query.position >= len(items):
            raise NotFound("The trace has changed since this page was loaded. Reload it.")
        context["item"] = items[query.position]
    if query.part == "model_call":
        context["replies"] = [record.llm_calls[query.position].reply]
    return render(request, f"dashboard/trace/{query.part}.html", context)


@needs(Need.READ)
def conversation_page(request: HttpRequest, caller: Caller, query: ConversationQuery) -> HttpResponse:
    scope = TraceFilter(session_id=query.session_id)
    listing = TraceList(caller.workspace_id, scope)
    traces, earlier = listing.page(TURNS_ON_A_PAGE, query.cursor)
    if not traces:
        raise NotFound(f"There is no conversation {query.session_id!r}.")
    texts = {key: (record.input, record.output) for key, record in read_records([trace.id for trace in traces])}
    turns = [(line, *texts[line.trace.id]) for line in lines_of(traces[::-1]) if line.trace.id in texts]
    context = {"query": query, "scope": scope, "count": listing.count(), "turns": turns, "earlier": earlier}
    return render(request, "dashboard/conversation.html", context)


def _about(trace: Trace) -> dict[str, Any]:
    url = trace.get_absolute_url()
    return {"trace": trace, "part_url": f"{url}/part?part=", "json_url": f"/api/v1{url}"}


def _switch_to_its_workspace(request: HttpRequest, caller: Caller, trace_id: str) -> bool:
    """The links that the client prints do not name a workspace."""
    for member in Member.objects.filter(user_id=caller.user_id or 0).exclude(workspace_id=caller.workspace_id):
        try:
            find_trace(member.workspace_id, trace_id)
        except NotFound:
            continue
        request.session[WORKSPACE_SESSION_KEY] = member.workspace_id
        return True
    return False
