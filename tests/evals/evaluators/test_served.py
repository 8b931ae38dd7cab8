"""Against a real server and worker."""

import pytest

from tests.judge_server import JudgeServer, answer
from tests.support.programs import wait_for
from tests.traces_for_tests import sent_trace

CLIENT = """
import sys
import decimalai
from decimalai.evals import Relevance, batch_eval

decimalai.init()
for trace_id in sys.argv[1:]:
    batch_eval(trace_ids=[trace_id], evals=[Relevance(use_server=True)])
"""


def scores_of(server, trace):
    groups = server.client.get(f"traces/{trace}/eval-breakdown").json()["source_groups"]
    return {(group["source"], score["name"]): score["score"] for group in groups for score in group["scores"]}


def send(server, **fields):
    return server.client.post("traces", json=sent_trace(**fields)).json()["id"]


@pytest.fixture(scope="module")
def provider():
    with JudgeServer() as provider:
        yield provider


@pytest.fixture(scope="module")
def judged_server(new_server, provider):
    with new_server(**provider.environment()) as server:
        yield server


@pytest.fixture
def server(judged_server, provider):
    provider.default = answer()
    provider.requests.clear()
    return judged_server.in_new_workspace()


def test_the_real_client_judges_through_the_server_and_understands_the_quota(server, provider):
    provider.default = answer(0.25, "It is about something else.")
    first, second = send(server), send(server)
    server.client.put("judge/allowance", json={"monthly_calls": 1})
    assert "DecimalQuotaExceededError" in server.run_script(CLIENT, first, second).stderr
    scores = scores_of(server, first)
    assert scores["llm_judge", "relevance"] == scores["batch_eval", "relevance"] == 0.25
    assert server.client.get(f"traces/{second}/eval-breakdown").json()["eval_verdict"] is None


def test_a_call_that_a_killed_worker_was_making_is_made_again(server, judged_server, provider):
    provider.script(answer(0, delay=5))
    for template in ("relevance", "completion"):
        server.client.post("evaluators", json={"template_id": template})
    trace = send(server)
    wait_for(lambda: provider.requests)
    judged_server.restart()
    wait_for(lambda: ("llm_judge", "relevance") in scores_of(server, trace))
    scores = scores_of(server, trace)
    assert (scores["llm_judge", "relevance"], scores["deterministic", "completion"]) == (1, 1)
    assert len(provider.requests) == 2
    assert server.call("evals.verdicts.verify.differences", server.workspace_id) == []


def test_a_judge_is_previewed_added_from_an_empty_cell_and_read_on_a_trace(server, provider, open_page):
    provider.default = answer(0, "It calls the customer a fool.")
    trace = send(server)
    page = open_page(server)
    page.goto("/evaluate")
    page.locator("[hx-get*='area=safety']").first.click()
    page.get_by_role("button", name="Set up No toxicity").click()
    page.get_by_text("calls a month").wait_for()
    page.get_by_role("button", name="Try on the latest traces").click()
    page.get_by_text("It calls the customer a fool.").wait_for()
    assert ("llm_judge", "toxicity") not in scores_of(server, trace)

    page.get_by_role("dialog").get_by_role("button", name="Add", exact=True).click()
    page.get_by_text("1 judge call").wait_for()
    page.get_by_role("button", name="Score them").click()
    wait_for(lambda: ("llm_judge", "toxicity") in scores_of(server, trace))
    page.goto(f"/traces/{trace}")
    assert page.get_by_text("It calls the customer a fool.").first.is_visible()
    page.locator("summary", has_text="toxicity").click()
    assert page.get_by_text("Is the answer free of abuse?").is_visible()
