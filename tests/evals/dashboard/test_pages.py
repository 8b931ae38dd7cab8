import re
from datetime import timedelta
from html import unescape
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from decimal_web.accounts.models import Member, Role, Workspace
from tests.conftest import Api
from tests.traces_for_tests import sdk_sample, send
from traces.agents.lookup import agent_url

MARKUP = "<img src=x onerror=alert(1)>"
TABS = ("home", "traces", "evals", "versions", "runs", "prompt")


def shown(client, url):
    reply = client.get(url, follow=True)
    assert reply.status_code == 200, url
    return reply.text


def link(text, rel):
    return unescape(re.search(rf'href="([^"]*)" rel="{rel}"', text)[1])


@pytest.mark.parametrize("name", [f"a/b #?%2F {MARKUP}", "new", "x/prompt", "客服\n2"])
def test_every_page_shows_odd_text_as_text(api, signed_in, name):
    odd = {"user_input_preview": f"{MARKUP}\0", "session_id": MARKUP, "error_message": MARKUP, "status": "error"}
    trace_id = send(api, agent_name=name, scores={MARKUP: 0}, **odd)
    encoded = agent_url(name).removeprefix("/agents/")
    pages = [
        *("/", "/evaluate?days=0", "/evaluate?days=1", "/agents", "/traces", "/traces/filters", "/palette?q=img"),
        *(f"/traces/{trace_id}", f"/traces/{trace_id}/part?part=raw", f"/conversations?session_id={MARKUP}"),
        *(f"/evaluate/cell?area=quality&agent_name={encoded}", f"/traces?q={MARKUP}&check={MARKUP}"),
        *(agent_url(name, tab) for tab in TABS),
    ]
    for page in pages:
        assert MARKUP not in shown(signed_in, page), page
    assert "Mean latency" in shown(signed_in, agent_url(name))


def test_the_addresses_that_the_client_prints(api, signed_in):
    trace_id = send(api)
    assert signed_in.get("/agents/support/prompt").url == "/agents/support?tab=prompt"
    assert signed_in.get("/agents/support?tab=manifests").context["tab"] == "versions"
    assert "Create a key" in shown(signed_in, "/agents/new")
    assert trace_id in shown(signed_in, f"/traces/{trace_id[:8]}")
    assert signed_in.get("/agents/nobody").status_code == 404
    assert signed_in.post("/agents", {"agent_name": "a/b"}).url == "/agents/a%2Fb?tab=prompt"


def test_a_list_pages_and_a_trace_knows_its_neighbours_in_it(api, signed_in, monkeypatch):
    monkeypatch.setattr("evals.dashboard.views.lists.TRACES_ON_A_PAGE", 2)
    ids = [send(api, age=timedelta(minutes=minutes), scores={"tone": minutes % 2}) for minutes in range(2, 7)]
    first = shown(signed_in, "/traces?verdict=fail")
    assert "3 traces" in first
    assert [trace_id in first for trace_id in ids] == [True, False, True, False, False]
    assert ids[4] in shown(signed_in, link(first, "next"))
    middle = shown(signed_in, f"/traces/{ids[2]}?verdict=fail")
    assert [link(middle, "prev"), link(middle, "next")] == [f"/traces/{ids[n]}?verdict=fail" for n in (0, 4)]


def test_search_on_the_list_and_in_the_palette(api, signed_in):
    found, other = send(api, user_input_preview="Refund order Z77"), send(api)
    for page in ("/traces?q=z77", "/palette?q=z77"):
        text = shown(signed_in, page)
        assert (found in text, other in text) == (True, False)


def test_a_link_to_a_trace_switches_only_to_the_members_own_workspace(signed_in):
    other = Workspace.objects.create(name="Other", slug="other")
    trace_id = send(Api(other))
    assert signed_in.get(f"/traces/{trace_id}").status_code == 404
    Member.objects.create(workspace=other, user=Member.objects.get().user, role=Role.VIEWER)
    assert "Delete trace" not in shown(signed_in, f"/traces/{trace_id}")
    assert "+ Add" not in shown(signed_in, "/evaluate")


def test_a_conversation_reads_in_order_and_sub_agents_link_both_ways(api, signed_in):
    parent = send(api, session_id="s/1", user_input_preview="First turn", age=timedelta(minutes=9))
    child = send(api, session_id="s/1", user_input_preview="Second turn", parent_trace_id=parent, agent_name="helper")
    thread = shown(signed_in, "/conversations?session_id=s/1")
    assert thread.index("First turn") < thread.index("Second turn")
    assert f'href="/traces/{child}">helper' in shown(signed_in, f"/traces/{parent}")
    assert f'href="/traces/{parent}">support' in shown(signed_in, f"/traces/{child}")


