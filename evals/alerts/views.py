"""The alerts' pages."""

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import Caller, Need, needs
from evals.alerts import api, channels, thresholds
from evals.alerts.formats import DEFAULT_FORMAT, FORMATS
from traces.agents.models import Agent

LOG_SHOWN = 50


@needs(Need.READ)
def alert_list(request: HttpRequest, caller: Caller, query: api.AlertQuery) -> HttpResponse:
    found, older = api.list_alerts(caller, query), query.offset + query.limit
    return render(request, "alerts/list.html", {"found": found, "older_offset": older if older < found.total else 0})


@needs(Need.READ)
def alert_page(request: HttpRequest, caller: Caller, alert_id: int) -> HttpResponse:
    return render(request, "alerts/alert.html", {"alert": api.get_alert(caller, alert_id)})


@needs(Need.WRITE)
def dismiss(caller: Caller, alert_id: int) -> HttpResponse:
    api.dismiss_alert(caller, alert_id)
    return redirect("alert", alert_id)


@needs(Need.READ)
def threshold_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    agents = Agent.objects.filter(workspace_id=caller.workspace_id).order_by("name").values_list("name", flat=True)
    context = {"thresholds": api.list_thresholds(caller).thresholds, "agent_names": agents}
    return render(request, "alerts/thresholds.html", context)


@needs(Need.ADMIN)
def add_threshold(caller: Caller, form: thresholds.NewThreshold) -> HttpResponse:
    """The form takes a rate as a percentage."""
    limit = form.limit / 100 if thresholds.METRICS[form.metric].unit == "%" else form.limit
    api.add_threshold(caller, msgspec.structs.replace(form, limit=limit))
    return HttpResponse(headers={"HX-Refresh": "true"})


@needs(Need.ADMIN)
def remove_threshold(caller: Caller, threshold_id: int) -> HttpResponse:
    api.remove_threshold(caller, threshold_id)
    return redirect("alert-thresholds")


@needs(Need.ADMIN)
def channel_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    return render(request, "alerts/channels.html", _channels(caller))


@needs(Need.ADMIN)
def add_channel(request: HttpRequest, caller: Caller, form: channels.NewChannel) -> HttpResponse:
    added = api.add_channel(caller, form)
    return render(request, "alerts/channel_list.html", _channels(caller) | {"added": added})


@needs(Need.ADMIN)
def remove_channel(caller: Caller, channel_id: int) -> HttpResponse:
    api.remove_channel(caller, channel_id)
    return redirect("alert-channels")


@needs(Need.ADMIN)
def test_channel(request: HttpRequest, caller: Caller, channel_id: int) -> HttpResponse:
    sent = api.test_channel(caller, channel_id)
    if sent.state == "delivered":
        messages.success(request, f"The test message was delivered. {sent.outcome}")
    else:
        messages.error(request, f"The test message was not delivered. {sent.outcome}")
    return redirect("alert-channels")


def _channels(caller: Caller) -> dict[str, object]:
    log = channels.deliveries_of(caller.workspace_id)[:LOG_SHOWN]
    formats = {name: FORMATS[name].LABEL for name in (DEFAULT_FORMAT, *FORMATS)}
    return {"channels": api.list_channels(caller).channels, "deliveries": log, "formats": formats}
