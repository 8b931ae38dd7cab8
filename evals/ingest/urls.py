from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.ingest import deletion, policy, views
from evals.ingest.api import feedback, read, scores, send
from traces.agents.api.manifests import list_manifests
from traces.agents.api.setup import create_agent

api_patterns = [
    api_path("agents", get=read.list_agents, post=create_agent, delete=deletion.delete_agent),
    api_path("conversations", delete=deletion.delete_conversation),
    api_path("data-policy", get=policy.get_policy, put=policy.set_policy),
    api_path("manifests", get=list_manifests, post=send.register_manifest),
    api_path("traces", get=read.list_traces, post=send.send_trace),
    api_path("traces/batch", post=send.send_batch),
    api_path("traces/stats", get=read.trace_stats),
    api_path("traces/eval/stats", get=read.eval_stats),
    api_path("traces/<trace:trace_id>", get=read.get_trace, delete=deletion.delete_trace),
    api_path("traces/<trace:trace_id>/annotations", post=feedback.annotate),
    api_path("traces/<trace:trace_id>/eval-scores", get=scores.get_scores, post=scores.push),
    api_path("traces/<trace:trace_id>/eval-breakdown", get=scores.get_breakdown),
]
page_patterns = [
    page_path("settings/data/delete-agent", "delete-agent", post=views.delete_agent),
    page_path("conversations/delete", "delete-conversation", post=views.delete_conversation),
    page_path("settings/data", "data-settings", get=views.data_page, post=views.save_policy),
    page_path("traces/<trace:trace_id>/delete", "delete-trace", post=views.delete_trace),
]
