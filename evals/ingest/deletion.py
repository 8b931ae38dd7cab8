"""Deletes traces, conversations and agents, in small batches that take turns with ingest."""

import msgspec
from django.db import transaction

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Done
from decimal_web.errors import NotFound
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, start_job, work_on
from decimal_web.jobs.views import JobProgress
from decimal_web.storage import workspace_turn
from decimal_web.text import Name
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.writer import changing
from traces.agents.lookup import find_agent
from traces.agents.models import Agent
from traces.rows import find_trace

BATCH = 200


class AgentChoice(msgspec.Struct):
    agent_name: Name


class ConversationChoice(msgspec.Struct):
    session_id: Name


@needs(Need.ADMIN)
def delete_trace(caller: Caller, trace_id: str) -> Done:
    """Delete a trace for good, with its scores. Datasets keep the rows that they made from it."""
    trace = find_trace(caller.workspace_id, trace_id)
    with changing(caller.workspace_id, [trace.id]) as changes:
        changes.delete_all()
        caller.audit("trace.deleted", trace.public_id)
    return Done()


@needs(Need.ADMIN)
def delete_conversation(caller: Caller, query: ConversationChoice) -> JobProgress:
    """Delete every trace of a conversation for good."""
    wanted = TraceFilter(session_id=query.session_id)
    if not TraceList(caller.workspace_id, wanted).page(1).traces:
        raise NotFound(f"There is no conversation {query.session_id!r}.")
    return _start(caller, "conversation", query.session_id, wanted)


@needs(Need.ADMIN)
def delete_agent(caller: Caller, query: AgentChoice) -> JobProgress:
    """Delete an agent for good, with its traces, evaluators, prompts and runs."""
    agent = find_agent(caller.workspace_id, query.agent_name)
    return _start(caller, "agent", agent.name, TraceFilter(agent_name=agent.name))


def delete_batch(workspace_id: int, wanted: TraceFilter) -> int:
    traces = TraceList(workspace_id, wanted).page(BATCH).traces
    if traces:
        with changing(workspace_id, [trace.id for trace in traces]) as changes:
            changes.delete_all()
    return len(traces)


def deletion_step(job: Job) -> Next:
    wanted = msgspec.convert(job.data["wanted"], TraceFilter)
    with workspace_turn(job.workspace_id):  # So that no trace arrives between the last batch and its agent's deletion.
        deleted = delete_batch(job.workspace_id, wanted)
        if deleted < BATCH and wanted.agent_name:
            Agent.objects.filter(workspace_id=job.workspace_id, name=wanted.agent_name).delete()
    job.done += deleted
    job.total = max(job.total, job.done)
    return Next.FINISHED if deleted < BATCH else Next.MORE


def _start(caller: Caller, kind: str, name: str, wanted: TraceFilter) -> JobProgress:
    total = TraceList(caller.workspace_id, wanted).count().number
    with transaction.atomic():
        title, stored = f"Deleting the {kind} {name}", msgspec.to_builtins(wanted)
        job = start_job(caller.workspace_id, deletion_step, title, total=total, subject="deletion", wanted=stored)
        caller.audit(f"{kind}.deleted", name)
    work_on(job, 1)
    return JobProgress.of(job)
