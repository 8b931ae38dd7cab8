from django.urls import path

from decimal_web.api import reference

api_patterns = [path("openapi.json", reference.openapi_document, name="openapi")]
page_patterns = [path("api/docs", reference.reference_page, name="api-reference")]
