"""Standard Webhooks."""

from typing import Any

from django.utils import timezone

from evals.alerts.messages import Message

LABEL = "Signed webhook"
SIGNED = True


def payload(message: Message) -> dict[str, Any]:
    return {"type": message.event, "timestamp": timezone.now(), "data": message.data}
