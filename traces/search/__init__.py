"""The search index over inputs, outputs and error messages: FTS5 on SQLite, and GIN on PostgreSQL."""

from decimal_web.storage import on_postgres
from traces import record
from traces.search.base import SearchIndex
from traces.search.postgres import PostgresIndex
from traces.search.sqlite import SqliteIndex
from traces.search.words import spaced_words


def searchable_text(trace: record.Trace) -> str:
    errors = [call.error for call in trace.tool_calls if call.error]
    return search_index().entry_of(spaced_words(" ".join([trace.input, trace.output, trace.error, *errors])))


def search_index() -> type[SearchIndex]:
    return PostgresIndex if on_postgres() else SqliteIndex
