"""A sign of life from this machine's worker. A finished task vouches for the scheduler and the broker too."""

import socket
import time
from pathlib import Path

from django.conf import settings

STALE_SECONDS = 60


def record_pulse() -> None:
    _file().parent.mkdir(exist_ok=True)
    _file().touch()


def has_pulse() -> bool:
    return _file().exists() and time.time() - _file().stat().st_mtime < STALE_SECONDS


def _file() -> Path:
    return Path(settings.DATA_DIR, "workers", socket.gethostname())
