"""Endpoints that manage skills, and an agent's share of them."""

from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

import msgspec

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Limit, Offset
from decimal_web.text import Name, convert
from traces.agents import skills
from traces.agents.components import ShortText
from traces.agents.lookup import ensure_agent, find_agent
from traces.agents.models import Skill


class SkillSummary(msgspec.Struct):
    id: UUID
    skill_id: UUID
    name: str
    display_name: str
    description: str
    category: str
    stability: str
    trigger_phrases: list[str]
    offer_scope: str
    is_active: bool
    version: int
    version_count: int

    @classmethod
    def of(cls, skill: Skill) -> Self:
        details = (skill.name, skill.display_name, skill.description, skill.category, skill.stability)
        offering = (skill.trigger_phrases, skill.offer_scope, skill.is_active)
        return cls(skill.uid, skill.uid, *details, *offering, skill.latest, skill.latest)


class CreatedSkill(SkillSummary):
    added_to_agent: str | None = None


class SkillDetail(SkillSummary):
    body_markdown: str = ""
    agents: list[str] = []


class SkillQuery(msgspec.Struct):
    name: ShortText | None = None
    category: ShortText | None = None
    stability: skills.Stability | None = None
    is_active: bool = True
    limit: Limit = 1000
    offset: Offset = 0


class SkillList(msgspec.Struct):
    skills: list[SkillSummary]


class SavedSkillVersion(msgspec.Struct):
    id: UUID
    version_number: int
    body_markdown: str
    content_hash: str
    change_summary: str
    author: str
    created_at: datetime


class SkillVersions(msgspec.Struct):
    versions: list[SavedSkillVersion]


class AgentsSkill(msgspec.Struct):
    skill_id: UUID
    name: str
    skill_name: str
    description: str
    version: int
    pinned: bool
    assigned: Annotated[bool, msgspec.Meta(description="False when it is here because every agent gets it.")]


class AgentsSkills(msgspec.Struct):
    skills: list[AgentsSkill]


class SkillPin(msgspec.Struct):
    pin_version_id: Annotated[ShortText | None, msgspec.Meta(description="A version's id or number.")] = None


class SkillAssignment(msgspec.Struct):
    action: str
    status: str = "ok"


@needs(Need.LOOK_UP)
def list_skills(caller: Caller, query: SkillQuery) -> SkillList:
    """The workspace's skills, by name."""
    given = {field: value for field in ("name", "category", "stability") if (value := getattr(query, field))}
    matching = Skill.objects.filter(workspace_id=caller.workspace_id, is_active=query.is_active, **given)
    return SkillList(list(map(SkillSummary.of, matching.order_by("name")[query.offset : query.offset + query.limit])))


@needs(Need.WRITE)
def create_skill(caller: Caller, body: skills.NewSkill) -> CreatedSkill:
    """Create a skill, and add it to `agent_name` if that is given."""
    return msgspec.structs.replace(CreatedSkill.of(skills.create_skill(caller, body)), added_to_agent=body.agent_name)


@needs(Need.LOOK_UP)
def get_skill(caller: Caller, skill: str) -> SkillDetail:
    """One skill, by its name or id, with its newest text and the agents that it was added to."""
    found = skills.find_skill(caller.workspace_id, skill)
    detail = SkillDetail.of(found)
    detail.body_markdown = found.versions.get(number=found.latest).text
    detail.agents = sorted(found.assignments.values_list("agent__name", flat=True))
    return detail


@needs(Need.WRITE)
def change_skill(caller: Caller, skill: str, body: skills.SkillChanges) -> SkillSummary:
    """Change a skill. A new text is served at once to every agent that has not pinned a version."""
    return SkillSummary.of(skills.change_skill(caller, skill, body))


@needs(Need.WRITE)
def retire_skill(caller: Caller, skill: str) -> SkillSummary:
    """Stop offering a skill. Its versions are kept, and `is_active` brings it back."""
    return SkillSummary.of(skills.change_skill(caller, skill, skills.SkillChanges(is_active=False)))


@needs(Need.LOOK_UP)
def list_skill_versions(caller: Caller, skill: str) -> SkillVersions:
    """A skill's versions, newest first."""
    versions = skills.find_skill(caller.workspace_id, skill).versions.order_by("-number")
    columns = ("uid", "number", "text", "content_hash", "note", "author", "created_at")
    return SkillVersions([SavedSkillVersion(*row) for row in versions.values_list(*columns)])


@needs(Need.LOOK_UP)
def list_agents_skills(caller: Caller, agent_name: str) -> AgentsSkills:
    """The skills that an agent's runs are offered."""
    offered = skills.offers(caller.workspace_id, find_agent(caller.workspace_id, agent_name).id)
    uids = dict(Skill.objects.filter(workspace_id=caller.workspace_id).values_list("id", "uid"))
    return AgentsSkills([AgentsSkill(uids[offer.skill_id], offer.name, *offer[1:]) for offer in offered])


@needs(Need.SEND)
def assign_skill(caller: Caller, agent_name: str, skill: str, query: SkillPin) -> SkillAssignment:
    """Offer a skill to an agent (editor role). `action` is `assigned`, `updated`, or `ignored` for an unknown skill."""
    found = skills.skill_or_none(caller.workspace_id, skill)
    if found is None:  # The client asks this unprompted, for the skills that a project has from a public registry.
        return SkillAssignment("ignored", status="unknown_skill")
    caller.require(Need.WRITE)
    agent = ensure_agent(caller.workspace_id, convert(agent_name, Name))
    return SkillAssignment("assigned" if skills.assign_skill(caller, agent, found, query.pin_version_id) else "updated")


@needs(Need.WRITE)
def unassign_skill(caller: Caller, agent_name: str, skill: str) -> SkillAssignment:
    """Stop offering a skill to an agent."""
    agent = find_agent(caller.workspace_id, agent_name)
    skills.unassign_skill(caller, agent, skills.find_skill(caller.workspace_id, skill))
    return SkillAssignment("removed")
