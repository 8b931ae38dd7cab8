"""What a channel is sent. Messages carry names, figures and links, and never a trace's text."""

from html import escape
from typing import Any, NamedTuple

import msgspec
from django.utils import timezone

from decimal_web.addresses import public_url
from decimal_web.text import shorten
from evals.alerts.models import Alert
from evals.alerts.replies import AlertReply
from evals.alerts.terms import AlertState, ChannelFormat
from evals.review.wording import whole_percent

SLACK_TEXT_LENGTH = 2900


class Message(NamedTuple):
    event: str
    title: str
    text: str
    url: str
    data: Any

    def body(self, channel_format: str) -> str:
        if channel_format == ChannelFormat.SLACK:
            return msgspec.json.encode(self._for_slack()).decode()
        return msgspec.json.encode({"type": self.event, "timestamp": timezone.now(), "data": self.data}).decode()

    def _for_slack(self) -> dict[str, Any]:
        """Names come from users, so they go only where Slack reads no markup, link or mention."""
        words = shorten(f"{self.title}\n{self.text}", SLACK_TEXT_LENGTH)
        return {
            "text": escape(f"{words}\n{self.url}", quote=False),
            "mrkdwn": False,
            "blocks": [
                {"type": "section", "text": {"type": "plain_text", "text": escape(words, quote=False), "emoji": False}},
                {"type": "section", "text": {"type": "mrkdwn", "text": f"<{self.url}|Open in Decimal Web>"}},
            ],
        }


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
