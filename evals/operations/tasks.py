"""Upkeep that the databases do too seldom by themselves, or at a bad moment."""

from pathlib import Path

from django.apps import apps
from django.db import connection, transaction

from decimal_web.limits import MIB
from decimal_web.storage import on_postgres
from decimal_web.work import loop

# Statistics of a small table would tell the planner to scan it, and go on saying so while a burst makes it large.
LEAST_ROWS_ANALYZED = 10_000
LONGEST_LOG_BYTES = 64 * MIB


@loop(every=600)
def refresh_statistics() -> bool:
    """What `PRAGMA optimize` does. Before SQLite 3.46 that looks only at tables which its own connection has read."""
    if on_postgres():
        return False
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA analysis_limit=10000")
        for model in apps.get_models():
            cursor.execute(f"SELECT 1 FROM {model._meta.db_table} LIMIT 1 OFFSET {LEAST_ROWS_ANALYZED}")
            if cursor.fetchall():
                with transaction.atomic():
                    cursor.execute(f"ANALYZE {model._meta.db_table}")
    return False


@loop(every=2)
def merge_search_entries() -> bool:
    """A GIN index keeps new entries in a list, which each search reads whole."""
    if on_postgres():
        with connection.cursor() as cursor:
            cursor.execute("SELECT gin_clean_pending_list('trace_search_words')")
    return False


@loop(every=5)
def shorten_log() -> bool:
    """While reads overlap, the write-ahead log never starts over. This holds writers back until those reads end."""
    log = Path(f"{connection.settings_dict['NAME']}-wal")
    if not on_postgres() and log.exists() and log.stat().st_size > LONGEST_LOG_BYTES:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA busy_timeout=1000")  # Give up on a long read, such as a backup.
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        connection.close()
    return False
