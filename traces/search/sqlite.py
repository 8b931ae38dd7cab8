"""Search on FTS5.

An entry's key is its trace's start in seconds, then its id. The index then gives matches newest first, and a page of a
common word costs no more than a page of a rare one.
"""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.db.models import BigIntegerField, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.lookups import In

from decimal_web.clock import SECOND
from traces.models import Trace
from traces.rows import Position
from traces.search.base import Entry, SearchIndex, TimeRange, times_beyond, with_owners

_ID_BITS, _LAST_KEY = 30, 2**63 - 1
_MATCHES = "trace_search MATCH %s AND trace_search.rowid >= %s AND trace_search.rowid < %s"
_TRACE_ID = f"trace_search.rowid & {2**_ID_BITS - 1}"


class SqliteIndex(SearchIndex):
    @staticmethod
    def add(entries: Sequence[Entry]) -> None:
        _write("INSERT INTO trace_search (rowid, words) VALUES (%s, %s)", entries)

    @staticmethod
    def remove(entries: Sequence[Entry]) -> None:
        _write("INSERT INTO trace_search (trace_search, rowid, words) VALUES ('delete', %s, %s)", entries)

    @staticmethod
    def clear() -> None:
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO trace_search (trace_search) VALUES ('delete-all')")

    def count(self, most: int, traces: QuerySet[Trace] | None = None) -> int | None:
        if traces is not None or any(moment % SECOND for moment in self._times if moment):
            return None
        with connection.cursor() as cursor:
            matches = f"SELECT 1 FROM trace_search WHERE {_MATCHES} LIMIT %s"
            cursor.execute(f"SELECT count(*) FROM ({matches})", [*_match(self._terms, self._times), most])
            return int(cursor.fetchone()[0])

    def parts(
        self, traces: QuerySet[Trace], wanted: int, after: Position | None, *, older: bool
    ) -> Iterable[QuerySet[Trace]]:
        return [_joined(traces, self._terms, times_beyond(self._times, after, older=older))]

    def among(self, traces: QuerySet[Trace], times: TimeRange) -> QuerySet[Trace]:
        # The test is on the entry's key, so that the rows of the other matches are never read.
        entry_id = RawSQL(_TRACE_ID, [], BigIntegerField())
        return _joined(Trace.objects.filter(In(entry_id, traces.values("id").query)), self._words, times)

    def in_order(self, traces: QuerySet[Trace], after: Position | None, *, older: bool) -> QuerySet[Trace]:
        if after:
            traces = traces.extra(where=[f"trace_search.rowid {'<' if older else '>'} %s"], params=[_key(*after)])
        return traces.extra(order_by=["-trace_search.rowid" if older else "trace_search.rowid"])


def _joined(traces: QuerySet[Trace], terms: list[str], times: TimeRange) -> QuerySet[Trace]:
    """FTS5 seeks by the first bound on each side, and only tests any other. So `times` must be as narrow as can be."""
    where = [_MATCHES, f"traces_trace.id = {_TRACE_ID}"]
    return traces.extra(tables=["trace_search"], where=where, params=_match(terms, times))


def _match(terms: list[str], times: TimeRange) -> list[str | int]:
    since_us, until_us = times
    end = _LAST_KEY if until_us is None else _key(until_us + SECOND - 1, 0)
    return [" ".join(f'"{term}"' for term in terms), _key(since_us or 0, 0), end]


def _write(sql: str, entries: Sequence[Entry]) -> None:
    """In order, because FTS5 writes a new segment whenever a key is lower than the last."""
    with connection.cursor() as cursor:
        cursor.executemany(sql, sorted((_key(row.start_us, row.id), with_owners(row, words)) for row, words in entries))


def _key(start_us: int, trace_id: int) -> int:
    return min(max(start_us // SECOND, 0) << _ID_BITS | trace_id, _LAST_KEY)
