from django.urls import URLPattern

from decimal_web.api.routing import api_path
from evals.otlp import langfuse, receiver
from evals.otlp.receiver import OtlpEndpoints

api_patterns: list[URLPattern] = []
# These paths are fixed by the senders, so they are not below /api/v1.
page_patterns = [
    api_path("v1/traces", base=OtlpEndpoints, post=receiver.export_traces),
    api_path("v1/logs", base=OtlpEndpoints, post=receiver.export_logs),
    api_path("v1/metrics", base=OtlpEndpoints, post=receiver.export_metrics),
    api_path("api/public/otel/v1/traces", base=OtlpEndpoints, post=receiver.export_traces),
    api_path("api/public/scores", post=langfuse.create_scores),
    api_path("api/public/ingestion", post=langfuse.ingest_events),
    api_path("api/public/projects", get=langfuse.list_projects),
]
