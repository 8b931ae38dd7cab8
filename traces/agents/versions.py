"""Names the version of its agent that a trace ran on.

That is its prompt version, else its manifest's version, else `service.version`, else a hash of its system prompt.
A batch whose versions are all known takes three queries at most, and writes nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from decimal_web import storage
from decimal_web.clock import DAY
from decimal_web.text import rollup_name
from traces import record
from traces.agents import system_prompts
from traces.agents.manifests import version_seen
from traces.agents.models import Agent, Manifest, Version
from traces.agents.prompts import version_name
from traces.models import Trace

# Rollups are keyed by day and version. Past this, a day's further versions are left blank.
MOST_VERSIONS_A_DAY = 100
_start = attrgetter("start_us")
_PROMPT, _MANIFEST = Version.Kind.PROMPT.value, Version.Kind.MANIFEST.value
_SERVICE, _SYSTEM_PROMPT = Version.Kind.SERVICE.value, Version.Kind.SYSTEM_PROMPT.value

Arrival = tuple[Trace, record.Trace]
Groups = dict[tuple[int, str], list[Trace]]  # By agent and version.


def set_versions(workspace_id: int, arrivals: Sequence[Arrival]) -> None:
    """Set each row's `version`. Ingest calls this in the workspace's turn, once the rows have their agents."""
    manifest_versions = _follow_manifests(workspace_id, arrivals)
    groups: Groups = defaultdict(list)
    kinds: dict[str, str] = {}
    hashes: dict[str, str] = {}
    for row, trace in arrivals:
        if trace.prompt_version is not None:
            kind, name = _PROMPT, version_name(trace.prompt_version)
        elif name := manifest_versions.get((row.agent_id, trace.manifest_id), ""):
            kind = _MANIFEST
        elif trace.service_version:
            kind, name = _SERVICE, rollup_name(trace.service_version)
        elif not trace.is_open and (prompt := trace.system_prompt):
            kind, name = _SYSTEM_PROMPT, hashes.get(prompt) or hashes.setdefault(prompt, system_prompts.name_of(prompt))
        row.version = name
        if name and not trace.is_open:  # Until it settles, its agent and its start may still change.
            groups[row.agent_id, name].append(row)
            kinds[name] = kind
    if groups:
        _record_versions(workspace_id, groups, kinds)


def _follow_manifests(workspace_id: int, arrivals: Sequence[Arrival]) -> dict[tuple[int, str], str]:
    """The version's name, by agent and manifest. A trace may carry another agent's manifest, which is left out."""
    groups: dict[tuple[int, str], list[Arrival]] = defaultdict(list)
    for row, trace in arrivals:
        if trace.manifest_id:
            groups[row.agent_id, trace.manifest_id].append((row, trace))
    names, seen, moved = {}, [], set()
    for uid, agent_id, name, is_current, since_us in _manifest_facts(workspace_id, {uid for _, uid in groups}):
        names[agent_id, uid] = name
        live = [row for row, trace in groups.get((agent_id, uid), ()) if trace.source_type == "production"]
        # A trace that began before the current version did is history, and no sign of a rollback.
        if live and (seen_us := min(max(map(_start, live)), live[0].received_us)) >= since_us:
            seen.append((seen_us, agent_id, uid))
            if not is_current:
                moved.add(agent_id)
    for seen_us, agent_id, uid in sorted(seen):
        if agent_id in moved:
            called = {call.name for _, trace in groups[agent_id, uid] for call in trace.tool_calls}
            names[agent_id, uid] = version_seen(workspace_id, uid, seen_us, called).name
    return names


def _manifest_facts(workspace_id: int, uids: set[str]) -> list[tuple[str, int, str, bool, int]]:
    return storage.fetch_among(
        "SELECT m.uid, m.agent_id, v.name, v.id = a.current_version_id, a.current_since_us "
        f"FROM {Manifest._meta.db_table} m JOIN {Version._meta.db_table} v ON v.id = m.version_id "
        f"JOIN {Agent._meta.db_table} a ON a.id = m.agent_id WHERE m.workspace_id = %s AND m.uid",
        [workspace_id],
        uids,
    )


def _record_versions(workspace_id: int, groups: Groups, kinds: dict[str, str]) -> None:
    """Note where each version began, and blank those that are not to be kept."""
    columns = ("agent_id", "name", "id", "began_us", "withdrawn")
    known = {row[:2]: row[2:] for row in storage.select_in(Version, columns, workspace_id, "name", kinds)}
    new_hashes: dict[int, dict[str, list[Trace]]] = defaultdict(dict)
    for (agent_id, name), rows in groups.items():
        version_id, began_us, withdrawn = known.get((agent_id, name), (None, None, False))
        if kinds[name] == _SYSTEM_PROMPT and (version_id is None or withdrawn):
            new_hashes[agent_id][name] = rows
        elif version_id is None:
            _add_version(kinds[name], name, rows)
        elif (first := _first_in_production(rows)) and (began_us is None or first.start_us < began_us):
            storage.update(Version, ("began_us", "example_id"), [(first.start_us, first.id, version_id)])

    for agent_id, varies in storage.select_in(Agent, ("id", "prompt_varies"), workspace_id, "id", new_hashes):
        of_agent = {name: rows for (owner, name), rows in groups.items() if owner == agent_id}
        refused = system_prompts.refused_hashes(agent_id, varies, new_hashes[agent_id], of_agent)
        for name, rows in of_agent.items():
            if name in refused:
                _blank(rows)
            elif name in new_hashes[agent_id]:
                _add_version(_SYSTEM_PROMPT, name, rows)


def _add_version(kind: str, name: str, rows: list[Trace]) -> None:
    earliest, first = min(rows, key=_start), _first_in_production(rows)
    versions, day = Version.objects.filter(agent_id=earliest.agent_id), earliest.start_us // DAY * DAY
    if versions.filter(first_us__gte=day, first_us__lt=day + DAY).count() >= MOST_VERSIONS_A_DAY:
        _blank(rows)
        return
    Version.objects.update_or_create(
        workspace_id=earliest.workspace_id,
        agent_id=earliest.agent_id,
        name=name,
        defaults={
            "kind": kind,
            "first_us": earliest.start_us,
            "began_us": first.start_us if first else None,
            "example_id": first.id if first else None,
            "withdrawn": False,
            "to_clear": False,
        },
    )


def _first_in_production(rows: list[Trace]) -> Trace | None:
    return min((row for row in rows if not row.is_evaluation), key=_start, default=None)


def _blank(rows: list[Trace]) -> None:
    for row in rows:
        row.version = ""
