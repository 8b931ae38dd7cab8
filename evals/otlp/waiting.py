"""Reads and writes the tables of what waits, a batch at a time. Call these in the workspace's turn."""

from collections.abc import Collection

import msgspec

from decimal_web import storage
from evals.otlp.models import WaitingPieces, WaitingTrace
from traces.formats.otlp.pieces import Pieces

_KEYS = ("workspace_id", "uid")
_VALUES = tuple(column for column in storage.columns_of(WaitingTrace) if column not in ("id", *_KEYS))
_decode = msgspec.json.Decoder(Pieces).decode


def find_rows(workspace_id: int, uids: Collection[str]) -> dict[str, WaitingTrace]:
    found = storage.select_in(WaitingTrace, storage.columns_of(WaitingTrace), workspace_id, "uid", uids)
    return {row.uid: row for row in (WaitingTrace(*values) for values in found)}


def save_rows(rows: Collection[WaitingTrace]) -> None:
    storage.upsert(WaitingTrace, _KEYS, _VALUES, [[getattr(row, name) for name in _KEYS + _VALUES] for row in rows])


def delete_rows(workspace_id: int, uids: Collection[str]) -> None:
    storage.delete(WaitingTrace, _KEYS, [(workspace_id, uid) for uid in uids])


def add_pieces(workspace_id: int, by_uid: dict[str, Pieces]) -> None:
    rows = [(workspace_id, uid, msgspec.json.encode(pieces)) for uid, pieces in by_uid.items()]
    storage.insert(WaitingPieces, (*_KEYS, "data"), rows)


def take_pieces(workspace_id: int, uids: Collection[str]) -> dict[str, list[Pieces]]:
    """Remove the traces' pieces from the table, and return them in the order in which they came."""
    taken: dict[str, list[Pieces]] = {}
    for _, uid, data in sorted(storage.select_in(WaitingPieces, ("id", "uid", "data"), workspace_id, "uid", uids)):
        taken.setdefault(uid, []).append(_decode(data))
    storage.delete(WaitingPieces, _KEYS, [(workspace_id, uid) for uid in taken])
    return taken
