from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.compatibility import api, pages

api_patterns = [
    api_path("versions", get=api.list_versions),
    api_path("manifests/<str:manifest_id>/diff", get=api.diff_manifest),
    api_path("agents/<name:agent_name>/compat-summary", get=api.compat_summary),
    api_path("agents/<name:agent_name>/compatibility", get=api.get_compatibility, post=api.rescore, put=api.set_target),
    api_path("traces/<trace:trace_id>/compatibility", get=api.get_trace_compatibility, patch=api.override_verdict),
]
page_patterns = [
    page_path("compatibility/<key:agent_id>", "compatibility", get=pages.show_impact, post=pages.rescore),
    page_path("compatibility/<key:agent_id>/target", "compatibility-target", post=pages.set_target),
    page_path("traces/<trace:trace_id>/training-verdict", "training-verdict", post=pages.override_verdict),
]
