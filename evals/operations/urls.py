from django.urls import URLPattern, path

from evals.operations import health

api_patterns: list[URLPattern] = []
page_patterns = [
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.ready, name="readyz"),
]
