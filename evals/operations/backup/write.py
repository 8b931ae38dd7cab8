"""Writes a backup of one moment, while the server goes on working."""

import os
from itertools import batched
from pathlib import Path
from tempfile import NamedTemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import JSONField, Model, TextField
from django.db.models.functions import Cast

from decimal_web.storage import snapshot
from evals.operations.backup import vendors
from evals.operations.backup.archive import CONTENTS, Contents, Progress, Table, fields_by_column, models_by_table

ROWS_IN_A_PART = 200


def write_backup(path: Path, progress: Progress) -> Contents:
    """The file is readable by its owner alone, and appears only once it is whole and on disk."""
    models = models_by_table(apps)
    contents = Contents(MigrationLoader(connection).graph.leaf_nodes(), {})
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            with snapshot(), ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                progress(total=sum(model._base_manager.count() for model in models.values()))
                contents.tables = {name: _write_table(archive, model, progress) for name, model in models.items()}
                archive.writestr(CONTENTS, msgspec.json.encode(contents))
            draft.flush()
            os.fsync(draft)
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
    return contents


def _write_table(archive: ZipFile, model: type[Model], progress: Progress) -> Table:
    fields = fields_by_column(model)
    table = Table(list(fields), 0, [], vendors.last_id(model))
    # JSON goes as its text, which keeps huge integers, and JSON's null apart from SQL's.
    values = [Cast(f.attname, TextField()) if isinstance(f, JSONField) else f.attname for f in fields.values()]
    rows = model._base_manager.order_by().values_list(*values).iterator(ROWS_IN_A_PART)
    for part in batched(rows, ROWS_IN_A_PART, strict=False):
        table.parts.append(f"{model._meta.db_table}/{len(table.parts)}")
        archive.writestr(table.parts[-1], msgspec.msgpack.encode(part))
        table.rows += len(part)
        progress(advance=len(part))
    return table