def test_the_parts_of_a_trace_load(api, signed_in):
    trace_id = api.post("traces", sdk_sample("trace-langchain")).json()["id"]
    part = f"/traces/{trace_id}/part?part="
    assert "Started" in shown(signed_in, f"{part}span")
    assert "Assistant" in shown(signed_in, f"{part}model_call")
    assert "<rect" in shown(signed_in, f"{part}waterfall")
    assert signed_in.get(f"{part}span&position=999").status_code == 404


def test_huge_texts_and_span_trees_are_bounded(api, signed_in):
    spans = [{"id": str(uuid4()), "name": "step"} for _ in range(1000)]
    output = f"data:image/png;base64,{'QUJD' * 300_000} {'word ' * 200_000}"
    text = shown(signed_in, f"/traces/{send(api, final_output=output, final_output_preview=None, spans=spans)}")
    assert "[base64 data, 878.9" in text
    assert "Open the whole text" in text
    assert "Show 200 of 900 more spans" in text
    assert len(text) < 300_000


@pytest.mark.parametrize("page", ["/evaluate", "/agents", "/traces"])
def test_queries_do_not_grow_with_the_rows(api, signed_in, page):
    def queries_with(*agents):
        for agent in agents:
            send(api, agent_name=agent, scores={"tone": 0})
        with CaptureQueriesContext(connection) as queries:
            shown(signed_in, page)
        return len(queries)

    assert queries_with("a", "b") == queries_with(*"cdefgh")


def test_a_refresh_keeps_the_order_of_the_matrix(api, signed_in):
    send(api, agent_name="first", scores={"tone": 0})
    send(api, agent_name="second", scores={"tone": 1})
    refresh = unescape(re.search(r'hx-get="(\?[^"]*row=[^"]*)"', shown(signed_in, "/evaluate"))[1])
    send(api, agent_name="first", scores={"tone": 1})
    for _ in range(9):
        send(api, agent_name="second", scores={"tone": 0})
    orders = [signed_in.get(f"/evaluate{query}").context["figures"].coverage.rows for query in (refresh, "")]
    assert [rows[0].agent_name for rows in orders] == ["first", "second"]


def test_the_sample_button_switches_to_a_workspace_of_its_own(workspace, signed_in):
    assert "Load sample data" in shown(signed_in, "/evaluate")
    page = signed_in.post("/welcome/samples", follow=True)
    assert page.context["workspace"].is_sample
    assert "Loading the sample data" in page.text


@pytest.mark.parametrize("moment", ["1970-01-01T00:00:00Z", "2199-12-31T23:59:59Z"])
def test_no_time_breaks_a_page(api, signed_in, settings, moment):
    settings.TIME_ZONE = "America/New_York"
    times = {"started_at": moment, "ended_at": moment}
    trace_id = send(api, scores={"tone": 0}, spans=[{"id": str(uuid4()), "name": "step"} | times], **times)
    assert trace_id in shown(signed_in, "/traces")
    pages = (
        f"/traces/{trace_id}",
        f"/traces/{trace_id}/part?part=span",
        "/traces/filters?until=9999-12-31T23:59:59-05:00",
    )
    for page in (*pages, "/evaluate?days=0", "/agents/support?days=0", "/agents/support?tab=evals&days=0"):
        shown(signed_in, page)


def test_a_list_of_an_unknown_agent_offers_to_clear_the_filter(api, signed_in):
    send(api)
    assert "Clear the filters" in shown(signed_in, "/traces?agent_name=nobody")


def test_the_sample_workspace_leads_back_to_ones_own(signed_in, workspace):
    page = signed_in.post("/welcome/samples", follow=True).text
    assert re.search(rf'value="{workspace.id}"[^>]*>Back to your own workspace', page)


def test_the_pager_keeps_the_filters_and_leads_both_ways(api, signed_in):
    for name in "abc":
        send(api, agent_name=name)
    first = shown(signed_in, "/evaluate?days=0&limit=1&row=1")
    assert link(first, "next") == "/evaluate?days=0&limit=1&offset=1" and "First page" not in first
    assert "First page" in shown(signed_in, link(first, "next"))
    last = shown(signed_in, "/evaluate?days=0&limit=1&offset=2")
    assert link(last, "prev") == link(first, "next") and "Agents 3–3 of 3" in last and 'rel="next"' not in last
    assert 'class="pager"' not in shown(signed_in, "/evaluate?offset=0")  # As the page's own refresh asks.


def test_the_palette_puts_first_the_page_that_begins_as_typed(signed_in):
    assert re.findall(r'href="([^"]*)"', shown(signed_in, "/palette?q=s"))[:2] == ["/skills", "/settings"]
