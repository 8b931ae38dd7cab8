"""The endpoints under /api/v1/runs."""

from typing import Annotated

import msgspec
from django.http import HttpRequest
from msgspec.structs import asdict

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Done
from decimal_web.errors import Conflict, Invalid, TooLarge
from decimal_web.limits import FILE_BYTES, MIB
from evals.runs import attempts, reading, shapes, store
from evals.runs.figures import RunFigures
from evals.runs.importing import import_pipecat
from evals.runs.models import Run
from evals.runs.progress import ProgressRecord, add_progress
from evals.runs.tasks import keep_runs

ProgressRecords = Annotated[list[ProgressRecord], msgspec.Meta(max_length=shapes.MOST_AT_ONCE)]


@needs(Need.READ)
def list_runs(caller: Caller, query: shapes.RunQuery) -> shapes.RunList:
    """List runs, the newest first."""
    return reading.list_runs(caller.workspace_id, query)


@needs(Need.WRITE)
def create_run(caller: Caller, body: shapes.NewRun) -> shapes.RunDetail:
    """Start a run. It is going until its `state` is changed."""
    return reading.run_detail(RunFigures(store.start_run(caller.workspace_id, **asdict(body))))


@needs(Need.READ)
def get_run(caller: Caller, run_id: int) -> shapes.RunDetail:
    """A run, with its summary, its checks and its failures by kind and turn."""
    return reading.run_detail(RunFigures(store.find_run(caller.workspace_id, run_id)))


@needs(Need.WRITE)
def change_run(caller: Caller, run_id: int, body: shapes.RunChange) -> shapes.RunDetail:
    """Label a run, or end it."""
    run = store.find_run(caller.workspace_id, run_id)
    if body.state and run.state not in (Run.State.RUNNING, body.state):
        raise Conflict(f"Run {run.id} has ended already, as {run.state}.")
    if changes := {name: value for name, value in asdict(body).items() if value is not None}:
        store.change_run(run, **changes)
    return reading.run_detail(RunFigures(run))


@needs(Need.ADMIN)
def delete_run(caller: Caller, run_id: int) -> Done:
    """Delete a run with its cases and their traces."""
    store.delete_run(store.find_run(caller.workspace_id, run_id))
    caller.audit("run.deleted", f"run {run_id}")
    return Done()


@needs(Need.WRITE)
def import_run(request: HttpRequest, caller: Caller, form: shapes.RunUpload) -> shapes.ImportedRun:
    """Import Pipecat's eval results. The same results under the same label add nothing."""
    upload = request.FILES.get("file")
    if upload is None:
        raise Invalid("`file` is missing. Send it as multipart/form-data.")
    if (upload.size or 0) > FILE_BYTES:
        raise TooLarge(f"The file is larger than {FILE_BYTES // MIB:,} MiB, which is the limit.")
    run = None if form.run_id is None else store.find_run(caller.workspace_id, form.run_id)
    if run and (run.source != Run.Source.PIPECAT or run.state != Run.State.RUNNING):
        raise Conflict("`run_id` must be that of a Pipecat run that is going.")
    agent_name = run.agent.name if run else form.agent_name
    if agent_name is None:
        raise Invalid("`agent_name` is missing: the agent that these results belong to.")
    done = import_pipecat(
        caller.workspace_id, agent_name, upload, label=form.label, file_name=upload.name or "", run=run
    )
    detail = asdict(reading.run_detail(RunFigures(done.run)))
    return shapes.ImportedRun(**detail, added=done.added, errors=done.errors, error_count=done.error_count)


@needs(Need.WRITE)
def send_progress(caller: Caller, run_id: int, body: ProgressRecord | ProgressRecords) -> shapes.AddedToRun:
    """Show one of Pipecat's progress records, or a list of them, on the run's page."""
    records = body if isinstance(body, list) else [body]
    add_progress(store.find_run(caller.workspace_id, run_id), records)
    return shapes.AddedToRun(len(records))


@needs(Need.WRITE)
def reserve_traces(caller: Caller, run_id: int, body: shapes.TraceReservation) -> shapes.ReservedTraces:
    """Get trace ids for a run's attempts. Spans sent under them are evaluation traces of the run's agent."""
    return shapes.ReservedTraces(attempts.reserve_traces(store.find_run(caller.workspace_id, run_id), body.count))


@needs(Need.WRITE)
def send_attempts(caller: Caller, run_id: int, body: shapes.AttemptBatch) -> shapes.AddedToRun:
    """Add cases with the agent's replies, each under a reserved trace id. The server checks their expectations."""
    added = attempts.add_attempts(store.find_run(caller.workspace_id, run_id), body.attempts)
    keep_runs.wake()
    return shapes.AddedToRun(added)


@needs(Need.READ)
def list_cases(caller: Caller, run_id: int, query: shapes.CaseQuery) -> shapes.CaseList:
    """List a run's cases, the worst first."""
    return reading.list_cases(RunFigures(store.find_run(caller.workspace_id, run_id)), query)


@needs(Need.READ)
def get_case(caller: Caller, run_id: int, case_id: int) -> shapes.CaseDetail:
    """One attempt at a case, with its turns or its conversation, its events and its debug log."""
    return reading.case_detail(reading.find_case(caller.workspace_id, run_id, case_id))


@needs(Need.READ)
def compare_runs(caller: Caller, run_id: int, query: shapes.ComparisonQuery) -> shapes.RunComparison:
    """Compare a run with a baseline: better, worse or no clear difference, and the cases that changed."""
    return reading.compare_runs(caller.workspace_id, run_id, query)
