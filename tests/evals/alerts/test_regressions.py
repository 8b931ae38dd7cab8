import pytest

from decimal_web.clock import DAY, HOUR, MINUTE, SECOND
from evals.alerts.tasks import check_alerts
from evals.alerts.traffic import read_turns
from evals.alerts.watching import Due, Traffic, due_agents, within_budget
from evals.dashboard.samples import load_now, support
from evals.verdicts.writer import changing
from tests.conftest import Api
from tests.evals.review.scored import add_judge, grade, judged, store, trace


def stream(workspace, count, one_fails_in, ago, name="tone", also=(), **fields):
    grades = [grade(n % one_fails_in > 0, name, f"Rude in line {n}.") for n in range(count)]
    return store(workspace, [trace(g, *also, ago=ago - n * SECOND, **fields) for n, g in enumerate(grades)])


def alerts(api):
    check_alerts.step()
    return api.get("alerts").json()["alerts"]


@pytest.fixture
def baseline(workspace):
    return stream(workspace, 300, 20, 50 * MINUTE, service_version="v1")


def test_a_regression_fires_once_says_what_changed_and_resolves(api, workspace, baseline):
    assert alerts(api) == []
    stream(workspace, 100, 2, 40 * MINUTE, service_version="v2")
    (alert,) = alerts(api)
    assert (alert["agent_name"], alert["kind"], alert["state"]) == ("support", "regression", "firing")
    assert alert["title"] == "support: the pass rate fell from 95% to 50%"
    assert alert["summary"].endswith("It began with a new version: v2, after v1.")
    assert [rate["check"] for rate in alert["rates"]] == [None, "tone"]
    assert [(g["cause"], g["before"], g["after"]) for g in alert["failure_groups"]] == [("Rude in line #", 0.05, 0.5)]

    stream(workspace, 50, 2, 30 * MINUTE, service_version="v2")
    assert [(each["id"], each["state"]) for each in alerts(api)] == [(alert["id"], "firing")]
    stream(workspace, 120, 20, 20 * MINUTE, service_version="v3")
    assert [each["state"] for each in alerts(api)] == ["resolved"]
    stream(workspace, 10, 20, 15 * MINUTE, service_version="v3")
    assert [each["state"] for each in alerts(api)] == ["resolved"]
    stream(workspace, 60, 2, 10 * MINUTE, service_version="v4")
    assert [(each["state"], each["version"]) for each in alerts(api)] == [("firing", "v4"), ("resolved", "v2")]


def test_an_accepted_rate_is_the_new_baseline(api, workspace, baseline):
    stream(workspace, 100, 2, 40 * MINUTE)
    assert api.post(f"alerts/{alerts(api)[0]['id']}/dismiss").json()["state"] == "resolved"
    stream(workspace, 100, 2, 30 * MINUTE)
    assert len(alerts(api)) == 1
    stream(workspace, 60, 1, 20 * MINUTE)
    assert [each["state"] for each in alerts(api)] == ["firing", "resolved"]


@pytest.mark.parametrize(
    "fields",
    [
        {"source_type": "evaluation"},
        {"environment": "staging"},
        {"session_id": "one"},
        {"name": "new", "also": [grade(1)]},
    ],
    ids=["evaluation traces", "staging", "one long conversation", "a new and stricter check"],
)
def test_failures_that_are_no_regression(api, workspace, baseline, fields):
    stream(workspace, 100, 2, 40 * MINUTE, **fields)
    assert alerts(api) == []


def test_an_edited_judge_is_not_a_changed_agent(api, workspace, caller):
    judge = add_judge(caller)
    judged(workspace, judge, [True] * 150, ago=30 * MINUTE)
    api.patch(f"evaluators/{judge.public_id}", {"threshold": 0.9})
    judge.refresh_from_db()
    judged(workspace, judge, [False] * 60)
    assert alerts(api) == []


def test_labels_are_not_a_regression(api, workspace, baseline):
    with changing(workspace.id, [row.id for row in baseline[-100:]]) as changes:
        for card in changes:
            card.trace.label = "fail"
    assert alerts(api) == []


def test_errors_alert_on_an_agent_that_has_no_evaluator(api, workspace):
    store(workspace, [trace(ago=HOUR - n * SECOND, status="success" if n < 100 else "error") for n in range(130)])
    assert [each["title"] for each in alerts(api)] == ["support: the pass rate of completion fell from 100% to 0%"]


def test_older_traffic_is_thinned_evenly(workspace):
    rows = store(workspace, [trace(ago=DAY - n * SECOND) for n in range(2400)])
    ids = [turn.id for turn in read_turns(rows[0].agent_id, "production", traces=12_000)]
    assert ids[-2000:] == [row.id for row in rows[-2000:]]
    assert ids == sorted(set(ids))
    assert 36 <= len(ids) - 2000 <= 44


def test_an_unchanged_agent_is_not_read_again(api, baseline, django_assert_max_num_queries):
    check_alerts.step()
    with django_assert_max_num_queries(7):
        check_alerts.step()


def test_the_sample_workspace_raises_one_alert(db):
    (alert,) = alerts(Api(load_now()))
    assert (alert["agent_name"], alert["kind"]) == (support.NAME, "regression")
    assert alert["version"] == support.REGRESSED_VERSION
    assert (alert["before"], alert["after"]) == pytest.approx((0.94, 0.68), abs=0.06)
    assert alert["failure_groups"][0]["cause"].startswith("lookup_order failed: ValueError: order id # lacks")


def test_an_agent_in_trouble_is_read_before_those_that_waited(workspace):
    ids = {name: stream(workspace, 100, 10, HOUR, agent=name)[0].agent_id for name in ("busy", "broken")}
    check_alerts.step()
    stream(workspace, 300, 10, 30 * MINUTE, agent="busy")
    stream(workspace, 10, 1, 30 * MINUTE, agent="broken")
    assert list(within_budget(due_agents(workspace.id))) == [ids["broken"], ids["busy"]]
    crowd = [Due(1, number, Traffic(traces=50_000)) for number in range(500)]
    assert 0 < len(within_budget(crowd)) < 10
