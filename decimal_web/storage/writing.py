"""Writes many rows at once."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
from django.db import connection
from django.db.models import Model

from decimal_web.storage.statements import FEW_ROWS, each, execute, fetch, on_postgres

Rows = Sequence[Sequence[Any]]
_BINARY = bytes | bytearray | memoryview


def reserve_ids(model: type[Model], count: int) -> Sequence[int]:
    """Ascending keys for rows that this transaction is about to insert."""
    table = model._meta.db_table
    if on_postgres():
        return sorted(key for (key,) in fetch(f"SELECT nextval('{table}_id_seq') FROM generate_series(1, %s)", [count]))
    [(first,)] = fetch("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = %s", [table])
    return range(first, first + count)


def insert(model: type[Model], columns: Sequence[str], rows: Rows) -> None:
    insert_into(model._meta.db_table, tuple(columns), rows)


def insert_into(table: str, columns: tuple[str, ...], rows: Rows) -> None:
    if len(rows) <= FEW_ROWS:  # COPY takes a second round trip.
        _write(columns, rows, _insert_sql(table, columns))
    else:
        insert_in_bulk(table, columns, rows)


def insert_in_bulk(table: str, columns: tuple[str, ...], rows: Rows) -> None:
    """Unlike the others, it takes any value that the database's driver does."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if on_postgres():
            with cursor.copy(f"COPY {table} ({each(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(_insert_sql(table, columns).for_one_row, rows)


def upsert(model: type[Model], keys: Sequence[str], values: Sequence[str], rows: Rows, *, add: bool = False) -> None:
    """Write rows of `keys` then `values`, each key once. Where it is there already, replace the values or `add`."""
    _write((*keys, *values), rows, _upsert_sql(model, tuple(keys), tuple(values), add))


def update(model: type[Model], columns: Sequence[str], rows: Rows) -> None:
    """Each row holds the values of `columns`, then the id."""
    table = model._meta.db_table
    one = f"UPDATE {table} SET {each(columns, '{} = %s')} WHERE id = %s"
    every = f"UPDATE {table} SET {each(columns, '{0} = given.{0}')} FROM {_given(table)}"
    _write((*columns, "id"), rows, _Statement(one, f"{every} WHERE {table}.id = given.id"))


def delete(model: type[Model], keys: Sequence[str], rows: Rows) -> None:
    """Each row holds the values of `keys`. Nothing cascades."""
    start = f"DELETE FROM {model._meta.db_table} WHERE"
    every = f"{start} ({each(keys)}) IN (SELECT {each(keys)} FROM {_given(model._meta.db_table)})"
    _write(tuple(keys), rows, _Statement(f"{start} {each(keys, '{} = %s', ' AND ')}", every))


class _Statement(NamedTuple):
    for_one_row: str
    for_every_row: str  # PostgreSQL gets all the rows in one round trip, as JSON.


def _write(columns: tuple[str, ...], rows: Rows, statement: _Statement) -> None:
    if rows and on_postgres():
        execute(statement.for_every_row, [_as_json(columns, rows)], len(rows))
    elif rows:
        with connection.cursor() as cursor:
            cursor.executemany(statement.for_one_row, rows)


def _as_json(columns: tuple[str, ...], rows: Rows) -> str:
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    for column in [column for column, first in records[0].items() if first is None or isinstance(first, _BINARY)]:
        for record in records:
            if isinstance(value := record[column], _BINARY):
                record[column] = f"\\x{value.hex()}"
    return msgspec.json.encode(records).decode()


def _given(table: str) -> str:
    return f"json_populate_recordset(NULL::{table}, %s::json) AS given"


@cache
def _insert_sql(table: str, columns: tuple[str, ...]) -> _Statement:
    start = f"INSERT INTO {table} ({each(columns)})"
    return _Statement(f"{start} VALUES ({each(columns, '%s')})", f"{start} SELECT {each(columns)} FROM {_given(table)}")


@cache
def _upsert_sql(model: type[Model], keys: tuple[str, ...], values: tuple[str, ...], add: bool) -> _Statement:
    table = model._meta.db_table
    assignments = each(values, f"{{0}} = {table}.{{0}} + excluded.{{0}}" if add else "{0} = excluded.{0}")
    conflict = f"ON CONFLICT ({each(keys)}) DO {f'UPDATE SET {assignments}' if values else 'NOTHING'}"
    return _Statement(*(f"{insertion} {conflict}" for insertion in _insert_sql(table, keys + values)))
