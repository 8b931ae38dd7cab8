"""The traffic that a judge's present version has scored, and uniform draws from it."""

import random
from collections.abc import Set
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from evals.evaluators.models import Evaluator
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup, Score, TraceRollup
from evals.verdicts.rates import Rate
from evals.verdicts.terms import LLM_JUDGE, SCORED
from traces.models import Trace

MOST_LISTED = 5000
GUESSES, ROUNDS = 500, 8


class Draw(NamedTuple):
    trace_id: int
    up_to: int
    among: int


def aimed_at(judge: Evaluator, scope: TraceFilter) -> TraceFilter:
    """A judge of one agent is never about another's traces."""
    return scope.but(agent_name=judge.agent_name or scope.agent_name)


def judged_rate(judge: Evaluator, scope: TraceFilter) -> Rate:
    rollups = figures.rollups_in(CheckRollup, judge.workspace_id, aimed_at(judge, scope))
    mine = rollups.filter(name=judge.name, source=LLM_JUDGE, evaluator_version=judge.version)
    sums = figures.totals(mine, ("passed", "failed"))
    return Rate.of(sums["passed"], sums["passed"] + sums["failed"])


def traces_in(workspace_id: int, scope: TraceFilter, trace_id: OuterRef, *also: Q) -> Exists:
    """Whether that trace is in the scope. As a subquery, so that the planner never starts from the traces."""
    since, until = scope.time_range()
    conditions = {"agent__name": scope.agent_name, "start_us__gte": since, "start_us__lt": until}
    given = {name: value for name, value in conditions.items() if value is not None}
    return Exists(Trace.objects.filter(scope.rollup_keys(), *also, id=trace_id, workspace_id=workspace_id, **given))


def judged_scores(judge: Evaluator, scope: TraceFilter) -> QuerySet[Score]:
    return _namesakes(judge).filter(traces_in(judge.workspace_id, aimed_at(judge, scope), OuterRef("trace_id")))


def judged_ids(judge: Evaluator) -> range:
    """The row ids among which its scored traces lie."""
    ids = _namesakes(judge).values_list("trace_id", flat=True)
    first, last = ids.order_by("trace_id").first(), ids.order_by("-trace_id").first()
    return range(first, last + 1) if first and last else range(0)


def draw(judge: Evaluator, agent_name: str | None, taken: Set[int]) -> Draw | None:
    """Every scored trace that is not `taken` is equally likely."""
    scope = aimed_at(judge, TraceFilter(agent_name=agent_name))
    ids = judged_ids(judge)
    if not ids:
        return None
    found = _of_small_agent(judge, scope)
    if found is None:
        found = _by_guessing(judged_scores(judge, scope), ids, taken)
    free = sorted(found - taken)
    return Draw(random.choice(free), max(ids[-1], *free), judged_rate(judge, scope).total) if free else None


def _namesakes(judge: Evaluator) -> QuerySet[Score]:
    """Other agents' and workspaces' judges of this name and version are among them."""
    return Score.objects.filter(source=LLM_JUDGE, name=judge.name, evaluator_version=judge.version, state__in=SCORED)


def _of_small_agent(judge: Evaluator, scope: TraceFilter) -> set[int] | None:
    """Guessing would seldom hit its traces, and they are quick to list."""
    rollups = figures.rollups_in(TraceRollup, judge.workspace_id, scope)
    if not scope.agent_name or figures.totals(rollups, ["traces"])["traces"] > MOST_LISTED:
        return None
    traces = Trace.objects.filter(agent_id=figures.agent_id_of(judge.workspace_id, scope.agent_name))
    return set(traces.filter(Exists(_namesakes(judge).filter(trace_id=OuterRef("id")))).values_list("id", flat=True))


def _by_guessing(scores: QuerySet[Score], ids: range, taken: Set[int]) -> set[int]:
    """Rejection sampling: a guess that misses is dropped. Taking the next id would favour traces after gaps."""
    for _ in range(ROUNDS if len(ids) > GUESSES else 0):
        guesses = random.sample(ids, GUESSES)
        if hits := set(scores.filter(trace_id__in=guesses).values_list("trace_id", flat=True)) - taken:
            return hits
    return set(scores.values_list("trace_id", flat=True))
