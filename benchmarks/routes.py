"""Gives a large workspace one of everything, and finds addresses for every route that can be read."""

import time
from urllib.parse import urlencode

from msgspec import inspect as types

from tests.support.programs import wait_for

PATIENCE_SECONDS = 600


def slowest_addresses(server):
    """For each route that gives a page or JSON, the slowest of its addresses. Downloads are left out."""

    def milliseconds_for(address):
        began = time.perf_counter()
        with server.browser.stream("GET", address) as reply:
            if reply.status_code != 200 or "Content-Disposition" in reply.headers:
                return None
            reply.read()
        return (time.perf_counter() - began) * 1000

    by_route = server.call(f"{__name__}.addresses", server.call(f"{__name__}.furnished", server.workspace_id))
    slowest = []
    for candidates in by_route.values():
        if times := {address: milliseconds_for(address) for address in candidates if milliseconds_for(address)}:
            slowest.append(max(times, key=times.get))
    print(f"  ({len(slowest)} of {len(by_route)} routes, from {sum(map(len, by_route.values()))} addresses)")
    return slowest


def furnished(workspace_id):
    """This and `addresses` run beside the server, with its settings."""
    from decimal_web.accounts.models import Workspace
    from decimal_web.jobs.models import Job
    from evals.evaluators.models import Owed
    from tests.conftest import Api
    from tests.furnishing import furnish
    from traces.agents.models import Agent

    def wait_for_worker():
        running = Job.objects.filter(state=Job.State.RUNNING)
        wait_for(lambda: not (running.exists() or Owed.objects.exists()), PATIENCE_SECONDS)

    workspace = Workspace.objects.get(id=workspace_id)
    # One that is not furnished yet, and that the OTLP load does not reach: its judge would be part of the timing.
    agent = Agent.objects.filter(workspace=workspace, current_version=None).latest("name")
    return furnish(Api(workspace), workspace, wait_for_worker, agent.name)


def addresses(values):
    from decimal_web.params import hints_of
    from tests.test_every_route import address, guarded, least

    found = {}
    for route, method, handler in guarded():
        if method == "get":
            fields = getattr(types.type_info(hints_of(handler).get("query", dict)), "fields", ())
            needed = {f.encode_name: values.get(f.name) or least(f.type, values) for f in fields if f.required}
            extras = [{}, *({field.encode_name: value} for field in fields for value in choices(field, values))]
            queries = dict.fromkeys(urlencode(needed | extra, doseq=True) for extra in extras)
            found[route] = [f"{address(route, values)}?{query}".rstrip("?") for query in queries]
    return found


def choices(field, values):
    """Each value of a field that has few, all time for a window, and else the workspace's own."""
    kind = field.type
    while isinstance(kind, types.Metadata | types.UnionType):
        kind = kind.type if isinstance(kind, types.Metadata) else kind.types[0]
    if isinstance(kind, types.LiteralType):
        return kind.values
    if isinstance(kind, types.EnumType):
        return [member.value for member in kind.cls]
    known = {"days": 0, "q": "refund"} | values
    return [known[field.name]] if field.name in known else []
