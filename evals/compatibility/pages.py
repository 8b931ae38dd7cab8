"""The forms of the Versions tab and of the trace page's training verdict."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import Caller, Need, needs
from evals.compatibility import api
from evals.verdicts.terms import TrainingVerdict
from traces.agents.lookup import agent_by_key, agent_url


class OverrideForm(api.TargetChoice):
    override_verdict: TrainingVerdict | None = None


@needs(Need.READ)
def show_impact(request: HttpRequest, caller: Caller, agent_id: int) -> HttpResponse:
    return render(request, "compatibility/impact.html", {"agent": agent_by_key(caller.workspace_id, agent_id)})


@needs(Need.WRITE)
def rescore(caller: Caller, agent_id: int) -> HttpResponse:
    agent = agent_by_key(caller.workspace_id, agent_id)
    api.rescore(caller, agent.name)
    return redirect(agent_url(agent.name, "versions"))


@needs(Need.WRITE)
def set_target(caller: Caller, agent_id: int, form: api.TargetChoice) -> HttpResponse:
    agent = agent_by_key(caller.workspace_id, agent_id)
    api.set_target(caller, agent.name, form)
    return redirect(agent_url(agent.name, "versions"))


@needs(Need.WRITE)
def override_verdict(caller: Caller, trace_id: str, form: OverrideForm) -> HttpResponse:
    request = api.OverrideRequest(target_version=form.target_version, override_verdict=form.override_verdict)
    return redirect(f"/traces/{api.override_verdict(caller, trace_id, request).trace_id}#training")
