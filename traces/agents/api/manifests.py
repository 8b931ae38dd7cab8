"""Endpoints for manifests."""

from datetime import datetime
from typing import Annotated, Literal, Self

import msgspec

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Slice
from traces.agents import manifests
from traces.agents.components import Component, ShortText
from traces.agents.models import Manifest


class ManifestSummary(msgspec.Struct):
    id: str
    agent_name: str
    status: Literal["active", "superseded"]
    version_label: str
    version: Annotated[str, msgspec.Meta(description="The version that it belongs to, which traces are filtered by.")]
    manifest_hash: str
    detection_source: str
    is_closed_world: bool
    created_at: datetime

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(
            manifest.public_id,
            manifest.agent.name,
            "active" if manifest.agent.current_manifest_id == manifest.id else "superseded",
            manifest.label,
            manifest.version.name,
            manifest.hash,
            manifest.detection_source,
            manifest.is_closed_world,
            manifest.created_at,
        )


class ManifestDetail(ManifestSummary):
    components: list[Component] = []


class ManifestQuery(Slice):
    agent_name: ShortText | None = None


class ManifestList(msgspec.Struct):
    manifests: list[ManifestSummary]
    total: int
    limit: int
    offset: int


@needs(Need.LOOK_UP)
def list_manifests(caller: Caller, query: ManifestQuery) -> ManifestList:
    """Manifests, newest first."""
    matching = Manifest.objects.filter(workspace_id=caller.workspace_id)
    if query.agent_name:
        matching = matching.filter(agent__workspace_id=caller.workspace_id, agent__name=query.agent_name)
    rows = matching.select_related("agent", "version").defer("components_json", "version__components_json")
    page = rows.order_by("-id")[query.offset : query.offset + query.limit]
    return ManifestList(list(map(ManifestSummary.of, page)), matching.count(), query.limit, query.offset)


@needs(Need.LOOK_UP)
def get_manifest(caller: Caller, manifest_id: str) -> ManifestDetail:
    """One manifest with its components, by its id or the id's beginning."""
    manifest = manifests.find_manifest(caller.workspace_id, manifest_id)
    return msgspec.structs.replace(ManifestDetail.of(manifest), components=list(manifest.components.values()))
