"""The search index over inputs, outputs and error messages: FTS5 on SQLite, and GIN on PostgreSQL."""

from collections.abc import Sequence

from django.db import connection
from django.db.models import QuerySet

from decimal_web.clock import SECOND
from decimal_web.storage import on_postgres
from traces import record
from traces.models import Trace
from traces.words import words_of

# On SQLite an entry's key is its trace's start in seconds, then its id. The index then gives matches newest first,
# and a page of a common word costs no more than a page of a rare one.
_ID_BITS = 30

Entry = tuple[Trace, str]


def searchable_text(trace: record.Trace) -> str:
    """The trace's distinct words, in a fixed order."""
    errors = [call.error for call in trace.tool_calls if call.error]
    return " ".join(words_of(" ".join([trace.input, trace.output, trace.error, *errors])))


def add_entries(entries: Sequence[Entry]) -> None:
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if not on_postgres():
            cursor.executemany("INSERT INTO trace_search (rowid, words) VALUES (%s, %s)", _keyed(entries))
            return
        with cursor.copy("COPY trace_search (trace_id, words) FROM STDIN") as copy:
            for row, words in entries:
                copy.write_row((row.id, '{"' + words.replace(" ", '","') + '"}'))


def remove_entries(entries: Sequence[Entry]) -> None:
    """Each row must be as it was when its entry was added."""
    with connection.cursor() as cursor:
        if on_postgres():
            cursor.execute("DELETE FROM trace_search WHERE trace_id = ANY(%s)", [[row.id for row, _ in entries]])
        else:
            sql = "INSERT INTO trace_search (trace_search, rowid, words) VALUES ('delete', %s, %s)"
            cursor.executemany(sql, _keyed(entries))


def matching(traces: QuerySet[Trace], query: str) -> QuerySet[Trace]:
    """Those that hold every word of `query`."""
    words = sorted(words_of(query))
    if not words:
        return traces.none()
    if on_postgres():
        where = "traces_trace.id IN (SELECT trace_id FROM trace_search WHERE words @> %s::text[])"
        return traces.extra(where=[where], params=[words])
    where = f"traces_trace.id IN (SELECT rowid & {2**_ID_BITS - 1} FROM trace_search WHERE trace_search MATCH %s)"
    return traces.extra(where=[where], params=[" ".join(f'"{word}"' for word in words)])


def _keyed(entries: Sequence[Entry]) -> list[tuple[int, str]]:
    """Sorted, because FTS5 writes a new segment whenever a key is lower than the last."""
    return sorted(((row.start_us // SECOND) << _ID_BITS | row.id, words) for row, words in entries)
