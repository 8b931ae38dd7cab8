"""Django's PostgreSQL backend, set up for many short queries."""

import time

from django.db.backends.postgresql import base

TRUSTED_SECONDS = 0.25
PLAN_SECONDS, MOST_PREPARED = 2, 200


class DatabaseWrapper(base.DatabaseWrapper):
    _last_used = 0.0

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # Compiling a query, or starting workers for it, takes PostgreSQL longer than any of ours takes to run. And its
        # default price of a random read is that of a spinning disk.
        self.connection.execute("SET jit = off; SET max_parallel_workers_per_gather = 0; SET random_page_cost = 1.1")
        (server_pid,) = self.connection.execute("SELECT pg_backend_pid()").fetchone()
        # A pooler announces a process id of its own, and may hand each transaction to another session.
        self._keeps_session = server_pid == self.connection.info.backend_pid
        self._calls: dict[str, str] = {}
        self._planned = time.monotonic()

    def prepared(self, sql: str) -> str:
        """What to execute in place of `sql`, with the same parameters, so that it is not parsed and planned again."""
        if not self._keeps_session or (sql not in self._calls and len(self._calls) >= MOST_PREPARED):
            return sql
        with self.wrap_database_errors:
            if time.monotonic() - self._planned > PLAN_SECONDS:  # A plan suits the size that its tables had.
                self.connection.execute("DISCARD PLANS")
                self._planned = time.monotonic()
            if sql not in self._calls:
                name, count = f"statement_{len(self._calls)}", sql.count("%s")
                self.connection.execute(f"PREPARE {name} AS {sql % tuple(f'${n + 1}' for n in range(count))}")
                self._calls[sql] = f"EXECUTE {name}({', '.join(['%s'] * count)})"
        return self._calls[sql]

    def close_if_health_check_failed(self) -> None:
        """A check costs a round trip for each request, and a connection that was used a moment ago needs none."""
        now = time.monotonic()
        self.health_check_done |= now - self._last_used < TRUSTED_SECONDS
        self._last_used = now
        super().close_if_health_check_failed()
