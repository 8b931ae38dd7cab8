"""Transactions and bulk work in raw SQL, and all that they do differently on SQLite and PostgreSQL.

The ORM costs four to ten times as much for each row. These functions take values as the database stores them, so they
suit tables of numbers, text, booleans and bytes.
"""

from decimal_web.storage.instances import columns_of, insert_objects, load, new
from decimal_web.storage.reading import fetch_among, in_chunks, select_by_uid, select_in
from decimal_web.storage.statements import fetch, on_postgres
from decimal_web.storage.transactions import snapshot, workspace_turn
from decimal_web.storage.writing import delete, insert, insert_in_bulk, insert_into, reserve_ids, update, upsert

__all__ = [
    "columns_of",
    "delete",
    "fetch",
    "fetch_among",
    "in_chunks",
    "insert",
    "insert_in_bulk",
    "insert_into",
    "insert_objects",
    "load",
    "new",
    "on_postgres",
    "reserve_ids",
    "select_by_uid",
    "select_in",
    "snapshot",
    "update",
    "upsert",
    "workspace_turn",
]
