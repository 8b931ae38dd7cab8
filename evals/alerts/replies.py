"""Alerts as the API, the pages and webhooks tell them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

import msgspec

from decimal_web.clock import to_datetime
from evals.alerts.evidence import Regression
from evals.alerts.models import Alert
from evals.alerts.terms import AlertKind, AlertState
from evals.review.groups import first_members
from evals.verdicts.filters import TraceFilter


class FallenRate(msgspec.Struct):
    """`check` is null for the agent's own pass rate. The counts are of the traces that the test read."""

    check: str | None
    before: float
    before_count: int
    after: float
    after_count: int
    url: str


class GrownGroup(msgspec.Struct, omit_defaults=True):
    """A failure group's share of the traces. Its `cause` comes from a trace's text, so no message holds it."""

    id: int
    check: str
    before: float
    after: float
    url: str
    cause: str = ""


class AlertReply(msgspec.Struct):
    """From `before` on, the fields are those of a regression."""

    id: int
    kind: AlertKind
    state: AlertState
    agent_name: str | None
    title: str
    summary: str
    url: str
    details_url: str
    fired_at: datetime
    resolved_at: datetime | None
    resolution: str
    before: float | None = None
    after: float | None = None
    since: datetime | None = None
    version: str | None = None
    rates: list[FallenRate] = []
    failure_groups: list[GrownGroup] = []

    @classmethod
    def of(cls, alert: Alert, base_url: str = "") -> Self:
        reply = cls(
            id=alert.id,
            kind=AlertKind(alert.kind),
            state=alert.state,
            agent_name=alert.agent.name if alert.agent else None,
            title=alert.title,
            summary=alert.summary,
            url=base_url + alert.get_absolute_url(),
            details_url=base_url + alert.path,
            fired_at=alert.fired_at,
            resolved_at=alert.resolved_at,
            resolution=alert.resolution,
        )
        if alert.regression and alert.agent:
            reply._add_regression(Regression.of(alert), alert.agent.name, base_url)
        return reply

    def _add_regression(self, regression: Regression, agent_name: str, base_url: str) -> None:
        self.before, self.after = regression.ranked[0].before, regression.ranked[0].after
        self.since, self.version = to_datetime(regression.clearest.since_us), regression.clearest.version
        for fall in regression.ranked:
            url = base_url + regression.failures(agent_name, fall).url
            rates = (fall.before, fall.before_count, fall.after, fall.after_count)
            self.rates.append(FallenRate(fall.check or None, *rates, url))
        for group in regression.groups:
            url = base_url + regression.traces_since(agent_name).but(failure_group=group.id).url
            self.failure_groups.append(GrownGroup(group.id, group.check, group.before, group.after, url))


def with_causes(workspace_id: int, alerts: Sequence[Alert]) -> list[AlertReply]:
    """For members and keys. A cause is read from a trace, so it goes when the group's last trace is deleted."""
    replies = [AlertReply.of(alert) for alert in alerts]
    groups = [group for reply in replies for group in reply.failure_groups]
    members = first_members(workspace_id, {group.id for group in groups}, TraceFilter()) if groups else {}
    for group in groups:
        group.cause = members[group.id].cause.text if group.id in members else ""
    return replies
