"""Slack's incoming webhooks."""

from html import escape
from typing import Any

from decimal_web.text import shorten
from evals.alerts.messages import Message

LABEL = "Slack incoming webhook"
SIGNED = False  # Its address is its secret.

_LONGEST_TEXT = 2900


def payload(message: Message) -> dict[str, Any]:
    """Names come from users, so they go only where Slack reads no markup, link or mention."""
    words = shorten(f"{message.title}\n{message.text}", _LONGEST_TEXT)
    return {
        "text": escape(f"{words}\n{message.url}", quote=False),
        "mrkdwn": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": escape(words, quote=False), "emoji": False}},
            {"type": "section", "text": {"type": "mrkdwn", "text": f"<{message.url}|Open in Decimal Web>"}},
        ],
    }
