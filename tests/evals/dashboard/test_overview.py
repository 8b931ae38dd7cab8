from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from tests.traces_for_tests import send


def listed(api, url):
    return len(api.get(f"traces?limit=100&{urlsplit(url).query}").json()["traces"])


def cells(api, query=""):
    rows = api.get(f"overview?{query}").json()["coverage"]["rows"]
    return {(row["agent_name"], cell["area"]): cell for row in rows for cell in row["cells"]}


def add_evaluator(api, template, **fields):
    reply = api.post("evaluators", {"template_id": template, "agent_name": "support"} | fields)
    assert reply.status_code < 300, reply.content


@pytest.fixture
def mixed(api):
    for age in (timedelta(minutes=5), timedelta(days=3), timedelta(days=45)):
        send(api, age=age, scores={"tone": 1})
        send(api, age=age, scores={"tone": 1}, status="error")
        send(api, age=age, scores={"tone": 0}, agent_name="research", seconds=8)
        send(api, age=age, scores={"tone": 1, "toxicity": 0}, source_type="evaluation")
        send(api, age=age)


def test_no_traces_give_no_rate(api):
    overview = api.get("overview").json()
    assert (overview["pass_rate"]["rate"], overview["change"], overview["outside_window"]) == (None, None, 0)


def test_the_figures_of_the_default_window(api, mixed):
    overview = api.get("overview").json()
    counts = [overview[name] for name in ("traces", "passed", "failed", "review", "unevaluated", "disputed", "errored")]
    assert counts == [10, 4, 2, 2, 2, 2, 2]
    assert overview["pass_rate"]["rate"] == 0.5
    assert sum(step["passed"] for step in overview["over_time"]) == 4
    assert [row["agent_name"] for row in overview["coverage"]["rows"]] == ["research", "support"]
    assert (overview["coverage"]["covered"], overview["coverage"]["total"]) == (3, 8)
    assert len(overview["recent_failures"]) == overview["failures"] == 6


@pytest.mark.parametrize("query", ["days=1", "days=7&kind=production", "days=0&agent_name=support"])
def test_every_figure_equals_its_list(api, mixed, query):
    overview = api.get(f"overview?{query}").json()
    assert {name: listed(api, url) for name, url in overview["urls"].items()} == {
        name: overview[name] for name in overview["urls"]
    }
    for cell in cells(api, query).values():
        assert listed(api, cell["traces_url"]) == cell["rate"]["total"]
    found = api.get(f"overview/checks?{query}").json()
    for check in found["checks"] + found["built_ins"]:
        assert (listed(api, check["url"]), listed(api, check["failed_url"])) == (
            check["rate"]["total"],
            check["failed"],
        )


def test_the_change_gives_way_when_the_checks_differ(api):
    send(api, age=timedelta(days=9), scores={"tone": 0})
    send(api, scores={"tone": 1})
    send(api, scores={"tone": 0}, agent_name="newcomer")
    assert api.get("overview?days=7").json()["change"] == 0.5
    send(api, scores={"brevity": 1})
    overview = api.get("overview?days=7").json()
    assert (overview["change"], overview["checks_changed"]) == (None, True)


def test_only_checks_on_traces_of_the_chosen_kind_stop_the_change(api):
    send(api, age=timedelta(days=9), scores={"tone": 0}, source_type="evaluation")
    send(api, scores={"tone": 1}, source_type="evaluation")
    send(api, scores={"brevity": 1})
    send(api, scores={"humour": 1}, agent_name="newcomer")
    assert api.get("overview?days=7&kind=evaluation").json()["change"] == 1
    send(api, scores={"humour": 1}, agent_name="newcomer", source_type="evaluation")
    overview = api.get("overview?days=7&kind=evaluation").json()
    assert (overview["change"], overview["checks_changed"]) == (None, True)


def test_an_empty_window_counts_what_lies_outside(api, signed_in):
    send(api, age=timedelta(days=200))
    assert api.get("overview").json()["outside_window"] == 1
    for page in ("/evaluate", "/traces?days=7", "/agents/support", "/agents/support?tab=evals"):
        assert "1 trace lies outside it" in signed_in.get(page).text


def test_a_grade_from_elsewhere_covers_for_seven_days_of_traffic(api):
    send(api, age=timedelta(days=25), scores={"tone": 1})
    send(api, age=timedelta(days=19))
    assert cells(api)["support", "quality"]["state"] == "rated"
    send(api, age=timedelta(days=18))
    found = cells(api)
    assert (found["support", "quality"]["state"], found["support", "rag"]["state"]) == ("no_longer_checked", "empty")


def test_a_cell_without_scores_says_why(api, work):
    add_evaluator(api, "tool_loop")
    assert cells(api)["support", "agentic"]["note"] == "no traces in this window"
    send(api)
    work()
    cell = cells(api)["support", "agentic"]
    assert (cell["state"], cell["note"]) == ("no_scores", "does not apply")
    [check] = api.get("overview/checks?area=agentic").json()["checks"]
    [cause] = check["unscored"]
    assert (cause["cause"], cause["count"], listed(api, cause["url"])) == ("not_applicable", 1, 1)


def test_a_paused_evaluator_covers_nothing(api):
    add_evaluator(api, "tool_loop", enabled=False)
    assert cells(api)["support", "agentic"]["state"] == "empty"


def test_activity_is_of_production_and_an_unknown_cost_is_not_zero(api, mixed):
    total = api.get("overview/activity?agent_name=support").json()["total"]
    assert (total["traces"], total["errored"], total["mean_latency_ms"], total["cost_usd"]) == (6, 2, 1000, None)
