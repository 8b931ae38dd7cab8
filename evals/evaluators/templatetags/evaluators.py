"""What the evaluators' panels on other pages show."""

from typing import Any, NamedTuple

from django import template

from decimal_web.accounts.access import Caller
from decimal_web.jobs.models import Job
from evals.evaluators.api.judge import judge_status
from evals.evaluators.catalog import TEMPLATES
from evals.evaluators.health import free_checks_are_late, judge_health
from evals.evaluators.judges.allowance import allowance_state
from evals.evaluators.lookup import evaluators_of, listed_for
from evals.evaluators.models import Evaluator, Owed, RegisteredCheck
from evals.evaluators.results import exchanges_on
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup, Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import LLM_JUDGE
from traces.agents.models import Agent

register = template.Library()
register.simple_tag(judge_status)


class ListRow(NamedTuple):
    evaluator: Evaluator
    errors: int
    job: Job | None


class TraceRow(NamedTuple):
    evaluator: Evaluator
    mark: Score | None
    failed_attempts: int


@register.simple_tag
def evaluator_list(agent: Agent) -> dict[str, Any]:
    workspace_id = agent.workspace_id
    evaluators = evaluators_of(workspace_id, agent.id)
    rollups = figures.rollups_in(CheckRollup, workspace_id, TraceFilter(agent_name=agent.name)).filter(error__gt=0)
    errors = {(r["name"], r["source"]): r["error"] for r in figures.totals_by(rollups, ("name", "source"), ("error",))}
    jobs = Job.objects.filter(workspace_id=workspace_id, subject__in=[each.job_subject for each in evaluators])
    latest = {job.subject: job for job in jobs.order_by("id")}
    worth_showing = {key: job for key, job in latest.items() if job.is_running or job.error}
    return {
        "rows": [
            ListRow(each, errors.get((each.name, each.eval_type), 0), worth_showing.get(each.job_subject))
            for each in evaluators
        ],
        "registered": listed_for(RegisteredCheck, workspace_id, agent.id),
    }


@register.simple_tag
def evaluators_on_trace(card: Scorecard) -> dict[str, Any]:
    trace, health = card.trace, judge_health()
    evaluators = evaluators_of(trace.workspace_id, trace.agent_id)
    attempts = dict(Owed.objects.filter(trace_id=trace.id).values_list("evaluator_id", "attempts"))
    taken = {each.name for each in evaluators}
    return {
        "rows": [
            TraceRow(each, card.scores.get((each.name, each.eval_type)), attempts.get(each.id, 0))
            for each in evaluators
        ],
        "exchanges": exchanges_on(trace.id).items(),
        "other_judges": [each for each in TEMPLATES.values() if each.is_judge and each.id not in taken],
        "health": health,
    }


@register.simple_tag
def scoring_trouble(caller: Caller) -> dict[str, Any]:
    """The judge's troubles concern only a workspace that has a judge enabled."""
    trouble: dict[str, Any] = {"late": free_checks_are_late(caller.workspace_id)}
    if Evaluator.objects.filter(workspace_id=caller.workspace_id, eval_type=LLM_JUDGE, enabled=True).exists():
        trouble |= {"health": judge_health(), "allowance": allowance_state(caller.workspace_id)}
    return trouble
