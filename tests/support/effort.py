"""Measures the database's work without a clock, so that a test can tell whether it grows."""

from contextlib import contextmanager

from django.db import connection

from decimal_web.storage import on_postgres

_ROWS_READ = (
    "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class "
    "WHERE relnamespace = 'public'::regnamespace AND relname LIKE %s"
)


def effort(action, in_search=False):
    """The steps that SQLite took for `action`, or the rows and index entries that PostgreSQL read.

    With `in_search`, PostgreSQL counts only those of the search index and its table.
    """
    if not on_postgres():
        return _steps_taken(action)
    with connection.cursor() as cursor:
        # A test's tables are so small that reading one whole would be the best plan.
        cursor.execute("ANALYZE; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = %s", [in_search])
        cursor.execute("SET LOCAL enable_mergejoin = off; SET LOCAL enable_hashjoin = off")
    return rows_read(action, "trace_search%" if in_search else "%")


def rows_read(action, names="%"):
    """On PostgreSQL, with its statistics and its planner as they are."""
    with connection.cursor() as cursor:
        (before,) = cursor.execute(_ROWS_READ, [names]).fetchone()
        action()
        return int(cursor.execute(_ROWS_READ, [names]).fetchone()[0] - before)


def _steps_taken(action):
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(None), 1)
    try:
        action()
    finally:
        connection.connection.set_progress_handler(None, 1)
    return len(steps)


@contextmanager
def statements():
    """A list that gets the SQL of each statement, also of one that is run by the name it was prepared under."""
    texts = []

    def note(execute, sql, *rest):
        prepared = {call: text for text, call in getattr(connection, "_calls", {}).items()}
        texts.append(prepared.get(sql, sql))
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        yield texts
