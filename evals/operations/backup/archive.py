"""A backup: a zip of every table's rows, in a form that either database can load.

`contents.json` describes it, and `TABLE/N` holds some rows as MessagePack.
"""

from collections.abc import Callable
from typing import Any

import msgspec
from django.apps.registry import Apps
from django.db.models import Field, Model

from traces.models import Trace

CONTENTS = "contents.json"
Progress = Callable[..., None]


class Table(msgspec.Struct):
    columns: list[str]
    rows: int
    parts: list[str]
    last_id: int | None


class Contents(msgspec.Struct):
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]


def count_traces(contents: Contents) -> int:
    return contents.tables[Trace._meta.db_table].rows


def models_by_table(registry: Apps) -> dict[str, type[Model]]:
    models = registry.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.managed and not model._meta.proxy}


def fields_by_column(model: type[Model]) -> dict[str, Field[Any, Any]]:
    return {str(field.column): field for field in model._meta.concrete_fields}
