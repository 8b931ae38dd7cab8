"""The traffic that a judge's present version has scored, and uniform draws from it."""

import random
from collections.abc import Set

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from decimal_web import storage
from decimal_web.clock import DAY
from evals.evaluators.models import Evaluator
from evals.review.models import Frame
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup, Score
from evals.verdicts.rates import Rate
from evals.verdicts.terms import LLM_JUDGE, SCORED
from traces.agents.models import Agent
from traces.models import Trace

GUESSES, ROUNDS = 500, 8


def aimed_at(judge: Evaluator, scope: TraceFilter) -> TraceFilter:
    """A judge of one agent is never about another's traces."""
    return scope.but(agent_name=judge.agent_name or scope.agent_name)


def judged_rollups(judge: Evaluator, scope: TraceFilter) -> QuerySet[CheckRollup]:
    rollups = figures.rollups_in(CheckRollup, judge.workspace_id, aimed_at(judge, scope))
    return rollups.filter(name=judge.name, source=LLM_JUDGE, evaluator_version=judge.version)


def judged_rate(judge: Evaluator, scope: TraceFilter) -> Rate:
    sums = figures.totals(judged_rollups(judge, scope), ("passed", "failed"))
    return Rate.of(sums["passed"], sums["passed"] + sums["failed"])


def traces_in(workspace_id: int, scope: TraceFilter, trace_id: OuterRef) -> IsNull:
    """Whether that trace is in the scope. Not by EXISTS, which PostgreSQL may turn round to start from the traces."""
    since, until = scope.time_range()
    conditions = {"agent__name": scope.agent_name, "start_us__gte": since, "start_us__lt": until}
    given = {name: value for name, value in conditions.items() if value is not None}
    trace = Trace.objects.filter(scope.rollup_keys(), id=trace_id, workspace_id=workspace_id, **given)
    return IsNull(Subquery(trace.values("id")), False)


def judged_ids(judge: Evaluator) -> range:
    """The row ids among which its scored traces lie."""
    ids = _namesakes(judge).values_list("trace_id", flat=True)
    first, last = ids.order_by("trace_id").first(), ids.order_by("-trace_id").first()
    return range(first, last + 1) if first and last else range(0)


def draw(judge: Evaluator, frame: Frame, agent: Agent | None, taken: Set[int]) -> int | None:
    """Each of the frame's traces that is not `taken` is equally likely."""
    ids = range(judged_ids(judge).start, frame.up_to + 1)
    hits_a_round = GUESSES * frame.scored_of(agent.id if agent else None) / max(1, len(ids))
    guessed = _by_guessing(judge, agent, ids, taken) if len(ids) > GUESSES and hits_a_round >= 0.5 else None
    return guessed or _by_days(judge, frame, agent, taken)


def _namesakes(judge: Evaluator) -> QuerySet[Score]:
    """Other agents' and workspaces' judges of this name and version are among them."""
    return Score.objects.filter(source=LLM_JUDGE, name=judge.name, evaluator_version=judge.version, state__in=SCORED)


def _by_guessing(judge: Evaluator, agent: Agent | None, ids: range, taken: Set[int]) -> int | None:
    """Rejection sampling: a guess that misses is dropped. Taking the next id would favour traces after gaps."""
    # A look-up for each trace. Given a list of ids, PostgreSQL may read all of the judge's scores instead.
    is_scored = IsNull(Subquery(_namesakes(judge).filter(trace_id=OuterRef("id")).values("trace_id")), False)
    for _ in range(ROUNDS):
        guesses = set(random.sample(ids, GUESSES)) - taken
        traces = storage.select_in(Trace, ("id", "agent_id"), judge.workspace_id, "id", guesses)
        own = [trace_id for trace_id, agent_id in traces if agent is None or agent_id == agent.id]
        if hits := sorted(Trace.objects.filter(is_scored, id__in=own).values_list("id", flat=True)):
            return random.choice(hits)
    return None


def _by_days(judge: Evaluator, frame: Frame, agent: Agent | None, taken: Set[int]) -> int | None:
    """Where guesses miss: pick a day of one agent, by how many scored traces it has, and list those."""
    days = frame.rollups.filter(Q(agent=agent) if agent else Q(), hourly=False)
    rows = figures.totals_by(days, ("agent_id", "bucket_us"), ("passed", "failed"))
    weights = {(row["agent_id"], row["bucket_us"]): row["passed"] + row["failed"] for row in rows}
    scored = Trace.objects.filter(Exists(_namesakes(judge).filter(trace_id=OuterRef("id"))))
    while any(weights.values()):
        ((agent_id, day),) = random.choices(list(weights), list(weights.values()))
        found = scored.filter(agent_id=agent_id, start_us__gte=day, start_us__lt=day + DAY).values_list("id", flat=True)
        free = sorted(trace_id for trace_id in found if trace_id <= frame.up_to and trace_id not in taken)
        # The weight counted those that are taken or deleted too. Landing on one of them is a miss.
        if random.randrange(weights[agent_id, day]) < len(free):
            return random.choice(free)
        weights[agent_id, day] = len(free)
    return None
