"""Bulk writes in raw SQL, and all that they do differently on SQLite and PostgreSQL.

The ORM's `bulk_create` costs four to ten times as much for each row. These functions take values as the database
stores them, so they suit tables of numbers, text, booleans and bytes.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import msgspec
from django.db import connection, transaction
from django.db.models import BooleanField, Model
from django.db.models.base import ModelState

T = TypeVar("T")
M = TypeVar("M", bound=Model)
Rows = Sequence[Sequence[Any]]
_turn: ContextVar[int | None] = ContextVar("turn", default=None)
_TRUTH = {0: False, 1: True, None: None}


def on_postgres() -> bool:
    return connection.vendor == "postgresql"


@contextmanager
def workspace_turn(workspace_id: int) -> Iterator[None]:
    """A transaction in which nobody else writes this workspace's traces, scores or owed work. It may be nested.

    One lock rules out deadlocks and lost updates, so do slow work (parsing, checks, network calls) before taking it.
    """
    if _turn.get() == workspace_id:
        with transaction.atomic(savepoint=False):
            yield
        return
    with transaction.atomic():
        if on_postgres():
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [workspace_id])
        held = _turn.set(workspace_id)
        try:
            yield
        finally:
            _turn.reset(held)


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads inside it see one moment of the database, and hold up no writer."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if on_postgres() else "BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


@cache
def columns_of(model: type[Model]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields)


def in_chunks(values: Collection[T], size: int = 500) -> Iterator[list[T]]:
    """For `IN` lists: SQLite takes only so many parameters."""
    ordered = list(values)
    for first in range(0, len(ordered), size):
        yield ordered[first : first + size]


def select_in(
    model: type[Model], columns: Sequence[str], workspace_id: int, key: str, values: Collection[Any]
) -> list[Any]:
    """Tuples of `columns`, from the workspace's rows whose `key` is among `values`."""
    # The plus keeps a planner without statistics from walking the whole workspace in place of the primary key.
    workspace = "+workspace_id" if key == "id" else "workspace_id"
    select = f'SELECT {_each(columns)} FROM {model._meta.db_table} WHERE {workspace} = %s AND "{key}"'
    return _select(select, [workspace_id], values)


def select_by_uid(model: type[Model], columns: Sequence[str], workspace_id: int, uids: Collection[str]) -> list[Any]:
    """As `select_in`, for a table that has other indexes by workspace.

    PostgreSQL takes a workspace that it has not analysed yet for a few rows, and would read it whole through one of
    those. So it is asked, for each id, for the next entry of the unique index.
    """
    if not (uids and on_postgres()):
        return select_in(model, columns, workspace_id, "uid", uids)
    following = (
        f"SELECT * FROM {model._meta.db_table} WHERE (workspace_id, uid) >= (%s, wanted) ORDER BY workspace_id, uid"
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {_each(columns)} FROM json_array_elements_text(%s) AS wanted, "
            f"LATERAL ({following} LIMIT 1) AS found WHERE workspace_id = %s AND uid = wanted",
            [msgspec.json.encode(list(set(uids))).decode(), workspace_id, workspace_id],
        )
        return list(cursor.fetchall())


def load(model: type[M], key: str, values: Collection[Any]) -> list[M]:
    """The rows whose `key` is among `values`, in a third of the time that the ORM takes."""
    if not values:
        return []
    columns, database = columns_of(model), connection.alias
    flags = [field.attname for field in model._meta.concrete_fields if isinstance(field, BooleanField)]
    objects = []
    for row in _select(f'SELECT {_each(columns)} FROM {model._meta.db_table} WHERE "{key}"', [], values):
        fields = dict(zip(columns, row, strict=True))
        for flag in flags:  # SQLite gives 0 and 1.
            fields[flag] = _TRUTH[fields[flag]]
        instance = _instance(model, fields)
        instance._state.adding, instance._state.db = False, database
        objects.append(instance)
    return objects


def new(model: type[M], **fields: Any) -> M:
    """As `model(**fields)` with columns' names and constant defaults, in a tenth of the time."""
    return _instance(model, _defaults(model) | fields)


