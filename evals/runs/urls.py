from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.runs import api, views

api_patterns = [
    api_path("runs", get=api.list_runs, post=api.create_run),
    api_path("runs/import", post=api.import_run),
    api_path("runs/<key:run_id>", get=api.get_run, patch=api.change_run, delete=api.delete_run),
    api_path("runs/<key:run_id>/progress", post=api.send_progress),
    api_path("runs/<key:run_id>/trace-ids", post=api.reserve_traces),
    api_path("runs/<key:run_id>/cases", get=api.list_cases, post=api.send_attempts),
    api_path("runs/<key:run_id>/cases/<key:case_id>", get=api.get_case),
    api_path("runs/<key:run_id>/compare", get=api.compare_runs),
]
page_patterns = [
    page_path("runs", "runs", get=views.runs_page),
    page_path("runs/import", "run-import", get=views.upload_page, post=views.upload),
    page_path("runs/compare", "run-compare-chosen", get=views.compare_chosen),
    page_path("runs/<key:run_id>", "run", get=views.run_page),
    page_path("runs/<key:run_id>/label", "run-label", post=views.label_run),
    page_path("runs/<key:run_id>/stop", "run-stop", post=views.stop_run),
    page_path("runs/<key:run_id>/delete", "run-delete", post=views.delete_run),
    page_path("runs/<key:run_id>/compare", "run-compare", get=views.compare_page),
    page_path("runs/<key:run_id>/cases/<key:case_id>", "run-case", get=views.case_page),
]
