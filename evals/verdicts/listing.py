"""Lists traces under a filter, newest first, a page at a time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from decimal_web import storage
from decimal_web.errors import Invalid
from evals.verdicts import plan
from evals.verdicts.filters import TraceFilter
from traces.agents.models import Agent
from traces.models import Trace
from traces.rows import Position


class Count(NamedTuple):
    number: int
    exact: bool = True

    def __str__(self) -> str:
        return f"{self.number:,}{'' if self.exact else '+'}"


class Page(NamedTuple):
    traces: list[Trace]
    next_cursor: str | None


def cursor_of(trace: Trace | Position) -> str:
    return f"{trace.start_us}-{trace.id}"


class TraceList:
    def __init__(self, workspace_id: int, wanted: TraceFilter) -> None:
        self._plan = plan.Plan(workspace_id, wanted)

    def count(self) -> Count:
        """Exact wherever a figure on a page could link here. Otherwise it stops at `MOST_COUNTED`."""
        if (number := self._plan.rollup_count()) is not None:
            return Count(number)
        number = self._plan.capped_count()
        return Count(min(number, plan.MOST_COUNTED), exact=number <= plan.MOST_COUNTED)

    def page(self, limit: int, cursor: str | None = None, offset: int = 0) -> Page:
        """The traces that come after `cursor`, each with its agent."""
        places = self._beyond(_position(cursor) if cursor else None, limit + 1, offset, older=True)
        traces = _traces_at(places[:limit])
        agents = Agent.objects.in_bulk({trace.agent_id for trace in traces})
        traces = [trace for trace in traces if trace.agent_id in agents]
        for trace in traces:
            trace.agent = agents[trace.agent_id]
        return Page(traces, cursor_of(places[limit - 1]) if len(places) > limit else None)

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
        parts = self._plan.parts(plan.MOST_COUNTED, None, older=True)
        return sorted(trace_id for traces in parts for trace_id in traces.values_list("id", flat=True))

    def neighbours(self, trace: Trace) -> tuple[Trace | None, Trace | None]:
        """The traces just before and just after this one in the list."""
        place = Position(trace.start_us, trace.id)
        newer, older = (_traces_at(self._beyond(place, 1, older=older)) for older in (False, True))
        return next(iter(newer), None), next(iter(older), None)

    def _beyond(self, after: Position | None, limit: int, offset: int = 0, *, older: bool) -> list[Position]:
        """Without the rows, so that an index can often answer by itself."""
        found: list[Position] = []
        for traces in self._plan.parts(offset + limit, after, older=older):
            ordered = self._plan.in_order(traces, after, older=older)
            found += map(Position._make, ordered.values_list(*Position._fields)[offset : offset + limit - len(found)])
            if len(found) == limit:
                break
            offset = 0 if found or not offset else offset - ordered.count()
        return found


def _traces_at(places: list[Position]) -> list[Trace]:
    """Without any that have just been deleted."""
    rows = {trace.id: trace for trace in storage.load(Trace, "id", [place.id for place in places])}
    return [rows[place.id] for place in places if place.id in rows]


def _position(cursor: str) -> Position:
    if not (parts := re.fullmatch(r"([0-9]{1,18})-([0-9]{1,18})", cursor)):
        raise Invalid("`cursor` must be the `next_cursor` of an earlier page.")
    return Position(int(parts[1]), int(parts[2]))
