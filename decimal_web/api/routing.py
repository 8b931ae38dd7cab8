"""Routes to API endpoints, on Django REST Framework.

An endpoint is a function marked with `@needs`. `decimal_web.params` fills its parameters, and it returns a msgspec
struct. Its annotations and docstring are its entry in the OpenAPI document.
"""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from django.http import HttpResponseBase
from django.urls import URLPattern, path
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from decimal_web.accounts.access import Caller, Handler, key_caller, need_of, session_caller
from decimal_web.params import call_handler


class KeyOrSession(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Caller, None]:
        if authorization := request.META.get("HTTP_AUTHORIZATION"):
            if caller := key_caller(authorization):
                return caller, None
            raise AuthenticationFailed("The key is not valid, or has been revoked. Create one in Settings.")
        if caller := session_caller(request._request):
            self.enforce_csrf(request._request)  # type: ignore[arg-type]
            return caller, None
        raise NotAuthenticated("Send a key in the header `Authorization: Bearer dai_sk_...`.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class StructRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, media_type: str | None = None, context: Mapping[str, Any] | None = None) -> bytes:
        return msgspec.json.encode(data)


class AlwaysJson(DefaultContentNegotiation):
    """`format` is a parameter of the export routes, and not DRF's switch."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> tuple[Any, str]:
        return renderers[0], renderers[0].media_type


class Endpoints(APIView):
    authentication_classes = [KeyOrSession]
    renderer_classes = [StructRenderer]
    content_negotiation_class = AlwaysJson
    handlers: dict[str, Handler]


def api_path(route: str, *, base: type[Endpoints] = Endpoints, **handlers: Handler) -> URLPattern:
    """`handlers` maps `get`, `post`, `put`, `patch` and `delete` to endpoints."""
    methods = {method: _view_method(handler) for method, handler in handlers.items()}
    view_class: Any = type(base.__name__, (base,), {"handlers": handlers, "http_method_names": [*handlers], **methods})
    view: Callable[..., HttpResponseBase] = view_class.as_view()
    view.handlers = handlers  # type: ignore[attr-defined]
    return path(route, view)


def _view_method(handler: Handler) -> Callable[..., HttpResponseBase]:
    need = need_of(handler)

    def method(self: Endpoints, request: Request, **path_values: Any) -> HttpResponseBase:
        caller: Caller = request.user  # type: ignore[assignment]
        caller.require(need)
        reply = call_handler(handler, request._request, caller, path_values)
        return reply if isinstance(reply, HttpResponseBase) else Response(reply)

    return method
