"""Fires and resolves one agent's regression alerts. Whatever fell together is one alert."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from evals.alerts import firing, sequential
from evals.alerts.evidence import Regression, groups_that_grew
from evals.alerts.falls import Fall, find_fall, is_over
from evals.alerts.models import Alert
from evals.alerts.series import Series, Turn, series_of
from evals.alerts.terms import AlertKind
from evals.alerts.traffic import WATCHED_DAYS
from traces.agents.models import Agent

# While an alert is new, more traces and late scores sharpen its figures. After that it says what it said.
REVISED_FOR = timedelta(hours=1)


def check_regressions(agent: Agent, environment: str, turns: Sequence[Turn], traces_a_month: int) -> None:
    recent = Q(resolved_at=None) | Q(resolved_at__gt=timezone.now() - timedelta(days=WATCHED_DAYS))
    alerts = list(Alert.objects.filter(recent, agent=agent, kind=AlertKind.REGRESSION).order_by("id"))
    for start, end in [Regression.of(alert).ignored for alert in alerts if alert.resolved_at]:
        turns = [turn for turn in turns if not start <= turn.start_us < end]
    series = series_of(turns)
    at_risk = [key for key, each in series.items() if any(point.passed < 1 for point in each.points)]
    distinct = {tuple(series[key].points) for key in at_risk}  # With one check, the pass rate is that check's.
    needed = sequential.threshold(max(1, len(distinct)), traces_a_month)
    falls = {key: fall for key in at_risk if (fall := find_fall(series[key], needed))}

    firing_now = [(alert, Regression.of(alert)) for alert in alerts if not alert.resolved_at]
    unreported = {key: fall for key, fall in falls.items() if all(key not in r.falls for _, r in firing_now)}
    fresh = unreported
    if firing_now:
        latest = firing_now[-1][1]
        fresh = _falls_after(latest.clearest.since_us, {key: series[key] for key in unreported}, needed)
        latest.falls |= {key: fall for key, fall in unreported.items() if key not in fresh}
    for alert, regression in firing_now:
        if timezone.now() - alert.fired_at < REVISED_FOR:
            regression.falls |= {key: falls[key] for key in regression.falls if key in falls}
            regression.groups = groups_that_grew(turns, regression.clearest) or regression.groups
        _revise(alert, regression, agent)
        watched = [(fall, series[key]) for key, fall in regression.falls.items() if key in series]
        if not watched:
            firing.resolve(alert, "The checks that it rested on have changed, or have no recent scores.")
        elif all(is_over(fall, each, needed) for fall, each in watched):
            began = min(fall.since_us for fall in regression.falls.values())
            firing.resolve_regression(alert, "The pass rate has recovered.", (began, turns[-1].start_us + 1))
    if fresh:
        regression = Regression(environment=environment, falls=fresh)
        regression.groups = groups_that_grew(turns, regression.clearest)
        subject = f"{agent.id}:{alerts[-1].id if alerts else 0}"  # Two workers would give it the same.
        alert = Alert(workspace_id=agent.workspace_id, agent=agent, kind=AlertKind.REGRESSION, subject=subject)
        regression.write_on(alert, agent.name)
        firing.fire(alert)


def _falls_after(since_us: int, series: dict[str, Series], needed: float) -> dict[str, Fall]:
    """Those that a change at that time does not explain."""
    later = {key: Series(s.check, [p for p in s.points if p.start_us >= since_us]) for key, s in series.items()}
    return {key: fall for key, each in later.items() if (fall := find_fall(each, needed))}


def _revise(alert: Alert, regression: Regression, agent: Agent) -> None:
    if regression != Regression.of(alert):
        regression.write_on(alert, agent.name)
        changes = {name: getattr(alert, name) for name in ("title", "summary", "path", "regression")}
        with transaction.atomic():
            Alert.objects.filter(id=alert.id, resolved_at=None).update(**changes)
