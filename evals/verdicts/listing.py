"""Lists traces under a filter, newest first, a page at a time."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet, prefetch_related_objects

from decimal_web.clock import DAY
from decimal_web.errors import Invalid
from evals.verdicts import figures
from evals.verdicts.builtins import BUILT_IN_NAMES
from evals.verdicts.conditions import Condition, conditions_of, finds_only_unusual
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import TraceRollup
from evals.verdicts.stretches import Stretch, matches_in, stretches
from evals.verdicts.terms import BUILT_IN
from traces.agents.models import Agent
from traces.models import Trace
from traces.rows import Position, in_list_order
from traces.search import search_index

MOST_COUNTED = 10_000
RARE_SHARE = 0.02
EVERY_TRACE = Condition(Q(), ("traces",))


class Count(NamedTuple):
    number: int
    exact: bool = True

    def __str__(self) -> str:
        return f"{self.number:,}{'' if self.exact else '+'}"


class Page(NamedTuple):
    traces: list[Trace]
    next_cursor: str | None


def cursor_of(trace: Trace) -> str:
    return f"{trace.start_us}-{trace.id}"


class TraceList:
    def __init__(self, workspace_id: int, wanted: TraceFilter) -> None:
        if wanted.check and not wanted.source:
            wanted = wanted.but(source=_only_source(workspace_id, wanted))
        self._workspace_id, self._wanted = workspace_id, wanted
        self._conditions = list(conditions_of(wanted))
        self._is_narrowed = bool(self._conditions or wanted.rollup_keys())
        self._unusual = finds_only_unusual(wanted)
        agent_id = figures.agent_id_of(workspace_id, wanted.agent_name) if wanted.agent_name else None
        self._search = search_index()(wanted.q, workspace_id, agent_id, wanted.time_range()) if wanted.q else None
        self._owner = Q(workspace_id=workspace_id) if agent_id is None else Q(agent_id=agent_id)
        if not all(condition.terms for condition in self._conditions):
            self._owner &= Q(workspace_id=workspace_id)  # The indexes of those conditions begin with it.
        elif agent_id is None and self._unusual and (self._search or len(self._conditions) > 1):
            # The index of unusual traces begins with the agent, and can test several conditions by itself.
            self._owner = Q(agent_id__in=Agent.objects.filter(workspace_id=workspace_id).values("id"))

    def count(self) -> Count:
        """Exact wherever a figure on a page could link here. Otherwise it stops at `MOST_COUNTED`."""
        only, *others = self._conditions or [EVERY_TRACE]
        if only.terms and only.exact and not others and not self._search and figures.bucket_size(self._wanted):
            return Count(self._count_in_rollups(only))
        if self._search_count is not None and not self._is_narrowed:
            return _capped(self._search_count)
        number = 0
        for traces in self._parts(MOST_COUNTED + 1, None, older=True):
            number += traces.values("id")[: MOST_COUNTED + 1 - number].count()
            if number > MOST_COUNTED:
                break
        return _capped(number)

    def page(self, limit: int, cursor: str | None = None, offset: int = 0) -> Page:
        """The traces that come after `cursor`, each with its agent."""
        traces = self._beyond(_position(cursor) if cursor else None, limit + 1, offset, older=True)
        prefetch_related_objects(traces, "agent")
        return Page(traces[:limit], cursor_of(traces[limit - 1]) if len(traces) > limit else None)

    def batches(self, size: int = 200, cursor: str | None = None) -> Iterator[list[Trace]]:
        """All of them, with no query held open between batches."""
        while True:
            traces, cursor = self.page(size, cursor)
            if traces:
                yield traces
            if cursor is None:
                return

    def ids(self) -> list[int]:
        """Every row id, ascending."""
        parts = self._parts(MOST_COUNTED, None, older=True)
        return sorted(trace_id for traces in parts for trace_id in traces.values_list("id", flat=True))

    def neighbours(self, trace: Trace) -> tuple[Trace | None, Trace | None]:
        """The traces just before and just after this one in the list."""
        newer, older = (self._beyond(Position(trace.start_us, trace.id), 1, older=older) for older in (False, True))
        return next(iter(newer), None), next(iter(older), None)

    def _beyond(self, after: Position | None, limit: int, offset: int = 0, *, older: bool) -> list[Trace]:
        found: list[Trace] = []
        in_order = self._search.in_order if self._search else in_list_order
        for traces in self._parts(offset + limit, after, older=older):
            ordered = in_order(traces, after, older=older)
            found += ordered[offset : offset + limit - len(found)]
            if len(found) == limit:
                break
            offset = 0 if found or not offset else offset - ordered.count()
        return found

    def _parts(self, wanted: int, after: Position | None, *, older: bool) -> Iterable[QuerySet[Trace]]:
        """Queries that, one after another in time, give the list."""
        search = self._search
        if search and self._search_leads:
            return search.parts(self._traces, wanted, after, older=older)
        parts = ((self._traces.filter(query), times) for times, query in self._stretches(wanted, after, older=older))
        return (search.among(traces, times) if search else traces for traces, times in parts)

    def _stretches(self, wanted: int, after: Position | None, *, older: bool) -> Iterable[Stretch]:
        if self._guide is None:
            return [Stretch(self._wanted.time_range(), self._owner)]
        size = figures.bucket_size(self._wanted) or DAY
        rollups = matches_in(self._rollups(self._guide), self._guide)
        from_us = after.start_us if after else None
        return stretches(rollups, size, self._owner, wanted, from_us, older=older, unusual=self._unusual)

    @cached_property
    def _search_leads(self) -> bool:
        """Whether to test the filters on each match of the search: not for a common word under a rare filter."""
        if not self._is_narrowed or (self._search_count or 0) <= MOST_COUNTED:
            return True
        if self._guide is None or self._unusual:  # An index finds those.
            return False
        window = TraceFilter(**{name: getattr(self._wanted, name) for name in ("agent_name", "days", "since", "until")})
        every = figures.totals(figures.rollups_in(TraceRollup, self._workspace_id, window), ["traces"])["traces"]
        return self._count_in_rollups(self._guide) > every * RARE_SHARE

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
        if not all(condition.terms for condition in self._conditions):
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


def _capped(number: int) -> Count:
    return Count(min(number, MOST_COUNTED), exact=number <= MOST_COUNTED)


def _only_source(workspace_id: int, wanted: TraceFilter) -> str | None:
    """A check that has just one source is counted by the rollups. One that has none may be a built-in."""
    checks = figures.known_checks(workspace_id, wanted.agent_name).filter(name=wanted.check)
    sources = list(checks.values_list("source", flat=True).distinct()[:2])
    if not sources and wanted.check in BUILT_IN_NAMES:
        return BUILT_IN
    return sources[0] if len(sources) == 1 else None


def _position(cursor: str) -> Position:
    if not (parts := re.fullmatch(r"([0-9]{1,18})-([0-9]{1,18})", cursor)):
        raise Invalid("`cursor` must be the `next_cursor` of an earlier page.")
    return Position(int(parts[1]), int(parts[2]))
