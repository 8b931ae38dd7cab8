"""Routes to pages. A page is a function marked with `@needs`, whose parameters `decimal_web.params` fills."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import render
from django.urls import URLPattern, path

from decimal_web.accounts.access import Handler, need_of, session_caller
from decimal_web.errors import Refusal
from decimal_web.htmx import is_htmx
from decimal_web.params import call_handler


def page_path(route: str, name: str, **handlers: Handler) -> URLPattern:
    """`handlers` maps `get` and `post` to functions. Templates find the caller as `request.caller`."""
    needs = {method: need_of(handler) for method, handler in handlers.items()}

    def view(request: HttpRequest, **path_values: Any) -> HttpResponseBase:
        caller = session_caller(request)
        if caller is None:
            return _to_sign_in(request)
        request.caller = caller  # type: ignore[attr-defined]
        method = "get" if request.method == "HEAD" else str(request.method).lower()
        if method not in handlers:
            return HttpResponseNotAllowed([method.upper() for method in handlers])
        try:
            caller.require(needs[method])
            response: HttpResponseBase = call_handler(handlers[method], request, caller, path_values)
        except Refusal as refusal:
            return _refusal_page(request, refusal)
        return response

    view.handlers = handlers  # type: ignore[attr-defined]
    return path(route, view, name=name)


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    if is_htmx(request):
        return HttpResponse(status=401, headers={"HX-Refresh": "true"})
    return redirect_to_login(request.get_full_path())


def _refusal_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if is_htmx(request):  # The page's script shows the text as a notice.
        return HttpResponse(str(refusal), status=refusal.status, content_type="text/plain; charset=utf-8")
    return render(request, "error.html", {"status": refusal.status, "message": str(refusal)}, status=refusal.status)
