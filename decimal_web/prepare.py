"""Makes the data directory, the secret key and the database ready. Several processes may do so at once."""

import fcntl
import multiprocessing
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from decimal_web.storage import on_postgres

MIGRATION_LOCK = -1  # Workspaces take the positive advisory locks.


def make_data_dir() -> None:
    settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)


def prepare() -> None:
    make_data_dir()
    with (settings.DATA_DIR / "prepare.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not settings.SECRET_KEY_GIVEN:
            settings.SECRET_KEY = _own_secret_key()
        if _migrations_due():
            with _alone_in_database():
                call_command("migrate", verbosity=0, interactive=False)


@contextmanager
def preparing_meanwhile() -> Iterator[None]:
    """The first migration takes as long as importing all the views, so it runs on another core while they load."""

    def head_start() -> None:
        with suppress(Exception, KeyboardInterrupt):  # The call below meets the same error, and reports it.
            prepare()

    helper = multiprocessing.get_context("fork").Process(target=head_start)
    helper.start()
    yield
    helper.join()
    prepare()


def _own_secret_key() -> str:
    path = settings.SECRET_KEY_FILE
    path.touch(mode=0o600)
    if not path.read_text():
        path.write_text(secrets.token_urlsafe(48))
    return str(path.read_text())


def _migrations_due() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _alone_in_database() -> Iterator[None]:
    """Other machines do not see this one's lock file."""
    if on_postgres():
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        yield
    finally:
        connection.close()
