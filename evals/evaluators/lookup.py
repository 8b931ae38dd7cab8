"""Finds evaluators: by id, and by the agents that they apply to."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from decimal_web.errors import Invalid, NotFound
from decimal_web.jobs.models import Job
from evals.evaluators.models import Evaluator, EvaluatorVersion, Listed

SHORTEST_PREFIX = 8


def applying_to[L: Listed](agent_id: int | None, candidates: Iterable[L]) -> list[L]:
    """The agent's own, paused ones too, and those for every agent whose name it has not taken."""
    fitting = [each for each in candidates if each.agent_id in (None, agent_id)]
    taken = {each.name for each in fitting if each.agent_id}
    return [each for each in fitting if each.agent_id or each.name not in taken]


def listed_for[L: Listed](model: type[L], workspace_id: int, agent_id: int | None) -> list[L]:
    rows = model._default_manager.filter(Q(agent_id=agent_id) | Q(agent=None), workspace_id=workspace_id)
    return applying_to(agent_id, rows.select_related("agent").order_by("pk"))


def evaluators_of(workspace_id: int, agent_id: int | None) -> list[Evaluator]:
    return listed_for(Evaluator, workspace_id, agent_id)


def agents_replacing(evaluator: Evaluator) -> set[int]:
    """The agents that have their own evaluator in the place of this one, which is for every agent."""
    if evaluator.agent_id:
        return set()
    namesakes = Evaluator.objects.filter(workspace_id=evaluator.workspace_id, name=evaluator.name)
    return {agent_id for agent_id in namesakes.values_list("agent_id", flat=True) if agent_id}


def by_public_id[L: Listed](model: type[L], workspace_id: int, public_id: str) -> L | None:
    """By its id or the id's beginning, which is all that the client's lists print."""
    uid = public_id.replace("-", "").lower()
    matching = model._default_manager.filter(workspace_id=workspace_id, uid__startswith=uid)
    found = list(matching.select_related("agent")[:2]) if len(uid) >= SHORTEST_PREFIX else []
    if len(found) > 1:
        raise Invalid(f"Several evaluators' ids begin with {public_id}. Give more of the id.")
    return found[0] if found else None


def find_evaluator(workspace_id: int, public_id: str) -> Evaluator:
    evaluator = by_public_id(Evaluator, workspace_id, public_id)
    if evaluator is None:
        raise NotFound(f"There is no evaluator {public_id}.")
    return evaluator


def versions_on(workspace_id: int, agent_id: int | None) -> QuerySet[EvaluatorVersion]:
    """Every version of the evaluators that have applied to the agent, oldest first: the marks on a trend chart."""
    versions = EvaluatorVersion.objects.filter(Q(agent_id=agent_id) | Q(agent=None), workspace_id=workspace_id)
    return versions.order_by("created_us")


def running_jobs(evaluator: Evaluator) -> QuerySet[Job]:
    jobs = Job.objects.filter(workspace_id=evaluator.workspace_id, subject=evaluator.job_subject)
    return jobs.filter(state=Job.State.RUNNING)
