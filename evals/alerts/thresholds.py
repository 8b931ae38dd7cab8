"""Users' own limits on an agent's last 24 hours of production traffic."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from decimal_web.accounts.access import Caller
from decimal_web.errors import Invalid, NotFound
from decimal_web.text import Name
from evals.alerts.models import Alert, Threshold
from evals.alerts.terms import AlertKind
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup, TraceRollup
from traces.agents.lookup import agent_url, find_agent

WINDOW = TraceFilter(days=1, kind="production")
FEWEST_TRACES, MOST_THRESHOLDS = 10, 200
CLEAR_BY = 0.05  # A figure that hovers at its limit must not fire again each minute.


class Metric(NamedTuple):
    """A sum of rollup columns, over another."""

    label: str
    unit: str
    total: tuple[str, ...]
    over: tuple[str, ...] = ()
    scale: float = 1

    def show(self, value: float) -> str:
        return {"%": f"{value * 100:.4g}%", "s": f"{value:,.4g} s", "$": f"${value:,.2f}"}[self.unit]


METRICS = {
    "pass_rate": Metric("pass rate", "%", ("machine_passed",), ("machine_evaluated",)),
    "error_rate": Metric("error rate", "%", ("errored",), ("settled",)),
    "latency": Metric("mean latency", "s", ("latency_ms",), ("timed",), 1e-3),
    "cost": Metric("cost", "$", ("cost_nanos",), scale=1e-9),
}


class NewThreshold(msgspec.Struct, kw_only=True):
    """A `pass_rate` alerts under its `limit`, and the others over it. Rates are from 0 to 1; seconds; US dollars."""

    metric: Literal["pass_rate", "error_rate", "latency", "cost"]
    limit: Annotated[float, msgspec.Meta(ge=0, le=1e9)]
    agent_name: Annotated[Name, msgspec.Meta(description="Without one, it holds for each agent.")] | None = None
    check: Annotated[Name, msgspec.Meta(description="For the pass rate of one check.")] | None = None


def thresholds_of(workspace_id: int) -> QuerySet[Threshold]:
    return Threshold.objects.filter(workspace_id=workspace_id).select_related("agent").order_by("id")


def add_threshold(caller: Caller, new: NewThreshold) -> Threshold:
    if METRICS[new.metric].unit == "%" and new.limit > 1:
        raise Invalid("`limit` is a rate, so it cannot be over 1 (100%).")
    if new.check and new.metric != "pass_rate":
        raise Invalid("`check` goes only with the metric `pass_rate`.")
    with transaction.atomic():
        if thresholds_of(caller.workspace_id).count() >= MOST_THRESHOLDS:
            raise Invalid(f"A workspace may have {MOST_THRESHOLDS} thresholds at most.")
        threshold = Threshold.objects.create(
            workspace_id=caller.workspace_id,
            agent=find_agent(caller.workspace_id, new.agent_name) if new.agent_name else None,
            metric=new.metric,
            check_name=new.check or "",
            limit=new.limit,
        )
        caller.audit("threshold.added", describe(threshold))
    return threshold


def remove_threshold(caller: Caller, threshold_id: int) -> None:
    with transaction.atomic():
        threshold = thresholds_of(caller.workspace_id).filter(id=threshold_id).first()
        if threshold is None:
            raise NotFound(f"There is no threshold {threshold_id}.")
        caller.audit("threshold.removed", describe(threshold))
        threshold.delete()


def describe(threshold: Threshold) -> str:
    metric = METRICS[threshold.metric]
    of_check = f" of {threshold.check_name}" if threshold.check_name else ""
    side = "under" if threshold.metric == "pass_rate" else "over"
    return f"the {metric.label}{of_check} is {side} {metric.show(threshold.limit)}"


def crossed_thresholds(workspace_id: int) -> Iterator[Alert]:
    thresholds = list(thresholds_of(workspace_id))
    if not thresholds:
        return
    holding = Alert.objects.filter(workspace_id=workspace_id, kind=AlertKind.THRESHOLD, holds=True)
    subjects = set(holding.values_list("subject", flat=True))
    for threshold in thresholds:
        metric = _metric_of(threshold)
        for row in _sums(threshold, metric):
            count, subject = figures.add_up(row, metric.over), f"{threshold.id}:{row['agent_id']}"
            if metric.over and count < FEWEST_TRACES:
                continue
            value = figures.add_up(row, metric.total) * metric.scale / (count or 1)
            if _is_past(threshold, value, holding=subject in subjects):
                traces = f", on {count:,} traces" if count else ""
                yield Alert(
                    agent_id=row["agent_id"],
                    kind=AlertKind.THRESHOLD,
                    subject=subject,
                    title=f"{row['agent__name']}: {describe(threshold)}",
                    summary=f"It was {metric.show(value)} over the last 24 hours{traces}.",
                    path=agent_url(row["agent__name"], "evals" if threshold.metric == "pass_rate" else ""),
                )


def _is_past(threshold: Threshold, value: float, *, holding: bool) -> bool:
    bad, most = (1 - value, 1 - threshold.limit) if threshold.metric == "pass_rate" else (value, threshold.limit)
    if holding:
        most *= 1 - CLEAR_BY
    return round(bad - most, 12) > 0  # Rounded, so that a figure on its limit is not past it.


def _metric_of(threshold: Threshold) -> Metric:
    metric = METRICS[threshold.metric]
    if not threshold.check_name:
        return metric
    scored, failed = figures.BUILT_IN_COUNTS.get(threshold.check_name, (("passed", "failed"), ("failed",)))
    negated = (term[1:] if term.startswith("-") else f"-{term}" for term in failed)
    return metric._replace(total=(*scored, *negated), over=scored)


def _sums(threshold: Threshold, metric: Metric) -> list[dict[str, Any]]:
    scope = WINDOW.but(agent_name=threshold.agent.name if threshold.agent else None)
    rollups: QuerySet[Any] = figures.rollups_in(TraceRollup, threshold.workspace_id, scope)
    if threshold.check_name and threshold.check_name not in figures.BUILT_IN_COUNTS:
        rollups = figures.rollups_in(CheckRollup, threshold.workspace_id, scope).filter(name=threshold.check_name)
    columns = list({term.lstrip("-") for term in (*metric.total, *metric.over)})
    return figures.totals_by(rollups, ("agent_id", "agent__name"), columns)
