"""The API of alerts, thresholds, channels and the delivery log."""

from datetime import datetime
from typing import Annotated, Self

import msgspec
from django.db.models import Case, QuerySet, When

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Done, Offset, Slice
from decimal_web.clock import to_datetime_or_none
from evals.alerts import channels, delivery, firing, thresholds
from evals.alerts.models import Alert, Channel, Delivery, Threshold
from evals.alerts.replies import AlertReply, with_causes
from evals.alerts.terms import AlertKind, AlertState
from evals.verdicts.filters import Text


class AlertQuery(msgspec.Struct):
    state: AlertState | None = None
    kind: AlertKind | None = None
    agent_name: Text | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=100)] = 50
    offset: Offset = 0

    def alerts(self, workspace_id: int) -> QuerySet[Alert]:
        """Those that are firing first, and then the newest."""
        alerts = Alert.objects.filter(workspace_id=workspace_id)
        if self.state:
            alerts = alerts.filter(resolved_at__isnull=self.state is AlertState.FIRING)
        if self.kind:
            alerts = alerts.filter(kind=self.kind)
        if self.agent_name is not None:
            alerts = alerts.filter(agent__name=self.agent_name)
        return alerts.select_related("agent").order_by(Case(When(resolved_at=None, then=0), default=1), "-id")


class AlertList(msgspec.Struct):
    alerts: list[AlertReply]
    total: int


class ThresholdReply(msgspec.Struct):
    id: int
    agent_name: str | None
    metric: str
    check: str | None
    limit: float
    description: str

    @classmethod
    def of(cls, threshold: Threshold) -> Self:
        agent_name = threshold.agent.name if threshold.agent else None
        check, description = threshold.check_name or None, thresholds.describe(threshold)
        return cls(threshold.id, agent_name, threshold.metric, check, threshold.limit, description)


class ThresholdList(msgspec.Struct):
    thresholds: list[ThresholdReply]


class ChannelReply(msgspec.Struct, omit_defaults=True):
    """A webhook's `secret` is given once, when it is added."""

    id: int
    name: str
    format: str
    host: str
    secret: str = ""

    @classmethod
    def of(cls, channel: Channel, secret: str = "") -> Self:
        return cls(channel.id, channel.name, channel.format, channel.host, secret)


class ChannelList(msgspec.Struct):
    channels: list[ChannelReply]


class DeliveryReply(msgspec.Struct):
    """`state` is `waiting`, `delivered` or `failed`. `outcome` is that of the last attempt."""

    message_id: str
    channel_id: int
    alert_id: int | None
    event: str
    state: str
    attempts: int
    outcome: str
    created_at: datetime
    next_attempt_at: datetime | None

    @classmethod
    def of(cls, sent: Delivery) -> Self:
        return cls(
            message_id=sent.message_id,
            channel_id=sent.channel_id,
            alert_id=sent.alert_id,
            event=sent.event,
            state=sent.state,
            attempts=sent.attempts,
            outcome=sent.outcome,
            created_at=sent.created_at,
            next_attempt_at=to_datetime_or_none(sent.due_us),
        )


class DeliveryList(msgspec.Struct):
    deliveries: list[DeliveryReply]


@needs(Need.READ)
def list_alerts(caller: Caller, query: AlertQuery) -> AlertList:
    """Alerts: those that are firing first, and then the newest."""
    alerts = query.alerts(caller.workspace_id)
    page = list(alerts[query.offset : query.offset + query.limit])
    total = alerts.count() if query.offset or len(page) == query.limit else len(page)
    return AlertList(with_causes(caller.workspace_id, page), total)


@needs(Need.READ)
def get_alert(caller: Caller, alert_id: int) -> AlertReply:
    """One alert."""
    return with_causes(caller.workspace_id, [firing.find_alert(caller.workspace_id, alert_id)])[0]


@needs(Need.WRITE)
def dismiss_alert(caller: Caller, alert_id: int) -> AlertReply:
    """Resolve an alert by hand. A regression's new rate becomes the baseline."""
    firing.dismiss(caller, firing.find_alert(caller.workspace_id, alert_id))
    return get_alert(caller, alert_id)


@needs(Need.READ)
def list_thresholds(caller: Caller) -> ThresholdList:
    """The workspace's own thresholds."""
    return ThresholdList(list(map(ThresholdReply.of, thresholds.thresholds_of(caller.workspace_id))))


@needs(Need.ADMIN)
def add_threshold(caller: Caller, body: thresholds.NewThreshold) -> ThresholdReply:
    """Alert when a figure of an agent's last 24 hours passes a limit."""
    return ThresholdReply.of(thresholds.add_threshold(caller, body))


@needs(Need.ADMIN)
def remove_threshold(caller: Caller, threshold_id: int) -> Done:
    """Remove a threshold. Its alerts resolve."""
    thresholds.remove_threshold(caller, threshold_id)
    return Done()


@needs(Need.ADMIN)
def list_channels(caller: Caller) -> ChannelList:
    """Where alerts are sent."""
    return ChannelList([ChannelReply.of(channel) for channel in channels.channels_of(caller.workspace_id)])


@needs(Need.ADMIN)
def add_channel(caller: Caller, body: channels.NewChannel) -> ChannelReply:
    """Send alerts to a signed webhook, or to a Slack incoming webhook."""
    channel = channels.add_channel(caller, body)
    return ChannelReply.of(channel, channel.secret)


@needs(Need.ADMIN)
def remove_channel(caller: Caller, channel_id: int) -> Done:
    """Remove a channel, with its log and the messages that it is still owed."""
    channels.remove_channel(caller, channel_id)
    return Done()


@needs(Need.ADMIN)
def test_channel(caller: Caller, channel_id: int) -> DeliveryReply:
    """Send a test message now, once."""
    return DeliveryReply.of(delivery.send_test(channels.find_channel(caller.workspace_id, channel_id)))


@needs(Need.ADMIN)
def list_deliveries(caller: Caller, query: Slice) -> DeliveryList:
    """The delivery log of the last 30 days, newest first."""
    log = channels.deliveries_of(caller.workspace_id)[query.offset : query.offset + query.limit]
    return DeliveryList(list(map(DeliveryReply.of, log)))
