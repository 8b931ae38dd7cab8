from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.dashboard import api
from evals.dashboard.views import agents, evaluation, lists, palette, traces, welcome

api_patterns = [
    api_path("overview", get=api.get_overview),
    api_path("overview/activity", get=api.get_activity),
    api_path("overview/checks", get=api.get_checks),
]
page_patterns = [
    page_path("", "home", get=evaluation.home),
    page_path("evaluate", "evaluate", get=evaluation.evaluation_page),
    page_path("evaluate/change", "change", get=evaluation.change_badge),
    page_path("evaluate/cell", "cell", get=evaluation.cell_page),
    page_path("agents", "agents", get=agents.agent_list, post=agents.add_agent),
    page_path("agents/<name:name>", "agent", get=agents.agent_page),
    page_path("traces", "traces", get=lists.trace_list),
    page_path("traces/filters", "trace-filters", get=lists.filter_dialog),
    page_path("traces/<trace:trace_id>", "trace", get=traces.trace_page),
    page_path("traces/<trace:trace_id>/part", "trace-part", get=traces.trace_part),
    page_path("conversations", "conversation", get=traces.conversation_page),
    page_path("palette", "palette", get=palette.entries),
    page_path("welcome/key", "first-key", post=welcome.first_key),
    page_path("welcome/samples", "load-samples", post=welcome.load_samples),
    page_path("welcome/arrival", "first-trace", get=welcome.await_trace),
]
