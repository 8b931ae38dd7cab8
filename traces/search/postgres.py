"""Search on a GIN index, which gives its matches in no order."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from django.db import connection
from django.db.models import QuerySet

from decimal_web import storage
from traces.models import Trace
from traces.rows import Position
from traces.search.base import Entry, SearchIndex, TimeRange, with_owners

# Up to this many matches are fetched and sorted. More are common enough to meet by walking the list.
FEW_MATCHES = 10_000
_HOLDS = "words @> %s::text[]"


class PostgresIndex(SearchIndex):
    @staticmethod
    def entry_of(words: str) -> str:
        """The table keeps them as well as the index, so each comes once."""
        return " ".join(set(words.split()))

    @staticmethod
    def add(entries: Sequence[Entry]) -> None:
        rows = [
            (row.id, row.start_us, '{"' + with_owners(row, text).replace(" ", '","') + '"}') for row, text in entries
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

    def count(self, most: int) -> int:
        return min(len(self._some_matches), most)

    def parts(
        self, traces: QuerySet[Trace], wanted: int, after: Position | None, *, older: bool
    ) -> Iterator[QuerySet[Trace]]:
        if len(self._some_matches) > FEW_MATCHES:
            yield self.among(traces.filter(**self._owner), self._times)
            return
        matches = sorted(self._some_matches, reverse=older)
        if after:
            matches = [match for match in matches if (match < after if older else match > after)]
        while matches:
            ids = ",".join(str(trace_id) for _, trace_id in matches[:wanted])
            yield traces.extra(where=["traces_trace.id = ANY(%s::bigint[])"], params=[f"{{{ids}}}"])
            matches, wanted = matches[wanted:], wanted * 4

    def among(self, traces: QuerySet[Trace], times: TimeRange) -> QuerySet[Trace]:
        holds = f"traces_trace.id IN (SELECT trace_id FROM trace_search WHERE {_HOLDS})"
        return traces.extra(where=[holds], params=[self._terms])

    @cached_property
    def _some_matches(self) -> list[tuple[int, int]]:
        """The start and the id of each."""
        # Under a plain LIMIT the planner hopes for early matches, and reads the whole table for a word that has none.
        found = f"SELECT start_us, trace_id FROM trace_search WHERE {_HOLDS} AND start_us >= %s AND start_us < %s"
        since_us, until_us = self._times
        with connection.cursor() as cursor:
            sql = f"WITH found AS MATERIALIZED ({found}) SELECT * FROM found LIMIT {FEW_MATCHES + 1}"
            cursor.execute(sql, [self._terms, since_us or 0, 2**63 - 1 if until_us is None else until_us])
            return list(cursor.fetchall())
