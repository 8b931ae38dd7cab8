"""Keeps keys, sign-in tokens and trace text out of the log."""

import logging
import re
import traceback
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError

SECRETS = re.compile(r"dai_sk_\w+|(?<=://)[^/@\s]*:[^/@\s]+(?=@)")  # A key, or the password in a URL.


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.name.startswith("django.") and hasattr(record, "request"):
            # A path may hold a token or a name from a trace, and its route holds neither.
            match = getattr(record.request, "resolver_match", None)
            status = getattr(record, "status_code", 500)
            record.msg = f"Status {status} " + (f"from /{match.route}" if match else "before routing")
            record.args = ()
            if status < 500 and record.exc_info:  # The sender's fault, so its place in our code says nothing.
                record.msg, record.exc_info = f"{record.msg}: {type(record.exc_info[1]).__name__}", None
        elif record.name == "celery.app.trace" and record.exc_info:
            record.msg, record.args = f"The loop {getattr(record, 'data', {}).get('name')} failed.", ()
            if isinstance(error := record.exc_info[1], OperationalError | InterfaceError):  # Every loop meets it.
                record.msg, record.exc_info = f"{record.msg} The database is not available: {error}", None
        record.exc_text = None
        return SECRETS.sub("[hidden]", super().format(record))

    def formatException(self, ei: Any) -> str:
        """An exception's message often quotes the data that caused it, so only its type and place are shown."""
        kind, _, frames = ei
        if settings.LOG_ERROR_TEXT:
            return super().formatException(ei)
        return "".join(traceback.format_tb(frames)) + f"{kind.__name__} (DECIMAL_LOG_ERROR_TEXT=true adds its text)"
