"""Gives a run its setup: the skills on offer and, in an evaluation, another prompt. It fails closed."""

import secrets
from typing import Annotated

import msgspec
from django.db import transaction

from decimal_web.errors import Invalid, NotFound
from decimal_web.storage import select_in
from traces.agents.components import ShortText
from traces.agents.models import Agent, Routing, SkillVersion
from traces.agents.prompts import find_prompt
from traces.agents.skills import Offer, find_skill, offers
from traces.agents.texts import Number

MENU_HEAD = """## Available Skills

When one of these skills bears on the request, call `load_skill` with its name and follow it before you answer.

| Skill | Description |
|---|---|
"""


class RouteRequest(msgspec.Struct):
    agent_name: ShortText | None = None
    evaluation: bool = False
    prompt_version: Number | None = None
    exclude_skills: Annotated[list[ShortText], msgspec.Meta(max_length=1000)] = []


class OfferedSkill(msgspec.Struct):
    name: str
    description: str
    version: int


class AppliedEvaluation(msgspec.Struct):
    prompt_version: int | None
    exclude_skills: list[str]


class RoutedPrompt(msgspec.Struct):
    content: str
    version: int
    content_hash: str


class Route(msgspec.Struct, omit_defaults=True):
    routing_id: str
    skills: list[OfferedSkill]
    prompt_fragment: str
    strategy: str
    evaluation: AppliedEvaluation | None = None
    prompt: RoutedPrompt | None = None


def route(workspace_id: int, asked: RouteRequest) -> Route:
    """Every skill of the agent is offered, unranked. An ordinary run writes nothing."""
    if asked.evaluation or asked.prompt_version is not None or asked.exclude_skills:
        return _route_evaluation(workspace_id, asked)
    return _route_to(offers(workspace_id, _agent_id(workspace_id, asked.agent_name)))


def load_skill(workspace_id: int, name: str, agent_name: str, routing_id: str, number: int | None) -> SkillVersion:
    """The version of a skill that a run may read. Without an agent or an evaluation, any of the workspace's."""
    routing = Routing.objects.filter(workspace_id=workspace_id, routing_id=routing_id).first() if routing_id else None
    skill = find_skill(workspace_id, name)
    if routing:
        offered = routing.skills
    elif agent_name:
        offered = {offer.name: offer.version for offer in offers(workspace_id, _agent_id(workspace_id, agent_name))}
    else:
        offered = {skill.name: skill.latest} if skill.is_active else {}
    if skill.name not in offered:
        raise NotFound(f"The skill {skill.name!r} is not offered to this run.")
    version = skill.versions.filter(number=offered[skill.name] if number is None else number).first()
    if version is None:
        raise NotFound(f"The skill {skill.name!r} has no version {number}. Its versions are 1 to {skill.latest}.")
    return version


def _route_evaluation(workspace_id: int, asked: RouteRequest) -> Route:
    # Every refusal is a 422: after three 404s the client pauses all routing for its key, production's too.
    agent = Agent.objects.filter(workspace_id=workspace_id, name=asked.agent_name or "").first()
    if agent is None:
        raise Invalid(f"`agent_name` must name an agent to evaluate, and there is none named {asked.agent_name!r}.")
    prompt = None if asked.prompt_version is None else find_prompt(agent, asked.prompt_version)
    available, excluded = offers(workspace_id, agent.id), set(asked.exclude_skills)
    names = [offer.name for offer in available]
    if unknown := sorted(excluded.difference(names)):
        known = f"Its skills are: {', '.join(names)}." if names else "It has no skills."
        raise Invalid(f"The agent {agent.name!r} has no skill {', '.join(map(repr, unknown))}. {known}")

    reply = _route_to([offer for offer in available if offer.name not in excluded])
    reply.evaluation = AppliedEvaluation(asked.prompt_version, asked.exclude_skills)
    reply.prompt = RoutedPrompt(prompt.text, prompt.number, prompt.content_hash) if prompt else None
    with transaction.atomic():
        agent.routings.create(
            workspace_id=workspace_id,
            routing_id=reply.routing_id,
            prompt_version=asked.prompt_version,
            served_prompt=agent.served_prompt,
            exclude_skills=sorted(excluded),
            skills={skill.name: skill.version for skill in reply.skills},
        )
    return reply


def _route_to(offered: list[Offer]) -> Route:
    rows = [f"| {offer.name} | {_cell(offer.description)} |" for offer in offered]
    return Route(
        routing_id=f"rt_{secrets.token_hex(12)}",
        skills=[OfferedSkill(offer.name, offer.description, offer.version) for offer in offered],
        prompt_fragment=MENU_HEAD + "\n".join(rows) if rows else "",
        strategy="full_menu",
    )


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("\\", "\\\\").replace("|", "\\|")


def _agent_id(workspace_id: int, name: str | None) -> int | None:
    return next((row[0] for row in select_in(Agent, ("id",), workspace_id, "name", [name or ""])), None)
