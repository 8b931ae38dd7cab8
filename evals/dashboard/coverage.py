"""The coverage matrix: for each agent and area, how often it passes, or that nothing checks it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from django.db.models import OuterRef, Q, QuerySet, Subquery

from decimal_web.clock import DAY, now_us
from decimal_web.jobs.models import Job
from decimal_web.jobs.views import JobProgress
from evals.evaluators.lookup import applying_to
from evals.evaluators.models import Evaluator
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup, TraceRollup
from evals.verdicts.rates import Rate
from evals.verdicts.terms import EVALUATOR_SOURCES, SCORED, Area, State
from traces.agents.models import Agent

COUNTED_AREAS = frozenset(Area) - {Area.CUSTOM}
COVERING_DAYS = 7
CAUSES = [str(state) for state in State if state not in SCORED]
RANKING_COLUMNS = ("traces", "passed", "failed", "review")
AREA_COLUMNS = [f"{area}_{count}" for area in Area for count in ("graded", "failed")]

Sums = dict[str, Any]


class CoverageCell(msgspec.Struct):
    """`note` says why a covered cell has no scores. `job` is scoring existing traces for it."""

    area: Area
    state: Literal["rated", "no_scores", "no_longer_checked", "empty"]
    covered: bool
    rate: Rate
    traces_url: str
    note: str
    job: JobProgress | None


class CoverageRow(msgspec.Struct):
    id: int
    agent_name: str
    traces: int
    pass_rate: Rate
    cells: list[CoverageCell]


class Coverage(msgspec.Struct):
    """`covered` of `total` cells, without Custom and over all `agents`. `rows` are a page of them, worst first."""

    covered: int
    total: int
    agents: int
    rows: list[CoverageRow]


def pass_rate(sums: Sums) -> Rate:
    return Rate.of(sums["passed"], sums["passed"] + sums["failed"] + sums["review"])


def worst_first(sums: Sums) -> tuple[float, int]:
    """By the top of the interval, so that one failure in one trace does not outrank a steady 70%."""
    return pass_rate(sums).high or 2, -sums["traces"]


def coverage_of(workspace_id: int, scope: TraceFilter, page: slice, keep_order: Sequence[int] = ()) -> Coverage:
    """`keep_order` names the agents that a page shows already, so that a refresh does not shuffle them."""
    agents = _agents(workspace_id, scope.agent_name)
    rollups = figures.rollups_in(TraceRollup, workspace_id, scope)
    sums = _by_agent(rollups, RANKING_COLUMNS)
    evaluators = _enabled_evaluators(workspace_id, list(agents))
    covered = _graded_from_elsewhere(workspace_id, scope.agent_name, {key: day for key, (_, day) in agents.items()})
    for agent_id, enabled in evaluators.items():
        covered[agent_id].update(evaluator.area for evaluator in enabled)

    ranked = sorted(agents, key=lambda agent_id: (*worst_first(sums[agent_id]), agents[agent_id][0]))
    kept = [agent_id for agent_id in keep_order if agent_id in agents]
    shown = list(dict.fromkeys([*kept, *ranked[page]]))[: page.stop - page.start]
    by_area = _by_agent(figures.rollups_of(TraceRollup, shown, scope), AREA_COLUMNS)
    unscored = [key for key in shown if any(not by_area[key][f"{area}_graded"] for area in covered[key])]
    causes = _causes(scope, unscored) if unscored else defaultdict(Counter)
    jobs = {job.subject: job for job in Job.objects.filter(workspace_id=workspace_id, state=Job.State.RUNNING)}

    def cell(agent_id: int, area: Area) -> CoverageCell:
        graded, failed = by_area[agent_id][f"{area}_graded"], by_area[agent_id][f"{area}_failed"]
        is_covered = area in covered[agent_id]
        subjects = [evaluator.job_subject for evaluator in evaluators[agent_id] if evaluator.area == area]
        return CoverageCell(
            area=area,
            state=("rated" if graded else "no_scores") if is_covered else ("no_longer_checked" if graded else "empty"),
            covered=is_covered,
            rate=Rate.of(graded - failed, graded),
            traces_url=scope.but(agent_name=agents[agent_id][0], area=area).url,
            note=_why_none(sums[agent_id]["traces"], causes[agent_id, area]) if is_covered and not graded else "",
            job=next((JobProgress.of(jobs[subject]) for subject in subjects if subject in jobs), None),
        )

    rows = [
        CoverageRow(key, agents[key][0], sums[key]["traces"], pass_rate(sums[key]), [cell(key, area) for area in Area])
        for key in shown
    ]
    count = sum(len(covered[agent_id] & COUNTED_AREAS) for agent_id in agents)
    return Coverage(count, len(agents) * len(COUNTED_AREAS), len(agents), rows)


def _by_agent(rollups: QuerySet[TraceRollup], columns: Sequence[str]) -> dict[int, Sums]:
    found = {row["agent_id"]: row for row in figures.totals_by(rollups, ["agent_id"], columns)}
    return defaultdict(lambda: dict.fromkeys(columns, 0), found)


def _agents(workspace_id: int, name: str | None) -> dict[int, tuple[str, int | None]]:
    """Each one's name, and the last day on which it had traffic."""
    days = TraceRollup.objects.filter(agent=OuterRef("id"), hourly=False, traces__gt=0, bucket_us__lte=now_us())
    agents = Agent.objects.filter(Q(name=name) if name else Q(), workspace_id=workspace_id)
    rows = agents.values_list("id", "name", Subquery(days.order_by("-bucket_us").values("bucket_us")[:1]))
    return {agent_id: (agent_name, day) for agent_id, agent_name, day in rows}


def _enabled_evaluators(workspace_id: int, agent_ids: list[int]) -> dict[int, list[Evaluator]]:
    owned = defaultdict(list)
    for evaluator in Evaluator.objects.filter(workspace_id=workspace_id).only("agent_id", "name", "area", "enabled"):
        owned[evaluator.agent_id].append(evaluator)
    return {key: [each for each in applying_to(key, owned[key] + owned[None]) if each.enabled] for key in agent_ids}


def _graded_from_elsewhere(
    workspace_id: int, agent_name: str | None, last_days: dict[int, int | None]
) -> dict[int, set[str]]:
    checks = figures.known_checks(workspace_id, agent_name).exclude(source__in=EVALUATOR_SOURCES)
    areas: dict[int, set[str]] = defaultdict(set)
    for grade in figures.last_grades(checks, TraceFilter()):
        if grade.bucket_us > (last_days.get(grade.agent_id) or 0) - COVERING_DAYS * DAY:
            areas[grade.agent_id].add(grade.area)
    return areas


def _causes(scope: TraceFilter, agent_ids: list[int]) -> dict[tuple[int, str], Counter[str]]:
    rollups = figures.rollups_of(CheckRollup, agent_ids, scope)
    causes: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for row in figures.totals_by(rollups, ["agent_id", "area"], CAUSES):
        causes[row["agent_id"], row["area"]].update({cause: row[cause] for cause in CAUSES if row[cause]})
    return causes


def _why_none(traces: int, causes: Counter[str]) -> str:
    if not traces:
        return "no traces in this window"
    return State(causes.most_common(1)[0][0]).label if causes else "waiting for new traces"
