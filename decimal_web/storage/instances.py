"""Model objects to and from rows, without the ORM's work for each field."""

from collections.abc import Collection, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Model
from django.db.models.base import ModelState

from decimal_web.storage.reading import fetch_among
from decimal_web.storage.statements import each
from decimal_web.storage.writing import insert

_TRUTH = {0: False, 1: True, None: None}


@cache
def columns_of(model: type[Model]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields)


def load[M: Model](model: type[M], key: str, values: Collection[Any]) -> list[M]:
    """The rows whose `key` is among `values`, in a third of the time that the ORM takes."""
    if not values:
        return []
    columns, database = columns_of(model), connection.alias
    flags = [field.attname for field in model._meta.concrete_fields if isinstance(field, BooleanField)]
    objects = []
    for row in fetch_among(f'SELECT {each(columns)} FROM {model._meta.db_table} WHERE "{key}"', [], values):
        fields = dict(zip(columns, row, strict=True))
        for flag in flags:  # SQLite gives 0 and 1.
            fields[flag] = _TRUTH[fields[flag]]
        instance = _instance(model, fields)
        instance._state.adding, instance._state.db = False, database
        objects.append(instance)
    return objects


def new[M: Model](model: type[M], **fields: Any) -> M:
    """As `model(**fields)` with columns' names and constant defaults, in a tenth of the time."""
    return _instance(model, _defaults(model) | fields)


def insert_objects(model: type[Model], objects: Sequence[Model]) -> None:
    columns = columns_of(model)
    insert(model, columns, list(map(attrgetter(*columns), objects)))


def _instance[M: Model](model: type[M], fields: dict[str, Any]) -> M:
    instance = object.__new__(model)
    instance.__dict__ = fields
    instance._state = ModelState()
    return instance


@cache
def _defaults(model: type[Model]) -> dict[str, Any]:
    return {field.attname: field.get_default() for field in model._meta.concrete_fields}
