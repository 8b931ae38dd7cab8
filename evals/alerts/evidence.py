"""What a regression alert rests on, and how it is told."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import msgspec
from django.utils import timezone

from decimal_web.clock import to_datetime
from decimal_web.storage import in_chunks
from evals.alerts.falls import Fall
from evals.alerts.models import Alert
from evals.alerts.series import Turn
from evals.review.wording import whole_percent
from evals.verdicts.failures import Cause, causes_of
from evals.verdicts.filters import TraceFilter
from evals.verdicts.scorecard import scorecards
from evals.verdicts.terms import State
from traces.models import Trace
from traces.record import DEFAULT_ENVIRONMENT

MOST_GROUPS = 3
LEAST_PART = 0.15  # Of the fall, that a group's growth must amount to.


class Growth(msgspec.Struct):
    """A failure group's share of the traces, before the fall and since."""

    id: int
    check: str
    before: float
    after: float


class Regression(msgspec.Struct, kw_only=True):
    environment: str
    falls: dict[str, Fall]  # By the key of each series.
    groups: list[Growth] = []
    ignored: tuple[int, int] = (0, 0)  # Once resolved, the traces that began in this time are tested no more.

    @classmethod
    def of(cls, alert: Alert) -> Self:
        return msgspec.convert(alert.regression, cls)

    @property
    def ranked(self) -> list[Fall]:
        """The agent's own pass rate first, then the strongest evidence. One for each check."""
        best = {(f.check, f.source): f for f in sorted(self.falls.values(), key=lambda fall: fall.evidence)}
        return sorted(best.values(), key=lambda fall: (bool(fall.check), -fall.evidence))

    @property
    def clearest(self) -> Fall:
        """It places the change best."""
        return max(self.falls.values(), key=lambda fall: fall.evidence)

    @property
    def change(self) -> str:
        fall = self.clearest
        if not fall.version:
            return "No new version began then."
        last = "".join(fall.earlier_versions[-1:])
        return f"It began with a new version: {fall.version}{f', after {last}' if last else ''}."

    def traces_since(self, agent_name: str) -> TraceFilter:
        since = to_datetime(self.clearest.since_us)
        return TraceFilter(agent_name=agent_name, kind="production", environment=self.environment, since=since)

    def failures(self, agent_name: str, fall: Fall) -> TraceFilter:
        failing = {"check": fall.check, "source": fall.source, "result": State.FAILED}
        return self.traces_since(agent_name).but(**(failing if fall.check else {"marked": "failure"}))

    def write_on(self, alert: Alert, agent_name: str) -> None:
        fall, since = self.ranked[0], timezone.localtime(to_datetime(self.clearest.since_us))
        where = agent_name if self.environment == DEFAULT_ENVIRONMENT else f"{agent_name} ({self.environment})"
        rates = f"from {whole_percent(fall.before)} to {whole_percent(fall.after)}"
        alert.title = f"{where}: {f'the pass rate of {fall.check}' if fall.check else 'the pass rate'} fell {rates}"
        alert.summary = f"Since {since.day} {since:%b, %H:%M %Z}. {self.change}"
        alert.path = self.failures(agent_name, fall).url
        alert.regression = msgspec.to_builtins(self)


def groups_that_grew(turns: Sequence[Turn], fall: Fall) -> list[Growth]:
    since = {t.id for t in turns if t.start_us >= fall.since_us and t.version not in fall.earlier_versions}
    counts: dict[bool, Counter[int]] = {False: Counter(), True: Counter()}
    causes: dict[int, Cause] = {}
    for chunk in in_chunks([turn.id for turn in turns if False in turn.results.values()]):
        for card in scorecards(list(Trace.objects.filter(id__in=chunk))):
            for cause in causes_of(card):
                causes[group := cause.group(card.trace.agent_id)] = cause
                counts[card.trace.id in since][group] += 1
    growths = [
        Growth(group, causes[group].check, counts[False][group] / max(1, len(turns) - len(since)), count / len(since))
        for group, count in counts[True].items()
        if count > 1
    ]
    growths.sort(key=lambda growth: growth.before - growth.after)
    least = LEAST_PART * (fall.before - fall.after)
    return [growth for growth in growths if growth.after - growth.before >= least][:MOST_GROUPS]
