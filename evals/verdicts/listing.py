"""Lists traces under a filter, newest first, a page at a time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q, QuerySet

from decimal_web.errors import Invalid
from evals.verdicts import figures
from evals.verdicts.conditions import Condition, conditions_of
from evals.verdicts.filters import TraceFilter
from traces import search
from traces.models import Trace

MOST_COUNTED = 10_000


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
        self._workspace_id, self._wanted = workspace_id, wanted
        self._conditions = list(conditions_of(wanted))

    def count(self) -> Count:
        """Exact wherever a figure on a page could link here. Otherwise it stops at `MOST_COUNTED`."""
        conditions = self._conditions or [Condition(Q(), ("traces",))]
        if len(conditions) == 1 and conditions[0].terms and not self._wanted.q and figures.bucket_size(self._wanted):
            return Count(self._count_in_rollups(conditions[0]))
        number = self._matching().values("id")[: MOST_COUNTED + 1].count()
        return Count(min(number, MOST_COUNTED), number <= MOST_COUNTED)

    def page(self, limit: int, cursor: str | None = None, offset: int = 0) -> Page:
        """The traces that come after `cursor`, each with its agent."""
        traces = self._beyond(cursor, older=True, limit=limit + 1, offset=offset)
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
        return sorted(self._matching().values_list("id", flat=True))

    def neighbours(self, trace: Trace) -> tuple[Trace | None, Trace | None]:
        """The traces just before and just after this one in the list."""
        newer, older = (self._beyond(cursor_of(trace), older=older, limit=1) for older in (False, True))
        return next(iter(newer), None), next(iter(older), None)

    def _beyond(self, cursor: str | None, *, older: bool, limit: int, offset: int = 0) -> list[Trace]:
        traces = self._matching().order_by(*(("-start_us", "-id") if older else ("start_us", "id")))
        if cursor:
            if not (position := re.fullmatch(r"([0-9]{1,18})-([0-9]{1,18})", cursor)):
                raise Invalid("`cursor` must be the `next_cursor` of an earlier page.")
            start, trace_id = map(int, position.groups())
            side = "lt" if older else "gt"
            traces = traces.filter(
                Q(**{f"start_us__{side}": start}) | Q(**{f"id__{side}": trace_id}), **{f"start_us__{side}e": start}
            )
        return list(traces.prefetch_related("agent")[offset : offset + limit])

    def _matching(self) -> QuerySet[Trace]:
        wanted = self._wanted
        since, until = wanted.time_range()
        owner = {"agent_id": figures.agent_id_of(self._workspace_id, wanted.agent_name)} if wanted.agent_name else {}
        columns = {
            "start_us__gte": since,
            "start_us__lt": until,
            "is_evaluation": wanted.kind == "evaluation" if wanted.kind else None,
            "environment": wanted.environment,
            "version": wanted.version,
        }
        traces = Trace.objects.filter(
            *(condition.query for condition in self._conditions),
            **(owner or {"workspace_id": self._workspace_id}),
            **{name: value for name, value in columns.items() if value is not None},
        )
        return search.matching(traces, wanted.q) if wanted.q else traces

    def _count_in_rollups(self, condition: Condition) -> int:
        rollups = figures.rollups_in(condition.rollup, self._workspace_id, self._wanted).filter(condition.rollup_rows)
        sums = figures.totals(rollups, list({term.lstrip("-") for term in condition.terms}))
        return figures.add_up(sums, condition.terms)
