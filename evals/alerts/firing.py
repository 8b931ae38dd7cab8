"""An alert fires once and resolves once, and each time its channels are told."""

from collections.abc import Iterable

import msgspec
from django.db import IntegrityError, transaction
from django.utils import timezone

from decimal_web.accounts.access import Caller
from decimal_web.errors import NotFound
from evals.alerts.delivery import announce
from evals.alerts.evidence import Regression
from evals.alerts.models import Alert
from evals.alerts.terms import AlertKind


def find_alert(workspace_id: int, alert_id: int) -> Alert:
    alert = Alert.objects.filter(workspace_id=workspace_id, id=alert_id).select_related("agent").first()
    if alert is None:
        raise NotFound(f"There is no alert {alert_id}.")
    return alert


def fire(alert: Alert) -> None:
    try:
        with transaction.atomic():
            alert.save()
            announce(alert)
    except IntegrityError:  # Another worker fired it first, or its agent has been deleted.
        pass


def resolve(alert: Alert, resolution: str, *, holds: bool = False) -> None:
    alert.resolved_at, alert.resolution = timezone.now(), resolution
    with transaction.atomic():
        stored = Alert.objects.filter(id=alert.id)
        stored.update(holds=holds)
        changes = {"resolved_at": alert.resolved_at, "resolution": resolution}
        if alert.regression:
            changes["regression"] = alert.regression
        if stored.filter(resolved_at=None).update(**changes):
            announce(alert)


def resolve_regression(alert: Alert, resolution: str, ignored: tuple[int, int]) -> None:
    alert.regression = msgspec.to_builtins(msgspec.structs.replace(Regression.of(alert), ignored=ignored))
    resolve(alert, resolution)


def dismiss(caller: Caller, alert: Alert) -> None:
    """A regression's rate becomes the new baseline. Any other alert stays quiet until its condition has cleared."""
    if alert.resolved_at:
        return
    with transaction.atomic():
        caller.audit("alert.dismissed", f"alert {alert.id}")
        if alert.kind == AlertKind.REGRESSION:
            began = max(fall.since_us for fall in Regression.of(alert).falls.values())
            resolve_regression(alert, f"{caller.name} accepted the new rate as the baseline.", (0, began))
        else:
            resolve(alert, f"{caller.name} dismissed it.", holds=True)


def follow(workspace_id: int, holding: Iterable[Alert]) -> None:
    """Make the workspace's alerts, other than regressions, those that hold now. `holding` are not saved yet."""
    stored = Alert.objects.filter(workspace_id=workspace_id, holds=True).exclude(kind=AlertKind.REGRESSION)
    known = {(alert.kind, alert.subject): alert for alert in stored.select_related("agent")}
    for alert in holding:
        if known.pop((alert.kind, alert.subject), None) is None:
            alert.workspace_id = workspace_id
            fire(alert)
    for alert in known.values():
        resolve(alert, _CLEARED[AlertKind(alert.kind)])


_CLEARED = {
    AlertKind.SILENT: "The agent has sent a trace, or has been gone for too long to be expected.",
    AlertKind.JUDGE_FAILING: "The judge no longer fails.",
    AlertKind.ALLOWANCE: "The allowance was raised, or a new month began.",
    AlertKind.THRESHOLD: "The figure is no longer past the threshold.",
}
