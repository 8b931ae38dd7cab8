"""The two kinds of transaction: a writer's and a reader's."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction

from decimal_web.storage.statements import fetch, on_postgres

_turn: ContextVar[int | None] = ContextVar("turn", default=None)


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
            fetch("SELECT pg_advisory_xact_lock(%s)", [workspace_id])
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
