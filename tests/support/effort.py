"""Measures the database's work without a clock, so that a test can tell whether it grows."""

from django.db import connection

from decimal_web.storage import on_postgres

_ROWS_READ = (
    "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace"
)


def effort(action, bitmaps=False):
    """The steps that SQLite took for `action`, or the rows and index entries that PostgreSQL read.

    A GIN index needs `bitmaps`.
    """
    if not on_postgres():
        return _steps_taken(action)
    with connection.cursor() as cursor:
        # A test's tables are so small that reading one whole would be the best plan.
        cursor.execute("ANALYZE; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = %s", [bitmaps])
        cursor.execute("SET LOCAL enable_mergejoin = off; SET LOCAL enable_hashjoin = off")
    return rows_read(action)


def rows_read(action):
    """On PostgreSQL, with its statistics and its planner as they are."""
    with connection.cursor() as cursor:
        (before,) = cursor.execute(_ROWS_READ).fetchone()
        action()
        return int(cursor.execute(_ROWS_READ).fetchone()[0] - before)


def _steps_taken(action):
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(None), 1)
    try:
        action()
    finally:
        connection.connection.set_progress_handler(None, 1)
    return len(steps)
