"""What the command palette offers for the text typed so far."""

import re
from collections.abc import Iterator

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from decimal_web.accounts.access import Caller, Need, needs
from evals.dashboard.navigation import PALETTE, Destination
from evals.verdicts.filters import Text, TraceFilter
from evals.verdicts.listing import TraceList
from traces.agents.lookup import agent_url
from traces.agents.models import Agent

MOST_AGENTS = 8
MOST_TRACES = 5
_TRACE_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]{0,28}", re.IGNORECASE)


class Typed(msgspec.Struct):
    q: Text = ""


@needs(Need.READ)
def entries(request: HttpRequest, caller: Caller, query: Typed) -> HttpResponse:
    return render(request, "dashboard/palette.html", {"entries": _entries(caller.workspace_id, query.q.strip())})


def _entries(workspace_id: int, text: str) -> Iterator[Destination]:
    if _TRACE_ID.fullmatch(text):
        yield Destination(f"Open trace {text}", f"/traces/{text}", "list-tree", "Trace")
    part = text.casefold()
    named = [page for page in PALETTE if part in page.label.casefold()]
    yield from sorted(named, key=lambda page: not page.label.casefold().startswith(part))
    names = Agent.objects.filter(workspace_id=workspace_id).values_list("name", flat=True)
    for name in sorted((name for name in names if part in name.casefold()), key=lambda n: (len(n), n))[:MOST_AGENTS]:
        yield Destination(name, agent_url(name), "bot", "Agent")
    yield from (page for page in PALETTE if part in page.note.casefold() and page not in named)
    if text:
        search = TraceFilter(q=text)
        yield Destination(f"Search traces for “{text}”", search.url, "search")
        for trace in TraceList(workspace_id, search).page(MOST_TRACES).traces:
            url = f"{trace.get_absolute_url()}?{search.query_string}"
            yield Destination(trace.input_preview or trace.public_id, url, "list-tree", trace.agent.name)
