"""Search on a GIN index, which gives all of its matches at once and in no order.

So a word that is common nearby is listed by walking the traces, and counted a section of the index at a time. The
planner cannot tell when that is: it knows neither which words go together nor when they were common. A sample decides,
and each query admits only one plan.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet

from decimal_web import storage
from decimal_web.clock import DAY
from traces.models import Trace
from traces.rows import Position, in_list_order
from traces.search.base import Entry, SearchIndex, TimeRange, with_owners

SAMPLE = 400
SPARSE, COMMON = 0.015, 0.05  # Shares of a sample.
LONGEST_WALK, FIRST_MATCHES = 100_000, 2_000
# Each entry is in two sections: its day, and a block of ids.
BLOCK, BLOCKS_APART, DAYS_APART = 2**16, 4, 100

# The subquery hides the terms, and MATERIALIZED the limit. Either could lead the planner to read the whole table.
_MATCHES = (
    "SELECT start_us, trace_id FROM trace_search WHERE string_to_array(trim(words), ' ') @> (SELECT %s::text[] {}) "
    "AND start_us >= %s AND start_us < %s"
)
_BY_SECTION = (
    f"SELECT trace_id FROM unnest(%s::text[]) AS section, LATERAL ({_MATCHES.format('|| section')} OFFSET 0) AS inside "
    f"UNION ALL SELECT trace_id FROM ({_MATCHES.format('')} OFFSET 0) AS rest WHERE {{}} < %s"
)
_HOLDS = "(SELECT words LIKE ALL (%s::text[]) FROM trace_search WHERE trace_id = traces_trace.id)"


class PostgresIndex(SearchIndex):
    @staticmethod
    def entry_of(words: str) -> str:
        """The table keeps them as well as the index, so each comes once."""
        return " ".join(set(words.split()))

    @staticmethod
    def add(entries: Sequence[Entry]) -> None:
        rows = [
            (row.id, row.start_us, f" §b{row.id // BLOCK} §d{row.start_us // DAY} {with_owners(row, words)} ")
            for row, words in entries
        ]
        storage.insert_into("trace_search", ("trace_id", "start_us", "words"), rows)

    @staticmethod
    def remove(entries: Sequence[Entry]) -> None:
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM trace_search WHERE trace_id = ANY(%s)", [[row.id for row, _ in entries]])

    @staticmethod
    def clear() -> None:
        with connection.cursor() as cursor:
            cursor.execute("TRUNCATE trace_search")

    def count(self, most: int, traces: QuerySet[Trace] | None = None) -> int:
        sections, column, first = self._latest_sections()
        found = f"WITH found AS MATERIALIZED ({_BY_SECTION.format(column)}) SELECT FROM found"
        values = [sections, *self._match_values, *self._match_values, first]
        if traces is not None:
            try:
                test, more = (
                    traces.extra(where=["traces_trace.id = found.trace_id"]).values("id").query.sql_with_params()
                )
            except EmptyResultSet:
                return 0
            found, values = f"{found} WHERE EXISTS ({test} OFFSET 0)", [*values, *more]
        return int(_rows(f"SELECT count(*) FROM ({found} LIMIT %s) AS counted", [*values, most])[0][0])

    @cached_property
    def share(self) -> float:
        return self._share_beyond(None, older=True)

    def parts(
        self, traces: QuerySet[Trace], wanted: int, after: Position | None, *, older: bool
    ) -> Iterator[QuerySet[Trace]]:
        least_share, step = max(SPARSE, wanted / LONGEST_WALK), -1 if older else 1
        share = self.share if older and not after else self._share_beyond(after, older=older)
        while share >= least_share:
            stretch = self._listed(traces, after, older=older)
            places = self._listed(Trace.objects.all(), after, older=older).values_list("start_us", "id")
            if not (last := places[min(round(2 * wanted / share), LONGEST_WALK) :].first()):
                yield self.among(stretch.order_by(), self._times)
                return
            after = Position(*last)
            stretch = in_list_order(stretch, Position(after.start_us, after.id + step), older=not older)
            yield self.among(stretch.order_by(), self._times)
            wanted, share = wanted * 2, self._share_beyond(after, older=older)
        yield from self._from_index(traces, wanted, after, older=older)

    def among(self, traces: QuerySet[Trace], times: TimeRange) -> QuerySet[Trace]:
        return traces.extra(where=[_HOLDS], params=[self._patterns])

    def _from_index(
        self, traces: QuerySet[Trace], wanted: int, after: Position | None, *, older: bool
    ) -> Iterator[QuerySet[Trace]]:
        sign, order = ("<", "DESC") if older else (">", "ASC")
        found, most = f"WITH found AS MATERIALIZED ({_MATCHES.format('')})", max(wanted, FIRST_MATCHES)
        while True:
            beyond = f"WHERE (start_us, trace_id) {sign} (%s, %s)" if after else ""
            sql = f"{found} SELECT * FROM found {beyond} ORDER BY 1 {order}, 2 {order} LIMIT %s"
            matches = rest = _rows(sql, [*self._match_values, *(after or ()), most])
            while rest:
                ids = ",".join(str(trace_id) for _, trace_id in rest[:wanted])
                yield traces.extra(where=["traces_trace.id = ANY(%s::bigint[])"], params=[f"{{{ids}}}"])
                rest, wanted = rest[wanted:], wanted * 4
            if len(matches) < most:
                return
            after, most = Position(*matches[-1]), most * 8

    def _latest_sections(self) -> tuple[list[str], str, int]:
        """The sections to read first, and the column and the value below which all other entries lie."""
        if self.share < COMMON:
            return [], "trace_id", 2**63 - 1
        if any(self._times):
            starts = [self._listed(Trace.objects.all(), None, older=older)[:1] for older in (True, False)]
            days = [start_us // DAY for end in starts for start_us in end.values_list("start_us", flat=True)] or [0]
            sections = range(max(days), min(days) - 1, -1)[:DAYS_APART]
            return [f"§d{day}" for day in sections], "start_us", sections[-1] * DAY
        last = _rows("SELECT coalesce(max(trace_id), 0) FROM trace_search", [])[0][0] // BLOCK
        sections = range(last, -1, -1)[:BLOCKS_APART]
        return [f"§b{block}" for block in sections], "trace_id", sections[-1] * BLOCK

    def _share_beyond(self, after: Position | None, *, older: bool) -> float:
        """Of the traces that come next in the list, the share that match."""
        sql, values = (
            self._listed(Trace.objects.all(), after, older=older).values("id")[:SAMPLE].query.sql_with_params()
        )
        [(matches,)] = _rows(f"SELECT count(*) FROM ({sql}) AS traces_trace WHERE {_HOLDS}", [*values, self._patterns])
        return float(matches / SAMPLE)

    def _listed(self, traces: QuerySet[Trace], after: Position | None, *, older: bool) -> QuerySet[Trace]:
        _, since_us, until_us = self._match_values
        owned = traces.filter(**self._owner, start_us__gte=since_us, start_us__lt=until_us)
        return in_list_order(owned, after, older=older)

    @property
    def _patterns(self) -> list[str]:
        """No word holds a sign that is special to LIKE."""
        return [f"% {term} %" for term in self._terms]

    @property
    def _match_values(self) -> tuple[list[str], int, int]:
        since_us, until_us = self._times
        return self._terms, since_us or 0, 2**63 - 1 if until_us is None else until_us


def _rows(sql: str, values: list[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        return list(cursor.execute(sql, values).fetchall())
