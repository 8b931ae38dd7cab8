from django.urls import URLPattern

from decimal_web.api.routing import api_path
from evals.ingest.api import read, scores, send
from traces.agents.api.setup import create_agent

api_patterns = [
    api_path("agents", get=read.list_agents, post=create_agent),
    api_path("traces", get=read.list_traces, post=send.send_trace),
    api_path("traces/batch", post=send.send_batch),
    api_path("traces/stats", get=read.trace_stats),
    api_path("traces/eval/stats", get=read.eval_stats),
    api_path("traces/<trace:trace_id>", get=read.get_trace),
    api_path("traces/<trace:trace_id>/eval-scores", get=scores.get_scores, post=scores.push),
    api_path("traces/<trace:trace_id>/eval-breakdown", get=scores.get_breakdown),
]
page_patterns: list[URLPattern] = []
