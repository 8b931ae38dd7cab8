"""Makes the data directory, the secret key and the database ready. Several processes may do so at once."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations import RunPython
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
                if connection.introspection.table_names():
                    call_command("migrate", verbosity=0, interactive=False)
                else:
                    _create_tables()


def _own_secret_key() -> str:
    path = settings.SECRET_KEY_FILE
    path.touch(mode=0o600)
    if not path.read_text():
        path.write_text(secrets.token_urlsafe(48))
    return str(path.read_text())


def _migrations_due() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _create_tables() -> None:
    """Straight from the models, which takes a tenth of the time of the migrations that lead to the same tables.

    A migration's step that makes what no model describes must carry the hint `new_database`.
    """
    executor: Any = MigrationExecutor(connection)
    with connection.schema_editor() as editor:
        for model in [*apps.get_models(), executor.recorder.Migration]:
            editor.create_model(model)
        for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes()):
            for step in migration.operations:
                if isinstance(step, RunPython) and step.hints.get("new_database"):
                    step.code(apps, editor)  # type: ignore[arg-type]
            executor.record_migration(migration.app_label, migration.name)
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


@contextmanager
def _alone_in_database() -> Iterator[None]:
    """Other machines do not see this one's lock file. The lock is a transaction's, as a pooler keeps sessions open."""
    with closing(connection), closing(connection.copy()) as holder:
        if on_postgres():
            holder.cursor().execute("BEGIN; SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK])
        yield
