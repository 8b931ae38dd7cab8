"""Loads a backup into the configured database, which may be of the other kind, and of a later release."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec
from django.apps import apps
from django.apps.registry import Apps
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from decimal_web import storage
from decimal_web.accounts.models import ApiKey
from decimal_web.errors import Conflict, Invalid
from decimal_web.prepare import prepare
from evals.operations.backup import vendors
from evals.operations.backup.archive import (
    CONTENTS,
    Contents,
    Progress,
    Table,
    count_traces,
    fields_by_column,
    models_by_table,
)
from traces.bodies import read_records
from traces.models import Trace
from traces.search import search_index, searchable_text

# Every other kind of column comes out of MessagePack as its database takes it.
CONVERTED = ("DateField", "DateTimeField", "DecimalField", "DurationField", "TimeField", "UUIDField")


def restore_backup(path: Path, progress: Progress, *, replace: bool) -> Contents:
    """All rows are loaded in one transaction, so a damaged file changes nothing."""
    if not replace and _holds_data():
        raise Conflict("This database holds data. Restore into a new one, or stop the server and add --replace.")
    try:
        with ZipFile(path) as archive:
            contents = msgspec.json.decode(archive.read(CONTENTS), type=Contents)
            models = models_by_table(_migrate_to(contents.migrations))
            progress(total=sum(table.rows for table in contents.tables.values()) + count_traces(contents))
            with transaction.atomic():
                connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))
                for name, table in contents.tables.items():
                    _load_table(archive, table, models[name], progress)
    except (BadZipFile, KeyError, zlib.error, msgspec.DecodeError, DataError, IntegrityError) as error:
        raise Invalid(f"{path} is not a backup, or is damaged: {error}") from error
    prepare()  # The migrations that came after the backup.
    _rebuild_search(progress)
    vendors.after_restore()
    return contents


def _holds_data() -> bool:
    tables = connection.introspection.table_names()
    return any(model._meta.db_table in tables and model._base_manager.exists() for model in (User, ApiKey, Trace))


def _migrate_to(migrations: list[tuple[str, str]]) -> Apps:
    """Give the database the tables that the backup was made from, and return their models."""
    executor = MigrationExecutor(connection)
    if not all(migration in executor.loader.graph.nodes for migration in migrations):
        raise Invalid("The backup is from a later release of Decimal Web. Upgrade first.")
    if set(migrations) == set(executor.loader.graph.leaf_nodes()):
        prepare()  # It makes a new database far sooner than the migrations do.
        return apps
    plan = executor.migration_plan(migrations)
    if any(backwards for _, backwards in plan):
        raise Conflict("The backup is from an earlier release than this database. Restore it into a new one.")
    return executor.migrate(migrations, plan).apps


def _load_table(archive: ZipFile, table: Table, model: type[Model], progress: Progress) -> None:
    fields = fields_by_column(model)
    stored_as = [getattr(fields[column], "target_field", fields[column]) for column in table.columns]
    converted = [(index, field) for index, field in enumerate(stored_as) if field.get_internal_type() in CONVERTED]
    for part in table.parts:
        rows: list[list[Any]] = msgspec.msgpack.decode(archive.read(part))
        for index, field in converted:
            for row in rows:
                row[index] = field.get_db_prep_save(field.to_python(row[index]), connection)
        storage.insert_in_bulk(model._meta.db_table, tuple(table.columns), rows)
        progress(advance=len(rows))
    if table.last_id:
        vendors.set_last_id(model, table.last_id)


def _rebuild_search(progress: Progress) -> None:
    with transaction.atomic():
        search_index().clear()
        after = 0
        while rows := {row.id: row for row in Trace.objects.filter(id__gt=after).order_by("id")[:500]}:
            search_index().add([(rows[id], searchable_text(record)) for id, record in read_records(rows)])
            after = max(rows)
            progress(advance=len(rows))
