"""An agent's versions: where each began, what changed in it, and how its production traces did."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec

from decimal_web.clock import to_datetime_or_none
from evals.compatibility.changes import Severity, SurfaceChange, changes_between, worst_severity
from evals.compatibility.impact import production_scope
from evals.verdicts import figures
from evals.verdicts.models import TraceRollup
from evals.verdicts.rates import Rate
from traces import record
from traces.agents.components import Component, Components, by_key
from traces.agents.models import Agent, Version
from traces.agents.prompts import version_name
from traces.agents.texts import hash_of
from traces.bodies import read_records

VERSIONS_A_PAGE = 20


class VersionMark(NamedTuple):
    version: str
    start_us: int


class VersionResults(msgspec.Struct):
    """Over production traces of all time, and without people's labels."""

    traces: int
    pass_rate: Rate
    url: str
    evaluated_url: str
    passed_url: str


class AgentVersion(msgspec.Struct):
    name: str
    kind: str
    manifest_id: str | None
    is_current: bool
    began_at: datetime | None
    results: VersionResults
    compared_with: str | None = None
    severity: Severity | None = None
    changes: list[SurfaceChange] = []

    @property
    def kind_label(self) -> str:
        return Version.Kind(self.kind).label


class AgentVersions(msgspec.Struct):
    versions: list[AgentVersion]
    next_offset: int | None


def version_marks(agent: Agent) -> list[VersionMark]:
    """When each version's first production trace started, oldest first."""
    versions = agent.versions.filter(withdrawn=False, began_us__isnull=False).order_by("began_us", "id")
    return list(map(VersionMark._make, versions.values_list("name", "began_us")))


def results_by_version(agent: Agent, names: Collection[str]) -> dict[str, VersionResults]:
    scope, columns = production_scope(agent), ("traces", "machine_passed", "machine_evaluated")
    rollups = figures.rollups_in(TraceRollup, agent.workspace_id, scope).filter(version__in=names)
    sums = {row["version"]: row for row in figures.totals_by(rollups, ["version"], columns)}
    results = {}
    for name in names:
        traces, passed, evaluated = (sums.get(name, {}).get(column, 0) for column in columns)
        urls = (scope.but(version=name, machine_verdict=verdict).url for verdict in (None, "evaluated", "pass"))
        results[name] = VersionResults(traces, Rate.of(passed, evaluated), *urls)
    return results


def list_versions(agent: Agent, offset: int = 0) -> AgentVersions:
    """Newest first, each compared with the one of its kind before it."""
    older = agent.versions.filter(withdrawn=False).order_by("-first_us", "-id")
    older = older.exclude(kind__in=(Version.Kind.SERVICE, Version.Kind.SYSTEM_PROMPT), began_us=None)
    rest = list(older.values_list("id", "kind")[offset:])
    pairs = {
        version_id: next((other for other, other_kind in rest[index + 1 :] if other_kind == kind), None)
        for index, (version_id, kind) in enumerate(rest[:VERSIONS_A_PAGE])
    }
    versions = Version.objects.in_bulk({*pairs, *filter(None, pairs.values())})
    components = dict(_components_of(agent, list(versions.values())))
    results = results_by_version(agent, [versions[version_id].name for version_id in pairs])
    served = None if agent.served_prompt is None else version_name(agent.served_prompt)

    rows = []
    for version_id, previous_id in pairs.items():
        version = versions[version_id]
        is_current = version_id == agent.current_version_id or version.name == served
        began_at = to_datetime_or_none(version.began_us)
        row = AgentVersion(version.name, version.kind, version.manifest_id, is_current, began_at, results[version.name])
        if previous_id in components and version_id in components:
            old, new = components[previous_id], components[version_id]
            row.changes = changes_between(old, new, is_full_set=version.is_closed_world)
            row.compared_with, row.severity = versions[previous_id].name, worst_severity(row.changes)
        rows.append(row)
    return AgentVersions(rows, offset + VERSIONS_A_PAGE if len(rest) > VERSIONS_A_PAGE else None)


def _components_of(agent: Agent, versions: list[Version]) -> Iterator[tuple[int, Components]]:
    """From its manifests, else its saved prompt, else its first trace. A version with none of these is left out."""
    numbers = {version_name(number): number for number in agent.prompts.values_list("number", flat=True)}
    wanted = [numbers[version.name] for version in versions if version.name in numbers]
    saved = dict(agent.prompts.filter(number__in=wanted).values_list("number", "text"))
    examples = {}
    for version in versions:
        if version.kind == Version.Kind.MANIFEST:
            yield version.id, version.components
        elif version.name in numbers:
            yield version.id, by_key([_prompt(saved[numbers[version.name]])])
        elif version.example_id:
            examples[version.example_id] = version.id
    for trace_id, trace in read_records(examples):
        yield examples[trace_id], _shown_by(trace)


def _shown_by(trace: record.Trace) -> Components:
    models = [
        Component("model", "default", call.model, None, {"provider": call.provider, "model": call.model})
        for call in trace.llm_calls[:1]
    ]
    return by_key([*models, _prompt(trace.system_prompt)] if trace.system_prompt else models)


def _prompt(text: str) -> Component:
    return Component("prompt", "system", None, hash_of(text), {"content": text})
