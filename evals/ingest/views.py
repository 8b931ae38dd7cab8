"""The page for masking and retention, and what the delete buttons post to."""

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.jobs.models import Job
from decimal_web.jobs.views import JobProgress
from decimal_web.text import convert
from evals.ingest import deletion, policy
from traces.formats.masking import Kind

MASKS = {"emails": "E-mail addresses", "cards": "Card numbers", "secrets": "Keys, tokens and other secrets"}


class PolicyForm(msgspec.Struct):
    mask: list[Kind] = []
    mask_patterns: str = ""
    retention_days: int | None = None


@needs(Need.ADMIN)
def data_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    jobs = Job.objects.filter(workspace_id=caller.workspace_id, subject="deletion", state=Job.State.RUNNING)
    return render(request, "ingest/data.html", {"policy": policy.get_policy(caller), "masks": MASKS, "jobs": jobs})


@needs(Need.ADMIN)
def save_policy(request: HttpRequest, caller: Caller, form: PolicyForm) -> HttpResponse:
    patterns = [line for line in form.mask_patterns.splitlines() if line.strip()]
    policy.set_policy(caller, convert(msgspec.structs.asdict(form) | {"mask_patterns": patterns}, policy.Policy))
    messages.success(request, "Saved.")
    return HttpResponse(headers={"HX-Refresh": "true"})


@needs(Need.ADMIN)
def delete_trace(request: HttpRequest, caller: Caller, trace_id: str) -> HttpResponse:
    deletion.delete_trace(caller, trace_id)
    messages.success(request, "The trace is deleted.")
    return redirect("/traces")


@needs(Need.ADMIN)
def delete_conversation(request: HttpRequest, caller: Caller, form: deletion.ConversationChoice) -> HttpResponse:
    return _after(request, deletion.delete_conversation(caller, form), "The conversation is deleted.", "/traces")


@needs(Need.ADMIN)
def delete_agent(request: HttpRequest, caller: Caller, form: deletion.AgentChoice) -> HttpResponse:
    return _after(request, deletion.delete_agent(caller, form), "The agent is deleted.", "/agents")


def _after(request: HttpRequest, job: JobProgress, message: str, page: str) -> HttpResponse:
    if job.state != Job.State.FINISHED:
        return redirect("data-settings")
    messages.success(request, message)
    return redirect(page)
