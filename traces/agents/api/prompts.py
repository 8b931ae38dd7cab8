"""Endpoints for an agent's saved prompt."""

from datetime import datetime
from typing import Annotated, Self

import msgspec
from django.http import HttpRequest, HttpResponse, HttpResponseNotModified

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.schema import documents
from traces.agents import prompts
from traces.agents.lookup import find_agent
from traces.agents.models import Agent, PromptVersion
from traces.agents.texts import Content, Note, Number


class PromptQuery(msgspec.Struct):
    version: Annotated[Number | None, msgspec.Meta(description="In place of the served one.")] = None


class AgentPrompt(msgspec.Struct):
    agent_name: str
    system_prompt: str | None = None
    version_number: int | None = None
    content_hash: str | None = None


class NewPrompt(msgspec.Struct):
    text: Content
    note: Note = ""


class PromptChoice(msgspec.Struct):
    version: Number


class SavedPrompt(msgspec.Struct):
    version_number: int
    served: bool
    text: str
    content_hash: str
    note: str
    author: str
    created_at: datetime

    @classmethod
    def of(cls, agent: Agent, saved: PromptVersion) -> Self:
        served = agent.served_prompt == saved.number
        return cls(saved.number, served, saved.text, saved.content_hash, saved.note, saved.author, saved.created_at)


class SavedPrompts(msgspec.Struct):
    versions: list[SavedPrompt]


@needs(Need.LOOK_UP)
@documents(reply=AgentPrompt)
def get_prompt(request: HttpRequest, caller: Caller, agent_name: str, query: PromptQuery) -> AgentPrompt | HttpResponse:
    """The prompt that production is served. `system_prompt` is null when none is saved."""
    agent = find_agent(caller.workspace_id, agent_name)
    prompt = prompts.served_prompt(agent) if query.version is None else prompts.find_prompt(agent, query.version)
    if prompt is None:
        return AgentPrompt(agent.name)
    if request.headers.get("If-None-Match", "").strip('"') == prompt.content_hash:
        return HttpResponseNotModified()
    return AgentPrompt(agent.name, prompt.text, prompt.number, prompt.content_hash)


@needs(Need.LOOK_UP)
def list_prompts(caller: Caller, agent_name: str) -> SavedPrompts:
    """Every saved version of an agent's prompt, newest first."""
    agent = find_agent(caller.workspace_id, agent_name)
    return SavedPrompts([SavedPrompt.of(agent, prompt) for prompt in agent.prompts.order_by("-number")])


@needs(Need.WRITE)
def save_prompt(caller: Caller, agent_name: str, body: NewPrompt) -> SavedPrompt:
    """Save a new version. It is not served, unless it is the agent's first."""
    agent = find_agent(caller.workspace_id, agent_name)
    return SavedPrompt.of(agent, prompts.save_prompt(caller, agent, body.text, body.note)[0])


@needs(Need.WRITE)
def serve_prompt(caller: Caller, agent_name: str, body: PromptChoice) -> SavedPrompt:
    """Serve this version to production. Serving an older one is the way back."""
    agent = find_agent(caller.workspace_id, agent_name)
    return SavedPrompt.of(agent, prompts.serve_prompt(caller, agent, body.version))
