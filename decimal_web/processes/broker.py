"""Celery's filesystem broker, made safe against `kill -9` and against piling up.

A message only says "look now", so each task has one file, and a newer message takes the place of an older one.
"""

import json
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import filesystem, virtual


class Channel(filesystem.Channel):
    # Keep the table of queues in memory, where a crash cannot leave it half written.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:  # type: ignore[override]
        draft = _folder() / f"{uuid.uuid4()}.draft"
        try:
            draft.write_text(json.dumps(payload))
            draft.replace(draft.with_name(f"{payload['headers']['task']}.msg"))
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str) -> Any:  # type: ignore[override]
        for message in _folder().glob("*.msg"):
            # Another worker may take it first, and a power cut may have emptied it.
            with suppress(FileNotFoundError, ValueError):
                data = message.read_bytes()
                message.unlink()
                return json.loads(data)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(list(_folder().glob("*.msg")))


class Transport(filesystem.Transport):
    Channel = Channel
    polling_interval = 0.05


def _folder() -> Path:
    folder: Path = settings.DATA_DIR / "broker"
    folder.mkdir(exist_ok=True)
    return folder
