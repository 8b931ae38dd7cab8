"""Finds agents by name, and makes those that are new."""

from collections.abc import Collection
from urllib.parse import quote

from decimal_web.errors import NotFound
from decimal_web.storage import select_in
from traces.agents.models import Agent


def find_agent(workspace_id: int, name: str) -> Agent:
    agent = Agent.objects.filter(workspace_id=workspace_id, name=name).first()
    if agent is None:
        raise NotFound(f"There is no agent named {name!r}.")
    return agent


def agent_by_key(workspace_id: int, agent_id: int) -> Agent:
    """Forms name their agent by its key, because a name may end in anything that a route could."""
    agent = Agent.objects.filter(workspace_id=workspace_id, id=agent_id).first()
    if agent is None:
        raise NotFound("There is no such agent.")
    return agent


def ensure_agent(workspace_id: int, name: str) -> Agent:
    return Agent.objects.get_or_create(workspace_id=workspace_id, name=name)[0]


def ensure_agent_ids(workspace_id: int, names: Collection[str]) -> dict[str, int]:
    known = dict(select_in(Agent, ("name", "id"), workspace_id, "name", names))
    return {name: known.get(name) or ensure_agent(workspace_id, name).id for name in names}


def agent_url(name: str, tab: str = "") -> str:
    """Not `reverse`, which leaves a name's slashes for the browser to tidy.

    A browser also takes `.` and `..` for steps in the path, however they are encoded, so a name of dots gets two more.
    """
    segment = quote(name, safe="") if name.strip(".") else f"{name}.."
    return f"/agents/{segment}" + (f"?tab={tab}" if tab else "")


def name_in_url(segment: str) -> str:
    """The name that `agent_url` made this decoded segment from."""
    return segment if segment.strip(".") else segment.removesuffix("..")
