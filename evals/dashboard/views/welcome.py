"""What the buttons of an empty install do."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import WORKSPACE_SESSION_KEY, Caller, Need, needs
from decimal_web.accounts.api import KeyRequest, add_key
from decimal_web.accounts.models import Role
from evals.dashboard.samples import start_loading
from traces.models import Trace


@needs(Need.ADMIN)
def first_key(request: HttpRequest, caller: Caller) -> HttpResponse:
    """An editor's, so that the client's commands that read traces work too."""
    key = add_key(caller, KeyRequest(Role.EDITOR, "first trace")).key
    address = settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
    context = {"key": key, "address": address, "is_waiting": not _has_traces(caller)}
    return render(request, "dashboard/first_trace.html", context)


@needs(Need.READ)
def await_trace(request: HttpRequest, caller: Caller) -> HttpResponse:
    """The page is not reloaded, because it is the only place where the key is shown."""
    return render(request, "dashboard/arrived.html") if _has_traces(caller) else HttpResponse(status=204)


@needs(Need.ADMIN)
def load_samples(request: HttpRequest, caller: Caller) -> HttpResponse:
    workspace, _ = start_loading(caller.user_id)
    request.session[WORKSPACE_SESSION_KEY] = workspace.id
    return redirect("evaluate")


def _has_traces(caller: Caller) -> bool:
    return Trace.objects.filter(workspace_id=caller.workspace_id).exists()
