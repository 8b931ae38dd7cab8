"""An agent's versions: where each began."""

from typing import NamedTuple

from traces.agents.models import Agent, Version


class VersionMark(NamedTuple):
    version: str
    start_us: int


def version_marks(workspace_id: int, agent: Agent) -> list[VersionMark]:
    """When each version's first production trace started, oldest first. It takes one query."""
    versions = Version.objects.filter(agent=agent, withdrawn=False, began_us__isnull=False)
    rows = versions.order_by("began_us", "id").values_list("workspace_id", "name", "began_us")
    return [VersionMark(name, began_us) for owner, name, began_us in rows if owner == workspace_id]
