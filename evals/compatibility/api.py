"""Endpoints for versions, compatibility and training verdicts set by hand."""

import time
from collections import defaultdict
from datetime import datetime
from typing import Literal

import msgspec

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Offset
from decimal_web.capacity import about_to_wait
from decimal_web.errors import Conflict, Invalid
from decimal_web.jobs.views import JobProgress
from decimal_web.text import Name
from evals.compatibility import rescoring, targets, versions
from evals.compatibility.changes import SurfaceChange, changes_between, worst_severity
from evals.compatibility.impact import Impact, impact_of, impact_of_target
from evals.compatibility.overrides import overrides_of, set_override
from evals.verdicts.terms import TrainingVerdict
from traces.agents.lookup import find_agent
from traces.agents.manifests import find_manifest
from traces.agents.models import Agent, Version
from traces.rows import find_trace

MOST_SCORED_IN_REQUEST = 1000
LONGEST_WAIT_SECONDS = 20  # The client gives up after 30.


class VersionQuery(msgspec.Struct):
    agent_name: Name
    offset: Offset = 0


class DiffSummary(msgspec.Struct):
    breaking_surfaces: int
    non_breaking_surfaces: int
    max_severity: str


class ManifestDiff(msgspec.Struct):
    old_manifest_id: str | None
    new_manifest_id: str
    changed_surfaces: list[SurfaceChange]
    summary: DiffSummary


class ManifestDiffReply(msgspec.Struct):
    diff: ManifestDiff | None
    message: str | None = None


class SummaryQuery(msgspec.Struct):
    recompute: bool = False


class CompatSummary(msgspec.Struct):
    status: Literal["ok", "no_transition"]
    message: str | None = None
    old_version: str | None = None
    new_version: str | None = None
    total_traces: int = 0
    keep: int = 0
    repair: int = 0
    replay: int = 0
    drop: int = 0
    component_impact: dict[str, dict[str, int]] = {}


class Compatibility(msgspec.Struct):
    """`impact` is null until every trace has been held against the present target."""

    target_version: str | None
    pinned: bool
    scored_at: datetime | None
    job: JobProgress | None
    impact: Impact | None


class TargetChoice(msgspec.Struct):
    """A manifest, or the name of a version that manifests gave. Neither stands for the agent's current one."""

    target_manifest_id: Name | None = None
    target_version: Name | None = None


class OverrideRequest(TargetChoice, kw_only=True):
    """Without a target, the override is for the agent's present one. A null verdict clears it."""

    override_verdict: TrainingVerdict | None


class SavedOverride(msgspec.Struct):
    override_verdict: str
    target_version: str | None
    target_manifest_id: str | None
    set_by: str
    set_at: datetime


class TraceCompatibility(msgspec.Struct):
    trace_id: str
    compat_status: str | None
    computed_verdict: str | None
    override_verdict: str | None
    overrides: list[SavedOverride]


@needs(Need.READ)
def list_versions(caller: Caller, query: VersionQuery) -> versions.AgentVersions:
    """An agent's versions, newest first, with what changed and the pass rate of their production traces."""
    return versions.list_versions(find_agent(caller.workspace_id, query.agent_name), query.offset)


@needs(Need.LOOK_UP)
def diff_manifest(caller: Caller, manifest_id: str) -> ManifestDiffReply:
    """What changed between this manifest's version and the one before it."""
    manifest = find_manifest(caller.workspace_id, manifest_id)
    new = manifest.version
    old = manifest.agent.versions.filter(kind=Version.Kind.MANIFEST, id__lt=new.id).order_by("-id").first()
    if old is None:
        return ManifestDiffReply(None, "This manifest belongs to the agent's first version.")
    changes = changes_between(old.components, new.components, is_full_set=new.is_closed_world)
    breaking = sum(change.change_type == "breaking" for change in changes)
    summary = DiffSummary(breaking, len(changes) - breaking, worst_severity(changes) or "none")
    return ManifestDiffReply(ManifestDiff(old.manifest_id, manifest.public_id, changes, summary))


