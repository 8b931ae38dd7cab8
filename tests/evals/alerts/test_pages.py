from decimal_web.clock import HOUR, SECOND
from evals.alerts.models import Alert, Channel, Threshold
from evals.alerts.tasks import check_alerts
from tests.evals.review.scored import grade, store, trace

MARKUP = "<b>support</b>"


def test_a_regression_is_on_the_evaluation_page_until_it_is_accepted(signed_in, workspace):
    grades = [grade(n < 80, reason="Too curt.") for n in range(110)]
    store(workspace, [trace(g, agent=MARKUP, ago=HOUR - n * SECOND) for n, g in enumerate(grades)])
    check_alerts.step()
    address = Alert.objects.get().get_absolute_url()
    for page in (signed_in.get(path).text for path in ("/evaluate", "/alerts", address)):
        assert "the pass rate fell from 100% to 0%" in page
        assert "Too curt" in page
        assert MARKUP not in page
    assert "accepted the new rate" in signed_in.post(f"{address}/dismiss", follow=True).text
    assert "the pass rate fell" not in signed_in.get("/evaluate").text


def test_a_threshold_is_typed_as_a_percentage(signed_in):
    signed_in.post("/alerts/thresholds", {"metric": "pass_rate", "limit": "92.5", "agent_name": ""})
    threshold = Threshold.objects.get()
    assert threshold.limit == 0.925
    assert "The pass rate is under 92.5%" in signed_in.get("/alerts/thresholds").text
    assert "No thresholds" in signed_in.post(f"/alerts/thresholds/{threshold.id}/remove", follow=True).text


def test_a_channels_secret_is_shown_once_and_its_test_is_logged(signed_in, receiver):
    added = signed_in.post("/alerts/channels", {"url": receiver.url}).text
    channel = Channel.objects.get()
    assert channel.secret in added
    tested = signed_in.post(f"/alerts/channels/{channel.id}/test", follow=True).text
    assert "The test message was delivered. HTTP 200." in tested
    assert "Delivery log" in tested
    assert channel.secret not in tested
    assert "secret-path" not in tested
