"""Stores manifests, groups them into versions, and keeps track of each agent's current one."""

import hashlib
from itertools import count
from typing import Annotated
from uuid import uuid4

import msgspec

from decimal_web.clock import DAY, now_us
from decimal_web.limits import NAME_LENGTH
from decimal_web.storage import workspace_turn
from decimal_web.text import rollup_name
from traces.agents.components import Component, Components, ShortText, by_key, encode, fits, merged
from traces.agents.lookup import ensure_agent
from traces.agents.models import Agent, Manifest, Version
from traces.formats.values import hex_id
from traces.ids import find_by_id
from traces.record import UNKNOWN_AGENT

# A tracer that puts a varying prompt in its manifest registers one for every run.
MOST_PARTIAL_VERSIONS_A_DAY = 20
VERSIONS_TRIED = 20


class SentManifest(msgspec.Struct):
    agent_name: ShortText | None = None
    id: ShortText | None = None
    manifest_hash: ShortText | None = None
    version_label: ShortText | None = None
    detection_source: ShortText | None = None
    is_closed_world: bool = False
    components: Annotated[list[Component], msgspec.Meta(max_length=10_000)] = []


def register_manifest(workspace_id: int, sent: SentManifest) -> tuple[Manifest, bool]:
    """The agent's manifest with this hash, and whether it is new. Either way its version becomes the current one."""
    name = sent.agent_name if sent.agent_name and sent.agent_name.strip() else UNKNOWN_AGENT
    components_json = encode(by_key(sent.components))
    digest = sent.manifest_hash or hashlib.sha256(components_json.encode()).hexdigest()
    with workspace_turn(workspace_id):
        agent = ensure_agent(workspace_id, name)
        manifest = agent.manifests.filter(hash=digest).select_related("version").first()
        is_new = manifest is None
        if manifest is None:
            number = (agent.manifests.order_by("-number").values_list("number", flat=True).first() or 0) + 1
            manifest = Manifest(
                workspace_id=workspace_id,
                agent=agent,
                uid=_free_uid(workspace_id, hex_id(sent.id)),
                number=number,
                hash=digest,
                label=(sent.version_label or "").strip() or f"v{number}",
                detection_source=sent.detection_source or "",
                components_json=components_json,
            )
        # The hash leaves out whether the set is full, so a declaration can have that of an earlier partial manifest.
        if is_new or (sent.is_closed_world and not manifest.is_closed_world):
            manifest.is_closed_world = sent.is_closed_world
            manifest.version = _version_for(agent, manifest)
            manifest.save()
        _follow(agent, manifest, now_us())
    return manifest, is_new


def version_seen(workspace_id: int, uid: str, seen_us: int, tools_called: set[str]) -> Version:
    """Take in that production ran on this manifest at that time. Call it in the workspace's turn."""
    manifest = Manifest.objects.select_related("version", "agent").get(workspace_id=workspace_id, uid=uid)
    agent, shown = manifest.agent, manifest.components
    # The generic tracer gives a trace its process's newest manifest, which may list the tools of another run.
    own = {key: part for key, part in shown.items() if not part.is_name_only or part.component_name in tools_called}
    current = agent.current_version
    is_borrowed = not manifest.is_closed_world and own != shown
    if is_borrowed and current and _could_show(current, own):
        return current
    _follow(agent, manifest, seen_us)
    return manifest.version


def _follow(agent: Agent, manifest: Manifest, seen_us: int) -> None:
    current = agent.current_version
    if current and manifest.version_id != current.id and _fits(manifest, current):
        # It shows too little to tell the two versions apart, and so is no sign of a rollback.
        manifest.version = _joined(current, manifest)
        manifest.save(update_fields=["version"])
    if current is None or manifest.version_id != current.id:
        agent.current_version, agent.current_since_us = manifest.version, seen_us
    elif agent.current_manifest_id == manifest.id:
        return
    version = manifest.version
    agent.current_manifest = version.manifests.get(is_closed_world=True) if version.is_closed_world else manifest
    agent.save(update_fields=["current_manifest", "current_version", "current_since_us"])


def find_manifest(workspace_id: int, public_id: str) -> Manifest:
    manifests = Manifest.objects.filter(workspace_id=workspace_id).select_related("agent", "version")
    return find_by_id(manifests, "manifest", public_id)


def _free_uid(workspace_id: int, wanted: str) -> str:
    """The sender's own id where possible: its traces carry that one if the reply is lost."""
    taken = Manifest.objects.filter(workspace_id=workspace_id, uid=wanted)
    return wanted if wanted and not taken.exists() else uuid4().hex


def _version_for(agent: Agent, manifest: Manifest) -> Version:
    if not manifest.is_closed_world and (current := agent.current_version):
        if _fits(manifest, current):
            return _joined(current, manifest)
        versions = agent.versions.filter(kind=Version.Kind.MANIFEST).order_by("-first_us")
        for version in versions[:VERSIONS_TRIED]:
            if _fits(manifest, version):
                return _joined(version, manifest)
        if versions.filter(is_closed_world=False, first_us__gt=now_us() - DAY).count() >= MOST_PARTIAL_VERSIONS_A_DAY:
            return current
    return agent.versions.create(
        workspace_id=agent.workspace_id,
        name=_free_name(agent, rollup_name(manifest.label)),
        kind=Version.Kind.MANIFEST,
        first_us=now_us(),
        manifest_uid=manifest.uid,
        is_closed_world=manifest.is_closed_world,
        components_json=manifest.components_json,
    )


def _free_name(agent: Agent, label: str) -> str:
    stem = label[: NAME_LENGTH - 12]
    taken = set(agent.versions.filter(name__startswith=stem).values_list("name", flat=True))
    names = (label if copy == 1 else f"{stem} ({copy})" for copy in count(1))
    return next(name for name in names if name not in taken)


def _fits(manifest: Manifest, version: Version) -> bool:
    return not manifest.is_closed_world and _could_show(version, manifest.components)


def _could_show(version: Version, shown: Components) -> bool:
    if not fits(shown, version.components, is_full_set=version.is_closed_world):
        return False
    undeclared = {key for key in shown.keys() - version.components.keys() if key[0] == "tool"}
    if not (version.is_closed_world and undeclared):
        return True
    # A call of a tool that another declaration has, and this one lacks, is a sign of that other version.
    declarations = Version.objects.filter(agent_id=version.agent_id, is_closed_world=True).order_by("-first_us")
    return all(undeclared.isdisjoint(other.components) for other in declarations[:VERSIONS_TRIED])


def _joined(version: Version, manifest: Manifest) -> Version:
    fuller = merged(version.components, manifest.components)
    if not version.is_closed_world and fuller != version.components:
        version.components, version.components_json = fuller, encode(fuller)
        version.save(update_fields=["components_json"])
    return version
