"""Holds all of an agent's traces against its target, as a job."""

from django.db import transaction
from django.utils import timezone

from decimal_web.accounts.access import Caller
from decimal_web.errors import Conflict, Invalid
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, cancel_jobs, start_job
from decimal_web.storage import workspace_turn
from evals.compatibility.models import Target
from evals.compatibility.scoring import Scorer
from evals.compatibility.targets import target_of, target_version
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from traces.agents.models import Agent, Version
from traces.rows import Position, in_list_order

TRACES_A_STEP = 2000


def start_rescoring(agent: Agent) -> Job:
    """The job that is doing this already, else a new one."""
    with workspace_turn(agent.workspace_id):
        target = target_of(agent)
        version = target_version(target)
        if version is None:
            raise Invalid(f"The agent {agent.name!r} has no manifest to hold its traces against.")
        if target.job and target.job.is_running and target.scored_id == version.id:
            return target.job
        cancel_jobs(Job.objects.filter(id=target.job_id or 0))
        target.job = job = start_job(
            agent.workspace_id,
            rescore_some,
            f"Holding the traces of {agent.name} against {version.name}",
            total=trace_count(agent),
            agent_id=agent.id,
            version_id=version.id,
        )
        target.scored, target.finished_at = version, None
        target.save()
    return job


def rescore_some(job: Job) -> Next:
    agent = Agent.objects.filter(id=job.data["agent_id"]).first()
    if agent is None:
        return Next.FINISHED
    scorer = Scorer(agent)
    if scorer.version is None or scorer.version.id != job.data["version_id"]:
        raise Conflict("The agent's target changed, so these scores are no longer wanted.")
    position = Position(*job.data["position"]) if "position" in job.data else None
    traces = in_list_order(agent.traces.all(), position, older=True)
    rows = list(traces.values_list("start_us", "id")[:TRACES_A_STEP])
    scorer.rescore([trace_id for _, trace_id in rows])
    job.done += len(rows)
    if len(rows) == TRACES_A_STEP:
        job.data["position"], job.total = rows[-1], max(job.total, job.done)
        return Next.MORE
    job.total = job.done
    _mark_finished(agent, scorer.version)
    return Next.FINISHED


def rescore_now(agent: Agent) -> None:
    """For an agent with so few traces that a request can wait for them."""
    scorer = Scorer(agent)
    scorer.rescore(list(agent.traces.values_list("id", flat=True)))
    _mark_finished(agent, scorer.version)


def pin_target(caller: Caller, agent: Agent, version: Version | None) -> Job:
    """Hold the traces against this version from now on, or with None against whichever is current."""
    with workspace_turn(caller.workspace_id):
        Target.objects.update_or_create(agent=agent, defaults={"pinned": version})
        caller.audit("target.set", f"{agent.name} to {version.name if version else 'its current version'}")
        return start_rescoring(agent)


def trace_count(agent: Agent) -> int:
    return TraceList(agent.workspace_id, TraceFilter(agent_name=agent.name)).count().number


def _mark_finished(agent: Agent, version: Version | None) -> None:
    with transaction.atomic():
        Target.objects.update_or_create(agent=agent, defaults={"scored": version, "finished_at": timezone.now()})
