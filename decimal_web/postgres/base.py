"""Django's PostgreSQL backend, set up for many short queries."""

import time

from django.db.backends.postgresql import base

TRUSTED_SECONDS = 0.25


class DatabaseWrapper(base.DatabaseWrapper):
    _last_used = 0.0

    def init_connection_state(self) -> None:
        """Compiling a query, or starting workers for it, takes PostgreSQL longer than any of ours takes to run."""
        super().init_connection_state()
        self.connection.execute("SET jit = off; SET max_parallel_workers_per_gather = 0")

    def close_if_health_check_failed(self) -> None:
        """A check costs a round trip for each request, and a connection that was used a moment ago needs none."""
        now = time.monotonic()
        self.health_check_done |= now - self._last_used < TRUSTED_SECONDS
        self._last_used = now
        super().close_if_health_check_failed()
