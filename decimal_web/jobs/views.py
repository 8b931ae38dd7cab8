"""A job's progress, and cancelling it: for the API and for pages."""

from typing import Self

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.errors import NotFound
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import cancel_jobs


class JobProgress(msgspec.Struct):
    id: int
    title: str
    state: str
    done: int
    total: int
    error: str

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(job.id, job.title, job.state, job.done, job.total, job.error)


def find_job(caller: Caller, job_id: int) -> Job:
    job = Job.objects.filter(workspace_id=caller.workspace_id, id=job_id).first()
    if job is None:
        raise NotFound(f"There is no job {job_id}.")
    return job


@needs(Need.READ)
def get_job(caller: Caller, job_id: int) -> JobProgress:
    """The progress of long work: `running`, `finished`, `cancelled` or `failed`."""
    return JobProgress.of(find_job(caller, job_id))


@needs(Need.WRITE)
def cancel_job(caller: Caller, job_id: int) -> JobProgress:
    """Stop long work. What it has done stays."""
    cancel_jobs(Job.objects.filter(workspace_id=caller.workspace_id, id=job_id))
    return get_job(caller, job_id)


@needs(Need.READ)
def progress_bar(request: HttpRequest, caller: Caller, job_id: int) -> HttpResponse:
    job = find_job(caller, job_id)
    response = render(request, "jobs/progress.html", {"job": job})
    if not job.is_running:
        response["HX-Trigger"] = "job-ended"
    return response


@needs(Need.WRITE)
def cancel_from_bar(request: HttpRequest, caller: Caller, job_id: int) -> HttpResponse:
    cancel_job(caller, job_id)
    return progress_bar(request, caller, job_id)
