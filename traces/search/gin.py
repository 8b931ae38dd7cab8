"""PostgreSQL's table of search entries, and the queries on its GIN index.

The index gives all of its matches at once, and in no order. So each entry also holds a term for its day and one for its
block of ids, by which a query can take a section of them.
"""

from collections.abc import Sequence
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet

from decimal_web import storage
from decimal_web.clock import DAY
from traces.models import Trace
from traces.rows import Position
from traces.search.base import Entry, TimeRange, with_owners

BLOCK = 2**16
MOST_FETCHED = 12_000
LAST = 2**63 - 1

# The subquery hides the terms, and MATERIALIZED the limit. Either could lead the planner to read the whole table.
_FOUND = (
    "WITH found AS MATERIALIZED (SELECT start_us, trace_id FROM trace_search "
    "WHERE string_to_array(trim(words), ' ') @> (SELECT %s::text[]))"
)
_IN_TIME = "start_us >= %s AND start_us < %s"
_HOLDS = "(SELECT words LIKE ALL (%s::text[]) FROM trace_search WHERE trace_id = traces_trace.id)"


def add(entries: Sequence[Entry]) -> None:
    rows = [
        (row.id, row.start_us, f" §b{row.id // BLOCK} §d{row.start_us // DAY} {with_owners(row, words)} ")
        for row, words in entries
    ]
    storage.insert_into("trace_search", ("trace_id", "start_us", "words"), rows)


def last_block() -> int:
    return int(_row("SELECT coalesce(max(trace_id), 0) FROM trace_search", [])[0] // BLOCK)


class Query:
    """The entries that hold every term, and lie within the times."""

    def __init__(self, terms: list[str], times: TimeRange) -> None:
        self._terms = terms
        self.times = times[0] or 0, LAST if times[1] is None else times[1]
        self._patterns = [f"% {term} %" for term in terms]  # No term holds a sign that is special to LIKE.

    def in_day(self, day: int) -> Query:
        return Query([*self._terms, f"§d{day}"], self.times)

    def in_block(self, block: int) -> Query:
        return Query([*self._terms, f"§b{block}"], self.times)

    def count(self, most: int, traces: QuerySet[Trace] | None) -> int:
        where, values = _IN_TIME, [self._terms, *self.times]
        if traces is not None:
            try:
                test, more = (
                    traces.extra(where=["traces_trace.id = found.trace_id"]).values("id").query.sql_with_params()
                )
            except EmptyResultSet:
                return 0
            where, values = f"{where} AND EXISTS ({test} OFFSET 0)", [*values, *more]
        sql = f"{_FOUND} SELECT count(*) FROM (SELECT FROM found WHERE {where} LIMIT %s) AS counted"
        return int(_row(sql, [*values, most])[0])

    def ids(self, after: Position | None, *, older: bool) -> list[str] | None:
        """In the list's order. None where the index has too many to fetch."""
        sign, order, start = ("<", "DESC", (LAST, LAST)) if older else (">", "ASC", (-1, -1))
        read, ids = _row(
            f"{_FOUND} SELECT count(*), string_agg(trace_id::text, ' ' ORDER BY start_us {order}, trace_id {order}) "
            f"FILTER (WHERE {_IN_TIME} AND (start_us, trace_id) {sign} (%s, %s)) "
            "FROM (SELECT * FROM found LIMIT %s) AS fetched",
            [self._terms, *self.times, *(after or start), MOST_FETCHED + 1],
        )
        return None if read > MOST_FETCHED else (ids or "").split()

    def among(self, traces: QuerySet[Trace]) -> QuerySet[Trace]:
        """It reads each trace's entry, and not the index."""
        return traces.extra(where=[_HOLDS], params=[self._patterns])

    def share_of(self, sample: QuerySet[Trace]) -> tuple[int, int]:
        """How many of these traces match, and how many there are."""
        sql, values = sample.values("id").query.sql_with_params()
        counts = f"SELECT count(*) FILTER (WHERE {_HOLDS}), count(*) FROM ({sql}) AS traces_trace"
        matches, size = _row(counts, [self._patterns, *values])
        return matches, size


def _row(sql: str, values: list[Any]) -> Any:
    with connection.cursor() as cursor:
        return cursor.execute(sql, values).fetchone()
