"""Walks every URL, so that a new route cannot be forgotten."""

import html
import json
import re
from functools import partial
from urllib.parse import quote, urlencode

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import get_resolver
from msgspec import inspect as types

from decimal_web.accounts.models import Member, Role, Workspace
from decimal_web.params import hints_of
from tests.conftest import Api
from tests.furnishing import furnish

PUBLIC = {"api/docs", "api/v1/openapi.json", "healthz", "readyz", "login", "logout", "link/<str:token>"}
# All that a viewer may post, and all that an ingest key may read or send.
VIEWERS_POST = {"settings/password", "workspaces/switch", "api/v1/skills/route", "api/v1/skills/sync"}
INGEST_READS = r"api/(public/projects|v1/(auth/verify|agents(/<\S+>/(prompt|skills).*)?|manifests.*|skills.*))"
INGEST_SENDS = (
    r"v1/.*|api/public/.*|api/v1/(agents(/<\S+>/skills/<\S+>)?|manifests|evaluators/register|skills/(route|sync)"
    r"|traces(/batch|/import|/import-bulk|/<\S+>/(eval-scores|annotations))?)"
)
# These look nothing up: the client's unasked call is ignored for an unknown skill, and the page only redirects.
NOT_404 = {("post", "api/v1/agents/<name:agent_name>/skills/<str:skill>"), ("get", "agents/<name:agent_name>/prompt")}
TEXT = "zq7\"'><img src=x onerror=alert(1)>{{ request.path }}{% widthratio 7 1 1002 %}{% now 'Y' %}<c-notice>=1+1"


def routes(patterns=None, prefix=""):
    for pattern in patterns or get_resolver().url_patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern), pattern.callback


def guarded():
    """(route, method, handler) for all that is not public. A view that was routed another way fails here."""
    return [(route, *pair) for route, view in routes() if route not in PUBLIC for pair in view.handlers.items()]


def is_api(route):
    return route.startswith(("api/", "v1/"))


def address(route, values):
    return "/" + re.sub(r"<\w+:(\w+)>", lambda name: quote(str(values[name[1]]), safe=""), route)


def least(kind, values):
    """The least value that passes as this type, with the workspace's own ids and names where they fit."""
    match kind:
        case types.StructType():
            wanted = [field for field in kind.fields if field.required or field.name in values]
            return {field.encode_name: values.get(field.name) or least(field.type, values) for field in wanted}
        case types.Metadata():
            return least(kind.type, values)
        case types.UnionType():
            return least(kind.types[0], values)
        case types.ListType():
            return [least(kind.item_type, values)]
        case types.LiteralType():
            return kind.values[0]
        case types.EnumType():
            return next(iter(kind.cls)).value
    return {types.StrType: "x", types.IntType: 1, types.FloatType: 1, types.BoolType: True}.get(type(kind), {})


def ask(client, route, method, handler, values):
    """Whatever it changes is undone."""
    hints = hints_of(handler)
    given = {name: least(types.type_info(hints[name]), values) for name in ("query", "form", "body") if name in hints}
    url = f"{address(route, values)}?{urlencode(given.get('query', {}), doseq=True)}"
    form = urlencode(given.get("form", {}), doseq=True), "application/x-www-form-urlencoded"
    with transaction.atomic():
        body = (json.dumps(given.get("body", {})), "application/json") if is_api(route) else form
        reply = client.generic(method.upper(), url, *body)
        reply.body = reply.getvalue().decode(errors="replace")
        transaction.set_rollback(True)
    return reply


def member_of(workspace, role):
    user = User.objects.create_user(f"{role}@{workspace.slug}.example.com")
    Member.objects.create(workspace=workspace, user=user, role=role)
    (client := Client()).force_login(user)
    return client


@pytest.fixture
def values(api, workspace, signed_in, work, judge):
    return furnish(api, workspace, work, TEXT)


def test_every_route_refuses_a_stranger_too_low_a_role_and_another_workspace(values, workspace):
    members = {role: member_of(workspace, role) for role in (Role.VIEWER, Role.EDITOR)}
    keys = {role: Api(workspace, role) for role in Role}
    other = Workspace.objects.create(name="Other", slug="other")
    outsiders = (member_of(other, Role.ADMIN), Api(other))
    wrong_key = Client(headers={"Authorization": "Bearer dai_sk_wrong"})

    faults = []
    for route, method, handler in guarded():
        call = partial(ask, route=route, method=method, handler=handler, values=values)
        for stranger in (Client(), wrong_key if is_api(route) else keys[Role.ADMIN]):
            reply = call(stranger)
            assert reply.status_code == 401 if is_api(route) else reply.url.startswith("/login"), (method, route)

        for role, client in (*members.items(), *(keys.items() if is_api(route) else ())):
            if role not in handler.need.value:
                assert call(client).status_code == 403, (role, method, route)

        outsider = outsiders[is_api(route)]
        if "<" in route:
            if (status := call(outsider).status_code) != 404 and (method, route) not in NOT_404:
                faults.append((method, route, status))
        elif method == "get":  # Asked with the workspace's ids, but not its text, which a page may repeat.
            reply = call(outsider, values={name: value for name, value in values.items() if value != TEXT})
            if "zq7" in reply.body or reply.status_code >= 500:
                faults.append((method, route, reply.status_code))
    assert not faults, str(faults)


def test_the_roles_reach_no_further_than_the_docs_say():
    for route, method, handler in guarded():
        if Role.VIEWER in handler.need.value and method != "get":
            assert route in VIEWERS_POST
        if Role.INGEST in handler.need.value:
            assert re.fullmatch(INGEST_READS if method == "get" else INGEST_SENDS, route), (method, route)


def test_users_text_stays_text_on_every_page(values, signed_in):
    pages = [(route, handler) for route, method, handler in guarded() if method == "get" and not is_api(route)]
    replies = {route: ask(signed_in, route, "get", handler, values) for route, handler in pages}
    for tab in ("home", "traces", "evals", "versions", "runs", "prompt"):
        replies[tab] = signed_in.get(address("agents/<name:agent_name>", values), {"tab": tab})
    showing = 0
    for route, reply in replies.items():
        assert reply.status_code < 500, route
        if reply["Content-Type"].startswith("text/html"):
            assert "<img src=x" not in reply.text, route
            assert "7014" not in re.sub(r"[\w-]{8,}", "", reply.text), route
            assert "zq7&amp;quot;" not in reply.text, f"{route} escapes twice"
            showing += TEXT in html.unescape(reply.text)
    assert showing > 25
