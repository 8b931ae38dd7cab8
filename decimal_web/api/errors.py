"""Turns exceptions into the API's JSON errors."""

import logging
from typing import Any

from django.db import InterfaceError, OperationalError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from decimal_web.errors import Refusal

logger = logging.getLogger(__name__)


def error_reply(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        return Response({"detail": str(error)}, status=error.status)
    if isinstance(error, OperationalError | InterfaceError):
        # Clients and exporters send again after a 503, but drop their data after a 500.
        logger.error("The database is not available: %s", error)
        detail = "The database is busy or not available. Send the request again."
        return Response({"detail": detail}, status=503)
    if reply := exception_handler(error, context):
        reply.data = {"detail": str(reply.data["detail"])}
    return reply
