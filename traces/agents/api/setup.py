"""Endpoints that create an agent, and change its prompt and skills together."""

from typing import Annotated

import msgspec

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.errors import Conflict, Invalid, Refusal
from decimal_web.limits import NAME_LENGTH
from decimal_web.storage import workspace_turn
from traces.agents import prompts, skills
from traces.agents.components import ShortText
from traces.agents.lookup import find_agent
from traces.agents.models import Agent, Skill
from traces.agents.texts import LONGEST_TEXT, Content, Note, Number, hash_of


class NewAgent(msgspec.Struct):
    agent_name: str
    description: Note | None = None
    system_prompt: Annotated[str, msgspec.Meta(max_length=LONGEST_TEXT)] | None = None
    skill_ids: Annotated[list[ShortText], msgspec.Meta(max_length=1000)] = []
    pack: ShortText | None = None


class CreatedAgent(msgspec.Struct):
    agent_name: str
    skills_assigned: int
    skills_failed: list[str]


class SetPromptText(msgspec.Struct, tag_field="op", tag="set_prompt_text"):
    text: Content
    serve: bool = True


class ServePrompt(msgspec.Struct, tag_field="op", tag="serve_prompt"):
    version: Number


class AddSkill(msgspec.Struct, tag_field="op", tag="add_skill"):
    skill_id: ShortText
    pin_version_id: ShortText | None = None


class RemoveSkill(msgspec.Struct, tag_field="op", tag="remove_skill"):
    skill_id: ShortText


SetupChange = SetPromptText | ServePrompt | AddSkill | RemoveSkill


class SetupChanges(msgspec.Struct):
    changes: Annotated[list[SetupChange], msgspec.Meta(max_length=200)]
    base_fingerprint: Annotated[ShortText | None, msgspec.Meta(description="From an earlier reply.")] = None
    note: Note | None = None


class AppliedChange(msgspec.Struct):
    op: str
    action: str
    version_number: int | None = None
    served: bool | None = None


class AppliedSetup(msgspec.Struct):
    applied: list[AppliedChange]
    fingerprint: str


@needs(Need.SEND)
def create_agent(caller: Caller, body: NewAgent) -> CreatedAgent:
    """Create an agent. Giving it a prompt, which becomes version 1, or skills needs the editor role."""
    if not body.agent_name.strip() or len(body.agent_name) > NAME_LENGTH:
        raise Refusal(f"`agent_name` must have 1 to {NAME_LENGTH} characters, and not be blank.")
    if body.pack:
        raise Refusal("`pack` is not supported: this server has no starter packs. Send `system_prompt`.")
    if body.system_prompt or body.skill_ids:
        caller.require(Need.WRITE)
    with workspace_turn(caller.workspace_id):
        agent, is_new = Agent.objects.get_or_create(
            workspace_id=caller.workspace_id, name=body.agent_name, defaults={"description": body.description or ""}
        )
        if not is_new:
            raise Conflict(f"There is already an agent named {agent.name!r}.")
        if body.system_prompt and body.system_prompt.strip():
            prompts.save_prompt(caller, agent, body.system_prompt)
        found = {key: skills.skill_or_none(caller.workspace_id, key) for key in body.skill_ids}
        assigned = [skills.assign_skill(caller, agent, skill) for skill in found.values() if skill]
    return CreatedAgent(agent.name, sum(assigned), [key for key, skill in found.items() if skill is None])


@needs(Need.WRITE)
def apply_setup(caller: Caller, agent_name: str, body: SetupChanges) -> AppliedSetup:
    """Make all of these changes to an agent's prompt and skills, or none."""
    with workspace_turn(caller.workspace_id):  # A refusal undoes the changes before it.
        agent = find_agent(caller.workspace_id, agent_name)
        if body.base_fingerprint and body.base_fingerprint != _fingerprint(agent):
            raise Conflict("The agent's prompt or skills have changed since `base_fingerprint` was read.")
        applied = [_apply(caller, agent, change, body.note or "") for change in body.changes]
        return AppliedSetup(applied, _fingerprint(agent))


def _apply(caller: Caller, agent: Agent, change: SetupChange, note: str) -> AppliedChange:
    match change:
        case SetPromptText():
            prompt, is_new = prompts.save_prompt(caller, agent, change.text, note)
            if change.serve and agent.served_prompt != prompt.number:
                prompts.serve_prompt(caller, agent, prompt.number)
            action = "created" if is_new else "unchanged"
            return AppliedChange("set_prompt_text", action, prompt.number, agent.served_prompt == prompt.number)
        case ServePrompt():
            prompts.serve_prompt(caller, agent, change.version)
            return AppliedChange("serve_prompt", "served", change.version, True)
        case AddSkill():
            is_new = skills.assign_skill(caller, agent, _skill(caller, change.skill_id), change.pin_version_id)
            return AppliedChange("add_skill", "assigned" if is_new else "updated")
        case RemoveSkill():
            skills.unassign_skill(caller, agent, _skill(caller, change.skill_id))
            return AppliedChange("remove_skill", "removed")


def _skill(caller: Caller, reference: str) -> Skill:
    skill = skills.skill_or_none(caller.workspace_id, reference)
    if skill is None:
        raise Invalid(f"`skill_id`: there is no skill {reference!r}.")
    return skill


def _fingerprint(agent: Agent) -> str:
    offered = [(offer.name, offer.version) for offer in skills.offers(agent.workspace_id, agent.id)]
    return hash_of(repr((agent.served_prompt, agent.prompts.count(), offered)))
