"""Chooses how to find the traces under a filter: from which index, and with the help of which rollups."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.lookups import Exact

from decimal_web.clock import DAY
from evals.verdicts import figures
from evals.verdicts.builtins import BUILT_IN_NAMES
from evals.verdicts.conditions import Condition, conditions_of, few_failures, finds_only_unusual
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import TraceRollup
from evals.verdicts.stretches import Stretch, matches_in, stretches
from evals.verdicts.terms import BUILT_IN
from traces.agents.models import Agent
from traces.models import Trace
from traces.rows import Position, in_list_order
from traces.search import search_index
from traces.search.base import times_beyond

MOST_COUNTED = 10_000
RARE_SHARE = 0.02
EVERY_TRACE = Condition(Q(), ("traces",))
# Each has an index of just its traces, in order of time.
INDEXED = (TraceFilter(marked="failure"), TraceFilter(marked="disputed"), TraceFilter(verdict="review"))


class Plan:
    def __init__(self, workspace_id: int, wanted: TraceFilter) -> None:
        if wanted.check and not wanted.source:
            wanted = wanted.but(source=_only_source(workspace_id, wanted))
        self._workspace_id, self._wanted = workspace_id, wanted
        self._conditions = list(conditions_of(wanted))
        self._is_narrowed = bool(self._conditions or wanted.rollup_keys())
        self._unusual = finds_only_unusual(wanted)
        agent_id = figures.agent_id_of(workspace_id, wanted.agent_name) if wanted.agent_name else None
        self._search = search_index()(wanted.q, workspace_id, agent_id, wanted.time_range()) if wanted.q else None
        column, key = ("workspace_id", workspace_id) if agent_id is None else ("agent_id", agent_id)
        self._owner = Q(**{column: key})
        self._has_index = not all(condition.terms for condition in self._conditions)
        if self._has_index:
            self._owner &= Q(workspace_id=workspace_id)  # The indexes of those conditions begin with it.
        elif (ids := few_failures(wanted)) is not None:
            # Adding nothing keeps the planner from walking the owner's index in place of the key.
            self._owner, self._has_index = Q(Exact(F(column) + 0, key), id__in=ids), True
        elif agent_id is None and self._unusual and (self._search or len(self._conditions) > 1):
            # The index of unusual traces begins with the agent, and can test several conditions by itself.
            self._owner = Q(agent_id__in=Agent.objects.filter(workspace_id=workspace_id).values("id"))

    def rollup_count(self) -> int | None:
        """None unless the rollups count exactly these traces."""
        only, *others = self._conditions or [EVERY_TRACE]
        if only.terms and only.exact and not others and not self._search and figures.bucket_size(self._wanted):
            return self._count_in_rollups(only)
        return None

    def capped_count(self) -> int:
        """It stops at one more than `MOST_COUNTED`."""
        if self._search and self._search_leads:
            counted = self._search.count(MOST_COUNTED + 1, self._traces) if self._is_narrowed else self._search_count
            if counted is not None:
                return counted
        number = 0
        for traces in self.parts(MOST_COUNTED + 1, None, older=True):
            number += traces.values("id")[: MOST_COUNTED + 1 - number].count()
            if number > MOST_COUNTED:
                break
        return number

    def in_order(self, traces: QuerySet[Trace], after: Position | None, *, older: bool) -> QuerySet[Trace]:
        return (self._search.in_order if self._search else in_list_order)(traces, after, older=older)

    def parts(self, wanted: int, after: Position | None, *, older: bool) -> Iterable[QuerySet[Trace]]:
        """Queries that, one after another in time, give the list."""
        search = self._search
        if search and self._search_leads:
            return search.parts(self._traces, wanted, after, older=older)
        parts = ((self._traces.filter(query), times) for times, query in self._stretches(wanted, after, older=older))
        if not search:
            return (traces for traces, _ in parts)
        return (search.among(traces, times_beyond(times, after, older=older)) for traces, times in parts)

    def _stretches(self, wanted: int, after: Position | None, *, older: bool) -> Iterable[Stretch]:
        if self._guide is None or self._wanted.but(days=0, since=None, until=None) in INDEXED:
            return [Stretch(self._wanted.time_range(), self._owner)]
        size = figures.bucket_size(self._wanted) or DAY
        rollups = matches_in(self._rollups(self._guide), self._guide)
        from_us = after.start_us if after else None
        return stretches(rollups, size, self._owner, wanted, from_us, older=older)

    @cached_property
    def _search_leads(self) -> bool:
        """Whether to test the filters on each match of the search: not for a common word under a rare filter."""
        if not (self._search and self._is_narrowed) or (self._search_count or 0) <= MOST_COUNTED:
            return True
        if self._guide is None:  # An index finds those.
            return False
        window = TraceFilter(**{name: getattr(self._wanted, name) for name in ("agent_name", "days", "since", "until")})
        every = figures.totals(figures.rollups_in(TraceRollup, self._workspace_id, window), ["traces"])["traces"]
        filtered = self._count_in_rollups(self._guide)
        if filtered > max(every * self._search.share, MOST_COUNTED):
            return True
        return not self._unusual and filtered > every * RARE_SHARE

    @cached_property
    def _search_count(self) -> int | None:
        return self._search.count(MOST_COUNTED + 1) if self._search else None

    @cached_property
    def _traces(self) -> QuerySet[Trace]:
        """Under all but the owner and the search."""
        since, until = self._wanted.time_range()
        times = {"start_us__gte": since, "start_us__lt": until}
        return Trace.objects.filter(
            self._wanted.rollup_keys(),
            Q(is_unusual=True) if self._unusual else Q(),
            *(condition.query for condition in self._conditions),
            **{name: value for name, value in times.items() if value is not None},
        )

    @cached_property
    def _guide(self) -> Condition | None:
        """The rarest condition, whose rollups say where to look. None where an index does."""
        if self._has_index:
            return None
        if len(self._conditions) > 1:
            return min(self._conditions, key=self._count_in_rollups)
        return next(iter(self._conditions), EVERY_TRACE if self._wanted.rollup_keys() else None)

    def _rollups(self, condition: Condition) -> QuerySet[Any]:
        return figures.rollups_in(condition.rollup, self._workspace_id, self._wanted)

    def _count_in_rollups(self, condition: Condition) -> int:
        columns = list({term.lstrip("-") for term in condition.terms})
        sums = figures.totals(self._rollups(condition).filter(condition.rollup_rows), columns)
        return figures.add_up(sums, condition.terms)


def _only_source(workspace_id: int, wanted: TraceFilter) -> str | None:
    """A check that has just one source is counted by the rollups. One that has none may be a built-in."""
    checks = figures.known_checks(workspace_id, wanted.agent_name).filter(name=wanted.check)
    sources = list(checks.values_list("source", flat=True).distinct()[:2])
    if not sources and wanted.check in BUILT_IN_NAMES:
        return BUILT_IN
    return sources[0] if len(sources) == 1 else None