@needs(Need.READ)
def compat_summary(caller: Caller, agent_name: str, query: SummaryQuery) -> CompatSummary:
    """The training verdicts of an agent's production traces against its target. For an editor it works them out."""
    agent = find_agent(caller.workspace_id, agent_name)
    new = targets.target_version(targets.target_of(agent))
    old = targets.previous_version(agent, new) if new else None
    if new is None or old is None:
        return CompatSummary("no_transition", f"The manifests of {agent.name!r} show no change of version yet.")
    _bring_up_to_date(caller, agent, query.recompute)
    impact = impact_of(agent, new)
    parts: dict[str, dict[str, int]] = defaultdict(dict)
    for blamed in impact.blamed:
        counts = parts[blamed.part.partition(":")[2]]
        counts[blamed.verdict] = counts.get(blamed.verdict, 0) + blamed.traces
    keep, repair, replay, drop = (share.traces for share in impact.verdicts)
    return CompatSummary("ok", None, old.name, new.name, impact.with_verdict, keep, repair, replay, drop, dict(parts))


@needs(Need.READ)
def get_compatibility(caller: Caller, agent_name: str) -> Compatibility:
    """An agent's target, and its impact on the production traces."""
    target = targets.target_of(find_agent(caller.workspace_id, agent_name))
    version, impact = targets.target_version(target), impact_of_target(target)
    return Compatibility(
        version.name if version else None,
        target.pinned is not None,
        target.finished_at if impact else None,
        JobProgress.of(target.job) if target.job else None,
        impact,
    )


@needs(Need.WRITE)
def rescore(caller: Caller, agent_name: str) -> JobProgress:
    """Hold all of an agent's traces against its target now. Follow the work at `jobs/{id}`."""
    return JobProgress.of(rescoring.start_rescoring(find_agent(caller.workspace_id, agent_name)))


@needs(Need.WRITE)
def set_target(caller: Caller, agent_name: str, body: TargetChoice) -> JobProgress:
    """Pin an agent's target, or with an empty body let it follow the current version. Its traces are scored again."""
    agent = find_agent(caller.workspace_id, agent_name)
    return JobProgress.of(rescoring.pin_target(caller, agent, _chosen_version(agent, body)))


@needs(Need.READ)
def get_trace_compatibility(caller: Caller, trace_id: str) -> TraceCompatibility:
    """A trace's saved training verdict, and the overrides that people have set for each target."""
    trace = find_trace(caller.workspace_id, trace_id)
    overrides = [
        SavedOverride(
            override.verdict,
            override.version.name if override.version else None,
            override.version.manifest_id if override.version else None,
            override.author,
            override.set_at,
        )
        for override in overrides_of(trace)
    ]
    saved = (trace.compat_status, trace.training_verdict, trace.training_override)
    status, computed, holding = (verdict or None for verdict in saved)
    return TraceCompatibility(trace.public_id, status, computed, holding, overrides)


@needs(Need.WRITE)
def override_verdict(caller: Caller, trace_id: str, body: OverrideRequest) -> TraceCompatibility:
    """Set a trace's training verdict by hand, or clear that. It holds while its manifest's version is the target."""
    trace = find_trace(caller.workspace_id, trace_id)
    version = _chosen_version(trace.agent, body) or targets.target_version(targets.target_of(trace.agent))
    set_override(caller, trace, version, body.override_verdict)
    return get_trace_compatibility(caller, trace.uid)


def _chosen_version(agent: Agent, choice: TargetChoice) -> Version | None:
    if choice.target_manifest_id:
        return targets.version_of_manifest(agent, choice.target_manifest_id)
    if choice.target_version is None:
        return None
    version = agent.versions.filter(name=choice.target_version, kind=Version.Kind.MANIFEST).first()
    if version is None:
        raise Invalid(f"`target_version`: no manifest of {agent.name!r} gave a version {choice.target_version!r}.")
    return version


def _bring_up_to_date(caller: Caller, agent: Agent, recompute: bool) -> None:
    """Refuses sooner than let partial counts through: the client's check would report them as all compatible."""
    if recompute:
        caller.require(Need.WRITE)
    if caller.can_write and rescoring.trace_count(agent) <= MOST_SCORED_IN_REQUEST:
        rescoring.rescore_now(agent)
    elif recompute or not targets.is_up_to_date(targets.target_of(agent)):
        if not caller.can_write:
            raise Conflict("The traces have not been held against the present target yet. An editor can start that.")
        about_to_wait()
        job, deadline = rescoring.start_rescoring(agent), time.monotonic() + LONGEST_WAIT_SECONDS
        while job.is_running and time.monotonic() < deadline:
            time.sleep(0.2)
            job.refresh_from_db()
        if job.state != job.State.FINISHED:
            progress = f"{job.done:,} of {job.total:,} traces are scored, and the job is {job.state}"
            raise Conflict(job.error or f"So far {progress}. Ask again, without `recompute`.")
