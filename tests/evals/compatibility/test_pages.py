import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from tests.manifests_for_tests import manifest, register, run, tool
from tests.traces_for_tests import sent_trace
from traces.agents.models import Agent

TAB = "/agents/support?tab=versions"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def dropped(api):
    """A trace that called a tool which has since been removed."""
    trace_id = run(api, register(api, tools=[tool(MARKUP)], version_label=f"{MARKUP}1"), MARKUP)
    register(api, tools=[], version_label=MARKUP)
    return trace_id


def test_an_agent_without_versions_is_told_how_to_get_them(signed_in, api):
    run(api, None)
    assert "No versions yet" in signed_in.get(TAB).text


def test_the_tab_goes_from_unscored_through_progress_to_the_impact(signed_in, work, dropped):
    assert "have not been held against" in signed_in.get(TAB).text
    assert "<progress" in signed_in.post(f"/compatibility/{Agent.objects.get().id}", follow=True).text
    work()
    html = signed_in.get(TAB).text
    assert "compat_status=drop" in html and "source=compat_engine" in html and MARKUP not in html


def test_a_training_verdict_is_set_and_cleared_on_the_trace_page(signed_in, api, dropped):
    path = f"/traces/{dropped}/training-verdict"
    html = signed_in.post(path, {"target_version": MARKUP, "override_verdict": "keep"}, follow=True).text
    assert "admin@example.com set <strong>keep" in html and "is not in" in html and MARKUP not in html
    signed_in.post(path, {"target_version": MARKUP})
    assert api.get(f"traces/{dropped}").json()["compat_status"] == "drop"


def test_the_tab_takes_no_query_for_each_version(signed_in, api, dropped):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            signed_in.get(TAB)
        return len(captured)

    few = queries()
    for number in range(20):
        register(api, tools=[tool(f"tool {number}")])
    assert queries() == few
    assert "offset=20" in signed_in.get(TAB).text
    assert "Nothing earlier" in signed_in.get(f"{TAB}&offset=20").text


def test_the_impact_appears_in_place_when_the_scoring_ends(server, page):
    first = server.client.post("manifests", json=manifest(tools=[tool("refund")])).json()["manifest_id"]
    server.client.post("traces", json=sent_trace(manifest_id=first, spans=[{"span_type": "tool", "name": "refund"}]))
    server.client.post("manifests", json=manifest(tools=[]))
    page.goto(TAB)
    page.get_by_role("button", name="Score now").click()
    expect(page.get_by_role("row", name="tool:refund removed")).to_be_visible(timeout=30_000)
