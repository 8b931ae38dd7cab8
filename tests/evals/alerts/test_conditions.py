import pytest
from django.db.models import F

from decimal_web.clock import DAY, HOUR, MINUTE, now_us
from evals.alerts.models import Watch
from evals.alerts.tasks import check_alerts
from evals.alerts.watching import longest_lull
from evals.evaluators.judges.allowance import spend
from tests.evals.review.scored import grade, store, trace
from tests.judge_server import Say, Status, judge  # noqa: F401


def states(api):
    check_alerts.step()
    return [(alert["kind"], alert["state"]) for alert in api.get("alerts").json()["alerts"]]


def test_an_agent_that_goes_silent(api, workspace):
    store(workspace, [trace(ago=10 * HOUR + n * 10 * MINUTE) for n in range(120)])
    store(workspace, [trace(agent="one burst", ago=3 * DAY) for _ in range(120)])
    assert states(api) == states(api) == [("silent", "firing")]
    store(workspace, [trace()])
    assert states(api) == [("silent", "resolved")]


def test_a_silent_agent_stays_silent_when_its_old_traces_are_read_again(api, workspace):
    store(workspace, [trace(ago=10 * HOUR + n * 30 * MINUTE) for n in range(150)])
    check_alerts.step()
    # As it stood when the last trace came, after a whole day of traffic. The last 24 hours now look like a day's work.
    Watch.objects.update(silent_from_us=F("last_trace_us") + 2 * HOUR)
    assert states(api) == [("silent", "firing")]
    store(workspace, [trace(ago=2 * DAY)])
    assert states(api) == [("silent", "firing")]


@pytest.mark.parametrize(
    ("hours", "days", "lull"),
    [(range(24), range(30), 1), (range(9, 17), range(30), 16), (range(24), [0, 1, 4, 5], 72), ([1], [0], None)],
    ids=["always busy", "office hours", "weekends off", "too short to tell"],
)
def test_usual_pauses(hours, days, lull):
    assert longest_lull([hour * HOUR for hour in hours], [day * DAY for day in days]) == (lull and lull * HOUR)


@pytest.mark.parametrize("reply", [Status(401), Say("No JSON here.")], ids=["refused key", "unusable answers"])
def test_a_judge_that_keeps_failing(api, workspace, judge, work, reply):  # noqa: F811
    judge.default = reply
    evaluator = api.post("evaluators", {"template_id": "relevance"}).json()
    store(workspace, [trace() for _ in range(6)])
    work()
    assert states(api) == [("judge_failing", "firing")]
    api.patch(f"evaluators/{evaluator['id']}", {"enabled": False})
    assert states(api) == [("judge_failing", "resolved")]


def test_a_nearly_spent_allowance(api, workspace):
    api.post("evaluators", {"template_id": "relevance"})
    api.put("judge/allowance", {"monthly_calls": 100})
    spend(workspace.id, 79, now_us() // DAY * DAY)
    assert states(api) == []
    spend(workspace.id, 1, now_us() // DAY * DAY)
    assert states(api) == [("allowance", "firing")]
    api.put("judge/allowance", {"monthly_calls": 1000})
    assert states(api) == [("allowance", "resolved")]


@pytest.mark.parametrize(
    ("threshold", "title"),
    [
        ({"metric": "pass_rate", "limit": 0.8}, "support: the pass rate is under 80%"),
        ({"metric": "pass_rate", "limit": 0.8, "check": "tone"}, "support: the pass rate of tone is under 80%"),
        (
            {"metric": "pass_rate", "limit": 0.8, "check": "completion"},
            "support: the pass rate of completion is under 80%",
        ),
        ({"metric": "error_rate", "limit": 0.2, "agent_name": "support"}, "support: the error rate is over 20%"),
        ({"metric": "latency", "limit": 0.5}, "support: the mean latency is over 0.5 s"),
        ({"metric": "pass_rate", "limit": 0.7}, None),
        ({"metric": "cost", "limit": 0}, None),
    ],
)
def test_a_users_own_threshold(api, workspace, threshold, title):
    store(workspace, [trace(grade(n >= 3), status="success" if n >= 3 else "error") for n in range(10)])
    assert api.post("alerts/thresholds", threshold).status_code == 200
    check_alerts.step()
    assert [alert["title"] for alert in api.get("alerts").json()["alerts"]] == ([title] if title else [])


def test_a_dismissed_alert_stays_quiet_until_its_condition_has_cleared(api, workspace):
    store(workspace, [trace(grade(0)) for _ in range(10)])
    api.post("alerts/thresholds", {"metric": "pass_rate", "limit": 0.5})
    check_alerts.step()
    api.post(f"alerts/{api.get('alerts').json()['alerts'][0]['id']}/dismiss")
    assert states(api) == [("threshold", "resolved")]
    store(workspace, [trace(grade(1)) for _ in range(15)])
    assert states(api) == [("threshold", "resolved")]
    store(workspace, [trace(grade(0)) for _ in range(10)])
    assert states(api) == [("threshold", "firing"), ("threshold", "resolved")]


@pytest.mark.parametrize("body", [{"metric": "pass_rate", "limit": 90}, {"metric": "cost", "limit": 1, "check": "a"}])
def test_a_threshold_that_makes_no_sense_is_refused(api, body):
    assert api.post("alerts/thresholds", body).status_code == 422
