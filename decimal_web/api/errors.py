"""Turns exceptions into the API's JSON errors."""

from typing import Any

from rest_framework.response import Response
from rest_framework.views import exception_handler

from decimal_web.error_pages import passing_trouble
from decimal_web.errors import Refusal


def error_reply(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        return Response({"detail": str(error)}, status=error.status)
    if detail := passing_trouble(error):
        return Response({"detail": detail}, status=503)
    if reply := exception_handler(error, context):
        reply.data = {"detail": str(reply.data["detail"])}
    return reply
