"""A workspace's Prometheus metrics. They come from the database, so every web process gives the same."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, Min
from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from decimal_web.clock import SECOND, now_us
from evals.evaluators.models import JudgeUse, Lane, Owed
from evals.verdicts.figures import totals
from evals.verdicts.models import CheckRollup, TraceRollup


@dataclass
class WorkspaceMetrics:
    workspace_id: int

    def collect(self) -> Iterator[Metric]:
        days = {"workspace_id": self.workspace_id, "hourly__in": [False]}
        traces = totals(TraceRollup.objects.filter(**days), ["traces"])
        checks = totals(CheckRollup.objects.filter(**days), ["error"])
        judge = totals(JudgeUse.objects.filter(workspace_id=self.workspace_id), ["errors"])
        yield GaugeMetricFamily("decimal_traces", "Traces stored.", traces["traces"])
        yield GaugeMetricFamily("decimal_check_errors", "Checks that gave an error and no score.", checks["error"])
        yield CounterMetricFamily("decimal_judge_errors", "Judge calls that gave no usable answer.", judge["errors"])
        yield from self._backlog()

    def _backlog(self) -> Iterator[Metric]:
        size = GaugeMetricFamily("decimal_backlog", "Scores that are owed.", labels=["lane"])
        age = GaugeMetricFamily("decimal_backlog_age_seconds", "How long the oldest has waited.", labels=["lane"])
        for lane in Lane:
            owed = Owed.objects.filter(lane=lane, workspace_id=self.workspace_id)
            found = owed.aggregate(count=Count("*"), oldest=Min("owed_us"))
            size.add_metric([lane.name.lower()], found["count"])
            age.add_metric([lane.name.lower()], (now_us() - found["oldest"]) / SECOND if found["count"] else 0)
        yield from (size, age)


def metrics_reply(workspace_id: int) -> HttpResponse:
    return HttpResponse(generate_latest(WorkspaceMetrics(workspace_id)), content_type=CONTENT_TYPE_PLAIN_0_0_4)
