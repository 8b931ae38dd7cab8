"""Every app lists its own routes in `api_patterns` and `page_patterns`."""

from importlib import import_module

from django.urls import include, path

# Where two routes could match one path, the earlier app wins. Routes are tried in turn, so the busiest come first.
APPS = [
    import_module(f"{app}.urls")
    for app in (
        "evals.otlp",
        "evals.ingest",
        "decimal_web.api",
        "decimal_web.accounts",
        "decimal_web.jobs",
        "evals.verdicts",
        "evals.evaluators",
        "evals.compatibility",
        "evals.runs",
        "evals.files",
        "evals.datasets",
        "evals.review",
        "evals.alerts",
        "evals.operations",
        "traces.agents",
        "evals.dashboard",
    )
]

urlpatterns = [
    path("api/v1/", include([route for app in APPS for route in app.api_patterns])),
    *(route for app in APPS for route in app.page_patterns),
]

handler400 = "decimal_web.error_pages.bad_request"
handler403 = "decimal_web.error_pages.forbidden"
handler404 = "decimal_web.error_pages.not_found"
handler500 = "decimal_web.error_pages.server_error"
