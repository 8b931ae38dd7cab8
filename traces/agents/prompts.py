"""An agent's saved prompt versions, and the one that production is served."""

from decimal_web.accounts.access import Caller
from decimal_web.clock import now_us
from decimal_web.errors import Invalid
from decimal_web.storage import workspace_turn
from traces.agents.models import Agent, PromptVersion, Version
from traces.agents.texts import hash_of


def version_name(number: int) -> str:
    """The `version` of the traces that ran on this prompt."""
    return f"prompt v{number}"


def find_prompt(agent: Agent, number: int) -> PromptVersion:
    """Not a 404: the client takes that to mean that the agent is missing, and after three it pauses all routing."""
    prompt = agent.prompts.filter(number=number).first()
    if prompt is None:
        numbers = ", ".join(map(str, agent.prompts.order_by("number").values_list("number", flat=True)))
        known = f"Its versions are: {numbers}." if numbers else "It has no saved prompt."
        raise Invalid(f"The agent {agent.name!r} has no prompt version {number}. {known}")
    return prompt


def served_prompt(agent: Agent) -> PromptVersion | None:
    return None if agent.served_prompt is None else find_prompt(agent, agent.served_prompt)


def save_prompt(caller: Caller, agent: Agent, text: str, note: str = "") -> tuple[PromptVersion, bool]:
    """The version with this text, and whether it is new. Only an agent's first is served by being saved."""
    with workspace_turn(caller.workspace_id):
        newest = agent.prompts.order_by("-number").first()
        if newest and newest.text == text:
            return newest, False
        number = newest.number + 1 if newest else 1
        prompt = agent.prompts.create(
            number=number, text=text, content_hash=hash_of(text), note=note, author=caller.name
        )
        agent.versions.get_or_create(
            workspace_id=agent.workspace_id,
            name=version_name(number),
            defaults={"kind": Version.Kind.PROMPT, "first_us": now_us()},
        )
        caller.audit("prompt.saved", f"{agent.name} v{number}")
        if newest is None:
            serve_prompt(caller, agent, number)
    return prompt, True


def serve_prompt(caller: Caller, agent: Agent, number: int) -> PromptVersion:
    prompt = find_prompt(agent, number)
    with workspace_turn(caller.workspace_id):
        agent.served_prompt = number
        agent.save(update_fields=["served_prompt"])
        caller.audit("prompt.served", f"{agent.name} v{number}")
    return prompt
