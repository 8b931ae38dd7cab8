"""Runs the statements that come with every trace."""

from collections.abc import Sequence
from typing import Any

from django.db import connection

FEW_ROWS = 16  # For so few, planning a statement costs PostgreSQL more than its work.


def on_postgres() -> bool:
    return connection.vendor == "postgresql"


def fetch(sql: str, parameters: Sequence[Any], rows: int = 1) -> list[Any]:
    """`rows` says how many rows it is about."""
    with connection.cursor() as cursor:
        return list(cursor.execute(_planned(cursor, sql, rows), parameters).fetchall())


def execute(sql: str, parameters: Sequence[Any], rows: int) -> None:
    """As `fetch`, for a statement that returns nothing."""
    with connection.cursor() as cursor:
        cursor.execute(_planned(cursor, sql, rows), parameters)


def each(columns: Sequence[str], form: str = "{}", between: str = ", ") -> str:
    return between.join(form.format(f'"{column}"') for column in columns)


def _planned(cursor: Any, sql: str, rows: int) -> str:
    return cursor.db.prepared(sql) if rows <= FEW_ROWS and cursor.db.vendor == "postgresql" else sql