def reserve_ids(model: type[Model], count: int) -> Sequence[int]:
    """Ascending keys for rows that this transaction is about to insert."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if on_postgres():
            cursor.execute("SELECT nextval(%s) FROM generate_series(1, %s)", [f"{table}_id_seq", count])
            return sorted(row[0] for row in cursor.fetchall())
        cursor.execute("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = %s", [table])
        (first,) = cursor.fetchone()
        return range(first, first + count)


def insert(model: type[Model], columns: Sequence[str], rows: Rows) -> None:
    if not rows:
        return
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if len(rows) == 1:  # COPY takes a second round trip.
            cursor.execute(_insert_sql(model, tuple(columns)), rows[0])
        elif on_postgres():
            with cursor.copy(f"COPY {model._meta.db_table} ({_each(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(_insert_sql(model, tuple(columns)), rows)


def insert_objects(model: type[Model], objects: Sequence[Model]) -> None:
    columns = columns_of(model)
    insert(model, columns, list(map(attrgetter(*columns), objects)))


def upsert(model: type[Model], keys: Sequence[str], values: Sequence[str], rows: Rows, *, add: bool = False) -> None:
    """Write rows of `keys` then `values`, each key once. Where it is there already, replace the values or `add`."""
    _write((*keys, *values), rows, _upsert_sql(model, tuple(keys), tuple(values), add))


def update(model: type[Model], columns: Sequence[str], rows: Rows) -> None:
    """Each row holds the values of `columns`, then the id."""
    table = model._meta.db_table
    one = f"UPDATE {table} SET {_each(columns, '{} = %s')} WHERE id = %s"
    every = f"UPDATE {table} SET {_each(columns, '{0} = given.{0}')} FROM {_given(model)}"
    _write((*columns, "id"), rows, _Statement(one, f"{every} WHERE {table}.id = given.id"))


def delete(model: type[Model], keys: Sequence[str], rows: Rows) -> None:
    """Each row holds the values of `keys`. Nothing cascades."""
    start = f"DELETE FROM {model._meta.db_table} WHERE"
    every = f"{start} ({_each(keys)}) IN (SELECT {_each(keys)} FROM {_given(model)})"
    _write(tuple(keys), rows, _Statement(f"{start} {_each(keys, '{} = %s', ' AND ')}", every))


class _Statement(NamedTuple):
    for_one_row: str
    for_every_row: str  # PostgreSQL plans each statement afresh, so it gets all the rows in one, as JSON.


def _write(columns: tuple[str, ...], rows: Rows, statement: _Statement) -> None:
    if not rows:
        return
    with connection.cursor() as cursor:
        if on_postgres() and not any(isinstance(value, bytes) for value in rows[0]):
            given = msgspec.json.encode([dict(zip(columns, row, strict=True)) for row in rows])
            cursor.execute(statement.for_every_row, [given.decode()])
        else:
            cursor.executemany(statement.for_one_row, rows)


def _given(model: type[Model]) -> str:
    return f"json_populate_recordset(NULL::{model._meta.db_table}, %s::json) AS given"


def _select(sql: str, parameters: list[Any], values: Collection[Any]) -> list[Any]:
    rows = []
    for chunk in in_chunks(values):
        with connection.cursor() as cursor:
            cursor.execute(f"{sql} IN ({', '.join(['%s'] * len(chunk))})", parameters + chunk)
            rows += cursor.fetchall()
    return rows


def _instance(model: type[M], fields: dict[str, Any]) -> M:
    instance = object.__new__(model)
    instance.__dict__ = fields
    instance._state = ModelState()
    return instance


@cache
def _defaults(model: type[Model]) -> dict[str, Any]:
    return {field.attname: field.get_default() for field in model._meta.concrete_fields}


def _each(columns: Sequence[str], form: str = "{}", between: str = ", ") -> str:
    return between.join(form.format(f'"{column}"') for column in columns)


@cache
def _insert_sql(model: type[Model], columns: tuple[str, ...]) -> str:
    return f"INSERT INTO {model._meta.db_table} ({_each(columns)}) VALUES ({_each(columns, '%s')})"


@cache
def _upsert_sql(model: type[Model], keys: tuple[str, ...], values: tuple[str, ...], add: bool) -> _Statement:
    table, columns = model._meta.db_table, _each(keys + values)
    assignments = _each(values, f"{{0}} = {table}.{{0}} + excluded.{{0}}" if add else "{0} = excluded.{0}")
    conflict = f"ON CONFLICT ({_each(keys)}) DO {f'UPDATE SET {assignments}' if values else 'NOTHING'}"
    every = f"INSERT INTO {table} ({columns}) SELECT {columns} FROM {_given(model)} {conflict}"
    return _Statement(f"{_insert_sql(model, keys + values)} {conflict}", every)
