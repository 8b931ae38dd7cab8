"""What a channel is sent. Messages carry names, figures and links, and never a trace's text."""

from typing import Any, NamedTuple

from decimal_web.addresses import public_url
from evals.alerts.models import Alert
from evals.alerts.replies import AlertReply
from evals.alerts.terms import AlertState
from evals.review.wording import whole_percent


class Message(NamedTuple):
    event: str
    title: str
    text: str
    url: str
    data: Any


def about_alert(alert: Alert) -> Message:
    reply = AlertReply.of(alert, base_url=public_url())
    if alert.state is AlertState.RESOLVED:
        return Message("alert.resolved", f"Resolved: {alert.title}", alert.resolution, reply.url, reply)
    grown = [
        f"A failure group of {group.check} grew from {whole_percent(group.before)} to {whole_percent(group.after)}."
        for group in reply.failure_groups[:1]
    ]
    return Message("alert.fired", alert.title, " ".join([alert.summary, *grown]), reply.url, reply)


def trial_message() -> Message:
    title, text, url = "A test from Decimal Web", "This channel works.", f"{public_url()}/alerts"
    return Message("test", title, text, url, {"title": title, "summary": text, "url": url})
