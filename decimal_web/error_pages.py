"""Errors that no view answered: JSON for programs, and a page for people."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from decimal_web.htmx import is_htmx

logger = logging.getLogger(__name__)


def for_programs(request: HttpRequest) -> bool:
    return request.path.startswith(settings.PROGRAM_PATHS)


def error_response(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if for_programs(request):
        response: HttpResponse = JsonResponse({"detail": message})
    elif is_htmx(request):
        response = HttpResponse(message, content_type="text/plain; charset=utf-8")
    else:  # Without the request, which would bring in the session, and so the database.
        response = HttpResponse(render_to_string("error.html", {"status": status, "message": message}))
    response.status_code = status
    return response


def passing_trouble(error: Exception) -> str | None:
    """Logs an error that deserves a 503, and words it. Senders try again after a 503, but drop data after a 500."""
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database is not available: %s", error)
        return "The database is busy or not available. Try again in a moment."
    if isinstance(error, MemoryError):
        logger.error("A request ran out of memory.")
        return "The server is short of memory. Try again in a moment, or with a smaller request."
    return None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return error_response(request, 400, f"This server's address is {settings.PUBLIC_URL or 'another one'}.")
    return error_response(request, 400, "The request is malformed, or too large.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 403, "This is not allowed.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "Reload the page and try again. Behind a proxy, set DECIMAL_PUBLIC_URL to the address in the browser."
    return error_response(request, 403, f"The form has expired, or came from another site. {advice}")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return error_response(request, 500, "An internal error occurred. The server's log has the details.")


class ErrorPages:
    """Middleware for a foreign host name, a wrong method and passing trouble."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not for_programs(request):  # Senders and probes may use a name from the private network.
            request.get_host()
        response = self.get_response(request)
        if response.status_code == 405 and not response.content:
            allowed = response["Allow"]
            response = error_response(request, 405, f"This address takes only {allowed}.")
            response["Allow"] = allowed
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        message = passing_trouble(error)
        return error_response(request, 503, message) if message else None
