"""Loads the samples, in the background for the page's button and at once for `decimal-web demo`."""

from collections.abc import Callable

from decimal_web.accounts.access import Caller
from decimal_web.accounts.install import sample_workspace
from decimal_web.accounts.models import Role, Workspace
from decimal_web.clock import now_us
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next, start_job
from decimal_web.storage import workspace_turn
from evals.dashboard.samples import month, support
from evals.dashboard.samples.judge import add_judge
from evals.dashboard.samples.remedy import add_remedy
from evals.evaluators import free
from evals.evaluators.drafts import NewEvaluator
from evals.evaluators.lifecycle import add_evaluator
from evals.evaluators.models import Lane, Owed
from evals.ingest.sent_scores import push_scores
from evals.ingest.store import pack, store_packed
from evals.runs.attempts import check_due_cases
from traces.agents.lookup import ensure_agent
from traces.agents.prompts import save_prompt, serve_prompt

SUBJECT = "samples"
EPISODES_A_STEP = 250


def start_loading(user_id: int | None) -> tuple[Workspace, Job]:
    """There is one job for good: asking again returns it, and takes it up again if it had been stopped."""
    workspace = sample_workspace(user_id)
    with workspace_turn(workspace.id):
        job = Job.objects.filter(workspace=workspace, subject=SUBJECT).first()
        if job is None:
            _set_up_agents(_author(workspace.id))
            title, total = "Loading the sample data", len(month.SCHEDULE)
            job = start_job(workspace.id, load_step, title, total=total, subject=SUBJECT, end_us=now_us())
        elif job.state in (Job.State.CANCELLED, Job.State.FAILED):
            job.state, job.error = Job.State.RUNNING, ""
            job.save(update_fields=["state", "error"])
    return workspace, job


def load_now(show_progress: Callable[[int, int], None] = lambda done, total: None) -> Workspace:
    """Needs no worker. One that is running may do the same steps, which are safe to repeat."""
    workspace, job = start_loading(None)
    while job.is_running and load_step(job) is not Next.FINISHED:
        while free.take_turns() or check_due_cases():
            pass
        show_progress(job.done, job.total)
    with workspace_turn(workspace.id):
        Job.objects.filter(id=job.id).update(state=Job.State.FINISHED, done=job.total)
    show_progress(job.total, job.total)
    return workspace


def load_step(job: Job) -> Next:
    entries = month.SCHEDULE[job.done : job.done + EPISODES_A_STEP]
    if not entries:
        return (
            Next.WAIT if Owed.objects.filter(workspace_id=job.workspace_id, lane=Lane.FREE).exists() else Next.FINISHED
        )
    episodes = [month.play(agent, number, job.data["end_us"]) for agent, number in entries]
    packed = [pack(trace) for episode in episodes for trace in episode.traces]
    with workspace_turn(job.workspace_id):
        stored = store_packed(job.workspace_id, packed)
        for trace_id, scores in (push for episode in episodes for push in episode.pushes.items()):
            if stored[trace_id].written:
                push_scores(job.workspace_id, stored[trace_id].row_id, scores)
    job.done += len(entries)
    if job.done == job.total:
        add_judge(_author(job.workspace_id), job.data["end_us"])
        add_remedy(_author(job.workspace_id), job.data["end_us"])
    return Next.MORE


def _author(workspace_id: int) -> Caller:
    return Caller(workspace_id, Role.ADMIN, "sample data")


def _set_up_agents(caller: Caller) -> None:
    for agent_name, evaluators in month.EVALUATORS.items():
        for template, settings in evaluators.items():
            add_evaluator(caller, NewEvaluator(agent_name=agent_name, template_id=template, settings=settings))
    agent = ensure_agent(caller.workspace_id, support.NAME)
    for text, note in support.PROMPTS:
        save_prompt(caller, agent, text, note)
    serve_prompt(caller, agent, len(support.PROMPTS))
