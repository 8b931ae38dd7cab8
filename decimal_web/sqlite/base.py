"""Django's SQLite backend, with transactions that take turns on a file lock.

SQLite's own lock is polled with growing sleeps, so under load one writer can starve. The kernel hands a file lock
over at once, and frees it when its holder dies.
"""

import fcntl
from pathlib import Path
from typing import IO, Any

from django.db.backends.sqlite3 import base, schema
from django.db.models import BooleanField, CompositePrimaryKey, Model
from django.db.models.expressions import Col
from django.db.models.lookups import Exact


@BooleanField.register_lookup
class BooleanExact(Exact):
    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        """As a literal. With a parameter that picks a partial index under an OR, SQLite 3.54's planner fails."""
        if not (isinstance(self.lhs, Col) and isinstance(self.rhs, bool)):
            return self.as_sql(compiler, connection)
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = {self.rhs:d}", params


class SchemaEditor(schema.DatabaseSchemaEditor):
    def table_sql(self, model: type[Model]) -> Any:
        """Keep the rows of a table with a composite key in that key's order, with no second tree to look them up in."""
        sql, params = super().table_sql(model)
        return f"{sql} WITHOUT ROWID" if isinstance(model._meta.pk, CompositePrimaryKey) else sql, params


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = SchemaEditor
    _turn: IO[bytes] | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        # A batch of traces dirties hundreds of pages, so the default would copy the log out after every other one.
        connection.execute("PRAGMA wal_autocheckpoint=10000")
        return connection

    def _start_transaction_under_autocommit(self) -> None:
        if not self.is_in_memory_db():
            self._turn = Path(f"{self.settings_dict['NAME']}-lock").open("ab")  # noqa: SIM115
            fcntl.flock(self._turn, fcntl.LOCK_EX)
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_turn()
            raise

    def _set_autocommit(self, autocommit: bool) -> None:
        """Django calls this when the outermost `atomic` block ends, whichever way."""
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        self._end_turn()

    def _close(self) -> None:
        super()._close()  # type: ignore[misc]
        self._end_turn()

    def _end_turn(self) -> None:
        if self._turn:
            self._turn.close()
            self._turn = None
