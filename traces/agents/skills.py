"""A workspace's skills, their versions, and which agents are offered them."""

import re
from typing import Annotated, Literal, NamedTuple

import msgspec
from django.db import connection
from django.db.models import Q

from decimal_web.accounts.access import Caller
from decimal_web.errors import Conflict, Invalid, NotFound
from decimal_web.storage import workspace_turn
from decimal_web.text import Name
from traces.agents.components import ShortText
from traces.agents.lookup import ensure_agent
from traces.agents.models import Agent, AgentSkill, Skill, SkillVersion
from traces.agents.texts import Content, Note, hash_of
from traces.formats.values import hex_id

OfferScope = Literal["restricted", "workspace"]
Stability = Literal["stable", "experimental", "deprecated"]
Phrases = Annotated[list[ShortText], msgspec.Meta(max_length=100)]
# A name is a cell of the table that the model reads, and the client writes it into paths with its slashes.
_UNUSABLE_NAME = re.compile(r"[|\r\n]|^\s|\s$|^(route|menu|sync)$|/(body|versions)$|(^|/)\.{0,2}(/|$)")
_DETAILS = ("display_name", "description", "category", "stability", "trigger_phrases", "offer_scope", "is_active")


class SkillChanges(msgspec.Struct, kw_only=True):
    """What is left out stays as it is. Only another `body_markdown` makes a new version."""

    description: Note | None = None
    body_markdown: Content | None = None
    display_name: ShortText | None = None
    category: ShortText | None = None
    stability: Stability | None = None
    trigger_phrases: Phrases | None = None
    offer_scope: OfferScope | None = None
    is_active: bool | None = None
    change_summary: Note | None = None


class NewSkill(SkillChanges, kw_only=True):
    name: Name
    body_markdown: Content
    agent_name: Name | None = None


class Offer(NamedTuple):
    """A skill that an agent's runs are offered."""

    skill_id: int
    name: str
    description: str
    version: int
    is_pinned: bool
    is_assigned: bool  # Otherwise it is here because every agent gets it.


def offers(workspace_id: int, agent_id: int | None) -> list[Offer]:
    """Raw, because this runs in front of every production run."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT s.id, s.name, s.description, coalesce(a.pinned, s.latest), a.pinned IS NOT NULL, a.id IS NOT NULL "
            f"FROM {Skill._meta.db_table} s "
            f"LEFT JOIN {AgentSkill._meta.db_table} a ON a.skill_id = s.id AND a.agent_id = %s "
            "WHERE s.workspace_id = %s AND s.is_active AND (a.id IS NOT NULL OR s.offer_scope = 'workspace')",
            [agent_id or 0, workspace_id],
        )
        found = [Offer._make((*row[:4], bool(row[4]), bool(row[5]))) for row in cursor.fetchall()]
    return sorted(found, key=lambda offer: offer.name)


def skill_or_none(workspace_id: int, reference: str) -> Skill | None:
    """By its name or its id."""
    uid = hex_id(reference)
    match = Q(name=reference) | Q(uid=uid) if uid else Q(name=reference)
    return Skill.objects.filter(match, workspace_id=workspace_id).first()


def find_skill(workspace_id: int, reference: str) -> Skill:
    skill = skill_or_none(workspace_id, reference)
    if skill is None:
        raise NotFound(f"There is no skill {reference!r}.")
    return skill


def find_skill_version(skill: Skill, reference: str) -> SkillVersion:
    """By its number or its id."""
    for number, uid in skill.versions.values_list("number", "uid"):
        if reference == str(number) or hex_id(reference) == uid.hex:
            return skill.versions.get(number=number)
    raise Invalid(f"The skill {skill.name!r} has no version {reference}. Its versions are 1 to {skill.latest}.")


def create_skill(caller: Caller, new: NewSkill) -> Skill:
    if _UNUSABLE_NAME.search(new.name):
        raise Invalid(
            "`name` cannot hold `|`, a line break, a space at either end, or an empty or dotted part between slashes; "
            "be `route`, `menu` or `sync`; or end in `/body` or `/versions`."
        )
    with workspace_turn(caller.workspace_id):
        skill, is_new = Skill.objects.get_or_create(workspace_id=caller.workspace_id, name=new.name)
        if skill.is_active and not is_new:
            raise Conflict(f"There is already a skill named {new.name!r}.")
        skill.is_active = True
        _apply(caller, skill, new)
        caller.audit("skill.added", skill.name)
        if new.agent_name:
            assign_skill(caller, ensure_agent(caller.workspace_id, new.agent_name), skill)
    return skill


def change_skill(caller: Caller, reference: str, changes: SkillChanges) -> Skill:
    skill = find_skill(caller.workspace_id, reference)
    with workspace_turn(caller.workspace_id):
        skill.refresh_from_db()
        _apply(caller, skill, changes)
        caller.audit("skill.changed" if skill.is_active else "skill.retired", skill.name)
    return skill


def assign_skill(caller: Caller, agent: Agent, skill: Skill, pin: str | None = None) -> bool:
    """Offer it to the agent, at the version `pin` or else always the newest. Returns whether the agent lacked it."""
    pinned = find_skill_version(skill, pin).number if pin else None
    with workspace_turn(caller.workspace_id):
        _, is_new = agent.skills.update_or_create(skill=skill, defaults={"pinned": pinned})
        caller.audit("skill.assigned", f"{skill.name} to {agent.name}" + (f" at v{pinned}" if pinned else ""))
    return is_new


def unassign_skill(caller: Caller, agent: Agent, skill: Skill) -> None:
    assignment = agent.skills.filter(skill=skill)
    if not assignment.exists():
        cause = " It is offered to every agent: restrict it first." if skill.offer_scope == "workspace" else ""
        raise NotFound(f"The skill {skill.name!r} was not added to {agent.name!r}.{cause}")
    with workspace_turn(caller.workspace_id):
        assignment.delete()
        caller.audit("skill.unassigned", f"{skill.name} from {agent.name}")


def _apply(caller: Caller, skill: Skill, changes: SkillChanges) -> None:
    for field in _DETAILS:
        if (value := getattr(changes, field)) is not None:
            setattr(skill, field, value)
    text = changes.body_markdown
    if text and not skill.versions.filter(number=skill.latest, content_hash=hash_of(text)).exists():
        skill.latest += 1
        note = changes.change_summary or ""
        skill.versions.create(number=skill.latest, text=text, content_hash=hash_of(text), note=note, author=caller.name)
    skill.save()
