"""Endpoints that the client calls during a run."""

from typing import Annotated
from uuid import UUID

import msgspec

from decimal_web.accounts.access import Caller, Need, needs
from traces.agents import routing
from traces.agents.components import ShortText
from traces.agents.texts import Number


class SkillBodyQuery(msgspec.Struct):
    agent_name: ShortText = ""
    routing_id: ShortText = ""
    version: Number | None = None
    max_chars: Annotated[int, msgspec.Meta(ge=1, lt=2**31)] | None = None


class SkillBody(msgspec.Struct):
    name: str
    body: str
    truncated: bool
    version: int
    content_hash: str
    skill_id: UUID
    version_id: UUID


class SyncedSkills(msgspec.Struct):
    created: int = 0
    synced: int = 0


@needs(Need.LOOK_UP)
def route_skills(caller: Caller, body: routing.RouteRequest) -> routing.Route:
    """A run's setup. An evaluation may name a prompt version and skills to leave out; unknown ones are refused."""
    return routing.route(caller.workspace_id, body)


@needs(Need.LOOK_UP)
def skill_menu(caller: Caller, query: routing.RouteRequest) -> routing.Route:
    """The same as `skills/route`, for a run that has no message."""
    return routing.route(caller.workspace_id, query)


@needs(Need.LOOK_UP)
def get_skill_body(caller: Caller, skill: str, query: SkillBodyQuery) -> SkillBody:
    """A skill's text. One that the run was not offered, such as one that its evaluation excludes, is not found."""
    saved = routing.load_skill(caller.workspace_id, skill, query.agent_name, query.routing_id, query.version)
    body = saved.text[: query.max_chars]
    truncated = len(body) < len(saved.text)
    return SkillBody(saved.skill.name, body, truncated, saved.number, saved.content_hash, saved.skill.uid, saved.uid)


@needs(Need.LOOK_UP)
def sync_skills() -> SyncedSkills:
    """Stores nothing. The client offers the skills on its disk unprompted, and they must not change what is served."""
    return SyncedSkills()
