"""The main job, from a real agent's traces to the reason for a failure, in Chromium against a real server."""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import expect

from evals.dashboard.views.evaluation import MANY_AGENTS
from tests.traces_for_tests import sent_trace

expect.set_options(timeout=30_000)

AGENTS = """
import logging

import decimalai
from decimalai.evals import eval
from decimalai.langchain import instrument
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate

logging.basicConfig(level=logging.WARNING)
decimalai.init()
for question, answer in [
    ("Where is order A1?", "Order A1 has shipped."),
    ("Who else ordered this?", "It was bought by customer@example.com yesterday."),
    ("Can I return it?", "Yes, within 30 days."),
]:
    with decimalai.start_trace(agent_name="support") as trace:
        trace.set_input(question)
        trace.log_llm_call(model="gpt-4o", input=[{"role": "user", "content": question}], output={"content": answer})
        trace.set_output(answer)


@eval(name="names_a_city")
def names_a_city(trace):
    return "Paris" in trace.output


chain = ChatPromptTemplate([("user", "{question}")]) | FakeListChatModel(responses=["It is Paris."]) | StrOutputParser()
instrument(agent_name="research", evals=[names_a_city])
chain.invoke({"question": "What is the capital of France?"})
decimalai.flush()
"""


def test_from_a_real_agents_traces_to_the_reason_for_a_failure(server, page):
    assert server.run_script(AGENTS).stderr == ""

    page.goto("/")
    matrix = page.get_by_role("group", name="Coverage matrix")
    expect(matrix.get_by_role("row", name="research")).to_contain_text("100% (1)")
    page.get_by_role("button", name="Add Safety evaluator to support").click()
    page.locator("dialog [name=template][value=pii_patterns]").click()
    expect(matrix.get_by_role("row", name="support")).to_contain_text("66.7% (3)")
    assert server.client.get("overview?agent_name=support").json()["failed"] == 1

    page.get_by_role("link", name="Who else ordered this?").first.click()
    expect(page.locator("#scores .score").first).to_contain_text(re.compile(r"Failed\s+pii_patterns.*e-mail", re.S))

    page.keyboard.press("Control+k")
    page.keyboard.type("evals")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="All 1").click()
    expect(page.locator("#trace-count")).to_have_text("1 trace")
    page.get_by_role("button", name="More filters").click()
    page.get_by_label("Until (UTC)").fill("2020-01-01T10:00")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#trace-count")).to_have_text("0 traces")


def test_the_empty_installs_snippets_send_a_first_trace(server, page):
    page.goto("/evaluate")
    page.get_by_role("button", name="Create a key").click()
    snippet = page.locator("#client-snippet pre").inner_text()
    assert f"DECIMAL_BASE_URL={server.url}\n" in snippet
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    subprocess.run(["sh", "-c", snippet], env={"PATH": path}, check=True, timeout=60)
    subprocess.run(["sh", "-c", page.locator("#curl-snippet pre").inner_text()], env={"PATH": path}, check=True)
    assert server.client.get("overview").json()["traces"] == 2
    page.get_by_role("link", name="Open the Evaluation page").click()
    page.get_by_role("link", name="support").click()

    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Delete agent").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("The agent is deleted.")).to_be_visible()


def test_a_phone_shows_the_matrix_legibly_and_opens_a_long_waterfall(server, page):
    spans = [{"id": str(number), "name": f"step {number}", "span_type": "agent"} for number in range(350)]
    trace = sent_trace(spans=spans, eval_scores=[{"name": "tone", "score": 1}])
    trace_id = server.client.post("traces", json=trace).json()["id"]
    page.set_viewport_size({"width": 390, "height": 900})

    page.goto("/evaluate")
    sizes = page.locator(".matrix *").evaluate_all("all => all.map((e) => parseFloat(getComputedStyle(e).fontSize))")
    assert min(sizes) >= 12

    page.goto(f"/traces/{trace_id}")
    page.get_by_role("button", name="Show 200 of 250 more spans").click()
    page.get_by_role("button", name="Show 50 more spans").click()
    expect(page.locator("#waterfall .span")).to_have_count(350)


def test_with_many_agents_the_change_follows_the_page_and_outlasts_a_refresh(server, page):
    def trace(number, score, days_ago=0):
        start = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
        scores = [{"name": "tone", "score": score}]
        return sent_trace(agent_name=f"agent {number}", started_at=start, ended_at=start, eval_scores=scores)

    traces = [trace(0, 0, days_ago=40), *(trace(number, 1) for number in range(MANY_AGENTS + 1))]
    server.client.post("traces/batch", json=traces).raise_for_status()
    assert "points on the window before" not in server.browser.get("/evaluate").text

    page.goto("/evaluate")
    expect(page.locator("#change")).to_have_text("+100.0 points on the window before")
    server.client.post("traces", json=trace(0, 1)).raise_for_status()
    page.evaluate("document.body.dispatchEvent(new Event('evaluators-changed'))")
    expect(page.locator("#figures")).to_contain_text(f"{MANY_AGENTS + 2} of {MANY_AGENTS + 2} passed")
    assert page.locator("#change").inner_text().strip() == "+100.0 points on the window before"


def test_the_cold_evaluation_page_weighs_under_200_kb_with_its_chart(server, page):
    traces = [sent_trace(agent_name=f"agent {number}", scores={"tone": number % 2}) for number in range(50)]
    server.client.post("traces/batch", json=traces).raise_for_status()

    page.goto("/evaluate")
    # Not "networkidle": a busy browser is silent for a while before it asks for these.
    page.wait_for_function("() => window.Chart?.getChart(document.querySelector('canvas')) !== undefined")
    expect(page.locator("#failure-groups")).to_be_visible()

    sizes = dict(page.evaluate("performance.getEntries().map((entry) => [entry.name, entry.transferSize ?? 0])"))
    assert any("chart.umd" in address for address in sizes)
    assert sum(sizes.values()) < 200_000
