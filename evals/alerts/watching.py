"""Decides which agents' traffic to read. One query on the rollups shows whose has changed, and how badly."""

from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Sum

from decimal_web.clock import DAY, HOUR, MINUTE, now_us
from evals.alerts.models import Watch
from evals.alerts.regressions import check_regressions
from evals.alerts.sequential import FEWEST_AFTER, FEWEST_BEFORE, OLDER_READ, RECENT_READ
from evals.alerts.traffic import WATCHED_DAYS, read_turns
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import TraceRollup
from traces.agents.models import Agent
from traces.record import DEFAULT_ENVIRONMENT

TRACES_A_ROUND, COST_OF_AN_AGENT = 20_000, 200
STEADY_TRACES, STEADY_HOURS, STEADY_DAYS = 100, 6, 3
_FAILURES = (
    F("machine_evaluated") - F("machine_passed") + F("settled") - F("succeeded")
    + F("blank") + F("tool_failed") + F("slow") + F("token_heavy")
)  # fmt: skip


class Traffic(NamedTuple):
    environment: str = DEFAULT_ENVIRONMENT
    traces: int = 0
    failures: int = 0
    quality_millionths: int = 0


class Due(NamedTuple):
    urgency: float
    agent_id: int
    traffic: Traffic


def due_agents(workspace_id: int) -> list[Due]:
    """Those whose traffic has changed since it was last read."""
    rollups = figures.rollups_in(TraceRollup, workspace_id, TraceFilter(days=WATCHED_DAYS, kind="production"))
    rows = rollups.values_list("agent_id", "environment").annotate(
        n=Sum("settled"), failing=Sum(_FAILURES), quality=Sum("quality_millionths")
    )
    found = [(row[0], Traffic(row[1], *map(int, row[2:]))) for row in rows.filter(n__gte=FEWEST_BEFORE + FEWEST_AFTER)]
    # An agent is watched in the environment called production, else in its busiest.
    traffic = dict(sorted(found, key=lambda each: (each[1].environment == DEFAULT_ENVIRONMENT, each[1].traces)))
    watches = {watch.agent_id: watch for watch in Watch.objects.filter(agent__workspace_id=workspace_id)}
    due = []
    for agent_id in traffic.keys() | watches.keys():
        now, watch = traffic.get(agent_id, Traffic()), watches.get(agent_id) or Watch(read_us=now_us())
        if now[1:] != (watch.traces, watch.failures, watch.quality_millionths):
            due.append(Due(_urgency(now, watch), agent_id, now))
    return due


def _urgency(now: Traffic, watch: Watch) -> float:
    """Minutes of waiting, and ten for each standard deviation of unusual failures: trouble first, but all in turn."""
    expected = (now.traces - watch.traces) * watch.failures / max(1, watch.traces)
    surprise = (now.failures - watch.failures - expected) / sqrt(abs(expected) + 1)
    return 10 * max(0, surprise) + (now_us() - watch.read_us) / MINUTE


def within_budget(due: list[Due]) -> dict[int, Traffic]:
    """The most urgent. The rest wait for the next round, which bounds what alerts can take from ingest."""
    chosen, read = {}, 0
    for _, agent_id, traffic in sorted(due, reverse=True):
        read += COST_OF_AN_AGENT + min(traffic.traces, RECENT_READ + OLDER_READ)
        if read > TRACES_A_ROUND:
            break
        chosen[agent_id] = traffic
    return chosen


def read_agent(agent: Agent, traffic: Traffic) -> None:
    turns = read_turns(agent.id, traffic.environment, traffic.traces)
    check_regressions(agent, traffic.environment, turns, traffic.traces)
    watch = Watch.objects.filter(agent=agent).first() or Watch(agent=agent)
    watch.traces, watch.failures, watch.quality_millionths = traffic[1:]
    watch.read_us = now_us()
    if traffic.traces < STEADY_TRACES or not turns:
        watch.silent_from_us = None
    elif watch.silent_from_us is None or watch.last_trace_us != turns[-1].start_us:
        # Only after a new trace. Measured again later, a silence would count as one of the usual pauses.
        watch.last_trace_us = turns[-1].start_us
        lull = longest_lull(_busy(agent, traffic, days=1), _busy(agent, traffic, days=WATCHED_DAYS))
        watch.silent_from_us = None if lull is None else watch.last_trace_us + 2 * lull
    with transaction.atomic():
        watch.save()


def longest_lull(busy_hours: list[int], busy_days: list[int]) -> int | None:
    """The longest pause that is usual for an agent. None when its traffic is too short to tell."""
    if len(busy_hours) < STEADY_HOURS and len(busy_days) < STEADY_DAYS:
        return None
    days = max((later - earlier for earlier, later in pairwise(busy_days)), default=DAY)
    if days > DAY or len(busy_hours) < STEADY_HOURS:
        return days
    hours = max(later - earlier for earlier, later in pairwise(busy_hours))
    # Busy for only part of the last day, and on other days too: the rest of the day is its night.
    night = DAY - (busy_hours[-1] - busy_hours[0]) - HOUR if len(busy_days) >= STEADY_DAYS else 0
    return max(hours, night)


def _busy(agent: Agent, traffic: Traffic, days: int) -> list[int]:
    scope = TraceFilter(agent_name=agent.name, days=days, kind="production", environment=traffic.environment)
    rollups = figures.rollups_in(TraceRollup, agent.workspace_id, scope).filter(traces__gt=0)
    return sorted(set(rollups.values_list("bucket_us", flat=True)))
