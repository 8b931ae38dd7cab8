import json
from ipaddress import ip_address

import pytest
from standardwebhooks import Webhook

from decimal_web.accounts.models import Role
from decimal_web.clock import HOUR, SECOND
from evals.alerts.delivery import RETRY_AFTER
from evals.alerts.models import Delivery
from evals.alerts.posting import is_public
from evals.alerts.tasks import check_alerts, deliver
from tests.conftest import Api
from tests.evals.review.scored import grade, store, trace
from tests.support.snippets import snippet


def regress(workspace, agent="support"):
    grades = [grade(n < 80, reason="Confidential reason") for n in range(110)]
    store(workspace, [trace(g, agent=agent, input="Confidential", ago=HOUR - n * SECOND) for n, g in enumerate(grades)])
    check_alerts.step()


def log(api):
    return [(sent["state"], sent["attempts"]) for sent in api.get("alerts/deliveries").json()["deliveries"]]


def test_a_webhook_is_signed_and_holds_figures_and_links_but_no_trace_text(api, workspace, receiver):
    secret = api.post("alerts/channels", {"url": receiver.url}).json()["secret"]
    regress(workspace)
    deliver.step()
    api.post(f"alerts/{api.get('alerts').json()['alerts'][0]['id']}/dismiss")
    deliver.step()
    fired, resolved = (Webhook(secret).verify(body, headers) for body, headers in receiver.received)
    assert (fired["type"], resolved["type"]) == ("alert.fired", "alert.resolved")
    assert (fired["data"]["before"], fired["data"]["after"], len(fired["data"]["failure_groups"])) == (1, 0, 1)
    assert fired["data"]["url"].startswith("http://")
    assert not any(b"Confidential" in body for body, _ in receiver.received)
    assert "secret" not in api.get("alerts/channels").text


def test_names_stay_text_in_slack(api, workspace, receiver):
    api.post("alerts/channels", {"url": receiver.url, "format": "slack"})
    regress(workspace, agent="<!channel> & *co*")
    deliver.step()
    ((body, _),) = receiver.received
    message = json.loads(body)
    assert message["text"].startswith("&lt;!channel&gt; &amp; *co*: the pass rate fell from 100% to 0%")
    assert (message["mrkdwn"], message["blocks"][0]["text"]["type"]) == (False, "plain_text")
    assert b"<!channel>" not in body


@pytest.mark.parametrize(("last_status", "state"), [(204, "delivered"), (500, "failed")])
def test_a_message_is_retried_under_one_id(api, workspace, receiver, last_status, state):
    api.post("alerts/channels", {"url": receiver.url})
    regress(workspace)
    receiver.status = 500
    for attempt in range(1, len(RETRY_AFTER) + 1):
        assert deliver.step()
        assert (deliver.step(), log(api)) == (False, [("waiting", attempt)])
        Delivery.objects.update(due_us=0)
    receiver.status = last_status
    deliver.step()
    assert log(api) == [(state, len(RETRY_AFTER) + 1)]
    assert len({(body, headers["webhook-id"]) for body, headers in receiver.received}) == 1


def test_a_redirect_is_not_followed(api, receiver):
    channel = api.post("alerts/channels", {"url": receiver.url}).json()
    receiver.status = 307
    sent = api.post(f"alerts/channels/{channel['id']}/test").json()
    assert (sent["state"], sent["outcome"]) == ("failed", "HTTP 307. Redirects are not followed.")
    assert receiver.connections == 1


def test_a_private_address_is_refused_without_connecting(api, receiver, settings):
    channel = api.post("alerts/channels", {"url": receiver.url}).json()
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    assert "private address" in api.post(f"alerts/channels/{channel['id']}/test").json()["outcome"]
    for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
        refused = api.post("alerts/channels", {"url": receiver.url.replace("127.0.0.1", host)})
        assert refused.status_code == 422
        assert "DECIMAL_ALLOW_PRIVATE_WEBHOOKS" in refused.json()["detail"]
    assert receiver.connections == 0


@pytest.mark.parametrize(
    "address",
    [
        "10.0.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(ip_address(address))


def test_addresses_that_are_public():
    assert all(is_public(ip_address(address)) for address in ("93.184.215.14", "2606:2800:21f::1"))


@pytest.mark.parametrize("url", ["", "ftp://127.0.0.1", "http://", "http://a b", "http://u:p@127.0.0.1", "http://[:"])
def test_an_unusable_url_is_refused(api, url):
    assert api.post("alerts/channels", {"url": url}).status_code == 422


def test_only_an_admin_sets_up_delivery(workspace, receiver):
    editor = Api(workspace, Role.EDITOR)
    assert editor.post("alerts/channels", {"url": receiver.url}).status_code == 403
    assert editor.get("alerts/deliveries").status_code == 403


def test_https_needs_a_trusted_certificate_for_the_name(api, https_receiver, monkeypatch):
    def send_to(url):
        channel = api.post("alerts/channels", {"url": url}).json()
        api.post(f"alerts/channels/{channel['id']}/test")
        return channel["secret"]

    send_to(https_receiver.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(https_receiver.certificate))
    send_to(https_receiver.url.replace("localhost", "127.0.0.1"))
    assert api.get("alerts/deliveries").content.count(b"CERTIFICATE_VERIFY_FAILED") == 2

    secret = send_to(https_receiver.url)
    ((body, headers),) = https_receiver.received
    names = {"secret": secret, "body": body, "headers": headers}
    exec(snippet("alerts.md", "Webhook"), names)
    assert names["message"]["type"] == "test"
