"""Owes messages to channels, and sends them until they arrive."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING
from uuid import uuid4

import msgspec
from django.db import transaction
from django.utils import timezone

from decimal_web.capacity import about_to_wait
from decimal_web.clock import HOUR, MINUTE, SECOND, now_us
from decimal_web.text import without_nul
from evals.alerts.formats import FORMATS
from evals.alerts.messages import Message, about_alert, trial_message
from evals.alerts.models import Alert, Channel, Delivery

if TYPE_CHECKING:
    from evals.alerts.posting import Outcome

RETRY_AFTER = (5 * SECOND, 30 * SECOND, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 5 * HOUR, 10 * HOUR)
LEASE = 2 * MINUTE
AT_ONCE = 8


def announce(alert: Alert) -> None:
    """Call it in the transaction that fires or resolves the alert, so that neither happens without the other."""
    if channels := list(Channel.objects.filter(workspace_id=alert.workspace_id)):
        message = about_alert(alert)
        Delivery.objects.bulk_create(_delivery(channel, message, alert, now_us()) for channel in channels)


def send_test(channel: Channel) -> Delivery:
    """One attempt, now, so that the admin sees what became of it."""
    about_to_wait()
    delivery = _delivery(channel, trial_message(), None, None)
    outcome = _attempt(delivery)
    delivery.attempts, delivery.delivered, delivery.outcome = 1, outcome.delivered, without_nul(outcome.text)
    with transaction.atomic():
        delivery.save()
    return delivery


def send_due() -> bool:
    """Whether any was due. A worker that dies while sending leaves a lease that runs out."""
    due = Delivery.objects.filter(due_us__lte=now_us()).select_related("channel").order_by("due_us", "id")
    batch = list(due[:AT_ONCE])
    if not batch:
        return False
    with transaction.atomic():
        mine = [d for d in batch if Delivery.objects.filter(id=d.id, due_us=d.due_us).update(due_us=now_us() + LEASE)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        outcomes = list(pool.map(_attempt, mine))
    with transaction.atomic():
        for delivery, outcome in zip(mine, outcomes, strict=True):
            again = not outcome.delivered and delivery.attempts < len(RETRY_AFTER)
            Delivery.objects.filter(id=delivery.id).update(
                attempts=delivery.attempts + 1,
                delivered=outcome.delivered,
                outcome=without_nul(outcome.text),
                due_us=now_us() + RETRY_AFTER[delivery.attempts] if again else None,
            )
    return True


def _delivery(channel: Channel, message: Message, alert: Alert | None, due_us: int | None) -> Delivery:
    return Delivery(
        channel=channel,
        alert=alert,
        message_id=f"msg_{uuid4().hex}",
        event=message.event,
        body=msgspec.json.encode(FORMATS[channel.format].payload(message)).decode(),
        due_us=due_us,
    )


def _attempt(delivery: Delivery) -> Outcome:
    """Every attempt has the same id and body, with a fresh time and signature."""
    from standardwebhooks import Webhook

    from evals.alerts.posting import post

    headers, now = {}, timezone.now()
    if secret := delivery.channel.secret:
        headers = {
            "webhook-id": delivery.message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(delivery.message_id, now, delivery.body),
        }
    return post(delivery.channel.url, delivery.body, headers)
