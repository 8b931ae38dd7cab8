from django.urls import URLPattern

from decimal_web.api.routing import api_path
from evals.verdicts import decisions

api_patterns = [
    api_path("traces/batch-decision", post=decisions.decide_many),
    api_path("traces/<trace:trace_id>/decision", post=decisions.decide_one),
]
page_patterns: list[URLPattern] = []
