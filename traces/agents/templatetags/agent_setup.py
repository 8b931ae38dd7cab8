"""What the prompt-and-skills tab and the trace page's panel show."""

from typing import Any

from django import template
from django.http import HttpRequest

from traces.agents.models import Agent, Routing, Skill
from traces.agents.skills import offers
from traces.models import Trace

register = template.Library()


@register.simple_tag
def saved_prompts(request: HttpRequest, agent: Agent) -> dict[str, Any]:
    """`?prompt=` chooses the version shown. It is compared with the served one, or if it is that, the one before."""
    versions = list(agent.prompts.defer("text").order_by("-number"))
    by_number = {str(version.number): version for version in versions}
    served = by_number.get(str(agent.served_prompt))
    shown = by_number.get(request.GET.get("prompt", ""), served)
    base = by_number.get(str(shown.number - 1)) if shown and shown is served else served
    return {"versions": versions, "shown": shown, "base": base}


@register.simple_tag
def agents_skills(agent: Agent) -> dict[str, Any]:
    offered = offers(agent.workspace_id, agent.id)
    active = Skill.objects.filter(workspace_id=agent.workspace_id, is_active=True).order_by("name")
    latest = dict(active.values_list("name", "latest"))
    return {
        "offered": [(offer, range(latest.get(offer.name, 0), 0, -1)) for offer in offered],
        "others": sorted(latest.keys() - {offer.name for offer in offered}),
    }


@register.simple_tag
def routing_of(trace: Trace) -> Routing | None:
    if not (trace.is_evaluation and trace.routing_id):
        return None
    return Routing.objects.filter(workspace_id=trace.workspace_id, routing_id=trace.routing_id).first()
