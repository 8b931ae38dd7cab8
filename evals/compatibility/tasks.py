"""Follows changes of version in the background."""

from django.db.models import Exists, Min, OuterRef

from decimal_web.clock import HOUR, now_us, to_us
from decimal_web.work import loop
from evals.compatibility.models import Target
from evals.compatibility.rescoring import start_rescoring
from evals.compatibility.scoring import TRACES_A_TURN
from evals.verdicts.models import TraceRollup
from evals.verdicts.writer import changing
from traces.agents.models import Agent, Version
from traces.models import Trace

SETTLING_TIME = HOUR  # A rolling deploy goes back and forth between two versions.


@loop(every=60)
def rescore_for_new_versions() -> bool:
    """Once for each change of version, a rollback too."""
    others = Version.objects.filter(agent=OuterRef("id"), kind=Version.Kind.MANIFEST)
    settled = Agent.objects.filter(
        Exists(others.exclude(id=OuterRef("current_version"))),
        current_version__isnull=False,
        current_since_us__lte=now_us() - SETTLING_TIME,
    )
    targets = Target.objects.filter(agent__in=settled).select_related("agent", "job")
    seen_to = {target.agent_id for target in targets if target.pinned_id or _has_followed_last_change(target)}
    return bool([start_rescoring(agent) for agent in settled if agent.id not in seen_to])


def _has_followed_last_change(target: Target) -> bool:
    """A job that was cancelled counts, so that it is not started again."""
    if target.scored_id != target.agent.current_version_id:
        return False
    if target.job and target.job.is_running:
        return True
    scored_at = target.finished_at or (target.job.created_at if target.job else None)
    return scored_at is not None and to_us(scored_at) >= target.agent.current_since_us


@loop(every=3)
def clear_withdrawn_versions() -> bool:
    """Takes the hashes of a system prompt that proved to vary off the traces that were stored with them."""
    first = Version.objects.filter(to_clear=True).order_by("agent_id").first()
    if first is None:
        return False
    withdrawn = Version.objects.filter(agent_id=first.agent_id, to_clear=True)
    names = list(withdrawn.values_list("name", flat=True))
    rollups = TraceRollup.objects.filter(agent_id=first.agent_id, version__in=names, traces__gt=0)
    since_us = rollups.aggregate(since=Min("bucket_us"))["since"]
    carriers = Trace.objects.filter(agent_id=first.agent_id, version__in=names, start_us__gte=since_us or 0)
    trace_ids = [] if since_us is None else list(carriers.values_list("id", flat=True)[:TRACES_A_TURN])
    with changing(first.workspace_id, trace_ids) as changes:
        for card in changes:
            card.trace.version = ""
        if len(trace_ids) < TRACES_A_TURN:
            withdrawn.filter(name__in=names).update(to_clear=False)
    return True
