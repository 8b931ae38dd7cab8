"""The forms of an agent's prompt-and-skills tab."""

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.text import Name
from traces.agents import prompts, skills
from traces.agents.api.prompts import NewPrompt, PromptChoice
from traces.agents.lookup import agent_by_key, agent_url
from traces.agents.texts import typed


class SkillForm(msgspec.Struct):
    skill: Name
    pin: Name | None = None
    remove: bool = False


@needs(Need.WRITE)
def save_prompt(request: HttpRequest, caller: Caller, agent_id: int, form: NewPrompt) -> HttpResponse:
    agent = agent_by_key(caller.workspace_id, agent_id)
    prompt, is_new = prompts.save_prompt(caller, agent, typed(form.text), form.note)
    if not is_new:
        messages.info(request, f"The text is that of version {prompt.number}, so nothing was saved.")
    elif agent.served_prompt == prompt.number:
        messages.success(request, "Saved as version 1, which is now served.")
    else:
        messages.success(request, f"Saved as version {prompt.number}. Version {agent.served_prompt} is still served.")
    return redirect(f"{agent_url(agent.name, 'prompt')}&prompt={prompt.number}")


@needs(Need.WRITE)
def serve_prompt(request: HttpRequest, caller: Caller, agent_id: int, form: PromptChoice) -> HttpResponse:
    agent = agent_by_key(caller.workspace_id, agent_id)
    prompts.serve_prompt(caller, agent, form.version)
    messages.success(request, f"Version {form.version} is now served. Running agents pick it up within a minute.")
    return redirect(agent_url(agent.name, "prompt"))


@needs(Need.WRITE)
def change_skills(caller: Caller, agent_id: int, form: SkillForm) -> HttpResponse:
    agent, skill = agent_by_key(caller.workspace_id, agent_id), skills.find_skill(caller.workspace_id, form.skill)
    if form.remove:
        skills.unassign_skill(caller, agent, skill)
    else:
        skills.assign_skill(caller, agent, skill, form.pin)
    return redirect(f"{agent_url(agent.name, 'prompt')}#skills")
