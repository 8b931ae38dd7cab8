from django.urls import path

from decimal_web.api.routing import api_path
from evals.operations import api, health

api_patterns = [api_path("metrics", get=api.get_metrics)]
page_patterns = [
    path("healthz", health.alive, name="healthz"),
    path("readyz", health.ready, name="readyz"),
]
