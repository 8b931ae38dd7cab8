"""The alerts that something has stopped, or soon will: an agent, a judge, the allowance."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef
from django.utils.timesince import timesince

from decimal_web.clock import HOUR, now_us, to_datetime
from evals.alerts.models import Alert, Watch
from evals.alerts.terms import AlertKind
from evals.evaluators.health import judge_health
from evals.evaluators.judges.allowance import allowance_state
from evals.review.judges import judges_of
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup
from evals.verdicts.terms import LLM_JUDGE, State
from traces.agents.lookup import agent_url
from traces.models import Trace

NEARLY_SPENT = 0.8
FEWEST_ERRORS, ERROR_HOURS = 5, 3


def silent_agents(workspace_id: int) -> Iterator[Alert]:
    since = Trace.objects.filter(agent_id=OuterRef("agent_id"), start_us__gt=OuterRef("last_trace_us"))
    watches = Watch.objects.filter(agent__workspace_id=workspace_id, silent_from_us__lt=now_us())
    for watch in watches.filter(~Exists(since.filter(is_evaluation=False))).select_related("agent"):
        quiet = timesince(to_datetime(watch.last_trace_us), depth=1).replace("\xa0", " ")
        yield Alert(
            agent=watch.agent,
            kind=AlertKind.SILENT,
            subject=str(watch.agent_id),
            title=f"{watch.agent.name} has gone silent",
            summary=f"It had sent no trace for {quiet}, which is over twice its longest usual pause.",
            path=agent_url(watch.agent.name),
        )


def judge_troubles(workspace_id: int) -> Iterator[Alert]:
    if not judges_of(workspace_id).filter(enabled=True).exists():
        return
    if judge_health().state in ("failing", "paused"):
        summary = "Its provider's last calls all failed, so traces wait for their scores. Settings has the cause."
        yield Alert(kind=AlertKind.JUDGE_FAILING, title="The judge keeps failing", summary=summary, path="/settings")
    else:
        yield from _failing_judges(workspace_id)
    allowance = allowance_state(workspace_id)
    if allowance.used and allowance.used >= NEARLY_SPENT * allowance.monthly_calls:
        yield Alert(
            kind=AlertKind.ALLOWANCE,
            subject=f"{allowance.resets_at:%Y-%m}",
            title=f"The allowance of judge calls is {'nearly ' if allowance.remaining else ''}spent",
            summary=f"{allowance.used:,} of this month's {allowance.monthly_calls:,} were used. An admin can raise it.",
            path="/settings",
        )


def _failing_judges(workspace_id: int) -> Iterator[Alert]:
    """The provider answers, but mostly not in a way that gives this judge a score."""
    since = to_datetime(now_us() // HOUR * HOUR - (ERROR_HOURS - 1) * HOUR)
    scope = TraceFilter(days=1, since=since, kind="production")
    rollups = figures.rollups_in(CheckRollup, workspace_id, scope).filter(source=LLM_JUDGE)
    for row in figures.totals_by(rollups, ("agent_id", "agent__name", "name"), ("error", "passed", "failed")):
        errors, scored = row["error"], row["passed"] + row["failed"]
        if errors >= max(FEWEST_ERRORS, scored):
            yield Alert(
                agent_id=row["agent_id"],
                kind=AlertKind.JUDGE_FAILING,
                subject=f"{row['agent_id']}:{row['name']}",
                title=f"{row['agent__name']}: the judge {row['name']} keeps failing",
                summary=f"It gave no score on {errors:,} of {errors + scored:,} recent traces.",
                path=TraceFilter(
                    agent_name=row["agent__name"], check=row["name"], source=LLM_JUDGE, result=State.ERROR
                ).url,
            )
