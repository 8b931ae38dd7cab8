"""The list of a workspace's skills, and a skill's own page."""

import msgspec
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.text import Name
from traces.agents import skills
from traces.agents.lookup import agent_by_key, agent_url
from traces.agents.models import Skill
from traces.agents.texts import Content, Note, Number, typed


class SkillText(msgspec.Struct, kw_only=True):
    body_markdown: Content
    description: Note = ""
    offer_scope: skills.OfferScope = "restricted"
    change_summary: Note = ""


class NewSkillForm(SkillText, kw_only=True):
    name: Name
    agent_id: Number | None = None


class SkillState(msgspec.Struct):
    is_active: bool


class ShownVersion(msgspec.Struct):
    version: Name | None = None


@needs(Need.READ)
def list_skills(request: HttpRequest, caller: Caller) -> HttpResponse:
    found = Skill.objects.filter(workspace_id=caller.workspace_id).annotate(agents=Count("assignments"))
    return render(request, "agents/skills.html", {"skills": found.order_by("-is_active", "name")})


@needs(Need.WRITE)
def create_skill(caller: Caller, form: NewSkillForm) -> HttpResponse:
    """Posted by htmx, so that a refusal shows in the dialog and the text is not lost."""
    agent = agent_by_key(caller.workspace_id, form.agent_id) if form.agent_id else None
    new = skills.NewSkill(
        name=form.name,
        description=form.description,
        body_markdown=typed(form.body_markdown),
        offer_scope=form.offer_scope,
        agent_name=agent.name if agent else None,
    )
    skill = skills.create_skill(caller, new)
    return HttpResponseClientRedirect(agent_url(agent.name, "prompt") if agent else skill.get_absolute_url())


@needs(Need.READ)
def show_skill(request: HttpRequest, caller: Caller, name: str, query: ShownVersion) -> HttpResponse:
    skill = skills.find_skill(caller.workspace_id, name)
    shown = skills.find_skill_version(skill, query.version or str(skill.latest))
    context = {
        "skill": skill,
        "shown": shown,
        "before": skill.versions.filter(number=shown.number - 1).first(),
        "versions": skill.versions.defer("text").order_by("-number"),
        "assignments": skill.assignments.select_related("agent").order_by("agent__name"),
    }
    return render(request, "agents/skill.html", context)


@needs(Need.WRITE)
def change_skill(request: HttpRequest, caller: Caller, name: str, form: SkillText) -> HttpResponse:
    changes = msgspec.convert(form, skills.SkillChanges, from_attributes=True)
    changes.body_markdown = typed(form.body_markdown)
    skill = skills.change_skill(caller, name, changes)
    messages.success(request, f"Saved. Agents that have not pinned a version get version {skill.latest}.")
    return redirect(skill)


@needs(Need.WRITE)
def set_skill_state(caller: Caller, name: str, form: SkillState) -> HttpResponse:
    return redirect(skills.change_skill(caller, name, skills.SkillChanges(is_active=form.is_active)))
