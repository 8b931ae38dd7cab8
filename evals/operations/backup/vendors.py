"""What a backup and a restore do differently on SQLite and PostgreSQL."""

from django.db import connection
from django.db.models import Model

from decimal_web.storage import on_postgres


def last_id(model: type[Model]) -> int | None:
    """The highest id ever given out. Workers follow tables by id, so that of a deleted row must not come again."""
    if not (field := model._meta.auto_field):
        return None
    with connection.cursor() as cursor:
        if on_postgres():
            sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(sql, [model._meta.db_table, field.column])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        return cursor.fetchone()[0] or None


def set_last_id(model: type[Model], value: int) -> None:
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if on_postgres():
            # Never backwards: a sequence does not roll back with a restore that fails.
            sql = "SELECT setval(s, greatest(%s, pg_sequence_last_value(s))) FROM pg_get_serial_sequence(%s, %s) s"
            cursor.execute(sql, [value, table, model._meta.pk.column])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, value])


def after_restore() -> None:
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE" if on_postgres() else "PRAGMA wal_checkpoint(TRUNCATE)")
