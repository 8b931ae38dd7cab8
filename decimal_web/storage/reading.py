"""Reads many rows by their keys."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
from django.db.models import Model

from decimal_web.storage.statements import each, fetch, on_postgres


def in_chunks[T](values: Collection[T], size: int = 500) -> Iterator[list[T]]:
    """For `IN` lists: SQLite takes only so many parameters."""
    ordered = list(values)
    for first in range(0, len(ordered), size):
        yield ordered[first : first + size]


def fetch_among(sql: str, parameters: list[Any], values: Collection[Any]) -> list[Any]:
    """`sql` ends in the column that is to be among `values`."""
    rows = []
    for chunk in in_chunks(values):
        if on_postgres():
            rows += fetch(f"{sql} = ANY(%s)", [*parameters, chunk], len(chunk))
        else:
            rows += fetch(f"{sql} IN ({', '.join(['%s'] * len(chunk))})", parameters + chunk)
    return rows


def select_in(
    model: type[Model], columns: Sequence[str], workspace_id: int, key: str, values: Collection[Any]
) -> list[Any]:
    """Tuples of `columns`, from the workspace's rows whose `key` is among `values`."""
    # The plus keeps a planner without statistics from walking the whole workspace in place of the primary key.
    workspace = "+workspace_id" if key == "id" else "workspace_id"
    select = f'SELECT {each(columns)} FROM {model._meta.db_table} WHERE {workspace} = %s AND "{key}"'
    return fetch_among(select, [workspace_id], values)


def select_by_uid(model: type[Model], columns: Sequence[str], workspace_id: int, uids: Collection[str]) -> list[Any]:
    """As `select_in`, for a table that has other indexes by workspace.

    PostgreSQL takes a workspace that it has not analysed yet for a few rows, and would read it whole through one of
    those. So it is asked, for each id, for the next entry of the unique index.
    """
    if not (uids and on_postgres()):
        return select_in(model, columns, workspace_id, "uid", uids)
    following = (
        f"SELECT * FROM {model._meta.db_table} WHERE (workspace_id, uid) >= (%s, wanted) ORDER BY workspace_id, uid"
    )
    return fetch(
        f"SELECT {each(columns)} FROM json_array_elements_text(%s) AS wanted, "
        f"LATERAL ({following} LIMIT 1) AS found WHERE workspace_id = %s AND uid = wanted",
        [msgspec.json.encode(list(set(uids))).decode(), workspace_id, workspace_id],
        len(uids),
    )
