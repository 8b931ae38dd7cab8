import sys

from playwright.sync_api import expect

from tests.traces_for_tests import sent_trace

AGENT = "import json, sys; json.load(sys.stdin); print('It ships today.')"


def test_a_recent_failure_becomes_a_case_that_the_runner_runs(server, page, tmp_path):
    trace_id = server.client.post("traces", json=sent_trace(scores={"on_topic": 0})).json()["id"]
    server.client.post(f"traces/{trace_id}/annotations", json={"corrected_output": "It ships today."})

    page.goto("/evaluate")
    page.get_by_role("link", name="Where is order A1?").first.click()
    page.get_by_role("button", name="Add to dataset").click()
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("link", name="Test cases").click()
    expect(page.get_by_role("cell", name="Expected It ships today.")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").first.click()
    assert trace_id in download.value.path().read_text()

    (tmp_path / "agent.py").write_text(AGENT)
    command = f"{sys.executable} {tmp_path / 'agent.py'}"
    run_id = server.cli("run", "Test cases", "--agent", "support", "--command", command, **server.client_env()).stdout
    assert server.client.get(f"runs/{run_id.strip()}").json()["summary"]["cases"]["passed"] == 1


def test_the_form_counts_before_it_builds(server, page):
    traces = [sent_trace(user_input_preview=f"Question {score}", scores={"a": score}) for score in (1, 0.9, 0)]
    server.client.post("traces/batch", json=traces)
    page.goto("/datasets/new")
    expect(page.get_by_text("2 rows")).to_be_visible()
    page.get_by_label("drop").check()
    expect(page.get_by_text("3 rows")).to_be_visible()
    page.get_by_label("Name").fill("Everything")
    page.get_by_role("button", name="Create and build").click()
    expect(page.get_by_role("cell", name="Question 0.9")).to_be_visible()
