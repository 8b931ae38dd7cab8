"""The version that an agent's traces are held against: the pinned one, else the current one."""

from decimal_web.errors import Invalid
from evals.compatibility.models import Target
from traces.agents.manifests import find_manifest
from traces.agents.models import Agent, Version


def target_of(agent: Agent) -> Target:
    """Unsaved while nothing has been pinned or scored."""
    target = Target.objects.filter(agent=agent).select_related("pinned", "job").first() or Target()
    target.agent = agent
    return target


def target_version(target: Target) -> Version | None:
    return target.pinned or target.agent.current_version


def is_up_to_date(target: Target) -> bool:
    return target.finished_at is not None and target.scored_id == (target.pinned_id or target.agent.current_version_id)


def previous_version(agent: Agent, version: Version) -> Version | None:
    """The newest other version that manifests gave. After a rollback, that is the one that was left."""
    return agent.versions.filter(kind=Version.Kind.MANIFEST).exclude(id=version.id).order_by("-id").first()


def version_of_manifest(agent: Agent, manifest_id: str) -> Version:
    manifest = find_manifest(agent.workspace_id, manifest_id)
    if manifest.agent_id != agent.id:
        raise Invalid(f"The manifest {manifest_id} is that of {manifest.agent.name!r}, and not of {agent.name!r}.")
    return manifest.version
