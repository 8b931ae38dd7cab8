from decimal_web.api.routing import api_path
from decimal_web.jobs import views
from decimal_web.pages import page_path

api_patterns = [
    api_path("jobs/<key:job_id>", get=views.get_job),
    api_path("jobs/<key:job_id>/cancel", post=views.cancel_job),
]
page_patterns = [page_path("jobs/<key:job_id>", "job", get=views.progress_bar, post=views.cancel_from_bar)]
