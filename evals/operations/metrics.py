"""A workspace's Prometheus metrics. They come from the database, so every web process gives the same."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from evals.evaluators.health import backlog
from evals.evaluators.models import JudgeUse
from evals.verdicts.figures import totals
from evals.verdicts.models import CheckRollup, TraceRollup
from evals.verdicts.terms import EVALUATOR_SOURCES, LLM_JUDGE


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
        size = GaugeMetricFamily("decimal_backlog", "Scores that are owed.", labels=["source"])
        age = GaugeMetricFamily("decimal_backlog_age_seconds", "How long the oldest has waited.", labels=["source"])
        for source in EVALUATOR_SOURCES:
            owed = backlog(judges=source == LLM_JUDGE, workspace_id=self.workspace_id)
            size.add_metric([source], owed.size)
            age.add_metric([source], owed.oldest_seconds)
        yield from (size, age)


def metrics_reply(workspace_id: int) -> HttpResponse:
    return HttpResponse(generate_latest(WorkspaceMetrics(workspace_id)), content_type=CONTENT_TYPE_PLAIN_0_0_4)
