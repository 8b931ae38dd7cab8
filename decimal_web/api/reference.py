"""The OpenAPI document, and the page that shows it. They hold nothing of any workspace, so they need no key."""

from functools import cache

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator


@require_safe
def openapi_document(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_document(), content_type="application/json")


@require_safe
def reference_page(request: HttpRequest) -> HttpResponse:
    return render(request, "api_reference.html")


@cache
def _document() -> bytes:
    return msgspec.json.encode(SchemaGenerator().get_schema(public=True), enc_hook=str)
